-- The one way in which the verbs run jobs and commands, or watch a scope, under counters or a
-- sampler.

local core = require "pcrun.core"
local interrupt = require "pcrun.base.interrupt"
local scope = require "pcrun.run.scope"
local tables = require "pcrun.base.tables"

---Counters or a sampler, open on one scope.
---@class pcrun.Instrument
---@field meter any with start, stop and measure
---@field scope pcrun.Scope
---@field close fun(self: pcrun.Instrument)

---How a verb measures.
---@class pcrun.Measuring
---@field open fun(where: pcrun.Scope, pass: integer): any gives an instrument
---@field passes integer? how many instruments each case has; one by default
---@field word "counted"|"sampled"|nil for notes; "counted" by default
---@field is_team_whole boolean? under `inherit`, one instrument covers a team and its set-up
---@field reads_variables boolean? then cases of different libraries cannot share an instrument
---@field heap (fun(pass: integer): pcrun.HeapRequest?)? what each pass wants of the heap

---Waits until the deadline, the descriptor is readable, or what is measured has ended.
---@alias pcrun.Wait fun(deadline: integer?, descriptor: integer?): any, any

---Starts the meter, calls `release`, waits, stops the meter, and gives what `wait` gave last.
---@alias pcrun.Attend fun(instrument: any, release: function, wait: pcrun.Wait): any

---@class pcrun.Runner
---@field scope pcrun.Scope that of the call's options
---@field package call pcrun.Call
---@field package measuring pcrun.Measuring
---@field package shared table<string, pcrun.Instrument> those on that scope
---@field package has_job boolean? a workload runs in this process
---@field package opened any[] jobs and instruments, which it closes in reverse
local Runner = {}
Runner.__index = Runner

---One run of a command.
---@class pcrun.Run
---@field instrument any
---@field messages file*? where its errors go, if they are kept; it is closed with the run
---@field child pcrun.Child
---@field package ledger pcrun.Ledger?
---@field package runner pcrun.Runner
---@field package name string
local Run = {}
Run.__index = Run

local runner = {}

local LEDGER = "pcrun.measure.ledger"

-- A pidfd would say at once that a process has ended, but before Linux 6.9 a thread has none.
local LOOK_EVERY = 20000000

---@type pcrun.Attend
local function throughout(instrument, release, wait)
  instrument.meter:start()
  release()
  local outcome
  repeat
    outcome = wait()
  until outcome
  instrument.meter:stop()
  return outcome
end

---@param call pcrun.Call
---@param measuring pcrun.Measuring
---@return pcrun.Runner
function runner.new(call, measuring)
  local self = { call = call, measuring = measuring, shared = {}, opened = {} }
  self.scope = scope.resolve(call.options)
  return setmetatable(self, Runner)
end

