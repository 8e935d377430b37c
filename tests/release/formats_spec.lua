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
  return file and file:read "a"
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

-- A saved profile has no raw samples, so that format refuses it.
local function is_refused(result, format)
  return format == "samples" and pc.read(release.result(result))[1].kind == "profile"
end

local function render(result, format, env)
  return t.run({ "report", release.result(result), "--format", format, env = env }).out
end

for _, format in ipairs(release.names("recipes/format", "lua")) do
  t.test(("a copy of the format %s renders as it did, from PCRUN_PATH"):format(format), function()
    for _, result in ipairs(results) do
      if is_refused(result, format) then
        local path = release.result(result)
        local run =
          t.run { "report", path, "--format", format, env = release.own_copies, status = 1 }
        t.contains(run.err, "samples")
        t.lacks(run.err, "traceback")
      else
        check_lines(render(result, format, release.own_copies), rendering(result, format), result)
      end
    end
  end)

  -- With no PCRUN_PATH, what a copy passes on is rendered by today's formats, and may differ.
  t.test(("a copy of the format %s renders as it did, by its path"):format(format), function()
    local path = ("%s/recipes/format/%s.lua"):format(release.folder, format)
    local result = RESULT_FOR[format] or "count-sweep"
    check_lines(render(result, path), rendering(result, format), result)
  end)

  t.test(("today's format %s takes every result that 0.1.0's did"):format(format), function()
    for _, result in ipairs(results) do
      local expected = own_rendering(result, format)
      if FOR_PROGRAMS[format] and expected then
        check_lines(render(result, format), expected, result)
      elseif expected then
        local text = pc.format.render(pc.read(release.result(result))[1], format)
        assert(text:find "%w", result .. " rendered as nothing")
      end
    end
  end)
end
