// The page follows the reader's questions: how good is it, what does it do, why this case, and can I trust it?

import { Additive } from "./additive.js";
import { Decision } from "./decision.js";
import { drawRelevance, Effects } from "./effects.js";
import { drawErrors } from "./errors.js";
import { drawImageRuns } from "./gallery.js";
import { Layer, run } from "./model.js";
import { Outcome } from "./outcome.js";
import { block, card, chooser, note, section, warn } from "./parts.js";
import { Explorer, howVotesFlow } from "./paths.js";
import { drawRecord } from "./record.js";
import { stableRelevance } from "./relevance.js";
import { drawExplainedScores, drawHeadline, thresholdText } from "./scores.js";
import { counted, percent, sentences } from "./text.js";

// What a reader learns about the data from the file.
function drawContents(heading, { images, network, rows, coarsen, unrounded, public: published }) {
  const [held, noun] = images ? [images.examples.length, "image"] : [rows?.length, "row"];
  if (coarsen) {
    note(heading, `This file contains no rows and no model, and shows no value or level of under ${coarsen} rows.`);
  } else if (held) {
    const real = `This file contains ${counted(held, `real ${noun}`)} of the data. Give it only to those who may see that.`;
    if (published) note(heading, `This file contains ${counted(held, noun)} of a public data set.`);
    else warn(heading, real);
  } else note(heading, sentences(`This file contains no ${noun} of the data.`, network && "It holds the whole model."));
  if (unrounded && !coarsen) {
    warn(heading, "This model was saved with its rare levels and exact extremes, which can be single rows' values.");
  }
}

function drawQuality(report) {
  const { aim, quality, notices, record } = report;
  const holder = section("quality", "How good is it?");
  const scores = drawHeadline(holder, report);
  for (const words of notices) warn(holder, words);
  for (const { edit, why } of record.edits) warn(holder, `Edited by hand: ${edit}. Why: ${why}`);
  const cards = block(holder, "cards");
  const words = sentences(
    quality.guessing && "Guessing ignores the features, and gives every row the same answer.",
    aim.threshold !== null && `Accuracy is at the model's threshold of ${thresholdText(aim)}.`,
  );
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
  if (network?.layers) {
    const paths = card(cards, "Decision paths", howVotesFlow(network)).attr("id", "paths").classed("wide", true);
    views.paths = new Explorer(paths, network);
  }
  show(several ? 0 : 1);
  return views;
}

// Either kind of `model` gives a row's `outputs` and its `relevance`.
function runnable({ network: described, effects }) {
  if (described.additive) return { ...described, model: new Additive(described.additive) };
  const network = { ...described, layers: described.layers.map((layer) => new Layer(layer)), effects: effects.effects };
  const outputs = (row) => run(network.layers, row).outputs;
  return { ...network, model: { outputs, relevance: (row, weights) => stableRelevance(network, row, weights) } };
}

// Returns the views, whose state the tests compare with Python's.
function drawTableRun(report) {
  const network = report.network && runnable(report);
  drawQuality(report);
  const views = drawBehaviour(report, network);
  const decision = network && new Decision(network, report);
  drawRecord(report);
  return { ...views, decision };
}

const page = JSON.parse(document.getElementById("data").textContent);
const heading = d3.select("header");
if (page.synthetic) warn(heading, "The data is synthetic. These results say nothing about the real task.");
if (page.effects && !page.effects.exact) {
  const share = percent(Math.max(0, 1 - page.effects.unexplained));
  warn(heading, `This model cannot be read in full. Its pictures explain ${share} of the variation in its score.`);
}
drawContents(heading, page);
if (page.images) drawImageRuns(page);
else window.voten = drawTableRun(page);

// Paper cannot be unfolded.
window.addEventListener("beforeprint", () => {
  d3.selectAll("details").attr("open", "");
  d3.selectAll("main .panels + .more").dispatch("click");
});
