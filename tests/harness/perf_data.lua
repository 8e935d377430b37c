-- Recordings by perf, and made-up ones for what no machine here can record.

local t = require "harness"

local perf_data = {}

local has_checked

-- perf, with a home of its own for its cache.
function perf_data.perf(home, ...)
  if not has_checked then
    t.need_program "perf"
    t.need_events "page-faults:u"
    has_checked = true
  end
  local run = t.exec { env = { HOME = home }, "perf", ... }
  t.equal(run.status, 0, run.err)
  return run.out
end

-- Older versions lack some options, and a build without zstd lacks -z.
function perf_data.need_option(option)
  t.need_program "perf"
  local run = t.exec { "perf", "record", "--list-opts" }
  if not (" " .. run.out .. " "):find(" " .. option .. " ", 1, true) then
    t.skip("this perf has no " .. option)
  end
end

-- Gives the file, which is in a new folder that is also perf's home.
function perf_data.record(...)
  local home = t.folder()
  local path = home .. "/perf.data"
  -- Some kernels refuse their own frames to an ordinary user, even of an event with :u.
  perf_data.perf(home, "record", "-q", "--no-bpf-event", "--user-callchains", "-o", path, ...)
  return path, home
end

function perf_data.record_of(kind, misc, body)
  body = body .. ("\0"):rep(-#body % 8)
  return ("<I4I2I2"):pack(kind, misc, 8 + #body) .. body
end

function perf_data.words(...)
  return ("<i8"):rep(select("#", ...)):pack(...)
end

-- A pipe's form, with one event: cycles, every 1,000.
function perf_data.made_up(sample_type, branch_type, records)
  local attr = ("<I4I4"):pack(0, 112)
    .. perf_data.words(0, 1000, sample_type, 0, 0, 0, 0, 0, branch_type)
  local event = perf_data.record_of(64, 0, attr .. ("\0"):rep(112 - #attr))
  return t.file("made-up.data", "PERFILE2" .. perf_data.words(16) .. event .. table.concat(records))
end

return perf_data
