-- Whether two builds ran the same instructions, and at the same addresses.

local core = require "pcrun.core"
local elf = require "pcrun.measure.elf"
local function_names = require "pcrun.base.function-names"
local names = require "pcrun.verb.bench.explain.names"
local objdump = require "pcrun.measure.objdump"
local symbol = require "pcrun.profile.symbol"
local tables = require "pcrun.base.tables"

local instructions = {}

-- A function with less of the samples than this, with what it called, is not compared.
local LEAST_SHARE, MOST_FUNCTIONS = 0.005, 128

-- In bytes. A file with more code takes too long to search for callers.
local MOST_CODE = 8 << 20

---@class pcrun.Compiled
---@field path string
---@field start integer an offset
---@field has_namesake boolean? such as a static function of another file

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
    -- An exact profile's callers may be at no instruction.
    if not is_shared[holder.object] and location.offset > 0 then
      local start = location.offset - location.within
      local known = found[holder.name] or { path = holder.object, start = start }
      known.has_namesake = known.has_namesake or known.start ~= start or known.path ~= holder.object
      found[holder.name] = known
    end
  end
  return found,
    tables.map(profile:by "function", function(row)
      return found[row.name] and (row.total or row).share >= LEAST_SHARE and row.name or nil
    end)
end

---@param path string
---@return pcrun.ElfFile?
---@return table<integer|string, pcrun.Disassembled[]>?
local function ways_in(path)
  local file = elf.open(path)
  return file,
    file and file.arch and file:code_size() <= MOST_CODE and objdump.ways_in(path, file.arch) or nil
end

---Adds the callers that stacks do not show, though they may decide how much work there is: those
---that left by a tail call, and those beyond the part of the stack that was copied.
---@param symbols any
---@param profile pcrun.Profile
---@param found table<string, pcrun.Compiled>
---@param hot string[]
---@return boolean is_whole
local function add_hidden_callers(symbols, profile, found, hot)
  local is_hot = tables.positions(hot)
  local pending = tables.filter(profile:by "function", function(row)
    return (row.total or row).share >= LEAST_SHARE
  end)
  local paths = tables.map(hot, function(name)
    return found[name].path
  end)
  for _, path in ipairs(tables.distinct(paths)) do
    local file, ways = ways_in(path)
    if not (file and ways) then
      return false
    end
    for _, callee in ipairs(pending) do
      local own, callers, has_seen_caller = found[callee.name], {}, false
      local direct = own and own.path == path and ways[file:address_of(own.start)] or nil
      for _, way in ipairs(tables.append({}, direct, ways[names.as_called(callee)])) do
        local caller = assert(symbols:find(file.identity, file:offset_of(way.address)))
        caller.has_left = way.flow ~= "call"
        has_seen_caller = has_seen_caller or is_hot[caller.name] and caller.name ~= callee.name
        table.insert(callers, caller)
      end
      for _, caller in ipairs(callers) do
        if not is_hot[caller.name] and (caller.has_left or own and not has_seen_caller) then
          found[caller.name], is_hot[caller.name] = { path = path, start = caller.start }, 0
          hot[#hot + 1], pending[#pending + 1] = caller.name, caller
        end
      end
    end
  end
  return true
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
  local file = compiled and not compiled.has_namesake and elf.open(compiled.path)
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
        found.inlines[function_names.plain(frame.name)] = true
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
  local found = { symbol = function_names.plain(name), before = before.count, after = after.count }
  found.is_same = before.text == after.text
  found.has_moved = found.is_same and before.addresses ~= after.addresses or nil
  found.not_inlined, found.inlined = only_called_in(after, before), only_called_in(before, after)
  return found
end

---A function, or else the hottest copy of it, which the compiler may have named anew.
---@param name string
---@param found table<string, pcrun.Compiled>
---@param hot string[]
---@return pcrun.Compiled?
local function copy_of(name, found, hot)
  return found[name]
    or found[tables.filter(hot, function(each)
      return function_names.plain(each) == function_names.plain(name)
    end)[1]]
end

---@param division pcrun.Division
---@param holder string? the function that holds the first cause, or else the hottest to differ
---@return pcrun.CodeChange? nil where the two ran the same files, or nothing can be said
function instructions.compare(division, holder)
  local old, new = division.cases[1].profile, division.cases[2].profile
  local in_old, old_names = functions_of(old, division.models[1], new)
  local in_new, new_names = functions_of(new, division.models[2], old)
  local symbols <close> = core.symbols {}
  local compared, has_moved = {}, nil
  local function compare(name)
    local before = read(symbols, copy_of(name, in_old, old_names))
    local after = read(symbols, copy_of(name, in_new, new_names))
    compared[name] = before and after and change_of(name, before, after) or false
    has_moved = has_moved or compared[name] and compared[name].has_moved or nil
    return compared[name]
  end
  ---@return boolean
  ---@return pcrun.CodeChange? differing
  local function are_all_same()
    local all = tables.distinct(tables.append({}, new_names, old_names))
    for _, name in ipairs(table.move(all, 1, MOST_FUNCTIONS, 1, {})) do
      local each = compared[name] or compare(name)
      if not (each and each.is_same) then
        return false, each or nil
      end
    end
    return #all <= MOST_FUNCTIONS
  end

  local found = compare(holder or new_names[1] or "")
  if found and found.is_same then
    local is_all_same, differing = are_all_same()
    -- The search for hidden callers is slow, and so comes last.
    if
      is_all_same
      and add_hidden_callers(symbols, old, in_old, old_names)
      and add_hidden_callers(symbols, new, in_new, new_names)
      and are_all_same()
    then
      return tables.merge(found, { is_all_same = true, has_moved = has_moved })
    end
    -- That a function is the same says nothing unless it is the cause.
    found = holder and found or differing
  end
  return found and not symbol.is_offset(found.symbol) and found or nil
end

return instructions
