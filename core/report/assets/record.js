// The section that a validator prints and signs.

import { drawChecks } from "./checks.js";
import { block, card, facts, section, table } from "./parts.js";
import { thresholdText } from "./scores.js";
import { count, counted, listed, moment, SPLITS } from "./text.js";
import { drawEdits, drawHistory, drawPrice, drawPruning } from "./training.js";

export function drawRecord(report) {
  const { record } = report;
  const holder = section("trust", "Can I trust it?", "Where the model came from, and how it stands up to checks.");
  holder.insert("p", "h2").attr("class", "printed note").text(report.title);
  const cards = block(holder, "cards");
  drawData(cards, report);
  drawModel(cards, report);
  drawChecks(cards, report);
  if (record.manifest.kind === "voting") drawPrice(cards, report);
  if (record.pruning) drawPruning(cards, record);
  drawEdits(cards, record);
  if (record.training.history.length) drawHistory(cards, record.training);
  if (record.columns.length) {
    const columns = folded(cards, "How each column was used");
    table(columns, ["column", "taken as", "note"], record.columns).attr("class", "words");
  }
  const settings = record.settings.map(([key, value]) => [
    key,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  facts(folded(cards, "Settings").classed("settings", true), settings);
  const lines = block(holder, "printed signatures").selectAll("span");
  lines.data(["Validated by", "Date", "Signature"]).join("span").text(String);
}

function folded(cards, title) {
  const made = cards.append("details").attr("class", "card wide");
  made.append("summary").text(title);
  return made;
}

function drawData(cards, { aim, synthetic, notices, record: { manifest, file, split, refit } }) {
  const rows = Object.entries(SPLITS).filter(([name]) => manifest.rows[name]);
  const target = aim.classes.length ? `${aim.target}, with ${aim.classes.length} classes` : aim.target;
  facts(
    card(cards, "The data"),
    Object.entries({
      Data: `${file ?? manifest.dataset}${synthetic ? " (synthetic)" : ""}`,
      Fingerprint: manifest.fingerprint,
      Target: aim.task === "binary" ? `${aim.target}: ${aim.classes[1]}, against ${aim.classes[0]}` : target,
      Rows: listed(rows.map(([name, words]) => `${count(manifest.rows[name])} ${words}`)),
      Split: split,
      "Weighted by": aim.weight,
      Refit: refit && `After scoring, it learned again from ${count(refit.rows)} rows.`,
      Notices: notices.length ? notices.join("\n") : "none",
    }),
  );
}

function drawModel(cards, { aim, record: { manifest, size, constraints, edits, written } }) {
  const ways = Object.entries(constraints).filter(([, names]) => names.length);
  const proved = ways.map(([way, names]) => `${way} in ${listed(names)}`).join("; ");
  const versions = Object.entries(written.with).map((pair) => pair.join(" "));
  const made = { train: "Trained", prune: "Pruned", edit: "Edited", import: "Imported" }[manifest.command];
  const weights = manifest.checksums["weights.safetensors"];
  facts(
    card(cards, "The model"),
    Object.entries({
      Model: `${manifest.model}, with the seed ${manifest.seed}`,
      Size: size,
      Threshold: aim.task === "binary" && `It says ${aim.classes[1]} from a probability of ${thresholdText(aim)} on.`,
      Weights: weights && `sha256:${weights}`,
      [made]: `${moment(manifest.started)}, with voten ${manifest.package_version}`,
      Constraints: proved ? `Proved for every row: ${proved}. Missing and special values are exempt.` : "none",
      Edits: edits.length ? `${counted(edits.length, "edit")} by hand, listed below` : "none",
      "This report": `${moment(written.when)}, with ${listed(versions)}`,
    }),
  );
}
