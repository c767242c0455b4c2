// A graph of decision paths with its two thresholds and its panel of details.

import { DOWN, GREY, legend, UP } from "./charts.js";
import { drawChannel, drawNode, nodeName } from "./details.js";
import { decisionPaths, globalInfluence, localInfluence } from "./explain.js";
import { channelKey, drawGraph, nodeKey, trueNode } from "./graph.js";
import { chooser, count, note, section, shownValue } from "./text.js";

const [READABLE, MOST_DRAWN] = [45, 300];
const THRESHOLDS = { thetaS: "Influence to cover, θs", thetaR: "Weakest channel, θr" };

export class Explorer {
  thetaS = 0.8;
  thetaR = 0.1;

  constructor(holder, controls, network, local) {
    Object.assign(this, { network, local, sliders: {} });
    for (const [name, words] of Object.entries(THRESHOLDS)) {
      const label = controls.append("label");
      label.append("span").text(words);
      const input = label.append("input").attr("type", "range").attr("name", name).attr("max", 1).attr("step", 0.01);
      input.on("input", (event) => {
        this[name] = Number(event.target.value);
        this.draw();
      });
      this.sliders[name] = [input, label.append("output")];
    }
    const meanings = local
      ? ["vote above its mean", "vote below its mean"]
      : ["vote rises with the voter", "vote falls with it", "neither, or levels"];
    legend(
      holder,
      meanings.map((meaning, place) => [meaning, [UP, DOWN, GREY][place]]),
    );
    this.status = note(holder, "").attr("role", "status");
    const both = holder.append("div").attr("class", "explorer");
    this.svg = both
      .append("div")
      .attr("class", "graph scroll")
      .append("svg")
      .attr("role", "group")
      .attr("aria-label", "Decision paths");
    this.panel = both.append("div").attr("class", "details").attr("tabindex", -1);
  }

  // `pass` is a row's way through the network, for local paths.
  show(output, pass) {
    const { network } = this;
    const first = !this.influence;
    if (output !== this.output) this.chosen = null;
    Object.assign(this, { output, pass, influence: pass ? localInfluence(network, pass) : globalInfluence(network) });
    // A wide model's paths are a thicket at the usual threshold, so start where they can be read.
    while (first && this.thetaS > 0.05 && this.find().length > READABLE)
      this.thetaS = Math.round(this.thetaS * 20 - 1) / 20;
    this.draw();
  }

  find() {
    return decisionPaths(this.influence, this.network.layers.length, this.output, this.thetaS, this.thetaR);
  }

  draw() {
    const { network, output, pass } = this;
    for (const [name, [input, shown]] of Object.entries(this.sliders)) {
      shown.text(this[name].toFixed(2));
      input.property("value", this[name]);
    }
    this.channels = this.find();
    // A feature that votes directly gets a box among the concepts, so that no line passes behind them.
    const lines = this.channels.map((channel) =>
      channel.direct
        ? { ...channel, depth: 1, voter: -1 - channel.voter, target: output, channel }
        : { ...channel, channel },
    );
    const [drawn, cut] = [strongest(lines, network.layers.length, output), lines.length > MOST_DRAWN];
    this.status.text(
      `${count(this.channels.length)} channels${cut ? `, of which the ${drawn.length} strongest are drawn` : ""}. Width shows influence. Choose a line or a box.`,
    );
    const remark = (depth, node) =>
      depth
        ? network.concepts[nodeKey(depth, node)]?.hears
        : pass && shownValue(network.features[node], pass.steps[0].values[node]);
    const trend = ({ depth, voter, target }) =>
      "-0+".indexOf(network.layers[depth].signs[voter * network.layers[depth].width + target]) - 1;
    drawGraph(this.svg, {
      channels: drawn,
      depths: network.layers.length,
      output,
      label: (depth, node) =>
        node < 0
          ? [nodeName(network, 0, -1 - node), pass ? `${remark(0, -1 - node)} (direct vote)` : "direct vote"]
          : [nodeName(network, depth, node), remark(depth, node) ?? ""],
      sign: ({ channel }) => (pass ? Math.sign(channel.score) : trend(channel)),
      choose: (item) => this.choose(item.channel ?? trueNode(item)),
    });
    const same = this.chosen && this.channels.find((x) => channelKey(x) === channelKey(this.chosen));
    const fallback = d3.greatest(this.channels, (x) => (x.depth ? -1 : x.flow));
    this.choose(this.chosen && "node" in this.chosen ? this.chosen : (same ?? fallback));
  }

  choose(item) {
    const hadFocus = this.panel.node().contains(document.activeElement);
    this.chosen = item;
    this.panel.selectChildren().remove();
    if (!item) return;
    const key = "node" in item ? nodeKey(item.depth, item.node) : channelKey(item);
    this.svg.selectAll("[data-key]").classed("chosen", (_, place, all) => all[place].dataset.key === key);
    if ("node" in item) drawNode(this.panel, this.network, item, { ...this, choose: (next) => this.choose(next) });
    else drawChannel(this.panel, this.network, item, this.pass);
    if (hadFocus) this.panel.node().focus();
  }
}

// The channels with most flow, less any whose target they do not join to the output.
function strongest(channels, depths, output) {
  const reached = new Set([nodeKey(depths, output)]);
  const top = d3.sort(d3.sort(channels, (x) => -x.flow).slice(0, MOST_DRAWN), (x) => -x.depth);
  return top.filter((x) => reached.has(nodeKey(x.depth + 1, x.target)) && reached.add(nodeKey(x.depth, x.voter)));
}

export function drawPaths(network) {
  const targets = Object.keys(network.direct).length
    ? "for the outcome directly, and for the concepts that hear it"
    : "for the concepts in the next column";
  const lead = `Each feature votes, by its own value alone, ${targets}. A concept is the sum of its votes, and votes in turn. These are the channels that carry most of the influence; the weaker ones still count.`;
  const holder = section("Decision paths", lead).append("div").attr("class", "card");
  const controls = holder.append("div").attr("class", "controls");
  if (network.outputs.length > 1) chooser(controls, "Class", network.outputs, (output) => explorer.show(output));
  const explorer = new Explorer(holder, controls, network, false);
  explorer.show(0);
  return explorer;
}
