-- The files whose code the cases of a comparison ran, and whether two builds are really one.

local core = require "pcrun.core"
local files = require "pcrun.base.files"
local json = require "pcrun.base.json"
local labels = require "pcrun.result.labels"
local tables = require "pcrun.base.tables"

local objects = {}

---A command's program and the libraries that it is linked to. A shell line could run anything.
---@param subject pcrun.Subject
---@return { path: string, build_id: string? }[]?
---@return string? work what tells it from another command with the same files
local function of_command(subject)
  local command = subject:workload() --[[@as pcrun.Command]]
  local run = command.kind.describe(command)
  local program = require("pcrun.measure.launch-failure").find_program(run)
  local path = not command.is_shell and program and core.real_path(program)
  if not path then
    return nil
  end
  local linking = require "pcrun.workload.linking"
  -- A program on the PATH may well act on the name that it is called by, as unxz does.
  local work = tables.merge({}, run, { argv = table.move(run.argv, 2, #run.argv, 1, {}) })
  work.name = not run.argv[1]:find "/" and run.argv[1]
  return linking.identify(linking.objects(path) or { { path = path } }), json.encode(work)
end

---@param case table
---@return string
local function code_of(case)
  return table.concat(tables.map(case.objects, function(object)
    return object.build_id or core.digest(files.read(object.path) or object.path)
  end))
end

---Gives commands their `objects`, and points out cases that are meant to differ and do not.
---@param subjects pcrun.Subject[]
---@param cases table[] for each of them
---@return string[] notes
function objects.complete(subjects, cases)
  local notes, first, varying = {}, {}, labels.parameters(cases)
  for number, subject in ipairs(subjects) do
    local case, workload, work = cases[number], subject:workload(), nil ---@type table, any, string?
    if subject:is_command() then
      case.objects, work = of_command(subject)
    elseif case.objects then
      local arguments = tables.map(workload.integers or {}, tostring)
      work = json.encode { workload.symbol, workload.params, arguments, workload.floats }
    end
    if work and not case.control then
      local key = code_of(case) .. work .. tostring(case.params.threads)
      local is_repeat = subject:is_command() and first[key] and first[key].name == case.name
      if first[key] and not is_repeat then
        local is_one_file = first[key].objects[1].path == case.objects[1].path
        local text = "warning: %s and %s run the same code: %s"
        local cause = is_one_file and "they are the same file" or "their files are identical"
        table.insert(
          notes,
          text:format(labels.filled(first[key], varying), labels.filled(case, varying), cause)
        )
      end
      first[key] = first[key] or case
    end
  end
  return notes
end

return objects
