-- Six counters in one group around a sort. A group's counters all run at the same moments, so the
-- ratios between them can be trusted.
--
--   pcrun examples/big_group.lua          on a machine with no PMU, add --simulate

local pc = require "pcrun"

local format = pc.format

local group <close> = assert(pc.group {
  "{L1-dcache-loads, L1-dcache-load-misses, branches, branch-misses, instructions, cycles}",
  "l1d-miss-rate, branch-miss-rate, cpi",
  "time, page-faults",
  partial = true, -- what will not open is marked, and the rest is counted
})
local job <close> = pc.kernel.sort({ n = 100001 }):prepare()
group:measure(job, 1)
local case = group:read()

local function how_it_ran()
  local counter = case:entry "instructions"
  if not counter.coverage then
    return "The group's counts are " .. counter.status .. "."
  end
  local times = ("enabled for %s, running for %s"):format(
    format.quantity(counter.enabled, "ns"),
    format.quantity(counter.running, "ns")
  )
  if counter.coverage == 0 then
    return "The group never ran: " .. times .. "."
  elseif counter.coverage < 1 then
    return "The group ran partly, so its counts are scaled: " .. times .. "."
  end
  return "The group ran throughout: " .. times .. "."
end

pc.report(case, function(result, out)
  local rows = { { "", "value", "kernel id" } }
  for _, entry in ipairs(case.values) do
    rows[#rows + 1] = { entry.name, format.value(entry), tostring(entry.id or "") }
  end
  out:write "A sort of 100,001 integers\n\n"
  format.columns(out, rows, { align = "lnr", header = true, indent = 2 })
  format.paragraph(out:write "\n", how_it_ran(), { indent = 2 })
  for _, note in ipairs(format.notes(result)) do
    format.paragraph(out, note, { indent = 2, style = "dim" })
  end
end)
