-- Profiles with chosen stacks, as if loaded from a file.

local pc = require "pcrun"
local result = require "pcrun.result"
local t = require "harness"

local profiles = {}

local function index_of(list, key, item)
  if not list[key] then
    list[#list + 1] = item
    list[key] = #list
  end
  return list[key]
end

local function plain(list)
  return table.move(list, 1, #list, 1, {})
end

-- Each stack lists its functions, outermost first, and may have weight, samples, case, thread, on,
-- state, faults, and the sampled function's object. Other fields of `spec` describe the profile.
function profiles.make(spec)
  local frames, threads, triggers, stacks, count = {}, {}, {}, {}, 0
  for _, given in ipairs(spec) do
    local on, thread, indices = given.on or "cpu-clock", given.thread or "app", {}
    for depth, name in ipairs(given) do
      local object = depth == #given and given.object or "/bin/app"
      indices[#given + 1 - depth] =
        index_of(frames, name .. object, { name = name, object = object })
    end
    local unit = (on == "cpu-clock" or given.state) and "ns" or nil
    local stack = {
      case = given.case or 1,
      trigger = index_of(
        triggers,
        on,
        { name = on, unit = unit, levels = spec.levels, samples = 0, weight = 0 }
      ),
      thread = index_of(threads, thread, { pid = 7, tid = 7 + #threads, name = thread }),
      frames = indices,
      state = given.state,
      samples = given.samples or 1,
      weight = given.weight or given.samples * 1000000,
      counts = { given.faults },
    }
    local trigger = triggers[stack.trigger]
    trigger.has_states = given.state and true
    trigger.samples, trigger.weight = trigger.samples + stack.samples, trigger.weight + stack.weight
    stacks[#stacks + 1], count = stack, count + stack.samples
  end
  triggers[1] = triggers[1] or { name = "cpu-clock", unit = "ns", samples = 0, weight = 0 }

  local has_faults = spec[1] and spec[1].faults
  local profile = result.new {
    kind = "profile",
    on = triggers[1].name,
    count = count,
    lost = spec.lost or 0,
    throttled = spec.throttled or 0,
    dropped = 0,
    call_graph = not spec.flat and "fp" or nil,
    notes = spec.notes,
    cases = spec.cases or { { name = "app", iterations = spec.iterations or 1 } },
    columns = { has_faults and { name = "page-faults" } or nil },
    triggers = plain(triggers),
    frames = plain(frames),
    threads = plain(threads),
    stacks = stacks,
    lines = {},
    timeline = {},
  }
  for _, case in ipairs(profile.cases) do
    case.values = { has_faults and { name = "page-faults", value = 1, status = "exact" } or nil }
  end
  profile.functions = profile:by "function"
  return pc.read(t.file("profile.json", pc.format.render(profile, "json")))[1]
end

return profiles
