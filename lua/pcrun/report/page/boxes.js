// The flame graph's boxes. One of them takes Tab, and arrow keys lead to the rest.
import {
  $,
  add,
  fileName,
  fittedName,
  percent,
  quantity,
  relative,
  shortName,
  signed,
} from "./text.js";
import { childrenOf } from "./tree.js";

const [ROW, LETTER] = [20, 7.5];
const boxes = new Map();

export function drawBoxes(zoomed, chosen) {
  const drawn = document.createDocumentFragment();
  const pixels = $("graph").clientWidth || 1000;
  let deepest = 0;
  const addBox = (node, left, width) => {
    const { callee, depth } = node;
    const box = add(
      drawn,
      "button",
      width * pixels > 24 ? fittedName(callee, (width * pixels) / LETTER) : "",
    );
    Object.assign(box, { node, tabIndex: node === zoomed ? 0 : -1 });
    box.setAttribute("aria-label", `${callee.name} ${percent(node.total, node.calls.whole)}`);
    if (callee.state && callee.state !== "running") box.classList.add("waiting");
    if (callee.matches) box.classList.add("match");
    if (callee === chosen) box.classList.add("chosen");
    if (depth < zoomed.depth) box.classList.add("above");
    box.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${ROW * depth}px;--colour:${node.origin.colour}`;
    boxes.set(node, box);
    deepest = Math.max(deepest, depth);
  };
  boxes.clear();
  describe();
  for (let node = zoomed.parent; node; node = node.parent) addBox(node, 0, 1);
  for (const stack = [{ node: zoomed, left: 0 }]; stack.length; ) {
    let { node, left } = stack.pop();
    addBox(node, left, zoomed.total ? node.total / zoomed.total : 1);
    for (const child of childrenOf(node)) {
      if ((child.total / zoomed.total) * pixels < 2) break;
      stack.push({ node: child, left });
      left += child.total / zoomed.total;
    }
  }
  $("graph").replaceChildren(drawn);
  $("graph").style.height = `${ROW * (deepest + 1)}px`;
}

// Returns whether the node has a box.
export function focusBox(node, options) {
  const box = boxes.get(node);
  if (!box) return false;
  $("graph").querySelector("[tabindex='0']").tabIndex = -1;
  box.tabIndex = 0;
  box.focus(options);
  describe(node);
  return true;
}

export function neighbour(node, key) {
  if (key === "ArrowUp") return node.parent;
  if (key === "ArrowDown") return childrenOf(node)[0];
  const siblings = node.parent ? childrenOf(node.parent) : [];
  return siblings[siblings.indexOf(node) + (key === "ArrowLeft" ? -1 : 1)];
}

const causeOf = (change) => shortName(change) + (change.net ? ` (${change.net})` : "");

function changeOf({ calls: { graph }, origin }) {
  const { change } = origin;
  if (!change) return "";
  const size = `${signed(change.value, graph.change_unit)} (${relative(change)})`;
  return graph.origins
    ? `${size} in ${causeOf(change)}, with the libraries that it calls`
    : `self ${size} over all callers`;
}

// Under the box, and as near its left edge as there is room for.
function placeDetail(box) {
  const { style, offsetWidth } = $("detail");
  style.top = `${box.offsetTop + ROW + 4}px`;
  style.left = `${Math.max(0, Math.min(box.offsetLeft, $("graph").clientWidth - offsetWidth))}px`;
}

export function describe(node) {
  $("detail").hidden = !boxes.has(node);
  if ($("detail").hidden) return;
  const { graph, whole } = node.calls;
  const { name, object, file } = node.callee;
  const inverted = `${percent(node.total, whole)} ${node.depth > 1 ? "through this caller" : "self"}`;
  const parts = [
    node.ends ? inverted : `${percent(node.total, whole)} total, ${percent(node.self, whole)} self`,
    quantity(node.total, graph.unit || graph.on),
    node.samples && quantity(node.samples, node.samples === 1 ? "sample" : "samples"),
    name + (file ? ` (${fileName(file)})` : "") + (object ? ` in ${object}` : ""),
    changeOf(node),
  ];
  $("detail").textContent = parts.filter(Boolean).join(" · ");
  placeDetail(boxes.get(node));
}
