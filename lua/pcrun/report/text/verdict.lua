-- The sentences that open an explanation: how a case differs, where, and what kind of change it is.

local abridge = require "pcrun.report.text.abridge"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local verdict = {}

---One case beside its baseline.
---@class pcrun.Explained
---@field name string
---@field base_name string
---@field old pcrun.Case
---@field new pcrun.Case
---@field entry pcrun.Entry the value that is divided
---@field base number the baseline's
---@field direction integer? 1 or -1, if it clearly changed

local DIRECTIONS = { higher = 1, lower = -1 }
local LONGEST_NAME = 60

-- Below this share of the difference, something is not what kind of change it is.
local NOTABLE = 0.3

---@param change { verdict: string }?
---@return integer?
function verdict.direction(change)
  return DIRECTIONS[change and change.verdict]
end

---@param share number
---@return string
local function percent(share)
  return numbers.percent(math.abs(share), math.abs(share) < 0.01 and 2 or 1)
end

---A mean of counts that is whole is written so.
---@param amount number
---@param unit string?
---@return string
function verdict.quantity(amount, unit)
  local whole = math.floor(amount + 0.5)
  return numbers.quantity(not unit and math.abs(amount - whole) < 1e-3 and whole or amount, unit)
end

---The size of an amount, as percentage points of the baseline, or as itself if that is 0.
---@param explained pcrun.Explained
---@param amount number
---@return string
function verdict.points(explained, amount)
  if explained.base <= 0 then
    return verdict.quantity(math.abs(amount), explained.entry.unit)
  end
  return (percent(amount / explained.base):gsub("%%", ""):gsub("^<.*", "0.00"))
end

---@param explained pcrun.Explained
---@param amount number
---@return string
local function in_points(explained, amount)
  return verdict.points(explained, amount) .. (explained.base > 0 and " points" or "")
end

---@param explained pcrun.Explained
---@return string
local function of_difference(explained)
  local entry, direction, name = explained.entry, explained.direction, explained.name
  local change, is_time = entry.change or {}, entry.unit == "ns"
  local has_range = change.low and change.high and change.low ~= change.high
  if not direction then
    local range = has_range
        and (" (%s to %s)"):format(numbers.change(change.low), numbers.change(change.high))
      or ""
    local how = change.verdict == "same" and "the same as" or "not clearly different from"
    return ("%s is %s %s in %s%s."):format(name, how, explained.base_name, entry.name, range)
  end
  local size = change.ratio and percent(change.ratio - 1)
    or verdict.quantity(math.abs(entry.value - explained.base), entry.unit)
  local bounds = direction > 0 and { change.low, change.high } or { change.high, change.low }
  local range = has_range and (" (%s to %s)"):format(percent(bounds[1] - 1), percent(bounds[2] - 1))
  if is_time then
    return ("%s is %s %s%s."):format(
      name,
      size,
      direction > 0 and "slower" or "faster",
      range or ""
    )
  end
  local more = direction > 0 and "more" or "fewer"
  return ("%s has %s %s %s%s."):format(name, size, more, entry.name, range or "")
end

---@param name string
---@return string
local function short(name)
  return abridge.names({ name }, LONGEST_NAME)[1]
end

---@param cause pcrun.Blamed
---@return string? such as "no longer inlined in parse"
function verdict.remark(cause)
  if cause.inlining then
    local how = cause.inlining == "lost" and "no longer" or "now"
    return ("%s inlined in %s"):format(how, short(cause.inlined_in))
  end
end

---@param cause pcrun.Blamed
---@return string
local function place_of(cause)
  local at = cause.file and ("%s:%d"):format(cause.file:match "[^/]*$", cause.line)
  local remark = verdict.remark(cause)
  if cause.callees then
    local callees = table.concat(tables.map(cause.callees, short), " and ")
    local how = cause.callees[1] == "the kernel" and "entered" or "called"
    return ("%s, %s from %s%s"):format(callees, how, short(cause.name), at and " at " .. at or "")
  end
  return short(cause.name)
    .. (at and ", at " .. at or "")
    .. (remark and ", which is " .. remark or "")
