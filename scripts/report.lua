-- pcrun report: shows saved results again, in any format.

local pc = require "pcrun"

return pc.recipe {
  summary = "Show saved results, in any format",
  description = [[
Examples:
  pcrun report run.json
  pcrun report laptop.json server.json --format html -o both.html]],
  params = {
    pc.param.string("files", nil, "written by --save; - is standard input", {
      positional = true,
      many = true,
      required = true,
      placeholder = "FILE",
    }),
  },
  run = function(p)
    local results = {}
    for _, path in ipairs(p.files) do
      local loaded = pc.read(path)
      table.move(loaded, 1, #loaded, #results + 1, results)
    end
    return results
  end,
}
