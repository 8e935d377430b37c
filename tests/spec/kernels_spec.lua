local pc = require "pcrun"
local t = require "harness"

local kernel = pc.kernel

local function faults(workload, iterations)
  t.need_events "page-faults"
  return pc.count({ workload, events = "page-faults", iterations = iterations }):get "page-faults"
end

local function info(workload, seed)
  local job <close> = workload:prepare { seed = seed or 1 }
  job:run(1)
  return job:info()
end

t.test("touch_pages takes one fault for each page, in every iteration", function()
  local slack = t.sanitized and 8 or 0
  t.between(faults(kernel.touch_pages { n = 1000 }, 1), 1000, 1000 + slack)
  t.between(faults(kernel.touch_pages { n = 700 }, 3), 2100, 2100 + slack)
  local case = pc.count({ kernel.touch_pages { bytes = "8M" }, events = "page-faults" }).cases[1]
  t.between(case:get "page-faults", case.items, case.items + slack)
  t.equal(info(kernel.touch_pages { n = 33 }).answer, 33)
end)

t.test("no other kernel first touches its memory while it is measured", function()
  if t.sanitized then
    t.skip "the sanitizer's shadow memory faults"
  end
  for _, workload in ipairs {
    kernel.reads { bytes = "4M" },
    kernel.writes { bytes = "4M" },
    kernel.random_access { bytes = "4M" },
    kernel.random_access { bytes = "4M", op = "write" },
    kernel.pointer_chase { bytes = "4M", n = 1000 },
    kernel.sort { n = 20000 },
    kernel.sort { n = 20000, algorithm = "radix" },
    kernel.stream { bytes = "4M", op = "triad" },
    kernel.branches,
    kernel.false_sharing,
    kernel.spin,
  } do
    t.equal(faults(workload, 2), 0, workload.name)
  end
end)

-- Kernels mark their memory as not for huge pages, which sets it apart from its neighbours.
local function marked_mappings()
  local starts = {}
  for start, flags in t.read("/proc/self/smaps"):gmatch "\n(%x+)%-%x+ .-\nVmFlags:([^\n]*)" do
    starts[tonumber(start, 16)] = flags:find " nh" and true
  end
  return starts
end

-- How often three iterations touch the word at `offset` in the kernel's memory.
local function accesses(workload, offset, access)
  local before = marked_mappings()
  local job <close> = workload:prepare()
  for start in pairs(marked_mappings()) do
    if not before[start] then
      local event = ("mem:0x%x/8:%s"):format(start + offset, access)
      t.need_events(event)
      local group <close> = assert(pc.group(event))
      group:measure(job, 3)
      return group:read():get(event)
    end
  end
  t.need_machine(
    t.exec({ "test", "-d", "/sys/kernel/mm/transparent_hugepage" }).status == 0,
    "transparent huge pages"
  )
  error "the kernel's memory was not found"
end

t.test("reads and writes make one access an item, and reads never write", function()
  t.equal(accesses(kernel.writes { bytes = 8, n = 100 }, 0, "w"), 300)
  t.equal(accesses(kernel.writes { n = 100 }, 99 * 8, "rw"), 3)
  t.equal(accesses(kernel.writes { n = 100 }, 100 * 8, "rw"), 0)
  t.equal(accesses(kernel.reads { bytes = 80, n = 101 }, 0, "rw"), 33)
  t.equal(accesses(kernel.reads { bytes = 80, n = 101 }, 8, "rw"), 30)
  t.equal(accesses(kernel.reads { bytes = 80, n = 101 }, 0, "w"), 0)
end)

t.test("random_access and pointer_chase touch a line once an iteration", function()
  t.equal(accesses(kernel.random_access { bytes = "64K" }, 640, "rw"), 3)
  t.equal(accesses(kernel.random_access { bytes = "64K" }, 640, "w"), 0)
  t.equal(accesses(kernel.random_access { bytes = "64K", op = "write" }, 640, "w"), 3)
  t.equal(accesses(kernel.pointer_chase { bytes = "64K" }, 640, "rw"), 3)
  -- Each iteration goes on from where the last one stopped.
  t.equal(accesses(kernel.pointer_chase { bytes = 30 * 64, n = 10 }, 640, "rw"), 1)
end)

