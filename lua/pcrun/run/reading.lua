-- What counters held over one run of a command, or over some span of time.

local reading = {}

---@class pcrun.Reading
---@field words integer[]
---@field usage table<string, integer> `time` while counting was on; a command's own figures, with
---how many `runs` they are of, and how many of those were `failures`
---@field was_on boolean whether counting was ever on

local SUMMED = {
  "time",
  "user_time",
  "system_time",
  "context_switches",
  "runs",
  "failures",
  "most_stolen",
  "bytes",
  "items",
}
local PEAKS = { "max_rss", "peak_heap" }

---@param a pcrun.Reading?
---@param b pcrun.Reading
---@param adds_peaks boolean? for a mean of the peaks, in place of the highest
---@return pcrun.Reading
function reading.add(a, b, adds_peaks)
  if not a then
    return b
  end
  local words, usage = {}, {}
  for index, word in ipairs(b.words) do
    words[index] = a.words[index] + word
  end
  for _, name in ipairs(SUMMED) do
    usage[name] = b.usage[name] and a.usage[name] + b.usage[name]
  end
  for _, name in ipairs(PEAKS) do
    local peak, other = b.usage[name], a.usage[name]
    usage[name] = peak and other and (adds_peaks and peak + other or math.max(peak, other))
  end
  usage.exit = b.usage.exit
  return { words = words, usage = usage, was_on = a.was_on or b.was_on }
end

---@param later pcrun.Reading
---@param earlier pcrun.Reading
---@return pcrun.Reading
function reading.since(later, earlier)
  local words, time = {}, later.usage.time - earlier.usage.time
  for index, word in ipairs(later.words) do
    words[index] = word - earlier.words[index]
  end
  return { words = words, usage = { time = time }, was_on = time > 0 }
end

return reading
