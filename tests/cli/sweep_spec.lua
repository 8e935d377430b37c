-- What `pcrun bench --sweep` gives a command.
local pc = require "pcrun"
local t = require "harness"

local LOGGER = t.file("log.sh", [[{ for word; do printf '[%s]' "$word"; done; echo; } >>log]])

-- The arguments that each run got, sorted; the result; and the report.
local function sweep(arguments, ...)
  local words =
    { "bench", "-r", "1", "-w", "0", "-e", "time", "--save", "r.json", cwd = t.folder() }
  table.insert(words, ("sh %s %s"):format(LOGGER, arguments))
  for _, text in ipairs { ... } do
    table.insert(words, "--sweep=" .. text)
  end
  local run, got = t.run(words), {}
  for line in io.lines(words.cwd .. "/log") do
    table.insert(got, line)
  end
  table.sort(got)
  return table.concat(got, " "), pc.read(words.cwd .. "/r.json")[1], run.out
end

t.test("listed values reach the command and the label as typed", function()
  local got, result, report = sweep("{v}", "v=2.9,3.0,007,1e3,0x10,1.10,1e+15,-0.0,+5,4K,12")
  t.equal(got, "[+5] [-0.0] [007] [0x10] [1.10] [12] [1e+15] [1e3] [2.9] [3.0] [4K]")
  t.contains(report, " 3.0 ", " 007 ", " 1e3 ", " 0x10 ", " 1.10 ", " 1e+15 ")
  t.equal(result:case({ v = 3 }).params.v, "3.0")
  t.equal({ result.cases[1].params.v, result.cases[11].params.v }, { 2.9, 12 })
end)

t.test("a pipe changes nothing in a value", function()
  for _, rest in ipairs { "", " | cat" } do
    t.equal(sweep([[{v} 'a {v}' "b {v}"]] .. rest, "v=x' $y"), "[x' $y][a x' $y][b x' $y]")
  end
end)

t.test("no flag, one and several can be swept, and a value with a comma", function()
  for _, rest in ipairs { "", " | cat" } do
    t.equal(sweep("{f...} z" .. rest, "f=,-a,-a -b"), "[-a][-b][z] [-a][z] [z]")
    local quoted = t.run { "bench", "true '{f...}'" .. rest, "-s", "f=a", status = 1 }
    t.contains(quoted.err, "outside quotes")
  end
  local got, result, report = sweep("{o}", "o=a,b", "o+=-Wl,-O1", "o+=", "o+=1..3")
  t.equal(got, "[-Wl,-O1] [1..3] [] [a] [b]")
  t.equal(result.cases[5].baseline, 1)
  t.contains(report, "''")
end)

t.test("a range takes any multiplier, and its ends any spelling", function()
  t.equal(sweep("{n}", "n=64..4096x8"), "[4096] [512] [64]")
  t.equal(sweep("{n}", "n=1K..3Kx1.5"), "[1024] [1536] [2304]")
  t.equal(sweep("{n}", "n=0x10..0x20+0x10"), "[16] [32]")
  t.equal(sweep("{n}", "n=0x1..0x2"), "[1] [2]")
  t.equal(sweep("{n}", "n=0.50..1.0+0.50"), "[0.5] [1]")
  t.contains(t.run({ "bench", "true {n}", "-s", "n=1..8x1", status = 1 }).err, "more than 1")
end)