---An instrument that is closed with the runner.
---@package
---@param where pcrun.Scope
---@param pass integer
---@return pcrun.Instrument
function Runner:open(where, pass)
  table.insert(self.opened, self.measuring.open(where, pass))
  return self.opened[#self.opened]
end

---@package
---@param pass integer? by default the last, which is the heap's if any is
---@return pcrun.HeapRequest?
function Runner:heap(pass)
  local measuring = self.measuring
  return self.scope.kind == "own"
      and measuring.heap
      and measuring.heap(pass or measuring.passes or 1)
    or nil
end

---All the cases on one scope are read by the same instrument, so that none has a cheaper reading.
---@package
---@param pass integer
---@param library pcrun.Loaded?
---@return pcrun.Instrument
function Runner:share(pass, library)
  local is_by_library = self.measuring.reads_variables or self:heap(pass) ~= nil
  local key = ("%d %p"):format(pass, is_by_library and library)
  local where = tables.merge({ library = library, runs_no_workload = not self.has_job }, self.scope)
  self.shared[key] = self.shared[key] or self:open(where, pass)
  return self.shared[key]
end

---@package
---@param library pcrun.Loaded?
---@param threads { tid: integer }[]? a team's
---@return pcrun.Instrument[] instruments for each pass
function Runner:instruments(library, threads)
  self.has_job = true
  local team, instruments = threads and scope.of_team(threads, self.scope.inherit), {}
  for pass = 1, self.measuring.passes or 1 do
    instruments[pass] = team and self:open(tables.merge({ library = library }, team), pass)
      or self:share(pass, library)
  end
  return instruments
end

---@package
---@param subject pcrun.Subject
---@return any
function Runner:is_team(subject)
  return self.scope.kind == "own"
    and subject:workload().kind.threaded
    and self.call:threads(subject)
end

---Opens instruments on a job that is set up already.
---@param job any
---@param subject pcrun.Subject
---@return any[] instruments for each pass
function Runner:attach(job, subject)
  return self:instruments(
    subject:workload().loaded,
    self:is_team(subject) and job:info().threads or nil
  )
end

---Runs a case's set-up.
---@param subject pcrun.Subject
---@return any job
---@return any[] instruments for each pass; a command gets its own as it is launched
function Runner:set_up(subject)
  local workload, is_own = subject:workload(), self.scope.kind == "own"
  local is_whole = not self:is_team(subject) or self.measuring.is_team_whole
  -- Only threads younger than an event inherit it, and set-up may start some. The heap follows any
  -- thread, and must know what the set-up has loaded.
  local opens_early = is_own and self.scope.inherit and is_whole and not self:heap(1)
  if opens_early and not subject:is_command() then
    self.has_job = true
    for pass = 1, self.measuring.passes or 1 do
      if not self:heap(pass) then
        self:share(pass, workload.loaded)
      end
    end
  end
  -- A set-up may keep the address of malloc, which must then be one that can be counted.
  local _ <close> = workload.loaded and self:heap() and require(LEDGER).redirect() or nil
  local job = self.call:prepare(subject)
  table.insert(self.opened, job)
  if subject:is_command() then
    return job, {}
  end
  return job, opens_early and self:instruments(workload.loaded) or self:attach(job, subject)
end

---Notes work that threads or processes did which an instrument on this thread could not see.
---@param instrument { scope: pcrun.Scope }
---@param name string? the case's
function Runner:note_others(instrument, name)
  if instrument.scope.kind == "own" and not instrument.scope.inherit then
    local text = "%sother threads or processes ran too, and were not %s; see inherit = true"
    self.call:note(text:format(name and name .. ": " or "", self.measuring.word or "counted"))
  end
end

---Launches the command, with the library that counts its heap if the pass wants that.
---@package
---@param job pcrun.CommandJob
---@param defaults table
---@param pass integer
---@param sharers integer?
function Run:hold(job, defaults, pass, sharers)
  local call, request = self.runner.call, self.runner:heap(pass)
  local ledger = request and require(LEDGER).open(request, call.options.inherit ~= false)
  defaults.preload = ledger and ledger.core:path()
  local is_held, child = pcall(job.launch, job, defaults, call.timeout, sharers)
  if not is_held then
    local _ <close> = ledger
    error(child, 0)
  end
  self.child, self.ledger = child, ledger
  if ledger then
    ledger.core:expect(child.description.argv[1])
    function child.on_end(outcome)
      if not outcome.left_running then
        ledger.core:expect_no_more()
      end
    end
  end
end

---Holds a command short of exec, with an instrument open on it or on the call's scope.
---@param job pcrun.CommandJob
---@param name string the case's
---@param pass integer?
---@param streams { stdin: string?, stdout: string?, stderr: string? }? unless it has its own
---@param sharers integer? how many commands share its CPU, which stretches its timeout
---@return pcrun.Run
function Runner:launch(job, name, pass, streams, sharers)
  local run = setmetatable({ runner = self, name = name }, Run)
  if self.scope.kind ~= "own" then
    run.instrument = self:share(pass or 1)
  end
  local defaults = tables.merge({ has_stacks = self.call.options.stacks and true }, streams)
  run:hold(job, defaults, pass or 1, sharers)
  if not run.instrument then
    local where = scope.of_command(run.child.pid, self.call.options)
    where.ledger = run.ledger
    local is_open, opened = pcall(self.measuring.open, where, pass or 1)
    if not is_open then
      run:close()
      error(opened, 0)
    end
    run.instrument = opened
  end
  return run
end

---@package
---@param outcome pcrun.Outcome
function Run:note(outcome)
  local call = self.runner.call
  if self.ledger and not self.ledger:obstacle() then
    outcome.peak_heap = self.ledger.core:peak()
  end
  if self.instrument.scope.kind == "command" then
    call:note(outcome.notes)
    if outcome.left_running and not interrupt.caught() then
      local text = "%s left processes running; their later work is not %s"
      call:note(text:format(self.name, self.runner.measuring.word or "counted"))
    end
  end
end

---Starts to measure the command and lets it go, for a caller that runs several at once.
function Run:release()
  self.instrument.meter:start()
  self.child:release()
end

---Waits for a command that was released.
---@return pcrun.Outcome
function Run:collect()
  local outcome = self.child:wait() --[[@as pcrun.Outcome]]
  self.instrument.meter:stop()
  self:note(outcome)
  return outcome
end

---Releases the command and waits for it.
---@param attend pcrun.Attend? by default, all of the run is measured
---@return pcrun.Outcome? outcome nothing if `attend` gave up, and the command was stopped
function Run:finish(attend)
  if not attend then
    self:release()
    return self:collect()
  end
  local child = self.child
  local outcome = attend(self.instrument, function()
    child:release()
  end, function(deadline, descriptor)
    return child:wait(deadline, descriptor)
  end)
  if outcome then
    self:note(outcome)
  else
    child:stop()
    child:wait()
  end
  return outcome
end

---Runs the command's `after` step, which may raise.
function Run:close()
  local _ <close> = self.messages
  local _ <close> = self.ledger
  if self.instrument and self.instrument.scope.kind == "command" then
    self.instrument:close()
  end
  self.child:close()
end

Run.__close = Run.close

---Measures the call's scope until the time is up, its processes have ended, or Ctrl-C.
---@param duration integer? nanoseconds
---@param attend pcrun.Attend?
---@return any instrument
function Runner:watch(duration, attend)
  local _ <close> = interrupt.catch() --[[@as any]]
  local instrument, options, ends_at = self:share(1), self.call.options, math.maxinteger
  local function release()
    ends_at = duration and core.now() + duration or ends_at
  end
  local function wait(deadline, descriptor)
    local look_at = self.scope.kind == "threads" and core.now() + LOOK_EVERY or ends_at
    local woken_by = core.wait(math.min(deadline or ends_at, look_at, ends_at), descriptor)
    local is_over = woken_by == "interrupted" or core.now() >= ends_at
    return is_over or not scope.is_alive(options), woken_by
  end
  attend = attend or throughout
  attend(instrument, release, wait)
  return instrument
end

---All are closed, even if one raises.
---@param list any[]
---@param from integer
local function close_from(list, from)
  local _ <close> = list[from]
  if list[from + 1] then
    close_from(list, from + 1)
  end
end

function Runner:close()
  close_from(self.opened, 1)
end

Runner.__close = Runner.close

return runner
