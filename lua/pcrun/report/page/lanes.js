// A lane for each thread over time. Dragging chooses a range of slices, and a name its thread.
import { $, add, percent, quantity } from "./text.js";

const MOST_LANES = 200;
const HEIGHT = 20;
const [RUNNING, WAITING] = ["#e08a3c", "#98a1ad"];

// Times and weights by slice. The lightest threads of a great many share the last lane.
function lanesOf({ graph, callees, callee }) {
  const { lanes, moments } = graph.times;
  const all = lanes.map((lane, at) => {
    const name = `${lane.case ? `${lane.case}: ` : ""}${lane.name} ${lane.tid}`;
    return { name, number: at + 1, weight: 0, weights: [], waits: [] };
  });
  let [first, end] = [Infinity, 0];
  for (let at = 0; at < moments.length; at += 5) {
    const [lane, slice] = [all[moments[at + 1] - 1], moments[at + 2]];
    const weight = moments[at + 3];
    const { state = "running" } = callees[callee[moments[at]]];
    lane.weight += weight;
    lane.weights[slice] = (lane.weights[slice] ?? 0) + weight;
    if (state !== "running") lane.waits[slice] = (lane.waits[slice] ?? 0) + weight;
    [first, end] = [Math.min(first, slice), Math.max(end, slice + 1)];
  }
  const rest = all.sort((a, b) => b.weight - a.weight).splice(MOST_LANES);
  if (rest.length) {
    const sumOf = (field) =>
      Array.from({ length: end }, (_, slice) =>
        rest.reduce((sum, lane) => sum + (lane[field][slice] ?? 0), 0),
      );
    const name = `${rest.length} more threads`;
    all.push({ name, weights: sumOf("weights"), waits: sumOf("waits") });
  }
  return { all, first, end };
}

function addLane({ name, number, weights, waits }, { first, end }, most) {
  const label = add($("lanes"), "button", name);
  Object.assign(label, { lane: number, title: name, disabled: !number });
  const canvas = add(add($("lanes"), "div", "", "track"), "canvas");
  Object.assign(canvas, { width: end - first, height: HEIGHT });
  const context = canvas.getContext("2d");
  const addBar = (colour, slice, weight) => {
    const height = Math.ceil((HEIGHT * weight) / most);
    context.fillStyle = colour;
    context.fillRect(slice - first, HEIGHT - height, 1, height);
  };
  weights.forEach((weight, slice) => {
    addBar(WAITING, slice, weight);
    addBar(RUNNING, slice, weight - (waits[slice] ?? 0));
  });
}

function listen(times, choose) {
  const { first, end, interval } = times;
  const within = (slice, last) => Math.max(first, Math.min(last, slice));
  $("lanes").onpointerdown = (down) => {
    const track = down.target.closest(".track")?.getBoundingClientRect();
    if (!track || down.button) return;
    const sliceAt = ({ clientX }) =>
      within(first + Math.floor(((clientX - track.left) / track.width) * (end - first)), end - 1);
    const rangeTo = (event) => [
      Math.min(sliceAt(down), sliceAt(event)),
      Math.max(sliceAt(down), sliceAt(event)) + 1,
    ];
    const finish = (change) => {
      window.onpointermove = window.onpointerup = window.onpointercancel = null;
      choose(change);
    };
    window.onpointermove = (event) => shadeRange(times, rangeTo(event));
    window.onpointercancel = () => finish({});
    window.onpointerup = (up) =>
      finish({ range: Math.abs(up.clientX - down.clientX) < 3 ? null : rangeTo(up) });
  };
  $("lanes").onclick = ({ target }) => {
    if (target.lane) choose({ lane: target.ariaPressed === "true" ? 0 : target.lane });
  };
  $("from").onchange = $("to").onchange = () => {
    const [from, to] = ["from", "to"].map((id) => Math.round(($(id).value * 1e6) / interval));
    const start = within(from, end - 1);
    choose({ range: [start, Math.max(start + 1, within(to, end))] });
  };
}

// `choose` is given what the reader changes: a range, or a lane.
export function drawLanes(calls, choose) {
  const { times } = calls.graph;
  $("times").hidden = !times?.moments?.length;
  $("no-times").textContent = times?.problem ? `No lanes: ${times.problem}.` : "";
  $("lanes").replaceChildren();
  if ($("times").hidden) return;
  const { all, first, end } = lanesOf(calls);
  Object.assign(times, { first, end });
  const most = Math.max(1, ...all.flatMap(({ weights }) => weights));
  for (const lane of all) addLane(lane, times, most);
  $("from").step = $("to").step = times.interval / 1e6;
  listen(times, choose);
}

function shadeRange({ first, end, interval }, [from, to]) {
  $("lanes").style.setProperty("--from", `${(100 * (from - first)) / (end - first)}%`);
  $("lanes").style.setProperty("--to", `${(100 * (to - first)) / (end - first)}%`);
  $("from").value = (from * interval) / 1e6;
  $("to").value = (to * interval) / 1e6;
}

export function markLanes({ graph, whole, unfiltered }, { range, lane }) {
  if ($("times").hidden) return;
  shadeRange(graph.times, range ?? [graph.times.first, graph.times.end]);
  for (const label of $("lanes").querySelectorAll("button"))
    label.ariaPressed = label.lane === lane;
  const part = `${quantity(whole, graph.unit || graph.on)}, ${percent(whole, unfiltered)} of the run`;
  $("part").textContent =
    range || lane
      ? `${part}. Shares are of this part.`
      : "Drag over a lane, or click a thread, to filter.";
}
