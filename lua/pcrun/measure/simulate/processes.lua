-- What the processes of a simulated command left in its folder, and whether that is all of it.

local callgrind = require "pcrun.measure.simulate.callgrind"
local core = require "pcrun.core"
local dump = require "pcrun.measure.simulate.dump"
local files = require "pcrun.base.files"

local processes = {}

---@class pcrun.SimulatedProcess
---@field pid integer
---@field dumps string[] the path of one for each program that it ran, in order

---Every process opens a log as it starts, though one that is killed may write no dump.
---@param folder string
---@return pcrun.SimulatedProcess[]
function processes.list(folder)
  local found = {}
  for index, log in ipairs(callgrind.files(folder, callgrind.LOG)) do
    local last, dumps = ("%s/%s%d"):format(folder, callgrind.DUMP, log.number), {}
    while core.file_status(last .. "." .. #dumps + 1) do
      dumps[#dumps + 1] = last .. "." .. #dumps + 1
    end
    dumps[#dumps + 1] = last
    found[index] = { pid = log.number, dumps = dumps }
  end
  return found
end

---@alias pcrun.Flaw "unfinished"|"lost_at_exec"

---Passes on each of a process's dumps, and says what is wrong with them.
---@param process pcrun.SimulatedProcess
---@param take fun(text: string)
---@return table<pcrun.Flaw, boolean>
---@return string? birth the basic block at which its counts begin
function processes.read(process, take)
  local flaws, birth = {}, nil
  for index, path in ipairs(process.dumps) do
    local text = files.read(path) or ""
    local trigger = dump.last_trigger(text) or ""
    if index == #process.dumps then
      flaws.unfinished = trigger ~= "Program termination"
    elseif not trigger:find "exec" then
      flaws.lost_at_exec = true
    end
    if index == 1 then
      birth = dump.first_block(text)
    end
    take(text)
  end
  return flaws, birth
end

return processes
