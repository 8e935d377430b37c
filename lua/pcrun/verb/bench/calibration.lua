-- Warms the cases up, and chooses how many iterations make an epoch. Times are nanoseconds.
--
-- Epochs should be short, so that both halves of a round meet the same machine and few meet an
-- interrupt, but long beside what it costs to read the counters and to change cases.

local core = require "pcrun.core"
local interrupt = require "pcrun.base.interrupt"
local job_case = require "pcrun.verb.bench.job-case"
local series = require "pcrun.statistics.series"
local tables = require "pcrun.base.tables"

local calibration = {}

local MOST_ITERATIONS, MOST_WARM_EPOCHS = 1 << 30, 100000
-- An epoch is this many times the cost of a reading, and of refilling the caches.
local TIMES_READING, TIMES_REFILL = 200, 40
-- Suspended blocks may make an epoch this many times as long as its measured part should be.
local MOST_PADDING = 25
-- Cases within this factor of each other share an iteration count.
local ALIKE = 2
local FEWEST_TURNS, MOST_TURNS = 3, 9
-- Cases that slow each other by this factor get epochs this many times as long.
local CROWDED, EPOCH_STEP = 1.08, 4
local MOST_REFILL_UNSAID, EPOCHS_TO_REFILL, LONGEST_TURN = 0.05, 4, 1e9
local STILL_WARMING, STILL_REFILLING = 0.9, 1.05

---@class pcrun.Pace
---@field cost number measured time for an iteration
---@field padded number the same with suspended blocks
---@field refill number time lost to cold caches after the other cases have run
---@field iterations integer

---@param pace pcrun.Pace
---@param epoch number
---@return integer
local function iterations_for(pace, epoch)
  local wanted = math.min(epoch / pace.cost, MOST_PADDING * epoch / pace.padded, MOST_ITERATIONS)
  return math.max(1, math.floor(wanted + 0.5))
end

---@param a number
---@param b number
---@return boolean
local function are_alike(a, b)
  return a <= ALIKE * b and b <= ALIKE * a
end

---@param values number[]
---@return number
local function least(values)
  return math.min(math.huge, table.unpack(values))
end

---Raises the iterations until they fill an epoch. The fastest of a few tries is believed, since
---the first call is often slow.
---@param case pcrun.BenchCase
---@param epoch number
---@param patience number how long to spend on further tries
---@return pcrun.Pace
local function first_pace(case, epoch, patience)
  local pace, single = { iterations = 1, cost = epoch, padded = epoch, refill = math.huge }, 0.0
  while not interrupt.caught() do
    local n = pace.iterations
    local times, spans = case:probe(n, 3, core.now() + patience)
    local span = least(spans)
    single = n == 1 and span or single
    pace.cost = math.max(least(times), 1) / n
    pace.padded = n > 1 and math.max(pace.cost, (span - single) / (n - 1)) or pace.cost
    local wanted = iterations_for(pace, epoch)
    pace.iterations = math.min(wanted, n * (span > MOST_PADDING * epoch and 2 or 8))
    if wanted < 2 * n then
      break
    end
  end
  return pace
end

