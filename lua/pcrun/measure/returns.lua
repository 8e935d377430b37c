-- The instructions by which functions return, as places for probes.

local core = require "pcrun.core"
local elf = require "pcrun.measure.elf"
local objdump = require "pcrun.measure.objdump"

---@param path string
---@param entries pcrun.FunctionEntry[]
---@return integer[]? offsets unless some returns may happen elsewhere
---@return string? why not
return function(path, entries)
  local file, offsets = elf.open(path), {}
  if not (file and file.arch) then
    return nil, "its instructions cannot be read"
  end
  local symbols <close> = core.symbols {}
  local function find(offset)
    return assert(symbols:find(file.identity, offset))
  end
  for _, entry in ipairs(entries) do
    -- The function, and then the cold parts that it jumps to.
    local parts, is_part = { entry.offset }, { [entry.offset] = true }
    for _, start in ipairs(parts) do
      local first = assert(file:address_of(start))
      local past = first + elf.function_end(find, start) - start
      local code, problem = objdump.read(path, file.arch, first, past)
      if not code then
        return nil, problem
      end
      for _, each in ipairs(code) do
        local is_jump = each.flow == "jump" or each.flow == "branch"
        local offset = is_jump and each.destination and file:offset_of(each.destination)
        local target = offset and find(offset) or { name = "" }
        local is_switch = each.mnemonic:find "^notrack"
        if each.mnemonic:find "%f[%a]ret" then
          table.insert(offsets, file:offset_of(each.address))
        elseif target.name:find "%.cold" and not is_part[target.start] then
          parts[#parts + 1], is_part[target.start] = target.start, true
        elseif is_jump and not is_switch and not is_part[target.start or false] then
          return nil, "it may end in a jump to another function"
        end
      end
    end
  end
  if not offsets[1] then
    return nil, "it has no instruction that returns"
  end
  return offsets
end
