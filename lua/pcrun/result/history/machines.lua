-- Which results came from machines so alike that they belong on one line.

local labels = require "pcrun.result.labels"
local numbers = require "pcrun.base.numbers"
local tables = require "pcrun.base.tables"

local machines = {}

---A host is a lasting one if it has measured this many commits, and this share of them.
local FEWEST_COMMITS, LEAST_SHARE = 3, 0.1

---Leaves out the kernel: an update to it is an event in a machine's history.
---@param result pcrun.Result
---@return string
local function model_of(result)
  local machine, simulation = result.machine, rawget(result, "simulation")
  local cpus = not simulation and machine.cpus or nil
  local name = labels.machine { cpu = machine.cpu, cpus = cpus, arch = machine.arch }
  name = name ~= "" and name or "an unknown machine"
  if not simulation then
    return name
  end
  local caches = tables.map({ "l1d", "l1i", "llc" }, function(key)
    local cache = simulation.caches[key]
    return ("%s %s:%d:%d"):format(key, labels.param("bytes", cache.bytes), cache.ways, cache.line)
  end)
  return ("%s, simulated with %s"):format(name, table.concat(caches, ", "))
end

---@param result pcrun.Result
---@return string
local function host_of(result)
  return tostring(result.machine.host or "an unnamed host")
end

---@param result pcrun.Result
---@return string
local function place_of(result)
  return ("%s %s"):format(host_of(result), result.machine.cpus)
end

---@param results pcrun.Result[] of one model
---@return table<string, integer> by_host how many commits each has measured
---@return integer total
local function count_commits(results)
  local by_host, total, seen = {}, 0, {}
  for _, result in ipairs(results) do
    local commit, host = rawget(result, "commit"), host_of(result)
    -- One job may save several results, and outside a repository only the day ties them together.
    local key = commit and commit.hash or tostring(result.date):sub(1, 10)
    total = total + (seen[key] and 0 or 1)
    seen[key] = seen[key] or {}
    by_host[host] = (by_host[host] or 0) + (seen[key][host] and 0 or 1)
    seen[key][host] = true
  end
  return by_host, total
end

---@param results pcrun.Result[] of one model
---@param choice "auto"|"apart"|"together"
---@return table<string, true> hosts that share a line
local function pooled_hosts(results, choice)
  local by_host, total = count_commits(results)
  local runs, pooled, hosts = {}, {}, #tables.keys(by_host)
  for _, result in ipairs(results) do
    local host = host_of(result)
    runs[host] = (runs[host] or 0) + 1
  end
  local is_simulated = rawget(results[1], "simulation") ~= nil
  for host, count in pairs(by_host) do
    -- Two hosts are more likely a laptop and a server than the start of a fleet.
    local is_lasting = count >= math.max(FEWEST_COMMITS, LEAST_SHARE * total)
      or runs[host] >= FEWEST_COMMITS and hosts <= 2
    if choice == "together" or choice == "auto" and (is_simulated or not is_lasting) then
      pooled[host] = true
    end
  end
  return pooled
end

---@param results pcrun.Result[]
---@param choice "auto"|"apart"|"together" for hosts of one model
---@param notes string[] to add to
---@return table<pcrun.Result, string> names the same for results that go together
function machines.name(results, choice, notes)
  local by_model, names, described = {}, {}, {}
  for _, result in ipairs(results) do
    if result.machine.cpu and not rawget(result, "simulation") then
      described[place_of(result)] = result
    end
  end
  for _, result in ipairs(results) do
    -- Google Benchmark's files name a host, but not its CPU.
    local is_unnamed = rawget(result, "tool") and not result.machine.cpu
    local model = model_of(is_unnamed and described[place_of(result)] or result)
    by_model[model] = by_model[model] or {}
    table.insert(by_model[model], result)
  end
  for _, model in ipairs(tables.keys(by_model)) do
    local pooled = pooled_hosts(by_model[model], choice)
    local count = #tables.keys(pooled)
    local hosts = count > 1 and numbers.counted(count, "host")
    for _, result in ipairs(by_model[model]) do
      local host = host_of(result)
      names[result] = ("%s (%s)"):format(pooled[host] and hosts or host, model)
    end
    if hosts and choice == "auto" and not rawget(by_model[model][1], "simulation") then
      local text = "%s (%s) count as one machine, since each measured few commits, as CI runners "
        .. "do; --hosts apart separates them"
      table.insert(notes, text:format(hosts, model))
    end
  end
  return names
end

return machines
