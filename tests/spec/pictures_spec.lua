local pc = require "pcrun"
local results = require "harness.results"
local t = require "harness"

local format, entry = pc.format, results.entry

local function plotted(chart, width, unicode)
  return format.render(results.single(), function(_, out)
    out.width, out.unicode = width, unicode
    format.plot(out, chart)
  end)
end

local function line_chart(...)
  local points = {}
  for index, y in ipairs { ... } do
    points[index] = { x = index, y = y or nil }
  end
  return { kind = "line", title = "y", series = { { name = "", points = points } } }
end

t.test("a sweep is a line for each case, per item, with gaps and cache sizes", function()
  local caches = { { level = 1, kind = "instruction", bytes = 1 }, { level = 2, bytes = 1 << 20 } }
  local charts = format.charts(results.sweep { caches = caches })
  local chart = charts[1]
  t.equal(
    { #charts, chart.kind, chart.title, chart.x.name },
    { 1, "line", "time per item", "bytes" }
  )
  t.equal({ chart.series[1].name, chart.series[2].name }, { "walk", "scan" })
  t.equal(chart.series[1].points[4], { x = 1 << 18, y = 100 })
  t.equal(chart.series[2].points[4], { x = 1 << 18, note = "unsupported" })
  t.equal(chart.marks, { { x = 1 << 20, label = "L2" } })
  t.equal(format.charts(results.sweep(), { per = false })[1].series[1].points[1].y, 64)
end)

t.test("results from different machines share a chart, told apart by processor", function()
  local chart = format.charts({ results.sweep { cpu = "A" }, results.sweep { cpu = "B" } })[1]
  t.equal(
    { #chart.series, chart.series[1].name, chart.series[4].name },
    { 4, "walk, A", "scan, B" }
  )
  local twice = format.charts({ results.sweep(), results.sweep() })[1]
  t.equal(twice.series[3].name, "walk (result 2)")
end)

t.test("intervals that were reported one by one make a timeline", function()
  local list = {}
  for index = 1, 3 do
    local case =
      { name = "xz", start = (index - 1) * 100, time = 100, values = { entry("cs", index) } }
    list[index] = results.new { cases = { case } }
  end
  local chart = format.charts(list)[1]
  t.equal(chart.x, { name = "time", unit = "ns", log = false })
  t.equal(chart.series, {
    { name = "xz", points = { { x = 50, y = 1e7 }, { x = 150, y = 2e7 }, { x = 250, y = 3e7 } } },
  })
end)

t.test("a misspelt value or parameter, and a malformed chart, are refused", function()
  t.raises(function()
    format.charts(results.sweep(), { value = "tiem" })
  end, "did you mean 'time'?")
  t.raises(function()
    format.charts(results.sweep(), { x = "byts" })
  end, "did you mean 'bytes'?")
  t.raises(function()
    format.svg { kind = "line", series = { { points = { { y = 1 } } } } }
  end, "point 1 of series 1")
end)

t.test("bars are as long as their values, and show intervals", function()
  local chart = { kind = "bars", title = "time", unit = "ns", series = {} }
  chart.series[1] = { name = "a", points = { { y = 10 } } }
  chart.series[2] = { name = "b", points = { { y = 16, low = 12, high = 20 } } }
  chart.series[3] = { name = "c", points = { { note = "failed" } } }
  t.equal(
    plotted(chart, 40, false),
    "time\n  a      10 ns  ##########\n  b      16 ns  ###########[---|---]\n  c  failed\n"
  )
end)

t.test("an interval that starts at zero has both its ends", function()
  local series = { { name = "a", points = { { y = 10, low = 0, high = 20 } } } }
  t.contains(plotted({ kind = "bars", series = series }, 40, false), "  [---", "---]\n")
end)

t.test("under a shared plot, a note that only some results have says whose it is", function()
  local function noted(name, note)
    local case = { name = name, values = { entry("time", 5, "ns") } }
    return results.new { cases = { case }, notes = { "of both", note } }
  end
  local function shown(...)
    return t.run({ "report", results.saved(...), "--format", "plot" }).out
  end
  t.contains(shown(noted("a", "x"), noted("b", "y")), "\n\n  of both\n  a: x\n  b: y\n")
  t.contains(shown(noted "a", noted("a", "y")), "\n\n  of both\n  result 2: y\n")
end)

t.test("a plot fits the width, and is ASCII outside UTF-8", function()
  local chart = format.charts(results.sweep())[1]
  for _, width in ipairs { 40, 80, 120 } do
    for _, unicode in ipairs { true, false } do
      local text, widest = plotted(chart, width, unicode), 0
      for line in text:gmatch "[^\n]+" do
        widest = math.max(widest, utf8.len(line))
      end
      t.between(widest, width - 1, width)
      t.equal(text:find "[\128-\255]" ~= nil, unicode)
      t.contains(text, "log scale", "100 ns", "walk")
    end
  end
end)

t.test("a missing value is a gap, not a zero", function()
  local text = plotted(line_chart(5, 5, false, 5, 5), 60, false)
  local top = text:match "\n([^\n]*)"
  assert(top:find "^ *5 %+%*'+%* +%*'+%*$", text)
  t.equal(select(2, text:gsub("%*", "")), 4)
  local path = format.svg(line_chart(5, 5, false, 5, 5)):match 'class="line" d="(.-)"'
  t.equal(path:gsub("[%d. ]", ""), "MLML")
end)

t.test("empty, flat, negative and extreme data all draw", function()
  for _, chart in ipairs {
    line_chart(),
    line_chart(false, false),
    line_chart(3),
    line_chart(0, 0, 0),
    line_chart(-5, 2, -1),
    line_chart(1e-300, 1e300),
    line_chart(-1.7e308, 1.7e308),
    line_chart(1, 0 / 0, math.huge),
  } do
    for _, kind in ipairs { "line", "bars" } do
      chart.kind = kind
      for _, text in ipairs { plotted(chart, 80, true), format.svg(chart) } do
        t.equal(text:match "%f[%a]nan%f[%A]" or text:match "%f[%a]inf%f[%A]", nil)
      end
    end
  end
end)

t.test("a log axis puts each tenfold step at the same distance", function()
  local path = format.svg(line_chart(1, 10, 100, 1000)):match 'class="line" d="(.-)"'
  local heights = {}
  for y in path:gmatch "[ML][%d.]+ ([%d.]+)" do
    heights[#heights + 1] = tonumber(y)
  end
  t.between(heights[1] - heights[2], 80, 100)
  t.between((heights[1] - heights[2]) - (heights[3] - heights[4]), -0.2, 0.2)
end)
