// What two features do together: lines if one has few values, a table if both have levels, and else a map.

import { axes, DOWN, dots, extentOf, legend, level, line, SERIES, UP } from "./charts.js";
import { unpacked } from "./model.js";
import { block, button, card, emptied, note, shade, table } from "./parts.js";
import { listed, percent, plain } from "./text.js";

const [MOST_LINES, SHADES, TABLE_NUMBERS] = [6, 12, 9];
const MAP_CELLS = 32; // along a side, at least
const CROWDED = 0.3; // of the mean gap between a side's numbers, if most are narrower
const NO_ROWS = "#dde1e7";

// `[first's point][second's point]`, with NaN where too few training rows are near.
export function interactionGrid({ sides, supported }, slice, outcome) {
  const [values, outputs] = [unpacked(slice.values), outcome.base.length];
  const at = (place) => outcome.after(values.subarray(place * outputs, (place + 1) * outputs));
  return supported.map((own, x) => own.map((near, y) => (near ? at(x * sides[1].labels.length + y) : Number.NaN)));
}

export function drawInteraction(parent, interaction, outcome) {
  const { name, features, shares, sentences, sides, slices } = interaction;
  const named = features.every((feature) => name.includes(feature));
  const share = `${percent(shares[outcome.output])} of the variation${named ? "" : `, in the concept ${name}`}`;
  const holder = card(parent, named ? name : listed(features), share);
  if (sentences) block(holder, "sentence").text(sentences[outcome.output]);
  if (!slices) return;
  const grids = slices.map((slice) => interactionGrid(interaction, slice, outcome));
  const domain = extentOf([outcome.neutral, ...grids.flat(2)]);
  const [words, drawing] = [note(holder, ""), holder.append("div")];
  const where = words.append("span");
  let place = 0;
  const show = () => {
    where.text(slices[place].where && `Where ${slices[place].where}. `);
    next?.text(`Next (${place + 1} of ${slices.length})`);
    emptied(drawing);
    for (const [first, second] of d3.cross(...sides.map(partsOf))) {
      const grid = first.places.map((x) => second.places.map((y) => grids[place][x][y]));
      if (grid.flat().some(Number.isFinite)) drawPart(drawing, first, second, { grid, domain }, outcome);
    }
  };
  const turn = () => {
    place = (place + 1) % slices.length;
    show();
  };
  const next = slices.length > 1 ? button(words, "", turn) : null;
  show();
}

// A side's numbers, and apart from them its levels, special values and missing value.
function partsOf(side) {
  const count = side.numbers.length > 1 ? side.numbers.length : 0;
  const parts = [
    { ...side, places: d3.range(count) },
    { ...side, numbers: null, places: d3.range(count, side.labels.length) },
  ];
  return parts
    .filter(({ places }) => places.length)
    .map((x) => ({ ...x, labels: x.places.map((n) => side.labels[n]) }));
}

function drawPart(parent, first, second, { grid, domain }, outcome) {
  const size = ({ numbers, labels }) => labels.length + (numbers ? 1e6 : 0);
  const turned = size(first) < size(second);
  const [across, up] = turned ? [second, first] : [first, second];
  const view = { across, up, grid: turned ? d3.transpose(grid) : grid, domain };
  if (across.numbers && up.labels.length <= MOST_LINES) drawLines(parent, view, outcome);
  else if (up.numbers) drawMap(parent, view, outcome);
  else if (!across.numbers) drawCells(parent, view, outcome);
  else {
    const some = [...new Set(d3.quantize(d3.interpolateRound(0, across.labels.length - 1), TABLE_NUMBERS))];
    const few = { ...across, labels: some.map((n) => across.labels[n]) };
    drawCells(parent, { across: up, up: few, grid: d3.transpose(some.map((n) => view.grid[n])), domain }, outcome);
  }
}

// A side's places and its axis. Numbers that crowd, as a ratio's do, are spread out evenly.
function laidOut({ name, numbers, whole }) {
  const gaps = d3.pairs(numbers, (low, high) => high - low);
  if (d3.median(gaps) >= CROWDED * d3.mean(gaps)) return { places: numbers, label: name, format: plain, whole };
  const format = (place) => (numbers[place] === undefined ? "" : plain(+numbers[place].toPrecision(6)));
  return { places: d3.range(numbers.length), label: `${name} (uneven scale)`, format, whole: true };
}

function drawLines(parent, { across, up, grid, domain }, outcome) {
  const { places, ...axis } = laidOut(across);
  const chart = axes(parent, { ...axis, domain: extentOf(places) }, { ...outcome.axis, domain });
  level(chart, outcome.neutral);
  d3.transpose(grid).forEach((heights, n) => {
    const points = d3.zip(places, heights);
    line(chart, points, SERIES[n]);
    const known = points.filter(([, height]) => Number.isFinite(height));
    dots(chart, known, SERIES[n], 1.5);
  });
  if (!up.name) return;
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
  block(parent, "up").text(`${outcome.axis.label}, by ${across.name} (down)${up.name && ` and ${up.name} (across)`}`);
  const lines = grid.map((own, x) => [across.labels[x], ...own.map(text)]);
  const cells = table(parent, ["", ...up.labels], lines).attr("class", "cells");
  shade(cells, (x, y) => d3.color(colour(grid[x][y])).copy({ opacity: 0.6 }));
  if (up.labels.length > 3) d3.select(parent.node().closest(".card")).classed("wide", true);
}

// The model goes straight between a side's numbers, and so do the cells. A gap to a place with no rows is cut in half.
function finer(places, heights) {
  const within = (low, high, way) => {
    const mixed = low + way * (high - low);
    return Number.isNaN(mixed) ? [low, high][Math.round(way)] : mixed;
  };
  const ways = d3.range(stepsFor(places)).map((step) => (step + 0.5) / stepsFor(places));
  return d3.pairs(heights).flatMap(([low, high]) => ways.map((way) => within(low, high, way)));
}

const stepsFor = (places) => 2 * Math.ceil(MAP_CELLS / places.length / 2);
const edgesOf = (places) => [
  ...d3
    .pairs(places)
    .flatMap(([low, high]) => d3.quantize(d3.interpolate(low, high), stepsFor(places) + 1).slice(0, -1)),
  places.at(-1),
];

function drawMap(parent, { across, up, grid: coarse, domain }, outcome) {
  const [xSide, ySide] = [across, up].map(laidOut);
  const lines = d3.transpose(coarse.map((heights) => finer(ySide.places, heights)));
  const grid = d3.transpose(lines.map((heights) => finer(xSide.places, heights)));
  const [xEdges, yEdges] = [xSide.places, ySide.places].map(edgesOf);
  const upAxis = { ...ySide, domain: d3.extent(yEdges), keeps: ySide.whole ? Number.isInteger : undefined };
  const { marks, x, y } = axes(parent, { ...xSide, domain: d3.extent(xEdges) }, upAxis);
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
  const known = d3.sort(d3.extent([outcome.neutral, ...coarse.flat()]).concat(outcome.neutral));
  const keys = [...new Set(known)].map((value) => [outcome.text(value), colour(value)]);
  legend(parent, [...keys, ...(grid.flat().includes(Number.NaN) ? [["few or no rows", NO_ROWS]] : [])]);
}
