-- Numeric Lua as libraries for games and mathematics, and everyday scripts, write it, mapped unchanged.
local each = require "spec.support.each"

local cases = {}
for _, file in ipairs { "spec.idioms.games", "spec.idioms.maths", "spec.idioms.scripts" } do
  for name, f in pairs(require(file)) do cases[#cases + 1] = { name = name, f = f } end
end
table.sort(cases, function(a, b) return a.name < b.name end)

-- These few are compiled too: between them they have objects, lists, closures and recursion.
local COMPILED = { steering = true, pathfinding = true, quadrature = true }

describe("library code", function()
  each(function(pn, setting)
    for _, case in ipairs(cases) do
      if setting.jit == "never" or COMPILED[case.name] then
        it(case.name .. " gives Lua's answer", function()
          for n, got in ipairs(pn.range(30):map(case.f):totable()) do
            local want = case.f(n)
            assert.near(want, got, 1e-12 * math.max(1, math.abs(want)))
          end
        end)
      end
    end
  end)
end)
