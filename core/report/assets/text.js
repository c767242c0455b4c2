// Words and numbers.

export const SPLITS = { train: "training", valid: "validation", test: "test", given: "given" };

export const count = d3.format(",");
export const percent = d3.format(".1%");
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);
export const sentences = (...parts) => parts.filter(Boolean).join(" ");
export const moment = (stamp) => `${stamp.slice(0, 16).replace("T", " ")} UTC`;

// A feature's value never gets separators, since it may be a year or a code.
export const plain = d3.format(".15~r");
// An amount gets them from five digits on, for a target may be a year too.
export const grouped = (value) => (Math.abs(value) >= 1e4 ? d3.format(",.15~r")(value) : plain(value));

const isExtreme = (value) => value && (Math.abs(value) >= 1e12 || Math.abs(value) < 1e-4);
const rounded = (value, digits) => (Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits));

// Only the encoded part of a number is rounded, as its offset would crowd that out.
export function amount(value, offset = 0, digits = 4) {
  if (!Number.isFinite(value)) return "n/a";
  return isExtreme(value) && !offset ? d3.format(".3~g")(value) : grouped(offset + rounded(value, digits));
}

export const difference = (value) => (value ? d3.format("+,.15~r")(value) : "0");
export const signed = (value) => (isExtreme(value) ? d3.format("+.3~g")(value) : difference(rounded(value, 3)));
export const factor = (value) => `×${amount(value, 0, 3)}`;

// Rounding must not turn a probability into a certainty.
export function chance(value) {
  if (value > 0.9995) return ">99.9%";
  return value < 1e-5 ? "<0.001%" : value < 0.01 ? d3.format(".2~p")(value) : percent(value);
}

// An encoded number as the user wrote it.
export function decoded({ codes, special, offset }, value) {
  return codes.includes(value) ? special[codes.indexOf(value)] : +(offset + rounded(value, 7)).toPrecision(15);
}

// Training leaves a few rare levels unnamed, where they are too few for a pool.
export const otherLevel = ({ unnamed }) => (unnamed ? "(a rare or new level)" : "(a new level)");

export function shownValue(feature, value) {
  if (!Number.isFinite(value)) return "(missing)";
  return feature.kind === "numeric" ? plain(decoded(feature, value)) : (feature.levels[value] ?? otherLevel(feature));
}
