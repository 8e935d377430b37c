-- The tutorial, followed to the letter in an empty folder.
local t = require "harness"

t.test("each of the tutorial's commands works, and its gate fails", function()
  t.need_program "valgrind"
  local folder, page = t.folder(), t.read(t.root .. "/docs/tutorial.md")
  t.exec { "cp", "-r", t.root .. "/examples", folder }
  for name, script in page:gmatch "Save this as `(%S+)`:%s*```lua\n(.-)```" do
    t.file(folder .. "/" .. name, script)
  end

  local preamble = 'pcrun() { "$0" "$@"; }; export XDG_CACHE_HOME="$PWD"; '
  local gates = 0
  for language, block in page:gmatch "```(%a+)\n(.-)```" do
    for line in block:gmatch "[^\n]+" do
      local command = language == "sh" and line or language == "console" and line:match "^%$ (.*)"
      if command then
        local run = t.exec { cwd = folder, "sh", "-c", preamble .. command, t.pcrun }
        local is_gate = command:find "%-%-fail%-if"
        gates = gates + (is_gate and 1 or 0)
        t.equal(run.status, is_gate and 3 or 0, command .. "\n" .. run.err)
      end
    end
  end
  t.equal(gates, 1)
  t.contains(t.read(folder .. "/sizes.html"), "by_columns")
  t.contains(t.read(folder .. "/gzip.html"), "gzip")
end)
