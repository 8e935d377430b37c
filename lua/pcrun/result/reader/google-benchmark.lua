-- Reads what Google Benchmark saves with --benchmark_out or --benchmark_format=json.

local cases = require "pcrun.result.reader.google-benchmark-cases"
local errors = require "pcrun.base.errors"
local growth = require "pcrun.result.growth"
local json = require "pcrun.base.json"
local result = require "pcrun.result"
local tables = require "pcrun.base.tables"

-- stylua: ignore
local OWN_CONTEXT = tables.positions {
  "date", "host_name", "executable", "library_build_type", "library_version", "aslr_enabled",
}

---@param text any such as "2024-03-01T12:00:00+01:00". Without a zone it is taken for UTC
---@return string?
local function utc_date(text)
  local pattern = "^(%d%d%d%d)[-/](%d%d)[-/](%d%d)[T -](%d%d):(%d%d):(%d%d)(.*)"
  local fields = { tostring(text):match(pattern) }
  if not fields[1] then
    return nil
  end
  local sign, hours, minutes = table.remove(fields):match "^([+-])(%d%d):?(%d%d)"
  local year, month, day, hour, minute, second = table.unpack(tables.map(fields, tonumber))
  -- os.time would apply this machine's zone. With years that start in March, leap days come last.
  local years, months = month < 3 and year - 1 or year, (month + 9) % 12
  local days = years * 365 + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5
  local ahead = sign and tonumber(sign .. hours * 60 + minutes) or 0
  local seconds = (((days + day - 719469) * 24 + hour) * 60 + minute - ahead) * 60 + second
  return os.date("!%Y-%m-%dT%H:%M:%SZ", seconds) --[[@as string]]
end

---@param context table
---@return pcrun.GoogleWriter
local function writer_of(context)
  local major, minor = tostring(context.library_version):match "(%d+)%.(%d+)"
  if not context.mhz_per_cpu then
    return "pcrun"
  end
  return major and tonumber(major) * 1000 + tonumber(minor) >= 1009 and "since 1.9" or "before 1.9"
end

---The file does not say which counters are rates, so they cannot be put right.
---@param context table
---@param found table[] the cases
---@return string?
local function note_on_rates(context, found)
  local version = tostring(context.library_version):match "^v?(1%.9%.[0-4])%f[%D]"
  local affected = tables.filter(version and found or {}, function(case)
    return case.threads
      and #tables.filter(case.values, function(entry)
        return entry.metric
      end) > 0
  end)
  local text = "warning: Google Benchmark %s saved any counter that is a rate as one thread's, "
    .. "where pcrun and other versions give all threads' together: see %s%s"
  local more = #affected > 1 and (" and %d more"):format(#affected - 1) or ""
  return affected[1] and text:format(version, affected[1].name, more)
end

---@param data any
---@param name string
---@return pcrun.Result
local function result_of(data, name)
  if type(data) ~= "table" or type(data.context) ~= "table" or type(data.benchmarks) ~= "table" then
    local text = "%s is not a pcrun result, nor Google Benchmark's, with its context and benchmarks"
    errors.raise(text, name)
  end
  local context, meta = data.context, {}
  for key, value in pairs(context) do
    meta[key] = type(value) == "string" and not OWN_CONTEXT[key] and value or nil
  end
  local found, fits = cases.of(data.benchmarks, writer_of(context), name)
  local host = type(context.host_name) == "string" and context.host_name or nil
  local made = result.new {
    kind = "bench",
    tool = "Google Benchmark",
    confidence = cases.CONFIDENCE,
    machine = { host = host, cpus = math.tointeger(context.num_cpus) },
    meta = meta,
    cases = found,
    complexity = fits[1] and fits,
    notes = tables.append(tables.map(fits, growth.note), { note_on_rates(context, found) }),
  }
  local command = type(context.executable) == "string" and { context.executable } or nil
  return result.from_elsewhere(made, { date = utc_date(context.date), command = command })
end

---@type pcrun.Reader
return function(start, stream, name)
  local position = start:match '^[%s\239\187\191]*(){%s*"context"%s*:'
    or start:match '^[%s\239\187\191]*(){%s*"benchmarks"%s*:'
  if not position then
    return nil
  end
  -- The library writes NaN and Infinity, which JSON lacks.
  local text = (start .. (stream:read "a" or "")):gsub('(": )%-?[NnIi]%a+(,?\r?\n)', "%1null%2")
  local results = {}
  while position do
    local data, after, problem = json.decode(text, position)
    if problem and problem:find "too soon" then
      errors.raise("%s is truncated, as when Google Benchmark does not finish", name)
    elseif problem then
      errors.raise("%s is not valid JSON: %s", name, problem)
    end
    table.insert(results, result_of(data, name))
    position = text:find("%S", after)
  end
  return results
end
