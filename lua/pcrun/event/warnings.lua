-- Notes on events and formulas that are valid, but may not mean what their writer did.

local tables = require "pcrun.base.tables"

local warnings = {}

local ARITHMETIC = tables.positions { "+", "-", "*", "/", "%", "negate" }

---@param word string "r" and hex digits
---@return string? warning if they are all letters, as in "read"
function warnings.of_raw_code(word)
  if word:find "%d" then
    return nil
  end
  local text = "'%s' is taken for the raw event 0x%s; if that is meant, write r0%s"
  return text:format(word, word:sub(2):lower(), word:sub(2):lower())
end

---@param tree pcrun.Tree
---@return boolean
local function computes_with_number(tree)
  if type(tree) ~= "table" then
    return type(tree) == "number"
  end
  return ARITHMETIC[tree.operator] ~= nil and tables.filter(tree, computes_with_number)[1] ~= nil
end

---@param tree pcrun.Tree
---@return boolean
local function is_constant(tree)
  if type(tree) ~= "table" then
    return type(tree) == "number"
  end
  -- From the right, since a long formula is deep on its left.
  for index = #tree, 1, -1 do
    if not is_constant(tree[index]) then
      return false
    end
  end
  return true
end

---@param operand pcrun.Tree
---@return boolean
local function is_no_truth_value(operand)
  local is_number = operand ~= 0 and operand ~= 1 and computes_with_number(operand)
  return is_number or type(operand) == "table" and is_constant(operand)
end

---Exclusive or is for truth values. Since it binds loosely, "a / 2^20" gives it "a / 2" and 20.
---@param tree pcrun.Tree
---@return boolean
local function looks_like_a_power(tree)
  if type(tree) ~= "table" then
    return false
  end
  for _, operand in ipairs(tree) do
    if tree.operator == "^" and is_no_truth_value(operand) or looks_like_a_power(operand) then
      return true
    end
  end
  return false
end

---Reports keep perf's words for this share, which on AMD say too much.
---@param events pcrun.Event[]
---@param pmus pcrun.Pmus?
---@return string?
local function of_dtlb(events, pmus)
  local counted = {}
  for _, event in ipairs(events) do
    counted[(event.generic or ""):lower()] = true
  end
  if not (counted["dtlb-loads"] and counted["dtlb-load-misses"]) then
    return nil
  end
  pmus = pmus or require("pcrun.event.pmus").at()
  if require("pcrun.event.metric.builtin").is_amd(pmus) then
    return "on this CPU dTLB-loads are only the second-level look-ups, so a share of them is not"
      .. " of all accesses; dtlb-miss-rate is"
  end
end

---@param events pcrun.Event[]
---@param metrics pcrun.Metric[]
---@param pmus pcrun.Pmus? by default this machine's
---@return string[]
function warnings.of(events, metrics, pmus)
  local found = { (of_dtlb(events, pmus)) }
  for _, event in ipairs(events) do
    if event.warning then
      table.insert(found, event.warning)
    end
  end
  for _, metric in ipairs(metrics) do
    for _, each in ipairs(tables.append({ metric }, metric.nested)) do
      if not each.is_vendors and looks_like_a_power(each.formula.tree) then
        local text = "%s: '^' in '%s' is exclusive or, as in perf, and gives 0 or 1; for a power,"
          .. " multiply or write the number, as 1048576 for 2^20"
        table.insert(found, text:format(each.name, each.formula.text))
      end
    end
  end
  return tables.distinct(found)
end

return warnings
