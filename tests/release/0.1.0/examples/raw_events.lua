-- Raw event codes from the CPU's manual, for each iteration of two C workloads.
--
--   pcrun examples/raw_events.lua r04A1 r08A1 r10A1

local pc = require "pcrun"

return pc.recipe {
  summary = "Raw events for each read and each write",
  params = {
    pc.param.string("codes", nil, "such as r04A1", { positional = true, many = true }),
    pc.param.size("bytes", "1M", "the memory that is walked"),
    pc.param.integer("iterations", 10000000, "accesses", { short = "n", min = 1 }),
  },
  run = function(p)
    local lib = pc.compile "raw_events.c"
    return pc.count {
      lib.many_reads { bytes = p.bytes },
      lib.many_writes { bytes = p.bytes },
      events = { p.codes or {}, "instructions, time, page-faults" },
      iterations = p.iterations,
    }
  end,
}
