// The table of functions, and the sentence above it that gives the answer.
import {
  $,
  add,
  fileName,
  fittedName,
  isClear,
  percent,
  quantity,
  relative,
  signed,
} from "./text.js";

const MOST_ROWS = 200;
// About as many as a name has room for.
let letters;

function addRow(named, callee, cells) {
  const { name, object, net } = named;
  const row = add($("rows"), "tr");
  row.callee = callee;
  for (const text of cells) add(row, "td", text);
  const cell = add(row, "td", "", "name");
  cell.title = object ? `${name} in ${object}` : name;
  const label = fittedName(named, letters);
  if (callee) add(cell, "button", label).tabIndex = -1;
  else cell.append(label);
  if (net || callee?.is_inlined) add(cell, "small", ` ${net ?? "inlined"}`);
  add(row, "td", fileName(object), "object");
  return row;
}

const costsOf = ({ hasStates }) => (hasStates ? ["self", "running", "total"] : ["self", "total"]);

function addCost(calls, callee) {
  const weights = costsOf(calls).map((cost) => callee[cost]);
  const row = addRow(
    callee,
    callee,
    weights.map((weight) => percent(weight, calls.whole)),
  );
  for (const [at, weight] of weights.entries())
    row.cells[at].style.setProperty("--share", `${(100 * weight) / calls.whole}%`);
}

function addChange({ graph, callees }, change) {
  const unit = graph.change_unit;
  const cells = [
    signed(change.value, unit),
    relative(change),
    quantity(change.before, unit),
    quantity(change.after, unit),
  ];
  addRow(change, change.callees && callees[change.callees[0]], cells).className =
    `change ${change.verdict}`;
}

export function ranked({ callees }, order) {
  const functions = callees.filter((callee) => callee.object && callee.total);
  return functions.sort((a, b) => b[order] - a[order] || b.total - a.total);
}

// `matches` tells which rows a search leaves.
export function drawFunctions(calls, order, matches) {
  const { changes } = calls.graph;
  letters = changes ? innerWidth / 22 : Math.max(24, innerWidth / 45);
  $("columns").replaceChildren();
  $("rows").replaceChildren();
  const heading = add($("columns"), "tr", "", changes ? "change" : "");
  const change = calls.graph.origins ? "change" : "self change";
  for (const title of changes ? [change, "", "before", "after"] : costsOf(calls)) {
    const cell = add(heading, "th", changes ? title : "");
    if (changes) continue;
    add(cell, "button", title).order = title;
    if (title === order) cell.setAttribute("aria-sort", "descending");
  }
  add(heading, "th", "function", "name");
  add(heading, "th", "object", "object");
  const isFound = (row) =>
    matches(row) || row.callees?.some((number) => calls.callees[number].matches);
  const rows = (changes ?? ranked(calls, order)).filter(isFound);
  for (const row of rows.slice(0, MOST_ROWS)) (changes ? addChange : addCost)(calls, row);
  if (rows.length > MOST_ROWS) {
    const more = `${quantity(rows.length - MOST_ROWS)} more; search to find one`;
    add(add($("rows"), "tr"), "td", more, "name").colSpan = heading.cells.length;
  }
  $("functions").hidden = changes?.length === 0;
  $("rows").querySelector("button")?.setAttribute("tabindex", "0");
}

export function markFunction(chosen) {
  for (const row of $("rows").rows)
    row.classList.toggle("chosen", !!chosen && row.callee === chosen);
}

const brief = ({ name, short = name }) => (short.length > 80 ? `${short.slice(0, 79)}…` : short);
const placeOf = (callee) => brief(callee) + (callee.is_inlined ? " (inlined)" : "");

// A function's share of wall-clock time means little without what its thread was doing there.
function statesOf(calls) {
  const list = (parts, most) =>
    parts
      .filter(({ weight }) => weight)
      .sort((a, b) => b.weight - a.weight)
      .slice(0, most)
      .map(({ weight, text }) => `${percent(weight, calls.whole)} ${text}`)
      .join(", ");
  const states = calls.callees
    .filter(({ state }) => state)
    .map(({ state, self }) => ({ weight: self, text: state }));
  const places = calls.callees.flatMap((callee) =>
    [...(callee.states ?? [])].map(([state, weight]) => ({
      weight,
      text: `${state} in ${placeOf(callee)}`,
    })),
  );
  return `${list(states)}. Largest: ${list(places, 3)}`;
}

export function answerOf(calls) {
  const { changes, change_unit: unit, on } = calls.graph;
  if (changes) {
    const first = changes.find(isClear);
    if (!first) return "No function's cost clearly changed.";
    return `Largest clear change: ${brief(first)}${first.net ? ` (${first.net})` : ""}, ${signed(first.value, unit)} (${relative(first)}).`;
  }
  const hottest = ranked(calls, "self")
    .filter(({ self }) => self)
    .slice(0, 3);
  const shares = hottest.map((each) => `${percent(each.self, calls.whole)} in ${placeOf(each)}`);
  return shares.length
    ? `Of ${quantity(calls.whole, calls.graph.unit)} ${on}: ${calls.hasStates ? statesOf(calls) : shares.join(", ")}.`
    : "No samples.";
}
