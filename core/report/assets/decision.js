// One row: its prediction, why, and what changes when its values do.

import { bars, DOWN, GREY, UP } from "./charts.js";
import { density } from "./details.js";
import { stableRelevance } from "./explain.js";
import { probabilities, run, unpacked } from "./model.js";
import { Explorer } from "./paths.js";
import { card, chooser, count, note, percent, restored, SPLITS, section, shownValue, signed } from "./text.js";

const [STEPS, UNSEEN] = [10, -1];

export class Decision {
  subject = null; // the class in question; null follows the prediction

  constructor(network, rows, heldOut, sizes) {
    Object.assign(this, { network, rows });
    const start = rows.length
      ? `Pick one of the ${SPLITS[heldOut]} rows`
      : "Start from a made-up row of typical values";
    const holder = section(
      "One decision",
      `${start}, and change any value. The whole model runs in this page, so everything follows at once.`,
    );
    const controls = holder.append("div").attr("class", "controls");
    if (rows.length) this.offerRows(controls);
    if (network.task !== "regression") {
      chooser(controls, "Explain", ["the predicted class", ...network.subjects], (place) => {
        this.subject = place ? place - 1 : null;
        this.draw();
      });
    }
    const cards = holder.append("div").attr("class", "cards");
    const form = card(
      cards,
      "What if",
      "The row's values, those that matter most first. An empty box is a missing value.",
    );
    const list = form.append("div").attr("class", "fields scroll");
    this.fields = d3.sort(d3.range(network.features.length), (n) => -sizes[n][1]).map((n) => this.field(list, n));
    form
      .append("button")
      .attr("type", "button")
      .text("Undo my changes")
      .on("click", () => this.load(this.row));
    this.result = cards.append("div").attr("class", "card");
    const paths = card(
      cards,
      "The paths of this decision",
      "The votes that lie furthest from their means, for this row.",
    ).classed("wide", true);
    this.explorer = new Explorer(paths, paths.append("div").attr("class", "controls"), network, true);
    this.load(rows[0]);
  }

  offerRows(controls) {
    const select = chooser(controls, "Row", [], (place) => this.load(this.rows[place]));
    const groups = select
      .selectAll("optgroup")
      .data(d3.groups(this.rows, (row) => row.kind))
      .join("optgroup");
    const options = groups
      .attr("label", ([kind]) => kind)
      .selectAll("option")
      .data(([, rows]) => rows)
      .join("option");
    options
      .attr("value", (row) => this.rows.indexOf(row))
      .text((row) => `${row.kind}: row ${row.number}, truly ${this.truth(row)}`);
  }

  truth({ label }) {
    return this.network.task === "regression" ? restored(label, this.network.offset) : this.network.subjects[label];
  }

  // Builds one feature's input, and returns a function that shows the present value in it.
  field(list, place) {
    const feature = this.network.features[place];
    const holder = list.append("label").attr("class", "field");
    holder.append("span").text(feature.name);
    const changed = (event) => {
      const absent = event.target.value === "" || feature.unmet.includes(Number(event.target.value));
      this.values[place] = absent ? Number.NaN : Math.fround(event.target.value - feature.offset);
      show(event.target);
      this.draw();
    };
    let inputs;
    if (feature.kind === "categorical") {
      inputs = holder.append("select");
      const options = [...feature.levels.entries(), ["", "(missing)"], [UNSEEN, "(a new level)"]];
      inputs
        .selectAll("option")
        .data(options)
        .join("option")
        .attr("value", ([value]) => value)
        .text(([, name]) => name);
    } else {
      const step = 10 ** Math.floor(Math.log10((feature.high - feature.low || 1) / 50));
      inputs = holder.append("div").selectAll("input").data(["number", "range"]).join("input").attr("type", String);
      inputs.attr("step", "any").attr("aria-label", feature.name);
      const slider = inputs.filter((kind) => kind === "range").attr("step", step);
      const lowest = (feature.offset + Math.floor(feature.low / step) * step).toPrecision(15);
      slider.attr("min", lowest).attr("max", feature.offset + feature.high + step);
    }
    inputs.attr("name", `feature${place}`).on("input", changed);
    const show = (typedIn) => {
      const value = this.values[place];
      inputs
        .filter((_, n, all) => all[n] !== typedIn)
        .property("value", Number.isFinite(value) ? feature.offset + Number(value.toPrecision(7)) : "");
      holder.classed("changed", !Object.is(value, this.original[place]));
    };
    return show;
  }

