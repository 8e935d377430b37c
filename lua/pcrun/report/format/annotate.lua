-- The hottest function's source and instructions, each with its share. A third argument takes
-- pc.annotate's options, with `symbol` for another function and `unfold` for cold code too:
--   pc.format.named "annotate"(profile, out, { symbol = "lookup", unfold = true })

local pc = require "pcrun"

local format = pc.format

local INDENT, MOST_OTHERS = 2, 5

---@param path string
---@return string
local function file_name(path)
  return path:match "[^/]*$"
end

---@param out pcrun.Out
---@param text string
---@param style string?
local function remark(out, text, style)
  format.paragraph(out, format.text(text), { indent = INDENT, style = style })
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param annotated pcrun.Annotated
---@param on string
local function write_heading(profile, out, annotated, on)
  local room = (out.width - 30) // (annotated.inlined_in and 2 or 1)
  local names = format.abridge({ annotated.name, annotated.inlined_in }, room)
  local title = table.concat(names, ", inlined in ")
  local file = annotated.file or annotated.defined_in
  local place = (file and file_name(file) .. ", " or "") .. file_name(annotated.object)
  format.paragraph(out, format.text(("%s (%s)"):format(title, place)), { style = "bold" })
  local amount = profile.simulation and format.number(annotated.weight) .. ", simulated"
    or format.counted(annotated.samples, "sample")
  local text = ("%s of %s%s (%s). Shares below are of %s."):format(
    format.percent(annotated.share),
    profile.only and "" or "all ",
    on .. (profile.only and " in " .. profile.only or ""),
    amount,
    annotated.inlined_in and "these stretches" or "this function"
  )
  remark(out, text)
  if annotated.problem then
    remark(out, "only the sampled places are listed: " .. annotated.problem, "yellow")
  end
  for _, note in ipairs(annotated.notes) do
    remark(out, note, "yellow")
  end
end

---Whatever is hotter than what is shown comes first, so that it is not missed.
---@param out pcrun.Out
---@param annotation pcrun.Annotation
local function write_passed_over(out, annotation)
  local shown, is_told, gap = annotation.functions[1], {}, ""
  for _, other in ipairs(annotation.others) do
    if other.problem and other.share > shown.share and not is_told[other.problem] then
      local name = format.abridge({ other.name }, out.width // 2)[1]
      local text = "%s has more (%s), but %s"
      text = format.text(text:format(name, format.percent(other.share), other.problem))
      format.paragraph(out, text, { style = "yellow" })
      is_told[other.problem], gap = true, "\n"
    end
  end
  out:write(gap)
end

---@param out pcrun.Out
---@param others table[]
---@param title string
local function write_others(out, others, title)
  local rows, rest = { { "of all", title, "object" } }, 0
  for index, other in ipairs(others) do
    if index <= MOST_OTHERS then
      local name = format.abridge({ other.name }, out.width - 30)[1]
      local object = { file_name(other.object), style = "dim" }
      table.insert(rows, { format.percent(other.share), name, object })
    else
      rest = rest + other.share
    end
  end
  format.columns(out:write "\n", rows, { align = "rl", header = true, indent = INDENT })
  if rest > 0 then
    local count = format.number(#others - MOST_OTHERS)
    remark(out, ("%s in %s more"):format(format.percent(rest), count), "dim")
  end
end

---@param profile pcrun.Profile
---@param out pcrun.Out
---@param annotation pcrun.Annotation
---@param view table
local function write_annotation(profile, out, annotation, view)
  if not annotation.functions[1] then
    local place = view.symbol and (" in %s itself"):format(view.symbol) or ""
    local text = ("no samples%s%s"):format(
      annotation.on ~= "" and " of " .. annotation.on or "",
      place
    )
    return format.paragraph(out, format.text(text))
  end
  write_passed_over(out, annotation)
  for index, annotated in ipairs(annotation.functions) do
    write_heading(profile, out:write(index > 1 and "\n" or ""), annotated, annotation.on)
    format.listing(out:write "\n", annotated, view.unfold)
  end
  if annotation.others[1] then
    write_others(out, annotation.others, view.symbol and "also in (see --top)" or "other functions")
  end
end

return format.only("profile", function(profile, out, view)
  ---@cast profile pcrun.Profile
  view = view or {}
  local options, notes = {}, format.notes(profile)
  for name, value in pairs(view) do
    options[name] = value
  end
  options.unfold, options.by = nil, nil
  local gap, accuracy = out.first and "" or "\n", nil
  for index, case in ipairs(profile.cases) do
    if not view.case or profile:case(view.case) == case then
      options.case = index
      local annotation = pc.annotate(profile, view.symbol, options)
      out:write(gap)
      if profile.cases[2] then
        format.paragraph(
          out,
          format.text(format.label(case, nil, { case })) .. ":",
          { style = "bold" }
        )
      end
      write_annotation(profile, out, annotation, view)
      gap, accuracy = "\n", annotation.functions[1] and annotation.accuracy or accuracy
    end
  end
  if profile.lost > 0 then
    table.insert(notes, 1, ("%s lost"):format(format.counted(profile.lost, "sample")))
  end
  if accuracy then
    table.insert(notes, 1, accuracy)
  end
  for index, note in ipairs(notes) do
    remark(out:write(index == 1 and "\n" or ""), note, "dim")
  end
end)
