-- Compares generated Lua with Lua itself, on $PERILUNE_DEVICE under $PERILUNE_JIT:
--   lua5.4 spec/stress/generated.lua functions|programs long|brief BATCH COUNT [FIRST-SEED [SECONDS]]
-- BATCH of them go into each run of the compiler. It stops early after SECONDS or ten failures.
local pn = require "perilune"

local kind = require(({ functions = "spec.support.differ", programs = "spec.support.scripts" })[arg[1]])
assert(arg[1] == "functions" or pn.configure().jit ~= "never", "under jit never, a program is only called")
local size, count = tonumber(arg[3]), tonumber(arg[4])
local first, seconds = tonumber(arg[5] or 1), tonumber(arg[6]) or math.huge
local start, tried, failed = pn.clock(), 0, 0

while tried < count and failed < 10 and pn.clock() - start < seconds do
  local batch = { first = first + tried, count = math.min(size, count - tried), brief = arg[2] == "brief" }
  local found = kind.check(pn, batch)
  if found then io.write(found, "\n"):flush() end
  tried, failed = tried + batch.count, failed + (found and 1 or 0)
end
print(("%s, jit %s: %d %s %s (seeds %d to %d); %d batches differ"):format(
  pn.use(), pn.configure().jit, tried, arg[2], arg[1], first, first + tried - 1, failed))
os.exit(failed == 0, true)
