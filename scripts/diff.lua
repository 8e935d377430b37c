-- pcrun diff: compares two saved results.

local pc = require "pcrun"

local PASSED_ON =
  { "threshold", "fail_if", "by", "symbol", "on", "program", "thread", "state", "from", "to" }

local view = {}

return pc.recipe {
  summary = "Compare two saved results, and fail if the new one is worse",
  description = [[
The two were measured at different times, so small differences in time cannot be
told from the machine's drift. `pcrun bench` compares side by side.

Examples:
  pcrun diff old.json new.json
  pcrun diff old.json new.json --fail-if 'time > 5%' --fail-if 'page-faults > 0%'
  pcrun diff old-profile.json new-profile.json --by inlined --thread worker]],
  params = {
    pc.param.string(
      "old",
      nil,
      "a file that report can read",
      { positional = true, required = true }
    ),
    pc.param.string("new", nil, "likewise", { positional = true, required = true }),
    pc.param.string("fail-if", {}, "exit with status 3 if this is shown, as in 'time > 2%'", {
      many = true,
      placeholder = "GATE",
    }),
    pc.param.string("threshold", "0.1%", "smaller changes count as the same", {
      placeholder = "PERCENT",
    }),
    pc.param.views(),
    pc.param.string("symbol", nil, "only this function", { placeholder = "NAME" }),
    pc.param.string("on", nil, "the trigger to compare", { placeholder = "EVENT" }),
    pc.param.integer("top", nil, "how many rows; 0 for all", { min = 0 }),
    pc.param.part "program",
    pc.param.part "thread",
    pc.param.part "state",
    pc.param.part "from",
    pc.param.part "to",
  },
  view = view,
  run = function(p)
    local options = {}
    for _, name in ipairs(PASSED_ON) do
      options[name] = p[name]
    end
    view.top = p.top
    return pc.diff(p.old, p.new, options)
  end,
}
