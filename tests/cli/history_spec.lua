-- --save with --append, and pcrun history.

local histories = require "harness.histories"
local json = require "pcrun.base.json"
local pc = require "pcrun"
local t = require "harness"
local tables = require "pcrun.base.tables"

local COUNT = [[
io.stderr:write("ran with [", table.concat(arg, " "), "]")
return require("pcrun").count { function() end, events = "time" }
]]
local script = t.file("count.lua", COUNT)

local function append(path, more)
  return t.run(tables.merge({ script, "--save", path, "--append" }, more))
end

local function saved(results)
  return t.file("history.json", table.concat(tables.map(results, json.encode), "\n") .. "\n")
end

local function git(folder, ...)
  local env = { GIT_COMMITTER_DATE = "2024-03-04T07:06:07+02:00", GIT_CONFIG_GLOBAL = "/dev/null" }
  local run =
    t.exec { cwd = folder, env = env, "git", "-c", "user.name=A", "-c", "user.email=a@b", ... }
  t.equal(run.status, 0, run.err)
  return (run.out:gsub("\n$", ""))
end

t.test("each result has its commit, which a history kept under git does not make dirty", function()
  t.need_program "git"
  local folder = t.folder()
  local path, code = t.file(folder .. "/h.json", ""), t.file(folder .. "/code", "1")
  git(folder, "init")
  git(folder, "add", ".")
  git(folder, "commit", "-m", "First")
  append(path, { cwd = folder })
  git(folder, "commit", "--allow-empty", "-m", "Second 'one'\n\nBody")
  append(path, { cwd = folder })
  t.file(code, "2")
  append(path, { cwd = folder })
  append(path, { cwd = folder, env = { PATH = t.folder() } })
  append(path, { cwd = "/" })
  local results = pc.read(path)
  t.equal(results[2].commit, {
    hash = git(folder, "rev-parse", "HEAD"),
    subject = "Second 'one'",
    date = "2024-03-04T05:06:07Z",
    order = 2,
    dirty = false,
  })
  t.equal({ results[1].commit.order, results[3].commit.dirty }, { 1, true })
  t.equal({ #results, results[4].commit, results[5].commit }, { 5 })

  t.run {
    cwd = folder,
    "report",
    saved { histories.run(1, 5, { commit = false }) },
    "--save",
    path,
    "--append",
  }
  t.equal(pc.read(path)[6].commit, nil, "a loaded result was not measured at this commit")
end)

t.test("a case that ran in another revision is saved with that commit", function()
  t.need_program "git"
  local folder = t.folder()
  git(folder, "init")
  git(folder, "commit", "--allow-empty", "-m", "Old")
  git(folder, "commit", "--allow-empty", "-m", "New")
  local source = [[
local result = require("pcrun").count { function() end, events = "time" }
result.cases[1].revision = { name = "v1", commit = arg[1] }
return result
]]
  local old = git(folder, "rev-parse", "HEAD~")
  t.run { cwd = folder, t.file("rev.lua", source), old, "--save", "h.json", "--append" }
  local result = pc.read(folder .. "/h.json")[1]
  t.equal({ result.commit.subject, result.cases[1].commit.subject }, { "New", "Old" })
end)

t.test("a file still loads, however it was laid out", function()
  local line = json.encode(histories.run(1, 5))
  for _, text in ipairs { line, line:gsub(",", ",\r\n  ") .. "\r\n", "[" .. line .. "]" } do
    local path = t.file("h.json", text)
    append(path)
    t.equal(t.read(path):sub(1, #text), text)
    t.contains(t.read(path), '\n{"format"')
    t.equal(#pc.read(path), 2)
  end
end)

t.test("a file that does not load is refused before the run", function()
  local truncated = json.encode(histories.run(1, 5)):sub(1, -9)
  for _, text in ipairs { "notes\n", '{"name":"x"}\n', truncated } do
    local path = t.file("h.json", text)
    local run = append(path, { status = 1 })
    t.contains(run.err, "cannot --append")
    t.lacks(run.err, "ran with")
    t.equal(t.read(path), text)
  end
end)

t.test("with no room, the earlier contents stay whole", function()
  local path = saved { histories.run(1, 5) }
  local before = t.read(path)
  local line = 'ulimit -f 1; exec "$@" >/dev/null'
  local run = t.exec { "sh", "-c", line, "sh", t.pcrun, script, "--save", path, "--append" }
  t.equal({ run.status, t.read(path) }, { 1, before })
end)

t.test("runs that append at once all arrive whole", function()
  local path = t.folder() .. "/h.json"
  local line = 'for i in 1 2 3 4 5 6 7 8; do "$@" & done; wait'
  local meta = "note=" .. ("x"):rep(100000)
  t.exec { "sh", "-c", line, "sh", t.pcrun, script, "--save", path, "--append", "--meta", meta }
  t.equal(#pc.read(path), 8)
end)

t.test("--append needs --save, unless it is a script's or a recipe's own", function()
  t.contains(t.run({ "--append", script, status = 2 }).err, "--append needs --save")
  t.contains(t.run({ "bench", "--append", "true", status = 2 }).err, "--append needs --save")
  t.contains(t.run({ script, "--append" }).err, "ran with [--append]")
  local path = t.folder() .. "/h.json"
  t.contains(append(path).err, "ran with []")
  t.run { "stat", "--append", "--save", path, "true" }
  t.equal(#pc.read(path), 2)
  t.run { "stat", "--save", path, "true", "--append" }
  t.equal(#pc.read(path), 1)
end)

t.test("an --append that is another's own leaves --save to replace, as in 0.1.0", function()
  local plain = t.file("own.lua", 'assert(arg[1] == "--append")\n' .. COUNT)
  local recipe = t.file(
    "recipe.lua",
    [[
local pc = require "pcrun"
return pc.recipe {
  params = { pc.param.flag("append", "its own") },
  run = function(p)
    assert(p.append)
    return pc.count { function() end, events = "page-faults" }
  end,
}]]
  )
  for _, words in ipairs { { plain }, { recipe }, { "stat", "-o", t.folder() .. "/log" } } do
    local path = t.folder() .. "/r.json"
    local line = tables.append({}, words, { "--append", "--save", path, words[2] and "true" })
    t.run(line)
    t.run(line)
    t.equal(#pc.read(path), 1)
    t.run(tables.append({ "--append" }, line))
    t.equal(#pc.read(path), 2)
  end
end)

local function stepped()
  local normal = histories.noise(1)
  local results = histories.of(20, function(number)
    return (number > 12 and 1200 or 1000) + normal()
  end)
  results[13].commit.subject = "<img src=x> | *a* \27[31m"
  for _, result in ipairs(results) do
    result.cases[1].name, result.machine.host = "<i>p</i>", "<u>\27[2J"
  end
  return saved(results)
end

t.test("every format names the step, and keeps users' text as text", function()
  local path = stepped()
  local text = t.run({ "history", path }).out
  t.contains(text, "20 runs", "1 step", "+20.0% (+19.", "last before: 0000012 2023-11-15 Commit 12")
  t.contains(text, "first after: 0000013 2023-11-15 <img src=x> | *a* \\x1b[31m")
  t.lacks(text, "\27")
  for name, part in pairs {
    markdown = "&lt;img src=x&gt; \\| \\*a\\*",
    html = '"first after">0000013 2023-11-15 &lt;img src=x&gt;',
    svg = ">0000013 +20.0%<",
  } do
    local run = t.run { "--format", name, "history", path }
    t.equal(run.err, "")
    t.contains(run.out, part)
    for _, raw in ipairs { "<img", "<i>", "<u>", "\27" } do
      t.lacks(run.out, raw)
    end
  end
  t.contains(t.run({ "history", path, "--threshold", "25%" }).out, "no step")
end)

t.test("mistakes are named, and leave the file as it was", function()
  local path = stepped()
  local before = t.read(path)
  local run = t.run { "history", path, "--format", "json", "-o", path, status = 2 }
  t.contains(run.err, "no format 'json'", "html, markdown")
  t.run { "history", path, "-o", path, status = 2 }
  t.contains(t.run({ "history", path, "--filter", "zz", status = 1 }).err, "no case")
  t.contains(t.run({ "history", path, "--threshold", "2", status = 2 }).err, "percentage")
  t.equal(t.read(path), before)
end)

t.test("a single run, or only failed ones, can be shown in every format", function()
  local failed = histories.run(1, 5)
  failed.cases[1] = { name = "broken", error = "crashed" }
  local path = saved { histories.run(1, 5), failed }
  for _, name in ipairs { "table", "markdown", "html", "svg" } do
    t.contains(t.run({ "history", path, "--format", name }).out, "parse: time", "broken")
  end
end)
