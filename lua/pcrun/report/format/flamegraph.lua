-- Profiles as one HTML page that zooms and searches, and needs nothing but itself.

local format = require("pcrun").format

---@param profile pcrun.Profile
---@param trigger pcrun.Trigger
---@return table
local function graph(profile, trigger)
  local calls, callees = format.packed_calls(profile, trigger.name)
  local notes = format.notes(profile)
  for _, callee in ipairs(callees) do
    callee.name, callee.object =
      format.text(callee.name), callee.object and format.text(callee.object)
  end
  if not profile.call_graph then
    notes[#notes + 1] = "recorded without stacks, so the graph is flat; use -g, or stacks = true"
  end
  local cases = profile.cases
  local simulated =
    format.text(("%s %s, simulated"):format(format.number(trigger.weight), trigger.name))
  return {
    title = format.text(#cases == 1 and format.label(cases[1]) or #cases .. " cases"),
    facts = profile.simulation and simulated
      or ("%s samples of %s, %s lost, %s throttled%s"):format(
        format.number(trigger.samples),
        format.text(trigger.name),
        format.number(profile.lost),
        format.number(profile.throttled),
        #profile.triggers > 1 and " over all triggers" or ""
      ),
    on = format.text(trigger.name),
    unit = trigger.unit,
    notes = notes,
    callees = callees,
    calls = calls,
  }
end

---@param out pcrun.Out
---@param chosen pcrun.ProfileView?
local function write(_, out, chosen)
  local results, graphs = out:gather() or {}, {}
  for _, result in ipairs(results) do
    if result.kind == "profile" then
      for _, trigger in ipairs(format.triggers(result, chosen and chosen.on)) do
        table.insert(graphs, graph(result --[[@as pcrun.Profile]], trigger))
      end
    end
  end
  if #graphs == 0 then
    for _, result in ipairs(results) do
      out:write("<pre>" .. format.escape.html(format.render(result)) .. "</pre>\n")
    end
    return
  end
  -- With no "<" in it, the data cannot end its element. The script shows names as textContent.
  local data = format.json(graphs)
  data = data:find("<", 1, true) and data:gsub("<", "\\u003c") or data
  local style, script = format.page "flamegraph.css", format.page "flamegraph.js"
  local title = format.escape.html(graphs[1].title)
  out:write(format.page("flamegraph.html"):format(title, style, data, script))
end

return format.only("profile", write)
