-- Profiles as one file for the speedscope viewer, with a view for each trigger.

local pc = require "pcrun"

local format = pc.format

local UNITS = { ns = "nanoseconds", B = "bytes" }

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@return string
local function title(profile, trigger)
  local name = #profile.cases == 1 and ": " .. format.label(profile.cases[1]) or ""
  local faults = profile.lost + profile.throttled > 0
    and (" (%d lost, %d throttled)"):format(profile.lost, profile.throttled)
  return format.text(
    trigger.name .. (profile.simulation and " (simulated)" or faults or "") .. name
  )
end

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@param frames table[] shared by all views; this one's are added
---@return table
local function view(profile, trigger, frames)
  local calls, callees = format.calls(profile, trigger.name)
  local first = #frames
  for index, callee in ipairs(callees) do
    frames[first + index] =
      { name = format.text(callee.name), file = callee.object and format.text(callee.object) }
  end

  local stacks, depths, weights, total = {}, { [0] = 0 }, {}, 0
  for index, call in ipairs(calls) do
    depths[index] = depths[call.parent] + 1
    if call.weight > 0 then
      local stack, at = {}, call
      for depth = depths[index], 1, -1 do
        stack[depth], at = first + at.callee - 1, calls[at.parent]
      end
      stacks[#stacks + 1], weights[#weights + 1], total = stack, call.weight, total + call.weight
    end
  end
  return {
    type = "sampled",
    name = title(profile, trigger),
    unit = UNITS[trigger.unit] or "none",
    startValue = 0,
    endValue = total,
    samples = stacks,
    weights = weights,
  }
end

---@param out pcrun.Out
---@param chosen pcrun.ProfileView?
local function write(_, out, chosen)
  local results = out:gather() or {}
  local views, frames = {}, {}
  for _, result in ipairs(results) do
    if result.kind == "profile" then
      for _, trigger in ipairs(format.triggers(result, chosen and chosen.on)) do
        table.insert(views, view(result --[[@as pcrun.Profile]], trigger, frames))
      end
    end
  end
  if #views == 0 then
    for _, result in ipairs(results) do
      format.named "table"(result, out)
    end
    return
  end
  local document = {
    ["$schema"] = "https://www.speedscope.app/file-format-schema.json",
    exporter = "pcrun " .. pc.version,
    name = views[1].name,
    shared = { frames = frames },
    profiles = views,
  }
  out:write(format.json(document), "\n")
end

return format.only("profile", write)
