-- Random Lua functions of an integer and a float, which return an integer, a float and a boolean.
-- They use only arithmetic that must give Lua's bits, and no table whose length Lua leaves open.
local generate = {}

generate.integers = {
  0, 1, -1, 2, 3, -7, 63, 64, 1000, (1 << 53) + 1, math.maxinteger, math.mininteger,
}
generate.floats = {
  0.0, -0.0, 1.0, -2.5, 0.1, 3.0, 5e-324, 2.0 ^ 53, -2.0 ^ 63, 2.0 ^ 63, 1e308, math.huge, 0 / 0,
}

local PRELUDE = [[
local count, ratio, flag, mode = 5, 0.75, true, "wide"
local list, rows = { 4, -9, 1 << 40 }, { { 0.5, -1.5 }, {}, { 8.0, 1e-3, 2.25 } }
local config = { offset = -3, scale = { by = 1.5 } }
local function divide(a, b) return a // (b | 1), a % (b | 1) end
local function find(limit) for k, v in ipairs(list) do if v > limit then return k end end end
local function larger(p, q) if q.n > p.n then return q end return p end
local function bump(t, v) if v & 1 == 0 then t.n = t.n + v else t.r = -t.r end end
local function total(...)
  local sum = select("#", ...)
  for _, v in ipairs { ... } do sum = sum * 3 + v end
  return sum
end
local Vec = {}
Vec.__index = Vec
local function vec(a, b) return setmetatable({ a = a, b = b }, Vec) end
function Vec.__add(p, q) return vec(p.a + q.a, p.b + q.b) end
function Vec.__sub(p, q) return type(q) == "number" and vec(p.a - q, p.b) or p + -q end
function Vec.__unm(p) return vec(-p.a, -p.b) end
function Vec.__mul(p, q) if type(p) == "number" then return q * p end return vec(p.a * 3, p.b * q) end
function Vec.__eq(p, q) return p.a == q.a end
function Vec.__lt(p, q) return p.b < q.b end
function Vec.__len(p) return p.a & 15 end
function Vec.__call(p, k) return p.a ~ k end
function Vec:nudge(k) self.a = self.a + k return self end
local Disc, Box = { sides = 0 }, { sides = 4 }
Disc.__index, Box.__index = Disc, Box
function Disc:area(k) return self.radius * k end
function Box:area(k) return self.size.w * self.size.h + k end
local shapes = {
  setmetatable({ radius = 2, name = "disc", at = vec(1, 0.5) }, Disc),
  setmetatable({ size = { w = 3, h = 0.5 }, name = "box", at = vec(-4, 2) }, Box),
  setmetatable({ radius = 0.25, name = "dot", at = vec(9, -1.0), hidden = true }, Disc),
}
local mixed, sparse = { [0] = 7, 0.5, -3, 2.0, (1 << 60) + 1 }, { [-2] = 4, [3] = 5, [1 << 40] = 6 }
local steps = { function(v) return v + 1 end, math.abs, function(v) return v * count end }
local weights, text, unit = { disc = 2, box = 3, dot = 5 }, "a\0\255z", vec(1, 1.0)
local function counter(at) return function(by) at = at + by return at end end
local function upto(n) local k = 0 return function() k = k + 1 if k <= n then return k, k * k end end end
local function some(n) if n & 1 == 0 then return end if n & 2 == 0 then return n end return n, 2.5 end
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local function gcd(a, b) if b == 0 then return a end return gcd(b, a % b) end
local odd
local function even(n, p) if n <= 0 then return p end return odd(n - 1, p) + vec(n, 1) end
function odd(n, p) if n <= 0 then return -p end return even(n - 1, p * 2) end
local function visit(n, f) if n > 0 then f(n) for k = 1, n - 1 do visit(k - 1, f) end end end
local function tree(n) return n > 0 and { tree(n - 1), tree(n - 2), v = n } or nil end
local function weigh(node) return node and node.v + weigh(node[1]) * 2 + weigh(node[2]) or 0 end
local last, spare = 0, { 0, 0 }
local function shuffle(a, b) last, spare[1], spare.x = a, b, a ~ b return spare[1] - last + spare.x end
]]

