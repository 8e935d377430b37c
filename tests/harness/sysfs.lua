-- Writes a stand-in for "/" from a table, for whatever reads sysfs or procfs.

local core = require "pcrun.core"
local t = require "harness"

local sysfs = {}

local function write(folder, tree)
  for name, content in pairs(tree) do
    local path = folder
    for part in name:gmatch "([^/]+)/" do
      path = path .. "/" .. part
      core.make_folder(path)
    end
    path = folder .. "/" .. name
    if type(content) == "table" then
      core.make_folder(path)
      write(path, content)
    else
      local file <close> = assert(io.open(path, "w"))
      assert(file:write(content, "\n"))
    end
  end
end

-- A table is a folder and anything else a file's one line. Keys may hold slashes.
-- Later trees are written over earlier ones. Returns the root.
function sysfs.tree(...)
  local root = t.folder()
  for _, tree in ipairs { ... } do
    write(root, tree)
  end
  return root
end

-- The file that every PMU has, and by which a newer libpfm4 knows them, for each of `pmus`.
function sysfs.marks_of(pmus)
  local marks = {}
  for name in pairs(pmus) do
    marks["sys/bus/event_source/devices/" .. name .. "/perf_event_mux_interval_ms"] = 4
  end
  return marks
end

-- A machine of tests/fixtures/machines/, with any further trees written over it. Its `pmus` go
-- under /sys/bus/event_source/devices, beside those that every kernel has.
function sysfs.machine(name, ...)
  local machine = require("fixtures.machines." .. name)
  local devices = "sys/bus/event_source/devices"
  local usual = { software = { type = 1 }, tracepoint = { type = 2 }, breakpoint = { type = 5 } }
  local own, marks = { [devices] = machine.pmus }, sysfs.marks_of(machine.pmus or {})
  return sysfs.tree({ [devices] = usual }, own, marks, machine.files or {}, ...)
end

return sysfs
