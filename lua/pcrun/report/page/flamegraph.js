"use strict";
const ROW = 20, HUES = [28, 48, 96, 168, 4, 262], KERNEL_HUE = 208;
const HINT = "Callers are above what they call. Click to zoom; Escape goes back; / searches.";
const $ = id => document.getElementById(id);
const graphs = JSON.parse($("data").textContent);
let graph, root, zoomed, calls, objects;

function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function percent(weight) {
  const share = 100 * weight / (root.total || 1);
  return share > 0 && share < 0.05 ? "<0.1%" : share.toFixed(1) + "%";
}

function quantity(weight) {
  if (graph.unit !== "ns") return `${weight.toLocaleString("en")} ${graph.unit || graph.on}`;
  const step = weight < 1e3 ? 0 : Math.min(3, Math.floor(Math.log10(weight) / 3));
  return `${+(weight / 1000 ** step).toPrecision(4)} ${["ns", "µs", "ms", "s"][step]}`;
}

function colour({name, object}) {
  if (!object) return "#c9cdd3";
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  return `hsl(${objects.get(object).hue + hash % 9 - 4} 78% ${66 + hash % 13}%)`;
}

function build() {
  const call = (callee, parent, self, samples) =>
    ({callee, parent, self, samples, total: self, children: [], depth: (parent?.depth ?? -1) + 1});
  calls = [root = call({name: "all"}, null, 0, 0)];
  objects = new Map();
  for (let i = 0; i < graph.calls.length; i += 4) {
    const [callee, parent, weight, samples] = graph.calls.slice(i, i + 4);
    calls.push(call(graph.callees[callee - 1], calls[parent], weight, samples));
    const object = graph.callees[callee - 1].object;
    if (object && !objects.has(object)) objects.set(object, {object, weight: 0});
    if (object) objects.get(object).weight += weight;
  }
  for (const child of calls.slice(1).reverse()) {
    child.parent.total += child.total;
    child.parent.samples += child.samples;
    child.parent.children.push(child);
  }
  for (const {children} of calls) children.sort((a, b) => b.total - a.total);
}

function drawLegend() {
  $("legend").replaceChildren();
  [...objects.values()].sort((a, b) => b.weight - a.weight).forEach((entry, rank) => {
    entry.hue = entry.object === "[kernel]" ? KERNEL_HUE : HUES[rank % HUES.length];
    if (rank >= HUES.length) return;
    const item = add($("legend"), "span", "");
    add(item, "i", "").style.background = `hsl(${entry.hue} 78% 72%)`;
    item.append(`${entry.object.split("/").pop()} ${percent(entry.weight)}`);
  });
}

function draw() {
  const boxes = document.createDocumentFragment(), pixels = $("graph").clientWidth || 1000;
  let deepest = 0;
  const box = (call, left, width) => {
    const element = add(boxes, "button", width * pixels > 24 ? call.callee.name : "");
    element.call = call;
    element.setAttribute("aria-label", `${call.callee.name} ${percent(call.total)}`);
    element.classList.toggle("match", call.callee.matches === true);
    element.classList.toggle("above", call.depth < zoomed.depth);
    Object.assign(element.style, {left: 100 * left + "%", width: 100 * width + "%",
      top: ROW * call.depth + "px", background: colour(call.callee)});
    deepest = Math.max(deepest, call.depth);
  };
  for (let call = zoomed.parent; call; call = call.parent) box(call, 0, 1);
  for (const queue = [{call: zoomed, left: 0}]; queue.length;) {
    let {call, left} = queue.pop();
    box(call, left, zoomed.total ? call.total / zoomed.total : 1);
    for (const child of call.children) {
      if (child.total / zoomed.total * pixels >= 1) queue.push({call: child, left});
      left += child.total / zoomed.total;
    }
  }
  $("graph").replaceChildren(boxes);
  $("graph").style.height = ROW * (deepest + 1) + "px";
  $("reset").disabled = zoomed === root;
}

function describe(call) {
  $("detail").textContent = !call ? HINT :
    `${percent(call.total)} total, ${percent(call.self)} self · ${quantity(call.total)} · ` +
    (call.samples ?
      `${call.samples.toLocaleString("en")} sample${call.samples === 1 ? "" : "s"} · ` : "") +
    call.callee.name + (call.callee.object ? ` in ${call.callee.object}` : "");
}

function matcher(query) {
  if (!/^\/.+\/$/.test(query)) return name => name.toLowerCase().includes(query.toLowerCase());
  const pattern = new RegExp(query.slice(1, -1));
  return name => pattern.test(name);
}

// Calls too narrow to draw count too, and a match inside another counts once.
function search() {
  const query = $("search").value.trim();
  let matches = () => false, problem = "", weight = 0;
  try {
    if (query) matches = matcher(query);
  } catch (error) {
    problem = error.message;
  }
  for (const callee of graph.callees) callee.matches = matches(callee.name);
  for (const call of calls.slice(1)) {
    call.within = call.callee.matches || call.parent.within;
    if (call.within) weight += call.self;
  }
  $("matched").textContent = problem || (query && `${percent(weight)} matched`);
  $("graph").classList.toggle("searching", query !== "");
  draw();
}

function zoom(call) {
  zoomed = call;
  draw();
  [...$("graph").children].find(box => box.call === call).focus();
}

function show() {
  graph = graphs[$("choice").selectedIndex];
  $("title").textContent = graph.title;
  $("facts").textContent = graph.facts;
  $("notes").replaceChildren();
  for (const note of graph.notes) add($("notes"), "li", note);
  build();
  drawLegend();
  zoomed = root;
  search();
  describe();
}

const hasOneTitle = graphs.every(({title}) => title === graphs[0].title);
for (const {title, on} of graphs) add($("choice"), "option", hasOneTitle ? on : `${on}: ${title}`);
$("choice").hidden = graphs.length === 1;
$("choice").onchange = show;
$("search").oninput = search;
$("reset").onclick = () => zoom(root);
$("graph").onclick = ({target}) => target.call && zoom(target.call);
$("graph").onmouseleave = () => describe();
for (const kind of ["mouseover", "focusin"])
  $("graph").addEventListener(kind, ({target}) => describe(target.call));
onresize = draw;
onkeydown = event => {
  if (event.target === $("search")) return;
  if (event.key === "Escape") zoom(root);
  if (event.key === "/") {
    event.preventDefault();
    $("search").focus();
  }
};
show();
