-- Answers a formula's questions about the machine, and drops the branches that they rule out, so
-- that their events are never counted.

local arithmetic = require "pcrun.event.metric.arithmetic"
local constants = require "pcrun.event.metric.constants"
local declarations = require "pcrun.event.declarations"
local errors = require "pcrun.base.errors"
local resolve = require "pcrun.event.resolve"

local folding = {}

---Runs `action`, and gives the message of a mistake in the user's or the tables' text.
---@generic T
---@param action fun(...): T
---@param ... any
---@return T? outcome
---@return string? problem
function folding.attempt(action, ...)
  local ok, outcome = pcall(action, ...)
  if ok then
    return outcome
  elseif (errors.value_of(outcome) or {}).status ~= 1 then
    error(outcome, 0)
  end
  return nil, (tostring(outcome):gsub("^[^ ]-:%d+: ", "", 1))
end

---@param pmus pcrun.Pmus
---@param text string
---@param letters string?
---@return pcrun.Event? event nothing if the name is unknown
function folding.event(pmus, text, letters)
  local nodes = declarations.parse(text)
  if nodes[2] or nodes[1].kind ~= "event" then
    errors.raise("'%s' is not one event", text)
  end
  return (resolve.events(pmus, nodes[1] --[[@as pcrun.EventNode]], letters) or {})[1]
end

---@param pmus pcrun.Pmus
---@param tree table
---@return pcrun.Tree
local function answer(pmus, tree)
  if tree.operator == "#" then
    local value = constants[tree.subject](pmus.root)
      or errors.raise("sysfs does not give #%s on this machine", tree.subject)
    return type(value) == "number" and value + 0.0 or value
  elseif tree.operator == "has_event" then
    local event = folding.attempt(folding.event, pmus, tree.subject)
    return event and not event.unsupported and 1.0 or 0.0
  end
  local event = folding.event(pmus, tree.subject)
    or errors.raise("unknown event '%s' in source_count", tree.subject)
  -- An event that is not here stands in for its count, and so gives the metric its reason.
  return event.unsupported and tree.subject or math.max(#event.encodings, 1) + 0.0
end

---@param pmus pcrun.Pmus
---@param tree pcrun.Tree
---@param replace (fun(name: string): pcrun.Tree)? for each name that remains
---@param uses { machine_size: string? }? gets a constant that holds only for the whole machine
---@return pcrun.Tree
function folding.fold(pmus, tree, replace, uses)
  if type(tree) ~= "table" then
    return type(tree) == "string" and replace and replace(tree) or tree
  elseif tree.subject then
    local value = answer(pmus, tree)
    if uses and tree.operator == "#" and tree.subject:find "^num_" and value ~= 1 then
      uses.machine_size = "#" .. tree.subject
    end
    return folding.fold(pmus, value, replace, uses)
  end
  local folded, is_constant = { operator = tree.operator }, true
  for index, operand in ipairs(tree) do
    folded[index] = folding.fold(pmus, operand, replace, uses)
    is_constant = is_constant and type(folded[index]) == "number"
    if tree.operator == "if" and is_constant then
      return folding.fold(pmus, tree[folded[1] ~= 0 and 2 or 3], replace, uses)
    end
  end
  return is_constant and arithmetic.compile(folded, {}) {} or folded
end

---@param tree pcrun.Tree one that was folded
---@param text string? as it was written
---@return pcrun.Formula
function folding.formula(tree, text)
  local names, seen = {}, {}
  local function visit(part)
    if type(part) == "string" and not seen[part] then
      table.insert(names, part)
    elseif type(part) == "table" and not seen[part] then
      for _, operand in ipairs(part) do
        visit(operand)
      end
    end
    seen[part] = true
  end
  visit(tree)
  local answered = require("pcrun.event.metric.grammar").write(tree)
  return { text = text or answered, answered = answered, tree = tree, names = names }
end

return folding
