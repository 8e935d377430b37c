-- Builds binaries, and asks binutils where things are in them.

local core = require "pcrun.core"
local t = require "harness"

local binaries = {}

binaries.SHAPES = "tests/fixtures/symbols/shapes.c"

local present = {}

-- Runs a program that must succeed, and returns its output.
function binaries.tool(spec)
  if not present[spec[1]] then
    t.need_program(spec[1])
    present[spec[1]] = true
  end
  local run = t.exec(spec)
  assert(run.status == 0, run.err)
  return run.out
end

function binaries.build(name, ...)
  local path = t.folder() .. "/" .. name
  binaries.tool { "cc", "-O1", "-g", "-o", path, ... }
  return path
end

-- The file offset of each label that objdump shows, PLT stubs included.
function binaries.offsets(path, objdump)
  local offsets = {}
  local listing = binaries.tool { objdump or "objdump", "-dF", path }
  for name, offset in listing:gmatch "\n%x+ <([^\n]-)> %(File Offset: 0x(%x+)%):" do
    offsets[name] = tonumber(offset, 16)
  end
  return offsets
end

function binaries.build_id(path)
  return (assert(binaries.tool({ "readelf", "-n", path }):match "Build ID: (%x+)"))
end

-- A file as the kernel would describe it if it were mapped now.
binaries.by_inode = require("pcrun.base.files").identity

function binaries.by_build_id(path)
  local bytes = binaries.build_id(path):gsub("..", function(pair)
    return string.char(tonumber(pair, 16))
  end)
  return { path = path, build_id = bytes }
end

-- One look-up with nothing remembered from another.
function binaries.find(identity, offset, options)
  local symbols <close> = core.symbols(options or {})
  return symbols:find(identity, offset)
end

return binaries
