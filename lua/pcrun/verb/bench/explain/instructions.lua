-- Whether two builds ran the same instructions, and at the same addresses.

local core = require "pcrun.core"
local elf = require "pcrun.measure.elf"
local names = require "pcrun.verb.bench.explain.names"
local objdump = require "pcrun.measure.objdump"
local symbol = require "pcrun.profile.symbol"
local tables = require "pcrun.base.tables"

local instructions = {}

-- A function with less of the samples than this, with what it called, is not compared.
local LEAST_SHARE, MOST_FUNCTIONS = 0.005, 64

---@class pcrun.Compiled
---@field path string
---@field start integer an offset

---The functions that ran from files that the other build did not.
---@param profile pcrun.Profile
---@param model pcrun.Model
---@param other pcrun.Profile
---@return table<string, pcrun.Compiled> by name
---@return string[] names of those that matter, the hottest first
local function functions_of(profile, model, other)
  local is_shared, found = tables.positions(tables.column(other:by "object", "name")), {}
  for number = 1, model.core:count "locations" do
    local location = model.locations[number]
    local holder = model:holder(location.frame)
    if not is_shared[holder.object] then
      found[holder.name] = { path = holder.object, start = location.offset - location.within }
    end
  end
  return found,
    tables.map(profile:by "function", function(row)
      return found[row.name] and (row.total or row).share >= LEAST_SHARE and row.name or nil
    end)
end

---What an instruction does, without what depends on where things lie.
---@param each pcrun.Disassembled
---@param numbers table<integer, integer> of the function's instructions, by address
---@param name_at fun(address: integer): string
---@return string
local function meaning(each, numbers, name_at)
  local operands = each.operands:gsub("%-?0x%x+%(%%rip%)", "(%%rip)"):gsub("# %x+", "#")
  local target = each.destination and (numbers[each.destination] or name_at(each.destination))
  return ("%s %s %s"):format(each.mnemonic, operands, target or "")
end

---A function's instructions, without their padding.
---@class pcrun.FunctionCode
---@field text string
---@field count integer
---@field addresses string
---@field calls table<string, true> the functions that it calls or jumps to
---@field inlines table<string, true>

---@param symbols any
---@param compiled pcrun.Compiled?
---@return pcrun.FunctionCode?
local function read(symbols, compiled)
  local file = compiled and elf.open(compiled.path)
  local first = compiled and file and file.arch and file:address_of(compiled.start)
  if not (compiled and file and first) then
    return nil
  end
  local function find(offset)
    return assert(symbols:find(file.identity, offset))
  end
  local size = elf.function_end(find, compiled.start) - compiled.start
  local real, numbers = {}, {}
  for _, each in ipairs(objdump.read(compiled.path, file.arch, first, first + size) or {}) do
    numbers[each.address] = #real + 1
    if each.flow ~= "padding" then
      table.insert(real, each)
    end
  end
  local found = { count = #real, calls = {}, inlines = {} }
  local function callee_at(address)
    local callee = find(file:offset_of(address) or 0)
    found.calls[names.as_called(callee)] = true
    return callee.name
  end
  found.text = table.concat(
    tables.map(real, function(each)
      for _, frame in ipairs(find(file:offset_of(each.address)).frames) do
        found.inlines[symbol.plain(frame.name)] = true
      end
      return meaning(each, numbers, callee_at)
    end),
    "\n"
  )
  found.addresses = table.concat(tables.column(real, "address"), " ")
  return real[1] and found
end

---@param own pcrun.FunctionCode
---@param other pcrun.FunctionCode
---@return string? a function that the one only calls, and the other has inlined at least once
local function only_called_in(own, other)
  return tables.filter(tables.keys(own.calls), function(name)
    return other.inlines[name] and not own.inlines[name]
  end)[1]
end

---@class pcrun.CodeChange
---@field symbol string the function that holds the cause
---@field holds string? the cause, if that is inlined in it
---@field before integer its instructions
---@field after integer
---@field is_same boolean
---@field has_moved boolean? only where it is the same
---@field is_all_same boolean? so is every other function that ran
---@field not_inlined string? a function that it no longer inlines
---@field inlined string? one that it now does

---@param name string
---@param before pcrun.FunctionCode
---@param after pcrun.FunctionCode
---@return pcrun.CodeChange
local function change_of(name, before, after)
  local found = { symbol = name, before = before.count, after = after.count }
  found.is_same = before.text == after.text
  found.has_moved = found.is_same and before.addresses ~= after.addresses or nil
  found.not_inlined, found.inlined = only_called_in(after, before), only_called_in(before, after)
  return found
end

---@param division pcrun.Division
---@param holder string? the function that holds the first cause, or else the hottest to differ
---@return pcrun.CodeChange? nil where the two ran the same files, or nothing can be said
function instructions.compare(division, holder)
  local old, new = division.cases[1].profile, division.cases[2].profile
  local in_old, old_names = functions_of(old, division.models[1], new)
  local in_new, new_names = functions_of(new, division.models[2], old)
  local symbols <close> = core.symbols {}
  local function compare(name)
    local before, after = read(symbols, in_old[name]), read(symbols, in_new[name])
    return before and after and change_of(name, before, after)
  end
  local found = compare(holder or new_names[1])
  if holder and not found or found and not found.is_same then
    return found
  end
  local all = tables.distinct(tables.append({}, new_names, old_names))
  local is_all_same, has_moved = #all <= MOST_FUNCTIONS, nil
  for _, name in ipairs(table.move(all, 1, MOST_FUNCTIONS, 1, {})) do
    local other = compare(name)
    is_all_same, has_moved =
      is_all_same and other and other.is_same, has_moved or other and other.has_moved
    if holder and not is_all_same then
      return found
    elseif other and not other.is_same then
      return other
    end
  end
  return found
      and is_all_same
      and tables.merge(found, { is_all_same = true, has_moved = has_moved })
    or nil
end

return instructions
