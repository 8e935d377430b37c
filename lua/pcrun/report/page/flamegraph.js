// A profile's page: what the reader has chosen, and how each part follows it.
import { describe, drawBoxes, focusBox, neighbour } from "./boxes.js";
import { matchedWeight, readCalls, weigh } from "./calls.js";
import { drawLegend, paint } from "./colours.js";
import { answerOf, drawFunctions, markFunction, ranked } from "./functions.js";
import { drawLanes, markLanes } from "./lanes.js";
import { drawListing } from "./listing.js";
import { $, add, fileName, percent } from "./text.js";
import { follow, makeRoot, pathOf, widest } from "./tree.js";

const START = { path: [], isInverted: false, range: null, lane: 0, chosen: null };
const INLINED =
  "Inlined functions count apart here, as with --by inlined; a table by function adds them to the function that holds them.";
const graphs = JSON.parse($("data").textContent);
// The html format gives its frames this name. It has its own title, and a comparison's own text.
const isFramed = window.name === "in-report";
let calls, root, view, earlier;
let order = "self";

// A folder's name would match all that is in it, so paths count only for a query with a slash.
function matcher(query) {
  const pattern = /^\/.+\/$/.test(query) && new RegExp(query.slice(1, -1));
  const test = (text) =>
    pattern ? pattern.test(text) : text.toLowerCase().includes(query.toLowerCase());
  const place = (path) => path && test(!pattern && query.includes("/") ? path : fileName(path));
  return (row) => !!(test(row.name) || place(row.object) || place(row.file ?? row.defined_in));
}

function search() {
  const query = $("search").value.trim();
  let matches = () => false;
  let problem = "";
  try {
    if (query) matches = matcher(query);
  } catch (error) {
    problem = error.message;
  }
  for (const callee of calls.graph.callees) callee.matches = matches(callee);
  $("matched").textContent =
    problem || (query && `${percent(matchedWeight(calls), calls.whole)} matched`);
  $("graph").classList.toggle("searching", query !== "");
  drawFunctions(calls, order, query ? matches : () => true);
}

function draw() {
  drawBoxes(follow(root, view.path), view.chosen);
  markFunction(view.chosen);
}

function show(next) {
  const isSamePart = view && `${next.range}` === `${view.range}` && next.lane === view.lane;
  const isSameTree = isSamePart && next.isInverted === view.isInverted;
  view = next;
  if (!isSamePart) {
    weigh(calls, view);
    if (calls.unfiltered === undefined) {
      calls.unfiltered = calls.whole;
      paint(calls);
    }
    const answer = (!isFramed && calls.graph.verdict) || answerOf(calls);
    $("answer").textContent = (view.range || view.lane ? "In the chosen part. " : "") + answer;
    drawLegend(calls);
    search();
  }
  if (!isSameTree) root = makeRoot(calls, view.isInverted);
  $("direction").selectedIndex = view.isInverted ? 1 : 0;
  $("back").disabled = $("reset").disabled = earlier.length === 0;
  markLanes(calls, view);
  drawListing(calls.graph, view.chosen ?? ranked(calls, "self")[0]);
  draw();
}

function go(change) {
  const next = { ...view, ...change };
  const isSame = (a, b) =>
    a === b ||
    (Array.isArray(a) && a.length === b?.length && a.every((each, at) => each === b[at]));
  if (Object.keys(next).some((key) => !isSame(next[key], view[key]))) earlier.push(view);
  show(next);
}

function back() {
  const focused = document.activeElement.node;
  if (!earlier.length) return;
  show(earlier.pop());
  if (focused && !focusBox(follow(root, pathOf(focused)))) focusBox(follow(root, view.path));
}

function zoom(node) {
  go({ path: pathOf(node), chosen: node.parent ? node.callee : null });
  focusBox(node, { preventScroll: true });
}

// A node that is too narrow to draw, or lies outside the zoom, is zoomed to.
function reach(node) {
  if (!node || focusBox(node)) return;
  zoom(node);
  focusBox(node);
}

function load() {
  const graph = graphs[$("choice").selectedIndex];
  $("title").textContent = graph.title;
  const hasInlined = !graph.changes && graph.callees.some((callee) => callee.is_inlined);
  const facts = [!isFramed && graph.runs, graph.facts + (hasInlined ? `. ${INLINED}` : "")];
  $("facts").textContent = facts.filter(Boolean).join(" ");
  $("report").textContent = isFramed ? "" : (graph.report ?? "");
  $("notes").replaceChildren();
  const notes = isFramed && graph.report ? [] : graph.notes;
  for (const note of [...notes, ...graph.remarks]) add($("notes"), "li", note);
  [calls, view, earlier] = [readCalls(graph), null, []];
  if (order === "running" && !calls.hasStates) order = "self";
  drawLanes(calls, go);
  show({ ...START, chosen: calls.callees[graph.chosen] ?? null });
}

// So that the report scrolls as one page.
function fitFrame() {
  const fit = () => {
    frameElement.style.height = `${document.documentElement.offsetHeight}px`;
  };
  fit();
  new ResizeObserver(fit).observe(document.documentElement);
}

const hasOneTitle = graphs.every(({ title }) => title === graphs[0].title);
for (const { title, on } of graphs)
  add($("choice"), "option", hasOneTitle ? on : `${on}: ${title}`);
$("title").hidden = isFramed;
$("choice").hidden = graphs.length === 1;
$("choice").onchange = load;
$("direction").onchange = () => go({ isInverted: $("direction").selectedIndex === 1, path: [] });
$("back").onclick = back;
$("reset").onclick = () => {
  earlier = [];
  show(START);
};
$("search").oninput = () => {
  search();
  draw();
};
$("search").onkeydown = (event) => {
  if (event.key !== "Enter" || !matchedWeight(calls)) return;
  event.preventDefault();
  reach(widest(root, (callee) => callee.matches));
};
$("columns").onclick = ({ target }) => {
  if (!target.order) return;
  order = target.order;
  search();
  markFunction(view.chosen);
  $("columns").querySelector("[aria-sort] button").focus();
};
$("rows").onclick = ({ target }) => {
  const callee = target.closest("tr")?.callee;
  if (!callee) return;
  go({ chosen: callee === view.chosen ? null : callee, path: [] });
  // A change has no source to show, so its row leads to the graph.
  if (calls.graph.changes && view.chosen) reach(widest(root, (each) => each === callee));
};
$("rows").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const buttons = [...$("rows").querySelectorAll("button")];
  buttons[buttons.indexOf(event.target) + step]?.focus();
};
$("graph").onclick = ({ target }) => target.node && zoom(target.node);
$("graph").onkeydown = (event) => {
  if (!event.key.startsWith("Arrow") || event.altKey) return;
  event.preventDefault();
  reach(neighbour(event.target.node, event.key));
};
$("graph").onmouseleave = () => describe();
for (const kind of ["mouseover", "focusin"]) {
  $("graph").addEventListener(kind, ({ target }) => describe(target.node));
}
let drawnWidth = innerWidth;
window.onresize = () => {
  if (drawnWidth === innerWidth) return;
  drawnWidth = innerWidth;
  const focused = document.activeElement.node;
  draw();
  focusBox(focused, { preventScroll: true });
};
window.onkeydown = (event) => {
  // In the search box, Escape first clears the text.
  if (event.target === $("search") && (event.key === "/" || $("search").value)) return;
  if (event.key === "Escape") back();
  if (event.key === "/") {
    event.preventDefault();
    $("search").focus();
  }
};
document.documentElement.classList.toggle("framed", isFramed);
load();
if (isFramed) fitFrame();
