// The tree that the graph draws, callers first or inverted. A node is made when it is first needed.

function makeNode(calls, parent, callee) {
  const depth = parent ? parent.depth + 1 : 0;
  return { calls, parent, callee, origin: callee, depth, self: 0, total: 0, samples: 0 };
}

function calleesOf(node) {
  const { calls } = node;
  const found = [];
  for (let call = calls.child[node.call]; call; call = calls.sibling[call]) {
    if (!calls.total[call]) continue;
    const child = makeNode(calls, node, calls.callees[calls.callee[call]]);
    const figures = {
      self: calls.own[call],
      total: calls.total[call],
      samples: calls.samples[call],
    };
    found.push(Object.assign(child, figures, { call, origin: calls.callees[calls.charged[call]] }));
  }
  return found;
}

// An inverted node has the calls in which its samples ended, and how far up each has been followed.
function callersOf(node) {
  const { calls } = node;
  const found = new Map();
  node.ends.forEach((end, at) => {
    const call = node.next[at];
    if (!call) return;
    let child = found.get(calls.callee[call]);
    const origin = calls.callees[calls.charged[call]];
    if (!child) {
      child = makeNode(calls, node, calls.callees[calls.callee[call]]);
      found.set(calls.callee[call], Object.assign(child, { origin, ends: [], next: [] }));
    }
    if (child.origin !== origin) child.origin = child.callee;
    child.ends.push(end);
    child.next.push(calls.parent[call]);
    child.total += calls.self[end];
    child.samples += calls.ownSamples[end];
    if (!node.parent) child.self = child.total;
  });
  return [...found.values()];
}

export function childrenOf(node) {
  node.children ??= (node.ends ? callersOf : calleesOf)(node).sort((a, b) => b.total - a.total);
  return node.children;
}

export function makeRoot(calls, isInverted) {
  const root = makeNode(calls, null, calls.callees[0]);
  Object.assign(root, { call: 0, total: calls.whole, samples: calls.samples[0] });
  if (isInverted) {
    root.ends = root.next = [];
    for (let call = 1; call < calls.count; call++) if (calls.self[call]) root.ends.push(call);
  }
  return root;
}

// A path of callees outlasts the nodes, which are made anew for each range.
export function pathOf(node) {
  const path = [];
  for (let at = node; at.parent; at = at.parent) path.push(at.callee);
  return path.reverse();
}

export function follow(root, path) {
  let node = root;
  for (const callee of path) {
    const child = childrenOf(node).find((each) => each.callee === callee);
    if (!child) break;
    node = child;
  }
  return node;
}

export function widest(root, isWanted) {
  let best = null;
  for (const stack = [root]; stack.length; ) {
    const node = stack.pop();
    if (best && node.total <= best.total) continue;
    if (node.parent && isWanted(node.callee)) best = node;
    else for (const child of [...childrenOf(node)].reverse()) stack.push(child);
  }
  return best;
}
