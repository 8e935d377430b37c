-- lib:call: calls a library's function at once, in the process that has the library's variables.

local arguments = require "pcrun.workload.arguments"
local core = require "pcrun.core"
local loaded_files = require "pcrun.workload.loaded"
local tables = require "pcrun.base.tables"

local direct = {}

---@param loaded pcrun.Loaded
---@param name string
---@param integers any[] also strings and buffers
---@param floats pcrun.Float[]
---@return integer
local function call_here(loaded, name, integers, floats)
  local address, registers = loaded:address(name), arguments.registers(integers, loaded.kept)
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
---@return { value: integer, [integer]: string }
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
  for index, value in ipairs(given) do
    answer[index] = arguments.is_buffer(value) and value:read() or nil
  end
  return answer
end

---@param loaded pcrun.Loaded
---@param name string
---@param integers any[] also strings and buffers
---@param floats pcrun.Float[]
---@return integer
function direct.call(loaded, name, integers, floats)
  -- A call that is being measured must be made by the thread that is.
  local is_there = loaded.worker and not loaded.has_run_here and not core.is_measuring()
  local there <close> = is_there and loaded.worker:use() or nil
  if not there then
    loaded.is_touched = true
    return call_here(loaded, name, integers, floats)
  end
  local described = tables.map(integers, function(value)
    return arguments.is_buffer(value) and { address = value:address(), bytes = value:read() }
      or value
  end)
  local module = "pcrun.workload.direct-call"
  local answer = there:call(name, module, "call_for_parent", loaded.file, name, described, floats)
  for index, value in ipairs(integers) do
    if answer[index] then
      loaded.kept[value] = value:write(answer[index]) -- so that no other buffer gets its address
    end
  end
  return answer.value
end

return direct
