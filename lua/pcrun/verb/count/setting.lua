-- What counting a command and watching a scope both need: the control channel, the intervals, and
-- the words for what is counted.

local options = require "pcrun.verb.count.options"

---@class pcrun.Setting
---@field call pcrun.Call
---@field watching pcrun.Watching
---@field label table the fields of the case that say what is counted
---@field control pcrun.Control?
---@field intervals pcrun.Intervals?
local Setting = {}
Setting.__index = Setting

local setting = {}

---@param one string
---@param several string
---@param ids any
---@return string?
local function listed(one, several, ids)
  local words = {}
  for index, id in ipairs(type(ids) == "table" and ids or { ids }) do
    words[index] = type(id) == "number" and math.tointeger(id) or tostring(id)
  end
  local text = table.concat(words, ",")
  return ids and (text:find "[,-]" and several or one) .. " " .. text
end

---Such as "process 123" or "cgroup web on CPUs 0-3".
---@param given table pc.count's options
---@return string?
function setting.scope_name(given)
  local processes = listed("process", "processes", given.pid)
  local threads = listed("thread", "threads", given.tid)
  local cpus = given.cpus == "all" and "all CPUs" or listed("CPU", "CPUs", given.cpus)
  local tasks = processes and threads and processes .. " and " .. threads or processes or threads
  tasks = tasks or given.cgroup and "cgroup " .. given.cgroup
  return tasks and cpus and tasks .. " on " .. cpus or tasks or cpus
end

---@param call pcrun.Call
---@param label table a case's name and parameters
---@return pcrun.Setting
function setting.open(call, label)
  local watching = options.read(call.options)
  label.scope, label.cgroup = setting.scope_name(call.options), call.options.cgroup
  return setmetatable({
    call = call,
    watching = watching,
    label = label,
    intervals = watching.interval
      and require("pcrun.verb.count.intervals").new(call, watching, label),
    control = watching.control and require("pcrun.verb.count.control").open(watching.control),
  }, Setting)
end

---Makes the case.
---@param span { values: pcrun.Entry[], parts: table[]? }
---@param time number
---@return table case
function Setting:conclude(span, time)
  local case = { values = span.values, parts = span.parts, time = time }
  for key, value in pairs(self.label) do
    case[key] = value
  end
  if self.intervals then
    self.intervals:conclude(case)
  end
  if self.control and self.control.ignored then
    local text = "control: '%s' was ignored; the words known are enable, disable and ping"
    self.call:note { text:format(self.control.ignored) }
  end
  return case
end

---@package
function Setting:__close()
  if self.control then
    self.control:close()
  end
end

return setting
