// Image runs, side by side.

import { bars, GREY, SERIES } from "./charts.js";
import { block, card, chooser, emptied, note, section, warn } from "./parts.js";
import { accuracyClaim, drawExplainedScores } from "./scores.js";
import { amount, count, sentences } from "./text.js";
import { drawHistory } from "./training.js";

const METHODS = { sa: "Sensitivity", gb: "Guided backprop", dtd: "Deep Taylor", lrp: "Relevance propagation" };
const MEASURES = {
  ecd: {
    title: "Do its heatmaps tell classes apart?",
    lead: "ECD is how much the heatmaps of the true class and of the runner-up differ: 0 is not at all, and 1 is wholly. Signed heatmaps reach 2 if they are opposites. An image counts only if the network finds evidence for both.",
  },
  ecs: {
    title: "Do its heatmaps look in the right place?",
    lead: "ECS is how well a heatmap keeps to the two tiles of the majority class: 1 is wholly.",
  },
};

export function drawImageRuns({ images, notices }) {
  const { runs, rows, given, guessing, sampled, measure, even, examples } = images;
  const holder = section("quality", "How good is it?");
  for (const { name, scores } of runs) {
    const network = runs.length > 1 ? name : "the network";
    const words = `Of ${count(rows)} test images that it had never seen, ${network} ${accuracyClaim(scores, guessing, sampled)}.`;
    holder.append("p").attr("class", "headline").text(words);
  }
  for (const words of notices) warn(holder, words);
  const cards = block(holder, "cards");
  const jump =
    measure === "ecd" &&
    "A structured network is first trained plainly, and its loss jumps when its structure is imposed.";
  const columns = runs.map((run) => [run.name, run.scores]);
  drawExplainedScores(card(cards, "Test scores").classed("wide", runs.length > 1), columns, guessing);
  for (const run of runs) if (run.history.length) drawHistory(cards, run, `Training: ${run.name}`, jump);
  if (!runs[0].estimates) {
    const lacking = `guessing's scores and ${measure.toUpperCase()}`;
    warn(holder, `The images were not at hand, so this report leaves out ${lacking}. \`--input FOLDER\` adds them.`);
    return;
  }
  if (given) warn(holder, "These scores were saved with the network. All that follows is of other, given images.");
  drawMeasure(runs, measure, even);
  if (examples.length) drawGallery(runs, examples, measure === "ecs", given ? "Given" : "Test");
}

function drawMeasure(runs, measure, even) {
  const { title, lead } = MEASURES[measure];
  const holder = section(measure, title, `${lead} A high value alone does not show that a heatmap is right.`);
  if (runs.length > 1 && runs.some((run) => Object.values(run.estimates).some(({ skipped }) => skipped))) {
    warn(
      holder,
      "Each network's ECD rests on different images, so a gap may come from the images and not the heatmaps.",
    );
  }
  const panels = block(holder, "panels");
  const most = d3.max([1, ...runs.flatMap((run) => Object.values(run.estimates).map(({ high }) => high))]);
  Object.entries(METHODS).forEach(([method, name], place) => {
    const entries = runs.map(({ name: run, estimates: { [method]: found } }) => ({
      label: `${run}, on ${count(found.used)} of ${count(found.used + found.skipped)} images`,
      to: found.mean ?? 0,
      range: found.high === null ? null : [found.low, found.high],
      text: found.mean?.toFixed(3) ?? "n/a",
      colour: SERIES[place],
    }));
    if (even) entries.push({ label: "spread evenly", to: even, text: even.toFixed(3), colour: GREY });
    bars(card(panels, name, `The mean ${measure.toUpperCase()}. The whisker is its 95% interval.`), entries, [0, most]);
  });
}

function drawGallery(runs, examples, mosaic, kind) {
  const lead = sentences(
    "The darker a pixel, the more it counts: orange for the class, and blue against it. Only relevance propagation shows both. Each heatmap has its own scale.",
    mosaic
      ? "The bars show the relevance at each time step, in blue where it is against the class."
      : "The runner-up is the best class other than the true one.",
    'Where it says "no evidence", that method finds no pixel that speaks for the class, as when its score is not above 0.',
  );
  const holder = section("heatmaps", "Why this image?", lead);
  const byClass = d3.groups(examples, (example) => example.label);
  const show = (place) => {
    emptied(shown);
    for (const { label, row, image, views } of byClass[place][1]) {
      const own = card(shown, `${kind} image ${row}`, `Its true class is ${label}.`).classed("wide", true);
      for (const [number, view] of views.entries())
        drawView(own, runs[number].name, view, image).classed("mosaic", mosaic);
    }
  };
  const labels = byClass.map(([label]) => label);
  chooser(block(holder, "controls"), "Class", labels, show);
  const shown = block(holder, "cards");
  show(0);
}

function drawView(parent, name, { predicted, classes, scores, heatmaps }, image) {
  const [own, other] = scores.map((score) => amount(score, 0, 3));
  note(
    parent,
    `${name} predicts ${predicted}. Its score is ${own} for the true class, and ${other} for the runner-up.`,
  );
  const caption = ({ method, rank }) => [
    METHODS[method],
    `for ${rank ? "the runner-up" : "the true class"}, ${classes[rank]}`,
  ];
  const pictures = [{ image, caption: ["The image"] }, ...heatmaps.map((x) => ({ ...x, caption: caption(x) }))];
  const strip = block(parent, "strip");
  for (const { image: address, caption: words, steps } of pictures) {
    const figure = strip.append("figure");
    if (address) figure.append("img").attr("src", address).attr("alt", words.join(" "));
    else block(figure, "blank").text("no evidence");
    if (address && steps) {
      const heights = block(figure, "steps").selectAll("i").data(steps).join("i");
      heights.style("height", (size) => `${(100 * Math.abs(size)) / (d3.max(steps, Math.abs) || 1)}%`);
      heights.classed("against", (size) => size < 0);
    }
    figure.append("figcaption").text(words[0]).append("small").text(words[1]);
  }
  return strip;
}
