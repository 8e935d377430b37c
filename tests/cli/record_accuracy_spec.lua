-- pcrun record from end to end, against known answers and against perf.

local binaries = require "harness.binaries"
local pc = require "pcrun"
local t = require "harness"

local SPLIT = "tests/fixtures/symbols/split.c"

-- A prime number of nanoseconds, so that sampling keeps step with no loop.
local SAMPLING = { "-e", "cpu-clock:u", "-c", "50021" }

local function joined(...)
  local words = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #words + 1, words)
  end
  return words
end

local function record(options, command)
  t.need_events "cpu-clock:u"
  local saved = t.folder() .. "/profile.json"
  local run = t.run(joined({ "record", "--save", saved }, options, { "--" }, command))
  return pc.read(saved)[1], run
end

local function by_name(rows)
  local named = {}
  for _, row in ipairs(rows) do
    named[row.name] = named[row.name] or row
  end
  return named
end

t.test("a 60/30/10 split is recovered within 2 points", function()
  local profile, run = record(SAMPLING, { binaries.build("split", SPLIT), "6000" })
  for rank, expected in ipairs { { "sixty", 0.6 }, { "thirty", 0.3 }, { "ten", 0.1 } } do
    local row = profile.functions[rank]
    t.equal(row.name, expected[1])
    t.between(row.share, expected[2] - 0.02, expected[2] + 0.02, row.name)
    t.contains(run.err, row.name, pc.format.percent(row.share))
  end
  t.contains(profile.lines[1].name, "split.c:")
end)

for _, build in ipairs {
  { "-fasynchronous-unwind-tables" },
  { "-fno-asynchronous-unwind-tables", "-fno-unwind-tables" },
} do
  t.test("DWARF stacks need no frame pointer, with " .. build[1], function()
    local program = binaries.build("split", SPLIT, "-fomit-frame-pointer", table.unpack(build))
    local options = { "-e", "cpu-clock:u", "-c", "250007", "--call-graph", "dwarf" }
    local profile = record(options, { program, "500" })
    local callers, folded = { sixty = "main", thirty = "main;forty", ten = "main;forty" }, {}
    local text = pc.format.render(profile, "folded")
    for stack, leaf, weight in text:gmatch "([^\n]*);([^;\n]*) (%d+)" do
      if callers[leaf] then
        -- From 2.34 glibc calls main through one more function.
        local own = stack:match "^_start;__libc_start_main;(main.*)"
          or stack:match "^_start;__libc_start_main;[^;]+;(.*)"
        t.equal(own or stack, callers[leaf])
        folded[leaf] = (folded[leaf] or 0) + tonumber(weight)
      end
    end
    for name in pairs(callers) do
      t.equal(folded[name], by_name(profile.functions)[name].weight, name)
    end
  end)
end

t.test("a program that is written over is shown by offset", function()
  local program = binaries.build("split", SPLIT)
  local other = binaries.build("other", SPLIT, "-Dsixty=wrong")
  local profile, run = record(SAMPLING, { "sh", "-c", '"$0" 500; cp "$1" "$0"', program, other })
  t.contains(profile.functions[1].name, "split+0x")
  t.lacks(run.err, "wrong")
  t.contains(table.concat(profile.notes), program .. " was replaced")
end)

t.test("raw samples as CSV add up to the profile", function()
  local csv = t.folder() .. "/samples.csv"
  local options = joined(SAMPLING, { "--format", "samples", "-o", csv })
  local program = binaries.build("=a,b", SPLIT)
  binaries.tool { "objcopy", "--redefine-sym", "sixty==1+1", program }
  local profile = record(options, { program, "200" })
  local header, body = t.read(csv):match "^(.-)\n(.*)"
  t.contains(header, "time,on,case,pid,tid,cpu,period,ip,symbol,object,file,line,")
  t.equal(select(2, body:gsub("\n", "")), profile.count)
  local weight = 0
  for period in body:gmatch ',(%d+),0x%x+,\'=1%+1,"[^"\n]*/=a,b",' do
    weight = weight + tonumber(period)
  end
  t.equal(weight, by_name(profile.functions)["=1+1"].weight)
end)

local LUA_WORK = [[
local counts = {}
for round = 1, 12 do
  local words = {}
  for i = 1, 20000 do words[i] = ("%x"):format(i * 7919 % 10007):rep(2) end
  table.sort(words, function(a, b) return #a < #b end)
  for word in table.concat(words, " "):gmatch "%w+" do counts[word] = (counts[word] or 0) + round end
end]]

t.test("the Lua interpreter's hottest functions are those that perf finds", function()
  t.need_program "perf"
  t.need_events "cpu-clock:u"
  if t.sanitized then
    t.skip "the sanitizers' aliases for libc functions have no one right name"
  end
  -- Both watch one run. The link gives the interpreter a name by which perf can pick it out.
  local folder = t.folder()
  local data, saved, lua = folder .. "/perf.data", folder .. "/profile.json", folder .. "/lua"
  binaries.tool { "ln", "-s", t.pcrun, lua }
  local watch = joined(
    { "perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "47017" },
    { "-o", data, "--", t.pcrun, "record", "--save", saved },
    SAMPLING,
    { "--", lua, t.file("work.lua", LUA_WORK) }
  )
  watch.env = { HOME = folder, DEBUGINFOD_URLS = false }
  binaries.tool(watch)
  local report = binaries.tool {
    env = watch.env,
    table.unpack(
      joined(
        { "perf", "report", "-i", data, "--stdio", "--comms", "lua", "--percentage", "relative" },
        { "--sort", "comm,dso,symbol" }
      )
    ),
  }

  local ours, compared = by_name(pc.read(saved)[1].functions), 0
  for percent, name in report:gmatch "([%d.]+)%%[^\n]* pcrun +%[%.%] (%S+)" do
    local share = tonumber(percent) / 100
    if share >= 0.02 then
      t.between(ours[name] and ours[name].share, share - 0.035, share + 0.035, name)
      compared = compared + 1
    end
  end
  t.between(compared, 4, 50, "functions compared")
end)
