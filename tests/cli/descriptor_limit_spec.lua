-- Setting descriptors aside leaves the limit as it was, and the kernel's table short.
local t = require "harness"

local function limits_in(code, limit)
  t.need_program "prlimit"
  local head = [[
    local pc = require "pcrun"
    local function show()
      local file <close> = assert(io.open "/proc/self/limits")
      io.write(file:read("a"):match "open files +(%d+)", " ")
    end
  ]]
  local ran =
    t.exec { "prlimit", "--nofile=" .. (limit or 600), t.pcrun, "-", stdin = head .. code }
  t.equal(ran.status, 0, ran.err)
  return ran.out
end

t.test("closing groups restores the limit, in either order", function()
  local out = limits_in [[
    for _, order in ipairs { { 1, 100, 1 }, { 100, 1, -1 } } do
      local groups = {}
      for index = 1, 100 do
        groups[index] = assert(pc.group "page-faults")
      end
      show()
      for index = order[1], order[2], order[3] do
        groups[index]:close()
      end
      show()
    end]]
  t.equal(out, "500 600 500 600 ")
end)

t.test("so does the end of each verb", function()
  local out = limits_in [[
    local work = pc.kernel.spin { n = 5 }
    pc.count { work, events = "page-faults,max-rss" }
    show()
    pc.count { work, events = "page-faults", isolate = true }
    show()
    pc.sample { work, on = "cpu-clock" }
    show()
    pc.bench { work, events = "page-faults", rounds = 2, iterations = 1, warmup = 0 }
    show()]]
  t.equal(out, "600 600 600 600 ")
end)

t.test("a high limit does not lengthen the table that a workload's children copy", function()
  local code = [[
    pc.count { pc.kernel.spin { n = 5 }, events = "page-faults,max-rss" }
    io.write(io.open("/proc/self/status"):read("a"):match "FDSize:%s*(%d+)")]]
  t.between(tonumber(limits_in(code, 4096)), 1, 2048)
end)

t.test("counters that use up a high limit leave room for files", function()
  local code = [[
    local groups = {}
    repeat
      local group = pc.group "page-faults"
      groups[#groups + 1] = group
    until not group or #groups > 1100
    local files = {}
    for index = 1, 6 do
      files[index] = assert(io.open "/dev/null")
    end
    io.write(#groups)]]
  t.between(tonumber(limits_in(code, 1100)), 1050, 1092)
end)
