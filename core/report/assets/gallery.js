// Image runs, side by side.

import { bars, GREY, SERIES } from "./charts.js";
import { drawHistory, scoreTable } from "./summary.js";
import { card, chooser, count, note, section } from "./text.js";

const METHODS = { sa: "sensitivity", gb: "guided backprop", dtd: "deep Taylor" };
const MEASURES = {
  ecd: "ECD is how much the heatmaps of the true class and the runner-up differ: 0 is not at all, and 1 is wholly.",
  ecs: "ECS is how well a heatmap keeps to the two tiles of the majority class: 1 is wholly.",
};

export function drawImageRuns({ runs, measure, even, examples }) {
  const lead = "How well each network classifies the test images, and how its training went.";
  const cards = section("Summary", lead).append("div").attr("class", "cards");
  const scores = card(cards, "Test scores", `On ${count(runs[0].rows.test)} images that had no part in training.`);
  scoreTable(
    scores.classed("wide", runs.length > 2),
    runs.map((run) => [run.name, run.scores.test]),
  );
  for (const run of runs) drawHistory(cards, run, `Training: ${run.name}`);
  drawMeasure(runs, measure, even);
  if (examples.length) drawGallery(runs, examples, measure === "ecs");
}

function drawMeasure(runs, measure, even) {
  const lead = `${MEASURES[measure]} A high value alone does not show that a heatmap is right.`;
  const cards = section(measure.toUpperCase(), lead).append("div").attr("class", "cards");
  Object.entries(METHODS).forEach(([method, name], place) => {
    const holder = card(
      cards,
      `${name} (${method})`,
      "The mean, with its 95% interval and the images that it rests on.",
    );
    const entries = runs.map((run) => {
      const { mean, high, used } = run.estimates[method];
      const interval = high === null ? "" : `± ${(high - mean).toFixed(3)}, `;
      return {
        label: `${run.name} (${interval}${count(used)})`,
        to: mean ?? 0,
        text: mean?.toFixed(3) ?? "n/a",
        colour: SERIES[place],
      };
    });
    bars(
      holder,
      [...entries, ...(even ? [{ label: "spread evenly", to: even, text: even.toFixed(3), colour: GREY }] : [])],
      [0, 1],
    );
  });
}

function drawGallery(runs, examples, mosaic) {
  const steps = mosaic ? " The bars show the relevance at each time step." : " The runner-up is the next best class.";
  const holder = section(
    "Heatmaps",
    `The darker a pixel, the more it counts for the class. Each heatmap has its own scale.${steps}`,
  );
  const byClass = d3.groups(examples, (example) => example.label);
  const show = (place) => {
    shown.selectChildren().remove();
    for (const { label, row, image, views } of byClass[place][1]) {
      const own = card(shown, `Test image ${row}`, `Its true class is ${label}.`).classed("wide", true);
      views.forEach(({ predicted, heatmaps }, number) => {
        note(own, `${runs[number].name} predicts ${predicted}.`);
        drawStrip(own, [{ image, caption: "input" }, ...heatmaps]).classed("mosaic", mosaic);
      });
    }
  };
  chooser(
    holder.append("div").attr("class", "controls"),
    "Class",
    byClass.map(([label]) => label),
    show,
  );
  const shown = holder.append("div").attr("class", "cards");
  show(0);
}

function drawStrip(parent, pictures) {
  const strip = parent.append("div").attr("class", "strip");
  const figures = strip.selectAll("figure").data(pictures).join("figure");
  figures
    .append("img")
    .attr("src", (x) => x.image)
    .attr("alt", (x) => x.caption);
  const steps = figures
    .filter((x) => x.steps)
    .append("div")
    .attr("class", "steps");
  steps
    .selectAll("i")
    .data((x) => x.steps.map((size) => size / (d3.max(x.steps) || 1)))
    .join("i")
    .style("height", (share) => `${100 * share}%`);
  figures.append("figcaption").text((x) => x.caption);
  return strip;
}
