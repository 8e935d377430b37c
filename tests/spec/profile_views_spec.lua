local make = require("harness.profiles").make
local t = require "harness"

local RECURSIVE = {
  { "main", "walk", "walk", "walk", samples = 5, weight = 50, faults = 7 },
  { "main", "walk", "visit", "walk", "visit", samples = 3, weight = 30, faults = 2 },
  { "main", samples = 2, weight = 20, faults = 1 },
}

local function totals(rows)
  local by_name = {}
  for _, row in ipairs(rows) do
    local total = row.total
    by_name[row.name] = { total.samples, total.weight, total.share, (total:get "page-faults") }
  end
  return by_name
end

t.test("a function's total counts direct and mutual recursion once", function()
  t.equal(totals(make(RECURSIVE):by "function"), {
    main = { 10, 100, 1, 10 },
    walk = { 8, 80, 0.8, 9 },
    visit = { 3, 30, 0.3, 2 },
  })
end)

t.test("an object's total counts a stack once, however many of its frames it holds", function()
  local rows = make(RECURSIVE):by "object"
  t.equal(#rows, 1)
  t.equal(totals(rows)[rows[1].name], { 10, 100, 1, 10 })
end)
