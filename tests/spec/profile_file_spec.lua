-- A profile as pcrun/2, and the fields that are made from its tables.

local dkjson = require "dkjson"
local pc = require "pcrun"
local sampled = require "harness.sampled"
local t = require "harness"

local program

local function record()
  program = program or sampled.phases()
  local command = pc.command { program, "20" }
  return pc.sample {
    command,
    on = "page-faults:u",
    stacks = true,
    addresses = true,
    registers = true,
    iterations = 2,
  }
end

local function read(text)
  return pc.read(t.file("profile.json", text))[1]
end

local function samples_of(profile)
  local all = {}
  for sample in profile:samples() do
    table.insert(all, sample)
  end
  return pc.format.json(all)
end

t.test("a file has every sample and no derived row, and saves again to the same bytes", function()
  local live = record()
  local derived =
    pc.format.json { live.functions, live.lines, live.frames, live.stacks, live.threads }
  local text = pc.format.json(live)
  local data, loaded = dkjson.decode(text), read(text)
  t.equal({ data.format, data.functions, data.lines, data.stacks, data.frames }, { "pcrun/2" })
  t.equal(pc.format.json(loaded), text)
  t.equal(samples_of(loaded), samples_of(live))
  t.contains(samples_of(loaded), '"registers":{', '"region":"[anon]"')
  t.equal(
    pc.format.json { loaded.functions, loaded.lines, loaded.frames, loaded.stacks, loaded.threads },
    derived
  )
  t.equal(samples_of(read(dkjson.encode(data, { indent = true }))), samples_of(live))
end)

t.test("stacks and frames add up to the functions, as they always have", function()
  local p, sums = record(), {}
  for _, stack in ipairs(p.stacks) do
    local name = p.frames[stack.frames[1]].name
    sums[name] = (sums[name] or 0) + stack.samples
  end
  for _, row in ipairs(p.functions) do
    sums[row.name] = (sums[row.name] or 0) - row.samples
  end
  for name, difference in pairs(sums) do
    t.equal(difference, 0, name)
  end
  t.equal(#p.threads, 4)
end)

t.test("views and files follow a script's changes to those lists", function()
  local p = record()
  for _, frame in ipairs(p.frames) do
    frame.name = frame.name:upper()
  end
  t.equal(p:by("function", { symbol = "EARLY" })[1].samples, 120)
  local loaded = read(pc.format.json(p))
  t.contains(pc.format.render(loaded, "folded"), "MAIN;EARLY 120\n")
  t.raises(function()
    loaded:by("function", { from = "1ns" })
  end, "no samples")
  p.stacks = p:select { symbol = "HELPER" }
  t.equal(sampled.named(p:by "thread", "name"), { ["worker-1"] = "worker-1" })
end)

t.test("a copy made with pairs is a whole profile", function()
  local p, copy = record(), {}
  for key, value in pairs(p) do
    copy[key] = value
  end
  t.equal(copy.functions[1].name, "early")
  t.equal(read(dkjson.encode(p)):by("function")[1].samples, 120)
  t.contains(pc.format.render(copy, "folded"), "main;early 120\n")
end)

-- Each field in turn is taken away or given a wrong value. It must load or be called damaged.
t.test("damage to any table is found on loading, or is harmless", function()
  local text, refused = pc.format.json(record()), 0
  local function try(data)
    local is_read, loaded = pcall(read, dkjson.encode(data))
    if is_read then
      tostring(loaded)
      samples_of(loaded)
    else
      t.contains(loaded, "is damaged: profile_tables.")
      refused = refused + 1
    end
  end
  local data = dkjson.decode(text)
  local names = { "objects", "functions", "frames", "locations", "stacks", "sums", "samples" }
  for _, name in ipairs(names) do
    local fields = data.profile_tables[name]
    for field, value in pairs(fields) do
      local is_list = type(value) == "table"
      for _, wrong in ipairs { "text", 1.5, { 1 } } do
        fields[field] = wrong
        try(data)
      end
      fields[field] = value
      if is_list and field ~= "counts" then
        local last = value[#value]
        value[#value] = 1 << 31
        try(data)
        value[#value] = last
      end
    end
  end
  t.between(refused, 80, 200)
end)

t.test("a stack cannot be its own caller, nor a sum belong to no case", function()
  for path, change in pairs {
    ["stacks.callers[1] is out of range"] = function(tables)
      tables.stacks.callers[1] = 1
    end,
    ["sums.case[1] is out of range"] = function(tables)
      tables.sums.case = 2
    end,
    ["samples.time should have"] = function(tables)
      table.remove(tables.samples.time)
    end,
  } do
    local data = dkjson.decode(pc.format.json(record()))
    change(data.profile_tables)
    t.raises(function()
      read(dkjson.encode(data))
    end, "is damaged: profile_tables." .. path)
  end
end)

t.test("a profile's date, which annotation compares with those of files, must be a text", function()
  local data = dkjson.decode(pc.format.json(record()))
  data.date = 0
  t.raises(function()
    read(dkjson.encode(data))
  end, "is damaged: date should be")
end)
