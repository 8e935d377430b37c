-- A function's loops: the sets of instructions that can each reach all the others. A jump backwards
-- is not enough, since compilers put rare paths at the end and jump back from them.

local tables = require "pcrun.base.tables"

local loops = {}

---What follows a call of one of these belongs to another path.
local NEVER_RETURN = {
  "^abort%f[@\0]",
  "^_?exit%f[@\0]",
  "^_*longjmp",
  "^__assert_fail",
  "^__stack_chk_fail",
  "^__cxa_r?e?throw",
  "^_Unwind_Resume",
  "^std::__throw_",
  "^core::panicking::",
}

---Instructions that are entered at the first and left at the last.
---@class pcrun.Block
---@field first integer
---@field last integer
---@field next pcrun.Block[]
---@field from pcrun.Block[]

---@param instruction pcrun.Instruction
---@return boolean
local function goes_on(instruction)
  local callee = instruction.flow == "call" and instruction.callee
  for _, pattern in ipairs(NEVER_RETURN) do
    if callee and callee:find(pattern) then
      return false
    end
  end
  return instruction.flow ~= "jump" and instruction.flow ~= "stop"
end

---@param from pcrun.Block
---@param to pcrun.Block?
local function link(from, to)
  if to then
    table.insert(from.next, to)
    table.insert(to.from, from)
  end
end

---Padding that nothing leads to is in no block.
---@param instructions pcrun.Instruction[]
---@return pcrun.Block[]
---@return table<integer, pcrun.Block> by the `within` of its first
local function split(instructions)
  local blocks, starting, is_open, is_reached = {}, {}, false, true
  for index, instruction in ipairs(instructions) do
    if is_reached or instruction.is_target or instruction.flow ~= "padding" then
      if instruction.is_target or not is_open then
        table.insert(blocks, { first = index, next = {}, from = {} })
        starting[instruction.within] = blocks[#blocks]
      end
      blocks[#blocks].last = index
      is_reached = goes_on(instruction)
      is_open = is_reached and instruction.flow ~= "branch"
    end
  end
  return blocks, starting
end

---@param instructions pcrun.Instruction[]
---@return pcrun.Block[]
---@return boolean is_whole unless it is not known where some jumps lead
local function blocks_of(instructions)
  local blocks, starting = split(instructions)
  local indirect = {}
  for index, block in ipairs(blocks) do
    local last = instructions[block.last]
    link(block, goes_on(last) and blocks[index + 1] or nil)
    link(block, last.flow ~= "call" and starting[last.target] or nil)
    -- A jump through one fixed pointer is a tail call.
    if last.flow == "jump" and not (last.target or last.callee or last.operands:find "rip") then
      table.insert(indirect, block)
    end
  end
  -- A lone switch leads to the blocks that nothing else does. Among several, a guess would invent
  -- loops.
  for index = 2, #indirect == 1 and #blocks or 0 do
    link(indirect[1], not blocks[index].from[1] and blocks[index] or nil)
  end
  return blocks, #indirect <= 1
end

---The strongly connected sets that have a cycle, by Tarjan's method.
---@param blocks pcrun.Block[]
---@return pcrun.Block[][] each in order of address, as the list is
local function cycles_among(blocks)
  local is_among, order, lowest, is_placed = tables.positions(blocks), {}, {}, {}
  local stack, count, found = {}, 0, {}
  local function visit(block)
    count = count + 1
    order[block], lowest[block] = count, count
    table.insert(stack, block)
    for _, to in ipairs(block.next) do
      if is_among[to] and not order[to] then
        visit(to)
      end
      if is_among[to] and not is_placed[to] then
        lowest[block] = math.min(lowest[block], lowest[to])
      end
    end
    local set = {}
    while lowest[block] == order[block] and not is_placed[block] do
      table.insert(set, table.remove(stack))
      is_placed[set[#set]] = true
    end
    if set[2] or set[1] and tables.positions(block.next)[block] then
      table.sort(set, function(a, b)
        return a.first < b.first
      end)
      table.insert(found, set)
    end
  end
  for _, block in ipairs(blocks) do
    if not order[block] then
      visit(block)
    end
  end
  table.sort(found, function(a, b)
    return a[1].first < b[1].first
  end)
  return found
end

---@param set pcrun.Block[]
---@return pcrun.Block[] those where it is entered
local function entries_of(set)
  local is_inside = tables.positions(set)
  local entries = tables.filter(set, function(block)
    return block.first == 1
      or #tables.filter(block.from, function(from)
          return not is_inside[from]
        end)
        > 0
  end)
  return entries[1] and entries or { set[1] }
end

---Sets each instruction's `loop`.
---@param instructions pcrun.Instruction[] all of one function's
---@return pcrun.Loop[] without their figures
---@return boolean is_whole
function loops.mark(instructions)
  local found = {}
  local function search(blocks, parent, depth)
    for _, set in ipairs(cycles_among(blocks)) do
      local entries = entries_of(set)
      local head = instructions[entries[1].first].within
      table.insert(found, { head = head, parent = parent, depth = depth })
      for _, block in ipairs(set) do
        for index = block.first, block.last do
          instructions[index].loop = #found
        end
      end
      -- Whatever still goes round without passing an entry is a loop inside this one.
      local is_entry = tables.positions(entries)
      local rest = tables.filter(set, function(block)
        return not is_entry[block]
      end)
      search(rest, #found, depth + 1)
    end
  end
  local blocks, is_whole = blocks_of(instructions)
  search(blocks, nil, 1)
  return found, is_whole
end

return loops
