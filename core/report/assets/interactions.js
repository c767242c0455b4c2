// What two features do together: lines if one has few values, a table if both have levels, and else a map.

import { axes, DOWN, dots, extentOf, legend, level, line, SERIES, UP } from "./charts.js";
import { unpacked } from "./model.js";
import { block, button, card, emptied, note, shade, table } from "./parts.js";
import { listed, percent, plain } from "./text.js";

const [MOST_LINES, SHADES] = [5, 12];
const NO_ROWS = "#dde1e7";

// `[first's point][second's point]`, with NaN where too few training rows are near.
export function interactionGrid({ sides, supported }, slice, outcome) {
  const [values, outputs] = [unpacked(slice.values), outcome.base.length];
  const at = (place) => outcome.after(values.subarray(place * outputs, (place + 1) * outputs));
  return supported.map((own, x) => own.map((near, y) => (near ? at(x * sides[1].labels.length + y) : Number.NaN)));
}

export function drawInteraction(parent, interaction, outcome) {
  const { name, features, shares, sides, slices } = interaction;
  const concept = name.includes("×") ? "" : `, in the concept ${name}`;
  const holder = card(parent, listed(features), `${percent(shares[outcome.output])} of the variation${concept}`);
  if (!slices) return;
  const grids = slices.map((slice) => interactionGrid(interaction, slice, outcome));
  const domain = extentOf([outcome.neutral, ...grids.flat(2)]);
  const [words, drawing] = [note(holder, ""), holder.append("div")];
  const where = words.append("span");
  const turned = !sides[0].numbers || (sides[1].numbers && sides[0].labels.length < sides[1].labels.length);
  const [across, up] = turned ? sides.toReversed() : sides;
  const draw = !across.numbers ? drawCells : !up.numbers || up.labels.length <= MOST_LINES ? drawLines : drawMap;
  let place = 0;
  const show = () => {
    where.text(slices[place].where && `Where ${slices[place].where}. `);
    next?.text(`Next (${place + 1} of ${slices.length})`);
    const grid = turned ? d3.transpose(grids[place]) : grids[place];
    draw(emptied(drawing), { across, up, grid, domain }, outcome);
  };
  const turn = () => {
    place = (place + 1) % slices.length;
    show();
  };
  const next = slices.length > 1 ? button(words, "", turn) : null;
  show();
}

const numbersOf = ({ numbers, offset }) => numbers.map((x) => x + offset);
const sideAxis = (side, domain) => ({ label: side.name, domain, format: plain, whole: side.whole });

function drawLines(parent, { across, up, grid, domain }, outcome) {
  const places = numbersOf(across);
  const chart = axes(parent, sideAxis(across, extentOf(places)), { ...outcome.axis, domain });
  level(chart, outcome.neutral);
  d3.transpose(grid).forEach((heights, n) => {
    const points = d3.zip(places, heights);
    line(chart, points, SERIES[n]);
    const known = points.filter(([, height]) => Number.isFinite(height));
    dots(chart, known, SERIES[n], 1.5);
  });
  block(parent, "up").text(up.name);
  legend(parent, d3.zip(up.labels, SERIES));
}

// The same distance from the base gets the same depth of colour, on either side.
function colouring({ neutral }, domain) {
  const reach = d3.max(domain, (end) => Math.abs(end - neutral));
  const colours = d3.quantize(d3.piecewise([DOWN, "white", UP]), 2 * SHADES + 1);
  return (value) => (Number.isNaN(value) ? NO_ROWS : colours[Math.round(SHADES * (1 + (value - neutral) / reach))]);
}

function drawCells(parent, { across, up, grid, domain }, outcome) {
  const colour = colouring(outcome, domain);
  const text = (value) => (Number.isNaN(value) ? "" : outcome.text(value));
  block(parent, "up").text(`${outcome.axis.label}, by ${across.name} (down) and ${up.name} (across)`);
  const lines = grid.map((own, x) => [across.labels[x], ...own.map(text)]);
  const cells = table(parent, ["", ...up.labels], lines).attr("class", "cells");
  shade(cells, (x, y) => d3.color(colour(grid[x][y])).copy({ opacity: 0.6 }));
  if (up.labels.length > 3) d3.select(parent.node().closest(".card")).classed("wide", true);
}

function drawMap(parent, { across, up, grid, domain }, outcome) {
  const [xEdges, yEdges] = [across, up].map(numbersOf).map((places) => {
    const middles = d3.pairs(places, (low, high) => (low + high) / 2);
    return [2 * places[0] - middles[0], ...middles, 2 * places.at(-1) - middles.at(-1)];
  });
  const upAxis = { ...sideAxis(up, d3.extent(yEdges)), keeps: up.whole ? Number.isInteger : undefined };
  const { marks, x, y } = axes(parent, sideAxis(across, d3.extent(xEdges)), upAxis);
  const colour = colouring(outcome, domain);
  // One path for each colour is drawn far faster than a shape for each cell.
  const [xs, ys] = [xEdges.map(x), yEdges.map(y)];
  const outline = (cells) => cells.map(([n, m]) => `M${xs[n]},${ys[m]}H${xs[n + 1]}V${ys[m + 1]}H${xs[n]}Z`).join("");
  const cells = d3.cross(d3.range(grid.length), d3.range(grid[0].length));
  marks
    .attr("shape-rendering", "crispEdges")
    .selectAll("path")
    .data(d3.rollups(cells, outline, ([n, m]) => colour(grid[n][m])))
    .join("path")
    .attr("fill", ([fill]) => fill)
    .attr("d", ([, outlines]) => outlines);
  block(parent, "up").text(outcome.axis.label);
  const known = d3.sort(d3.extent([outcome.neutral, ...grid.flat()]).concat(outcome.neutral));
  const keys = [...new Set(known)].map((value) => [outcome.text(value), colour(value)]);
  legend(parent, [...keys, ...(grid.flat().includes(Number.NaN) ? [["few or no rows", NO_ROWS]] : [])]);
}
