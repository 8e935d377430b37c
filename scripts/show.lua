-- pcrun show: prints a recipe or format, to be copied and changed.

local pc = require "pcrun"

return pc.recipe {
  summary = "Print a recipe or format, to copy and edit",
  description = [[
Examples:
  pcrun show memory > mine.lua && pcrun mine.lua
  pcrun show table > look.lua && pcrun --format look.lua experiment.lua]],
  params = {
    pc.param.string("name", nil, "format/NAME where a recipe has the same name; none lists them", {
      positional = true,
    }),
  },
  run = function(p)
    if p.name then
      return pc.write(pc.source(p.name))
    end
    local names = pc.source()
    pc.write("recipes: " .. table.concat(names.recipes, " ") .. "\n")
    pc.write("formats: " .. table.concat(names.formats, " ") .. "\n")
    for _, kind in ipairs { "recipes", "formats", "scripts" } do
      if names.own[kind][1] then
        pc.write(("your %s: %s\n"):format(kind, pc.format.text(table.concat(names.own[kind], " "))))
      end
    end
  end,
}
