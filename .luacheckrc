std = "lua54"
max_line_length = 100
codes = true
self = false -- a method need not use its object
globals = { "arg" }

-- Expected output is quoted as it is printed.
files["tests"] = { max_string_line_length = false }
