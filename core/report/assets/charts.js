// The two kinds of chart that the report needs: lines over axes, and bars beside their labels.

import { number, shortened } from "./text.js";

export const UP = "#d55e00";
export const DOWN = "#0072b2";
export const GREY = "#8c939d";
export const SERIES = [DOWN, UP, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY];

export function extentOf(values) {
  const [low = 0, high = 0] = d3.extent(values.filter(Number.isFinite));
  const pad = (high - low || Math.abs(high) || 1) * 0.05;
  return [low - pad, high + pad];
}

export function axes(parent, { xDomain, yDomain, xLabel, yLabel, xFormat, width = 380, height = 240 }) {
  const [left, bottom] = [62, height - 38];
  const x = d3.scaleLinear(xDomain, [left, width - 16]);
  const y = d3.scaleLinear(yDomain, [bottom, 8]);
  const svg = parent.append("svg").attr("class", "chart").attr("viewBox", [0, 0, width, height]);
  svg.attr("role", "img").attr("aria-label", `${yLabel} against ${xLabel}`);
  const ticks = (scale, format) =>
    format ?? (Math.abs(scale.domain()[1]) >= 1e5 ? d3.format("~s") : scale.tickFormat(5));
  const narrow = Math.abs(xDomain[1]) > 1e4 * (xDomain[1] - xDomain[0]); // its ticks need all their digits
  const xAxis = narrow ? d3.axisBottom(x).ticks(2) : d3.axisBottom(x).ticks(5).tickFormat(ticks(x, xFormat));
  svg.append("g").attr("transform", `translate(0,${bottom})`).call(xAxis.tickSizeOuter(0));
  svg
    .append("g")
    .attr("transform", `translate(${left},0)`)
    .call(d3.axisLeft(y).ticks(5).tickFormat(ticks(y)).tickSizeOuter(0));
  const label = (text, place) => svg.append("text").attr("text-anchor", "middle").attr("transform", place).text(text);
  label(shortened(xLabel, 44), `translate(${(left + width) / 2},${height - 4})`);
  label(shortened(yLabel, 32), `translate(12,${bottom / 2}) rotate(-90)`);
  return { svg, x, y, bottom };
}

export function line({ svg, x, y }, points, colour, dashes = null) {
  const path = d3
    .line(
      (point) => x(point[0]),
      (point) => y(point[1]),
    )
    .defined((point) => Number.isFinite(point[1]));
  svg
    .append("path")
    .attr("d", path(points))
    .attr("fill", "none")
    .attr("stroke", colour)
    .attr("stroke-width", 2)
    .attr("stroke-linecap", "round")
    .attr("stroke-dasharray", dashes);
}

export function dots({ svg, x, y }, points, colour) {
  const circles = svg.append("g").attr("fill", colour).selectAll("circle").data(points).join("circle");
  circles
    .attr("cx", (point) => x(point[0]))
    .attr("cy", (point) => y(point[1]))
    .attr("r", (point) => point[2] ?? 3.5);
}

export function legend(parent, entries) {
  const keys = parent.append("div").attr("class", "legend").selectAll("span").data(entries).join("span");
  keys.append("i").style("background", ([, colour]) => colour);
  keys.append("span").text(([name]) => name);
}

// Each bar has a `label`, and runs `from` one number `to` another. A `colour` and a `text` are optional.
export function bars(parent, entries, domain) {
  const ends = domain ?? d3.extent(entries.flatMap(({ from = 0, to }) => [from, to]));
  const place = d3.scaleLinear(ends, [0, 100]);
  const rows = parent
    .append("div")
    .attr("class", "bars")
    .selectAll("div")
    .data(entries)
    .join("div")
    .attr("class", "bar");
  rows.append("span").text(({ label }) => label);
  const marks = rows.append("span").attr("class", "track").append("i");
  marks.style("left", ({ from = 0, to }) => `${place(Math.min(from, to))}%`);
  marks.style("width", ({ from = 0, to }) => `${Math.abs(place(to) - place(from))}%`);
  marks.style("background", ({ colour = DOWN }) => colour);
  rows.append("span").text(({ to, text }) => text ?? number(to));
}