-- In a form, $i, $f and $b are expressions of each type, $m a number of either type and $v a Vec.
-- Their capitals are variables, and $L is a list of integers. $k is a small integer, $s a block, $l
-- the body of a loop, and $$ a number that is unique to the form.
local LEAVES = {
  i = {
    "$I", "$I", "$I", "0", "1", "2", "(-3)", "200", "100000", "math.mininteger", "count",
    "config.offset", "t.n", "t[2]", "#list", "list[2]", "(maybe or 7)",
  },
  f = {
    "$F", "$F", "$F", "0.0", "2.0", "(-0.5)", "1e300", "ratio", "config.scale.by", "t.r",
    "rows[3][1]",
  },
  b = {
    "$B", "$B", "flag", "(mode == 'narrow')", "(maybe == nil)", "(not find($I))", "($I < $I)",
    "($F <= $F)",
  },
  m = { "$M", "$M", "$I", "$F", "0", "$V.b", "mixed[$I % 5]", "shape.at.b" },
  v = { "$V", "$V", "vec($I, $F)", "vec(2, 0)", "(unit * 1)", "(shape.at - 1)" },
}

local BRANCHES = {
  i = {
    "($i + $i)", "($i - $i)", "($i * $i)", "($i // ($i | 1))", "($i % 7)", "($i // -4)",
    "($i % $I)", "(- $i)", "($i & $i)", "($i ~ $i)", "(~$i)", "($i << $i)", "($i >> $k)",
    "(1 << $k)", "($i >> 3)", "math.abs($i)", "math.max($i, $i)", "math.min($i, $i, $i)",
    "math.fmod($i, 5)", "($b and $i or $i)", "t[$i % 3 + 1]", "(t[$k] or $i)", "(list[$k] or $i)",
    "(list[$f] or 0)", "#rows[$i % 3 + 1]", "(find($i) or $i)", "(math.tointeger($f) or $i)",
    "math.floor(math.min(1e9, math.max(-1e9, $f)))", "total($i, divide($i, $i))",
    "(select(-1, divide($i, $i)))", "(select($i % 2 + 1, $i, $i))",
    "larger({ n = $i }, { n = $i }).n", "$v.a", "#$v", "$v($i)", "#$L", "($L[$k] or $i)",
    "(math.tointeger($m) or 3)", "(sparse[$k - 1] or sparse[$i] or 1)", "steps[$i % 3 + 1]($i)",
    "weights[shape.name]", "shape.sides", "(text:byte($k) or #text)", "tick($i)", "fib($k)",
    "gcd($i % 100, $k)", "select('#', some($i))", "(some($i) or 9)", "weigh(tree($k))",
    "shuffle($i, $i)", "select('#', table.unpack(xs, 1, math.min(#xs, 3)))", "(links and links.n or 0)",
    "(bag[$k] and bag[1].a or 2)", "(map[$i] or #shape.name)",
  },
  f = {
    "($f + $f)", "($f - $i)", "($i * $f)", "($f * $f)", "($f / $f)", "($i / $i)", "($f // $f)",
    "($f % $f)", "(- $f)", "($F ^ 2)", "math.sqrt($f)", "math.abs($f)", "math.max($f, $f)",
    "math.min($f, $f)", "math.fmod($f, $f)", "($b and $f or $f)", "(rows[$i % 3 + 1][$k] or $f)",
    "select(2, math.modf($f)) * 1.0", "($m * 1.0)", "($m / $m)", "($m + $f)",
  },
  b = {
    "($i < $i)", "($i >= 3)", "($i == $i)", "($f > $f)", "($f ~= $f)", "($i <= $f)", "($f < $i)",
    "($i == $f)", "($f >= 1)", "(not $b)", "($b and $b)", "($b or $b)", "($b == $b)",
    "math.ult($i, $i)", "(maybe == $i)", "(($b and 'up' or 'down') == 'up')",
    "(($b and $i) == ($b and $i))", "($m < $m)", "($m == $i)", "(math.type($m) == 'float')",
    "($v == $v)", "($v < $v)", "rawequal($V, $V)", "(shape.name == 'box')", "(shape == shapes[1])",
    "(not shape.hidden)", "(type($b and $v or $m) == 'table')", "(getmetatable(shape) == Disc)",
  },
  m = {
    "($m + $m)", "($m * $m)", "($m - $i)", "(- $m)", "($m % 7)", "($m // 3)", "($b and $m or $m)",
    "math.max($m, $m)", "math.min($m, 1)", "math.abs($m)", "shape:area($m)", "(math.modf($m))",
    "(select(2, some($i)) or 1)",
  },
  v = {
    "($v + $v)", "($v - $v)", "($v - 2)", "(- $v)", "(2 * $v)", "($v * $m)", "($b and $v or $v)",
    "vec($i, $m)", "even($k, $v)", "(bag[$k] or $v)",
  },
}

