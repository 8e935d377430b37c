-- pcrun list: the sets, metrics and events of this machine, and whether each opens.

local pc = require "pcrun"

local TITLES = {
  set = "Sets",
  metric = "Metrics",
  software = "Software events",
  hardware = "Hardware events",
  cache = "Cache events",
  pmu = "Events of this machine's PMUs",
  vendor = "Vendor events",
  tracepoint = "Tracepoints",
}

local YES, PARTLY, NO =
  { "yes", style = "green" }, { "partly", style = "yellow" }, { "no", style = "dim" }

local MORE = "There are also 'pcrun list vendor', 'pcrun list tracepoint', raw codes such as r04A1 "
  .. "and breakpoints such as mem:0x1000/8:w. 'pcrun list NAME' says more about one."

---With this few rows, each is shown in full.
local FEW = 8

---@param row pcrun.CatalogueRow
---@return string
local function summary(row)
  local text = row.description or row.definition or ""
  return row.alias and ("%s (also %s)"):format(text, row.alias) or text
end

---@param out pcrun.Out
---@param rows pcrun.CatalogueRow[] of one kind
local function write_table(out, rows)
  local cells, reasons, is_given = {}, {}, {}
  for index, row in ipairs(rows) do
    cells[index] = { row.available and YES or row.partial and PARTLY or NO, row.name, summary(row) }
    if row.reason and not is_given[row.reason] then
      reasons[#reasons + 1], is_given[row.reason] = row.reason, true
    end
  end
  pc.format.columns(out, cells, { align = "l", indent = 2 })
  for _, reason in ipairs(reasons) do
    pc.format.paragraph(out, "Why not: " .. reason, { indent = 2, style = "dim" })
  end
end

---@param out pcrun.Out
---@param rows pcrun.CatalogueRow[]
local function write_in_full(out, rows)
  for _, row in ipairs(rows) do
    pc.format.columns(
      out,
      { { row.available and YES or row.partial and PARTLY or NO, row.name } },
      { align = "l", indent = 2 }
    )
    pc.format.paragraph(out, summary(row), { indent = 4 })
    pc.format.paragraph(
      out,
      row.description and row.definition and "= " .. row.definition or "",
      { indent = 4 }
    )
    pc.format.paragraph(out, row.reading or "", { indent = 4 })
    pc.format.paragraph(
      out,
      row.reason and "Why not: " .. row.reason or "",
      { indent = 4, style = "dim" }
    )
  end
end

---@param out pcrun.Out
---@param rows pcrun.CatalogueRow[]
local function write_by_kind(out, rows)
  local write, first = #rows <= FEW and write_in_full or write_table, 1
  for last, row in ipairs(rows) do
    if last == #rows or rows[last + 1].kind ~= row.kind then
      out:write(first > 1 and "\n" or "", out:paint("bold", TITLES[row.kind]), "\n")
      write(out, table.move(rows, first, last, 1, {}))
      first = last + 1
    end
  end
end

return pc.recipe {
  summary = "List sets, metrics and events, and whether each opens here",
  description = [[
PATTERN is a kind (set, metric, software, hardware, cache, pmu, vendor, tracepoint), a glob
of names, or text to look for in names and descriptions.

Examples:
  pcrun list tlb
  pcrun list @cache
  pcrun list 'sched:*'
  pcrun list --names --available]],
  params = {
    pc.param.string("pattern", nil, "what to list", { positional = true }),
    pc.param.flag("available", false, "leave out what does not open here"),
    pc.param.flag("names", false, "print only the names, one a line"),
  },
  run = function(p)
    local rows = {}
    for _, row in ipairs(pc.catalogue(p.pattern)) do
      if not p.available or row.available or row.partial then
        table.insert(rows, row)
      end
    end
    if not rows[1] and p.pattern == "vendor" and not p.available then
      pc.fail "no vendor events: libpfm4 has none for this CPU; see 'pcrun tables --help'"
    elseif not rows[1] then
      pc.fail(
        ("nothing %smatches '%s'"):format(p.available and "that opens here " or "", p.pattern)
      )
    end
    pc.write(function(out)
      if p.names then
        for _, row in ipairs(rows) do
          out:write(row.name, "\n")
        end
        return
      end
      write_by_kind(out, rows)
      if not p.pattern then
        out:write "\n"
        pc.format.paragraph(out, MORE, { style = "dim" })
      end
    end)
  end,
}
