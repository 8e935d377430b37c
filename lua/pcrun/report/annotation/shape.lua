---@meta
-- What pc.annotate gives. It is all plain data.

---@class pcrun.Annotation
---@field on string the trigger
---@field weight integer of the trigger in the chosen cases, which each `share` is taken of
---@field functions pcrun.Annotated[] hottest first
---@field others { name: string, object: string, share: number, problem: string? }[] hottest first
---@field accuracy string a sentence on how near a sample lands to its cause

---@class pcrun.Tally
---@field samples integer
---@field weight integer
---@field share number of the annotation's weight
---@field function_share number of the function's

---A function, or the stretches of one that were inlined into another.
---@class pcrun.Annotated: pcrun.Tally
---@field name string
---@field inlined_in string?
---@field object string
---@field build_id string?
---@field defined_in string?
---@field file string? where most of its own lines are
---@field problem string? why it has only the sampled instructions, with no text
---@field notes string[]
---@field instructions pcrun.Instruction[] in order of address
---@field lines pcrun.AnnotatedLine[] its own, in order; each includes what was inlined there
---@field loops pcrun.Loop[] each before those inside it

---@class pcrun.SourceLine
---@field name string the function that it is in
---@field defined_in string?
---@field file string?
---@field line integer?
---@field text string? as it is in the file, if that could be read

---@class pcrun.AnnotatedLine: pcrun.SourceLine, pcrun.Tally

---@class pcrun.Instruction: pcrun.Tally
---@field offset integer in the file
---@field within integer from the start of the function that holds it
---@field address integer? as objdump shows it
---@field mnemonic string? with any prefixes
---@field operands string? less the address that `target` or `callee` stands for
---@field flow "jump"|"branch"|"call"|"stop"|"padding"|nil a branch may also go on to the next
---@field target integer? the `within` of where it jumps, in the same function
---@field callee string? where it calls or jumps otherwise
---@field is_target boolean?
---@field loop integer? the innermost, as an index in `loops`
---@field skipped integer? how many before it are left out, as not the inlined function's
---@field frames pcrun.SourceLine[] innermost first; the last is the function's own line

---@class pcrun.Loop: pcrun.Tally
---@field head integer the `within` of where it is entered
---@field depth integer 1 for an outermost one
---@field parent integer?
