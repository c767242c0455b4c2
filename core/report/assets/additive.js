// A readable model, as `core/additive/` computes it: each axis places the row, and each term looks its votes up there.

import { FIRST, MEAN, MISSING, unpacked } from "./model.js";

const OPERATIONS = { "/": (a, b) => a / b, "*": (a, b) => a * b, "-": (a, b) => a - b, "+": (a, b) => a + b };

function valueOn(axis, row, results) {
  if (axis.kind === "concept") return axis.intercept + d3.sum(axis.inputs, (input) => results[input][0]);
  if (axis.kind !== "formula") return row[axis.features[0]];
  const operands = axis.features.map((feature, side) =>
    axis.codes[side].includes(row[feature]) ? Number.NaN : row[feature] + axis.offsets[side],
  );
  const result = OPERATIONS[axis.operation](...operands);
  return [result, ...operands].every(Number.isFinite) ? result : Number.NaN;
}

// Among the slots: 2.25 mixes three quarters of slot 2 with a quarter of slot 3.
function positionOn({ kind, size, knots, special }, value) {
  if (Number.isNaN(value)) return MISSING;
  if (kind === "levels") return value >= 0 && value < size - FIRST ? FIRST + value : MEAN;
  if (special.includes(value)) return FIRST + special.indexOf(value);
  const [first, above] = [FIRST + special.length, d3.bisectRight(knots, value)];
  if (above === 0 || above === knots.length) return above ? size - 1 : first;
  // Of evenly spaced knots, only the outer two are listed.
  const slotsPerGap = (size - 1 - first) / (knots.length - 1);
  return first + slotsPerGap * (above - 1 + (value - knots[above - 1]) / (knots[above] - knots[above - 1]));
}

export class Additive {
  constructor({ items, ...described }) {
    Object.assign(this, described);
    this.items = items.map((item) => (item.kind === "term" ? { ...item, table: unpacked(item.table) } : item));
  }

  // For each item: an axis's position, or a term's votes.
  results(row) {
    const results = [];
    for (const item of this.items) {
      results.push(item.kind === "term" ? this.votes(item, results) : positionOn(item, valueOn(item, row, results)));
    }
    return results;
  }

  votes({ axes, table }, results) {
    const along = (part, [axis, ...later]) => {
      if (axis === undefined) return Array.from(part);
      const [width, slot] = [part.length / this.items[axis].size, Math.floor(results[axis])];
      const at = (place) => along(part.subarray(place * width, (place + 1) * width), later);
      const [low, fraction] = [at(slot), results[axis] - slot];
      return fraction ? at(slot + 1).map((high, output) => low[output] + fraction * (high - low[output])) : low;
    };
    return along(table, axes);
  }

  outputs(row) {
    const results = this.results(row);
    return this.intercept.map((start, output) => start + d3.sum(this.terms, (term) => results[term][output]));
  }

  // Shapley values, of the score that weighs the outputs by `weights`.
  relevance(row, weights) {
    const [results, values] = [this.results(row), row.map(() => 0)];
    const scoreOf = (outputs) => d3.sum(outputs, (vote, output) => vote * weights[output]);
    for (const [part, shares] of this.parts) {
      for (const [feature, share] of shares) values[feature] += share * scoreOf(results[part]);
    }
    return { values, base: scoreOf(this.base), score: scoreOf(this.outputs(row)) };
  }
}
