// The two kinds of chart that the report needs: marks over axes, and bars beside their labels.

import { block } from "./parts.js";
import { amount, grouped } from "./text.js";

export const UP = "#d55e00";
export const DOWN = "#0072b2";
export const GREY = "#8c939d";
export const SERIES = [DOWN, UP, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY];

const [WIDTH, LETTER] = [340, 7.2];

export const colourOf = (change) => [DOWN, GREY, UP][Math.sign(change) + 1];
export const inPercent = (share) => `${grouped(+(100 * share).toPrecision(12))}%`;

export function extentOf(values) {
  const [low = 0, high = 0] = d3.extent(values.filter(Number.isFinite));
  const pad = (high - low || Math.abs(high) || 1) * 0.05;
  return [low - pad, high + pad];
}

// With `linearTo`, the axis is logarithmic beyond that. Ticks are thinned until their labels stand apart.
function axisTicks(scale, { format, whole, linearTo }) {
  const [low, high] = scale.domain();
  const powers = d3.range(13).flatMap((power) => [-1, 1].map((sign) => sign * linearTo * 10 ** power));
  const all = linearTo ? d3.sort([0, ...powers]).filter((x) => x >= low && x <= high) : scale.ticks(5);
  const ticks = all.filter((x) => !whole || Number.isInteger(x));
  const half = (tick) => (LETTER * format(tick).length) / 2;
  const fitting = ticks.filter((x) => scale(x) + half(x) <= WIDTH && scale(x) >= half(x));
  const apart = (some) => d3.pairs(some).every(([x, next]) => scale(x) + half(x) + 6 < scale(next) - half(next));
  return d3
    .range(1, fitting.length + 2)
    .map((step) => fitting.filter((_, place) => place % step === 0))
    .find(apart);
}

// `across` and `up` each have a `label` and a `domain`. The labels are HTML, so that long ones wrap.
// `foot` is room for other marks, between the lowest height and the axis.
export function axes(parent, across, up, { height = 180, foot = 0 } = {}) {
  [across, up] = [across, up].map((side) => ({ format: grouped, ...side }));
  const y = d3.scaleLinear(up.domain, [height - 20 - foot, 7]);
  const yTicks = y.ticks(4).filter((tick) => (up.keeps ?? Number.isFinite)(tick));
  const left = 12 + LETTER * Math.max(4, ...yTicks.map((tick) => up.format(tick).length));
  const x = across.linearTo ? d3.scaleSymlog().constant(across.linearTo) : d3.scaleLinear();
  x.domain(across.domain).range([left, WIDTH - 16]);

  const figure = parent.append("figure").attr("class", "chart");
  block(figure, "up").text(up.label);
  const svg = figure.append("svg").attr("viewBox", [0, 0, WIDTH, height]);
  svg.attr("role", "img").attr("aria-label", `${up.label} against ${across.label}`);
  block(figure, "across").text(across.label + (across.linearTo ? " (log scale)" : ""));
  const marks = svg.append("g");
  const [xTicks, bottom] = [axisTicks(x, across), height - 20];
  const strokes = [
    ...xTicks.map((tick) => `M${x(tick)},${bottom}v4`),
    ...yTicks.map((tick) => `M${left},${y(tick)}h-4`),
  ];
  svg
    .append("path")
    .attr("class", "axis")
    .attr("d", `M${left},7V${bottom}H${x.range()[1]}${strokes.join("")}`);
  const labels = (ticks, anchor) =>
    svg.append("g").attr("text-anchor", anchor).selectAll("text").data(ticks).join("text");
  labels(xTicks, "middle")
    .attr("x", x)
    .attr("y", bottom + 16)
    .text((tick) => across.format(tick));
  labels(yTicks, "end")
    .attr("x", left - 7)
    .attr("y", y)
    .attr("dy", 4)
    .text((tick) => up.format(tick));
  return { marks, x, y, bottom };
}

export function line({ marks, x, y }, points, colour) {
  const path = d3.line(
    (point) => x(point[0]),
    (point) => y(point[1]),
  );
  path.defined((point) => Number.isFinite(point[1]));
  return marks.append("path").attr("class", "line").attr("d", path.digits(2)(points)).attr("stroke", colour);
}

// A dashed line for comparison, between two points.
export const guide = (chart, from, to) => line(chart, [from, to], GREY).attr("class", "guide");
export const level = (chart, height) => guide(chart, ...chart.x.domain().map((end) => [end, height]));

// Each point is its place across, its low end and its high end.
export function band({ marks, x, y: heights }, points, colour) {
  const y = heights.copy().clamp(true);
  const area = d3.area(
    (point) => x(point[0]),
    (point) => y(point[1]),
    (point) => y(point[2]),
  );
  marks.append("path").attr("class", "band").attr("d", area(points)).attr("fill", colour);
}

export function dots({ marks, x, y }, points, colour, radius = 3) {
  const circles = marks.append("g").attr("fill", colour).selectAll("circle").data(points).join("circle");
  circles
    .attr("cx", (point) => x(point[0]))
    .attr("cy", (point) => y(point[1]))
    .attr("r", radius);
}

export function legend(parent, entries) {
  const keys = block(parent, "legend").selectAll("span").data(entries).join("span");
  keys.append("i").style("background", ([, colour]) => colour);
  keys.append("span").text(([name]) => name);
}

// Each bar has a `label`, and runs `from` one number `to` another. A `colour`, a `text` and a `range` are optional.
export function bars(parent, entries, domain) {
  const ends = domain ?? d3.extent(entries.flatMap(({ from = 0, to }) => [from, to]));
  const place = d3.scaleLinear(ends, [0, 100]).clamp(true);
  const stretch = (marks, endsOf) =>
    marks
      .style("left", (x) => `${place(d3.min(endsOf(x)))}%`)
      .style("width", (x) => `${Math.abs(place(endsOf(x)[1]) - place(endsOf(x)[0]))}%`);
  const rows = block(parent, "bars").selectAll("div").data(entries).join("div").attr("class", "bar");
  rows.append("span").text(({ label }) => label);
  const tracks = rows.append("span").attr("class", "track");
  stretch(tracks.append("i"), ({ from = 0, to }) => [from, to]).style("background", ({ colour = DOWN }) => colour);
  stretch(tracks.filter((x) => x.range).append("s"), (x) => x.range);
  rows.append("span").text(({ to, text }) => text ?? amount(to));
  return rows;
}