---Runs one case alone for a while, just after the others have.
---@param case pcrun.BenchCase
---@param pace pcrun.Pace
---@param epoch number
---@param turn number? how long; nil for just enough epochs to show a refill
---@return boolean warming whether it is still getting faster
local function take_turn(case, pace, epoch, turn)
  local n, most = pace.iterations, turn and math.ceil(4 * turn / epoch) or EPOCHS_TO_REFILL
  local times = case:probe(n, most, turn and core.now() + turn or core.now() + LONGEST_TURN)
  -- A refill or a preemption may have used up a turn that had room for several epochs.
  if turn and #times < EPOCHS_TO_REFILL and EPOCHS_TO_REFILL * pace.padded * n < turn then
    local more = case:probe(n, EPOCHS_TO_REFILL - #times, core.now() + LONGEST_TURN)
    tables.append(times, more)
  end
  if #times < 2 then
    return false
  end
  local later = table.move(times, #times // 2 + 1, #times, 1, {})
  local steady = math.max(1, series.median_in_place(later))
  -- Costs that come in waves, as a collector's do, are not to be taken for refilling.
  local ordinary = series.select(later, math.max(1, #later * 4 // 5))
  local refill = 0.0
  for _, time in ipairs(times) do
    if time <= STILL_REFILLING * ordinary then
      break
    end
    refill = refill + time - steady
  end
  local warming = steady / n < STILL_WARMING * pace.cost
  -- Noise comes and goes, but an eviction happens every time.
  pace.refill = math.min(pace.refill, refill)
  pace.padded, pace.cost = pace.padded - pace.cost + steady / n, steady / n
  pace.iterations = iterations_for(pace, epoch)
  return warming
end

---@param cases pcrun.BenchCase[]
---@param paces table<pcrun.BenchCase, pcrun.Pace>
---@param epoch number
---@param turn number
---@param slowest number the longest epoch that may overrun a turn, to look for a refill
local function warm_up(cases, paces, epoch, turn, slowest)
  for turns = 1, MOST_TURNS do
    local warming = false
    for _, case in ipairs(cases) do
      local pace = paces[case]
      local length = pace and pace.padded * pace.iterations or math.huge
      local is_slow = length * EPOCHS_TO_REFILL >= turn and length < slowest
      if is_slow and turns <= FEWEST_TURNS and pace.refill > MOST_REFILL_UNSAID * length then
        take_turn(case, pace, epoch)
      elseif length < turn then
        warming = take_turn(case, pace, epoch, turn) or warming
      end
    end
    if interrupt.caught() or turns >= FEWEST_TURNS and not warming then
      return
    end
  end
end

---@param cases pcrun.BenchCase[]
---@param paces table<pcrun.BenchCase, pcrun.Pace>
---@param epoch number
local function assign(cases, paces, epoch)
  local counts = {}
  for _, case in ipairs(cases) do
    if paces[case] then
      local own = iterations_for(paces[case], epoch)
      case.iterations = tables.filter(counts, function(count)
        return are_alike(count, own)
      end)[1]
      if not case.iterations then
        case.iterations, counts[#counts + 1] = own, own
      end
    end
  end
end

---Whether the cases, interleaved as now assigned, run as fast as each did alone.
---@param cases pcrun.BenchCase[]
---@param paces table<pcrun.BenchCase, pcrun.Pace>
---@param turn number
---@return boolean
local function can_coexist(cases, paces, turn)
  for _, case in ipairs(cases) do
    if not paces[case] then
      return false
    end
  end
  local counts = tables.column(cases, "iterations")
  local costs = job_case.rehearse(cases, counts, MOST_WARM_EPOCHS, core.now() + turn)
  for index, times in ipairs(costs) do
    local later = table.move(times, #times // 2 + 1, #times, 1, {})
    local cost = later[2] and series.select(later, (#later + 3) // 4) / counts[index] or math.huge
    if cost > CROWDED * paces[cases[index]].cost then
      return false
    end
  end
  return true
end

-- Where cost is a count, which repeats exactly, the size of an epoch must too.
local ENOUGH_COUNTED, MOST_EXACT_ITERATIONS, EXACT_STEP = 100000, 1 << 16, 4

---Cases of like cost share a count, so that what is done once a call weighs alike on each. For the
---same reason, their costs are compared in epochs of one size.
---@param case pcrun.BenchCase
---@param sized { costs: table<integer, number>, iterations: integer }[] earlier cases, to join
local function size_by_counts(case, sized)
  local n, costs = 1, { case:probe(1, 1, 0)[1] or math.huge }
  while n < MOST_EXACT_ITERATIONS and costs[n] < ENOUGH_COUNTED do
    n = n * EXACT_STEP
    costs[n] = case:probe(n, 1, 0)[1] or math.huge
  end
  for _, other in ipairs(sized) do
    local fewer, more = math.min(n, other.iterations), math.max(n, other.iterations)
    if more <= EXACT_STEP * fewer and are_alike(other.costs[fewer], costs[fewer]) then
      case.iterations = other.iterations
      return
    end
  end
  case.iterations = n
  table.insert(sized, { costs = costs, iterations = n })
end

---Runs each case once, unless it needs no calibration and no warm-up is wanted.
---@param cases pcrun.BenchCase[]
---@param budget pcrun.Budget
---@return boolean whether all have run
function calibration.first_iteration(cases, budget)
  local is_wanted, all = (budget.warmup_iterations or budget.warmup) > 0, true
  for _, case in ipairs(cases) do
    if is_wanted or not (case.is_command or budget.iterations) then
      case:probe(1, 1, 0)
    else
      all = false
    end
  end
  return all
end

---The rest of the warm-up of a case whose epochs need no sizing.
---@param case pcrun.BenchCase
---@param budget pcrun.Budget
---@param deadline number
local function warm_fixed(case, budget, deadline)
  if not budget.warmup_iterations and core.now() < deadline then
    case:probe(case.iterations, MOST_WARM_EPOCHS, deadline)
  end
end

---Sets each case's `iterations`.
---@param cases pcrun.BenchCase[]
---@param budget pcrun.Budget
---@param began integer when the first iterations did
---@param is_timed boolean whether cost is time, and not a count
---@return string? note
function calibration.run(cases, budget, began, is_timed)
  local turn, epoch, paces = budget.warmup / (FEWEST_TURNS * #cases), budget.epoch, {}
  local sized = {}
  for index, case in ipairs(cases) do
    case.iterations = budget.iterations or 1
    if (budget.warmup_iterations or 0) > 1 then
      case:probe(budget.warmup_iterations - 1, 1, 0)
    end
    if case.is_command or budget.iterations then
      warm_fixed(case, budget, began + budget.warmup * index / #cases)
    elseif not is_timed then
      size_by_counts(case, sized)
    else
      local hidden = math.min(TIMES_READING * case:reading_cost(), budget.longest_epoch)
      epoch = math.max(epoch, hidden)
      paces[case] = first_pace(case, epoch, turn / 4)
    end
  end
  warm_up(cases, paces, epoch, turn, cases[2] and turn > 0 and 2 * budget.longest_epoch or 0)

  local refill = 0.0
  for _, pace in pairs(paces) do
    if cases[2] and pace.refill < math.huge then
      refill = math.max(refill, pace.refill)
    end
  end
  local enough = math.min(TIMES_REFILL * refill, budget.longest_epoch)
  -- A long turn of the others evicts more than a short epoch would, so short ones are tried.
  while epoch < enough do
    assign(cases, paces, epoch)
    if can_coexist(cases, paces, turn) then
      return nil
    end
    epoch = epoch * EPOCH_STEP < math.min(enough, turn / 4) and epoch * EPOCH_STEP or enough
  end
  assign(cases, paces, epoch)
  if refill > MOST_REFILL_UNSAID * epoch then
    return "the cases evict each other's data from the caches, and refilling them is in the "
      .. "figures; a longer duration allows epochs that hide it"
  end
end

return calibration
