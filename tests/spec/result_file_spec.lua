local dkjson = require "dkjson"
local pc = require "pcrun"
local results = require "harness.results"
local t = require "harness"

local json = pc.format.json

local function read_text(text)
  return pc.read(t.file("result.json", text))
end

local function refused(text, ...)
  t.raises(function()
    read_text(text)
  end, ...)
end

t.test("JSON has a fixed order of keys, and every digit", function()
  t.equal(
    json { zeta = 1, status = "exact", alpha = 2, value = math.maxinteger, name = "x" },
    '{"name":"x","value":9223372036854775807,"status":"exact","alpha":2,"zeta":1}'
  )
  t.equal(
    json { 0.1, 1 / 3, 2.0, 1e300, -5e-324 },
    "[0.1,0.3333333333333333,2.0,1e+300,-4.94065645841247e-324]"
  )
  t.equal(json { 0 / 0, math.huge }, "[null,null]")
end)

t.test("empty objects, and one whose only key is n, stay objects", function()
  t.equal(
    json { meta = {}, notes = {}, params = { n = 3 } },
    '{"meta":{},"notes":[],"params":{"n":3}}'
  )
end)

t.test("bytes that are not UTF-8 are spelt out", function()
  t.equal(json { ["k\255"] = "caf\233 é" }, [[{"k\\xff":"caf\\xe9 é"}]])
end)

t.test("data that holds itself is refused", function()
  local loop = {}
  loop.again = loop
  t.raises(function()
    json(loop)
  end, "holds itself")
end)

