// Where a model errs.

import { axes, band, DOWN, dots, extentOf, level, line } from "./charts.js";
import { card, shade, table } from "./parts.js";
import { thresholdText } from "./scores.js";
import { count, percent, SPLITS } from "./text.js";

// Weighted rows need not be whole, and a few must not look like none.
const weighed = (rows) => count(rows < 10 ? +rows.toPrecision(2) : Math.round(rows));

export function drawErrors(cards, { aim, quality }) {
  const rows = `${count(quality.rows)} ${SPLITS[quality.split]} rows${aim.weight && !quality.unweighted ? ", counted by weight" : ""}`;
  const start = (words) => card(cards, "Where it errs", words);
  if (quality.confusion) {
    const decided =
      aim.classes.length === 2 ? ` It says ${aim.classes[1]} from a probability of ${thresholdText(aim)} on.` : "";
    const holder = start(`${rows}, by true class (down) and predicted class (across).${decided}`);
    drawConfusion(holder, aim.classes, quality.confusion);
  } else if (quality.mistakes) {
    const holder = start(
      `It is wrong about ${weighed(quality.wrong)} of the ${rows}. The commonest mistakes come first.`,
    );
    drawMistakes(holder, aim.classes, quality.mistakes);
  } else if (quality.residuals) {
    const holder = start(`True less predicted, for ${rows}: the mean, and a band that holds 80%. Near 0 is good.`);
    drawResiduals(holder, aim.target, quality.residuals);
  }
}

function drawConfusion(holder, classes, confusion) {
  const numbered = classes.length > 3;
  const header = classes.map((name, place) => (numbered ? `(${place + 1})` : name));
  const names = classes.map((name, place) => (numbered ? `(${place + 1}) ${name}` : name));
  const lines = confusion.map((counts, place) => [names[place], ...counts.map(weighed)]);
  const made = table(holder, ["", ...header], lines).classed("cells", numbered);
  const share = (row, column) => confusion[row][column] / (d3.sum(confusion[row]) || 1);
  shade(made, (row, column) => `rgb(0 114 178 / ${0.4 * Math.sqrt(share(row, column))})`);
}

function drawMistakes(holder, classes, mistakes) {
  const lines = mistakes.map(([own, said, rows, all]) => [
    classes[own],
    classes[said],
    weighed(rows),
    percent(rows / all),
  ]);
  table(holder, ["true class", "taken for", "rows", "of the true class"], lines);
}

function drawResiduals(holder, target, bins) {
  const chart = axes(
    holder,
    { label: `predicted ${target}`, domain: extentOf(bins.map((bin) => bin.predicted)) },
    { label: "true less predicted", domain: extentOf([0, ...bins.flatMap((x) => [x.low, x.high, x.residual])]) },
  );
  const points = bins.map((bin) => [bin.predicted, bin.residual]);
  const ranges = bins.map((bin) => [bin.predicted, bin.low, bin.high]);
  band(chart, ranges, DOWN);
  level(chart, 0);
  line(chart, points, DOWN);
  dots(chart, points, DOWN);
}
