local errors = require "pcrun.errors"
return { main = function(argv)
  arg = table.move(argv, 1, #argv, 0, { [-1] = argv[0] })
  local ok, message = xpcall(assert(loadfile(argv[1])), debug.traceback, table.unpack(arg))
  if not ok then io.stderr:write("pcrun: ", message, "\n") end
  return ok and 0 or errors.status_of(message) or 1
end }
