-- pc.read on Google Benchmark's JSON. cli/google_benchmark_spec.lua has the real library write it.

local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local CONTEXT = '"date": "2024-03-01T00:30:00+01:00", "host_name": "box", "num_cpus": 4, '
  .. '"mhz_per_cpu": 3000, "branch": "fast"'

local function saved(rows, context)
  local text = '{\n  "context": {%s},\n  "benchmarks": [\n{%s\n}]\n}\n'
  return t.file("saved.json", text:format(context or CONTEXT, table.concat(rows, "\n},\n{")))
end

local function read(rows, context)
  return pc.read(saved(rows, context))[1]
end

local function run(name, time, more)
  local text = '"name": "%s", "run_name": "%s", "run_type": "iteration", "iterations": 10, '
    .. '"real_time": %s, "cpu_time": %s, "time_unit": "us"%s'
  return text:format(name, name, time, time / 2, more and ",\n" .. more or "")
end

local function aggregate(name, kind, time, more)
  local text = '"name": "%s_%s", "run_name": "%s", "run_type": "aggregate", "repetitions": 9, '
    .. '"aggregate_name": "%s", "real_time": %s, "cpu_time": 1, "time_unit": "ms"%s'
  return text:format(name, kind, name, kind, time, more and ",\n" .. more or "")
end

t.test("times are nanoseconds, and rates are by real time", function()
  local result = read {
    run("a/8", 4, '"bytes_per_second": 5e8, "hits": 7, "time": 1, "label": "x"'),
    run("b/real_time", 4, '"items_per_second": 5e5'),
  }
  local a, b = result:case "a/8", result:case "b/real_time"
  t.equal(
    { a:get "time", a:get "task-clock", a:get "hits", a:get "counter:time" },
    { 4e3, 2e3, 7, 1 }
  )
  t.equal({ a.bytes, a:get "bytes-per-second", a.label }, { 1000, 2.5e8, "x" })
  t.equal({ b.items, b:get "items-per-second", a:entry("time").low }, { 2, 5e5 })
  t.equal({ result.date, result.meta }, { "2024-02-29T23:30:00Z", { branch = "fast" } })
  t.equal(result.machine, { host = "box", cpus = 4 })
end)

t.test("interleaved repetitions are one case, with an interval", function()
  local rows = {}
  for _, time in ipairs { 8, 9, 10, 11, 12 } do
    tables.append(rows, { run("a", time), run("b", 2) })
  end
  tables.append(rows, { aggregate("a", "mean", 99), aggregate("a", "cv", 0.1, '"zero": -NaN') })
  local result = read(rows)
  local time = result:entry("time", "a")
  t.equal({ #result.cases, result.cases[1].runs, time.value, time.min }, { 2, 5, 1e4, 8e3 })
  t.between(time.high - time.value, 3255, 3256, "4.604 standard errors")
end)

t.test("aggregates alone will do, as will the names of early versions", function()
  local time = read({ aggregate("a", "mean", 2), aggregate("a", "stddev", 0.3) }):entry "time"
  t.equal(time.value, 2e6)
  t.between(time.high - time.value, 335400, 335600, "3.355 standard errors")
  local early = read {
    '"name": "a", "real_time": 3, "cpu_time": 3',
    '"name": "a", "real_time": 5, "cpu_time": 5',
    '"name": "a_mean", "real_time": 4, "cpu_time": 4',
  }
  t.equal({ #early.cases, early:get "time" }, { 1, 4 })
end)

t.test("an iteration is one of each thread, whichever version saved it", function()
  local rows = { run("a/threads:4", 2, '"threads": 4') }
  local before, since = read(rows), read(rows, CONTEXT .. ', "library_version": "v1.9.1"')
  t.equal({ before:get "time", before:get "task-clock" }, { 8e3, 4e3 })
  t.equal({ since:get "time", since:get "task-clock" }, { 2e3, 4e3 })
end)

t.test("versions that saved one thread's rates get a note, where that can matter", function()
  local function read_from(version, fields)
    return read({ run("a", 2, fields) }, ('%s, "library_version": "%s"'):format(CONTEXT, version))
  end
  local function notes(version, fields)
    return table.concat(read_from(version, fields).notes)
  end
  local COUNTED = '"threads": 4, "hits": 9'
  t.contains(notes("v1.9.1", COUNTED), "1.9.1 saved any counter that is a rate as one thread's")
  local difference = pc.diff(read_from("v1.9.1", COUNTED), read_from("v1.9.5", COUNTED))
  t.contains(table.concat(difference.notes), "as one thread's")
  t.equal({ notes("v1.8.5", COUNTED), notes("v1.9.5", COUNTED) }, { "", "" })
  t.equal({ notes("v1.9.1", '"threads": 4'), notes("v1.9.1", '"hits": 9') }, { "", "" })
end)

t.test("errors, skips, namesakes and fits are kept apart", function()
  local result = read {
    run("a", 0, '"error_occurred": true, "error_message": "no device"'),
    run("b", 0, '"skipped": true, "skip_message": "later"'),
    run("c", 1, '"family_index": 2'),
    run("c", 3, '"family_index": 3'),
    aggregate("c", "BigO", 0, '"cpu_coefficient": 2, "big_o": "NlgN"'),
    aggregate("c", "RMS", 0, '"rms": 0.03'),
  }
  t.equal(tables.column(result.cases, "error"), { "no device", "skipped: later" })
  t.equal({ result:get("time", "c #2"), result:get("time", "a") }, { 3e3 })
  t.contains(result.notes[1], "c: task-clock is O(N log N)", "2.000 ms", "3.0%")
end)

t.test("it joins the history of its host, and comes back from pcrun's own export", function()
  local own = pc.bench { pc.kernel.spin { name = "a" }, rounds = 5, iterations = 1 }
  local context = ('"host_name": "%s", "num_cpus": %d'):format(own.machine.host, own.machine.cpus)
  local path = t.file("own.json", require("pcrun.base.json").encode(own))
  local shown = t.run { "history", saved({ run("a", 1) }, context), path }
  t.equal(select(2, shown.out:gsub("On " .. own.machine.host:gsub("%p", "%%%0"), "")), 1)
  t.lacks(shown.out, ("(%d CPU"):format(own.machine.cpus))

  local exported = t.run { "report", path, "--format", "google-benchmark" }
  local back = pc.read(t.file("back.json", exported.out))[1]
  t.between(back:get "time" / own:get "time", 0.99999, 1.00001)
end)

t.test("a damaged file is refused", function()
  local whole = t.read(saved { run("a", 1) })
  for text, problem in pairs {
    [whole:sub(1, -12)] = "is truncated",
    [whole:gsub('"us"', '"days"')] = "the time unit 'days'",
    [whole:gsub('"name"', '"nome"')] = "benchmarks[1] has no name",
    ['{"context": 3}'] = "nor Google Benchmark's",
  } do
    t.raises(function()
      pc.read(t.file("bad.json", text))
    end, problem)
  end
end)
