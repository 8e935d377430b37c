local browser = require "harness.browser"
local pc = require "pcrun"
local results = require "harness.results"
local t = require "harness"

-- Added to the page: measures what the browser laid out, and leaves the findings in the document.
local PROBE = [[
<script>addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.bottom <= b.bottom + 1;
  const box = (element) => element.getBoundingClientRect();
  const shown = (selector) => all(selector).filter((element) => box(element).width > 0);
  const point = shown(".hit")[0];
  point.scrollIntoView();
  const found = {
    title: document.title,
    charts: all("svg").filter((svg) => box(svg).width > 200).length,
    sections: all("section").length,
    injected: all("img").length,
    fetched: performance.getEntriesByType("resource").length,
    sideways: document.documentElement.scrollWidth > innerWidth,
    clipped: shown("svg > text").filter((text) => !inside(box(text), box(text.closest("svg")))).length,
    small_text: shown("svg > text").filter((text) => text.getScreenCTM().a < 0.99).length,
    hidden_cells: shown("td").filter((cell) => box(cell).right > innerWidth).length,
    headings: shown("th").map((cell) => cell.textContent),
    tips_shown: all(".tip").filter((tip) => box(tip).width > 0).length,
    pointed: document.elementFromPoint(box(point).x + box(point).width / 2,
      box(point).y + box(point).height / 2).parentNode.textContent,
    text: document.body.innerText,
  };
  document.body.replaceChildren(encodeURIComponent(JSON.stringify(found)));
})</script>]]

local function findings(width, ...)
  local page = t.run({ "report", results.saved(...), "--format", "html" }).out
  local document = browser.document(t.file("page.html", page .. PROBE), width)
  return browser.decode(document:match "<body>(.-)</body>")
end

t.test("a page of two machines and hostile names lays out, and runs and fetches nothing", function()
  local found = findings(
    500,
    results.sweep { cpu = "Alpha" },
    results.sweep { cpu = "Beta" },
    results.hostile(),
    results.compared()
  )
  t.contains(found.text, "<img src=x onerror=", "Alpha", "no hardware PMU")
  t.contains(found.pointed, "walk, ", "4 KiB: 1 ns", "walk, Alpha", "walk, Beta")
  -- The comparison's table is folded, and still says which value it holds.
  t.equal(found.headings[#found.headings], "time")
  found.text, found.pointed, found.headings = nil, nil, nil
  t.equal(found, {
    title = "walk, scan, " .. pc.format.text(results.HOSTILE) .. ", ... - pcrun",
    charts = 3,
    sections = 4,
    injected = 0,
    fetched = 0,
    sideways = false,
    clipped = 0,
    small_text = 0,
    hidden_cells = 0,
    tips_shown = 0,
  })
end)

local PROFILE_PROBE = [[
<script>addEventListener("load", () => {
  const inner = document.querySelector("iframe").contentWindow;
  const top = (id) => inner.document.getElementById(id).getBoundingClientRect().top;
  const row = document.querySelector("tbody tr:last-child");
  const found = {
    is_whole: inner.document.documentElement.scrollHeight <= inner.innerHeight,
    is_tall: inner.innerHeight > 1500,
    is_in_order: top("answer") < top("notes") && top("notes") < top("graph"),
    notes: (document.body.innerText + inner.document.body.innerText).split("mind the gap").length - 1,
    leads_row: [...row.cells].sort((a, b) => a.offsetTop - b.offsetTop)[0].textContent,
  };
  document.body.replaceChildren(encodeURIComponent(JSON.stringify(found)));
})</script>]]

t.test("a profile's page leads with its answer, scrolls as one, and folds rows by name", function()
  local name, stack = ("a_long_name_"):rep(3), { samples = 1 }
  for depth = 1, 80 do
    stack[depth] = depth < 80 and "f" .. depth or name
  end
  local profile = require("harness.profiles").make { stack, notes = { "mind the gap" } }
  local page = t.run({ "report", results.saved(profile), "--format=html", "--top=1" }).out
  local document = browser.document(t.file("page.html", page .. PROFILE_PROBE), 500)
  t.equal(
    browser.decode(document:match "<body>(.-)</body>"),
    { is_whole = true, is_tall = true, is_in_order = true, notes = 1, leads_row = name }
  )
end)

t.test("an SVG of hostile names is well-formed", function()
  local image = t.run({ "report", results.saved(results.hostile()), "--format", "svg" }).out
  local document = browser.document(t.file("chart.svg", image), 800)
  t.contains(document, 'class="line"', "&lt;img")
  t.lacks(document, "parsererror")
end)
