-- The tutorial, followed to the letter in an empty folder.
local t = require "harness"

local PREAMBLE = [[
pcrun() { "$0" "$@"; }
export XDG_CACHE_HOME="$PWD/.cache" GIT_CONFIG_GLOBAL=/dev/null
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.org
export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.org
unset MAKEFLAGS MFLAGS
]]

t.test(
  "each of the tutorial's commands works, the slow line is named, and its gate fails",
  function()
    t.need_program "valgrind"
    t.need_program "git"
    local folder, page = t.folder(), t.read(t.root .. "/docs/tutorial.md")
    for name, text in page:gmatch "Save this as `(%S+)`:%s*```[%a ]+\n(.-)```" do
      t.file(folder .. "/" .. name, text)
    end

    local gates, printed = 0, ""
    for language, block in page:gmatch "```([%a ]+)\n(.-)```" do
      for line in block:gmatch "[^\n]+" do
        local command = language == "sh" and line or language == "console" and line:match "^%$ (.*)"
        if command then
          local run = t.exec { cwd = folder, "sh", "-c", PREAMBLE .. command, t.pcrun }
          local is_gate = command:find "%-%-fail%-if"
          gates = gates + (is_gate and 1 or 0)
          t.equal(run.status, is_gate and 3 or 0, command .. "\n" .. run.err)
          printed = printed .. run.out
        end
      end
    end
    t.equal(gates, 1)
    t.contains(printed, "shout.c:7")
    t.contains(printed, "10 rounds") -- The verdict is left alone: it rests on times.
    t.contains(printed, "gate 'instructions > 1%' failed for work tree: +")
    t.contains(t.read(folder .. "/sizes.html"), "shout")
    t.contains(t.read(folder .. "/slow.html"), "shout")
  end
)
