-- The C files under tests/pmu/, built. The guest has no compiler, so `make arm64` builds them
-- beside its pcrun; anywhere else they are compiled on first use, with the same flags.

local core = require "pcrun.core"
local t = require "harness"

local native = {}

local built = {}

local function build(source, product, ...)
  local prebuilt = t.pcrun:match "^.*/" .. product
  if core.file_status(prebuilt) then
    return prebuilt
  elseif not built[product] then
    t.need_program "cc"
    local path = t.folder() .. product:match "/.*"
    local run = t.exec {
      "cc",
      "-O2",
      "-g",
      "-D_GNU_SOURCE",
      "-pthread",
      "-Isrc/include",
      "-o",
      path,
      source,
      ...,
    }
    assert(run.status == 0, run.err)
    built[product] = path
  end
  return built[product]
end

-- The path of tests/pmu/workloads/NAME.c as a shared library.
function native.library(name)
  local source = ("tests/pmu/workloads/%s.c"):format(name)
  return build(source, ("workloads/%s.so"):format(name), "-shared", "-fPIC")
end

-- The same library, from pc.load.
function native.load(name)
  return require("pcrun").load(native.library(name))
end

-- The path of tests/pmu/programs/NAME.c as an executable.
function native.program(name)
  return build(("tests/pmu/programs/%s.c"):format(name), "programs/" .. name)
end

return native
