-- Runs a function in a forked process and brings back what it returns.

local core = require "pcrun.core"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local json = require "pcrun.base.json"
local provider = require "pcrun.measure.provider"
local settings = require "pcrun.base.settings"

local isolate = {}

---Writes what `body` returns, or its error, for `isolate.receive`.
---@param file file*
---@param body fun(): table
function isolate.send(file, body)
  local finished, value = pcall(body)
  local message = { value = value }
  if not finished then
    local text = tostring(value):gsub("\nstack traceback:.*", "")
    message = { failure = (errors.value_of(value) or {}).ending or { error = text } }
  end
  assert(file:write(json.encode(message)))
  assert(file:flush())
end

---@param file file*
---@return table? value
---@return pcrun.Ending? failure neither, if the sender did not get that far
function isolate.receive(file)
  file:seek "set"
  local message = json.decode(file:read "a", 1) or {}
  return message.value, message.failure
end

---@param path string
---@param field string
---@return number?
local function kibibytes(path, field)
  return tonumber((files.read(path) or ""):match(field .. ":%s*(%d+)") or "")
end

---A fork's first write to each of the script's pages is a fault, which is not the workload's doing.
local function copy_inherited_memory()
  if not provider.counts_faults then
    return
  end
  local used = kibibytes("/proc/self/status", "RssAnon") or 0
  if used < (kibibytes("/proc/meminfo", "MemAvailable") or math.huge) / 2 then
    core.prefault_inherited()
  elseif not settings.get().quiet then
    io.stderr:write "pcrun: isolate: no room to copy the script's memory; writes to it will fault\n"
  end
end

---@param body fun(): table it must return plain data
---@param timeout integer? nanoseconds
---@param is_patient boolean? after Ctrl-C, it may take as long as it needs to tidy up
---@return table? value
---@return pcrun.Ending?
function isolate.call(body, timeout, is_patient)
  local _ <close> = interrupt.catch() --[[@as any]]
  local file <close> = files.in_memory()
  local status, problem = core.isolated(function()
    copy_inherited_memory()
    isolate.send(file, body)
  end, timeout, is_patient)
  if not status then
    errors.raise("cannot fork to isolate a workload: %s", problem)
  end
  local value, failure = isolate.receive(file)
  if value or failure then
    return value, failure
  elseif interrupt.caught() and not status.timed_out then
    return nil, { error = "interrupted by " .. interrupt.caught() }
  end
  failure = ending.of_process(status)
  failure.error = timeout and status.timed_out and ending.timed_out(timeout) or failure.error
  return nil, failure
end

return isolate
