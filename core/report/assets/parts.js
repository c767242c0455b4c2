// The parts of which the page is built. Names come from the user's data, so they enter only through `.text()`.

export function section(id, title, lead) {
  d3.select("nav").append("a").attr("href", `#${id}`).text(title);
  const made = d3.select("main").append("section").attr("id", id);
  made.append("h2").text(title);
  if (lead) made.append("p").attr("class", "lead").text(lead);
  return made;
}

export const block = (parent, kind) => parent.append("div").attr("class", kind);
export const note = (parent, words) => parent.append("p").attr("class", "note").text(words);
export const warn = (parent, words) => parent.append("p").attr("class", "notice").text(words);

export function emptied(holder) {
  holder.selectChildren().remove();
  return holder;
}

export function card(parent, title, words) {
  const made = block(parent, "card");
  made.append("h3").text(title);
  if (words) note(made, words);
  return made;
}

export function table(parent, header, rows) {
  const made = block(parent, "scroll").attr("tabindex", 0).append("table");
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

// `colour` gets each cell's row and column.
export function shade(made, colour) {
  made.selectAll("tbody tr").each((_, row, lines) => {
    d3.select(lines[row])
      .selectAll("td")
      .style("background", (_, column) => colour(row, column));
  });
}

// Pairs of a name and its value. A pair without a value is left out.
export function facts(parent, pairs) {
  const given = pairs.filter(([, value]) => value);
  const lines = parent.append("dl").selectAll("div").data(given).join("div");
  lines.append("dt").text(([name]) => name);
  lines.append("dd").text(([, value]) => value);
}

export function chooser(parent, label, options, changed) {
  const holder = parent.append("label");
  holder.append("span").text(label);
  const select = holder.append("select").on("change", (event) => changed(Number(event.target.value)));
  return offer(select, options);
}

export function offer(select, options) {
  select
    .selectAll("option")
    .data(options)
    .join("option")
    .attr("value", (_, place) => place)
    .text(String);
  return select;
}

export function button(parent, words, pressed) {
  return parent.append("button").attr("type", "button").text(words).on("click", pressed);
}

// Draws the first few items, and the others when the reader asks or prints.
export function firstFew(parent, items, few, draw) {
  const panels = block(parent, "panels");
  for (const item of items.slice(0, few)) draw(panels, item);
  if (items.length <= few) return;
  const more = button(parent, `Show the other ${items.length - few}`, () => {
    for (const item of items.slice(few)) draw(panels, item);
    more.remove();
  }).attr("class", "more");
}
