---@meta
-- A profile as it is saved. Every view is computed from `stacks` and the lists that it indexes,
-- so none needs the raw samples.

---@class pcrun.Profile: pcrun.Result
---@field on string the first trigger that could be opened; `functions` and `lines` are about it
---@field count integer samples, of all triggers and cases
---@field lost integer samples that found the ring full
---@field skipped integer? samples that the kernel says it did not take, though no ring was full
---@field throttled integer times that the kernel paused sampling for being too frequent
---@field dropped integer samples that are in the aggregates but not in `samples()`
---@field call_graph "fp"|"dwarf"|nil how stacks were taken; without it each has one frame
---@field triggers pcrun.Trigger[]
---@field columns pcrun.Column[] what each row's `values` hold, in order
---@field frames pcrun.Frame[]
---@field threads pcrun.Thread[]
---@field stacks pcrun.Stack[]
---@field functions pcrun.Row[] hottest first; those seen only as callers come last
---@field lines pcrun.Row[] hottest first; only lines that are known and were sampled themselves
---@field timeline pcrun.Interval[]

---@class pcrun.Trigger
---@field name string
---@field unit string? of `period` and of every weight, such as "ns"
---@field period integer?
---@field frequency integer?
---@field precision integer? the precise_ip that opened, if above 0
---@field levels string?
---@field samples integer
---@field weight integer the sum of its samples' periods

---An event that was read with each sample, or a metric of such events.
---@class pcrun.Column
---@field name string
---@field unit string?
---@field better string?
---@field scale number? multiplies an event's counts
---@field trigger integer? for an event that is a trigger: views take it from its own samples
---@field formula string? only in a metric
---@field operands table<string, integer>? the column behind each name in the formula
---@field is_builtin boolean?
---@field is_share boolean?
---@field hidden boolean? a metric that only other metrics use

-- A case's `values` are its totals, in the order of `columns`. An event that was counted but could
-- not be read with the samples has the reason in `unread`.

---@class pcrun.Frame
---@field name string the function, or else object+offset
---@field object string a path, or a name such as "[kernel]", "[vdso]" or "[unknown]"
---@field file string?
---@field line integer?

---@class pcrun.Thread
---@field pid integer
---@field tid integer
---@field name string

---The samples that agree in all of the fields before `samples`. Indices count from 1.
---@class pcrun.Stack
---@field case integer index in `cases`
---@field trigger integer index in `triggers`; weights of different triggers must not be added
---@field thread integer index in `threads`
---@field frames integer[] indices in `frames`, the sampled one first and then its callers
---@field region string? where the data address fell
---@field field string?
---@field source string? what served the access, such as "L2" or "RAM"
---@field samples integer
---@field weight integer the sum of the periods
---@field latency integer? the sum of the latencies
---@field counts integer[] the sum of the deltas of each event in `columns`; events come first there

---@class pcrun.Figures
---@field samples integer
---@field weight integer
---@field share number of the weight of the trigger, in the cases that were chosen; 0 to 1
---@field values pcrun.Entry[]

---A row of a view. Its own figures are "self".
---@class pcrun.Row: pcrun.Figures
---@field name string for a line, "file:line", or the function's name where the line is not known
---@field object string? by function, line and caller
---@field symbol string? by line: the function
---@field file string? by line
---@field line integer? by line
---@field pid integer? by thread
---@field tid integer? by thread
---@field latency number? the mean, where the hardware gave one
---@field total pcrun.Figures? with what it called; by function, line and object, given stacks

---Equal slices of each case's run, for the first trigger.
---@class pcrun.Interval
---@field case integer
---@field start integer nanoseconds since the case began
---@field time integer its length
---@field samples integer
---@field weight integer
---@field values pcrun.Entry[]