  load(row) {
    this.row = row;
    this.original = row
      ? unpacked(row.values)
      : this.network.features.map((_, place) => typicalValue(this.network, place));
    this.values = [...this.original];
    for (const show of this.fields) show();
    this.draw();
  }

  draw() {
    const { layers, halves, task, subjects, unit, offset, factors, meaning } = this.network;
    const pass = run(layers, this.values);
    const chances = probabilities(pass.outputs);
    const predicted = task === "regression" ? 1 : d3.maxIndex(chances);
    const subject = this.subject ?? predicted;
    const relevance = stableRelevance(layers, halves, this.values, subject);
    this.shown = { outputs: [...pass.outputs], chances, relevance };

    this.result.selectChildren().remove();
    const verdict =
      task === "regression"
        ? `${meaning}: ${restored(factors ? Math.exp(pass.outputs[0]) : pass.outputs[0], offset)}`
        : `${subjects[predicted]}, with probability ${percent(chances[predicted])}`;
    this.result.append("p").attr("class", "verdict").attr("role", "status").text(verdict);
    const untouched = this.values.every((value, place) => Object.is(value, this.original[place]));
    if (this.row) note(this.result, untouched ? `The truth is ${this.truth(this.row)}.` : "You have changed this row.");
    const chance = task === "regression" ? "" : ` (${percent(chances[subject])})`;
    this.result
      .append("h3")
      .text(`What speaks for and against ${task === "regression" ? "a high " : ""}${subjects[subject]}${chance}`);
    note(
      this.result,
      `From the score with every feature at its mean vote, each feature ${factors ? "multiplies it by a factor" : `adds (orange) or takes away (blue). The unit is: ${unit}`}.`,
    );
    this.drawWaterfall(relevance);
    this.explorer.show(pass.outputs.length > 1 ? subject : 0, pass);
  }

  drawWaterfall({ values, base, score }) {
    const { features, offset, factors } = this.network;
    const order = d3.sort(d3.range(values.length), (n) => -Math.abs(values[n]));
    const rest = order.length > STEPS + 2 ? order.splice(STEPS) : [];
    const steps = order.map((n) => [`${features[n].name} = ${shownValue(features[n], this.values[n])}`, values[n]]);
    if (rest.length) steps.push([`${count(rest.length)} other features`, d3.sum(rest, (n) => values[n])]);
    const ends = d3.cumsum(steps, ([, size]) => size);
    const shown = (at) => restored(factors ? Math.exp(at) : at, offset);
    const mark = (label, at) => ({ label, from: at, to: at, colour: GREY, text: shown(at) });
    const moves = steps.map(([label, size], n) => ({
      label,
      from: base + ends[n] - size,
      to: base + ends[n],
      colour: size > 0 ? UP : DOWN,
      text: factors ? `×${Math.exp(size).toPrecision(3)}` : signed(size),
    }));
    bars(this.result, [mark("starting score", base), ...moves, mark("this row's score", score)]);
  }
}

// The most common level, or about the median.
function typicalValue(network, place) {
  const feature = network.features[place];
  if (feature.kind === "categorical") return d3.maxIndex(feature.counts);
  const { low, high, counts } = density(network, 0, place);
  const bin = d3.bisectLeft(d3.cumsum(counts), d3.sum(counts) / 2);
  return Math.fround(Number((low + ((high - low) * (bin + 0.5)) / counts.length).toPrecision(4)));
}
