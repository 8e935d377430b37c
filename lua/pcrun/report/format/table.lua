-- The default report: aligned columns for a person to read.

local format = require("pcrun").format

-- Comparisons and profiles have layouts of their own; `pcrun show` prints those too.
local OTHER_KINDS = { bench = "comparison", profile = "profile" }

local INDENT = 2

---@param result pcrun.Result
---@param out pcrun.Out
---@param view pcrun.ProfileView?
return function(result, out, view)
  if OTHER_KINDS[result.kind] then
    return format.named(OTHER_KINDS[result.kind])(
      result,
      out,
      result.kind == "profile" and view or nil
    )
  end

  local is_first = out.first
  local function start_block()
    out:write(is_first and "" or "\n")
    is_first = false
  end

  local title = #result.cases > 0 and format.title(result) or "no cases"
  if title ~= "" then
    start_block()
    format.paragraph(out, title, { style = "bold" })
  end

  -- Each block's rows are lists of cells, which may be changed here before they are written.
  for _, block in ipairs(format.tables(result)) do
    start_block()
    format.paragraph(out, block.title or "", { indent = INDENT, style = "bold" })
    block.indent = INDENT
    format.columns(out, block.rows, block)
  end

  for index, note in ipairs(format.notes(result)) do
    if index == 1 then
      start_block()
    end
    format.paragraph(out, note, { indent = INDENT, style = "dim" })
  end
end
