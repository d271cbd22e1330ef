-- Perilune's side of the whole programs. Each is written as a NumPy user would write it on the
-- first try, and is never tuned.
local pn = require "perilune"

--- A program leaves its inputs as they were, and may give a lazy result.
---@alias bench.Program fun(...: table): table

local whole = {}

---@type table<string, bench.Program>
whole.programs = {}

for _, kind in ipairs { "algebra", "data", "learning", "stencils" } do
  for name, program in pairs(require("whole." .. kind)) do whole.programs[name] = program end
end

---@param name string
---@param compiled boolean? whether the program goes through `pn.compile`
---@param inputs table[]
---@return bench.Work
function whole.prepare(name, compiled, inputs)
  local program = whole.programs[name]
  if compiled then program = pn.compile(program, { fastmath = true }) end
  return function() return program(table.unpack(inputs)):eval() end
end

return whole
