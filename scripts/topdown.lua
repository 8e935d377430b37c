-- pcrun topdown: follows the largest losses of the pipeline down the vendor's tree.

local pc = require "pcrun"

local param = pc.param

---For the usual nodes: what it means, and an event that every CPU has, should the table name none.
local PLAIN = {
  frontend_bound = { "the core is starved of instructions to run" },
  fetch_latency = { "the core waits for code to arrive; make the hot code smaller and closer" },
  fetch_bandwidth = { "code is decoded more slowly than it could be run" },
  icache_misses = { "the hot code does not fit the instruction cache", "L1-icache-load-misses" },
  itlb_misses = { "the hot code is spread over too many pages", "iTLB-load-misses" },
  bad_speculation = { "work is thrown away after wrong guesses", "branch-misses" },
  branch_mispredicts = {
    "branches are hard to predict; sort the data, or do without the branch",
    "branch-misses",
  },
  machine_clears = { "the pipeline is flushed, as when threads write to the same lines" },
  backend_bound = { "instructions wait for data or for a unit to run on" },
  memory_bound = { "instructions wait for loads and stores", "cache-misses" },
  l1_bound = { "loads stall although they hit the first cache: chains of loads, or TLB misses" },
  l2_bound = { "loads wait for the second cache; the hot data is larger than the first" },
  l3_bound = { "loads wait for the last cache, or for lines that another core holds" },
  dram_bound = { "loads wait for main memory; touch less data, or in order", "cache-misses" },
  mem_latency = { "loads wait for main memory one at a time; prefetch, or chase fewer pointers" },
  mem_bandwidth = { "main memory cannot deliver faster; move fewer bytes" },
  store_bound = { "stores wait for their lines, as with false sharing or scattered writes" },
  dtlb_load = { "loads miss the TLB; try huge pages or a denser layout", "dTLB-load-misses" },
  core_bound = { "instructions wait for each other or for a unit, and not for memory" },
  divider = { "the divider is busy; multiply or shift in its place" },
  ports_utilization = { "too few instructions are ready at once; break up chains of dependence" },
  smt_contention = { "the core's other thread takes the slots" },
  retiring = { "the pipeline is busy with useful work; to go faster, run fewer instructions" },
  light_operations = { "simple instructions fill the pipeline; run fewer, or vectorize" },
  heavy_operations = { "instructions that take several operations each fill the pipeline" },
}
for other, usual in pairs {
  frontend_bound_latency = "fetch_latency",
  frontend_bound_bandwidth = "fetch_bandwidth",
  ifetch_latency = "fetch_latency",
  ifetch_bandwidth = "fetch_bandwidth",
  bad_speculation_mispredicts = "branch_mispredicts",
  bad_speculation_pipeline_restarts = "machine_clears",
  backend_bound_memory = "memory_bound",
  backend_bound_cpu = "core_bound",
  retiring_fastpath = "light_operations",
  retiring_microcode = "heavy_operations",
} do
  PLAIN[other] = PLAIN[usual]
end

---In nanoseconds: a pass over a workload lasts about this long.
local PASS_TIME = 1e8

---Levels whose instructions differ by more than both of these did different work.
local LEAST_DIFFERENCE, LEAST_INSTRUCTIONS = 0.05, 50000

---A node as it was measured for one case.
---@class Finding
---@field node pcrun.TopdownNode
---@field share number?
---@field reason string? why there is no share
---@field is_over boolean?
---@field children Finding[]

---@param word string
---@return boolean
local function is_workload_file(word)
  local kind = pc.file_kind(word)
  return kind == "source" or kind == "library"
end

---@param options table for pc.count
---@param extra table
---@return pcrun.Result
local function count(options, extra)
  for key, value in pairs(options) do
    extra[key] = extra[key] or value
  end
  return pc.count(extra)
end

---@param options table
---@return integer
local function iterations_for(options)
  local iterations = 1
  while true do
    local time = count(options, { events = "time", iterations = iterations }):get "time"
    if not time or time >= PASS_TIME / 10 or iterations >= 1e9 then
      return math.ceil(iterations * PASS_TIME / math.max(time or PASS_TIME, PASS_TIME / 10))
    end
    iterations = iterations * 10
  end
