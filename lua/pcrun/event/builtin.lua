-- The built-in sets.

---@type { name: string, events: string, description: string, reading: string }[]
return {
  {
    name = "default",
    events = [[time, task-clock, cpus-utilized, context-switches, cpu-migrations, page-faults,
      cycles, ghz, instructions, ipc, branches, branch-misses, branch-miss-rate]],
    description = "A first look: time, the kernel's part, and the core's pace",
    reading = "Under 1 CPU utilized, the code waits. An IPC under 1 points at memory or branches.",
  },
  {
    name = "cache",
    events = [[L1-dcache-loads, L1-dcache-load-misses, l1d-miss-rate,
      LLC-loads, LLC-load-misses, llc-miss-rate, cache-references, cache-misses]],
    description = "Loads and misses in the first and last data caches",
    reading = "A last-level miss costs dozens of first-level ones. Compare misses per item.",
  },
  {
    name = "branch",
    events = "instructions, branches, branch-misses, branch-miss-rate",
    description = "Branches and their mispredictions",
    reading = "A miss costs 10 to 20 cycles, so a rate of a few percent is worth a look.",
  },
  {
    name = "tlb",
    events = [[dTLB-loads, dTLB-load-misses, dtlb-miss-rate,
      iTLB-loads, iTLB-load-misses, itlb-miss-rate]],
    description = "Address translation for data and code",
    reading = "Many misses per item call for huge pages or a denser layout.",
  },
  {
    name = "os",
    events = [[time, task-clock, cpus-utilized, user_time, system_time, context-switches,
      cpu-migrations, page-faults, minor-faults, major-faults, max-rss]],
    description = "What the kernel did for the code; needs no hardware PMU",
    reading = "Minor faults are first touches, major ones wait for storage, switches mean waiting.",
  },
  {
    name = "topdown",
    events = "retiring, bad-speculation, frontend-bound, backend-bound",
    description = "Where the pipeline's issue slots went, in four shares",
    reading = "The shares add up to 1. Work on the largest one other than retiring.",
  },
}
