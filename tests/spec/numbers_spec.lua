local format = require("pcrun").format
local t = require "harness"

t.test("whole numbers keep every digit, and others four", function()
  for number, text in pairs {
    [0] = "0",
    [999] = "999",
    [-123456] = "-123,456",
    [math.mininteger] = "-9,223,372,036,854,775,808",
    [412.54] = "412.5",
    [9.99996] = "10.00",
    [1234567.8] = "1,234,568",
    [0.0012344] = "0.001234",
    [1.5e-9] = "1.500e-09",
  } do
    t.equal(format.number(number), text)
  end
  t.equal(format.number(-0.001, 1), "0.0")
  t.equal(format.number(0 / 0), "undefined")
end)

t.test("times, sizes and rates take the unit that suits them", function()
  t.equal(format.quantity(412.5, "ns"), "412.5 ns")
  t.equal(format.quantity(1500, "ns"), "1.500 µs")
  t.equal(format.quantity(999999.9, "ns"), "1.000 ms")
  t.equal(format.quantity(7200e9, "ns"), "7,200 s")
  t.equal(format.quantity(16384, "B"), "16 KiB")
  t.equal(format.quantity(1536, "B"), "1.5 KiB")
  t.equal(format.quantity(1537, "B"), "1.501 KiB")
  t.equal(format.quantity(2.5e10, "B/s"), "25.00 GB/s")
  t.equal(format.quantity(12.5, "%"), "12.50%")
  t.equal(format.quantity(3, "Joules"), "3 Joules")
end)

t.test("rounding never makes a share look like all or nothing", function()
  t.equal(format.percent(0.99999), "99.9%")
  t.equal(format.percent(1), "100.0%")
  t.equal(format.percent(0.00001), "<0.1%")
  t.equal(format.percent(0), "0.0%")
end)

t.test("a ratio is shown as a signed change", function()
  t.equal({ format.change(1.031), format.change(0.5), format.change(13) }, {
    "+3.10%",
    "-50.0%",
    "+1,200%",
  })
end)

t.test("a value that is missing shows its status", function()
  t.equal(format.value { value = 412.5, unit = "ns", status = "exact" }, "412.5 ns")
  t.equal(format.value { status = "denied" }, "denied")
end)

t.test("a locale with decimal commas changes no format", function()
  t.need_program "localedef"
  local folder = t.folder()
  local source = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
  t.exec { "localedef", "--force", "-i", t.file("comma", source), folder .. "/comma" }
  local script = [[
    local pc, results = require "pcrun", require "harness.results"
    if arg[1] and not (os.setlocale(arg[1], "numeric") and ("%.1f"):format(0.5) == "0,5") then
      return 77
    end
    local single, sweep = results.single(), results.sweep()
    single.date, sweep.date, single.command, sweep.command = nil
    local loaded = pc.read(results.saved(single))[1]
    for _, name in ipairs { "table", "csv", "json", "html", "markdown" } do
      pc.report({ loaded, sweep }, name)
    end
    pc.report(loaded, pc.format.template "{miss} {miss:%.3f} {miss:%.1e}")
  ]]
  local comma = t.exec { t.pcrun, "-", "comma", stdin = script, env = { LOCPATH = folder } }
  if comma.status == 77 then
    t.skip "localedef could not make a locale"
  end
  t.contains(comma.out, '"value":0.03125', "0.03125 0.031 3.1e-02")
  t.equal(comma.out, t.run({ "-", stdin = script }).out)
end)

t.test("a missing value given to a helper is a mistake in the caller's file", function()
  for _, helper in ipairs { "number", "quantity", "percent", "change", "value" } do
    t.raises(function()
      format[helper](nil)
    end, "numbers_spec.lua:", "pc.format." .. helper .. " takes", "not nil")
  end
  t.equal({ format.percent(0 / 0), format.change(1 / 0) }, { "undefined", "undefined" })
end)