local function random_text()
  local ranges, codes = { { 0, 127 }, { 32, 126 }, { 128, 0xD7FF }, { 0xE000, 0x10FFFF } }, {}
  for index = 1, math.random(0, 12) do
    codes[index] = math.random(table.unpack(ranges[math.random(#ranges)]))
  end
  return utf8.char(table.unpack(codes))
end

local function random_number()
  local float = string.unpack("d", string.pack("i8", math.random(0)))
  local choices = { math.random(0), math.random(0, 1000), math.random(), math.random(9) + 0.0 }
  choices[#choices + 1] = float - float == 0 and float or nil
  return choices[math.random(#choices)]
end

local function random_result()
  local cases = {}
  for index = 1, math.random(0, 4) do
    local values = {}
    for at = 1, math.random(0, 4) do
      values[at] = math.random(4) == 1 and results.missing(random_text())
        or results.entry(random_text(), random_number(), random_text())
    end
    local params = math.random(2) == 1 and { n = random_number() } or { [random_text()] = false }
    cases[index] = { name = random_text(), params = params, values = values }
  end
  return results.new { cases = cases, notes = { random_text() }, seed = math.random(0) }
end

t.test("random results load as they were saved, and save again the same", function()
  math.randomseed(20240229)
  local live = {}
  for index = 1, 300 do
    live[index] = random_result()
  end
  local loaded = pc.read(results.saved(table.unpack(live)))
  t.equal(loaded, live)
  for index, result in ipairs(loaded) do
    -- Equal text also shows that integers stayed integers, and floats floats.
    t.equal(json(result), json(live[index]))
    t.equal(tostring(result), tostring(live[index]))
  end
end)

t.test("random results can be drawn and written in every general format", function()
  math.randomseed(7)
  for _ = 1, 60 do
    local result = random_result()
    for _, name in ipairs { "table", "csv", "markdown", "plot", "svg", "html" } do
      local text = pc.format.render(result, name)
      assert(utf8.len(text), name .. " wrote bytes that are not UTF-8")
      t.equal(text:match "%f[%w]nan%f[%W]" or text:match "[\0-\9\11-\31]", nil, name)
    end
  end
end)

t.test("pretty-printing, CRLF, a byte order mark and a list change nothing", function()
  local line = json(results.sweep())
  local pretty = dkjson.encode(dkjson.decode(line), { indent = true })
  local bom = "\239\187\191"
  for _, text in ipairs {
    line .. line,
    pretty .. "\n\n" .. pretty,
    (pretty .. "\n" .. pretty .. "\n"):gsub("\n", "\r\n"),
    bom .. line .. "\n" .. bom .. line,
    "[" .. pretty .. "," .. line .. "]",
  } do
    local loaded = read_text(text)
    t.equal(#loaded, 2)
    t.equal(json(loaded[2]), line)
  end
end)

t.test("a file cut at any byte is called truncated", function()
  local result = results.single()
  result.meta = { flag = false, small = -1.5e-9, text = 'q"\1é' }
  local line = json(result)
  local path = t.folder() .. "/cut.json"
  for size = 1, #line - 1 do
    t.file(path, line .. "\n" .. line:sub(1, size))
    t.raises(function()
      pc.read(path)
    end, "cut.json is truncated", "result 2")
  end
end)

t.test("what is not a result is named for what it is", function()
  refused("", "is empty")
  refused('{"format":"pcrun/3","cases":7}', "newer format pcrun/3", "upgrade")
  refused('{"benchmarks":[]}', "is not a pcrun result")
  refused("PERFILE2h\0\0\0", "is truncated in its header")
  refused("[]", "is not a pcrun result")
  refused("case,name,value\n", "is not a pcrun result", "--save")
  refused("\255\254{\0", "UTF-8")
  refused('{"format":"pcrun/1",\n"kind":oops, "cases":[]}', "not valid JSON", "line 2")
  refused(("["):rep(1000000), "nests too deeply")
  t.raises(function()
    pc.read "/no/such.json"
  end, "cannot read /no/such.json: No such file")
  t.raises(function()
    pc.read(t.folder())
  end, "Is a directory")
end)

t.test("a damaged field is named by its path", function()
  local line = json(results.single())
  refused(line:gsub("12345678", '"fast"'), "cases[1].values[1].value should be a number")
  refused(line:gsub('"name":"time",', ""), "cases[1].values[1].name is missing")
  refused(line:gsub("12345678", "1e999"), "values[1].value should be a number")
  refused(line:gsub("12345678", "null"), "values[1] is exact, yet has no value")
  refused(line:gsub("exact", "Exact"), "values[1].status is 'Exact', which is not a status")
  refused(line:gsub('"notes":%[%]', '"notes":"none"'), "notes should be a list")
end)

t.test("a file of Lua is not run", function()
  local trace = t.folder() .. "/ran"
  refused(("io.open(%q, 'w'):close() return {}"):format(trace), "is not a pcrun result")
  t.equal(io.open(trace), nil)
end)

t.test("fields from a later version are kept", function()
  local loaded = read_text '{"format":"pcrun/1","kind":"count","later":{"empty":{}}}'
  t.contains(json(loaded[1]), '"later":{"empty":{}}')
end)

t.test("an endless file that is no result is refused by its start", function()
  t.raises(function()
    pc.read "/dev/zero"
  end, "is not a pcrun result")
end)

t.test("a saved pcrun/1 count loads whole, and renders", function()
  local path = "tests/release/0.1.0/results/count.json"
  local loaded, index = pc.read(path), 0
  for line in t.read(path):gmatch "[^\n]+" do
    index = index + 1
    t.equal(dkjson.decode(json(loaded[index])), (dkjson.decode(line)))
  end
  local kernels, commands = loaded[1], loaded[2]
  t.equal({ #loaded, kernels.kind, kernels.meta.commit }, { 2, "count", "abc" })
  t.equal(kernels:get("page-faults", { n = 200 }), 1200)
  t.equal(kernels.cases[1].parts[2]:get "page-faults", 300)
  t.equal(
    { kernels:entry("ipc", 1).status, kernels:entry("none", 1).status },
    { "unsupported", "undefined" }
  )
  t.equal({ commands.cases[1].runs, commands.cases[2].signal }, { 3, "SIGSEGV" })
  for _, name in ipairs { "table", "csv", "markdown", "plot", "html", "stat", "perf-csv" } do
    t.contains(t.run({ "report", path, "--format", name }).out, "page-faults")
  end
end)
