-- The fixtures that the sampler's specs share.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local t = require "harness"

local sampled = {}

local library, toucher

-- Unoptimised, so that every function has a frame. It is run once, so that its code is mapped.
function sampled.library()
  t.need_events "page-faults:u"
  if not library then
    local flags = { "-O0", "-shared", "-fPIC", "-pthread", "-Isrc/include", "-Wl,-z,now" }
    library =
      pc.load(binaries.build("known.so", "tests/fixtures/sample/known.c", table.unpack(flags)))
    local job <close> = library.faults:prepare()
    job:run(1)
  end
  return library
end

-- Static where it can be: a sample in the shared libc costs each run the reading of its debug file.
function sampled.toucher()
  t.need_events "page-faults:u"
  if not toucher then
    local source = "tests/fixtures/sample/toucher.c"
    local is_built, path = pcall(binaries.build, "toucher", source, "-pthread", "-static")
    toucher = is_built and path or binaries.build("toucher", source, "-pthread")
  end
  return toucher
end

-- Unoptimised and static, so that every function has a frame and no debug file is read.
function sampled.phases(name)
  t.need_events "page-faults:u"
  local stem = "tests/fixtures/sample/phases"
  return binaries.build(
    name or "phases",
    stem .. ".c",
    stem .. "_other.c",
    "-O0",
    "-pthread",
    "-static"
  )
end

-- A field of each row, by the row's name.
function sampled.named(rows, field)
  local found = {}
  for _, row in ipairs(rows) do
    found[row.name] = not field and row or row[field]
  end
  return found
end

function sampled.notes(profile)
  return table.concat(profile.notes, "\n")
end

return sampled
