local pc = require "pcrun"

local lib = pc.compile { source = [[
  struct node { long key, hits; char payload[48]; };
  void visit(struct node *nodes, long n) {
    for (long i = 0; i < n; i++) nodes[i].hits++;
  }
  struct node nodes[1 << 16];
]] }
local nodes = lib:address "nodes"
local profile = pc.sample {
  lib:bind("visit", nodes, 1 << 16),
  on = "page-faults",
  regions = { nodes = { nodes, 64 << 16 } },
  layouts = { nodes = { { "key", 8 }, { "hits", 8 }, bytes = 64 } },
}
assert(profile:by("field")[1].name == "nodes.hits")
