-- lib:call: calls a library's function at once, in the process that has the library's variables.
-- Calls that went to a worker are made again if the library has to move to this process.

local arguments = require "pcrun.workload.arguments"
local core = require "pcrun.core"
local loaded_files = require "pcrun.workload.loaded"
local tables = require "pcrun.base.tables"

local direct = {}

---@class pcrun.WorkerCall
---@field name string
---@field integers any[]
---@field floats pcrun.Float[]
---@field before any[]? the integers, with each buffer's bytes as they were
---@field address integer? what it returned, if that was one

---@class pcrun.WorkerCalls
---@field [integer] pcrun.WorkerCall
---@field repeat_here fun(loaded: pcrun.Loaded)
---@field bytes integer that they take here
---@field has_buffers boolean? then the library may have kept a pointer to its copy of one

-- Past this, the library moves to this process, where calls need not be remembered.
local MOST_BYTES, BYTES_OF_A_CALL = 64 << 20, 500

---@param loaded pcrun.Loaded
---@param name string
---@param integers any[] also strings and buffers
---@param floats pcrun.Float[]
---@return integer
local function call_here(loaded, name, integers, floats)
  local address = loaded:address(name)
  local registers = arguments.registers(loaded:own_addresses(integers), loaded.kept)
  return core.call(
    { address = address, integers = registers, floats = floats },
    name,
    loaded.float_mode
  )
end

---In a worker, its copies of the script's buffers, by their addresses in the script's process.
---@type table<integer, pcrun.Buffer>
local copies = {}

---The worker's side of a call. Buffers are copied to it, and back.
---@param file string
---@param name string
---@param integers any[] with a table of address and bytes for each buffer
---@param floats pcrun.Float[]
---@return { value: integer, is_address: boolean, [integer]: string }
function direct.call_for_parent(file, name, integers, floats)
  local given = tables.map(integers, function(value)
    if type(value) == "table" then
      copies[value.address] = (copies[value.address] or core.buffer(#value.bytes)):write(
        value.bytes
      )
    end
    return type(value) == "table" and copies[value.address] or value
  end)
  local answer = { value = call_here(loaded_files.open(file, file), name, given, floats) }
  answer.is_address = arguments.is_address(answer.value)
  for index, value in ipairs(given) do
    answer[index] = arguments.is_buffer(value) and value:read() or nil
  end
  return answer
end

---Gives the library here the state that the script gave it in its worker.
---@param loaded pcrun.Loaded
local function repeat_here(loaded)
  local calls = loaded.worker_calls or {}
  loaded.worker_calls, loaded.is_touched = nil, true
  core.suspend(function()
    for _, call in ipairs(calls) do
      local now = {}
      for index, value in ipairs(call.integers) do
        if arguments.is_buffer(value) then
          now[value] = now[value] or value:read()
          value:write(call.before[index].bytes)
        end
      end
      local result = call_here(loaded, call.name, call.integers, call.floats)
      if call.address then
        loaded.replaced[call.address] = result
      end
      for buffer, bytes in pairs(now) do
        buffer:write(bytes)
      end
    end
  end)
end

---@param loaded pcrun.Loaded
---@param there pcrun.Worker
---@param call pcrun.WorkerCall
---@return integer
local function call_there(loaded, there, call)
  local calls = loaded.worker_calls or { bytes = 0, repeat_here = repeat_here }
  local before = tables.map(call.integers, function(value)
    calls.bytes = calls.bytes + (math.type(value) and 0 or #value)
    return arguments.is_buffer(value) and { address = value:address(), bytes = value:read() }
      or value
  end)
  local module, name = "pcrun.workload.direct-call", call.name
  local answer = there:call(name, module, "call_for_parent", loaded.file, name, before, call.floats)
  for index, value in ipairs(call.integers) do
    if answer[index] then
      loaded.kept[value] = value:write(answer[index]) -- so that no other buffer gets its address
      calls.has_buffers = true
    end
  end
  local address = answer.is_address and answer.value or nil
  table.insert(calls, tables.merge(call, { before = before, address = address }))
  loaded.worker_calls, calls.bytes = calls, calls.bytes + BYTES_OF_A_CALL
  return answer.value
end

---@param loaded pcrun.Loaded
---@param name string
---@param integers any[] also strings and buffers
---@param floats pcrun.Float[]
---@return integer
function direct.call(loaded, name, integers, floats)
  local is_there = loaded.worker
    and not loaded.has_run_here
    and not core.is_measuring() -- then the thread that is counted must make it
    and not tables.filter(integers, arguments.is_address)[1]
    and (loaded.worker_calls or { bytes = 0 }).bytes < MOST_BYTES
  local there <close> = is_there and loaded.worker:use() or nil
  if there then
    return call_there(loaded, there, { name = name, integers = integers, floats = floats })
  end
  loaded.is_touched = true
  return call_here(loaded, name, integers, floats)
end

---Runs `body`, whose calls only ask the library things, and leave nothing that a new process lacks.
---@param loaded pcrun.Loaded
---@param body fun()
function direct.asking(loaded, body)
  local was_touched, calls = loaded.is_touched, loaded.worker_calls
  loaded.worker_calls = calls and tables.merge({}, calls)
  body()
  local has_moved = calls and not loaded.worker_calls
  loaded.is_touched, loaded.worker_calls = was_touched or has_moved, not has_moved and calls or nil
end

return direct
