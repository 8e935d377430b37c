local native = require "harness.native"
local pc = require "pcrun"
local t = require "harness"

local lib = native.load "known"
local hits = lib:counter "hits"

local function variable(name)
  return lib:call("read_variable", lib:address(name))
end

local function refused(action, ...)
  t.raises(action, "workloads_spec.lua:", ...)
end

t.test("a Lua workload's steps run in order, and only `run` is counted", function()
  local log, job = {}, lib.adds:prepare()
  local function step(name, amount)
    return function(state)
      log[#log + 1] = name .. state.size
      job:run(amount)
      return state
    end
  end
  local w = pc.workload {
    name = "steps",
    items = 3,
    setup = step("setup", 1000),
    before = step("before", 100),
    run = step("run", 1),
    teardown = step("teardown", 1000),
  }
  local r = pc.count { w { size = 8 }, iterations = 2, events = hits }
  t.equal(table.concat(log, " "), "setup8 before8 run8 before8 run8 teardown8")
  t.equal(
    { r:get "hits", r.cases[1].name, r.cases[1].params, r.cases[1].items },
    { 2, "steps", { size = 8 }, 3 }
  )
end)

t.test("teardown runs after an error, whose traceback reaches into the workload", function()
  local torn_down = false
  local function inner()
    error "boom"
  end
  t.raises(function()
    pc.count {
      pc.workload {
        run = function()
          inner()
        end,
        teardown = function()
          torn_down = true
        end,
      },
    }
  end, "boom", "'inner'")
  t.equal(torn_down, true)
end)

t.test("Lua's random numbers follow the seed", function()
  local drawn = {}
  local function draw()
    drawn[#drawn + 1] = math.random(1 << 40)
  end
  for _, seed in ipairs { 1, 1, 2 } do
    pc.count { draw, seed = seed, events = "time" }
  end
  t.equal({ drawn[1] == drawn[2], drawn[1] == drawn[3] }, { true, false })
end)

t.test("make builds a workload for each point", function()
  local w = pc.workload {
    make = function(params)
      return lib.adds { step = params.half * 2 }
    end,
  }
  local r = pc.count { w, sweep = { half = { 2, 5 } }, events = hits }
  t.equal(
    { r:get("hits", { half = 2 }), r:get("hits", { half = 5 }), r.cases[1].name },
    { 4, 10, "adds" }
  )
  refused(function()
    pc.count { w { half = 1, hafl = 1 } }
  end, "unknown parameter 'hafl'", "'half'?")
end)

t.test("declared parameters have defaults, and others are refused at once", function()
  local got
  local w = pc.workload {
    params = { size = 4, order = "up" },
    run = function(params)
      got = params
    end,
  }
  pc.count { w { size = 9 }, events = "time" }
  t.equal(got, { size = 9, order = "up" })
  refused(function()
    w { sise = 1 }
  end, "'size'?")
  refused(function()
    pc.kernel.sort { bytes = 1 }
  end, "unknown parameter 'bytes' for sort")
  refused(function()
    pc.workload(print) { size = 1 }
  end, "it reads none")
end)

t.test("calling a workload leaves the original as it was", function()
  local named = lib.adds { step = 2 } { name = "twice" }
  local r = pc.count { named, named { step = 3 }, lib.adds, events = hits }
  t.equal({ r:get("hits", 1), r:get("hits", 2), r:get("hits", "adds") }, { 2, 3, 1 })
end)

t.test("numbers and strings reach C", function()
  local r = pc.count { lib.reads_parameters { ratio = "0.25", word = "A" }, events = hits }
  t.equal({ r:get "hits", r.cases[1].params }, { 25 + 65, { ratio = 0.25, word = "A" } })
end)

t.test("a failure at any stage raises, and teardown still runs once", function()
  for stage, text in ipairs { "set-up went wrong", "the run went wrong", "teardown went wrong" } do
    local before = variable "teardowns"
    refused(function()
      pc.count { lib.staged { fail = stage }, events = "time" }
    end, "staged: " .. text)
    collectgarbage()
    t.equal(variable "teardowns" - before, 1)
  end
end)

t.test("integers, doubles and floats each reach their own register", function()
  local given = { 1, pc.double(2), 3, pc.float(4), 5, 6, 7, 8, pc.double(9) }
  t.equal(lib:call("digits", table.unpack(given)), 123456789)
  local r = pc.count { lib:bind("digits", table.unpack(given)), iterations = 2, events = hits }
  t.equal(r:get "hits", 2 * 123456789)
end)

t.test("C may write to a buffer, and to its own copy of a string", function()
  local buffer, text = pc.buffer "1K", "abc"
  t.equal({ #buffer, buffer:read(1020), buffer:address() % 64 }, { 1024, "\0\0\0\0", 0 })
  pc.count {
    lib:bind("scribble", buffer:write "HAL", 3),
    lib:bind("scribble", text, 3),
    events = "time",
  }
  t.equal({ buffer:read(0, 3), text:byte() }, { "IBM", 97 })
  refused(function()
    buffer:write("ab", 1023)
  end, "do not lie within")
end)

t.test("a buffer is already touched, also after a fork", function()
  t.need_exact_faults()
  for _, isolate in ipairs { false, true } do
    local work = lib:bind("scribble", pc.buffer "1M", 1 << 20)
    t.equal(pc.count({ work, events = "page-faults", isolate = isolate }):get "page-faults", 0)
  end
end)

t.test("the system's zlib needs no harness", function()
  t.equal(pc.load("libz.so.1"):call("crc32", 0, "123456789", 9), 0xcbf43926)
end)

t.test("a library lists its workloads", function()
  local names = {}
  for name, workload in pairs(lib) do
    names[#names + 1] = workload.name == name and name or nil
  end
  t.equal({ names[1], names[2], #names }, { "aborts", "adds", 18 })
end)

t.test("mistakes with libraries are named", function()
  local cases = {
    { "did you mean 'adds'?", lib, "ads" },
    { 'lib:bind("digits")', lib, "digits" },
    { "unknown kernel 'srot'; did you mean 'sort'?", pc.kernel, "srot" },
  }
  for _, case in ipairs(cases) do
    refused(function()
      return case[2][case[3]]
    end, case[1])
  end
  for _, case in ipairs {
    { "did you mean 'digits'?", lib.bind, lib, "digts" },
    { "use it as lib.adds", lib.bind, lib, "adds" },
    { "'hits' is a variable", lib.bind, lib, "hits" },
    { "write 1000000 for an integer, or pc.double", lib.bind, lib, "digits", 1e6 },
    { "at most 6", lib.call, lib, "digits", 1, 2, 3, 4, 5, 6, 7 },
    { "with a colon", lib.bind, "digits" },
    { "must be a uint64_t", lib.counter, lib, "narrow" },
    { "thread-local", lib.counter, lib, "per_thread" },
    { "cannot load missing.so", pc.load, "missing.so" },
    { "use pc.compile", pc.load, "mine.c" },
    { "is not a size", pc.buffer, "big" },
    { "MiB available", pc.buffer, "1000T" },
  } do
    refused(function()
      case[2](table.unpack(case, 3))
    end, case[1])
  end
end)

t.test("workloads and events travel to a fresh process", function()
  local fresh = pc.load(t.file("copy.so", t.read(native.library "known")))
  local bound = fresh:bind("digits", 1, pc.double(2), 3, pc.float(4), 5, 6, 7, 8, pc.double(9))
  local events = pc.events { fresh:counter "hits", pc.metric { "double", "2 * hits" } }
  local spec = { fresh.adds { step = 21, name = "first" }, bound, events = events }
  spec.processes, spec.rounds, spec.iterations = 2, 2, 1
  local result = pc.bench(spec)
  t.equal({ result:get("double", "first"), result:get("hits", "digits") }, { 42, 123456789 })
  fresh:call "called"
  t.raises(function()
    pc.bench(spec)
  end, "lib:call")
end)

t.test("a swept key replaces a bound one, beside a workload that ignores it", function()
  local fixed = pc.kernel.touch_pages { n = 100 }
  local other = pc.workload { setup = function() end, run = function() end }
  local result = pc.count { fixed, other, events = "time", sweep = { n = { 10, 20 } } }
  t.equal(result:case({ name = "touch_pages", n = 20 }).items, 20)
  refused(function()
    pc.count { fixed, other { n = 1 }, events = "time", sweep = { n = { 10 } } }
  end, "unknown parameter 'n'")
end)

t.test("a made case is found by the value that was swept", function()
  local doubled = pc.workload {
    make = function(params)
      return pc.kernel.touch_pages { n = params.n * 2 }
    end,
  }
  local result = pc.count { doubled, events = "time", sweep = { n = { 1, 2 } } }
  t.equal({ result:case({ n = 1 }).items, result:case({ n = 2 }).items }, { 2, 4 })

  local passed_on = pc.workload {
    make = function(params)
      return pc.kernel.touch_pages { bytes = params.bytes }
    end,
  }
  result = pc.count { passed_on, events = "time", sweep = { bytes = { "64K" } } }
  t.equal(result:case().params.bytes, 65536)
end)

t.test("an isolated workload that exits leaves the script's place in a file alone", function()
  local file <close> = assert(io.open(t.file("lines.txt", "one\ntwo\n")))
  t.equal(file:read "l", "one")
  local function leave()
    os.exit(4)
  end
  t.equal(pc.count({ leave, events = "time", isolate = true }):case().exit, 4)
  t.equal(file:read "a", "two\n")
end)

t.test("isolation adds no faults to a workload that writes to the script's memory", function()
  t.need_exact_faults()
  local numbers = {}
  local function fill()
    for index = 1, 100000 do
      numbers[index] = (numbers[index] or 0) + 1
    end
  end
  fill()
  local pages = pc.kernel.touch_pages { n = 50 }
  local result = pc.count { fill, pages, events = "page-faults", isolate = true }
  t.equal({ result:get("page-faults", 1), result:get("page-faults", 2) }, { 0, 50 })
end)
