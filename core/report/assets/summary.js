// What the model was trained on, and how good it is.

import { axes, bars, DOWN, dots, extentOf, GREY, legend, line, UP } from "./charts.js";
import { card, count, IN_TARGET_UNITS, METRICS, note, number, SPLITS, shortened, table } from "./text.js";

const LISTED_FEATURES = 15;

export function scoreTable(parent, columns) {
  const metrics = Object.keys(columns[0][1]);
  const shown = (metric, value) =>
    value === null || IN_TARGET_UNITS.includes(metric) ? number(value) : value.toFixed(4);
  const rows = metrics.map((metric) => [
    METRICS[metric],
    ...columns.map(([, scores]) => shown(metric, scores[metric])),
  ]);
  table(parent, ["", ...columns.map(([name]) => name)], rows);
}

export function drawSummary(parent, summary, about) {
  const cards = parent.append("div").attr("class", "cards");
  const rows = `${count(summary.checked)} ${SPLITS[summary.heldOut]} rows`;
  drawScores(cards, summary, about);
  if (about.relevance) drawRelevance(cards, about.relevance);
  if (summary.confusion) drawConfusion(cards, summary, rows);
  if (summary.calibration) drawCalibration(cards, summary, rows);
  if (summary.residuals) drawResiduals(cards, summary.residuals, about.target, rows);
  if (summary.history.length) drawHistory(cards, summary);
  if (summary.pruning) drawPruning(cards, summary.pruning);
}

function drawScores(cards, { rows, scores, classes }, { target, features, size, columns }) {
  const aim = classes.length ? `which of ${classes.length} classes of ${target} a row has` : `the quantity ${target}`;
  const holder = card(
    cards,
    "Data and scores",
    `From ${count(features)} features, the model predicts ${aim}. It has ${size}.`,
  );
  const used = Object.entries(rows)
    .filter(([, n]) => n)
    .map(([split, n]) => `${count(n)} ${SPLITS[split]}`);
  note(
    holder,
    `Rows: ${used.join(", ")}. Validation rows guided the training${rows.test ? "; test rows had no part in it" : ""}.`,
  );
  scoreTable(
    holder,
    Object.entries(scores).map(([split, values]) => [SPLITS[split], values]),
  );
  if (!columns.length) return;
  const more = holder.append("details").style("margin-top", "0.75rem");
  more.append("summary").text("How each column was used");
  table(
    more,
    ["column", "taken as", "note"],
    columns.map((x) => [x.column, x.kind, x.note]),
  ).attr("class", "words");
}

function drawRelevance(cards, { sizes, unit, rows }) {
  const words = `How far each feature moves a row's score, on average over ${count(rows)} rows. The unit is: ${unit}.`;
  const holder = card(cards, "What matters most", words);
  const ranked = d3.sort(sizes, ([, size]) => -size);
  bars(
    holder,
    ranked.slice(0, LISTED_FEATURES).map(([label, to]) => ({ label, to, text: number(Number(to.toPrecision(3))) })),
  );
  if (ranked.length > LISTED_FEATURES) note(holder, `${count(ranked.length - LISTED_FEATURES)} more matter less.`);
}

function drawConfusion(cards, { classes, confusion }, rows) {
  const holder = card(cards, "Where it errs", `${rows}, by true class (down) and predicted class (across).`);
  const numbered = classes.length > 3;
  const names = classes.map((name, place) => (numbered ? `${place + 1}. ` : "") + shortened(name, 18));
  const header = ["", ...names.map((name, place) => (numbered ? `${place + 1}.` : name))];
  const made = table(
    holder,
    header,
    confusion.map((counts, place) => [names[place], ...counts.map(count)]),
  );
  made
    .style("font-size", numbered ? "0.72rem" : null)
    .selectAll("tbody tr")
    .each(function (_, place) {
      const shade = (_, column) =>
        `rgb(0 114 178 / ${0.4 * Math.sqrt(confusion[place][column] / (d3.sum(confusion[place]) || 1))})`;
      d3.select(this).selectAll("td").style("background", shade);
    });
}

