-- `together`: a round's commands run at the same time on one CPU. The scheduler changes between
-- them many times in a run, so whatever slows the machine slows them all.
--
-- A command that ran alone would have the caches to itself. So a shorter one is started again
-- while a longer one runs. None is cut short, which could leave its files half written.

local command_case = require "pcrun.verb.bench.command-case"
local core = require "pcrun.core"
local demand = require "pcrun.run.demand"
local interrupt = require "pcrun.base.interrupt"
local placement = require "pcrun.run.placement"
local reading = require "pcrun.run.reading"
local steal = require "pcrun.measure.steal"
local tables = require "pcrun.base.tables"
local together_notes = require "pcrun.verb.bench.together-notes"

---One of the commands.
---@class pcrun.TogetherMember
---@field case pcrun.CommandCase
---@field looks pcrun.Looks
---@field cost number the sum over the rounds so far of a run's CPU time
---@field may_repeat boolean whether its steps can run while the others do
---@field run pcrun.Run? its latest, until the `after` step is taken
---@field is_running boolean?
---@field sum pcrun.Reading? of its runs that count in this round
---@field repeat_at integer? when to start it again, if the others have not ended by then

---@class pcrun.Together
---@field package call pcrun.Call
---@field package cpu integer
---@field package members pcrun.TogetherMember[]
---@field package due pcrun.TogetherMember[] those whose turn in this round has come, in that order
---@field package began integer? when the first round did
---@field package looked_at integer
---@field package overlaps integer how many runs each `cost` is the sum of
local Together = {}
Together.__index = Together

local together = {}

-- A command within ALIKE of the longest is not started again, which would cost a third of the
-- rounds, unless the other outlasts it by the share PATIENCE.
local ALIKE, PATIENCE = 0.015, 0.1
-- Left alone, the scheduler changes commands at its tick, which is coarse for a short run. It also
-- chooses anew whenever pcrun wakes on that CPU, so pcrun divides a run into this many turns.
local SHORTEST_TURN, TURNS = 500000, 200
-- Looks at what the commands are doing start this far apart, and get rarer.
local FIRST_LOOKS, LOOKS_SLOW_BY = 3000000, 40

---Takes the `after` step of the member's latest run.
---@param member pcrun.TogetherMember
local function close_run(member)
  local run = member.run
  member.run, member.is_running = nil, false
  if run then
    member.case:blame()
    run:close()
  end
end

---After a failure or Ctrl-C, stops what is running. The failure that came first is the one raised.
---@package
function Together:__close()
  for _, run in ipairs(tables.column(self.members, "run")) do
    run.child:stop()
  end
  for _, member in ipairs(self.members) do
    if member.run then
      pcall(member.run.child.wait, member.run.child)
      pcall(member.run.close, member.run)
      member.run, member.is_running = nil, false
    end
  end
end

---@package
---@return number the greatest of their costs
function Together:longest()
  return math.max(table.unpack(tables.column(self.members, "cost")))
end

