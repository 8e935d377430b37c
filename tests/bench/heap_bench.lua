-- What counting and sampling the heap add to programs that mostly allocate, beside heaptrack.
-- Each line is timed whole, with the tool's start-up and its report, and they take turns.

local binaries = require "harness.binaries"
local median = require("pcrun.statistics.series").median
local pc = require "pcrun"
local t = require "harness"

local ROUNDS, PROFILE_ROUNDS, COUNT_TARGET, PROFILE_TARGET = 21, 3, 0.10, 0.5

local PROGRAMS = {
  {
    name = "a C++ map of strings and vectors",
    file = "index.cpp",
    text = [[
#include <map>
#include <string>
#include <vector>
int main() {
  std::size_t total = 0;
  for (int round = 0; round < 300; round++) {
    std::map<std::string, std::vector<int>> index;
    for (unsigned i = 0; i < 5000; i++)
      index["a key too long to be inline " + std::to_string(i * 2654435761u % 2000)].push_back(i);
    total += index.size();
  }
  return total == 0;
}]],
  },
  {
    name = "binary trees in C, only malloc and free",
    file = "trees.c",
    text = [[
#include <stdlib.h>
struct tree { struct tree *left, *right; };
__attribute__((noinline)) struct tree *grow(int depth) {
  struct tree *tree = malloc(sizeof *tree);
  tree->left = depth ? grow(depth - 1) : NULL;
  tree->right = depth ? grow(depth - 1) : NULL;
  return tree;
}
__attribute__((noinline)) void fell(struct tree *tree) {
  if (tree->left) fell(tree->left), fell(tree->right);
  free(tree);
}
int main(void) { for (int round = 0; round < 4000; round++) fell(grow(10)); }]],
  },
}

local function time_once(line)
  local job <close> = pc.command(line):prepare()
  local child <close> = job:launch { stdout = "/dev/null", stderr = "/dev/null" }
  child:release()
  local outcome = child:wait()
  assert(outcome.exit == 0, table.concat(line, " ") .. " failed")
  return outcome.time / 1e6
end

-- The first line's median time, and the median of what each other line adds to it in a round.
local function added(lines, rounds)
  local times = {}
  for round = 1, rounds do
    local own = {}
    for turn = 1, #lines do
      local place = (turn + round) % #lines + 1
      own[place] = time_once(lines[place])
    end
    for place in ipairs(lines) do
      times[place] = times[place] or {}
      times[place][round] = own[place] - (place > 1 and own[1] or 0)
    end
  end
  for place in ipairs(lines) do
    times[place] = median(times[place])
  end
  return times
end

local function compare_counting(program)
  local events, lines = { "time", "allocations,allocated-bytes", "peak-heap" }, {}
  for place, names in ipairs(events) do
    lines[place] = { t.pcrun, "stat", "-e", names, program }
  end
  local times = added(lines, ROUNDS)
  for place = 2, #lines do
    local text = "  stat -e %-28s adds %5.1f%% to %4.0f ms  (target: at most %.0f%%)"
    print(text:format(events[place], 100 * times[place] / times[1], times[1], 100 * COUNT_TARGET))
  end
end

local function compare_profiles(program)
  local options =
    { "allocations", "peak-heap", "allocated-bytes -c 4096", "allocations --memory 1G" }
  local lines = { { program }, { "heaptrack", "-o", t.folder() .. "/trace", program } }
  for _, words in ipairs(options) do
    table.insert(
      lines,
      { "sh", "-c", 'exec "$0" record -e ' .. words .. ' "$1"', t.pcrun, program }
    )
  end
  local times = added(lines, PROFILE_ROUNDS)
  for place, words in ipairs(options) do
    local text = "  record -e %-26s adds %5.0f ms, heaptrack %5.0f ms  ratio %.2f"
      .. "  (target: at most %.2f)"
    local ours = times[place + 2]
    print(text:format(words, ours, times[2], ours / times[2], PROFILE_TARGET))
  end
end

for _, each in ipairs(PROGRAMS) do
  local source = t.file(each.file, each.text)
  local program = source:gsub("%.%w+$", "")
  binaries.tool { each.file:find "%.cpp$" and "c++" or "cc", "-O2", "-g", source, "-o", program }
  local count = pc.count { pc.command { program }, events = "allocations" }
  print(("%s: %.1f million allocations"):format(each.name, count:get "allocations" / 1e6))
  compare_counting(program)
  compare_profiles(program)
end
