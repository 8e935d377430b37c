-- Each way in which a system refuses has a message of its own.
local files = require "pcrun.base.files"
local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local PARANOID = tonumber(files.line "/proc/sys/kernel/perf_event_paranoid")
local CAUSES = { "seccomp", "descriptors", "locked memory", "paranoid", "ulimit -v" }

local function blames(text, cause)
  text = text:gsub("%s+", " ")
  t.contains(text, cause)
  for _, other in ipairs(CAUSES) do
    if other ~= cause then
      t.lacks(text, other)
    end
  end
end

local function script_under(wrapper, code)
  local words = table.move(wrapper, 1, #wrapper, 1, {})
  table.move({ t.pcrun, "-" }, 1, 2, #words + 1, words)
  words.stdin = 'local pc = require "pcrun"\n' .. code
  return t.exec(words)
end

local function limited(limit, code)
  t.need_program "prlimit"
  return script_under({ "prlimit", limit }, code)
end

local function need_ordinary_user()
  t.need_machine(PARANOID == 2, "kernel.perf_event_paranoid at 2")
  if t.is_root then
    t.skip "needs an ordinary user"
  end
end

t.test("a seccomp filter is named, and time is still measured", function()
  local filter = { native.program "no_perf_events" }
  local run = script_under(
    filter,
    [[
    local r = pc.count { pc.kernel.spin, events = "time,page-faults" }
    print(r:entry("time").status, r:entry("page-faults").status, r:entry("page-faults").reason)
    print(pc.group "task-clock")
    print(pc.sampler { on = "cpu-clock" })]]
  )
  t.contains(run.out, "exact\tdenied\t", "\tEPERM\nnil\t")
  blames(run.out, "seccomp")
  for _, recipe in ipairs { "stat", "record" } do
    blames(t.exec({ filter[1], t.pcrun, recipe, "-e", "task-clock", "true" }).err, "seccomp")
  end
end)

t.test("a low soft limit on descriptors is raised, and a hard one is named", function()
  local code = [[
    local held = {}
    for index = 1, 100 do
      local group, message, code = pc.group "page-faults"
      held[index] = group or print(message, code) or os.exit(4)
    end]]
  t.equal(limited("--nofile=32:1024", code).status, 0)
  local run = limited("--nofile=32:32", code)
  t.equal(run.status, 4)
  t.contains(run.out, "the limit is 32", "EMFILE")
  blames(run.out, "descriptors")
  t.contains(t.exec({ "prlimit", "--nofile=5:5", t.pcrun, "stat", "true" }).err, "ulimit -n")
end)

t.test("a ring shrinks to the limit on locked memory, which is named", function()
  need_ordinary_user()
  -- Not 0: the rest of the allowance is shared with whatever else this user is sampling.
  local run = limited(
    "--memlock=65536:65536",
    [[
    local first <close> = assert(pc.sampler { on = "cpu-clock", pages = 65536 })
    print(table.concat(first:profile().notes, "\n"))]]
  )
  t.contains(run.out, "not 65536")
  blames(run.out, "locked memory")
end)

t.test("when no locked memory is left, that is the reason for the refusal", function()
  need_ordinary_user()
  local run = limited(
    "--memlock=0:0",
    [[
    local held = {}
    for index = 1, 100 do
      local sampler, message = pc.sampler { on = "cpu-clock", pages = 65536 }
      held[index] = sampler or print(message) or os.exit(4)
    end]]
  )
  t.equal(run.status, 4, run.err)
  blames(run.out, "locked memory")
end)

t.test("a limit on memory is named, at the script's line", function()
  if t.sanitized then
    t.skip "the sanitizer needs terabytes of address space"
  end
  local function refusal(code)
    local run = limited("--as=" .. (64 << 20), code)
    t.equal(run.status, 1)
    return run.err
  end
  local kernel = refusal [[pc.count { pc.kernel.random_access { bytes = "200M" } }]]
  t.contains(kernel, "stdin:2: random_access: needs 212.9 MiB")
  blames(kernel, "ulimit -v")
  t.contains(refusal [[pc.buffer "200M"]], "stdin:2: pc.buffer: cannot allocate 209715200 bytes")
  blames(refusal [[local held = {} for index = 1, 1e9 do held[index] = {} end]], "ulimit -v")
  blames(refusal [[pc.count { pc.kernel.spin, threads = 200, events = "time" }]], "ulimit -v")
end)

t.test("an ordinary user counts user mode, and is told what the rest needs", function()
  need_ordinary_user()
  local result = pc.count { pc.kernel.touch_pages, events = "page-faults,page-faults:k" }
  t.equal(result:entry("page-faults").levels, "user")
  t.equal(result:entry("page-faults:k").status, "denied")
  t.contains(result:entry("page-faults:k").reason, "is 2; set it to 1")
  local group, message, code = pc.group { "cpu-clock", cpus = "all" }
  t.equal({ group, code }, { nil, "EACCES" })
  t.contains(message, "system-wide", "is 2; set it to 0")
  blames(message, "paranoid")
end)
