// The model on one page: each feature's effect, the interactions, and what matters most.

import { bars, extentOf } from "./charts.js";
import { drawFunction, heightsOf } from "./curves.js";
import { drawInteraction } from "./interactions.js";
import { unpacked } from "./model.js";
import { block, button, card, emptied, firstFew, note, warn } from "./parts.js";
import { amount, count, counted, listed, percent, sentences } from "./text.js";

const [FIRST_EFFECTS, LEADING_EFFECTS, FIRST_INTERACTIONS, LISTED_FEATURES] = [24, 9, 10, 15];
const [NEGLIGIBLE, NOTABLE] = [0.0005, 0.01]; // shares of the variation

// An effect in the outcome's terms, for `drawFunction`. `now` is the feature's encoded value in the row at hand.
export function effectShape(effect, outcome, now) {
  const [inputs, values] = [effect.inputs, effect.values].map(unpacked);
  const [margins, outputs] = [effect.margins && unpacked(effect.margins), outcome.base.length];
  const at = (place) => {
    const [own, margin] = [values, margins].map((all) => all?.subarray(place * outputs, (place + 1) * outputs));
    return { y: outcome.after(own), range: margin && outcome.range(own, margin) };
  };
  const isOwn = ({ value }) => Object.is(value ?? Number.NaN, now);
  const edges = effect.density && Array.from(unpacked(effect.density.edges), (edge) => edge + effect.offset);
  return {
    ...effect,
    points: Array.from(inputs, (x, place) => ({ x: x + effect.offset, ...at(place) })),
    named: effect.named.map((own, place) => ({ ...own, ...at(inputs.length + place), own: isOwn(own) })),
    density: edges && { ...effect.density, edges },
    now: now + effect.offset,
  };
}

export class Effects {
  sameScale = false;

  constructor(holder, { effects, record, coarsen }) {
    Object.assign(this, { holder, ...effects, unused: record.unused, coarsen });
  }

  show(outcome) {
    const byShare = (terms) => d3.sort(terms, ({ shares }) => -shares[outcome.output]);
    this.outcome = outcome;
    this.shapes = byShare(this.effects).map((effect) => effectShape(effect, outcome));
    const holder = emptied(this.holder);
    holder.append("h3").text("Each feature's effect");
    this.introduce(holder);
    const toggle = block(holder, "controls").append("label");
    const box = toggle.append("input").attr("type", "checkbox").property("checked", this.sameScale);
    toggle.append("span").text("The same scale in every panel");
    const panels = block(holder, "effects");
    box.on("change", (event) => {
      this.sameScale = event.target.checked;
      this.drawPanels(emptied(panels));
    });
    this.drawPanels(panels);
    if (this.unused.length) note(holder, `Not used, so without any effect: ${listed(this.unused)}.`);
    if (this.leftOut) note(holder, `Not drawn: the ${counted(this.leftOut, "weakest feature")}.`);
    if (this.interactions.length) this.drawInteractions(block(holder, "interactions"), byShare(this.interactions));
  }

  introduce(holder) {
    const { outcome, exact, unexplained } = this;
    const { aim, noun } = outcome;
    const start = aim.classes.length ? outcome.text(outcome.neutral) : outcome.prediction(outcome.base[0]);
    const banded = this.effects.some((effect) => effect.margins);
    holder
      .append("p")
      .attr("class", "lead")
      .text(
        sentences(
          aim.classes.length || aim.factors
            ? `Start from a row with the average score, for which ${noun} is ${start}. Its average over the rows can differ.`
            : `Start from the average of ${noun}, which is ${start}.`,
          `Each panel shows ${aim.classes.length ? "what one feature makes of the start" : "how one feature changes the start"}.`,
          aim.classes.length && "Effects add up as scores, not as percentages.",
          "An effect is what the model does, and not a cause.",
        ),
      );
    note(
      holder,
      sentences(
        "The dashed line is the start.",
        this.coarsen ? `Each dot stands for at least ${this.coarsen} rows.` : "Grey is where the training rows lie.",
        "A level's training rows are in brackets. A share is of the variation that all panels give the score.",
        !this.coarsen && "A sentence counts every panel that its change touches.",
        banded && "Bands and whiskers show how far an effect might differ in another model of such rows.",
      ),
    );
    if (exact || unexplained < NEGLIGIBLE) {
      const others = this.interactions.length ? "the start and the interactions" : "the start";
      if (!this.coarsen) note(holder, `With ${others}, these panels are ${exact ? "" : "next to "}the whole model.`);
    } else {
      const missed = unexplained < 1 ? `miss ${percent(unexplained)} of` : "do not account for";
      warn(holder, `These panels are averages, and not the whole model: they ${missed} the variation in its score.`);
    }
  }