t.test("stream makes every pass, though its loads are unused and its stores repeat", function()
  for _, op in ipairs { "load", "store" } do
    for _, offset in ipairs { 0, 64, 4096 - 64 } do
      t.equal(accesses(kernel.stream { bytes = "4K", op = op }, offset, "rw"), 3, op)
    end
  end
end)

t.test("the same seed gives the same answer, whatever the algorithm or the order", function()
  local answer = info(kernel.sort { n = 500 }).answer
  t.equal(info(kernel.sort { n = 500, algorithm = "libc", order = "reversed" }).answer, answer)
  t.equal(info(kernel.sort { n = 500, algorithm = "Radix" }).answer, answer)
  t.equal(info(kernel.sort { n = 500 }, 2).answer == answer, false)
end)

t.test("every kernel declares its parameters", function()
  local names = {}
  for name, workload in pairs(kernel) do
    names[#names + 1] = name
    t.raises(function()
      workload { nonsense = 1 }
    end, "unknown parameter 'nonsense' for " .. name)
  end
  t.equal(
    table.concat(names, " "),
    "branches false_sharing pointer_chase random_access reads sort spin stream touch_pages writes"
  )
end)

t.test("a bad value is refused with what would be right", function()
  for message, workload in pairs {
    ["'n' must be at least 5, not 4"] = kernel.spin { n = 4 },
    ["'n' must be at least 1, not -1"] = kernel.sort { n = -1 },
    ["'n' must be at most 4294967295"] = kernel.sort { n = 1 << 32 },
    ["'bytes' must be at least 64, not 0"] = kernel.pointer_chase { bytes = 0 },
    ["'bytes' must be at least 768, not 512"] = kernel.stream { bytes = 512, op = "triad" },
    ["'op' must be load, store, copy or triad, not 'add'"] = kernel.stream { op = "add" },
    ["'pages' must be normal or huge, not 'true'"] = kernel.random_access { pages = true },
    ["'taken' must be a probability from 0 to 1, not 50"] = kernel.branches { taken = 50 },
    ["'pattern' must be at most 10, not 11"] = kernel.branches { n = 10, pattern = 11 },
    ["'distance' must be a multiple of 8, not 12"] = kernel.false_sharing { distance = 12 },
    ["either 'n' or 'bytes'"] = kernel.touch_pages { n = 1, bytes = 1 },
  } do
    t.raises(function()
      info(workload)
    end, workload.name .. ": ", message)
  end
end)

t.test("a working set larger than the memory is refused", function()
  for _, name in ipairs { "reads", "touch_pages", "random_access", "pointer_chase", "stream" } do
    t.raises(function()
      info(kernel[name] { bytes = "100T" })
    end, "TiB of memory, but only")
  end
  t.raises(function()
    pc.count { kernel.touch_pages { bytes = "100T" }, threads = 2 }
  end, "of memory for each of 2 threads")
end)

t.test("resource limits count as memory limits", function()
  if t.sanitized then
    t.skip "the sanitizer cannot start under these limits"
  end
  local script = t.file("big.lua", 'require("pcrun").kernel.stream { bytes = "200M" }:prepare()')
  for _, flag in ipairs { "-v", "-d" } do
    local run = t.exec { "sh", "-c", 'ulimit "$0" 102400 && exec "$@"', flag, t.pcrun, script }
    t.equal(run.status, 1)
    t.contains(run.err, "needs 200.", "(ulimit " .. flag .. ")")
  end
end)

t.test("huge pages are either granted or missed in a note", function()
  local job <close> = kernel.pointer_chase({ bytes = "4M", pages = "huge" }):prepare()
  local huge = tonumber(t.read("/proc/self/smaps_rollup"):match "AnonHugePages:%s*(%d+)")
  t.equal(#job:info().notes, huge >= 4096 and 0 or 1)
end)

t.test("false_sharing adds up on each thread, and says when it is alone", function()
  local workload = kernel.false_sharing { n = 50 }
  t.equal(info(workload).answer, 50)
  t.contains(info(workload).notes[1], "threads = 2")
  local result = pc.count { workload, threads = 2, events = "time" }
  t.equal(#result.cases[1].parts, 2)
  t.lacks(table.concat(result.notes), "threads = 2")
end)
