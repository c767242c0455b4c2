// The input for one feature's value.

import { block } from "./parts.js";
import { decoded, otherLevel, plain } from "./text.js";

const UNSEEN = -1;

// How a value is unlike those that training met, if it is.
export function oddity(feature, value) {
  const { kind, missing, low, high, whole, codes, unnamed } = feature;
  if (Number.isNaN(value)) return missing ? "" : "No training row was blank here, so it casts its mean vote.";
  if (kind === "categorical") return value === UNSEEN && !unnamed ? "A new level casts the mean vote." : "";
  if (codes.includes(value) || low === null) return "";
  const range = [low, high].map((end) => plain(decoded(feature, end))).join(" to ");
  if (value < low || value > high) return `Outside the training range, ${range}.`;
  return whole && !Number.isInteger(decoded(feature, value)) ? "Training met only whole numbers here." : "";
}

function encoded({ special, codes, unmet, offset }, typed) {
  const number = Number(typed);
  if (typed === "" || unmet.includes(number)) return Number.NaN;
  return special.includes(number) ? codes[special.indexOf(number)] : Math.fround(number - offset);
}

function levelInputs(holder, feature) {
  const { levels, pooled } = feature;
  const options = [...levels.entries(), ["", "(missing)"], ...(pooled ? [] : [[UNSEEN, otherLevel(feature)]])];
  const select = holder.append("select");
  select
    .selectAll("option")
    .data(options)
    .join("option")
    .attr("value", ([value]) => value)
    .text(([, name]) => name);
  return select;
}

function numberInputs(holder, feature) {
  const [low, high] = [feature.low, feature.high].map((end) => decoded(feature, end ?? 0));
  const step = Math.max(feature.whole ? 1 : 0, 10 ** Math.floor(Math.log10((high - low || 1) / 50)));
  const inputs = holder.append("div").selectAll("input").data(["number", "range"]).join("input").attr("type", String);
  const [box, slider] = inputs.nodes().map((input) => d3.select(input));
  box.attr("step", feature.whole ? 1 : "any").attr("placeholder", "blank");
  slider.attr("min", (Math.ceil(low / step) * step).toPrecision(15)).attr("max", high);
  slider.attr("step", step);
  return inputs.attr("aria-label", feature.name);
}

// `changed` gets the encoded value. Returns a function that shows a value, and whether it is the row's own.
export function drawField(list, feature, name, changed) {
  const holder = list.append("label").attr("class", "field");
  holder.append("span").text(feature.name);
  const [inputs, action] =
    feature.kind === "categorical"
      ? [levelInputs(holder, feature), "change"]
      : [numberInputs(holder, feature), "input"];
  const warning = block(holder, "odd");
  inputs.attr("name", name).on(action, (event) => changed(encoded(feature, event.target.value), event.target));
  return (value, original, typedIn) => {
    const others = inputs.filter((_, n, all) => all[n] !== typedIn);
    others.property("value", Number.isFinite(value) ? decoded(feature, value) : "");
    holder.classed("changed", !Object.is(value, original));
    holder.classed("off-scale", !Number.isFinite(value) || feature.codes.includes(value));
    warning.text(oddity(feature, value));
  };
}
