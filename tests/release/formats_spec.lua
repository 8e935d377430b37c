-- A user's copies of 0.1.0's formats still render its saved results to the same bytes.

local pc = require "pcrun"
local release = require "harness.release"
local t = require "harness"

-- Programs read these, so today's own must not change either. Those for people may improve.
local FOR_PROGRAMS = { csv = true, folded = true, ["perf-csv"] = true, ["perf-json"] = true }

-- A result that suits each format that is not for counts.
local RESULT_FOR = {
  comparison = "bench",
  flamegraph = "profile",
  folded = "profile",
  profile = "profile",
  ["profile-diff"] = "diff-profiles",
  speedscope = "profile",
  stat = "stat",
}

local results = release.names("results", "json")

-- What the format must give for the result, or nil where it passed the result on to `table`.
local function own_rendering(result, format)
  local name = result .. "/" .. format
  local original = format == "json" and release.result(result)
    or release.folder .. "/rendered/" .. name
  local file <close> = io.open("tests/release/corrected/" .. name) or io.open(original)
  -- speedscope's names the version that writes it.
  return file and (file:read("a"):gsub('("exporter":"pcrun )0%.1%.0', "%1" .. pc.version))
end

local function rendering(result, format)
  return own_rendering(result, format) or own_rendering(result, "table")
end

local function check_lines(actual, expected, what)
  local next_line, number = actual:gmatch "[^\n]*", 0
  for line in expected:gmatch "[^\n]*" do
    number = number + 1
    t.equal(next_line(), line, ("%s, line %d"):format(what, number))
  end
  t.equal(next_line(), nil, what .. ", after its last line")
end

-- One process renders them all, since starting one for each is slow under a sanitizer.
local RENDER_EACH = [[
  local pc = require "pcrun"
  local format, from = ...
  for _, name in ipairs { select(3, ...) } do
    pc.report(pc.read(from .. name .. ".json"), { format = format, output = name })
  end]]

-- Today's CSV has a column for each key of a result's meta, after all of 0.1.0's.
local function without_meta(csv)
  local _, added = csv:match("[^\n]*"):gsub(",meta%.", "")
  return (csv:gsub((",[^,\n]*"):rep(added) .. "\n", "\n"))
end

local function check_renderings(format, names, env)
  local cwd = t.folder()
  local from = release.folder .. "/results/"
  t.run { stdin = RENDER_EACH, cwd = cwd, env = env, "-", format, from, table.unpack(names) }
  for _, name in ipairs(names) do
    -- In a file, perf's layouts start with the time of writing.
    local text = t.read(cwd .. "/" .. name):gsub("^# started on [^\n]*\n\n", "")
    if format == "csv" and not env then
      text = without_meta(text)
    end
    check_lines(text, rendering(name, format), name)
  end
end

local function results_where(is_wanted)
  local names = {}
  for _, name in ipairs(results) do
    if is_wanted(name) then
      table.insert(names, name)
    end
  end
  assert(#names > 0, "no result was chosen")
  return names
end

local function is_no_profile(name)
  return not t.read(release.result(name)):find '"kind":"profile"'
end

for _, format in ipairs(release.names("recipes/format", "lua")) do
  -- A saved profile has no raw samples; api_spec.lua gives that format a live one.
  local names = format == "samples" and results_where(is_no_profile) or results

  t.test(("a copy of the format %s renders as it did, from PCRUN_PATH"):format(format), function()
    check_renderings(format, names, release.own_copies)
  end)

  -- With no PCRUN_PATH, what a copy passes on is rendered by today's formats, and may differ.
  if format ~= "samples" then
    t.test(("a copy of the format %s renders as it did, by its path"):format(format), function()
      local path = ("%s/recipes/format/%s.lua"):format(release.folder, format)
      local result = RESULT_FOR[format] or "count-sweep"
      local run = t.run { "report", release.result(result), "--format", path }
      check_lines(run.out, rendering(result, format), result)
    end)
  end

  t.test(("today's format %s takes every result that 0.1.0's did"):format(format), function()
    if FOR_PROGRAMS[format] then
      local function has_own(name)
        return own_rendering(name, format)
      end
      check_renderings(format, results_where(has_own))
    else
      for _, name in ipairs(names) do
        local text = pc.format.render(pc.read(release.result(name))[1], format)
        assert(text:find "%w", name .. " rendered as nothing")
      end
    end
  end)
end
