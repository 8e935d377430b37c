-- Profiles as one file for the speedscope viewer, with a view for each trigger.

local pc = require "pcrun"

local format = pc.format

local UNITS = { ns = "nanoseconds", B = "bytes" }

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@return string
local function title(profile, trigger)
  local name = #profile.cases == 1 and ": " .. format.label(profile.cases[1], nil, profile.cases)
    or ""
  local faults = profile.lost + profile.throttled > 0
    and (" (%d lost, %d throttled)"):format(profile.lost, profile.throttled)
  return format.text(
    trigger.name .. (profile.simulation and " (simulated)" or faults or "") .. name
  )
end

---Gives a frame's number among those that all the views share.
---@alias pcrun.FrameNumbers fun(name: string, object: string?): integer

---@param frames table[]
---@return pcrun.FrameNumbers
local function numbering(frames)
  local numbers = {}
  return function(name, object)
    local key = name .. "\0" .. (object or "")
    if not numbers[key] then
      numbers[key] = #frames
      table.insert(frames, { name = format.text(name), file = object and format.text(object) })
    end
    return numbers[key]
  end
end

---Each thread's samples follow one another, since threads that took turns could not be read.
---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@param number_of pcrun.FrameNumbers
---@return integer[][] stacks
---@return integer[] weights
local function in_time_order(profile, trigger, number_of)
  local threads, by_key, names, has_names = {}, {}, {}, false
  for s in profile:samples() do
    if s.on == trigger.name and s.period > 0 then
      local key = ("%d %d %s"):format(s.case, s.tid, s.thread)
      if not by_key[key] then
        by_key[key] = { case = s.case, name = s.thread, weights = {} }
        table.insert(threads, by_key[key])
        has_names = has_names or next(names) ~= nil and not names[s.thread]
        names[s.thread] = true
      end
      local thread = by_key[key]
      local at = thread[#thread] == s.stack and #thread or #thread + 1
      thread[at], thread.weights[at] = s.stack, (thread.weights[at] or 0) + s.period
    end
  end
  local stacks, weights = {}, {}
  for _, thread in ipairs(threads) do
    local roots = {}
    local case = profile.cases[thread.case]
    roots[1] = profile.cases[2] and number_of(format.label(case, nil, { case })) or nil
    roots[#roots + 1] = has_names and number_of(thread.name) or nil
    for at, frames in ipairs(thread) do
      local stack = { table.unpack(roots) }
      for depth = #frames, 1, -1 do
        stack[#stack + 1] = number_of(frames[depth].name, frames[depth].object)
      end
      stacks[#stacks + 1], weights[#weights + 1] = stack, thread.weights[at]
    end
  end
  return stacks, weights
end

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@param number_of pcrun.FrameNumbers
---@return integer[][] stacks
---@return integer[] weights
local function as_sums(profile, trigger, number_of)
  local calls, callees = format.calls(profile, trigger.name, { filled = true })
  local stacks, depths, weights = {}, { [0] = 0 }, {}
  for index, call in ipairs(calls) do
    depths[index] = depths[call.parent] + 1
    if call.weight > 0 then
      local stack, at = {}, call
      for depth = depths[index], 1, -1 do
        local callee = callees[at.callee]
        stack[depth], at = number_of(callee.name, callee.object), calls[at.parent]
      end
      stacks[#stacks + 1], weights[#weights + 1] = stack, call.weight
    end
  end
  return stacks, weights
end

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@param number_of pcrun.FrameNumbers
---@return table
local function view(profile, trigger, number_of)
  local has_samples, next_sample = pcall(profile.samples, profile)
  local is_in_order = has_samples and profile.dropped == 0 and next_sample() ~= nil
  local stacks, weights = (is_in_order and in_time_order or as_sums)(profile, trigger, number_of)
  local total = 0
  for _, weight in ipairs(weights) do
    total = total + weight
  end
  return {
    type = "sampled",
    name = title(profile, trigger)
      .. (total > 0 and not is_in_order and ", not in time order" or ""),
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
  local number_of = numbering(frames)
  for _, result in ipairs(results) do
    if result.kind == "profile" then
      for _, trigger in ipairs(format.triggers(result, chosen and chosen.on)) do
        -- Of a pattern's hundreds of triggers, most have nothing to show.
        local is_shown = trigger.weight > 0 or trigger.name == result.on
        table.insert(
          views,
          is_shown and view(result --[[@as pcrun.Profile]], trigger, number_of) or nil
        )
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
