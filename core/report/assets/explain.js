// Paths, their coverage and single-sighted functions, as `core/voting/` defines them.

import { run } from "./model.js";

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

// The outputs if all other channels cast their mean votes. Direct votes still reach their outputs.
function withOnly({ layers, direct }, channels, row) {
  const gathering = Object.entries(direct).map(([output, voter]) => ({ depth: 1, voter, target: Number(output) }));
  const kept = d3.group(
    [...channels, ...gathering],
    (x) => x.depth,
    (x) => x.voter,
  );
  return layers.reduce((values, layer, depth) => {
    const totals = layer.totals(layer.voters.map((_, voter) => layer.meanVotes(voter)));
    for (const [voter, own] of kept.get(depth) ?? []) {
      const [votes, means] = [layer.votes(voter, values[voter]), layer.meanVotes(voter)];
      for (const { target } of own) totals[target] += votes[target] - means[target];
    }
    return totals;
  }, row);
}

// The share of the way from the base to a row's score that these channels give alone.
export function localCoverage(network, { steps, outputs }, channels, output) {
  const missed = (kept) => Math.abs(outputs[output] - withOnly(network, kept, steps[0].values)[output]);
  return missed([]) ? Math.max(0, 1 - missed(channels) / missed([])) : 1;
}

// The outputs as a function of one node, while the others of its layer cast their mean votes.
export function singleSighted(layers, depth, node) {
  const layer = layers[depth];
  return (value) => {
    const votes = layer.voters.map((_, voter) => (voter === node ? layer.votes(node, value) : layer.meanVotes(voter)));
    return run(layers.slice(depth + 1), layer.totals(votes)).outputs;
  };
}
