// What the boxes' colours mean, and the legend that says so.
import { $, add, fileName, isClear, percent } from "./text.js";

const HUES = [24, 52, 110, 172, 350, 265];
const KERNEL_HUE = 208;
const GREY = "#c9cdd3";
const CHANGE_HUES = { higher: 8, lower: 208 };

function shade({ name }, hue) {
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  return `hsl(${hue} 78% ${68 + (hash % 9)}%)`;
}

function objectsOf({ callees }) {
  const objects = new Map();
  for (const { object, self } of callees) {
    if (object) objects.set(object, (objects.get(object) ?? 0) + self);
  }
  return objects;
}

function paintByChange({ graph, callees }) {
  const clear = graph.changes.filter(isClear);
  const most = clear.reduce((size, { value }) => Math.max(size, Math.abs(value)), 0);
  for (const callee of callees) callee.colour = GREY;
  for (const change of graph.changes) {
    for (const number of change.callees ?? []) {
      callees[number].change = change;
      if (!isClear(change)) continue;
      const lightness = 84 - (20 * Math.abs(change.value)) / most;
      callees[number].colour = `hsl(${CHANGE_HUES[change.verdict]} 90% ${lightness}%)`;
    }
  }
}

// No two objects share a hue: those past the last are grey.
function paintByObject(calls) {
  const free = [...HUES];
  calls.hues = new Map();
  for (const [object] of [...objectsOf(calls)].sort((a, b) => b[1] - a[1])) {
    const hue = object === "[kernel]" ? KERNEL_HUE : free.shift();
    if (hue) calls.hues.set(object, hue);
  }
  for (const callee of calls.callees) {
    const hue = calls.hues.get(callee.object);
    callee.colour = hue ? shade(callee, hue) : GREY;
  }
}

export const paint = (calls) => (calls.graph.changes ? paintByChange : paintByObject)(calls);

function addKey(colour, text) {
  const key = add($("legend"), "span");
  add(key, "i").style.background = colour;
  key.append(text);
  return key;
}

export function drawLegend(calls) {
  $("legend").replaceChildren();
  if (calls.graph.changes) {
    const cost = calls.graph.origins
      ? "A function's cost, with the libraries that it calls:"
      : "A function's self cost, over all its callers:";
    add($("legend"), "span", `Widths are the new run's. ${cost}`);
    addKey(`hsl(${CHANGE_HUES.higher} 90% 64%)`, "rose");
    addKey(`hsl(${CHANGE_HUES.lower} 90% 64%)`, "fell");
    addKey(GREY, "no clear change, or not compared");
    return;
  }
  add(
    $("legend"),
    "span",
    `Self ${calls.graph.unit === "ns" ? "time" : calls.graph.on} by object:`,
  );
  const objects = objectsOf(calls);
  for (const [object, hue] of calls.hues) {
    addKey(
      `hsl(${hue} 78% 72%)`,
      `${fileName(object)} ${percent(objects.get(object), calls.whole)}`,
    );
    objects.delete(object);
  }
  const rest = [...objects.values()].reduce((sum, weight) => sum + weight, 0);
  if (objects.size) addKey(GREY, `${objects.size} more ${percent(rest, calls.whole)}`);
  if (calls.hasStates)
    addKey("", "a stack ends in its state; waits are striped, and grey in the lanes").className =
      "waiting";
}
