// One row: its prediction, why, and what changes when its values do.

import { bars, colourOf, GREY } from "./charts.js";
import { drawField, oddity } from "./fields.js";
import { probabilities, run, unpacked } from "./model.js";
import { Outcome } from "./outcome.js";
import { block, button, card, chooser, emptied, note, section } from "./parts.js";
import { Explorer } from "./paths.js";
import { thresholdText } from "./scores.js";
import { amount, chance, count, factor, listed, SPLITS, sentences, shownValue, signed } from "./text.js";

const [STEPS, NAMED_ODDITIES] = [12, 2];

export class Decision {
  subject = null; // the class in question; null follows the prediction
  everyStep = false;

  constructor(network, { aim, effects, relevance, rows, quality }) {
    Object.assign(this, { network, aim, base: effects.base, exact: relevance.exact });
    this.split = SPLITS[quality.split];
    this.rows = [...rows, { kind: "Made up", values: network.typical }];
    const start = rows.length ? `Pick one of the ${this.split} rows` : "Start from a made-up row of typical values";
    const lead = `${start}, and change any value. The whole model runs in this page, so everything follows at once.`;
    const holder = section("case", "Why this case?", lead);
    const controls = block(holder, "controls");
    if (rows.length) this.offerRows(controls);
    if (aim.classes.length) {
      chooser(controls, "Explain", ["the predicted class", ...aim.classes], (place) => {
        this.subject = place ? place - 1 : null;
        this.draw();
      }).attr("name", "subject");
    }
    this.verdict = block(holder, "pinned").attr("role", "status");
    const cards = block(holder, "cards");
    const form = card(cards, "What if", "The row's values, with the features that matter most first.");
    this.drawFields(block(form, "fields"), relevance.sizes);
    button(form, "Undo my changes", () => this.load(this.row));
    this.result = block(cards, "card waterfall");
    const words = "The votes that lie furthest from their means, for this row. Choose a box or a line.";
    const paths = network.layers && card(cards, "The paths of this decision", words).classed("wide", true);
    this.explorer = paths && new Explorer(paths, network);
    this.load(this.rows[0]);
  }

  offerRows(controls) {
    const select = chooser(controls, "Row", [], (place) => this.load(this.rows[place])).attr("name", "row");
    const kinds = d3.groups(this.rows, (row) => row.kind);
    const groups = select.selectAll("optgroup").data(kinds).join("optgroup");
    groups
      .attr("label", ([kind]) => kind)
      .selectAll("option")
      .data(([, rows]) => rows)
      .join("option")
      .attr("value", (row) => this.rows.indexOf(row))
      .text((row) => `${row.kind}: ${"label" in row ? (row.where ?? `row ${row.number}`) : "typical values"}`);
  }

  drawFields(list, sizes) {
    const order = d3.sort(d3.range(sizes.length), (place) => -sizes[place][1]);
    this.fields = order.map((place) => {
      const draw = drawField(list, this.network.features[place], `feature${place}`, (value, input) => {
        this.values[place] = value;
        show(input);
        this.draw();
      });
      const show = (typedIn) => draw(this.values[place], this.original[place], typedIn);
      return show;
    });
  }

  load(row) {
    Object.assign(this, { row, original: unpacked(row.values) });
    this.values = [...this.original];
    for (const show of this.fields) show();
    this.draw();
  }

  draw() {
    const { model, layers } = this.network;
    const outputs = model.outputs(this.values);
    const chances = probabilities(outputs);
    const { classes, threshold } = this.aim;
    const predicted = threshold !== null ? Number(chances[1] >= threshold) : classes.length ? d3.maxIndex(chances) : 1;
    const outcome = new Outcome(this.aim, this.base, this.subject ?? predicted);
    const relevance = model.relevance(this.values, outcome.weights);
    this.shown = { outputs: [...outputs], chances, relevance };
    this.drawVerdict(new Outcome(this.aim, this.base, predicted), outputs);
    this.drawWaterfall(outcome, relevance, chances[outcome.subject]);
    this.explorer?.show(outcome, run(layers, this.values));
  }

  drawVerdict(outcome, outputs) {
    const { aim, network, values } = this;
    const answer = (scores) =>
      aim.classes.length ? chance(probabilities(scores)[outcome.subject]) : outcome.prediction(scores[0]);
    const subject = aim.classes.length ? `${outcome.name}, with probability` : `${aim.meaning}:`;
    emptied(this.verdict)
      .append("p")
      .attr("class", "verdict")
      .text(`${subject} ${answer(outputs)}`);
    const changed = values.some((value, place) => !Object.is(value, this.original[place]));
    const before = changed && `Before your changes: ${answer(network.model.outputs(this.original))}.`;
    const odd = network.features.filter((feature, place) => oddity(feature, values[place])).map(({ name }) => name);
    const named = odd.length > NAMED_ODDITIES ? `${odd.length} values` : listed(odd);
    const rule = aim.threshold !== null && `It says ${aim.classes[1]} from a probability of ${thresholdText(aim)} on.`;
    const words = note(this.verdict, `${sentences(rule, before || this.origin(outcome))} `);
    words
      .append("span")
      .attr("class", "odd")
      .text(odd.length ? `Unlike any training row: ${named}.` : "");
  }

  origin({ aim }) {
    const { label, number, where } = this.row;
    if (label === undefined) return "A made-up row, of about each feature's median, or its commonest level.";
    const truth = aim.classes[label] ?? amount(label, aim.offset);
    return `The truth is ${truth}. This is ${this.split} row ${number}${where ? `, and in the data it is ${where}` : ""}.`;
  }

  drawWaterfall(outcome, { values, base, score }, probability) {
    const [{ features }, { classes, factors, unit }] = [this.network, this.aim];
    const holder = emptied(this.result);
    const subject = classes.length ? `${outcome.name} (${chance(probability)})` : `a high ${outcome.name}`;
    holder.append("h3").text(`What speaks for and against ${subject}`);
    note(
      holder,
      sentences(
        factors ? "Each feature multiplies the prediction." : "Each feature adds (orange) or takes away (blue).",
        classes.length && `The unit is: ${unit}.`,
        this.exact ? "These are Shapley values, against the training rows." : "The parts are those of the stable rule.",
      ),
    );
    const order = d3.sort(d3.range(values.length), (n) => -Math.abs(values[n]));
    const rest = order.length > STEPS + 2 && !this.everyStep ? order.splice(STEPS) : [];
    const steps = order.map((n) => [`${features[n].name} = ${shownValue(features[n], this.values[n])}`, values[n]]);
    if (rest.length) steps.push([`${count(rest.length)} other features`, d3.sum(rest, (n) => values[n])]);
    const ends = d3.cumsum(steps, ([, size]) => size);
    const text = (at) => (classes.length ? amount(at, 0, 3) : outcome.prediction(at));
    const mark = (label, at) => ({ label, from: at, to: at, colour: GREY, text: text(at) });
    const moves = steps.map(([label, size], n) => ({
      label,
      from: base + ends[n] - size,
      to: base + ends[n],
      colour: colourOf(size),
      text: factors ? factor(Math.exp(size)) : signed(size),
    }));
    const noun = classes.length ? "score" : "prediction";
    const start = this.exact && !factors ? `the average ${noun}` : `the starting ${noun}`;
    bars(holder, [mark(start, base), ...moves, mark(`this row's ${noun}`, score)]);
    if (!rest.length) return;
    button(holder, `Show all ${count(values.length)}`, () => {
      this.everyStep = true;
      this.draw();
    });
  }
}