end

---@param explained pcrun.Explained
---@return pcrun.Blamed? the largest that changed as the whole did
local function first_cause(explained)
  return tables.filter(explained.new.explanation.causes, function(cause)
    return not explained.direction or verdict.direction(cause.change) == explained.direction
  end)[1]
end

local UNSEEN = {
  waiting = "%s are time off the CPU, which -e wall-clock divides among the waits.",
  unsampled = "%s are system time, which may not be sampled here (kernel.perf_event_paranoid).",
}

---@param explained pcrun.Explained
---@return string? sentence if the main cause is one that samples cannot see
local function of_unseen(explained)
  local first, found = first_cause(explained), nil
  local most = NOTABLE * math.abs(explained.entry.value - explained.base)
  most = math.max(most, first and math.abs(first.change.value) or 0)
  -- On a busy machine the cases wait by chance, and that is what widens the interval.
  local change = explained.entry.change or {}
  local bound = explained.direction == 1 and change.low or change.high
  local noise = bound and change.ratio and math.abs(change.ratio - bound) * explained.base or 0
  for _, part in ipairs(tables.keys(UNSEEN)) do
    local amount = (explained.new.explanation[part] or 0) * (explained.direction or 0)
    if amount > most and (part ~= "waiting" or amount > noise) then
      most, found = amount, UNSEEN[part]:format(in_points(explained, amount))
    end
  end
  return found
end

---@param code pcrun.CodeChange?
---@return string? clause
local function of_inlining(code)
  if code and code.not_inlined then
    return ("%s now calls %s, which it had inlined"):format(
      short(code.symbol),
      short(code.not_inlined)
    )
  end
  return code
      and code.inlined
      and ("%s now inlines %s"):format(short(code.symbol), short(code.inlined))
    or nil
end

---@param explained pcrun.Explained
---@return string?
local function of_causes(explained)
  local first, direction = first_cause(explained), explained.direction
  if of_unseen(explained) then
    return of_unseen(explained)
  elseif not first then
    -- The cost of a call is small, and is spread over both functions.
    local inlining = of_inlining(explained.new.explanation.code)
    local advice = explained.new.sampled.edges[1] and "; more time or --simulate may tell" or ""
    local rest = inlining and ", but " .. inlining or advice
    return direction and ("No one function clearly explains it%s."):format(rest)
  end
  local amount = in_points(explained, first.in_callees or first.change.value)
  if not direction then
    local more = first.change.value > 0 and "more" or "less"
    return ("Even so, %s %s are in %s."):format(amount, more, place_of(first))
  end
  if first.moved_with and not first.inlining then
    local others = table.concat(tables.map(first.moved_with, short), " and ")
    local shared = "%s are in %s, together with %s, since cost may have moved between them."
    return shared:format(amount, place_of(first), others)
  end
  return ("%s are in %s."):format(amount, place_of(first))
end

---Each count's name, and the most nanoseconds that one of it is likely to cost.
local COUNTED = {
  instructions = { "instructions", math.huge },
  ["cache-misses"] = { "cache misses", 200 },
  ["L1-dcache-load-misses"] = { "L1 misses", 200 },
  ["LLC-load-misses"] = { "last-level cache misses", 200 },
  ["branch-misses"] = { "branch misses", 20 },
  ["page-faults"] = { "page faults", 50000 },
}

-- Below this ratio, a count that has changed is not pointed out by itself.
local LEAST_RATIO = 1.02

---@param case pcrun.Case
---@return table<string, pcrun.Entry>
local function counts_of(case)
  local found = {}
  for _, entry in ipairs(tables.append({}, case.evidence, case.values)) do
    found[entry.name] = COUNTED[entry.name] and entry.value and entry or nil
  end
  return found
end

---@param old pcrun.Entry
---@param new pcrun.Entry
---@return string such as "3.0% more instructions"
local function of_count(old, new)
  local ratio = new.change.ratio
  local size = ratio and ratio < 10 and percent(ratio - 1)
    or verdict.quantity(math.abs(new.value - old.value))
  local noun = COUNTED[new.name][1]
  noun = size == "1" and noun:gsub("sses$", "sss"):sub(1, -2) or noun
  return ("%s %s %s"):format(size, new.value > old.value and "more" or "fewer", noun)
