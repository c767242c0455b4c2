// Words and numbers. Names come from the user's data, so they enter the page only through `.text()`.

export const METRICS = {
  accuracy: "accuracy",
  auc: "AUC",
  ap: "average precision",
  log_loss: "log loss",
  rmse: "RMSE",
  mae: "MAE",
  r2: "R²",
  deviance: "deviance",
  huber_loss: "Huber loss",
  pinball_loss: "pinball loss",
  share_below: "share below",
};
export const IN_TARGET_UNITS = ["rmse", "mae", "deviance", "huber_loss", "pinball_loss"];
export const SPLITS = { train: "training", valid: "validation", test: "test" };

export const count = d3.format(",");
export const percent = d3.format(".1%");

export function number(value) {
  if (value === null || Number.isNaN(value)) return "n/a";
  const size = Math.abs(value);
  return d3.format(size >= 1e12 || size < 1e-4 ? ".3~g" : size >= 1000 ? ",.0f" : ".4~r")(value);
}

// An encoded number in the user's terms. Only the encoded part is rounded, as the offset would crowd it out.
export function restored(value, offset) {
  if (!offset) return number(value);
  const rounded = Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4));
  return d3.format(",.15~r")(offset + rounded);
}

export function signed(value) {
  return (value > 0 ? "+" : "") + number(Number(value.toPrecision(3)));
}

export function shortened(text, most) {
  const letters = [...text];
  const [start, end] = [letters.slice(0, Math.floor(most / 2)), letters.slice(1 - Math.ceil(most / 2))];
  return letters.length <= most ? text : `${start.join("")}…${end.join("")}`; // long names tend to differ at their ends
}

export function shownValue(feature, value) {
  if (Number.isNaN(value)) return "missing";
  return feature.kind === "numeric" ? restored(value, feature.offset) : (feature.levels[value] ?? "a new level");
}

export function section(title, lead) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  d3.select("nav").append("a").attr("href", `#${id}`).text(title);
  const made = d3.select("main").append("section").attr("id", id);
  made.append("h2").text(title);
  made.append("p").attr("class", "lead").text(lead);
  return made;
}

export function card(parent, title, words) {
  const made = parent.append("div").attr("class", "card");
  made.append("h3").text(title);
  note(made, words);
  return made;
}

export function note(parent, words) {
  return parent.append("p").attr("class", "note").text(words);
}

export function table(parent, header, rows) {
  const made = parent.append("div").attr("class", "scroll").attr("tabindex", 0).append("table");
  made.append("thead").append("tr").selectAll("th").data(header).join("th").attr("scope", "col").text(String);
  const lines = made.append("tbody").selectAll("tr").data(rows).join("tr");
  lines
    .append("th")
    .attr("scope", "row")
    .text((row) => row[0]);
  lines
    .selectAll("td")
    .data((row) => row.slice(1))
    .join("td")
    .text(String);
  return made;
}

export function chooser(parent, label, options, changed) {
  const holder = parent.append("label");
  holder.append("span").text(label);
  const select = holder.append("select").on("change", (event) => changed(Number(event.target.value)));
  select
    .selectAll("option")
    .data(options)
    .join("option")
    .attr("value", (_, place) => place)
    .text(String);
  return select;
}
