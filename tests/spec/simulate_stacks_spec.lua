-- Known stacks of workloads under --simulate. Apart, since keeping them slows the whole script.

local pc = require "pcrun"
local simulated = require "harness.simulated"
local t = require "harness"

if not simulated.enter() then
  return
end

t.test("a workload's stacks are exact, start at it, and leave self counts alone", function()
  t.need_program "cc"
  local calls =
    pc.compile { "tests/fixtures/call_tree.c", flags = "-O1 -fno-optimize-sibling-calls" }
  local function profile(name, has_stacks)
    return pc.sample { calls:bind(name), on = "L1-dcache-stores", stacks = has_stacks }
  end
  local p, stores = profile("top", true), {}
  t.equal(p.call_graph, "simulated")
  for _, stack in ipairs(p.stacks) do
    local names = {}
    for depth, index in ipairs(stack.frames) do
      local frame = p.frames[index]
      names[depth] = ("%s:%s"):format(frame.name, frame.line or "?")
    end
    local key = table.concat(names, ", ")
    if names[1]:find "^store:" and stack.trigger == 1 and stack.weight > 0 then
      stores[key] = (stores[key] or 0) + stack.weight
    end
  end
  t.equal(stores, {
    ["store:10, few:18, top:52"] = 10,
    ["store:10, it's'2:23, top:53"] = 1000,
    ["store:10, ping:41, top:?"] = 200,
    ["store:10, ping:41, pong:47, ping:40, top:?"] = 100,
  })
  t.contains(pc.format.render(p, "folded"), "top;it's'2;hidden;store 1000\n")
  t.contains(table.concat(p.notes, "\n"), "calls another from several places")
  t.lacks(table.concat(p.notes, "\n"), "limit")

  local flat, own = profile("top", false), {}
  t.equal({ flat.call_graph, flat.notes }, { nil, {} })
  for _, row in ipairs(p.functions) do
    own[row.name] = row.weight
    if row.name == "it's'2" then
      t.between(row.total.weight, 1000, 1003)
    end
  end
  for _, row in ipairs(flat.functions) do
    t.equal(row.weight, own[row.name], row.name)
  end

  local hottest = flat:by("instruction", { symbol = "store" })[1]
  local file <close> = assert(io.open(hottest.object, "rb"))
  file:seek("set", hottest.offset - hottest.within)
  t.equal(file:read(8), ("j"):pack(calls:call "first_bytes_of_store"))
  t.equal(#hottest.build_id, 40)

  t.contains(profile("deep", true).notes[1], "limit of 128 frames")
end)
