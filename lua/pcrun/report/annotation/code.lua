-- All the instructions of one function in a binary, with their lines and where they lead.

local binaries = require "pcrun.report.annotation.binaries"
local elf = require "pcrun.measure.elf"
local objdump = require "pcrun.measure.objdump"

local code = {}

---Without a build id, all that can be checked is that the samples still fit.
---@param binary pcrun.Binary
---@param find pcrun.Lookup
---@param rows pcrun.Row[]
---@param instructions pcrun.Instruction[]?
local function check_fit(binary, find, rows, instructions)
  local starts = {}
  for _, instruction in ipairs(instructions or {}) do
    starts[instruction.offset] = true
  end
  for _, row in ipairs(rows) do
    local found = find(row.offset)
    local is_same = found.name == row.symbol and found.start == row.offset - row.within
    if not is_same or found.line ~= row.line or instructions and not starts[row.offset] then
      binaries.refuse(binary.path, ("it has no build id, and other code at %s"):format(row.name))
    end
  end
end

---objdump names a stripped function after whatever symbol comes before it, so the name is ours.
---@param find pcrun.Lookup
---@param offset integer
---@return string
local function name_at(find, offset)
  local found = find(offset)
  return found.start == offset and found.name
    or ("%s+0x%x"):format(found.name, offset - found.start)
end

---@param binary pcrun.Binary
---@param symbols any
---@param rows pcrun.Row[] the function's sampled instructions, in order
---@param is_intel boolean?
---@return pcrun.Instruction[]? without their figures
---@return string? problem
function code.read(binary, symbols, rows, is_intel)
  local file = binary.file
  local function find(offset)
    return assert(symbols:find(file.identity, offset))
  end
  if not binary.build_id then
    check_fit(binary, find, rows)
  end
  local start = rows[1].offset - rows[1].within
  local first, size = file:address_of(start), elf.function_end(find, rows[#rows].offset) - start
  if not (first and file:address_of(rows[#rows].offset)) then
    return nil, ("%s does not hold its code, as a debug file does not"):format(binary.path)
  end
  local listed, problem =
    objdump.read(binary.path, assert(file.arch), first, first + size, is_intel)
  if not listed then
    return nil, problem
  end

  local instructions, is_target = {}, {}
  for index, each in ipairs(listed) do
    local within, to = each.address - first, each.destination
    local instruction = { offset = start + within, within = within, address = each.address }
    instruction.mnemonic, instruction.operands = each.mnemonic, each.operands
    instruction.flow, instruction.frames = each.flow, find(start + within).frames
    if to and each.flow ~= "call" and to >= first and to < first + size then
      instruction.target, is_target[to - first] = to - first, true
    elseif to then
      local offset = file:offset_of(to)
      instruction.callee = offset and name_at(find, offset) or ("0x%x"):format(to)
    end
    instructions[index] = instruction
  end
  for _, instruction in ipairs(instructions) do
    instruction.is_target = is_target[instruction.within]
  end
  if not binary.build_id then
    check_fit(binary, find, rows, instructions)
  end
  return instructions
end

return code
