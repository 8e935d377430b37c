-- A profile's samples as the text of perf script, which the Firefox Profiler, speedscope and the
-- flame graph scripts import.

local pc = require "pcrun"

local format = pc.format

local SAMPLE = "%s%s %s: %d %s:\n%s\n"

---Importers take a space for the end of an event's or an object's name.
---@param name string
---@return string
local function word(name)
  return (format.text(name):gsub("%s", "_"))
end

---@param frame pcrun.Frame
---@return string
local function frame_text(frame)
  local object = frame.object == "[kernel]" and "[kernel.kallsyms]" or word(frame.object)
  return ("%s (%s)\n"):format(format.text(frame.name), frame.is_inlined and "inlined" or object)
end

---@param make fun(key: any): string
---@return table<any, string>
local function remembered(make)
  local function add(known, key)
    known[key] = make(key)
    return known[key]
  end
  return setmetatable({}, { __index = add })
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param view pcrun.ProfileView?
local function write(result, out, view)
  if result.kind ~= "profile" then
    return format.named "table"(result, out)
  elseif result.simulation then
    pc.fail "the simulator takes no samples; --format folded and pprof have its counts"
  elseif result.lost + result.throttled + result.dropped > 0 then
    local text = "the samples are incomplete: %d lost, %d throttled, %d dropped"
    out:warn(text:format(result.lost, result.throttled, result.dropped))
  end
  local chosen = view and view.on and format.triggers(result, view.on)[1].name
  local members = chosen and {} or format.members(result)
  local frames, words = remembered(frame_text), remembered(word)
  -- Each case counts from 0, and here follows the one before.
  local case, began, latest = 1, result.first_time or 0, 0
  for s in result:samples() do
    case, began = s.case, s.case ~= case and latest or began
    latest = began + s.time
    if s.on == (chosen or s.on) then
      local thread = ("%-2s %d/%d"):format(format.text(s.thread), s.pid, s.tid):gsub("^[%s#]", "_")
      local cpu = s.cpu and (" [%03d]"):format(s.cpu) or ""
      local time = ("%d.%06d"):format(latest // 1000000000, latest % 1000000000 // 1000)
      local lines = {}
      for depth, frame in ipairs(s.stack) do
        lines[depth] = ("\t%16x %s"):format(depth == 1 and s.ip or 0, frames[frame])
      end
      local stack = table.concat(lines)
      out:write(SAMPLE:format(thread, cpu, time, s.period, words[s.on], stack))
      -- As in perf, each member that has counted since the last sample gets one of its own.
      for _, member in ipairs(members) do
        local count = result.triggers[member.trigger].name == s.on and s.delta[member.name] or 0
        if count > 0 then
          out:write(SAMPLE:format(thread, cpu, time, count, words[member.name], stack))
        end
      end
    end
  end
end

return format.only("profile", write)
