// Paths, relevance and single-sighted functions, as `core/voting/` defines them.

import { run } from "./model.js";

const TINY = 1e-7;
const NUDGE = 1e-6;

function dot(left, right) {
  let sum = 0;
  for (let place = 0; place < left.length; place++) sum += left[place] * right[place];
  return sum;
}

// An influence maps a layer's depth and a target to its channels, each with its share as `score`.
// The node that gathers an output's direct votes gives way to the channels that lead into it.
function influenceBy({ layers, direct }, size) {
  const into = (depth, target) =>
    layers[depth].voters.map((_, voter) => ({ depth, voter, target, size: size(layers[depth], depth, voter, target) }));
  return (depth, target) => {
    let channels = into(depth, target);
    if (depth && target in direct) {
      const votes = into(0, direct[target]).map((x) => ({ ...x, direct: true }));
      channels = [...channels.filter((x) => x.voter !== direct[target]), ...votes];
    }
    const total = d3.sum(channels, (x) => Math.abs(x.size));
    return channels.map((x) => ({ ...x, score: total ? x.size / total : 0 }));
  };
}

export function globalInfluence(network) {
  return influenceBy(network, ({ variance, width }, _, voter, target) => variance[voter * width + target]);
}

export function localInfluence(network, { steps }) {
  const size = (layer, depth, voter, target) => steps[depth].votes[voter][target] - layer.meanVotes(voter)[target];
  return influenceBy(network, size);
}

// The kept channels. `flow` is the share of the output's influence that passes through each.
export function decisionPaths(influence, depths, output, thetaS, thetaR) {
  const kept = [];
  let important = new Map([[output, 1]]);
  for (let depth = depths - 1; depth >= 0; depth--) {
    const marked = new Map();
    for (const [target, inflow] of important) {
      const channels = d3.sort(influence(depth, target), (x) => -Math.abs(x.score));
      let total = 0;
      for (const channel of channels) {
        const size = Math.abs(channel.score);
        if (size === 0 || size < thetaR * Math.abs(channels[0].score) || total > thetaS) break;
        kept.push({ ...channel, flow: inflow * size });
        if (!channel.direct) marked.set(channel.voter, (marked.get(channel.voter) ?? 0) + inflow * size);
        total += size;
      }
    }
    important = marked;
  }
  return kept;
}

function secantSlopes(layers, start, end, weights) {
  return layers.reduceRight((slopes, layer, depth) => {
    const [from, to] = [start.steps[depth], end.steps[depth]];
    return layer.voters.map((_, voter) => {
      const change = to.values[voter] - from.values[voter];
      if (Math.abs(change) >= TINY) return (dot(slopes, to.votes[voter]) - dot(slopes, from.votes[voter])) / change;
      const [above, below] = [NUDGE, -NUDGE].map((nudge) => dot(slopes, layer.votes(voter, to.values[voter] + nudge)));
      return (above - below) / (2 * NUDGE);
    });
  }, weights);
}

// The `stable` rule for class number `subject`: base plus the values is the score.
export function stableRelevance([first, ...later], halves, row, subject) {
  const outputs = (later.at(-1) ?? first).width;
  const weights = outputs === 1 ? [2 * subject - 1] : d3.range(outputs).map((n) => (n === subject) - 1 / outputs);
  const votes = first.voters.map((_, feature) => first.votes(feature, row[feature]));
  const passWith = (present) =>
    run(later, first.totals(votes.map((own, n) => (present.has(n) ? own : first.meanVotes(n)))));
  const [start, end, ...only] = [[], halves.flat(), ...halves].map((features) => passWith(new Set(features)));
  const values = [];
  halves.forEach((half, side) => {
    const early = secantSlopes(later, start, only[side], weights);
    const slopes = secantSlopes(later, only[1 - side], end, weights).map((late, place) => (late + early[place]) / 2);
    for (const feature of half) values[feature] = dot(slopes, votes[feature]) - dot(slopes, first.meanVotes(feature));
  });
  return { values, base: dot(weights, start.outputs), score: dot(weights, end.outputs) };
}

// An output's score as a function of one node, while the others of its layer cast their mean votes.
export function singleSighted(layers, depth, node, output) {
  const layer = layers[depth];
  return (value) => {
    const votes = layer.voters.map((_, voter) => (voter === node ? layer.votes(node, value) : layer.meanVotes(voter)));
    const { outputs } = run(layers.slice(depth + 1), layer.totals(votes));
    return outputs[output] - (outputs.length > 1 ? d3.mean(outputs) : 0);
  };
}
