-- The exit statuses of 0.1.0, with today's recipes and with a user's copies of its own.

local release = require "harness.release"
local t = require "harness"

local UNDEFINED = 'return pc.count { function() end, events = "none = time / 0" }'
local FAILED = 'return pc.count { function() os.exit(5) end, events = "time", isolate = true }'

for _, ending in ipairs {
  { 0, code = "" },
  { 0, code = UNDEFINED },
  { 0, code = FAILED },
  { 0, code = 'pcall(pc.fail, "caught", 2)' },
  { 1, code = 'error "mine"', says = "traceback" },
  { 1, code = "local = ", says = "script.lua:2:" },
  { 1, code = 'pc.events "page-fautls"', says = "script.lua:2: unknown event" },
  { 1, code = 'pc.fail "over"', says = "over" },
  { 2, code = 'error(select(2, pcall(pc.fail, "again", 2)), 0)', says = "again" },
  { 2, code = "", options = "--format absent", says = "absent" },
  { 2, code = "", options = "--seed x", says = "--seed" },
  { 3, code = UNDEFINED, options = "--strict", says = "none" },
  { 3, code = FAILED, options = "--strict" },
  { 3, code = 'pc.read(os.getenv "SAVED")[1]:fail_if "instructions > 1%"' },
  { 5, code = 'pc.fail("over", 5)', says = "over" },
  { 6, code = "return 6" },
  { 7, code = UNDEFINED .. ", 7" },
  { 8, code = "os.exit(8)" },
} do
  local options = ending.options or ""
  t.test(("status %d for the script [%s] %s"):format(ending[1], ending.code, options), function()
    local path = t.file("script.lua", 'local pc = require "pcrun"\n' .. ending.code)
    local env = { SAVED = release.result "simulated-bench" }
    local run = release.run(options .. " " .. path, { env = env })
    t.equal(run.status, ending[1], run.err)
    t.contains(run.err, ending.says)
    if ending.says ~= "traceback" then
      t.lacks(run.err, "traceback")
    end
  end)
end

local ENDINGS = {
  { "absent-recipe", status = 2 },
  { "--absent-option", status = 2 },
  { "stat --absent-option true", status = 2 },
  { "stat --per-core true", status = 2 },
  { "stat -r x true", status = 2 },
  { "stat --pre false true", status = 1 },
  { "stat --post false true", status = 1 },
  { "stat --timeout 10 sleep 9", status = 143 },
  { "record", status = 2 },
  { "bench", status = 2 },
  { "bench false", status = 1 },
  { "report log", status = 1 },
}
for _, recipe in ipairs { "stat", "record -e page-faults:u" } do
  for command, status in pairs {
    ["sh -c 'exit 42'"] = 42,
    ["./log"] = 126,
    ["./absent"] = 127,
    ["sh -c 'kill -USR1 $$'"] = 138,
  } do
    table.insert(ENDINGS, { recipe .. " " .. command, status = status })
  end
end

for _, ending in ipairs(ENDINGS) do
  t.test(("status %d for pcrun %s"):format(ending.status, ending[1]), function()
    local cwd = t.file("log", "text"):match "^(.*)/"
    for _, env in ipairs { {}, release.own_copies } do
      local run = release.run(ending[1], { cwd = cwd, env = env })
      t.equal(run.status, ending.status, run.err)
      assert(run.err:find "%a", "nothing was said")
      t.lacks(run.err, "traceback")
    end
  end)
end

t.test("a signal to pcrun gives the report so far, and ends it by that signal", function()
  for signal, number in pairs { HUP = 1, TERM = 15 } do
    -- The shell becomes pcrun, so $$ is its id.
    local line = ('exec "$0" stat -e page-faults sh -c "kill -%s $$; exec sleep 9"'):format(signal)
    local run = t.exec { "sh", "-c", line, t.pcrun }
    t.equal(run.status, 128 + number, signal)
    t.contains(run.err, "page-faults")
  end
end)
