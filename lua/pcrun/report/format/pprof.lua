-- A profile in pprof's format, with every trigger and member, its lines and its inlined functions.
-- The numbers of the fields are those of pprof's profile.proto.

local pc = require "pcrun"

local format = pc.format

local UNITS = { ns = "nanoseconds", B = "bytes" }

---@param value integer
---@return string
local function varint(value)
  if value >> 7 == 0 then
    return string.char(value)
  end
  return string.char(value & 0x7f | 0x80) .. varint(value >> 7)
end

---@param number integer
---@param value integer|string a whole number, or the bytes of a text, list or message
---@return string
local function field(number, value)
  if type(value) == "string" then
    return varint(number << 3 | 2) .. varint(#value) .. value
  end
  return varint(number << 3) .. varint(value)
end

---A message whose fields are numbered from 1, in this order.
---@param values (integer|string)[]
---@return string
local function message(values)
  for number, value in ipairs(values) do
    values[number] = field(number, value)
  end
  return table.concat(values)
end

---Numbers what is looked up in it, and adds each to the file the first time.
---@param pieces string[]
---@param number integer of the file's field
---@param first integer
---@param encode fun(key: any, id: integer): string
---@return table<any, integer>
local function numbering(pieces, number, first, encode)
  local count = first - 1
  local function add(known, key)
    count = count + 1
    known[key] = count
    local piece = field(number, encode(key, count))
    pieces[#pieces + 1] = piece
    return known[key]
  end
  return setmetatable({}, { __index = add })
end

---pprof takes the first mapping for the program.
---@param profile pcrun.Profile
---@return pcrun.SumInstruction?
local function in_program(profile)
  for sum in format.sums(profile) do
    for _, instruction in ipairs(sum.stack) do
      if not (instruction.object:find "^%[" or instruction.object:find "%.so[.%d]*$") then
        return instruction
      end
    end
  end
end

---@param instruction pcrun.SumInstruction
---@return string
local function mapping_key(instruction)
  return instruction.object .. "\0" .. (instruction.build_id or "")
end

---@param pieces string[]
---@param texts table<string, integer>
---@param first pcrun.SumInstruction?
---@return table<pcrun.SumInstruction, integer>
local function new_locations(pieces, texts, first)
  -- Names are there already, so that pprof does not look for the files.
  local mappings = numbering(pieces, 3, 1, function(key, id)
    local object, build_id = key:match "^(.*)\0(.*)"
    return message { id, 0, -1, 0, texts[object], texts[build_id], 1, 1, 1, 1 }
  end)
  assert(not first or mappings[mapping_key(first)] == 1)
  local functions = numbering(pieces, 5, 1, function(key, id)
    local name, file = key:match "^(.-)\0(.*)"
    return message { id, texts[name], texts[name], texts[file] }
  end)
  return numbering(pieces, 4, 1, function(instruction, id)
    local encoded = message { id, mappings[mapping_key(instruction)], instruction.offset }
    for _, frame in ipairs(instruction) do
      local named = functions[frame.name .. "\0" .. (frame.file or "")]
      encoded = encoded .. field(4, message { named, frame.line or 0 })
    end
    return encoded
  end)
end

---@param profile pcrun.Profile
---@param sum pcrun.Sum
---@param texts table<string, integer>
---@return string
local function labels_of(profile, sum, texts)
  local thread, encoded = sum.thread, ""
  local case = profile.cases[2] and format.label(profile.cases[sum.case])
  for _, label in ipairs {
    { "thread", thread.name },
    { "program", thread.program },
    { "pid", tostring(thread.pid) },
    { "tid", tostring(thread.tid) },
    { "case", case },
    { "state", sum.state },
  } do
    encoded = encoded .. (label[2] and field(3, message { texts[label[1]], texts[label[2]] }) or "")
  end
  return encoded
end

---@param profile pcrun.Profile
---@param chosen string? the trigger to show first
---@return string
local function encode(profile, chosen)
  local pieces = {}
  local texts = numbering(pieces, 6, 0, format.text)
  assert(texts[""] == 0)
  local locations, has_samples =
    new_locations(pieces, texts, in_program(profile)), profile.count > 0
  local function add(number, value)
    pieces[#pieces + 1] = field(number, value)
  end
  for _, trigger in ipairs(profile.triggers) do
    if has_samples then
      add(1, message { texts[trigger.name .. " samples"], texts.count })
    end
    add(1, message { texts[trigger.name], texts[UNITS[trigger.unit] or "count"] })
  end
  local members = format.members(profile)
  for _, member in ipairs(members) do
    add(1, message { texts[member.name], texts[UNITS[member.unit] or "count"] })
  end
  for sum in format.sums(profile) do
    local stack, values = {}, {}
    for depth, instruction in ipairs(sum.stack) do
      stack[depth] = varint(locations[instruction])
    end
    for index in ipairs(profile.triggers) do
      values[index] = (has_samples and varint(sum.samples[index] or 0) or "")
        .. varint(sum.weights[index] or 0)
    end
    for _, member in ipairs(members) do
      table.insert(values, varint(sum.counts[member.name] or 0))
    end
    add(2, message { table.concat(stack), table.concat(values) } .. labels_of(profile, sum, texts))
  end
  local last = profile.timeline[#profile.timeline]
  add(10, last and not profile.cases[2] and math.floor(last.start + last.time) or 0)
  for _, note in ipairs(format.notes(profile)) do
    add(13, texts[note])
  end
  add(14, texts[(format.triggers(profile, chosen)[1] or {}).name or ""])
  return table.concat(pieces)
end

---@param result pcrun.Result
---@param out pcrun.Out
---@param view pcrun.ProfileView?
local function write(result, out, view)
  if result.kind ~= "profile" then
    return format.named "table"(result, out)
  elseif not out.first then
    pc.fail "a pprof file holds one profile, and there are several"
  elseif out.terminal then
    pc.fail("pprof's format is not text; name a file with -o", 2)
  end
  out:write(format.gzip(encode(result --[[@as pcrun.Profile]], view and view.on)))
end

return format.only("profile", write)
