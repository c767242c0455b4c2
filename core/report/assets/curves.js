// A function of one variable: a curve over its numbers, and bars for its levels and its special and missing values.

import { axes, band, bars, colourOf, DOWN, dots, extentOf, GREY, level, line, UP } from "./charts.js";
import { block, button, emptied, note } from "./parts.js";
import { count, plain } from "./text.js";

const LISTED_LEVELS = 10;
const DENSITY_HEIGHT = 22;

// The heights that a scale must hold. The widest parts of a band may run off it, or they would flatten the rest.
export function heightsOf({ points, named }) {
  const all = [...points, ...named];
  const [low, high] = d3.extent(all, ({ y }) => y);
  const bandEnd = (side, share) => d3.quantile(all, share, ({ range }) => range?.[side]);
  const room = (high - low) / 2;
  return [low, high, Math.max(bandEnd(0, 0.2), low - room), Math.min(bandEnd(1, 0.8), high + room)];
}

// Each of the `points` and of the `named` values has a height `y`, and perhaps a `range`. `scale` is an Outcome's like.
export function drawFunction(parent, shape, scale, domain = extentOf([scale.neutral, ...heightsOf(shape)])) {
  if (shape.points.length) drawCurve(parent, shape, scale, domain);
  else if (shape.named.length) block(parent, "up").text(scale.axis.label);
  if (shape.named.length) drawNamed(parent, shape, scale, domain);
}

function drawCurve(parent, { name, points, density, linearTo, whole, now }, scale, domain) {
  const ends = d3.extent(points, ({ x }) => x);
  const across = { label: name, domain: ends[0] < ends[1] ? ends : extentOf(ends), format: plain, linearTo, whole };
  const chart = axes(parent, across, { ...scale.axis, domain }, { foot: density ? DENSITY_HEIGHT : 0 });
  if (density) drawDensity(chart, density);
  level(chart, scale.neutral);
  const places = points.map(({ x, y }) => [x, y]);
  const ranges = points.filter(({ range }) => range).map(({ x, range }) => [x, ...range]);
  if (ranges.length) band(chart, ranges, DOWN);
  line(chart, places, DOWN).classed("curve", true);
  if (!density || ends[0] === ends[1]) dots(chart, places, DOWN, 2);
  if (now >= ends[0] && now <= ends[1]) {
    const heightAt = d3.scaleLinear(...d3.transpose(places));
    dots(chart, [[now, heightAt(now)]], UP, 5);
  }
}

function drawDensity({ marks, x, bottom }, { edges, counts }) {
  const tall = d3.scaleLinear([0, d3.max(counts) || 1], [0, DENSITY_HEIGHT]);
  const steps = counts.map((rows, n) => `V${bottom - (rows ? Math.max(1, tall(rows)) : 0)}H${x(edges[n + 1])}`);
  marks
    .append("path")
    .attr("class", "density")
    .attr("d", `M${x(edges[0])},${bottom}${steps.join("")}V${bottom}Z`);
}

// Of many levels, those at both extremes come first, with that of the row at hand.
function drawNamed(parent, { named, ordered }, { neutral, text, unsigned }, domain) {
  const all = ordered ? named : d3.sort(named, ({ y }) => -y);
  const holder = block(parent, "levels");
  const draw = (entries) =>
    bars(
      emptied(holder),
      entries.map(({ label, rows, special, y, range, own }) => ({
        label: `${own ? "▸ " : ""}${label}${special ? " (special)" : ` (${count(rows)})`}`,
        from: neutral,
        to: y,
        range,
        colour: unsigned ? GREY : colourOf(y - neutral),
        text: text(y),
      })),
      domain,
    );
  if (all.length <= LISTED_LEVELS + 2) return draw(all);
  const half = LISTED_LEVELS / 2;
  const extremes = all.filter(({ own }, place) => own || place < half || place >= all.length - half);
  draw(extremes)
    .filter((_, place) => place === extremes.length - half)
    .classed("after-gap", true);
  const between = note(holder, `${all.length - extremes.length} more lie between. `);
  button(between, `Show all ${all.length}`, () => draw(all)).attr("class", "more");
}
