// Decision paths as a layered graph, with features on the left and the output on the right.

import { DOWN, GREY, UP } from "./charts.js";
import { percent, shortened } from "./text.js";

const [BOX, GAP, HIGH, STEP] = [200, 70, 36, 42];

export const nodeKey = (depth, node) => `${depth}:${node}`;
export const channelKey = ({ depth, voter, target }) => `${depth}:${voter}:${target}`;
// A box with a negative number stands for a feature that votes directly.
export const trueNode = ({ depth, node }) => (node < 0 ? { depth: 0, node: -1 - node } : { depth, node });

// From the output leftwards, each node goes to the weighted middle of those that it votes for.
function arranged(channels, depths, output) {
  const columns = [[{ depth: depths, node: output }]];
  const heights = new Map([[nodeKey(depths, output), 0.5]]);
  for (let depth = depths - 1; depth >= 0; depth--) {
    const middle = (own) =>
      d3.sum(own, (x) => x.flow * heights.get(nodeKey(depth + 1, x.target))) / d3.sum(own, (x) => x.flow);
    const voters = d3.groupSort(
      channels.filter((x) => x.depth === depth),
      middle,
      (x) => x.voter,
    );
    for (const [place, node] of voters.entries()) heights.set(nodeKey(depth, node), (place + 0.5) / voters.length);
    columns.unshift(voters.map((node) => ({ depth, node })));
  }
  return { nodes: columns.flat(), heights, tall: STEP * Math.max(2, ...columns.map((column) => column.length)) };
}

// `label(depth, node)` gives a name and a note. `choose` gets the node or the channel that the reader picks.
export function drawGraph(svg, { channels, depths, output, label, sign, choose }) {
  const { nodes, heights, tall } = arranged(channels, depths, output);
  const first = d3.min(nodes, (x) => x.depth);
  const wide = (depths + 1 - first) * (BOX + GAP) - GAP + 4;
  const place = (depth, node) => [2 + (depth - first) * (BOX + GAP), tall * heights.get(nodeKey(depth, node))];
  const curve = ({ depth, voter, target }) => {
    const [x, y] = place(depth, voter);
    return d3.linkHorizontal()({ source: [x + BOX, y], target: place(depth + 1, target) });
  };
  svg
    .attr("viewBox", [0, 0, wide, tall])
    .style("min-width", `${0.8 * wide}px`)
    .style("max-width", `${1.1 * wide}px`);
  svg.selectChildren().remove();

  const edges = svg
    .append("g")
    .selectAll("g")
    .data(d3.sort(channels, (x) => x.flow))
    .join("g")
    .attr("class", "edge");
  edges.attr("data-key", (x) => channelKey(x.channel)).on("click", (_, channel) => choose(channel));
  edges.append("path").attr("class", "reach").attr("d", curve);
  edges
    .append("path")
    .attr("d", curve)
    .attr("stroke", (x) => [DOWN, GREY, UP][sign(x) + 1])
    .attr("stroke-width", (x) => 0.8 + 10 * Math.abs(x.score));
  edges
    .append("title")
    .text((x) => `${label(x.depth, x.voter)[0]} → ${label(x.depth + 1, x.target)[0]}: ${percent(x.score)}`);

  const boxes = svg.append("g").selectAll("g").data(nodes).join("g").attr("class", "node");
  boxes
    .attr("data-key", (x) => nodeKey(trueNode(x).depth, trueNode(x).node))
    .attr("transform", (x) => `translate(${place(x.depth, x.node)})`);
  boxes
    .attr("tabindex", 0)
    .attr("role", "button")
    .on("click", (_, node) => choose(node));
  boxes.on("keydown", (event, node) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose(node);
  });
  boxes
    .append("rect")
    .attr("y", -HIGH / 2)
    .attr("width", BOX)
    .attr("height", HIGH)
    .attr("rx", 5);
  boxes.append("title").text((x) => label(x.depth, x.node).filter(Boolean).join(": "));
  const names = boxes
    .append("text")
    .attr("x", 7)
    .attr("y", (x) => (label(x.depth, x.node)[1] ? -2 : 4));
  names
    .attr("font-weight", 600)
    .attr("font-size", 11)
    .text((x) => shortened(label(x.depth, x.node)[0], 28));
  const notes = boxes.append("text").attr("x", 7).attr("y", 11).attr("font-size", 10).attr("fill", "#586272");
  notes.text((x) => shortened(label(x.depth, x.node)[1], 34));
}
