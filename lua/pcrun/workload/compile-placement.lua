-- Links a build's objects again with its functions at other addresses, for each fresh process.
-- Where a loop lies in a cache line or a page can change its speed by more than most edits do.

local cache = require "pcrun.workload.compile-cache"
local core = require "pcrun.core"
local files = require "pcrun.base.files"
local inputs = require "pcrun.workload.compile-inputs"
local tables = require "pcrun.base.tables"

local placement = {}

local PAGE, LINE, USUAL_ALIGNMENT = 4096, 64, 16
local SLOTS = LINE // USUAL_ALIGNMENT
-- All the gaps together stay near this, so that the code does not need many more pages.
local MOST_PADDING = 16 * PAGE

-- With INSERT, a script adds to the linker's own.
local SCRIPT = "SECTIONS {\n.text.placed : ALIGN(%d) {\n%s}\n} INSERT BEFORE .fini;\n"
local PIECE = '. = ALIGN(%d) + %d; *("%s")\n'

---A number from 0 to `count` - 1 that depends only on the words.
---@param count integer
---@param ... string|integer
---@return integer
local function draw(count, ...)
  -- The last bytes barely stir a digest, so it is taken twice.
  local digest = core.digest(core.digest(table.concat({ ... }, "\0")))
  return tonumber(digest:sub(1, 15), 16) % count
end

---@generic T: string|integer
---@param list T[]
---@param ... string|integer what decides the order
---@return T[]
local function shuffled(list, ...)
  local order = tables.append({}, list)
  for last = #order, 2, -1 do
    local other = draw(last, last, ...) + 1
    order[last], order[other] = order[other], order[last]
  end
  return order
end

---Where in a cache line a function starts. Its own alignment then rounds that up. Every four
---processes try all four usual places, so that few processes still give a fair mean.
---@param key string of the build and the seed
---@param section string
---@param process integer
---@return integer
local function offset_in_line(key, section, process)
  local slots = shuffled({ 1, 2, 3, 4 }, key, section, (process - 1) // SLOTS)
  local slot = slots[(process - 1) % SLOTS + 1]
  return slot * USUAL_ALIGNMENT - draw(USUAL_ALIGNMENT, key, section, process, "byte")
end

---@param sections string[]
---@param key string
---@param process integer
---@return string
local function script_for(sections, key, process)
  local widest_gap = math.max(LINE, math.min(PAGE, MOST_PADDING // #sections))
  local pieces = {}
  for index, section in ipairs(shuffled(sections, key, process)) do
    local lines = draw((index == 1 and PAGE or widest_gap) // LINE, key, section, process, "gap")
    pieces[index] =
      PIECE:format(LINE, lines * LINE + offset_in_line(key, section, process), section)
  end
  return SCRIPT:format(PAGE, table.concat(pieces))
end

---Each compiled function has a section. Assembly and prebuilt objects move as one, in `.text`.
---@param map string a linker's
---@return string[]
local function sections_in(map)
  local sections = { ".text" }
  for name in map:gmatch "[%s(](%.text%.[%w_.$\128-\255]+)%f[%s)]" do
    table.insert(sections, name)
  end
  table.sort(sections)
  return tables.distinct(sections)
end

---@param build pcrun.Build
---@param stem string
---@param step string[]
---@return string? problem
local function link(build, stem, step)
  local arguments = build:link_arguments(stem, step)
  local linker = (" " .. table.concat(arguments, " ")):match ".* %-fuse%-ld=(%S+)"
  if linker == "gold" or linker == "mold" then
    table.insert(arguments, "-fuse-ld=bfd") -- those two lack INSERT
  end
  local trace, said = build.compiler:run(arguments)
  if not trace then
    return said:match "[^\n]*"
  end
  local built = core.file_status(stem .. ".so").modified
  local changed = cache.changed_since(inputs.of_trace(build.compiler, trace), built)
  return changed and changed .. " has changed since it was built"
end

---@param build pcrun.Build
---@param stem string
---@param process integer
---@param seed integer
---@return string? path
---@return string? problem
local function link_placed(build, stem, process, seed)
  local map, path = stem .. ".map", ("%s.%d.%d.so"):format(stem, seed, process)
  local problem = cache.make(map, function(output)
    local step = { "-Xlinker", "-Map=" .. output, "-o", output .. ".so" }
    local failure = link(build, stem, step)
    os.remove(output .. ".so")
    return failure
  end) or cache.make(path, function(output)
    local key = core.digest(assert(files.read(stem .. ".so"))) .. seed
    local script <close>, script_path = files.in_memory()
    assert(script:write(script_for(sections_in(assert(files.read(map))), key, process)))
    assert(script:flush())
    return link(build, stem, { "-T", script_path, "-o", output })
  end)
  return not problem and path or nil, problem
end

---A build that cannot be linked again keeps its one placement, with a warning.
---@param build pcrun.Build
---@param stem string
---@return fun(process: integer, seed: integer): string? path of the library for that process
function placement.of(build, stem)
  local problem
  return function(process, seed)
    local path
    if not problem then
      path, problem = link_placed(build, stem, process, seed)
      if problem then
        local text = "pcrun: warning: the code of %s is placed alike in each process: %s\n"
        io.stderr:write(text:format(build.title, problem))
      end
    end
    return path
  end
end

return placement
