-- pcrun diff: compares two saved results.

local pc = require "pcrun"

return pc.recipe {
  summary = "Compare two saved results, and fail if the new one is worse",
  description = [[
The two were measured at different times, so small differences in time cannot be
told from the machine's drift. `pcrun bench` compares side by side.

Examples:
  pcrun diff old.json new.json
  pcrun diff old.json new.json --fail-if 'time > 5%' --fail-if 'page-faults > 0%']],
  params = {
    pc.param.string("old", nil, "written by --save", { positional = true, required = true }),
    pc.param.string("new", nil, "likewise", { positional = true, required = true }),
    pc.param.string("fail-if", {}, "exit with status 3 if this is shown, as in 'time > 2%'", {
      many = true,
      placeholder = "GATE",
    }),
    pc.param.string("threshold", "0.1%", "smaller changes count as the same", {
      placeholder = "PERCENT",
    }),
  },
  run = function(p)
    return pc.diff(p.old, p.new, { threshold = p.threshold, fail_if = p.fail_if })
  end,
}
