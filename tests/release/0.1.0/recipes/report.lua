-- pcrun report: shows saved results again, in any format.

local pc = require "pcrun"

return pc.recipe {
  summary = "Show saved results, in any format",
  description = [[
Examples:
  pcrun report run.json
  pcrun report profile.json --by line --symbol lookup
  pcrun report laptop.json server.json --format html -o both.html]],
  params = {
    pc.param.string("files", nil, "written by --save; - is standard input", {
      positional = true,
      many = true,
      required = true,
      placeholder = "FILE",
    }),
    pc.param.choice("by", nil, "in the table of a profile: what a row is", {
      choices = {
        "function",
        "line",
        "object",
        "thread",
        "caller",
        "region",
        "field",
        "source",
        "time",
      },
    }),
    pc.param.string("symbol", nil, "likewise: only this function", { placeholder = "NAME" }),
    pc.param.string("on", nil, "likewise: only this trigger", { placeholder = "EVENT" }),
    pc.param.integer("top", nil, "likewise: how many rows; 0 for all", { min = 0 }),
  },
  run = function(p)
    local results = {}
    for _, path in ipairs(p.files) do
      local loaded = pc.read(path)
      table.move(loaded, 1, #loaded, #results + 1, results)
    end
    if not (p.by or p.symbol or p.on or p.top) then
      return results
    end
    pc.report(results, function(result, out)
      if result.kind ~= "profile" then
        pc.fail(
          ("--by, --symbol, --on and --top are for profiles, not a %s"):format(result.kind),
          2
        )
      end
      pc.format.named "profile"(
        result,
        out,
        { by = p.by, symbol = p.symbol, on = p.on, top = p.top }
      )
    end)
  end,
}
