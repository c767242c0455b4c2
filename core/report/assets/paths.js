// A graph of decision paths with its two thresholds and its panel of details.

import { colourOf, DOWN, GREY, legend, UP } from "./charts.js";
import { drawChannel, drawNode } from "./details.js";
import { decisionPaths, globalInfluence, localCoverage, localInfluence } from "./explain.js";
import { channelKey, drawGraph, itemKey, nodeKey } from "./graph.js";
import { block, chooser, emptied, note, offer } from "./parts.js";
import { voteSlopes } from "./relevance.js";
import { counted, percent, sentences, shownValue } from "./text.js";

const [READABLE, MOST_DRAWN] = [45, 300];
const THRESHOLDS = { thetaS: "Influence to cover, θs", thetaR: "Weakest channel, θr" };

export class Explorer {
  thetaS = 0.8;

  constructor(holder, network) {
    Object.assign(this, { network, thetaR: network.coverage.thetaR, sliders: {} });
    const controls = block(holder, "controls");
    for (const [name, words] of Object.entries(THRESHOLDS)) {
      const label = controls.append("label");
      label.append("span").text(words);
      const input = label.append("input").attr("type", "range").attr("name", name).attr("max", 1);
      input.attr("step", name === "thetaS" ? 1 / network.coverage.steps : 0.01).on("input", (event) => {
        this[name] = Number(event.target.value);
        this.draw();
      });
      this.sliders[name] = [input, label.append("output")];
    }
    this.list = chooser(controls, "Channel", [], (place) => place && this.pick(this.drawn[place - 1]));
    this.list.attr("name", "channel");
    this.status = holder.append("p").attr("class", "coverage").attr("role", "status");
    this.key = holder.append("div");
    this.hint = note(holder, "The graph is wider than the screen. Scroll it sideways ↔").classed("hint", true);
    const both = block(holder, "explorer");
    this.frame = block(both, "scroll");
    this.graph = block(this.frame, "graph").attr("role", "group").attr("aria-label", "Decision paths");
    this.panel = block(both, "details").attr("tabindex", -1);
    window.addEventListener("resize", () => this.showHint());
  }

  // `pass` is a row's way through the network, for local paths.
  show(outcome, pass) {
    const { network } = this;
    const first = !this.outcome;
    if (outcome.output !== this.outcome?.output) this.chosen = null;
    Object.assign(this, { outcome, pass, influence: pass ? localInfluence(network, pass) : globalInfluence(network) });
    this.slopes = pass && voteSlopes(network.layers, pass, outcome.weights);
    // A wide model's paths are a thicket at the usual threshold, so start where they can be read.
    const { steps } = network.coverage;
    while (first && this.thetaS && this.find().length > READABLE)
      this.thetaS = Math.round(this.thetaS * steps - 1) / steps;
    const meanings = pass
      ? [`raises ${outcome.votedOn}`, "lowers it"]
      : [`higher values raise ${outcome.votedOn}`, "they lower it", "neither, or levels"];
    legend(emptied(this.key), d3.zip(meanings, [UP, DOWN, GREY]));
    this.draw();
  }

  find() {
    return decisionPaths(this.influence, this.network.layers.length, this.outcome.output, this.thetaS, this.thetaR);
  }

  nodeName(depth, node) {
    return this.network.layers[depth]?.voters[node] ?? this.outcome.name;
  }

  targetName({ depth, target, direct }) {
    return direct ? this.outcome.name : this.nodeName(depth + 1, target);
  }

  // 1 if a higher vote raises the outcome, -1 if it lowers it, and 0 if it does neither on the whole.
  direction({ depth, target, direct }) {
    const { network, outcome, slopes } = this;
    if (direct || depth + 1 === network.layers.length) return outcome.sign;
    return slopes
      ? Math.sign(slopes[depth][target])
      : network.concepts[nodeKey(depth + 1, target)].trends[outcome.output];
  }

  colour(channel) {
    const { signs, width } = this.network.layers[channel.depth];
    const own = this.pass ? channel.score : signs[channel.voter * width + channel.target];
    return colourOf(own * this.direction(channel));
  }

  label(depth, node) {
    const { network, pass } = this;
    if (depth && node >= 0) {
      const mainly = network.concepts[nodeKey(depth, node)]?.mainly;
      return [this.nodeName(depth, node), mainly ? `mainly ${mainly}` : ""];
    }
    const feature = node < 0 ? -1 - node : node;
    const value = pass && `= ${shownValue(network.features[feature], pass.steps[0].values[feature])}`;
    return [this.nodeName(0, feature), sentences(value, node < 0 && "(direct vote)")];
  }

