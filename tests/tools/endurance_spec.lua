-- Too slow for every `make test`, and too important to leave to a benchmark.
local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"

local function footprint()
  collectgarbage()
  collectgarbage()
  local status = t.read "/proc/self/status"
  return {
    kibibytes = tonumber(status:match "VmRSS:%s*(%d+)"),
    descriptors = #core.list_folder "/proc/self/fd",
    threads = tonumber(status:match "Threads:%s*(%d+)"),
  }
end

local function stays_flat(times, once)
  for _ = 1, times // 10 do
    once()
  end
  local before = footprint()
  for _ = 1, times do
    once()
  end
  local after = footprint()
  t.between(after.kibibytes, 0, before.kibibytes + 1024, "resident KiB")
  t.equal({ after.descriptors, after.threads }, { before.descriptors, before.threads })
end

t.test("a group opens, measures and closes 100,000 times, and nothing grows", function()
  -- Otherwise the kernel patches its own code at each first open and last close, which is slow.
  local _ <close> = assert(pc.group "task-clock,page-faults")
  stays_flat(100000, function()
    local group <close> = assert(pc.group "task-clock,page-faults")
    local job <close> = pc.kernel.touch_pages({ n = 1 }):prepare()
    group:measure(job, 1)
    assert(group:read():get "page-faults" >= 1)
  end)
end)

t.test("so does a sampler, 500 times", function()
  stays_flat(500, function()
    local sampler <close> = assert(pc.sampler { on = "page-faults", period = 1, pages = 1 })
    local job <close> = pc.kernel.touch_pages({ n = 3 }):prepare()
    sampler:measure(job, 1)
    assert(sampler:profile().count >= 3)
  end)
end)

t.test("and so does pc.count on a command, 300 times", function()
  stays_flat(300, function()
    assert(pc.count({ pc.command { "true" }, events = "page-faults" }):get "page-faults" > 0)
  end)
end)