local SIMPLE = {
  "$I = $i", "$I = $I + $i", "$F = $f", "$B = $b", "i, j, x, y = j, $i, y, x", "i, j = j, i",
  "i, j = divide($i, $i)", "t.n = $i", "t[$i % 3 + 1] = $i", "t.r = $f", "bump(t, $i)",
  "maybe = $i", "maybe = find($i)", "t = { $i, t[1], t[2], n = t[3], r = $f }",
  "best = larger(best, { n = $i, r = $f })", "do local k = find($i) if k then $I = k + 1 end end",
  "if $b and $b then return $i, $f, $b end", "assert($I + count ~= 7, 'two')",
  "if $I + count == 68 and $b then error('sixty-three') end",
  "if $I + count == 69 then error('got ' .. $I .. ' and ' .. math.min(math.abs($M), 9) // 1) end",
  "$M = $m", "$M = $M + $m", "$V = $v", "$V = $V + $v", "u, w = w, u", "$V:nudge($i)", "$V.b = $m",
  "shape = shapes[$i % 3 + 1]", "tick = counter($i)", "xs, ys = ys, xs", "$L = { $i, $i }",
  "if #xs < 40 then xs[#xs + 1] = $i end", "if #ys < 40 then table.insert(ys, 1, $i) end",
  "$I = table.remove($L) or 5", "table.sort($L)", "map[$i % 50 * 1000003] = $i", "map[$k] = nil",
  "table.sort(xs, function(a, b) return a & 3 > b & 3 end)", "$L = table.move($L, 1, 1, 1, {})",
  "if #bag < 9 then bag[#bag + 1] = $v end", "links = { n = $i, rest = links }",
  "links = links and links.rest", "visit($k, function(n) j = j * 3 + n end)",
  "do local function add(k) $I = $I + k end add($i) if $b then add(1) end end",
  "do local by = $i tick = function(k) by = by + k return by end end",
}

local COMPOUND = {
  "if $b then\n$s\nend",
  "if $b then\n$s\nelse\n$s\nend",
  "if $b or $b then\n$s\nelseif $b then\n$s\nelse\n$s\nend",
  "for k = 1, 3 do\nj = j + t[k]\n$l\nend",
  "for k = $k, $k do\ni = i + k\n$l\nend",
  "for k = $k, $k, $i % 2 * 3 - 2 do\nj = j ~ k\n$l\nend",
  "for k = math.maxinteger - $k % 3, math.huge, 2 do\nj = j - k\n$l\nend",
  "for z = $k / 2, 1, 0.75 do\nx = x + z\n$l\nend",
  "for k, v in ipairs(list) do\ni = i + k * v\n$l\nend",
  "for _, v in ipairs(rows[$i % 3 + 1]) do\ny = y - v\n$l\nend",
  "for _, v in ipairs { $f, $f } do\ny = y + v\n$l\nend",
  "for k, square in upto($k) do\ni = i + k * square\n$l\nend",
  "for _, s in ipairs(shapes) do\nif $b then shape = s end\n$l\nend",
  "for k = 1, math.min(#xs, 3) do\nj = j * 3 + (xs[k] or 0)\n$l\nend",
  "for k, v in pairs(map) do\nj = j + (k ~ v)\nend",
  "for name, v in pairs { disc = $i, dot = $i } do\nj = j + weights[name] * v\nend",
  "for k = $b and 1 or 0.5, $b and 3 or 2.5 do\nm = m + k\n$l\nend",
  "while fuel > 0 and $b do\nfuel = fuel - 1\n$l\nend",
  "repeat\nfuel = fuel - 1\n$l\nuntil fuel <= 0 or $b",
  "do\n::again$$::\nfuel = fuel - 1\n$s\nif fuel > 0 and $b then goto again$$ end\nend",
  "do\nif $b then goto middle$$ end\n::top$$::\n$s\n::middle$$::\nfuel = fuel - 1\n$s\n"
    .. "if fuel > 0 and $b then goto top$$ end\nend",
  "do\n::one$$::\n$s\n::two$$::\nfuel = fuel - 1\nif fuel > 0 and $b then goto one$$ end\n$s\n"
    .. "if fuel > 0 and $b then goto two$$ end\nend",
  "do\nfor _ = 1, $k do\nif $b then goto out$$ end\n$l\nend\n$s\n::out$$::\nend",
}

