-- The sampled rounds of `explain`. They follow the counted ones, and the cases again take turns.

local core = require "pcrun.core"
local ending = require "pcrun.run.ending"
local errors = require "pcrun.base.errors"
local interrupt = require "pcrun.base.interrupt"
local json = require "pcrun.base.json"
local policy = require "pcrun.verb.bench.policy"
local provider = require "pcrun.measure.provider"
local request = require "pcrun.measure.sampler.request"
local runner = require "pcrun.run.runner"
local session = require "pcrun.measure.sampler"
local tables = require "pcrun.base.tables"

local sampling = {}

---One case under a sampler.
---@class pcrun.CaseSampling
---@field run fun(self, rounds: integer)
---@field take fun(self): string its runs as JSON, since they may have to leave this process
---@field close fun(self)

---A run, with when each of its rounds ended.
---@class pcrun.ExplainedRun: pcrun.SampledRun
---@field ends integer[]
---@field iterations integer

-- Long beside what it takes to switch a sampler on and off, which is sampled too.
local EPOCH = 4000000

local WARM_EPOCHS = 2

-- Every allocation is a sample, so a few rounds say all that many would.
local MOST_HEAP_ROUNDS = 3

---Whether a profile has the whole counts of each place, and so no error of sampling.
---@param options table pc.sample's
---@return boolean
function sampling.is_exact(options)
  return not provider.takes_samples or request.of_heap(request.read(options)) ~= nil
end

---Only short epochs and empty rings then keep samples from being lost.
---@param options table
---@return boolean
local function samples_every_event(options)
  return provider.takes_samples and not (options.period or options.frequency)
end

---@param call pcrun.Call
---@param options_now fun(): table
---@param symbols any?
---@return pcrun.Runner
local function sampling_runner(call, options_now, symbols)
  local function open(where)
    local wanted = tables.merge(request.read(options_now()), { symbols = symbols })
    local opened, message = session.open(wanted, where)
    return opened or errors.raise("%s", message)
  end
  local function heap()
    return request.of_heap(request.read(options_now()))
  end
  return runner.new(call, { open = open, heap = heap, word = "sampled" })
end

---@param runs table[]
---@return string
local function as_text(runs)
  for _, run in ipairs(runs) do
    run[json.PACKED], run.tables = run.tables, nil
  end
  return json.encode(runs)
end

---@param text string
---@return pcrun.ExplainedRun[]
function sampling.runs_in(text)
  local runs = json.decode(text, 1)
  for _, run in ipairs(runs) do
    run.tables, run[json.PACKED] = run[json.PACKED], nil
  end
  return runs
end

---@param call pcrun.Call
---@param subject pcrun.Subject
---@param job any one that is set up in this process
---@param how { options: table, iterations: integer, seed: integer }
---@return pcrun.CaseSampling
function sampling.of_job(call, subject, job, how)
  local running = sampling_runner(call, function()
    return how.options
  end)
  local opened = running:attach(job, subject)[1]
  -- Rounds give the workload the seeds that it had when it was counted.
  local slot = { meter = opened.meter_for_rounds or opened.meter, job = job }
  local rounds = core.rounds({ tables.merge(slot, { iterations = how.iterations }) }, 1, how.seed)
  job:run(WARM_EPOCHS * how.iterations) -- opening a sampler has left the caches cold
  local ends, began, count = {}, nil, 0
  return {
    run = function(_, wanted)
      began = began or core.now()
      count = rounds:run(wanted, math.maxinteger)
      table.insert(ends, core.now() - began)
      if samples_every_event(how.options) then
        opened:catch_up()
      end
    end,
    take = function()
      local fields = { ends = ends, iterations = count * how.iterations }
      return as_text { count > 0 and tables.merge(opened:take(), fields) or nil }
    end,
    close = function()
      local _ <close> = running
      rounds:close()
    end,
  }
end