  coverage() {
    const { network, outcome, pass, thetaS, thetaR } = this;
    const told = (share, whole) =>
      `Alone, they give ${percent(share)} of ${whole}${share < 0.5 ? ", so they leave out most of the story" : ""}.`;
    if (pass) {
      const share = localCoverage(network, pass, this.channels, outcome.output);
      return told(share, "the way from the mean votes to this row's score");
    }
    if (!network.coverage.shares) return "It takes the training rows to say how much of the model they give.";
    const share = network.coverage.shares[outcome.output]?.[Math.round(thetaS * network.coverage.steps)];
    if (share === undefined) return "Their coverage was not measured for this class.";
    if (thetaR !== network.coverage.thetaR)
      return `Their coverage was measured only at θr = ${network.coverage.thetaR}.`;
    return told(share, "the variation in the score");
  }

  draw() {
    const [depths, { output }] = [this.network.layers.length, this.outcome];
    for (const [name, [input, shown]] of Object.entries(this.sliders)) {
      shown.text(this[name].toFixed(2));
      input.property("value", this[name]);
    }
    this.channels = this.find();
    // A feature that votes directly gets a box among the concepts, so that no line passes behind them.
    const asLine = (x) => ({ ...x, channel: x, ...(x.direct && { depth: 1, voter: -1 - x.voter, target: output }) });
    const lines = strongest(this.channels.map(asLine), depths, output);
    this.drawn = d3.sort(lines, (x) => -x.flow).map((x) => x.channel);
    const cut = lines.length < this.channels.length ? `, of which the ${lines.length} strongest are drawn` : "";
    this.status.text(`${counted(this.channels.length, "channel")}${cut}. ${this.coverage()}`);
    const names = this.drawn.map((x) => `${this.nodeName(x.depth, x.voter)} → ${this.targetName(x)}`);
    offer(this.list, ["(choose one)", ...names]);
    drawGraph(this.graph, {
      ...{ lines, depths, output },
      label: (depth, node) => this.label(depth, node),
      colour: (channel) => this.colour(channel),
      choose: (item) => this.pick(item),
    });
    this.showHint();
    const isNode = this.chosen && "node" in this.chosen;
    const kept = isNode
      ? this.chosen
      : this.chosen && this.drawn.find((x) => channelKey(x) === channelKey(this.chosen));
    this.describe(kept ?? this.strongestFeature());
  }

  strongestFeature() {
    const flow = (own) => -d3.sum(own, (x) => x.flow);
    const fromFeatures = this.drawn.filter((x) => !x.depth);
    const [node] = d3.groupSort(fromFeatures, flow, (x) => x.voter);
    return node === undefined ? { depth: this.network.layers.length, node: this.outcome.output } : { depth: 0, node };
  }

  showHint() {
    const { scrollWidth, clientWidth } = this.frame.node();
    this.hint.attr("hidden", scrollWidth > clientWidth ? null : "");
  }

  // The reader's own choice, whose result must come into sight.
  pick(item) {
    const hadFocus = this.panel.node().contains(document.activeElement);
    this.chosen = item;
    this.describe(item);
    this.panel.classed("asked", true).node().scrollIntoView({ block: "nearest" });
    if (hadFocus) this.panel.node().focus();
  }

  describe(item) {
    const key = itemKey(item);
    this.graph.selectAll("[data-key]").classed("chosen", (_, place, all) => all[place].dataset.key === key);
    this.list.property("value", this.drawn.indexOf(item) + 1);
    ("node" in item ? drawNode : drawChannel)(emptied(this.panel).property("scrollTop", 0), this, item);
  }
}

// The lines with most flow, less any whose target they do not join to the output.
function strongest(lines, depths, output) {
  const reached = new Set([nodeKey(depths, output)]);
  const top = d3.sort(d3.sort(lines, (x) => -x.flow).slice(0, MOST_DRAWN), (x) => -x.depth);
  return top.filter((x) => reached.has(nodeKey(x.depth + 1, x.target)) && reached.add(nodeKey(x.depth, x.voter)));
}

export function howVotesFlow({ concepts, direct }) {
  const start = "Each feature votes, by its own value alone,";
  const end = "These channels have most influence, and the wider the more. Choose a box or a line.";
  if (!Object.keys(concepts).length) return `${start} for the outcome, which is the sum of the votes. ${end}`;
  const targets = Object.keys(direct).length ? "for the outcome and for the concepts that hear it" : "for each concept";
  return `${start} ${targets}. A concept is the sum of its votes, and votes in turn. ${end}`;
}