function drawCalibration(cards, { classes, calibration }, rows) {
  const subject = classes.length === 2 ? classes[1] : "the predicted class";
  const words = `On the dashed line, a probability of 80% comes true 80% of the time. Larger dots hold more of the ${rows}.`;
  const chart = axes(card(cards, "Can its probabilities be trusted?", words), {
    xDomain: [0, 1],
    yDomain: [0, 1],
    xLabel: `probability of ${subject}`,
    yLabel: "how often that was true",
  });
  const radius = d3.scaleSqrt([0, d3.max(calibration, (bin) => bin.rows)], [2.5, 8]);
  const points = calibration.map((bin) => [bin.claimed, bin.found, radius(bin.rows)]);
  line(
    chart,
    [
      [0, 0],
      [1, 1],
    ],
    GREY,
    "4 5",
  );
  line(chart, points, DOWN);
  dots(chart, points, DOWN);
}

function drawResiduals(cards, bins, target, rows) {
  const words = `True less predicted, for ${rows}: the mean, and a band that holds 80% of them. Near 0 is good.`;
  const xDomain = extentOf(bins.map((bin) => bin.predicted));
  const yDomain = extentOf([0, ...bins.flatMap((bin) => [bin.low, bin.high, bin.residual])]);
  const chart = axes(card(cards, "Where it errs", words), {
    xDomain,
    yDomain,
    xLabel: `predicted ${target}`,
    yLabel: "residual",
  });
  const band = d3.area(
    (bin) => chart.x(bin.predicted),
    (bin) => chart.y(bin.low),
    (bin) => chart.y(bin.high),
  );
  const points = bins.map((bin) => [bin.predicted, bin.residual]);
  chart.svg.append("path").attr("d", band(bins)).attr("fill", DOWN).attr("opacity", 0.15);
  line(
    chart,
    xDomain.map((end) => [end, 0]),
    GREY,
    "4 5",
  );
  line(chart, points, DOWN);
  dots(chart, points, DOWN);
}

export function drawHistory(cards, { history, bestEpoch }, title = "How training went") {
  const holder = card(
    cards,
    title,
    "The loss after each pass over the data. If only the training loss falls, the model is learning rows by heart.",
  );
  const curves = ["train_loss", "loss"].map((key) => history.map((epoch) => [epoch.epoch, epoch[key]]));
  const yDomain = extentOf(curves.flat().map(([, loss]) => loss));
  const xFormat = (epoch) => (Number.isInteger(epoch) ? epoch : "");
  const chart = axes(holder, {
    xDomain: [0.5, history.length + 0.5],
    yDomain,
    xLabel: "epoch",
    yLabel: "loss",
    xFormat,
  });
  if (bestEpoch)
    line(
      chart,
      yDomain.map((end) => [bestEpoch, end]),
      GREY,
      "2 5",
    );
  line(chart, curves[0], DOWN);
  line(chart, curves[1], UP);
  legend(holder, [
    ["training, with any penalty", DOWN],
    ["validation", UP],
    ...(bestEpoch ? [["epoch kept", GREY]] : []),
  ]);
}

function drawPruning(cards, { metric, points }) {
  const [[before, first], [after]] = [points[0], points.at(-1)];
  const holder = card(
    cards,
    "Pruning",
    `The score as channels were removed, from ${count(before)} to ${count(after)}. The dashed line is where it began.`,
  );
  const curve = points.map(([channels, score]) => [1 - channels / (before || 1), score]);
  const chart = axes(holder, {
    xDomain: [0, 1],
    yDomain: extentOf(curve.map(([, score]) => score)),
    xLabel: "channels removed",
    yLabel: `validation ${METRICS[metric]}`,
    xFormat: d3.format(".0%"),
  });
  line(
    chart,
    [
      [0, first],
      [1, first],
    ],
    GREY,
    "4 5",
  );
  line(chart, curve, DOWN);
}
