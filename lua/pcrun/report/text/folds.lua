-- Which of an annotated function's instructions are worth showing.

local LEAST_SHARE, CONTEXT, SHORTEST_FOLD = 0.005, 3, 4
local HOT_LOOP, LONGEST_LOOP = 0.05, 60

---@param annotated pcrun.Annotated
---@return table<integer, boolean> loops that are hot, and short enough to read whole
local function whole_loops(annotated)
  local sizes, is_whole = {}, {}
  for _, instruction in ipairs(annotated.instructions) do
    local at = instruction.loop
    while at do
      sizes[at], at = (sizes[at] or 0) + 1, annotated.loops[at].parent
    end
  end
  for at, loop in ipairs(annotated.loops) do
    is_whole[at] = loop.function_share >= HOT_LOOP and (sizes[at] or 0) <= LONGEST_LOOP
  end
  return is_whole
end

---@param annotated pcrun.Annotated
---@return table<integer, boolean> is_folded by index
return function(annotated)
  local instructions, least = annotated.instructions, 0
  -- Where the samples are spread thin, the hottest still show.
  for _, instruction in ipairs(instructions) do
    least = math.min(math.max(least, instruction.function_share / 4), LEAST_SHARE)
  end
  local is_whole, is_shown = whole_loops(annotated), {}
  local context = annotated.problem and 0 or CONTEXT
  for index, instruction in ipairs(instructions) do
    is_shown[index] = is_shown[index] or is_whole[instruction.loop]
    if instruction.function_share >= least then
      for near = index - context, index + context do
        is_shown[near] = true
      end
    end
  end
  local is_folded, first = {}, 1
  for index = 1, #instructions + 1 do
    if is_shown[index] or index > #instructions then
      for cold = first, index - 1 do
        is_folded[cold] = index - first >= SHORTEST_FOLD
      end
      first = index + 1
    end
  end
  return is_folded
end
