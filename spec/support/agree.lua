-- Comparing a mapped function with plain Lua.
local assert = require "luassert"

-- Tells integers from floats, and the zeros apart.
local function spell(v)
  if type(v) ~= "table" then return ("%q"):format(v) end
  local fields = {}
  for key, field in pairs(v) do fields[key] = spell(field) end
  return fields
end

-- `map` must give what Lua gives for each of `inputs`, telling integers from floats.
local function agrees(pn, inputs, f)
  local want = {}
  for k, v in ipairs(inputs) do
    local results = { f(v) }
    want[k] = #results == 1 and results[1] or results
  end
  assert.same(spell(want), spell(pn.array(inputs):map(f):totable()))
end

return { spell = spell, agrees = agrees }
