-- Runs a function in a forked process and brings back what it returns.

local core = require "pcrun.core"
local errors = require "pcrun.base.errors"
local files = require "pcrun.base.files"
local interrupt = require "pcrun.base.interrupt"
local json = require "pcrun.base.json"
local provider = require "pcrun.measure.provider"
local settings = require "pcrun.base.settings"

local isolate = {}

---The fields that a failed case gets.
---@class pcrun.Failure
---@field error string
---@field exit integer?
---@field signal string?

---@param ending { exit: integer?, signal: integer?, timed_out: boolean }
---@param timeout integer?
---@return pcrun.Failure
local function failure_of(ending, timeout)
  local signal = ending.signal and core.signal_name(ending.signal)
  if ending.timed_out then
    return { error = ("timed out after %g s"):format(assert(timeout) / 1e9), signal = signal }
  elseif interrupt.caught() then
    return { error = "interrupted by " .. interrupt.caught() }
  elseif signal then
    return { error = "crashed with " .. signal, signal = signal }
  end
  return { error = ("exited with status %d"):format(ending.exit), exit = ending.exit }
end

---Writes what `body` returns, or its error, for `isolate.receive`.
---@param file file*
---@param body fun(): table
function isolate.send(file, body)
  local finished, value = pcall(body)
  assert(file:write(json.encode(finished and { value = value } or { error = tostring(value) })))
  assert(file:flush())
end

---@param file file*
---@return table? value
---@return pcrun.Failure? failure neither, if the sender did not get that far
function isolate.receive(file)
  file:seek "set"
  local message = json.decode(file:read "a", 1) or {}
  return message.value,
    message.error and { error = (message.error:gsub("\nstack traceback:.*", "")) }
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
---@return table? value
---@return pcrun.Failure?
function isolate.call(body, timeout)
  local _ <close> = interrupt.catch() --[[@as any]]
  local file <close> = files.in_memory()
  local ending, problem = core.isolated(function()
    copy_inherited_memory()
    isolate.send(file, body)
  end, timeout)
  if not ending then
    errors.raise("cannot fork to isolate a workload: %s", problem)
  end
  local value, failure = isolate.receive(file)
  return value, not value and (failure or failure_of(ending, timeout)) or nil
end

return isolate
