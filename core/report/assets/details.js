// The panel beside a graph: one channel's voting function, or what one node does.

import { axes, bars, DOWN, dots, extentOf, line, UP } from "./charts.js";
import { singleSighted } from "./explain.js";
import { nodeKey } from "./graph.js";
import { count, note, number, percent, restored, shownValue, signed } from "./text.js";

const [POINTS, LISTED_LEVELS, LISTED_CHANNELS] = [96, 14, 12];

export function nodeName({ layers, outputs }, depth, node) {
  return depth === layers.length ? outputs[node] : layers[depth].voters[node];
}

// The range that a node's training values cover, and their counts in equal bins.
export function density({ histograms }, depth, node) {
  const [[low, high], all] = [histograms[depth].ends[node], histograms[depth].counts[node]];
  const counts = all.slice(0, all.findLastIndex(Boolean) + 1 || all.length);
  return { low, high: low + ((high - low) * counts.length) / all.length, counts };
}

// `result` is a function of the node's value. `now` is the value in the row at hand, if there is one.
function drawFunction(parent, network, { depth, node, result, yLabel, now }) {
  const feature = depth ? null : network.features[node];
  if (feature?.kind === "categorical") {
    const common = d3
      .sort(
        d3.range(feature.levels.length),
        (n) => n !== now,
        (n) => -feature.counts[n],
      )
      .slice(0, LISTED_LEVELS);
    const entries = d3.sort(common).map((n) => ({
      label: `${n === now ? "▸ " : ""}${feature.levels[n]} (${count(feature.counts[n])})`,
      to: result(n),
    }));
    bars(
      parent,
      entries.map((x) => ({ ...x, colour: x.to > 0 ? UP : DOWN, text: signed(x.to) })),
    );
    const rest = feature.levels.length - common.length;
    note(parent, `In brackets: training rows.${rest ? ` ${count(rest)} rarer levels are not shown.` : ""}`);
  } else {
    const { low, high, counts } = density(network, depth, node);
    const offset = feature?.offset ?? 0;
    const points = d3
      .range(POINTS + 1)
      .map((n) => low + ((high - low) * n) / POINTS)
      .map((x) => [offset + x, result(x)]);
    const yDomain = extentOf(points.map(([, y]) => y));
    const chart = axes(parent, {
      xDomain: [offset + low, offset + high],
      yDomain,
      xLabel: nodeName(network, depth, node),
      yLabel,
      width: 330,
    });
    const [step, tall] = [
      (chart.x(offset + high) - chart.x(offset + low)) / counts.length,
      d3.scaleLinear([0, d3.max(counts) || 1], [0, 70]),
    ];
    const bins = chart.svg.insert("g", "g").attr("fill", "#dde1e7").selectAll("rect").data(counts).join("rect");
    bins
      .attr("x", (_, n) => chart.x(offset + low) + n * step)
      .attr("width", step + 0.3)
      .attr("y", (n) => chart.bottom - tall(n))
      .attr("height", tall);
    line(chart, points, DOWN);
    const marked = now >= low && now <= high;
    if (marked) dots(chart, [[offset + now, result(now), 5]], UP);
    const shown = (value) => (feature ? shownValue(feature, value) : number(value));
    const own = now === undefined ? "" : ` This row${marked ? " (dot)" : ""}: ${shown(now)}.`;
    note(parent, `Grey: where the training rows lie.${own}`);
  }
  if (feature)
    note(parent, `A missing value gives ${signed(result(Number.NaN))}${feature.missing ? "" : ", the mean"}.`);
}

export function drawChannel(panel, network, { depth, voter, target, score, direct }, pass) {
  const output = network.outputs.find((_, number) => network.direct[number] === target);
  const [from, to] = [nodeName(network, depth, voter), direct ? output : nodeName(network, depth + 1, target)];
  panel.append("h3").text(`${from} → ${to}`);
  const share = score === undefined ? "" : ` It has ${percent(Math.abs(score))} of the influence on ${to}.`;
  note(panel, `The vote that ${from} casts, by its own value.${share}`);
  const result = (value) => network.layers[depth].votes(voter, value)[target];
  drawFunction(panel, network, { depth, node: voter, result, yLabel: "vote", now: pass?.steps[depth].values[voter] });
}

export function drawNode(panel, network, { depth, node }, { output, channels, pass, choose }) {
  const [name, concept] = [nodeName(network, depth, node), network.concepts[nodeKey(depth, node)]];
  panel.append("h3").text(name);
  if (concept) {
    note(panel, concept.description);
    note(
      panel,
      concept.contrasts.length
        ? `It raises ${concept.raises} most in rows with (1 is a clean split):`
        : "No single feature sets apart the rows that it moves most.",
    );
    bars(
      panel,
      concept.contrasts.map(([label, to]) => ({ label, to, text: to.toFixed(2) })),
      [0, 1],
    );
  }
  if (depth < network.layers.length) {
    note(
      panel,
      `The score of ${network.outputs[output]} if only ${name} could vote, and the rest of its layer cast their mean votes.`,
    );
    const result = singleSighted(network.layers, depth, node, output);
    const yLabel = network.offset ? `${network.unit} less ${restored(0, network.offset)}` : network.unit;
    drawFunction(panel, network, { depth, node, result, yLabel, now: pass?.steps[depth].values[node] });
  }
  const leadsHere = (x) => (x.direct ? depth === network.layers.length : x.depth === depth - 1 && x.target === node);
  const incoming = channels.filter(leadsHere).slice(0, LISTED_CHANNELS);
  if (incoming.length) note(panel, "The votes that count most for it:");
  const buttons = panel.append("div").selectAll("button").data(incoming).join("button").attr("type", "button");
  buttons
    .text((x) => `${nodeName(network, x.depth, x.voter)} ${percent(x.score)}`)
    .on("click", (_, channel) => choose(channel));
}