  drawPanels(parent) {
    const { outcome, shapes } = this;
    // No scale is finer than that of the leading effects' median, so that a slight effect looks slight.
    const extents = shapes.map((shape) => d3.extent([outcome.neutral, ...heightsOf(shape)]));
    const leading = d3.sort(extents.slice(0, LEADING_EFFECTS), ([low, high]) => high - low);
    const shared = this.sameScale ? extents.flat() : leading[Math.floor((leading.length - 1) / 2)];
    firstFew(parent, shapes, FIRST_EFFECTS, (panels, shape) => {
      const holder = card(panels, shape.name, `${percent(shape.shares[outcome.output])} of the variation`);
      if (shape.direction) {
        const words = `constrained: never ${shape.direction > 0 ? "falls" : "rises"}`;
        holder.select(".note").append("span").attr("class", "badge").text(words);
      }
      if (shape.sentences) block(holder, "sentence").text(shape.sentences[outcome.output]);
      drawFunction(holder, shape, outcome, extentOf([...shared, ...heightsOf(shape)]));
      const partners = this.partnersOf(shape.name);
      if (partners.length) note(holder, `It also acts together with ${listed(partners)}: see below.`);
      if (shape.hidden)
        note(holder, `Withheld, with under ${this.coarsen} rows each: ${counted(shape.hidden, "value")}.`);
    });
  }

  partnersOf(name) {
    const notable = this.interactions.filter(
      (x) => x.features.includes(name) && x.shares[this.outcome.output] >= NOTABLE,
    );
    return [...new Set(notable.flatMap(({ features }) => features))].filter((other) => other !== name);
  }

  drawInteractions(holder, interactions) {
    holder.append("h3").text("What features do together");
    note(
      holder,
      sentences(
        "Each panel shows what a group adds to its features' own effects, as a change from the start, on its own scale.",
        "Where hardly any training row is near, nothing is drawn.",
        interactions.some(({ slices }) => !slices) &&
          (this.coarsen ? "In this coarsened report they are only named." : "The weakest are only named."),
      ),
    );
    firstFew(holder, interactions, FIRST_INTERACTIONS, (panels, own) =>
      drawInteraction(panels, own, this.outcome.asChange()),
    );
  }
}

export function drawRelevance(parent, { relevance: { sizes, exact }, aim }) {
  const holder = card(
    parent,
    "What matters most",
    sentences(
      `How far each feature moves a row's score, with its part in any interaction. The unit is: ${aim.unit}.`,
      `This is the mean size of its ${exact ? "exact Shapley value" : "relevance by the stable rule"}`,
      "over the training rows, or an even sample of them.",
      aim.classes.length > 2 && "Each row counts for its predicted class.",
    ),
  ).classed("relevance wide", true);
  const ranked = d3.sort(sizes, ([, size]) => -size).map(([label, to]) => ({ label, to, text: amount(to, 0, 3) }));
  const list = holder.append("div");
  bars(list, ranked.slice(0, LISTED_FEATURES));
  if (ranked.length <= LISTED_FEATURES) return;
  button(list, `Show all ${count(ranked.length)}`, () => bars(emptied(list), ranked));
}
