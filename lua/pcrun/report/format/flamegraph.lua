-- Profiles as one HTML page that needs nothing but itself: functions, source, threads over time and
-- a flame graph. A difference's graph, or an explained comparison's, is coloured by change.

local pc = require "pcrun"

local format = pc.format

---A listing takes a run of objdump, so those past the fewest must have this share of the samples.
local FEWEST_LISTINGS, MOST_LISTINGS, LEAST_SHARE = 12, 100, 0.002

local LONGEST_NAME, NAMELESS = 24, "[code without names]"

---What the page takes of pcrun annotate's options.
local OF_ANNOTATE = { "binary", "source", "intel", "debuginfod" }

---@param row { name: string, object: string?, defined_in: string? }
---@return string
local function key_of(row)
  return table.concat({ row.name, row.object or "", row.defined_in or "" }, "\0")
end

---A C++ or Rust name without its arguments and its return type, which would fill a box or a cell.
---@param name string
---@return string? nil if that is the name itself
local function short_name(name)
  local short = name:find "::" and format.abridge({ name }, LONGEST_NAME)[1] or name
  short = short:gsub("operator%(%)", "operator\0"):gsub("^.* ([%a_][%w_:<>.~\0]-%b<>%b())", "%1")
  short = short:gsub("\0", "()")
  return short ~= name and short or nil
end

---Makes names fit to show, once they are no longer needed for matching.
---@param rows table[]
local function clean(rows)
  for _, row in ipairs(rows) do
    for _, field in ipairs { "name", "object", "file", "defined_in", "case", "state", "net" } do
      row[field] = row[field] and format.text(row[field])
    end
    row.short = row.object and short_name(row.name)
  end
end

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@return string
local function facts_of(profile, trigger)
  if profile.simulation then
    return ("%s %s, simulated"):format(format.number(trigger.weight), trigger.name)
  end
  return ("%s samples of %s, %s lost%s, %s throttled%s"):format(
    format.number(trigger.samples),
    trigger.name,
    format.number(profile.lost),
    (profile.skipped or 0) > 0 and (", %s skipped"):format(format.number(profile.skipped)) or "",
    format.number(profile.throttled),
    #profile.triggers > 1 and " over all triggers" or ""
  )
