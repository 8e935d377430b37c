-- Puts one function's samples onto its instructions, and sums them by line and by loop.

local choose = require "pcrun.report.annotation.choose"
local code = require "pcrun.report.annotation.code"
local loops = require "pcrun.report.annotation.loops"
local sources = require "pcrun.report.annotation.sources"
local tables = require "pcrun.base.tables"

local join = {}

---@class pcrun.Joining
---@field profile pcrun.Profile
---@field options pcrun.AnnotateOptions
---@field weight integer that shares are taken of
---@field symbols any
---@field find_binary pcrun.BinaryFinder

---@param sum table
---@param part { samples: integer?, weight: integer? }
local function add(sum, part)
  sum.samples = (sum.samples or 0) + (part.samples or 0)
  sum.weight = (sum.weight or 0) + (part.weight or 0)
end

---@param joining pcrun.Joining
---@param candidate pcrun.Candidate
---@return pcrun.Binary?
---@return string? problem
function join.binary_of(joining, candidate)
  local holder = candidate.holder
  if holder.offset == 0 and holder.object:find "^/" then
    return nil, "the profile does not say which of its instructions ran"
  end
  return joining.find_binary(holder.object, holder.build_id)
end

---@param row pcrun.Row
---@return table
local function as_sampled(row)
  local frame = { name = row.inlined or row.symbol, file = row.file, line = row.line }
  return { offset = row.offset, within = row.within, frames = { frame } }
end

---A sample inside an instruction belongs to it: some code jumps over a `lock` prefix.
---@param instructions pcrun.Instruction[]
---@param rows pcrun.Row[]
local function place_samples(instructions, rows)
  local at = 1
  for _, row in ipairs(rows) do
    while instructions[at + 1] and instructions[at + 1].within <= row.within do
      at = at + 1
    end
    add(instructions[at], row)
  end
end

---The instructions of the inlined functions, whose frames then end at those functions.
---@param instructions pcrun.Instruction[]
---@param keys table<string, boolean>
---@return pcrun.Instruction[]
---@return string[] names
local function stretches_of(instructions, keys)
  local kept, names, skipped = {}, {}, nil
  for _, instruction in ipairs(instructions) do
    local frames = instruction.frames
    local depth = #frames
    while depth > 0 and not keys[choose.key(frames[depth].name, frames[depth].defined_in)] do
      depth = depth - 1
    end
    if depth > 0 then
      instruction.frames = table.move(frames, 1, depth, 1, {})
      table.insert(names, frames[depth].name)
    end
    -- One with samples stays even if its debug file has gone since.
    if depth > 0 or instruction.weight then
      instruction.skipped, skipped = skipped, nil
      table.insert(kept, instruction)
    else
      skipped = (skipped or 0) + 1
    end
  end
  return kept, tables.distinct(names)
end

---@param instructions pcrun.Instruction[]
---@return string?
local function commonest_file(instructions)
  local counts, best = {}, nil
  for _, instruction in ipairs(instructions) do
    local file = instruction.frames[#instruction.frames].file
    if file then
      counts[file] = (counts[file] or 0) + 1
      best = counts[file] > (counts[best] or 0) and file or best
    end
  end
  return best
end

---Instructions with no line share one entry, which comes last.
---@param instructions pcrun.Instruction[]
---@return pcrun.AnnotatedLine[]
local function lines_of(instructions)
  local by_place = {}
  for _, instruction in ipairs(instructions) do
    local own = instruction.frames[#instruction.frames]
    local key = own.file and ("a%s %10d"):format(own.file, own.line) or "b"
    by_place[key] = by_place[key] or tables.merge({}, own)
    add(by_place[key], instruction)
  end
  return tables.map(tables.keys(by_place), function(key)
    return by_place[key]
  end)
end

---@param annotated pcrun.Annotated
---@param whole integer
local function tally(annotated, whole)
  for _, instruction in ipairs(annotated.instructions) do
    add(annotated, instruction)
    local loop = annotated.loops[instruction.loop]
    while loop do
      add(loop, instruction)
      loop = annotated.loops[loop.parent]
    end
  end
  local all = tables.append({ annotated }, annotated.instructions, annotated.lines, annotated.loops)
  for _, each in ipairs(all) do
    add(each, {})
    each.share, each.function_share = each.weight / whole, each.weight / annotated.weight
  end
end

---@param joining pcrun.Joining
---@param candidate pcrun.Candidate
---@param annotated pcrun.Annotated
---@param binary pcrun.Binary
local function add_code(joining, candidate, annotated, binary)
  local is_whole
  annotated.loops, is_whole = loops.mark(annotated.instructions)
  if not is_whole then
    local text = "its indirect jumps are not followed, so loops and their shares may be incomplete"
    table.insert(annotated.notes, text)
  end
  if candidate.inlined then
    local names
    annotated.instructions, names = stretches_of(annotated.instructions, candidate.inlined)
    annotated.name = #names == 1 and names[1] or annotated.name
  end
  if not binary.build_id then
    local text = "%s has no build id, so pcrun cannot be sure that it is the file that ran"
    table.insert(annotated.notes, text:format(binary.path))
  end
  annotated.file = commonest_file(annotated.instructions)
  -- A copy of the binary is newer than its code.
  local date = joining.profile.date or binary.modified
  local built = date < binary.modified and date or binary.modified
  sources.fill(annotated, tables.listed(joining.options.source), built)
end

---@param joining pcrun.Joining
---@param candidate pcrun.Candidate
---@return pcrun.Annotated
function join.annotated(joining, candidate)
  local holder, instructions = candidate.holder, nil
  local binary, problem = join.binary_of(joining, candidate)
  if binary then
    instructions, problem =
      code.read(binary, joining.symbols, candidate.rows, joining.options.intel)
  end
  local annotated = {
    name = candidate.name,
    inlined_in = candidate.inlined and holder.symbol,
    object = holder.object,
    build_id = holder.build_id,
    defined_in = holder.defined_in,
    problem = problem,
    notes = {},
    instructions = instructions or tables.map(candidate.rows, as_sampled),
    loops = {},
  } --[[@as any]]
  place_samples(annotated.instructions, candidate.rows)
  if binary and instructions then
    add_code(joining, candidate, annotated, binary)
  end
  annotated.lines = instructions and lines_of(annotated.instructions) or {}
  tally(annotated, joining.weight)
  return annotated
end

return join
