-- Random loops over lists, for the passes that take their checks out. One program is called on many
-- ranges, and on lists that are shared, short, or have a hole or a stray type somewhere.
local generate = require "spec.support.generate"
local snapshot = require "spec.support.snapshot"

local sweeps = { CALLS = 40 }

local SIZE = 48

-- $t is a list, $j a key, and $x a number.
local grammar = {
  variables = {
    L = { "i = first, last", "i = first, last", "i = last, first, -1", "i = first, last, 2", "i = 1, last" },
  },
  leaves = {
    t = { "a", "a", "b", "b", "rows[r]", "rows[r]", "rows[1]", "box.list", "made" },
    j = { "i", "i", "i", "i", "i + 1", "i - 1", "i + shift", "last + 1 - i", "r" },
    x = { "a[i]", "b[i]", "rows[r][i]", "0.5", "i", "box.scale", "sum", "a[r]" },
  },
  branches = {
    t = { "a", "b", "rows[r]", "rows[i % 3 + 1]", "box.list" },
    j = { "i", "i", "i", "i * 7 % 40 + 1", "math.floor(i / 2) + 1", "math.floor(i * ratio) + 1" },
    x = { "$t[$j]", "$t[$j]", "($x + $x)", "($x * 0.25)", "($t[$j] or 1)", "math.max($x, $x)", "math.floor($x)" },
  },
  simple = {
    "$t[$j] = $x", "$t[$j] = $x * 0.5", "a[i] = a[i] + $x / 2", "rows[r][i] = rows[r][i] - $x / 4", "sum = sum + $x",
    "made[i] = $x", "made[i + far] = i", "$t[$j] = i", "box.scale = $x", "a[i], b[i] = b[i], a[i]",
    "if i == stop then $t[$j] = nil end", "if i == stop then break end", "if i == stop then rows[r] = b end",
    "if i == stop then box.list = a end", "if i > stop then $t[$j] = $x end", "if $x > 3 then sum = sum + $x end",
    "if i == stop then a, b = b, a end", "box.last = { i }", "sum = sum + math.random()",
  },
}

grammar.leaves.S, grammar.branches.S = grammar.simple, grammar.simple

local FUNCTION = [[
return function(a, b, rows, box, first, last, shift, stop, far, ratio)
local sum, made = 0, {}
for i = 1, 45 do made[i] = i / 2 end
for r = 1, 2 do
for $L do
$S;
$S;
end
end
for r = 2, 3 do
for $L do
$S;
$S;
$S;
end
end
return sum, made
end]]

function sweeps.source(seed) return generate.text(grammar, FUNCTION, seed) end

local function either(...) return (select(math.random(select("#", ...)), ...)) end

local function list(whole)
  local t = {}
  for i = 0, SIZE do t[i] = whole and math.random(9) or math.random() * 9 end
  local flaw, at = math.random(16), math.random(SIZE)
  if flaw == 1 then t[at] = nil end
  if flaw == 2 then t[at] = whole and 1e300 or 3 end
  if flaw == 3 then t[0] = nil end
  if flaw == 4 then t[1000] = t[at] end
  return t
end

local function arguments(seed)
  local a, b, whole = list(), list(seed % 3 == 0), seed % 4 == 0
  local rows = { list(whole), list(whole), either(a, list(whole), list(whole)) }
  local box = { scale = 1.5, list = either(a, b, rows[2], list()) }
  local first, last = either(1, 2, 2, 3, 30), either(0, 5, 20, 40, 44, 47, 47, 60)
  local shift, far = either(0, 1, -1, 20), either(1, 40, 5000)
  return { a, either(a, b, b), rows, box, first, last, shift, math.random(90), far, 0.75 }
end

local function observe(pn, f, seed, call)
  math.randomseed(seed, call)
  local given = arguments(seed)
  local outcome = table.pack(pcall(f, table.unpack(given)))
  if not outcome[1] then outcome[2] = outcome[2]:match "^generated.lua:%d+:" or outcome[2] end
  return snapshot.take(pn, { outcome, given, math.random(0) }), outcome[1]
end

--- Describes the first difference between a program and its compiled form; or else gives nil, and how
--- many of its calls returned.
function sweeps.check(pn, seed)
  local f = assert(load(sweeps.source(seed), "@generated.lua"))()
  local g, returned = pn.compile(f), 0
  for call = 1, sweeps.CALLS do
    local want, returns = observe(pn, f, seed, call)
    local found = snapshot.difference(want, (observe(pn, g, seed, call)))
    if found then return ("seed %d, call %d: %s"):format(seed, call, found) end
    returned = returned + (returns and 1 or 0)
  end
  return nil, returned
end

return sweeps
