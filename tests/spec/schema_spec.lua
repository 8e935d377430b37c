-- A profile that lacks a field is refused by name, or else works wherever a profile is used.

local dkjson = require "dkjson"
local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local FORMATS = { "table", "csv", "html", "plot", "folded", "speedscope", "samples" }
local VIEWS = { "function", "line", "object", "thread", "caller", "region", "field", "case" }

-- Two functions, with every kind of row and column that a profile can have.
local WHOLE = [[{"format": "pcrun/1", "kind": "profile", "on": "faults", "call_graph": "fp",
  "count": 3, "lost": 0, "throttled": 0, "dropped": 0, "skipped": 0,
  "cases": [{"name": "app", "values": [{"name": "cs", "status": "scaled", "value": 8, "raw": 4}]}],
  "triggers": [{"name": "faults", "samples": 3, "weight": 3}],
  "columns": [{"name": "cs"}, {"name": "twice", "formula": "2 * cs", "operands": {"cs": 1}}],
  "frames": [{"name": "g", "object": "/app"}, {"name": "f", "object": "/app", "file": "a.c", "line": 1}],
  "threads": [{"name": "app", "pid": 7, "tid": 7}],
  "stacks": [{"case": 1, "trigger": 1, "thread": 1, "frames": [2, 1], "counts": [4], "samples": 3,
    "weight": 3, "region": "heap", "field": "next"}],
  "functions": [], "lines": [], "timeline": []}]]

local function load(data)
  return pc.read(t.file("profile.json", pc.format.json(data)))[1]
end

local whole = load((dkjson.decode(WHOLE)))
whole.functions, whole.lines = whole:by "function", { whole:by("line")[1] }
whole.timeline[1] = { case = 1, start = 0, time = 9, samples = 3, values = whole.lines[1].values }

local function uses_of(profile)
  local uses = { { pc.diff, whole, profile }, { pc.diff, profile, whole } }
  for _, name in ipairs(FORMATS) do
    table.insert(uses, { pc.format.render, profile, name })
  end
  for _, view in ipairs(VIEWS) do
    table.insert(uses, { profile.by, profile, view })
  end
  local function timeline(result, out)
    pc.format.named "profile"(result, out, { by = "time" })
  end
  return tables.append(uses, { { pc.format.render, profile, timeline } })
end

-- Calls `try` with each field below `owner`, and the last item of each list, taken out in turn.
local function without_each(owner, path, try)
  for _, key in ipairs(owner[1] and { #owner } or tables.keys(owner)) do
    local value = owner[key]
    owner[key] = nil
    try(path .. "." .. key)
    owner[key] = value
    if type(value) == "table" then
      without_each(value, path .. "." .. key, try)
    end
  end
end

for name, sound in pairs { profile = whole, difference = pc.diff(whole, whole) } do
  t.test(("a %s that lacks any one field never gives a Lua error"):format(name), function()
    local data, faults, opened = dkjson.decode(pc.format.json(sound)), {}, 0
    without_each(data, name, function(path)
      local is_open, profile = pcall(load, data)
      if not is_open then
        t.contains(tostring(profile), "profile.json is ")
        return
      end
      opened = opened + 1
      for _, use in ipairs(uses_of(profile)) do
        local worked, made = pcall(table.unpack(use))
        if worked and getmetatable(made) == getmetatable(whole) then
          worked, made = pcall(tostring, made)
        end
        local problem = worked and "" or tostring(made)
        if problem:find "attempt to" or problem:find "bad argument" or problem:find "not nil" then
          table.insert(faults, path .. ": " .. problem)
        end
      end
    end)
    t.equal(table.concat(faults, "\n"), "")
    t.between(opened, 10, 1000)
  end)
end

t.test("a total that is missing is named, and not taken for zero", function()
  for _, field in ipairs { "lost", "throttled", "dropped", "count", "stacks", "on" } do
    local data = dkjson.decode(WHOLE)
    data[field] = nil
    t.raises(function()
      load(data)
    end, ("is damaged: %s is missing"):format(field))
  end
end)

t.test("an index that points nowhere is named", function()
  local data = dkjson.decode(WHOLE)
  data.stacks[1].frames[2] = 3
  t.raises(function()
    load(data)
  end, "stacks[1].frames[2] is not an index in frames")
end)
