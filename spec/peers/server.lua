-- Perilune's side of files.py. Each line is a Lua expression, and its value is the line in reply.
local pn = require "perilune"

local env = setmetatable({ pn = pn }, { __index = _G })

--- Loads one file and saves it as another. Gives the type, the rate, or why it failed.
function env.convert(from, to, loading, saving)
  local x, more = pn.load(from, loading)
  if not x then return "nil: " .. more end
  assert(pn.save(x, to, saving))
  return more and more.rate or pn.isarray(x) and x:dtype()
end

for line in io.lines() do
  print((select(2, assert(pcall(assert(load("return " .. line, "=line", "t", env)))))))
  io.flush()
end