end

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@param options pcrun.CallOptions
---@return table
local function graph_of(profile, trigger, options)
  options.files, options.states, options.filled = true, true, true
  local calls, callees, times, origins = format.packed_calls(profile, trigger.name, options)
  local remarks, cases = {}, profile.cases
  if not profile.call_graph then
    remarks[1] = "recorded without stacks, so the graph is flat; use -g, or stacks = true"
  end
  return {
    title = format.text(#cases == 1 and format.label(cases[1], nil, cases) or #cases .. " cases"),
    facts = format.text(facts_of(profile, trigger)),
    on = format.text(trigger.name),
    unit = trigger.unit,
    is_part = profile.only ~= nil,
    notes = format.notes(profile),
    remarks = remarks, -- of this page alone
    callees = callees,
    calls = calls,
    times = times,
    origins = origins,
  }
end

---@param graph table
---@param profile pcrun.Profile
---@param annotation pcrun.Annotation
---@param unfold boolean?
---@return table<string, integer[]> by function, the listings that have its code, inlined or not
local function add_listings(graph, profile, annotation, unfold)
  local places = {}
  for _, annotated in ipairs(annotation.functions) do
    local notes = table.move(annotated.notes, 1, #annotated.notes, 1, {})
    notes[#notes + 1] = annotated.problem
    for at, note in ipairs(notes) do
      notes[at] = format.text(note)
    end
    local text = format.render(profile, function(_, out)
      out.width, out.unicode = 100, true
      format.listing(out, annotated, unfold)
    end)
    local listing = { name = annotated.name, object = annotated.object, share = annotated.share }
    listing.notes, listing.text = notes, text
    listing.inlined_in = annotated.inlined_in
      and { name = annotated.inlined_in, object = annotated.object }
    clean { listing, listing.inlined_in }
    table.insert(graph.listings, listing)
    local seen = { [key_of(annotated)] = true }
    for _, instruction in ipairs(annotated.instructions) do
      for _, frame in ipairs(instruction.weight > 0 and instruction.frames or {}) do
        local place = { name = frame.name, object = annotated.object }
        place.defined_in = frame.defined_in
        seen[key_of(place)] = true
      end
    end
    for key in pairs(seen) do
      places[key] = places[key] or {}
      table.insert(places[key], #graph.listings)
    end
  end
  return places
end

---@param profile pcrun.Profile
---@param on string
---@param view table
---@return pcrun.AnnotateOptions
local function annotate_options(profile, on, view)
  local count = 0
  for _, row in ipairs(profile:by("function", { on = on, totals = false })) do
    count = count + (row.share >= LEAST_SHARE and 1 or 0)
  end
  count = math.max(FEWEST_LISTINGS, math.min(count, MOST_LISTINGS))
  local options = { on = on, hottest = count, top = 2 * count }
  for _, name in ipairs(OF_ANNOTATE) do
    options[name] = view[name]
  end
  return options
end

---@param graph table
---@param profile pcrun.Profile
---@param asked pcrun.Annotation of one symbol, which may be too cold to have a listing yet
---@param unfold boolean?
local function open_on(graph, profile, asked, unfold)
  local places = add_listings(graph, profile, asked, unfold)
  for number, callee in ipairs(graph.callees) do
    if places[key_of(callee)] and callee.name == asked.functions[1].name then
      callee.listings, graph.chosen = places[key_of(callee)], graph.chosen or number
    end
  end
end

---Gives the hottest functions their code, and opens the page on the symbol that was asked for.
---@param graph table
---@param profile pcrun.Profile
---@param on string
---@param view table
local function add_code(graph, profile, on, view)
  local options = annotate_options(profile, on, view)
  local is_read, hottest = pcall(pc.annotate, profile, nil, options)
  if not is_read then
    graph.no_listing = format.text((tostring(hottest):gsub("^.-:%d+: ", "")))
    return
  end
  graph.listings, graph.accuracy = {}, hottest.accuracy
  local places, problems = add_listings(graph, profile, hottest, view.unfold), {}
  for _, other in ipairs(hottest.others) do
    problems[other.object] = problems[other.object] or other.problem and format.text(other.problem)
  end
  for _, callee in ipairs(graph.callees) do
    callee.listings, callee.no_listing = places[key_of(callee)], problems[callee.object]
  end
  if view.symbol then
    options.object = view.object
    open_on(graph, profile, pc.annotate(profile, view.symbol, options), view.unfold)
  end
end

---@param graph table
---@param rows table[] of functions, the largest change first
---@param describe fun(row: table): table gives before, after, value and verdict
local function add_changes(graph, rows, describe)
  local numbers = {}
  for number, callee in ipairs(graph.callees) do
    numbers[key_of(callee)] = numbers[key_of(callee)] or {}
    table.insert(numbers[key_of(callee)], number)
  end
  graph.changes = {}
  for index, row in ipairs(rows) do
    local change = describe(row)
    change.name, change.object, change.callees = row.name, row.object, numbers[key_of(row)]
    graph.changes[index] = change
  end
end

---What the terminal says of a comparison, for a page that stands alone.
---@param result pcrun.Result
---@return string
local function report_of(result)
  return format.render(result, function(_, out)
    out.width, out.unicode = 100, true
    format.named "table"(result, out)
  end)
end

---@param difference pcrun.ProfileDifference
---@param trigger pcrun.Trigger
---@return table
local function graph_of_difference(difference, trigger)
  local view = table.concat(difference.by_view or { "function" }, ",")
  local graph = graph_of(difference, trigger, { inlined = view ~= "function" })
  local old = difference.baseline
  graph.facts = ("%s before, %s after. After: %s.%s"):format(
    format.quantity(old.weight, trigger.unit),
    format.quantity(trigger.weight, trigger.unit),
    graph.facts,
    difference.simulation and ""
      or (" Before: %s samples, %s lost, %s throttled."):format(
        format.number(old.samples),
        format.number(old.lost),
        format.number(old.throttled)
      )
  )
  local runs = format.headline(difference).terms
  graph.runs = runs and format.text(runs)
  graph.report = report_of(difference)
  graph.no_listing = "a difference has no source; make a page of either profile"
  if view ~= "function" and view ~= "inlined" then
    local note =
      "this is the new profile alone: only a difference by function is coloured by change"
    table.insert(graph.remarks, note)
    return graph
  end
  graph.change_unit = trigger.unit
  add_changes(graph, difference.functions, function(row)
    local change = row.change
    return {
      before = row.baseline.weight,
      after = row.weight,
      value = change.weight,
      verdict = change.verdict,
    }
  end)
  return graph
end

---A cause may stand for several functions: those that cost moved between, or all that lack names.
---@param graph table
---@param change table
---@param cause pcrun.Blamed
local function add_members(graph, change, cause)
  local is_member, names = {}, {}
  for index, name in ipairs(cause.moved_with or {}) do
    is_member[name], names[index] = true, short_name(name) or name
  end
  change.net = names[1] and "net of " .. table.concat(names, ", ")
  local takes_nameless = cause.name == NAMELESS or is_member[NAMELESS]
  for number, callee in ipairs(graph.callees) do
    local is_nameless = takes_nameless and callee.name:find "%+0x%x+$"
    if
      callee.object == cause.object and is_nameless or callee.object and is_member[callee.name]
    then
      change.callees = change.callees or {}
      table.insert(change.callees, number)
    end
  end
end

---Coloured by the report's own causes, so that the two cannot disagree.
---@param result pcrun.Result
---@param case any one that has an explanation
---@return table
local function graph_of_explained(result, case)
  local options = { plain_names = true, origins = true }
  local graph = graph_of(case.profile, case.profile.triggers[1], options)
  local baseline = result.cases[case.baseline]
  graph.facts = format.text(
    ("Changes are in %s for an iteration, from %s, in %s. The graph has %s.%s"):format(
      case.explanation.waiting and "CPU time" or case.sampled.value,
      format.label(baseline, nil, { baseline }),
      format.counted(case.rounds, "round"),
      graph.facts,
      result.simulation and "" or " Deep stacks are cut short, so some start below main."
    )
  )
  graph.notes, graph.runs = format.notes(result), format.headline(result).terms
  graph.change_unit = case:entry(case.sampled.value).unit
  add_changes(graph, case.explanation.causes, function(row)
    return {
      before = row.before,
      after = row.after,
      value = row.change.value,
      verdict = row.change.verdict,
    }
  end)
  for index, cause in ipairs(case.explanation.causes) do
    add_members(graph, graph.changes[index], cause)
  end
  return graph
end

---In the report's order, which is the largest change first, and then the cases that it leaves out.
---@param graphs table[]
---@param result any
local function add_explained(graphs, result)
  local cases, verdicts, for_others = {}, {}, nil
  for _, explaining in ipairs(format.explanations(result)) do
    if explaining.case then
      cases[#cases + 1], verdicts[explaining.case] = explaining.case, explaining.opening
    else
      for_others = explaining.opening
    end
  end
  for _, case in ipairs(result.cases) do
    cases[#cases + 1] = case.explanation and not verdicts[case] and case or nil
  end
  local report = cases[1] and report_of(result)
  for _, case in ipairs(cases) do
    if case.profile then
      local graph, verdict = graph_of_explained(result, case), verdicts[case] or for_others
      graph.verdict, graph.report = verdict and format.text(verdict), report
      table.insert(graphs, graph)
    end
  end
end

---@param graphs table[]
---@param result any
---@param view table
local function add_graphs(graphs, result, view)
  if result.kind ~= "profile" then
    add_explained(graphs, result)
  elseif result.baseline then
    table.insert(graphs, graph_of_difference(result, format.triggers(result, result.on)[1]))
  else
    for _, trigger in ipairs(format.triggers(result, view.on)) do
      local graph = graph_of(result, trigger, { times = true })
      add_code(graph, result, trigger.name, view)
      table.insert(graphs, graph)
    end
  end
end

---A module with those that it imports in place of its imports, since the page can fetch nothing.
---@param name string
---@param seen table<string, boolean>
---@return string
local function script_of(name, seen)
  if seen[name] then
    return ""
  end
  seen[name] = true
  local text = format.page(name):gsub("\nexport ", "\n")
  return (
    text:gsub('import %b{} from "%./([%w.-]+)";\n', function(imported)
      return script_of(imported, seen)
    end)
  )
end

---With no "<" in it, the data cannot end its element. The script shows names as textContent.
---@param out pcrun.Out
---@param graphs table[]
local function write_data(out, graphs)
  -- Reading code leaves much garbage, which would lie beside the megabytes that follow.
  collectgarbage()
  local data = format.json(graphs)
  local last = 0
  for at in data:gmatch "()<" do
    out:write(data:sub(last + 1, at - 1), "\\u003c")
    last = at
  end
  out:write(data:sub(last + 1))
end

---@param out pcrun.Out
---@param view pcrun.ProfileView?
local function write(_, out, view)
  local results, graphs = out:gather() or {}, {}
  for _, result in ipairs(results) do
    add_graphs(graphs, result, view or {})
  end
  if #graphs == 0 then
    for _, result in ipairs(results) do
      out:write("<pre>" .. format.escape.html(format.render(result)) .. "</pre>\n")
    end
    return
  end
  for _, graph in ipairs(graphs) do
    clean(graph.callees)
    clean(graph.changes or {})
    clean(graph.times and graph.times.lanes or {})
  end
  local style, script = format.page "flamegraph.css", script_of("flamegraph.js", {})
  local title = format.escape.html(graphs[1].title)
  local before, after = format.page("flamegraph.html"):match "^(.-%%s.-%%s.-)%%s(.*)$"
  out:write(before:format(title, style))
  write_data(out, graphs)
  out:write(after:format(script))
end

return format.only("profile", write, { explained = true })
