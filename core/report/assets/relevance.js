// Each feature's part in one row's score, as `voten relevance` gives it. The score weighs the outputs by `weights`.

import { run } from "./model.js";

const TINY = 1e-7;
const NUDGE = 1e-6;

function dot(left, right) {
  let sum = 0;
  for (let place = 0; place < left.length; place++) sum += left[place] * right[place];
  return sum;
}

// For each layer's voters, and last for the outputs: the score's change for each unit of theirs, between two passes.
function secantSlopes(layers, start, end, weights) {
  const found = [weights];
  for (let depth = layers.length - 1; depth >= 0; depth--) {
    const [layer, from, to, slopes] = [layers[depth], start.steps[depth], end.steps[depth], found[0]];
    const slope = (_, voter) => {
      const change = to.values[voter] - from.values[voter];
      if (Math.abs(change) >= TINY) return (dot(slopes, to.votes[voter]) - dot(slopes, from.votes[voter])) / change;
      const [above, below] = [NUDGE, -NUDGE].map((nudge) => dot(slopes, layer.votes(voter, to.values[voter] + nudge)));
      return (above - below) / (2 * NUDGE);
    };
    found.unshift(layer.voters.map(slope));
  }
  return found;
}

// `[depth][target]`: what a vote in that layer does to the score, on the way from the mean votes to this pass.
export function voteSlopes([first, ...later], { steps }, weights) {
  const start = run(later, first.totals(first.voters.map((_, feature) => first.meanVotes(feature))));
  return secantSlopes(later, start, { steps: steps.slice(1) }, weights);
}

// Its base plus its values is its score.
export function stableRelevance({ layers: [first, ...later], halves }, row, weights) {
  const votes = first.voters.map((_, feature) => first.votes(feature, row[feature]));
  const passWith = (present) =>
    run(later, first.totals(votes.map((own, n) => (present.has(n) ? own : first.meanVotes(n)))));
  const [start, end, ...only] = [[], halves.flat(), ...halves].map((features) => passWith(new Set(features)));
  const values = [];
  halves.forEach((half, side) => {
    const [early] = secantSlopes(later, start, only[side], weights);
    const [late] = secantSlopes(later, only[1 - side], end, weights);
    const slopes = late.map((slope, place) => (slope + early[place]) / 2);
    for (const feature of half) values[feature] = dot(slopes, votes[feature]) - dot(slopes, first.meanVotes(feature));
  });
  return { values, base: dot(weights, start.outputs), score: dot(weights, end.outputs) };
}
