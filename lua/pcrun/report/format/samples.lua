-- A profile's samples as CSV, one a line.

local format = require("pcrun").format

local csv = format.escape.csv

local FIELDS = {}
local NAMES = [[time on case pid tid cpu period ip symbol object file line
  address region field latency source stack]]
for name in NAMES:gmatch "%S+" do
  FIELDS[#FIELDS + 1] = name
end

---@param address integer
---@return string
local function hex(address)
  return ("0x%x"):format(address)
end

---Outermost first, as in the folded format.
---@param stack pcrun.Frame[]
---@return string
local function folded(stack)
  local names = {}
  for depth, frame in ipairs(stack) do
    names[#stack + 1 - depth] = frame.name:gsub(";", ":")
  end
  return table.concat(names, ";")
end

local SPELLINGS = { ip = hex, address = hex, stack = folded }

---@param result pcrun.Result
---@param out pcrun.Out
local function write(result, out)
  if result.kind ~= "profile" then
    return format.named "table"(result, out)
  elseif result.simulation then
    require("pcrun").fail "the simulator takes no samples; --format csv has each function's counts"
  end
  if result.lost + result.throttled + result.dropped > 0 then
    local text = "the samples are incomplete: %d lost, %d throttled, %d dropped"
    out:warn(text:format(result.lost, result.throttled, result.dropped))
  end
  local cells, deltas = { table.unpack(FIELDS) }, {}
  for _, column in ipairs(result.columns) do
    if not column.hidden then
      deltas[#deltas + 1], cells[#cells + 1] = column.name, csv("delta." .. column.name)
    end
  end
  -- These come last, and only where there are any, so that the other columns keep their places.
  local has_states, has_fields = false, false
  for _, trigger in ipairs(result.triggers) do
    has_states, has_fields = has_states or trigger.has_states, has_fields or trigger.fields
  end
  cells[#cells + 1] = has_states and "state" or nil
  cells[#cells + 1] = has_fields and "fields" or nil
  local header = table.concat(cells, ",")
  if header ~= out.state.header then
    out:write(out.state.header and "\n" or "", header, "\n")
  end
  out.state.header = header

  local escaped = {}
  for sample in result:samples() do
    for index, name in ipairs(FIELDS) do
      local value = sample[name]
      value = value and SPELLINGS[name] and SPELLINGS[name](value) or value
      if type(value) == "string" then
        escaped[value] = escaped[value] or csv(value)
      end
      cells[index] = escaped[value] or csv(value)
    end
    for index, name in ipairs(deltas) do
      cells[#FIELDS + index] = csv(sample.delta[name])
    end
    if has_states then
      cells[#FIELDS + #deltas + 1] = csv(sample.state)
    end
    if has_fields then
      cells[#cells] = csv(sample.fields and (format.json(sample.fields):gsub("%s*\n%s*", " ")))
    end
    out:write(table.concat(cells, ",") .. "\n")
  end
end

return format.only("profile", write)