end

---Whether a count has changed in the way that the value has, and by enough to account for it.
---@param explained pcrun.Explained
---@param old pcrun.Entry
---@param new pcrun.Entry
---@return boolean
local function accounts_for(explained, old, new)
  local entry, direction = explained.entry, explained.direction
  if new.name == entry.name:match "^[^:]*" or verdict.direction(new.change) ~= (direction or 1) then
    return false
  elseif not direction then
    return (new.change.ratio or math.huge) > LEAST_RATIO
  end
  local most = entry.unit == "ns" and math.abs(new.value - old.value) * COUNTED[new.name][2]
  return math.abs((new.change.ratio or 0) - 1) > NOTABLE * math.abs((entry.change.ratio or 1) - 1)
    and (most or math.huge) > NOTABLE * math.abs(entry.value - explained.base)
end

---@param explained pcrun.Explained
---@return string[]
---@return boolean is_of_system whether the kernel has had more or less to do
local function counts_that_changed(explained)
  local old, new, found, is_of_system =
    counts_of(explained.old), counts_of(explained.new), {}, false
  for _, name in ipairs(tables.keys(new)) do
    if old[name] and accounts_for(explained, old[name], new[name]) then
      table.insert(
        found,
        name == "instructions" and 1 or #found + 1,
        of_count(old[name], new[name])
      )
      is_of_system = is_of_system or name == "page-faults"
    end
  end
  local kernel = explained.entry.unit == "ns" and explained.new.explanation.kernel
  local change = kernel and verdict.direction(kernel.change) and kernel.change.value or 0
  if explained.direction and change / (explained.entry.value - explained.base) > NOTABLE then
    local amount = numbers.quantity(math.abs(change), "ns")
    table.insert(found, ("%s %s system time"):format(amount, change > 0 and "more" or "less"))
    is_of_system = true
  end
  return found, is_of_system
end

---@param explained pcrun.Explained
---@param has_other_cause boolean whether the kernel's work has changed
---@return string?
local function of_code(explained, has_other_cause)
  local found, count = explained.new.explanation.code, counts_of(explained.new).instructions
  local name = found and short(found.symbol)
  if not found or found.is_same and count and verdict.direction(count.change) then
    return nil
  elseif of_inlining(found) then
    return first_cause(explained) and of_inlining(found) .. "." or nil
  elseif not explained.direction then
    return nil
  elseif not found.is_same then
    local advice = not count and "; --simulate counts how many run" or ""
    local size = (", from %d instructions to %d"):format(found.before, found.after)
    size = found.before ~= found.after and size or ""
    name = found.holds and ("%s, which inlines %s,"):format(name, short(found.holds)) or name
    return ("The code of %s has changed%s%s."):format(name, size, advice)
  elseif found.is_all_same and found.has_moved and not has_other_cause then
    return "Both builds run the same instructions, at other addresses: unless their data differ,"
      .. " this is placement. For sources, --processes 16 averages it out."
  end
  local text = "%s has the same instructions in both builds, so it runs more or less often,"
    .. " or on other data%s."
  return text:format(name, found.has_moved and ", or its new address matters" or "")
end

---How a case differs and where; and then, if anything is known of it, what kind of change it is.
---@param explained pcrun.Explained
---@return string
---@return string?
function verdict.sentences(explained)
  local opening = table.concat({ of_difference(explained), of_causes(explained) }, " ")
  local kinds, counts, is_of_system = {}, counts_that_changed(explained)
  if counts[1] then
    local last = #counts > 1 and " and " .. table.remove(counts) or ""
    kinds[1] = ("An iteration has %s%s."):format(table.concat(counts, ", "), last)
  end
  if not of_unseen(explained) then
    kinds[#kinds + 1] = of_code(explained, is_of_system)
  end
  return opening, kinds[1] and table.concat(kinds, " ")
end

return verdict
