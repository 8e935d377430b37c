// A profile's calls and their sums. They are columns, since there may be a million. Call 0 is the
// root, and a call's parent comes before it.

export function readCalls(graph) {
  const count = graph.calls.length / 4 + 1;
  const [callee, parent, child, sibling] = [0, 0, 0, 0].map(() => new Uint32Array(count));
  for (let call = count - 1; call > 0; call--) {
    callee[call] = graph.calls[4 * call - 4];
    parent[call] = graph.calls[4 * call - 3];
    sibling[call] = child[parent[call]];
    child[parent[call]] = call;
  }
  const callees = [{ name: "all" }, ...graph.callees];
  const hasStates = callees.some(({ state }) => state);
  const calls = { graph, hasStates, count, callees, callee, parent, child, sibling };
  calls.isRecursive = findRecursion(calls);
  calls.charged = findCharged(calls);
  return calls;
}

// A function's total must not count again the calls that it makes of itself.
function findRecursion({ count, callees, callee, parent, child, sibling }) {
  const isRecursive = new Uint8Array(count);
  const open = new Uint32Array(callees.length);
  for (let call = child[0]; call; ) {
    isRecursive[call] = open[callee[call]]++ > 0;
    let next = child[call];
    for (; call && !next; call = parent[call]) {
      open[callee[call]]--;
      next = sibling[call];
    }
    call = next;
  }
  return isRecursive;
}

// The callee whose colour each call takes. Where the graph has origins, a library's calls take that
// of the user's function which led to them.
function findCharged({ graph, count, callee, parent }) {
  if (!graph.origins) return callee;
  const charged = callee.slice();
  for (let end = 1; end < count; end++) {
    const origin = graph.origins[end - 1];
    let top = origin && end;
    while (top && callee[top] !== origin) top = parent[top];
    for (let call = end; top && call !== top; call = parent[call]) {
      if (graph.origins[call - 1] !== callee[call]) charged[call] = origin;
    }
  }
  return charged;
}

function addState(callee, state, weight) {
  callee.states ??= new Map();
  callee.states.set(state, (callee.states.get(state) ?? 0) + weight);
  if (state === "running") callee.running += weight;
}

// Sums the whole profile, or a range of its slices, or one lane, for each call and each callee.
export function weigh(calls, { range, lane }) {
  const { graph, count, callees, callee, parent } = calls;
  const self = new Float64Array(count);
  const ownSamples = new Float64Array(count);
  if (range || lane) {
    const { moments } = graph.times;
    const [from, to] = range ?? [0, Infinity];
    for (let at = 0; at < moments.length; at += 5) {
      const slice = moments[at + 2];
      if (slice < from || slice >= to || (lane && moments[at + 1] !== lane)) continue;
      self[moments[at]] += moments[at + 3];
      ownSamples[moments[at]] += moments[at + 4];
    }
  } else {
    for (let call = 1; call < count; call++) {
      self[call] = graph.calls[4 * call - 2];
      ownSamples[call] = graph.calls[4 * call - 1];
    }
  }
  const total = self.slice();
  const samples = ownSamples.slice();
  // A state is a leaf of the tree, but its weight is still the self cost of the function above it.
  const own = calls.hasStates ? self.slice() : self;
  for (const each of callees) Object.assign(each, { self: 0, total: 0, running: 0, states: null });
  for (let call = count - 1; call > 0; call--) {
    total[parent[call]] += total[call];
    samples[parent[call]] += samples[call];
    callees[callee[call]].self += own[call];
    const { state } = callees[callee[call]];
    if (state) {
      own[parent[call]] += self[call];
      addState(callees[callee[parent[call]]], state, self[call]);
    }
    if (!calls.isRecursive[call]) callees[callee[call]].total += total[call];
  }
  Object.assign(calls, { self, own, total, ownSamples, samples, whole: total[0] });
}

// Calls too narrow to draw count too, and a match inside another counts once.
export function matchedWeight({ count, callees, callee, parent, self }) {
  const isWithin = new Uint8Array(count);
  let weight = 0;
  for (let call = 1; call < count; call++) {
    isWithin[call] = isWithin[parent[call]] || callees[callee[call]].matches;
    if (isWithin[call]) weight += self[call];
  }
  return weight;
}