---Takes all their `before` steps, and then lets them go in order.
---@package
---@param members pcrun.TogetherMember[]
---@param pass integer
function Together:start(members, pass)
  for _, member in ipairs(members) do
    close_run(member)
    member.run = member.case:launch(pass, #self.members)
  end
  for _, member in ipairs(members) do
    member.run:release()
    member.is_running, member.repeat_at = true, nil
  end
end

---@package
---@return integer when the next look is due
function Together:look()
  local now = core.now()
  local gap = math.max(FIRST_LOOKS, (now - self.began) // LOOKS_SLOW_BY)
  if now >= self.looked_at + gap then
    self.looked_at = now
    for _, member in ipairs(self.members) do
      local ready = member.is_running and demand.ready_threads(member.run.child.pid)
      if ready then
        together_notes.add_look(member.looks, ready, gap)
      end
    end
  end
  return self.looked_at + gap
end

---Waits for a command to end, or for something else to be due.
---@package
---@return pcrun.TogetherMember[] ended all that have, so that quick ones cannot hide the others
function Together:wait()
  local turn = math.max(SHORTEST_TURN, self:longest() / math.max(1, self.overlaps) // TURNS)
  local deadline, descriptors = math.min(self:look(), core.now() + math.floor(turn)), {}
  for _, member in ipairs(self.members) do
    deadline = math.min(deadline, member.repeat_at or deadline)
    if member.is_running then
      table.insert(descriptors, member.run.child.descriptor)
    end
  end
  core.wait(deadline, table.unpack(descriptors))
  return tables.filter(self.members, function(member)
    local descriptor = member.is_running and member.run.child.descriptor
    return descriptor and core.wait(0, descriptor) == descriptor
  end)
end

---When a command that has just ended is to start again, if the others have not ended by then.
---@package
---@param member pcrun.TogetherMember
---@param took integer its wall time
---@return integer?
function Together:time_to_repeat(member, took)
  local longest = self:longest()
  local is_shorter = member.cost < (1 - ALIKE) * longest
  if not member.may_repeat then
    return nil
  elseif is_shorter or longest == 0 then
    return core.now()
  end
  return core.now() + math.floor(PATIENCE * took)
end

---Starts again those whose time has come, unless each has now ended once.
---@package
---@param pass integer
function Together:repeat_due(pass)
  local is_over = #tables.column(self.members, "sum") == #self.members
  for _, member in ipairs(self.members) do
    if is_over then
      member.repeat_at = nil
    elseif member.repeat_at and core.now() >= member.repeat_at then
      self:start({ member }, pass)
    end
  end
end

---Runs them until each has ended once. Only the runs that have ended by then count.
---@package
---@param order pcrun.TogetherMember[]
---@param pass integer
---@return boolean is_whole false after a signal
function Together:overlap(order, pass)
  for _, member in ipairs(order) do
    member.sum, member.repeat_at = nil, nil
  end
  self:start(order, pass)
  while tables.positions(tables.column(order, "is_running"))[true] do
    local counts = #tables.column(order, "sum") < #order
    for _, member in ipairs(self:wait()) do
      member.is_running = false
      member.case:blame()
      local read = member.case:read(pass, member.run, member.run:collect())
      if read and counts then
        member.sum = reading.add(member.sum, read)
        member.repeat_at = self:time_to_repeat(member, read.usage.time)
      end
    end
    if interrupt.caught() then
      return false
    end
    self:repeat_due(pass)
  end
  for _, member in ipairs(order) do
    close_run(member)
  end
  return not interrupt.caught()
end

---@package
---@param order pcrun.TogetherMember[]
---@param pass integer
---@param round integer
function Together:run_round(order, pass, round)
  local _ <close> = placement.pin(self.cpu)
  local _ <close> = self
  self.began = self.began or core.now()
  local epochs, stolen_before = {}, steal.so_far(self.cpu)
  for _ = 1, order[1].case.iterations do
    if not self:overlap(order, pass) then
      return
    end
    self.overlaps = self.overlaps + 1
    for _, member in ipairs(order) do
      local usage = member.sum.usage
      member.cost = member.cost + (usage.user_time + usage.system_time) / usage.runs
      epochs[member] = reading.add(epochs[member], member.sum)
    end
  end
  local most_stolen = steal.most_between(stolen_before, steal.so_far(self.cpu))
  for _, member in ipairs(order) do
    epochs[member].usage.most_stolen = most_stolen
    member.case.epochs[pass][round] = epochs[member]
  end
end

---Whether the longest ran alone for long, because a shorter one could not be started again.
---@package
---@param member pcrun.TogetherMember
---@return boolean
function Together:left_early(member)
  return not member.may_repeat and member.cost < (1 - PATIENCE) * self:longest()
end

---The case of one of the commands.
---@class pcrun.TogetherCase: pcrun.CommandCase
---@field package together pcrun.Together
---@field package member pcrun.TogetherMember
local Case = setmetatable({}, { __index = command_case.Case })
Case.__index = Case

---The rounds give the cases their turns in a balanced order. That is the order in which they
---start, once the last has had its turn.
---@param pass integer
---@return table
function Case:slot(pass)
  local all = self.together
  local function run(round)
    table.insert(all.due, self.member)
    if #all.due == #all.members then
      local order = all.due
      all.due = {}
      all:run_round(order, pass, round)
    end
  end
  self.epochs[pass] = {}
  return { number = self.number, run = run }
end

---@param input pcrun.Input
---@param read pcrun.Reading
---@return pcrun.Entry
function Case:entry(input, read)
  local entry, event = command_case.Case.entry(self, input, read), input.event
  local name, unit, used = event.name, event.unit, read.usage.user_time + read.usage.system_time
  if event.source == "clock" then
    local reason = name .. ": " .. together_notes.NO_WALL_TIME
    return { name = name, unit = unit, status = "not-counted", reason = reason }
  elseif event.generic == "task-clock" and not entry.value then
    self.together.call:note(together_notes.FROM_USAGE)
    return { name = name, unit = unit, status = "exact", value = used }
  elseif event.generic == "task-clock" then
    entry.value = steal.discount(entry.value, used, read.usage.most_stolen)
  end
  return entry
end

---@param record pcrun.Record
---@return table
function Case:facts(record)
  local call = self.together.call
  call:note(together_notes.misfit(self.name, self.member.looks, self.most_cpus))
  if self.together:left_early(self.member) then
    call:note(together_notes.left_early(self.name))
  end
  return command_case.Case.facts(self, record)
end

---@param fields table those of a pcrun.CommandCase
---@return pcrun.CommandCase
function Together:new_case(fields)
  local case = setmetatable(command_case.new(fields), Case) --[[@as pcrun.TogetherCase]]
  local member = { case = case, cost = 0, may_repeat = true, looks = together_notes.no_looks() }
  -- A step that two commands have, such as `rm -f *.out`, would touch the files of both.
  for _, other in ipairs(self.members) do
    if case.job:shares_step_with(other.case.job) then
      member.may_repeat, other.may_repeat = false, false
    end
  end
  table.insert(self.members, member)
  case.together, case.member = self, member
  return case
end

---@param call pcrun.Call
---@return pcrun.Together
function together.new(call)
  local self = { call = call, cpu = placement.current_cpu(), members = {}, due = {}, looked_at = 0 }
  self.overlaps = 0
  return setmetatable(self, Together)
end

return together