end

---@param case pcrun.Case
---@return integer
local function status_of(case)
  local status = case.signal_number and 128 + case.signal_number or case.exit or 0
  return status == 0 and case.error and not case.error:find "^skipped: " and 1 or status
end

---@param list table strings in order, each of which is also a key
---@param items string[]
local function add_new(list, items)
  for _, item in ipairs(items) do
    if not list[item] then
      list[#list + 1], list[item] = item, true
    end
  end
end

---One subject's measurements, which grow with each level.
---@class Study
---@field options table for pc.count
---@field case pcrun.Case? that of the first level, or of one that failed
---@field result pcrun.Result?
---@field entries table<string|integer, pcrun.Entry> in order, and by name
---@field values table<string, number>
---@field notes string[]
---@field findings Finding[]
---@field has_disagreed boolean?
---@field instructions number[] in a run of each level
---@field words string[] what `pcrun record` is to run

---Counts the metrics that these findings need and that are not known yet.
---@param study Study
---@param level Finding[]
local function measure(study, level)
  local wanted = {}
  for _, finding in ipairs(level) do
    for _, name in ipairs(finding.node.needs) do
      add_new(wanted, study.entries[name] and {} or { name })
    end
  end
  if not wanted[1] then
    return
  end
  local events = "instructions:u," .. table.concat(wanted, ",")
  local result = count(study.options, { events = events, passes = true })
  local case = result.cases[1]
  table.insert(study.instructions, table.remove(case.values, 1).value)
  study.result = study.result or result
  study.case = status_of(case) == 0 and study.case or case
  for _, note in ipairs(result.notes) do
    -- Neither is news: another note comes if the passes disagree, and the run is pinned.
    local is_expected = note:find "were counted apart$" or note:find "on one kind of core$"
    local disagrees = note:find "the passes disagree"
    if not (is_expected or disagrees and study.has_disagreed) then
      add_new(study.notes, { note })
    end
    study.has_disagreed = study.has_disagreed or disagrees ~= nil
  end
  for _, entry in ipairs(case.values) do
    if not study.entries[entry.name] then
      table.insert(study.entries, entry)
      study.entries[entry.name], study.values[entry.name] = entry, entry.value
    end
  end
end

---@param counts number[]
---@return string? note
local function check_same_work(counts)
  local least, most = math.min(math.huge, table.unpack(counts)), math.max(0, table.unpack(counts))
  if most - least > math.max(LEAST_DIFFERENCE * most, LEAST_INSTRUCTIONS) then
    local text = "The levels ran different work, from %s to %s instructions, so they do not belong"
      .. " together. Give every run the same input, as with --pre or sh -c 'COMMAND <FILE'."
    return text:format(pc.format.number(least), pc.format.number(most))
  end
end

---@param nodes pcrun.TopdownNode[]
---@param findings Finding[]
---@param level Finding[]
local function open(nodes, findings, level)
  for _, node in ipairs(nodes) do
    table.insert(findings, { node = node, children = {} })
    table.insert(level, findings[#findings])
  end
end

---@param study Study
---@param tree pcrun.TopdownTree
---@param deepest integer?
local function descend(study, tree, deepest)
  local level, depth = {}, 1
  open(tree, study.findings, level)
  while level[1] do
    measure(study, level)
    local below, may_go_on = {}, depth ~= deepest and status_of(study.case) == 0
    for _, finding in ipairs(level) do
      local node = finding.node
      local entry = study.entries[node.metric]
      finding.share, finding.reason = entry.value and entry.value / node.scale, entry.reason
      finding.is_over = entry.value and node.is_over(study.values)
      -- A branch whose threshold cannot be told is not passed over in silence.
      if may_go_on and entry.value and finding.is_over ~= false then
        open(node.children, finding.children, below)
      end
    end
    level, depth = below, depth + 1
  end
end

---From the first level down, the largest node that is over its threshold. Useful work comes last.
---@param findings Finding[]
---@return Finding[]
local function bottleneck(findings)
  local function rank(finding)
    return finding.node.name == "retiring" and -math.huge or finding.share
  end
  local worst
  for _, finding in ipairs(findings) do
    if finding.is_over and (not worst or rank(finding) > rank(worst)) then
      worst = finding
    end
  end
  return worst and { worst, table.unpack(bottleneck(worst.children)) } or {}
end

---@param path Finding[]
---@param tree pcrun.TopdownTree
---@return string
local function locating_event(path, tree)
  for index = #path, 1, -1 do
    local node = path[index].node
    local usual = (PLAIN[node.name] or {})[2]
    usual = usual and tree.pmu and ("%s/%s/"):format(tree.pmu, usual) or usual
    if node.event or usual and pc.available(usual) then
      return node.event or usual
    end
  end
  return "cycles"
end

---@param path Finding[]
---@param has_gaps boolean some node is missing
---@return string
local function verdict(path, has_gaps)
  local last, meaning = path[#path].node, nil
  for _, finding in ipairs(path) do
    meaning = (PLAIN[finding.node.name] or {})[1] or meaning
  end
  local start = has_gaps and "Of what could be measured, the" or "The"
  local text = ("%s bottleneck is %s%s."):format(
    start,
    last.name,
    meaning and ": " .. meaning or ""
  )
  if last.description and not PLAIN[last.name] then
    return ('%s Its table says: "%s."'):format(text, (last.description:gsub("%.$", "")))
  end
  return text
end

---@param findings Finding[]
---@param indent string
---@param last Finding?
---@param rows table[]
---@param reasons string[]
local function add_rows(findings, indent, last, rows, reasons)
  for _, finding in ipairs(findings) do
    local mark = finding == last and { "<- the bottleneck", style = "bold" }
      or finding.is_over and "over its threshold"
      or finding.share and finding.is_over == nil and "its threshold needs a missing value"
      or ""
    local share = finding.share and ("%s%%"):format(pc.format.number(100 * finding.share, 1))
    table.insert(rows, { indent .. finding.node.name, share or "missing", mark })
    add_new(reasons, { not finding.share and "Missing: " .. finding.reason or nil })
    add_rows(finding.children, indent .. "  ", last, rows, reasons)
  end
end

---@param out pcrun.Out
---@param study Study
---@param tree pcrun.TopdownTree
local function write_study(out, study, tree)
  local path, rows, reasons = bottleneck(study.findings), {}, {}
  local last = path[#path]
  local title = study.case.name .. (tree.pmu and ", on " .. tree.pmu or "")
  pc.format.paragraph(out, pc.format.text(title), { style = "bold" })
  add_rows(study.findings, "", last, rows, reasons)
  pc.format.columns(out, rows, { align = "lrl", indent = 2 })
  out:write "\n"
  if status_of(study.case) ~= 0 then
    local cause = study.case.error or ("its status was %d"):format(status_of(study.case))
    pc.format.paragraph(out, ("The run failed, so the analysis stopped here: %s"):format(cause))
  elseif last then
    pc.format.paragraph(out, verdict(path, reasons[1] ~= nil) .. " To find where:")
    local words = { "pcrun", "record", "-e", locating_event(path, tree), table.unpack(study.words) }
    local pinned = tree.cpus and ("taskset -c %s "):format(table.concat(tree.cpus, ",")) or ""
    out:write("  ", pinned, pc.format.text(pc.format.escape.shell(words)), "\n")
  else
    pc.format.paragraph(out, "Nothing that was measured is over its threshold.")
  end
  add_new(reasons, study.notes)
  for _, text in ipairs(reasons) do
    pc.format.paragraph(out, text, { style = "dim" })
  end
end

---@param p table
---@param pin integer[]?
---@return { options: table, words: string[] }[]
local function subjects_of(p, pin)
  if not is_workload_file(p.command[1]) then
    for _, option in ipairs { "filter", "flags", "iterations" } do
      if p[option] then
        pc.fail(("--%s is for files of workloads"):format(option), 2)
      end
    end
    local spec = table.move(p.command, 1, #p.command, 1, {})
    spec.before = p.pre and pc.shell(p.pre)
    return {
      { options = { pc.command(spec), pin = pin }, words = { "--", table.unpack(p.command) } },
    }
  elseif p.pre then
    pc.fail("--pre needs a command", 2)
  end
  local choices = { flags = p.flags and { p.flags }, filter = p.filter }
  local subjects, builds, companions = {}, pc.builds(p.command, choices)
  for _, build in ipairs(builds) do
    for _, name in ipairs(build.wanted) do
      local title = builds[2] and build.label .. " " .. name or name
      local options = { build.library[name] { name = title }, pin = pin, isolate = build.is_suite }
      options.iterations = p.iterations or iterations_for(options)
      local words = { build.path, table.unpack(companions) }
      table.move({ "--filter", name, p.flags and "--flags=" .. p.flags }, 1, 3, #words + 1, words)
      table.insert(subjects, { options = options, words = words })
    end
  end
  return subjects
end

---Where no node of the first level can be counted, nothing is run.
---@param tree pcrun.TopdownTree
local function check_countable(tree)
  local first_reason
  for _, node in ipairs(tree) do
    local is_available, reason = pc.available(node.metric)
    if is_available then
      return
    end
    first_reason = first_reason or reason
  end
  local more = tree.problem and pc.available "cycles" and "; " .. tree.problem or ""
  if first_reason:find "no hardware PMU" then
    more = "; pcrun --simulate stat gives cache and branch counts without one"
  end
  pc.fail(("cannot count the first level: %s%s"):format(first_reason, more))
end

return pc.recipe {
  summary = "Find what limits a command or a workload in the CPU's pipeline",
  description = [[
It counts the first level of top-down analysis, and then the parts of each node
that is over its threshold. Every count is exact, so the command is run several
times, and must do the same work each time. Levels below the first need the
vendors' tables: see pcrun tables --help. The report goes to standard error.

  pcrun topdown xz -kf big.log
  pcrun topdown mine.c --filter parse
  pcrun topdown --pmu cpu_atom --level 2 ./mine]],
  params = {
    param.integer("level", nil, "go no deeper than this level", { short = "l", min = 1 }),
    param.string("pmu", nil, "hybrid CPUs: the kind of core to run on; by default cpu_core", {
      placeholder = "NAME",
    }),
    param.string("pre", nil, "shell line to run before each run", { placeholder = "LINE" }),
    param.string(
      "filter",
      nil,
      "files: only workloads whose names hold this; ^ and $ are a name's ends",
      { many = true, placeholder = "TEXT" }
    ),
    param.string("flags", nil, "files: for the compiler"),
    param.integer("iterations", nil, "files: in each pass; by default 0.1s of them", { min = 1 }),
    param.command("command", nil, "the command to run, or .c, .cpp or .so files of workloads", {
      is_file = is_workload_file,
    }),
  },
  kind = "count",
  stream = "stderr",
  run = function(p)
    if not p.command or p.command[1] == "" then
      pc.fail("topdown needs a command, or a file of workloads; see pcrun topdown --help", 2)
    end
    local studies, tree = {}, pc.topdown { pmu = p.pmu }
    check_countable(tree)
    local cases, notes, status = {}, {}, 0
    for index, subject in ipairs(subjects_of(p, tree.cpus)) do
      ---@type Study
      local study = {
        options = subject.options,
        words = subject.words,
        entries = {},
        values = {},
        notes = {},
        findings = {},
        instructions = {},
      }
      add_new(study.notes, { tree.problem and "Only the first level: " .. tree.problem })
      descend(study, tree, p.level)
      add_new(study.notes, { check_same_work(study.instructions) })
      study.case.values = table.move(study.entries, 1, #study.entries, 1, {})
      studies[index], cases[index] = study, study.case
      add_new(notes, study.notes)
      status = status ~= 0 and status or status_of(study.case)
    end
    local result = assert(studies[1].result)
    result.cases, result.notes = cases, table.move(notes, 1, #notes, 1, {})
    pc.report(result, {
      page = "Top-down analysis",
      format = function(_, out)
        for index, study in ipairs(studies) do
          write_study(out:write(index > 1 and "\n" or ""), study, tree)
        end
      end,
    })
    return status
  end,
}
