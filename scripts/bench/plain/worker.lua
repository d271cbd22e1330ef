-- Runs one plain program for bench.py, under Lua 5.4 or LuaJIT: worker.lua NAME [compiled]. Each
-- line of input is "answer" or "time", a tab and a number of calls, and gets a line in reply.
local program = require("plain.programs")[arg[1]]
local run, clock = program.run, os.clock

if arg[2] == "compiled" then
  local pn = require "perilune"
  run, clock = pn.compile(run), pn.clock
end

local a, b, c = program.inputs()

--- Mirrors `Answer` in inputs.py.
---@param result number|table
---@param size integer of what came before it
---@param checksum number likewise
---@return integer size
---@return number checksum
local function summarise(result, size, checksum)
  if type(result) == "number" then return size + 1, checksum + result * ((size + 1) % 251 + 1) end
  for _, part in ipairs(result) do size, checksum = summarise(part, size, checksum) end
  return size, checksum
end

for line in io.lines() do
  local start, result = clock(), nil
  for _ = 1, tonumber(line:match "%d+") do result = run(a, b, c) end
  local seconds = clock() - start
  if line:find "^answer" then io.write(("%d %.17g "):format(summarise(result, 0, 0))) end
  io.write(("%.17g\n"):format(seconds))
  io.flush()
end
