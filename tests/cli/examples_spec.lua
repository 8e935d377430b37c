-- Every script in examples/ runs, and says what it promises.
local examples = require "harness.examples"
local t = require "harness"

for name in t.exec({ "ls", "examples" }).out:gmatch "([^\n]+%.lua)\n" do
  examples.test(t.root .. "/examples", name)
end

t.test("the short examples are under 40 lines", function()
  local short = "compiler_flags sorts false_sharing custom_format ci_gate huge_pages"
  for name in short:gmatch "%S+" do
    t.between(select(2, t.read("examples/" .. name .. ".lua"):gsub("\n", "")), 1, 39, name)
  end
end)
