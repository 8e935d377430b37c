-- The samples of two builds, placed in functions and lines that mean the same in both.

local lines = require "pcrun.verb.bench.explain.lines"
local names = require "pcrun.verb.bench.explain.names"

local code = {}

---A line of a function, in one build.
---@class pcrun.Spot
---@field within pcrun.MatchedFunction
---@field file string?
---@field line integer?
---@field around pcrun.Spot? where it is inlined

---@class pcrun.CodePart: pcrun.Part
---@field spot pcrun.Spot the innermost at the instruction
---@field origin pcrun.Spot the innermost that is the user's own
---@field called pcrun.Function? by that, if the instruction is in another's code
---@field caller pcrun.MatchedFunction? of the function that holds the instruction

---How the source of one file changed.
---@class pcrun.FileChange
---@field old string
---@field new string
---@field hunks pcrun.Hunk[]

---@class pcrun.Code
---@field division pcrun.Division
---@field parts pcrun.CodePart[]
---@field is_holder table<string, true> by key, the functions that either build has a copy of
---@field diffs pcrun.FileChange[]
---@field package files table<string, string[]> by function and side, where most of its cost is
---@field package costs table<string, table<integer, number>[]> likewise, by line of that file
---@field package maps table<string, pcrun.LineMap>
local Code = {}
Code.__index = Code

---@param model pcrun.Model
---@param functions pcrun.MatchedFunction[]
---@return table<integer, pcrun.Spot> by frame
local function spots_of(model, functions)
  local function make(spots, number)
    local frame = model.frames[number]
    spots[number] = { within = functions[frame["function"]], file = frame.file, line = frame.line }
    spots[number].around = frame.inlined_at and spots[frame.inlined_at]
    return spots[number]
  end
  return setmetatable({}, { __index = make })
end

---@param spot pcrun.Spot
---@return pcrun.Spot
function code.outermost(spot)
  return spot.around and code.outermost(spot.around) or spot
end

---@package
---@param spot pcrun.Spot
---@param part pcrun.CodePart
---@param by_file table
function Code:add_cost(spot, part, by_file)
  local key, side, cost = spot.within.key, part.side, self.division:cost(part)
  by_file[key] = by_file[key] or { {}, {} }
  local of_file = by_file[key][side][spot.file] or { total = 0, lines = {} }
  by_file[key][side][spot.file], of_file.total = of_file, of_file.total + cost
  of_file.lines[spot.line] = (of_file.lines[spot.line] or 0) + cost

  self.files[key], self.costs[key] = self.files[key] or {}, self.costs[key] or { {}, {} }
  local main = by_file[key][side][self.files[key][side]]
  if not main or of_file.total > main.total then
    self.files[key][side], self.costs[key][side] = spot.file, of_file.lines
  end
end

---The old and new files of each function that both builds have.
---@return string[][]
function Code:file_pairs()
  local found, seen = {}, {}
  for _, part in ipairs(self.parts) do
    for _, spot in ipairs { part.spot, part.origin } do
      local files = self.files[spot.within.key] or {}
      local key = files[1] and files[2] and table.concat(files, "\0")
      if key and not seen[key] then
        found[#found + 1], seen[key] = files, true
      end
    end
  end
  return found
end

---@param side integer
---@param file string?
---@param other string? the other side's, if that is known
---@return pcrun.FileChange?
function Code:diff_of(side, file, other)
  for _, diff in ipairs(self.diffs) do
    local files = { diff.old, diff.new }
    if files[side] == file and files[3 - side] == (other or files[3 - side]) then
      return diff
    end
  end
end

---@package
---@param spot pcrun.Spot one of the old build's, with a line
---@return string file
---@return integer line
---@return boolean? is_removed
function Code:in_new_build(spot)
  local key = spot.within.key
  local files = self.files[key]
  local new_file = spot.file == files[1] and files[2] or nil
  local diff = self:diff_of(1, spot.file, new_file)
  if diff then
    return diff.new, lines.by_diff(diff.hunks)(spot.line)
  elseif not new_file or spot.within.is_shared then
    return spot.file, spot.line
  end
  self.maps[key] = self.maps[key] or lines.by_cost(self.costs[key][1], self.costs[key][2])
  return new_file, self.maps[key](spot.line)
end

---The key and the first fields of a function's row.
---@param found pcrun.MatchedFunction
---@return string
---@return table
function code.function_row(found)
  return found.key, { name = found.name, object = found.object, defined_in = found.defined_in }
end

---The same for a line, which is given as the new build has it.
---@param spot pcrun.Spot
---@param side integer
---@return string
---@return table
function Code:line_row(spot, side)
  local file, line, is_removed = spot.file, spot.line, nil
  if file and side == 1 then
    file, line, is_removed = self:in_new_build(spot)
  end
  local key, row = code.function_row(spot.within)
  row.symbol, row.file, row.line, row.is_removed = row.name, file, line, is_removed or nil
  row.name = file and ("%s:%d"):format(file, line) or row.name
  return ("%s\0%s%s"):format(key, file and row.name, is_removed and " removed" or ""), row
end

---A function that one build inlines and the other calls has its cost in its own row in both.
---@param spot pcrun.Spot
---@return pcrun.MatchedFunction
function Code:holder(spot)
  return self.is_holder[spot.within.key] and spot.within or self:holder(assert(spot.around))
end

---@param division pcrun.Division
---@param diffs pcrun.FileChange[]?
---@return pcrun.Code
function code.new(division, diffs)
  local self = { division = division, diffs = diffs or {}, is_holder = {} }
  self.files, self.costs, self.maps = {}, {}, {}
  self.parts = division:parts { "instruction", "origin", "entry", "caller" }
  setmetatable(self, Code)
  local functions, spots, by_file = names.match(division.models), {}, {}
  for side, model in ipairs(division.models) do
    spots[side] = spots_of(model, functions[side])
  end
  for _, part in ipairs(self.parts) do
    local side, location, origin, entry, caller = part.side, table.unpack(part)
    local model = division.models[side]
    part.spot, part.origin = spots[side][model.locations[location].frame], spots[side][origin]
    part.called, part.caller = entry > 0 and model.functions[entry] or nil, functions[side][caller]
    self.is_holder[code.outermost(part.spot).within.key] = true
    if part.spot.file then
      self:add_cost(part.spot, part, by_file)
    end
    if part.origin.file and part.origin.within ~= part.spot.within then
      self:add_cost(part.origin, part, by_file)
    end
  end
  return self
end

return code
