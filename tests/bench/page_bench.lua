-- How long a profile's page takes to open in Chromium, beside speedscope on the same profile.
--
--   pcrun tests/bench/page_bench.lua [TRIES]     by default 5
--
-- Each is the best time until the browser is idle, less that for an empty page.

local binaries = require "harness.binaries"
local browser = require "harness.browser"
local core = require "pcrun.core"
local pc = require "pcrun"
local t = require "harness"

local STACKS, TARGET = 100000, 2

local tries = tonumber(arg[1] or 5)
local speedscope = assert(core.real_path(os.getenv "SPEEDSCOPE" or ""), "run make deps-bench bench")
local program =
  binaries.build("stacks", "tests/fixtures/sample/stacks.c", "-fno-omit-frame-pointer")
local command = pc.command { program, STACKS, STACKS }
local profile = pc.sample { command, on = "page-faults", period = 1, stacks = true }

local export = t.file("export.json", pc.format.render(profile, "speedscope"))
local encoded = binaries.tool { "base64", "-w0", export }
local loader = t.file("load.js", ("speedscope.loadFileFromBase64('export', '%s')"):format(encoded))
local viewer = speedscope:gsub("/bin/[^/]*$", "/dist/release/index.html")

-- A name, a page, and what its document has only once the profile is drawn.
local pages = {
  { "empty", t.file("empty.html", "<p>nothing"), "nothing" },
  { "speedscope", viewer .. "#localProfilePath=" .. loader, "page-faults" },
  { "flamegraph", t.file("a.html", pc.format.render(profile, "flamegraph")), 'aria-label="all ' },
  { "html", t.file("b.html", pc.format.render(profile, "html")), 'style="height: ' },
}

local best = {}
for _ = 1, tries do
  for _, page in ipairs(pages) do
    local began = core.now()
    local document = browser.document(page[2], 1200, 60000)
    best[page[1]] = math.min(best[page[1]] or math.huge, (core.now() - began) / 1e9)
    t.contains(document:gsub("<script.-</script>", ""), page[3])
  end
end

local peer = best.speedscope - best.empty
print(("%s distinct stacks; speedscope %.2f s"):format(pc.format.number(STACKS), peer))
for _, name in ipairs { "flamegraph", "html" } do
  local own = best[name] - best.empty
  local line = "  %-12s%5.2f s, %.2f of speedscope's; target %d s%s"
  print(line:format(name, own, own / peer, TARGET, own > TARGET and "  MISSED" or ""))
end
