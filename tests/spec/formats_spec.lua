local pc = require "pcrun"
local results = require "harness.results"
local t = require "harness"

local format, entry = pc.format, results.entry

local function written(write)
  return format.render(results.single(), function(_, out)
    write(out)
  end)
end

t.test("one case is a row a value, with a note for each cause", function()
  t.equal(
    format.render(results.single()),
    [[
sort, n=1,000 (10 iterations of 1,000 items)

                          total  per iteration   per item
  time                12.35 ms        1.235 ms   1.235 µs
  page-faults         1,200             120     0.1200     user only
  instructions    5,000,000         500,000        500     scaled from 43.1%
  max-rss                 3 MiB
  miss              0.03125
  cycles        unsupported
  ipc           unsupported

  cycles, ipc: this machine has no hardware PMU
  page-faults: counted in user mode only
  instructions: estimated, having been counted for as little as 43.1% of the time
  --simulate gives instruction, cache and branch counts without one
]]
  )
end)

t.test("many cases are a row each, and fit a narrow terminal in blocks", function()
  local cases = {}
  for index, name in ipairs { "old", "new" } do
    local values = { results.missing "cycles" }
    for at = 1, 8 do
      values[at + 1] = entry("a-long-event-" .. at, index * 1000 + at)
    end
    cases[index] = { name = name, params = { op = "read" }, values = values }
  end
  cases[3] = { name = "bad", params = { op = "read" }, error = "killed by SIGSEGV" }
  local path = results.saved(results.new { cases = cases })
  local text = t.run({ "report", path, env = { COLUMNS = 60 } }).out
  t.contains(text, "op=read\n", "bad: failed: killed by SIGSEGV", "cycles: this machine has no")
  t.contains(text, "  new           2,007           2,008\n  bad          failed          failed\n")
  for line in text:gmatch "[^\n]+" do
    t.between(#line, 1, 60, line)
  end
end)

t.test("parts get a table of their own", function()
  local parts =
    { { cpu = 0, values = { entry("cs", 5) } }, { cpu = 7, values = { entry("cs", 6) } } }
  local text = tostring(results.new { cases = { { values = { entry("cs", 11) }, parts = parts } } })
  t.contains(text, "cs  11\n", "  CPU 0   5\n  CPU 7   6")
end)

t.test("wide characters line up, and a long name gives up its middle", function()
  t.equal(
    written(function(out)
      out.width = 24
      format.columns(out, { { "漢字", "1 ns" }, { ("a"):rep(30) .. "z", "10" } })
    end),
    "漢字                1 ns\naaaaaaaaa…aaaaaaz  10\n"
  )
end)

t.test("outside UTF-8 the table is ASCII", function()
  local text = t.run({ "report", results.saved(results.single()), env = { LC_ALL = "C" } }).out
  t.contains(text, "1.235 us")
  t.equal(text:find "[\128-\255]", nil)
end)

t.test("CSV has a row a value, exact, with an empty cell where there is none", function()
  t.contains(
    format.render(results.single(), "csv"),
    "case,n,name,value,unit,status,reason,iterations,items,low,high,ratio,ratio_low,ratio_high,"
      .. "verdict,coverage,levels,result\nsort,1000,time,12345678,ns,exact,,10,1000,,,,,,,,,1\n",
    "\nsort,1000,miss,0.03125,,exact,",
    "\nsort,1000,cycles,,,unsupported,cycles: this machine has no hardware PMU,"
  )
end)

t.test("CSV keeps formulas as text, and negative numbers as numbers", function()
  local csv = format.escape.csv
  t.equal({ csv "=1+1", csv "-O2", csv " @sum", csv(-2) }, { "'=1+1", "'-O2", "' @sum", "-2" })
  t.equal({ csv 'a,"b"', csv "a;=b", csv "\t=x" }, { '"a,""b"""', '"a;=b"', "\\t=x" })
end)

t.test("several results share one CSV header", function()
  local path = results.saved(results.single(), results.sweep())
  local text = t.run({ "report", path, "--format", "csv" }).out
  t.equal(select(2, text:gsub("case,", "")), 1)
  t.contains(text, "case,bytes,n,name,", "\nwalk,4096,,time,64,ns,exact,,1,64,,,,,,,,,2\n")
end)

t.test("Markdown has the table, the notes and the machine", function()
  t.contains(
    format.render(results.sweep(), "markdown"),
    "| ---- | ------: | ----------: |\n| walk |   4 KiB |       64 ns |\n",
    "\n- time: this machine has no hardware PMU\n",
    "Measured on Example 9, 4 CPUs"
  )
end)

t.test("an interval and a change are shown beside their value", function()
  local change = { ratio = 1.031, low = 1.029, high = 1.034, verdict = "higher" }
  local time = entry("time", 412.5, "ns", { low = 412.1, high = 413.0, change = change })
  local rows = format.grid(results.new { cases = { { name = "new", values = { time } } } })
  t.equal(rows[2][3][1], "412.1 ns to 413.0 ns")
  t.equal(rows[2][4], { "+3.10% (+2.90% to +3.40%) higher", style = "red" })
end)

t.test("hostile names stay text in every general format", function()
  local hostile = results.hostile()
  for _, name in ipairs { "table", "plot", "csv", "markdown", "svg", "html", "json" } do
    local text = format.render(hostile, name)
    assert(utf8.len(text), name .. " is not UTF-8")
    t.lacks(text, "\27")
    t.contains(text, "img")
  end
  for _, name in ipairs { "markdown", "svg", "html" } do
    t.lacks(format.render(hostile, name), "<img")
  end
  t.contains(format.render(hostile, "markdown"), "\\|\\*b\\*&amp;amp;")
  t.equal(format.render(hostile, "csv"):match '[,\n]"?=', nil)
end)

t.test("a column table takes values, parameters, parts of values and functions", function()
  local custom = format.table {
    columns = {
      "name",
      "n",
      { "miss", title = "MISS", format = "%.2f" },
      "time.per_item",
      "instructions.coverage",
      { "cycles", format = "%d" },
      {
        function(case)
          return case:get "page-faults" * 2
        end,
        title = "twice",
      },
    },
    notes = false,
  }
  t.equal(
    format.render(results.single(), custom),
    "name      n  MISS  time.per_item  instructions.coverage       cycles  twice\n"
      .. "sort  1,000  0.03       1.235 µs                  43.1%  unsupported  2,400\n"
  )
end)

t.test("a template fills in one line a case, with exact numbers", function()
  local function filled(template)
    return format.render(results.single(), format.template(template))
  end
  t.equal(filled "{name}\t{n}\t{time:%.1f}\t{time.status}\n", "sort\t1000\t12345678.0\texact\n")
  t.equal(filled "{{{miss}}} {time:%s} {cycles:%.1f}", "{0.03125} 12.35 ms unsupported\n")
  t.equal(filled "{machine.cpu}/{meta.absent}/{miss:%d}", "Example 9//0\n")
end)

t.test("an event's own colons and dots are not taken for a template's", function()
  local values = { entry("cycles:u", 5), entry("uops.any", 6) }
  local template = format.template "{cycles:u} {cycles:u:%03d} {uops.any} {uops.any.status}"
  t.equal(
    format.render(results.new { cases = { { values = values } } }, template),
    "5 005 6 exact\n"
  )
end)

t.test("mistakes in columns and templates are named", function()
  for message, make in pairs {
    ["unknown field 'tmie'; did you mean 'time'?"] = { "template", "{tmie.low}" },
    ["unknown part of a value 'chnage'; did you mean 'change'?"] = { "template", "{time.chnage}" },
    ["stray brace at character 3"] = { "template", "a {time" },
    ["'%q' is not a format for one value"] = { "template", "{time:%q}" },
    ["needs columns"] = { "table", {} },
    ["unknown option 'titel'"] = { "table", { columns = { { "time", titel = "T" } } } },
  } do
    t.raises(function()
      format.render(results.single(), format[make[1]](make[2]))
    end, "formats_spec.lua:", message)
  end
end)

t.test("the title has what all cases share, and the notes how the others ran", function()
  local function case(name, fields)
    fields.name, fields.iterations, fields.values = name, 3, { entry("cs", 6) }
    return fields
  end
  local cases = {
    case("a", { items = 10, exit = 0, passes = 2 }),
    case("b", { items = 20, exit = 1 }),
    case("c", { items = 20, exit = 1 }),
  }
  local result = results.new { cases = cases }
  t.equal(format.title(result), "3 iterations")
  t.equal(format.notes(result), { "a: counted in 2 runs", "b; c: exit status 1" })

  result = results.new { cases = { cases[2], cases[3] } }
  t.equal(format.title(result), "3 iterations of 20 items, exit status 1")
  t.equal(format.notes(result), {})
end)

t.test("a note names an event once, even if the name has spaces", function()
  local name = "a:b/filter='count > 1'/"
  local denied = { name = name, status = "denied", reason = name .. ": no tracefs" }
  local result = results.new { cases = { { values = { denied } } } }
  t.equal(format.notes(result), { name .. ": no tracefs" })
end)

t.test("a column of nothing but zeros per item is left out", function()
  local case = { name = "a", iterations = 2, items = 10, values = { entry("cs", 0) } }
  t.equal(tostring(results.new { cases = { case } }), "a (2 iterations of 10 items)\n\n  cs  0")
end)

t.test("a lone case is printed with its notes", function()
  local case = results.new { cases = { { values = { entry("cs", 1) }, notes = { "beware" } } } }
  t.equal(tostring(case.cases[1]), "  cs  1\n\n  beware")
  t.equal(format.render(case.cases[1]), "  cs  1\n\n  beware\n")
end)

t.test("a grid of your own loses its empty columns, and then the least needed", function()
  local r = results.sweep()
  local time = pc.format.values(r.cases)[1]
  t.equal({ time.name, time.measured, time[r.cases[2]] }, { "time", true, r:entry("time", 2) })
  local function titles(width)
    local function wide()
      return ("x"):rep(100)
    end
    local rows = pc.format.grid(r, {
      cases = { r.cases[1] },
      lines = { { name = "a", case = r.cases[1], entry = time.first } },
      title = "case",
      width = width,
      columns = {
        { title = ("v"):rep(100), short = "v", need = 2 },
        { title = "empty", cell = function() end },
        { title = "more", need = 3, cell = wide },
        { title = "less", need = 1, cell = wide },
      },
    })
    t.equal({ rows[2][1], rows[2][2] }, { "a", pc.format.value(time.first) })
    return rows[1]
  end
  t.equal(titles(310), { "case", ("v"):rep(100), "more", "less" })
  t.equal(titles(309), { "case", ("v"):rep(100), "more" })
  t.equal(titles(150), { "case", "v", "more" })
  t.equal(titles(1), { "case", "v" })
end)
