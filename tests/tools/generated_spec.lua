-- The manual, the completions and the editor types, each tried in the program that reads it.

local core = require "pcrun.core"
local t = require "harness"

local prefix = t.folder()
local build = t.pcrun:match "^(.*)/"
-- --old-file: the binary under test is installed as it is, whatever flags built it.
local install = { "make", "install", "PREFIX=" .. prefix, "BUILD=" .. build, "--old-file", t.pcrun }
local installed = t.exec(install)
assert(installed.status == 0, installed.err)
local env = { PATH = prefix .. "/bin:" .. os.getenv "PATH" }

t.test("the manual has every option of every --help, and renders without a warning", function()
  t.need_program "man"
  local page = prefix .. "/share/man/man1/pcrun.1"
  local manual = t.exec { env = { MANWIDTH = "200" }, "man", "--warnings", "--local-file", page }
  t.equal(manual.err, "")
  for _, name in ipairs(require("pcrun").source().recipes) do
    t.contains(manual.out, "pcrun " .. name .. " [OPTIONS]")
    for flag in t.run({ name, "--help" }).out:gmatch "%s(%-%-%a[%w-]*)" do
      t.contains(manual.out, flag)
    end
  end
end)

-- What is typed, and what Tab makes of it, in a folder that holds walk.lua and walk.json.
local COMPLETIONS = {
  { "pcrun rep", "pcrun report" },
  { "pcrun wal", "pcrun walk.lua" },
  { "pcrun --seed 3 doc", "pcrun --seed 3 doctor" },
  { "pcrun walk.lua --stri", "pcrun walk.lua --strict" },
  { "pcrun report --format mark", "pcrun report --format markdown" },
  { "pcrun report --format=mark", "pcrun report --format=markdown" },
  { "pcrun report walk.j", "pcrun report walk.json" },
  { "pcrun stat --repe", "pcrun stat --repeat" },
  { "pcrun stat -e cycles,page-fa", "pcrun stat -e cycles,page-faults" },
  { "pcrun stat -e cycles:u whoam", "pcrun stat -e cycles:u whoami" },
  { "pcrun stat --meta a=b cat walk.j", "pcrun stat --meta a=b cat walk.json" },
}

-- Types each line into a real shell on a terminal. Ctrl-A then puts `echo` before it.
local function check_completions(shell, setup)
  local folder = t.folder()
  t.file(folder .. "/walk.lua", "")
  t.file(folder .. "/walk.json", "")
  local keys, expected = { setup }, {}
  for index, pair in ipairs(COMPLETIONS) do
    keys[index + 1], expected[index] = pair[1] .. "\t\1echo >>typed ", pair[2]
  end
  t.file(folder .. "/keys", table.concat(keys, "\n") .. "\nexit\n")
  local driver = [[zmodload zsh/zpty; zpty shell "$1"
    while IFS= read -r line; do
      zpty -r shell screen '*ready>*'; zpty -w shell "$line"
    done <keys; zpty -r shell]]
  local with_prompt = "env TERM=dumb PS1='ready>' " .. shell
  local run =
    t.exec { env = env, cwd = folder, "timeout", "60", "zsh", "-fc", driver, "zsh", with_prompt }
  assert(core.file_status(folder .. "/typed"), run.out .. run.err)
  local typed = {}
  for line in t.read(folder .. "/typed"):gmatch "[^\n]+" do
    typed[#typed + 1] = line:gsub("[=,]$", "")
  end
  t.equal(typed, expected)
end

t.test("bash completes recipes, options, formats, events, files and commands", function()
  t.need_program "zsh"
  local helpers = "/usr/share/bash-completion/bash_completion"
  if not core.file_status(helpers) then
    t.skip "bash-completion is not installed"
  end
  local ours = prefix .. "/share/bash-completion/completions/pcrun"
  check_completions("HISTFILE= bash --norc", (". %s; . %s"):format(helpers, ours))
end)

t.test("the bash completion passes shellcheck", function()
  t.need_program "shellcheck"
  t.equal(t.exec({ "shellcheck", prefix .. "/share/bash-completion/completions/pcrun" }).out, "")
end)

t.test("zsh completes the same", function()
  t.need_program "zsh"
  local setup = "bindkey -e; fpath+=%s/share/zsh/site-functions; autoload compinit; compinit -uD"
  check_completions("zsh -f", setup:format(prefix))
end)

t.test("the editor types pass the examples, and catch a wrong argument or name", function()
  local server = os.getenv "LUALS" or "lua-language-server"
  t.need_program(server)
  local folder = t.folder()
  t.exec { "cp", "-R", "examples", folder }
  local settings = '{ "runtime.version": "Lua 5.4", "workspace.library": ["%s/share/pcrun/types"] }'
  t.file(folder .. "/.luarc.json", settings:format(prefix))
  t.file(
    folder .. "/wrong.lua",
    [[
local pc = require "pcrun"
pc.read(42)
pc.format.number "many"
pc.param.size(7)
print(pc.buffer(8).no_such_field)
]]
  )
  local paths = { "--logpath=" .. t.folder(), "--metapath=" .. t.folder() }
  local out = t.exec({ server, "--check=" .. folder, table.unpack(paths) }).out
  t.contains(out, "wrong.lua:2:", "wrong.lua:3:", "wrong.lua:4:", "wrong.lua:5:")
  t.lacks(out, "examples/")
end)
