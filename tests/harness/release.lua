-- For the specs of tests/release/, which hold today's binary to what 0.1.0 offered.

local t = require "harness"

local release = {}

release.folder = t.root .. "/tests/release/0.1.0"

-- The environment of a user who keeps copies of the release's recipes and formats.
release.own_copies = { PCRUN_PATH = release.folder .. "/recipes" }

-- The names of the files in one of the release's folders that end in `.extension`, without it.
function release.names(folder, extension)
  local names = {}
  for name in t.exec({ "ls", release.folder .. "/" .. folder }).out:gmatch "[^\n]+" do
    names[#names + 1] = name:match("^(.*)%." .. extension .. "$")
  end
  assert(#names > 0, "there is nothing in " .. folder)
  return names
end

function release.result(name)
  return ("%s/results/%s.json"):format(release.folder, name)
end

-- Runs pcrun with a line of arguments, as typed at a shell. `options` are those of t.exec.
function release.run(line, options)
  options = options or {}
  return t.exec { "sh", "-c", '"$0" ' .. line, t.pcrun, env = options.env, cwd = options.cwd }
end

-- The path of workloads.c as a library, built by hand with the release's own header.
function release.library(language)
  local compiler = language == "c" and "cc" or "c++"
  t.need_program(compiler)
  local path = t.folder() .. "/workloads.so"
  local run = t.exec {
    "sh",
    "-c",
    '"$0" -O2 -g -fPIC -shared -Iinclude -x "$1" workloads.c -o "$2"',
    compiler,
    language,
    path,
    cwd = release.folder,
  }
  assert(run.status == 0, run.err)
  return path
end

return release