local BODIES = {
  "$s",
  "$s\nif $b then break end\n$s",
  "if $b then goto continue$$ end\n$s\n::continue$$::\nj = j + 1",
}

local VARIABLES = {
  I = { "i", "j" }, F = { "x", "y" }, B = { "p", "q" }, M = { "m", "n" }, V = { "u", "w" },
  L = { "xs", "ys" },
}

local function pick(g, choices)
  g.state = g.state * 6364136223846793005 + 1442695040888963407
  return choices[(g.state >> 33) % #choices + 1]
end

local expand

local function block(g, depth)
  local lines = {}
  for k = 1, pick(g, { 1, 2, 3 }) do
    local forms = depth > 0 and pick(g, { g.grammar.simple, COMPOUND }) or g.grammar.simple
    lines[k] = expand(g, pick(g, forms), 2, depth - 1) .. ";"
  end
  return table.concat(lines, "\n")
end

function expand(g, form, height, depth)
  g.forms = g.forms + 1
  local unique = g.forms
  return (form:gsub("%$(.)", function(what)
    if what == "$" then return unique end
    if what == "s" then return block(g, depth) end
    if what == "l" then return expand(g, pick(g, BODIES), height, depth) end
    if what == "k" then return expand(g, "($i % 6 - 1)", 0) end
    local leaves, branches, variables = g.grammar.leaves, g.grammar.branches, g.grammar.variables
    if variables[what] then return pick(g, variables[what]) end
    local forms = height > 0 and pick(g, { leaves, branches, branches }) or leaves
    return expand(g, pick(g, forms[what]), height - 1)
  end))
end

local FUNCTION = [[
function(i, x)
local j, y, p, q, fuel, maybe = i + 1, x * 0.5, i > 0, x < 1, 6, i > 2 and i or nil
local t, best = { 1, i, 3, n = i, r = x }, { n = 0, r = 0.0 }
local m, n, u, w, shape, tick = 0, i, vec(i, x), vec(3, 0), shapes[2], counter(1)
local xs, ys, bag, map, links = {}, { 4, i }, {}, {}, nil
$s
$s
j = j + u.a * 13 + w.a + #xs * 17 + (xs[1] or 0) + (ys[#ys] or 0) + tick(0) + #bag + shape.sides
return i ~ j * 3 ~ t.n * 5 ~ t[1] + t[2] * 7 - t[3] ~ best.n ~ (maybe or 11) ~ (math.tointeger(n) or 0),
  $b and x + y + m or t.r - best.r + u.b, p ~= q ~= (math.type(m) == "float")
end]]

generate.prelude = PRELUDE
generate.grammar = { leaves = LEAVES, branches = BRANCHES, simple = SIMPLE, variables = VARIABLES }

local function begin(grammar, seed) return { state = seed * 0x9E3779B97F4A7C15, forms = 0, grammar = grammar } end

-- Fills in a form with simple statements alone.
function generate.flat_text(grammar, form, seed) return expand(begin(grammar, seed), form, 1, 0) end

-- Fills in a form, by this grammar or by one that adds to it. A long function has up to six statements,
-- which nest two deep. A brief one has half as many, which nest once in every fourth function.
function generate.text(grammar, form, seed, brief)
  local g = begin(grammar, seed)
  if not brief then return expand(g, form, 1, 2) end
  return expand(g, form:gsub("%$s\n%$s", "$s"), 1, seed % 4 == 0 and 1 or 0)
end

--- The text of one function that stands for those of a batch, {first = SEED, count = N, brief = BOOLEAN}.
--- Its first argument says which, from 1. So they all take one run of the compiler.
function generate.batch(grammar, form, batch)
  local functions, calls = {}, {}
  local parameters = form:match "%b()":sub(2, -2)
  for k = 1, batch.count do
    functions[k] = ("local f%d = %s\n"):format(k, generate.text(grammar, form, batch.first + k - 1, batch.brief))
    calls[k] = ("if which == %d then return f%d(%s) end\n"):format(k, k, parameters)
  end
  calls[batch.count] = ("return f%d(%s)\n"):format(batch.count, parameters)
  return ("%sreturn function(which, %s)\n%send"):format(table.concat(functions), parameters, table.concat(calls))
end

-- The text of a chunk that returns the function for this seed, or for a batch.
function generate.source(seed) return PRELUDE .. "return " .. generate.text(generate.grammar, FUNCTION, seed) end
function generate.batch_source(batch) return PRELUDE .. generate.batch(generate.grammar, FUNCTION, batch) end

return generate
