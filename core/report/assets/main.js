// The page follows the reader's questions: how good is it, what does it do, why this case, and can I trust it?

import { Decision } from "./decision.js";
import { drawRelevance, Effects } from "./effects.js";
import { drawErrors } from "./errors.js";
import { drawImageRuns } from "./gallery.js";
import { Layer } from "./model.js";
import { Outcome } from "./outcome.js";
import { block, card, chooser, note, section, warn } from "./parts.js";
import { Explorer, howVotesFlow } from "./paths.js";
import { drawRecord } from "./record.js";
import { drawExplainedScores, drawHeadline } from "./scores.js";
import { counted, sentences } from "./text.js";

// What a reader learns about the data from the file.
function contents({ images, network, rows, quality, coarsen }) {
  if (images) return `This file contains ${images.examples.length || "no"} sample images of the data.`;
  if (coarsen) {
    return sentences(
      `This file contains no rows and no model, and shows no value or level of under ${coarsen} rows.`,
      quality.by.length && "Only a subgroup's name may give its least and greatest value.",
    );
  }
  const sample = new Set(rows?.map((row) => row.number)).size;
  return sentences(
    `This file contains ${sample ? counted(sample, "sample row") : "no rows"} of the data.`,
    network
      ? "It holds the whole model, with each column's levels, extremes and quantiles, which can be single rows' values."
      : "Its notes on the columns cite their ranges and levels, which can be single rows' values.",
  );
}

function drawQuality(report) {
  const { aim, quality, notices, record } = report;
  const holder = section("quality", "How good is it?");
  const scores = drawHeadline(holder, report);
  for (const words of notices) warn(holder, words);
  for (const { edit, why } of record.edits) warn(holder, `Edited by hand: ${edit}. Why: ${why}`);
  const cards = block(holder, "cards");
  const words = "Guessing ignores the features, and gives every row the same answer.";
  drawExplainedScores(card(cards, "Scores", words), [["model", scores]], quality.guessing, aim.quantile);
  drawErrors(cards, report);
}

function drawBehaviour(report, network) {
  const { aim, effects, record } = report;
  const holder = section("behaviour", "What does it do?");
  if (!effects) {
    const other = "This model is not a voting network, so the report can neither draw it nor explain its cases.";
    note(
      holder,
      record.manifest.kind === "voting" ? "It uses no feature, and gives every row the same answer." : other,
    );
    return {};
  }
  const show = (subject) => {
    const outcome = new Outcome(aim, effects.base, subject);
    for (const view of Object.values(views)) view.show(outcome);
  };
  const several = aim.outputs.length > 1;
  if (several) chooser(block(holder, "pinned controls"), "Class", aim.classes, show).attr("name", "class");
  const views = { effects: new Effects(holder.append("div"), report) };
  const cards = block(holder, "cards");
  drawRelevance(cards, report);
  if (network) {
    const paths = card(cards, "Decision paths", howVotesFlow(network)).attr("id", "paths").classed("wide", true);
    views.paths = new Explorer(paths, network);
  }
  show(several ? 0 : 1);
  return views;
}

// Returns the views, whose state the tests compare with Python's.
function drawTableRun(report) {
  const { network: described, effects } = report;
  const layers = described?.layers.map((layer) => new Layer(layer));
  const network = described && { ...described, layers, effects: effects.effects };
  drawQuality(report);
  const views = drawBehaviour(report, network);
  const decision = network && new Decision(network, report);
  drawRecord(report);
  return { ...views, decision };
}

const page = JSON.parse(document.getElementById("data").textContent);
const heading = d3.select("header");
if (page.synthetic) warn(heading, "The data is synthetic. These results say nothing about the real task.");
note(heading, contents(page));
if (page.images) drawImageRuns(page);
else window.voten = drawTableRun(page);

// Paper cannot be unfolded.
window.addEventListener("beforeprint", () => {
  d3.selectAll("details").attr("open", "");
  d3.selectAll("main .panels + .more").dispatch("click");
});
