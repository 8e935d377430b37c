-- A signal during a workload that runs in pcrun's own process keeps the cases before it.
local pc = require "pcrun"
local t = require "harness"

local SCRIPT = [[
local pc = require "pcrun"
local pid = require("pcrun.core").identity().pid
local work = pc.workload {
  name = "work",
  setup = function(params) return params.k end,
  run = function(k)
    if k == 3 then
      io.popen("kill -INT " .. pid):close()
      %s
    end
  end,
  teardown = function(k) io.stderr:write("torn down ", k, "\n") end,
}
return pc.%s { work, sweep = { k = { 1, 2, 3, 4 } } }]]

for _, verb in ipairs { "count", "sample" } do
  for ending, code in pairs { returns = "", hangs = "while true do end" } do
    t.test(
      ("%s keeps the points before a signal, if the workload %s"):format(verb, ending),
      function()
        local script, saved = t.file("s.lua", SCRIPT:format(code, verb)), t.folder() .. "/r.json"
        local ran = t.exec { "env", "--default-signal", t.pcrun, "--save", saved, script }
        t.equal(ran.status, 130, ran.err)
        t.contains(
          ran.err,
          "torn down 3",
          "stopped at work, k=3; the report has the 2 cases before it"
        )
        local cases = pc.read(saved)[1].cases
        t.equal({ #cases, cases[1].params.k, cases[2].params.k }, { 2, 1, 2 })
      end
    )
  end
end