---@param call pcrun.Call
---@param case pcrun.CommandCase
---@param options table
---@return pcrun.CaseSampling
function sampling.of_command(call, case, options)
  -- Reading symbols again for each run would take most of the time.
  local runs, symbols = {}, core.symbols {}
  -- Each run starts the timer anew, so with one period the same instants would always be sampled.
  local running = sampling_runner(call, function()
    local period = options.period and options.period * (85 + #runs * 13 % 31) // 100
    return tables.merge({}, options, { period = period })
  end, symbols)
  local function run_once()
    local streams = { stdin = "/dev/null", stdout = "/dev/null", stderr = "/dev/null" }
    streams.has_stacks = true
    local run <close> = running:launch(case.job, case.name, 1, streams)
    local outcome = assert(run:finish())
    if interrupt.caught() then
      return
    elseif outcome.error or outcome.exit ~= 0 and not case.ignores_failure then
      local failure = ending.as_failure(outcome)
      local message = errors.locate("%s: %s", case.name, failure.error)
      errors.throw { status = 1, message = message, ending = failure }
    end
    local taken = run.instrument:take(outcome)
    table.insert(runs, tables.merge(taken, { ends = { taken.time + 1 }, iterations = 1 }))
  end
  return {
    run = run_once,
    take = function()
      return as_text(runs)
    end,
    close = function()
      local _ <close> = symbols
      running:close()
    end,
  }
end

---What the counted rounds came to.
---@class pcrun.Counted
---@field call pcrun.Call
---@field cases pcrun.BenchCase[]
---@field subjects pcrun.Subject[]
---@field options table pc.sample's
---@field seed integer
---@field rounds integer
---@field time integer that they took
---@field is_by_rounds boolean as many are to be sampled, however long that takes
---@field blame fun(number: integer)
---@field show fun(share: number)

---@param counted pcrun.Counted
---@param place integer
---@param factor integer by which an epoch is longer than a counted one
---@return pcrun.CaseSampling
local function open(counted, place, factor)
  local case = counted.cases[place] --[[@as any]]
  local how = { options = counted.options, iterations = case.iterations * factor }
  how.seed = counted.seed
  counted.blame(case.number)
  if case.is_command then
    return sampling.of_command(counted.call, case, counted.options)
  end
  return case.sampling and case:sampling(how)
    or sampling.of_job(counted.call, counted.subjects[place], case.job, how)
end

---@param list pcrun.CaseSampling[]
---@return any
local function closing(list)
  local function close()
    for _, each in ipairs(list) do
      pcall(each.close, each)
    end
  end
  return setmetatable({}, { __close = close })
end

---Whole counts do not depend on the machine's speed just then, so the cases need not take turns.
---@param counted pcrun.Counted
---@return string[]
local function one_by_one(counted)
  local taken = {}
  for place in ipairs(counted.cases) do
    local each = open(counted, place, 1)
    local _ <close> = closing { each }
    each:run(
      provider.takes_samples and math.min(counted.rounds, MOST_HEAP_ROUNDS) or counted.rounds
    )
    counted.blame(0)
    taken[place] = each:take()
  end
  return taken
end

---Samples for as long as the rounds were counted.
---@param counted pcrun.Counted
---@return string[] for each case, what `sampling.runs_in` reads
function sampling.run(counted)
  if sampling.is_exact(counted.options) then
    return one_by_one(counted)
  end
  local count, all = #counted.cases, {}
  local _ <close> = closing(all)
  local epoch = samples_every_event(counted.options) and 0 or EPOCH
  local factor = math.max(1, epoch * count * counted.rounds // math.max(1, counted.time))
  for place = 1, count do
    all[place] = open(counted, place, factor)
  end
  local began, round = core.now(), 0
  local function share_done()
    return counted.is_by_rounds and round * factor / counted.rounds
      or (core.now() - began) / counted.time
  end
  local fewest = math.min(policy.FEWEST_ROUNDS, counted.rounds)
  while (round < fewest or share_done() < 1) and not interrupt.caught() do
    for turn = 1, count do
      local place = round % 2 == 0 and turn or count + 1 - turn
      counted.blame(counted.cases[place].number)
      all[place]:run(1)
    end
    round = round + 1
    counted.show(math.min(1, share_done()))
  end
  counted.blame(0)
  return tables.map(all, function(each)
    return each:take()
  end)
end

return sampling
