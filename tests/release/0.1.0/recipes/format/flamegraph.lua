-- Profiles as one HTML page that zooms and searches, and needs nothing but itself.

local format = require("pcrun").format

local STYLE = [[
:root { color-scheme: light dark; --paper: #fff; --ink: #1d2127; --faint: #646c78; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #16191d; --ink: #e6e8eb; --faint: #9aa3ae; }
}
html { scrollbar-gutter: stable; }
body { margin: 0 16px 64px; background: var(--paper); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; }
h1 { margin: 14px 0 0; font-size: 18px; overflow-wrap: anywhere; }
#facts, #notes, #legend { margin: 0; color: var(--faint); }
#notes { margin-top: 8px; padding-left: 18px; overflow-wrap: anywhere; }
nav, #legend { display: flex; flex-wrap: wrap; gap: 4px 14px; align-items: center; }
nav { position: sticky; top: 0; z-index: 1; padding: 10px 0; background: var(--paper); }
input, button, select { font: inherit; padding: 3px 8px; max-width: 100%; }
#search { width: 20em; }
#legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; }
#graph { position: relative; margin-bottom: 12px; }
#graph button { position: absolute; height: 20px; padding: 0; border: 0; overflow: hidden;
  box-shadow: inset -1px -1px var(--paper); color: #15181c; cursor: pointer; white-space: pre;
  font: 12px/19px ui-monospace, monospace; text-align: left; text-indent: 4px;
  text-overflow: ellipsis; }
#graph button:hover { filter: brightness(1.1); }
#graph .above { opacity: .6; }
#graph.searching button { background: #c9cdd3 !important; }
#graph.searching .match { background: #f08be0 !important; }
#detail { position: fixed; inset: auto 0 0; margin: 0; padding: 8px 16px; max-height: 30vh;
  overflow: hidden; overflow-wrap: anywhere; background: var(--paper);
  border-top: 1px solid #8885; pointer-events: none; }
]]

local BODY = [[
<h1 id="title"></h1>
<p id="facts"></p>
<nav>
<select id="choice" aria-label="Profile"></select>
<input id="search" type="search" placeholder="Search: text or /pattern/" aria-label="Search">
<button id="reset">Reset zoom</button>
<span id="matched" role="status"></span>
</nav>
<div id="graph"></div>
<p id="legend"></p>
<ul id="notes"></ul>
<p id="detail"></p>
<noscript>This flame graph is drawn by JavaScript.</noscript>
]]

-- Names reach the page only through textContent.
local SCRIPT = [[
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
]]

local PAGE = [[
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>%s</title>
<style>
%s</style>
%s<script id="data" type="application/json">%s</script>
<script>
%s</script>
</html>
]]

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@return table
local function graph(profile, trigger)
  local calls, callees = format.calls(profile, trigger.name)
  local flat, notes = {}, format.notes(profile)
  for _, call in ipairs(calls) do
    table.move({ call.callee, call.parent, call.weight, call.samples }, 1, 4, #flat + 1, flat)
  end
  for _, callee in ipairs(callees) do
    callee.name, callee.object =
      format.text(callee.name), callee.object and format.text(callee.object)
  end
  if profile.simulation then
    notes[#notes + 1] = "the simulator gives no stacks, so the graph is flat"
  elseif not profile.call_graph then
    notes[#notes + 1] = "recorded without stacks, so the graph is flat; use -g, or stacks = true"
  end
  local cases = profile.cases
  local simulated =
    format.text(("%s %s, simulated"):format(format.number(trigger.weight), trigger.name))
  return {
    title = format.text(#cases == 1 and format.label(cases[1]) or #cases .. " cases"),
    facts = profile.simulation and simulated
      or ("%s samples of %s, %s lost, %s throttled%s"):format(
        format.number(trigger.samples),
        format.text(trigger.name),
        format.number(profile.lost),
        format.number(profile.throttled),
        #profile.triggers > 1 and " over all triggers" or ""
      ),
    on = format.text(trigger.name),
    unit = trigger.unit,
    notes = notes,
    callees = callees,
    calls = flat,
  }
end

---@param out pcrun.Out
return function(_, out)
  local results, graphs = out:gather() or {}, {}
  for _, result in ipairs(results) do
    for _, trigger in ipairs(result.kind == "profile" and result.triggers or {}) do
      graphs[#graphs + 1] = graph(result --[[@as pcrun.Profile]], trigger)
    end
  end
  if #graphs == 0 then
    for _, result in ipairs(results) do
      format.named "table"(result, out)
    end
    return
  end
  -- With no "<" in it, the data cannot end its element.
  local data = format.json(graphs):gsub("<", "\\u003c")
  out:write(PAGE:format(format.escape.html(graphs[1].title), STYLE, BODY, data, SCRIPT))
end
