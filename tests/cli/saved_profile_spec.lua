-- A pcrun/1 profile as it was first written, which every later version must read. It is of
-- tests/fixtures/sample/toucher.c, built with -O0 -g -static, on a machine with no PMU:
--
--   pcrun record -e page-faults:u,cpu-clock:u -M ipc -d -g \
--     --save profile.json ./toucher 500

local json = require "dkjson"
local named = require("harness.sampled").named
local pc = require "pcrun"
local t = require "harness"

local FIXTURE = "tests/release/0.1.0/results/profile.json"

t.test("a saved pcrun/1 profile loads whole", function()
  local profile = pc.read(FIXTURE)[1]
  t.equal(json.decode(pc.format.json(profile)), (json.decode(t.read(FIXTURE))))
  t.equal({ profile.format, profile.kind, profile.on }, { "pcrun/1", "profile", "page-faults:u" })
  t.equal({ profile.functions[1].name, profile.functions[1].samples }, { "touch", 1500 })
  t.equal(profile.functions[1]:entry("ipc").status, "unsupported")
end)

t.test("its views are worked out again from its stacks", function()
  local profile, touch = pc.read(FIXTURE)[1], { symbol = "touch" }
  t.equal(pc.format.json(profile:by "function"), pc.format.json(profile.functions))
  t.equal(named(profile:by("thread", touch), "samples"), { child = 500, thread = 500, main = 500 })
  t.equal(named(profile:by("line", touch), "samples")["/srv/demo/toucher.c:16"], 1500)
  t.equal(named(profile:by("caller", touch), "samples"), { work = 1500 })
  t.equal(named(profile:by("region", touch), "samples")["[anon]"], 1500)
  t.contains(t.run({ "diff", FIXTURE, FIXTURE }).out, "page-faults:u", "touch")
end)

t.test("a trigger without addresses has no value in a region, not 0", function()
  local profile = pc.read(FIXTURE)[1]
  for _, rows in ipairs { profile:by "region", profile:by("function", { region = "[anon]" }) } do
    local entry = rows[1]:entry "cpu-clock:u"
    t.equal({ entry.status, entry.value }, { "unsupported" })
    t.between(rows[1]:get "page-faults:u", 1500, profile.count)
  end
end)

-- These show a result's totals or its timeline, and not its functions.
local INSTEAD_OF_FUNCTIONS = {
  ["google-benchmark"] = "page-faults:u",
  ["perf-csv"] = "page-faults:u",
  ["perf-json"] = "page-faults:u",
  plot = "samples per second",
  svg = "samples per second",
}

t.test("it renders in every format but those that need raw samples or instructions", function()
  local refusals = { samples = "only aggregates", annotate = "has lines but no instructions" }
  refusals["perf-script"] = refusals.samples
  for _, name in ipairs(pc.source().formats) do
    local run = t.run { "report", FIXTURE, "--format", name, status = refusals[name] and 1 or 0 }
    if refusals[name] then
      t.contains(run.err, refusals[name])
    else
      local out = name == "pprof" and t.exec({ "gunzip", stdin = run.out }).out or run.out
      local text = name .. ": " .. out:gsub("toucher", "")
      t.contains(text, INSTEAD_OF_FUNCTIONS[name] or "touch")
    end
  end
  t.contains(pc.format.render(pc.read(FIXTURE)[1], "folded"), ";main;work;touch 500\n")
end)
