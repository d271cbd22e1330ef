-- Random loops that carry several arrays from step to step. What is fused in those depends on the
-- program's text and on the collector, but the results must not.
local generate = require "spec.support.generate"

local steps = {}

-- $A is a variable, $a an expression and $c a mask.
local grammar = {
  variables = { A = { "x", "y", "z", "total" } },
  leaves = {
    a = { "$A", "$A", "$A", "$A", "shared", "state.v", "given" },
    c = { "mask", "$A:lt(0.5)" },
    i = { "t" },
  },
  branches = {
    a = {
      "($a + $a)", "($a - $a * 0.5)", "($a * $a):tanh()", "$a:sin()", "pn.where($c, $a, $a)", "($a + $c)",
      "$a:circshift($k)", "($a - $A:mean())", "($a * $A[$k + 2])", "$a:view { -1, 1, step = -1 }",
      "($a:astype 'f32' * 0.5):astype 'f64'", "$a:map(function(v) return v / (1 + v * v) end)",
    },
    c = { "$a:lt($a)", "($c & $c)" },
  },
  simple = {
    "$A = $a", "$A = $A + $a", "$A = $A + $a", "x, y = $a, $a", "y, z, x = $a, $a, $a", "x, z = z, x",
    "shared = $a", "mask = $c", "state.v = $a", "do local d = $a $A = $A + d $A = $A - d * d end",
    "$A[$k + 2] = t", "$A:assign($a)", "given[{ { 2, 9 } }] = $A:view { 1, 8 }", "sum = sum + $a:sum()",
    "if t % 3 == 0 then collectgarbage() end", "if t % 4 == 0 then $A = $a end",
  },
}

local FUNCTION = [[
local pn, n = ...
local given = pn.rand(n, { seed = 1 }):eval()
local x, y, z, total, shared, mask = given * 1, 1 - given, pn.zeros(n), pn.zeros(n), given * given, given:lt(0.3)
local state, sum = { v = given * 2 }, 0
for t = 1, 14 do
$s
$s
$s
end
return { x, y, z, total, shared, mask, state.v, given, pn.array { sum } }]]

function steps.source(seed) return generate.flat_text(grammar, FUNCTION, seed) end

--- Describes a difference between the usual fusion and none, if there is one.
function steps.check(pn, seed)
  local f = assert(load(steps.source(seed), "@generated.lua"))
  local testing, n = debug.getregistry()["perilune.testing"], seed % 2 == 0 and 1000 or 5000
  testing.fusion "nothing"
  local ok, want = pcall(f, pn, n)
  testing.fusion "rule"
  assert(ok, want)
  for k, got in ipairs(f(pn, n)) do
    if got:tobytes() ~= want[k]:tobytes() then return ("seed %d: result %d differs"):format(seed, k) end
  end
end

return steps
