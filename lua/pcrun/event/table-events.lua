-- An event of the vendors' tables as the terms of a PMU.

local cpu_tables = require "pcrun.event.cpu-tables"
local tables = require "pcrun.base.tables"
local units = require "pcrun.base.units"

local events = {}

---A row's keys, and the kernel's field for each.
local FIELDS = {
  UMask = "umask",
  CounterMask = "cmask",
  Invert = "inv",
  EdgeDetect = "edge",
  AnyThread = "any",
  Equal = "eq",
  PortMask = "ch_mask",
  FCMask = "fc_mask",
  RdWrMask = "rdwrmask",
  EnAllCores = "enallcores",
  EnAllSlices = "enallslices",
  SliceId = "sliceid",
  ThreadMask = "threadmask",
}

local REGISTERS =
  { [0x1a6] = "offcore_rsp", [0x1a7] = "offcore_rsp", [0x3f6] = "ldlat", [0x3f7] = "frontend" }

---The tables number Intel's fixed counters, where the kernel wants the event that each counts.
local FIXED = {
  ["inst_retired.any"] = { EventCode = "0xc0", UMask = "0" },
  ["cpu_clk_unhalted.thread"] = { EventCode = "0x3c", UMask = "0" },
  ["cpu_clk_unhalted.thread_any"] = { EventCode = "0x3c", UMask = "0", AnyThread = "1" },
  ["cpu_clk_unhalted.core"] = { EventCode = "0x3c", UMask = "0" },
  ["cpu_clk_unhalted.ref"] = { EventCode = "0", UMask = "3" },
}

---The units whose PMU is not "uncore_" and their own name.
local PMUS = {
  cpu_core = "cpu_core",
  cpu_atom = "cpu_atom",
  cpu_lowpower = "cpu_lowpower",
  L3PMC = "amd_l3",
  DFPMC = "amd_df",
  UMCPMC = "amd_umc",
  CBO = "uncore_cbox",
  SBO = "uncore_sbox",
  ["QPI LL"] = "uncore_qpi",
  ["UPI LL"] = "uncore_upi",
  ["iMPH-U"] = "uncore_arb",
}

---@param row pcrun.TableRow
---@return string name of its PMU, or of a family of them
function events.pmu_of(row)
  return not row.Unit and "cpu" or PMUS[row.Unit] or "uncore_" .. row.Unit:lower()
end

---@param pmus pcrun.Pmus
---@param pmu pcrun.Pmu
---@param name string
---@return pcrun.TableRow?
function events.row(pmus, pmu, name)
  for _, row in ipairs(cpu_tables.of(pmus).events[name:lower()] or {}) do
    local wanted = events.pmu_of(row)
    if pmu.name == wanted or pmu.name:match "^(.*)_%d+$" == wanted then
      return row
    end
  end
end

---Of a choice such as "0xB7, 0xBB" the kernel takes the first, and moves to the other by itself.
---@param text string?
---@return string
local function first(text)
  return (text or "0"):match "^%s*([^,%s]*)"
end

---@param row pcrun.TableRow
---@return pcrun.Term[]
local function written_terms(row)
  row = tables.merge({}, row, FIXED[row.EventName:lower()])
  local code = units.parse_unsigned(first(row.EventCode))
  local extension = units.parse_unsigned(first(row.ExtSel))
  local event = code and extension and ("0x%x"):format(code | extension << 8) or row.EventCode
  local found = { { key = "event", value = event } }
  for _, key in ipairs(tables.keys(FIELDS)) do
    table.insert(found, { key = FIELDS[key], value = first(row[key]) })
  end
  for key, value in (row.Filter or ""):gmatch "([^,=%s]+)=?([^,%s]*)" do
    table.insert(found, { key = key, value = value ~= "" and value or "1" })
  end
  local register = units.parse_unsigned(first(row.MSRIndex))
  if register ~= 0 then
    local key = REGISTERS[register] or ("MSR %s"):format(row.MSRIndex)
    table.insert(found, { key = key, value = first(row.MSRValue) })
  end
  return found
end

---@param pmu pcrun.Pmu
---@param row pcrun.TableRow
---@return pcrun.Term[]? terms
---@return string? reason why this PMU cannot count it
function events.terms(pmu, row)
  local found = {}
  for _, term in ipairs(written_terms(row)) do
    local number = units.parse_unsigned(term.value or "")
    if not number then
      return nil, ("its table gives '%s' for the field '%s'"):format(term.value, term.key)
    elseif number ~= 0 then
      if not (term.key:find "^config%d?$" or pmu:read("format", term.key)) then
        return nil, ("the kernel's PMU '%s' has no field '%s'"):format(pmu.name, term.key)
      end
      table.insert(found, term)
    end
  end
  return found
end

---Why no PMU here has an event of the tables.
---@param pmus pcrun.Pmus
---@param row pcrun.TableRow
---@return string
function events.absence(pmus, row)
  return pmus:cores()[1] and ("this machine has no PMU '%s'"):format(events.pmu_of(row))
    or "this machine has no hardware PMU"
end

---The PMUs whose counts make up the event with this bare name.
---@param pmus pcrun.Pmus
---@param name string
---@return pcrun.Pmu[]? found nothing, and no reason, if the tables lack the name
---@return string? reason
function events.pmus_with(pmus, name)
  local rows = cpu_tables.of(pmus).events[name:lower()]
  if not rows then
    return nil
  end
  local found = tables.filter(pmus:all(), function(pmu)
    return events.row(pmus, pmu, name)
  end)
  if not found[1] then
    return nil, events.absence(pmus, rows[1])
  elseif found[1].class == "core" and #found < #pmus:cores() then
    local format = "not every kind of core has it; write %s/%s/, and pin to such a core"
    return nil, format:format(found[1].name, name)
  end
  for _, pmu in ipairs(found) do
    local _, reason = events.terms(pmu, assert(events.row(pmus, pmu, name)))
    if reason then
      return nil, reason
    end
  end
  return found
end

return events
