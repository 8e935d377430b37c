-- Why a command never started, and the status that a shell would give for it.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"

local failure = {}

local NOT_FOUND, NOT_RUNNABLE = 127, 126

local ACTIONS = {
  stdin = "read the command's input from",
  stdout = "write the command's output to",
  stderr = "write the command's errors to",
  cwd = "run the command in",
}

local NEEDS_SHELL = "it is built into the shell, so use bench --shell, pc.shell or sh -c"

---Words that only a shell understands, by the shell that has them.
local BUILT_IN = {
  sh = [=[ . : ! { alias bg break case cd chdir command continue echo eval exec exit export false fc
    fg for getopts hash if jobs kill local printf pwd read readonly return set shift test times trap
    true type ulimit umask unalias unset until wait while ]=],
  bash = [=[ [[ bind builtin caller compgen complete compopt coproc declare dirs disown enable
    function help history let logout mapfile popd pushd readarray select shopt source suspend time
    typeset ]=],
}

---@param shell string
---@param word string
---@return boolean
local function is_built_into(shell, word)
  return BUILT_IN[shell]:gsub("%s+", " "):find(" " .. word .. " ", 1, true) ~= nil
end

---@param description pcrun.Description
---@param path string
---@return string
local function from_its_folder(description, path)
  return description.cwd and not path:find "^/" and description.cwd .. "/" .. path or path
end

---The file that the command's name stands for, if there is one.
---@param description pcrun.Description
---@return string?
function failure.find_program(description)
  local path = files.find_program(description.argv[1], (description.env or {}).PATH, function(path)
    return core.file_status(from_its_folder(description, path))
  end)
  return path and from_its_folder(description, path)
end

---@param description pcrun.Description
---@return string
local function explain_absence(description)
  local program = description.argv[1]
  if program:find "^[%a_][%w_]*=" then
    return ("command not found; to set a variable, write: env %s ..."):format(program)
  elseif program:find "%s" then
    return "command not found; give each argument as a word of its own, or run it with sh -c"
  elseif core.file_status(from_its_folder(description, program)) then
    return ("command not found; did you mean './%s'?"):format(program)
  elseif is_built_into("sh", program) then
    return "command not found; " .. NEEDS_SHELL
  elseif is_built_into("bash", program) then
    return "command not found; it is built into bash, so run it with bash -c '...'"
  end
  return "command not found"
end

---@param path string
---@return string
local function explain_interpreter(path)
  local file <close> = io.open(path, "rb")
  local interpreter = (file and file:read(256) or ""):match "^#![ \t]*([^ \t\n]+)"
  if not interpreter then
    return "the dynamic loader that it asks for is missing"
  elseif interpreter:find "\r$" then
    return "its #! line ends in a carriage return; save it with Unix line ends"
  end
  return ("its interpreter %s is missing"):format(interpreter)
end

---@param description pcrun.Description
---@param report { code: string, problem: string }
---@return integer status
---@return string reason
local function explain(description, report)
  local path = failure.find_program(description)
  if report.code == "ENOENT" then
    return NOT_FOUND, path and explain_interpreter(path) or explain_absence(description)
  elseif report.code == "ENOEXEC" then
    return NOT_RUNNABLE, "not a program for this machine, nor a script that starts with #!"
  elseif description.argv[1] == "." then
    return NOT_RUNNABLE, NEEDS_SHELL
  elseif path and core.file_status(path).kind == "folder" then
    return NOT_RUNNABLE, "is a folder"
  end
  return NOT_RUNNABLE, report.problem
end

---@param description pcrun.Description
---@param report { failed: string, code: string, problem: string }
function failure.raise(description, report)
  local action = ACTIONS[report.failed]
  if action then
    errors.raise("cannot %s %s: %s", action, description[report.failed], report.problem)
  end
  local status, reason = explain(description, report)
  errors.exit(status, errors.locate("%s: %s", description.argv[1], reason))
end

return failure
