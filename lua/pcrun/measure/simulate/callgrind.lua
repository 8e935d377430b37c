-- What pcrun knows of Callgrind: its command line, its counts, and its log.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local tables = require "pcrun.base.tables"

local callgrind = {}

---In a scratch folder, each is followed by a process id.
callgrind.DUMP, callgrind.LOG = "dump.", "log."

---In the order of a dump.
callgrind.COUNTS =
  { "Ir", "Dr", "Dw", "I1mr", "D1mr", "D1mw", "ILmr", "DLmr", "DLmw", "Bc", "Bcm", "Bi", "Bim" }

local POSITION = tables.positions(callgrind.COUNTS)

---The counts that add up to each generic event.
local SUMS = {
  instructions = "Ir",
  branches = "Bc Bi",
  ["branch-misses"] = "Bcm Bim",
  ["branch-loads"] = "Bc Bi",
  ["branch-load-misses"] = "Bcm Bim",
  ["cache-references"] = "I1mr D1mr D1mw",
  ["cache-misses"] = "ILmr DLmr DLmw",
  ["L1-dcache-loads"] = "Dr",
  ["L1-dcache-load-misses"] = "D1mr",
  ["L1-dcache-stores"] = "Dw",
  ["L1-dcache-store-misses"] = "D1mw",
  ["L1-icache-loads"] = "Ir",
  ["L1-icache-load-misses"] = "I1mr",
  ["LLC-loads"] = "D1mr",
  ["LLC-load-misses"] = "DLmr",
  ["LLC-stores"] = "D1mw",
  ["LLC-store-misses"] = "DLmw",
}

---@param event pcrun.Event
---@return integer[]? positions in COUNTS, if it can be simulated
---@return boolean? is_steady whether the same code always counts the same
function callgrind.terms(event)
  local sum, positions = SUMS[event.generic], {}
  for name in (sum or ""):gmatch "%S+" do
    positions[#positions + 1] = POSITION[name]
  end
  return sum and positions, sum and not sum:find "m"
end

local CACHE_OPTIONS = { l1d = "--D1", l1i = "--I1", llc = "--LL" }

---Each place in Valgrind's table of threads slows the start of every process.
local USUAL_MOST_THREADS = 1100

---The one setting that is taken from $VALGRIND_OPTS, since it changes no count.
---@return integer
local function most_threads()
  local given = (" " .. (os.getenv "VALGRIND_OPTS" or "")):match ".*%s%-%-max%-threads=(%d+)"
  return math.tointeger(tonumber(given or "")) or USUAL_MOST_THREADS
end

callgrind.MOST_FRAMES = 128

---The start of a command line, which takes further options.
---@param valgrind string the program's path
---@param caches pcrun.Geometry
---@param folder string for its dumps and logs
---@param has_stacks boolean? costs time and memory for each distinct stack
---@return string[]
function callgrind.arguments(valgrind, caches, folder, has_stacks)
  folder = folder:gsub("%%", "%%%%")
  local arguments = {
    valgrind,
    "--tool=callgrind",
    "--command-line-only=yes", -- a .valgrindrc could change what the counts mean
    "--quiet",
    "--sigill-diagnostics=yes",
    "--vgdb=no",
    "--max-threads=" .. most_threads(),
    "--cache-sim=yes",
    "--branch-sim=yes",
    -- Otherwise loads whose value is unused are dropped.
    "--px-default=allregs-at-each-insn",
    "--px-file-backed=allregs-at-each-insn",
    "--combine-dumps=yes",
    "--compress-strings=yes",
    "--compress-mangled=yes", -- callers by number, since their names may hold the separator
    "--dump-instr=yes",
    "--compress-pos=no",
    "--separate-recs=1",
    "--separate-callers=" .. (has_stacks and callgrind.MOST_FRAMES - 1 or 0),
    ("--callgrind-out-file=%s/%s%%p"):format(folder, callgrind.DUMP),
    ("--log-file=%s/%s%%p"):format(folder, callgrind.LOG),
  }
  for _, name in ipairs(require("pcrun.measure.simulate.geometry").NAMES) do
    local shape = caches[name]
    table.insert(
      arguments,
      ("%s=%d,%d,%d"):format(CACHE_OPTIONS[name], shape.bytes, shape.ways, shape.line)
    )
  end
  return arguments
end

---The files of a folder that start with `prefix`, in order of the number after it.
---@param folder string
---@param prefix string
---@return { path: string, number: integer }[]
function callgrind.files(folder, prefix)
  local found = {}
  for _, name in ipairs(core.list_folder(folder) or {}) do
    local number = name:sub(1, #prefix) == prefix and tonumber(name:sub(#prefix + 1), 10)
    if number then
      table.insert(found, { path = folder .. "/" .. name, number = number })
    end
  end
  table.sort(found, function(a, b)
    return a.number < b.number
  end)
  return found
end

---@param log string
---@return string?
local function explain(log)
  -- A deliberate trap is "unrecognised" too, but not "unhandled".
  if log:find "unhandled instruction" then
    local place = log:match "Unrecognised instruction[^\n]*\n[^\n]* at 0x%x+: ([^\n]*)"
    return ("the simulator cannot run an instruction%s"):format(place and " in " .. place or "")
      .. "; it lacks recent extensions such as AVX-512, which -march=native may turn on"
  elseif log:find "Max number of threads is too low" then
    local text = "the simulator reached its limit of %d threads at once; raise it, as with"
      .. " VALGRIND_OPTS=--max-threads=%d"
    return text:format(most_threads(), 2 * most_threads())
  elseif log:find "out of memory" then
    return "the simulator ran out of memory"
  elseif log:find "debuginfo reader" then
    return "the simulator cannot read the program's debugging data; build with -gdwarf-4"
  end
  local failure = log:match "the 'impossible' happened:%s*([^\n]*)"
    or log:match "[^\n]*Assertion '[^\n]*"
  return failure and "the simulator failed: " .. failure
end

---What the logs in a folder say went wrong with the simulation itself.
---@param folder string
---@return string?
function callgrind.trouble(folder)
  for _, file in ipairs(callgrind.files(folder, callgrind.LOG)) do
    local cause = explain(files.read(file.path) or "")
    if cause then
      return cause
    end
  end
end

return callgrind
