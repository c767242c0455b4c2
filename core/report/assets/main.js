import { Decision } from "./decision.js";
import { drawImageRuns } from "./gallery.js";
import { Layer } from "./model.js";
import { drawPaths } from "./paths.js";
import { drawSummary } from "./summary.js";
import { section } from "./text.js";

const report = JSON.parse(document.getElementById("data").textContent);
for (const words of report.notices) d3.select("header").append("p").attr("class", "notice").text(words);

if (report.images) {
  drawImageRuns(report.images);
} else {
  drawSummary(
    section("Summary", "What the model learned from, how well it does, and what it leans on."),
    report.summary,
    report.about,
  );
}
if (report.network?.features.length) {
  const network = { ...report.network, layers: report.network.layers.map((layer) => new Layer(layer)) };
  const paths = drawPaths(network);
  const decision = new Decision(network, report.rows, report.summary.heldOut, report.about.relevance.sizes);
  window.voten = { paths, decision }; // the views' state, which the tests compare with Python's
}
