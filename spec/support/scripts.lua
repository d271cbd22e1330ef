-- Random whole programs for pn.compile. They add arrays, and writes to what they capture, to the
-- functions of generate.lua. Each is its own oracle.
local generate = require "spec.support.generate"
local snapshot = require "spec.support.snapshot"

local scripts = { CALLS = 3 }

local PRELUDE = [[
local pn = ...
local calls, log, order = 0, { n = 0 }, pn.array { 3, 1, 4, 2 }
local shared, ALL, ENDS = pn.array { 1.5, -2, 0.25, 8 }, {}, { 1, -1, step = 3 }
local function note(v) log.n = log.n + 1 log[log.n % 7 + 1] = v return v end
local function halves(v, n) if n <= 0 then return v end local w = v / 2 return halves(w, n - 1) + w end
local function relax(v, n) if n > 1 then v[n] = v[n] + v[n - 1] relax(v, n - 1) end end
]]

local EPILOGUE = [[
, function() return { calls, log, shared, count, ratio, list, config, shapes, last, spare, TOTAL } end]]

-- $a is a vector of four floats and $g a matrix of 4 x 4; $A and $G are variables; $n is an index.
local FORMS = {
  variables = { A = { "a", "b" }, G = { "g", "h" } },
  leaves = {
    a = { "$A", "$A", "$A", "shared", "state.buffer", "$G[{ ALL, $n }]", "$G:view($n, {})" },
    g = { "$G", "$G", "$G:transpose()" },
    n = { "1", "4", "($I % 4 + 1)", "($I % 4 + 1)" },
    i = { "calls", "state.steps", "z[$n]", "(TOTAL or 3)" },
    f = { "$A[$n]", "$G($n, $n)", "narrow[$n]" },
    b = { "marks[$n]" },
  },
  branches = {
    a = {
      "($a + $a)", "($a - $a)", "($a * $a)", "($a * $f)", "($m - $a)", "($a / $a)", "(- $a)", "($a ^ 2)",
      "($a % 3)", "($a // 2)", "$a:abs()", "$a:sqrt()", "$a:tanh()", "pn.max($a, $a)", "pn.min($a, $f)",
      "pn.where($a:gt($f), $a, 0)", "pn.where(marks, $f, $a)", "$a:view { -1, 1, step = -1 }",
      "$a:copy()", "$a:cumsum()", "$a:sort()", "$a:circshift($k)", "$a[order]", "($a + z)",
      "(narrow * $f):astype 'f64'", "($b and $a or $a)", "$a:map(function(v) return v * x + count end)",
      "$g:sum { dims = 1 }:reshape { 4 }", "$g:diag()", "$g[{ $n, ALL }]", "halves($a, $k)",
      "pn.cat { $a[{ ENDS }], $a:view { 2, 3 } }", "pn.full(4, $f)", "(kept[$k] or $a)", "$a:eval()",
      "$g:maximum { dims = 1 }:dropdims(1)", "$g:mean { dims = 2 }:dropdims(2)", "$g:norm { dims = 1 }:view(1, {})",
      "($g:argmin { dims = 2 }:dropdims(2) / 2)", "($a * $a:gt($f))", "((z * $k + 1) % 3 + $a)", "($a ^ 3)",
      "(narrow + $a)", "(pn.zeros(4) + $a)", "pn.ones { 4 }", "$g:matmul($a)",
      "$g:std { dims = 1, corrected = false }:reshape { -1 }", "$a[order % $n + 1]", "$a[z % 4 + 1]",
      "(pn.ones(4, { dtype = 'i32' }) * $a)",
      "pn.where(marks & z:lt($i), z, $a)",
    },
    g = {
      "($g + $g)", "($g * $a)", "($a - $a:transpose())", "($g * $f)", "$g:copy()", "$g:transpose()",
      "$g:view({ 4, 1, step = -1 }, {})", "($b and $g or $g)", "($g - $g:sum { dims = 2 })",
      "$g:matmul($g)", "($a:reshape { 1, -1 } * $a)", "($g * 2):reshape { 2, 2, -1 }:reshape { 4, 4 }",
    },
    n = { "($i % 4 + 1)", "($i % 4 + 1)", "($i % 4 + 1.0)", "$a:argmax()", "math.random(4)" },
    i = {
      "#$a", "$g:size($n)", "z:sum()", "note($i)", "math.random(-3, 1000)", "$a:gt($f):count()",
      "#$a:view { $n, $n }", "#$a[$a:lt($f)]", "$g:shape()[2]", "#kept", "(z * z - $k):maximum()",
      "($a:astype 'i32' // 2):sum()", "$g:argmin()",
    },
    f = {
      "$a[$n]", "$g[$i % 16 + 1]", "$g[{ $n, $n }]", "$a:sum()", "$g:sum()", "$a:dot($a)", "$a:maximum()",
      "$a:view { $n, $n }:sum()", "($a[$i % 5 + 1] or $f)", "math.sin($f)", "math.exp($f)", "($f ^ $f)",
      "math.atan($f, $m)", "math.log($f)", "math.random()", "(narrow * narrow):sum()", "note($f)",
      "$g:mean()", "$a:norm()", "narrow:minimum()", "z:mean()", "$a:var()", "$g:sum { dims = { 1, 2 } }[1]",
    },
    m = { "math.floor($f)", "math.ceil($m)" },
    b = { "$a:gt($f):any()", "(~marks | z:eq(0)):all()", "($A == $A)", "($A == shared)", "pn.isarray($b and $a)" },
  },
  simple = {
    "$A = $a", "$A = $A + $a", "$G = $g", "a, b = b, a", "g, h = h, g", "$A[$n] = $f", "$A[$n] = $m",
    "$A[$n] = $A[$n] + $f", "$G[{ $n, $n }] = $f", "$G[$i % 16 + 1] = $f", "$G[{ ALL, $n }] = $a",
    "$G[{ $n, {} }] = $a", "$G[{ { 2, -1 }, ALL }] = $g:view({ 1, 3 }, ALL)", "$G:assign($g)", "$G:assign($a)",
    "$A[{ { 2, 4 } }] = $a:view { 1, 3 }", "$A[{ { $n, $n } }] = $f", "$A:assign($a)", "$A = $A:fill($f)",
    "$A[$a:gt($f)] = $f", "$A[order] = $a", "$a:sort { out = $A }", "z[$n] = $i % 1000", "narrow[$n] = $f",
    "narrow:assign(narrow * $f + narrow)", "marks[$n] = $b", "marks:assign($a:lt($a))", "relax($A, $n)",
    "state.buffer = $a", "shared = $a", "shared[$n] = $f", "if #kept < 4 then kept[#kept + 1] = $a end",
    "do local before = $a * 2 $A[$n] = $f $A = before + before * $A end",
    "calls = calls + 1", "count = $i % 100", "ratio = $f", "TOTAL = $i", "state.steps = $i", "list[$n] = $i",
    "config.scale.by = $f", "config.scale = { by = $f }", "shape.at = $v", "shapes[1].radius = $m",
    "state.seen = { $m, $v, n = $i }", "state.owner = shape", "state.seen = nil", "note($m)",
    "if $b then $A[$k] = $f end", "if $b then z[$n] = $i end", "if $b then $F = $G($k, 1) end",
    "if $b then $A:assign($a:view { 1, $n }) end", "if $b then error { code = $i } end",
    "$G[$g:lt($f)] = $m", "narrow[marks] = $f", "if $b then $A[marks:view { 1, $n }] = $m end",
    "if $b then $A = $a[order + $k]:eval() end", "if $b then $F = $a:reshape { $k, 2 }:sum() end",
  },
}

local FUNCTION = [[
function(i, x, a, b, g, z, narrow, marks, state)
local j, y, p, q, fuel, maybe = i + 1, x * 0.5, i > 0, x < 1, 6, i > 2 and i or nil
local t, best = { 1, i, 3, n = i, r = x }, { n = 0, r = 0.0 }
local m, n, u, w, shape, tick = 0, i, vec(i, x), vec(3, 0), shapes[2], counter(1)
local xs, ys, bag, map, links, kept, h = {}, { 4, i }, {}, {}, nil, {}, g
$s
$s
return i, j, x + y, m, p, t, u, xs, a, b, h, kept
end]]

-- The new forms are repeated until they are as likely as the old.
local function mixed(old, new)
  local forms = table.move(old or {}, 1, #(old or {}), 1, {})
  for k = 1, new and math.max(#new, #forms) or 0 do forms[#forms + 1] = new[(k - 1) % #new + 1] end
  return forms
end

local grammar = { simple = mixed(generate.grammar.simple, FORMS.simple) }
for _, part in ipairs { "variables", "leaves", "branches" } do
  grammar[part] = {}
  for _, source in ipairs { generate.grammar, FORMS } do
    for letter in pairs(source[part]) do
      grammar[part][letter] = mixed(generate.grammar[part][letter], FORMS[part][letter])
    end
  end
end

-- The text of a chunk that takes the module. It returns a batch of programs, and a function that gives
-- all that they may have changed.
function scripts.source(batch)
  return PRELUDE .. generate.prelude .. generate.batch(grammar, FUNCTION, batch) .. EPILOGUE
end

local NUMBERS = { { 1, 0.5 }, { 0, -2.5 }, { -7, 3.0 }, { 64, 0 / 0 }, { math.maxinteger, -0.0 }, { 2, 1e308 } }

-- On some calls the arrays overlap, but their types and first strides stay, so one variant serves.
local function arguments(pn, call)
  local long = pn.array { 0.5, -1.25, 3, 2, 7, -0.125 }
  local g = pn.rand({ 4, 4 }, { seed = call }):eval()
  local a = long:view { 1, 4 }
  local b = ({ a, long:view { 3, 6 }, g:view({}, 2), pn.rand(4, { seed = 9 }) * 2 })[call % 4 + 1]
  local z, narrow = pn.array({ 5, -2, 0, 9 }, { dtype = "i32" }), pn.array({ 0.1, 2, -3, 1e-3 }, { dtype = "f32" })
  local marks, state = pn.array { true, false, false, true }, { steps = 2, buffer = a + 1 }
  return { NUMBERS[call][1], NUMBERS[call][2], a, b, g, z, narrow, marks, state, long }
end

-- Lua gives an assert no line, and may give a stale one for a division by zero.
local function same_error(want, got)
  if type(want) ~= "string" or type(got) ~= "string" then return not snapshot.difference(want, got) end
  if want:find "attempt to perform 'n" or want:find "divide by zero" then return got:find "by zero" end
  return got:find(want:match "^generated.lua:%d+:" or want, 1, true)
end

-- The error of one call from a fresh start, and all that the call gave or left.
local function observe(pn, source, which, call, prepare)
  local f, changed = assert(load(source, "@generated.lua", "t", setmetatable({}, { __index = _G })))(pn)
  local given = arguments(pn, call)
  math.randomseed(call)
  local outcome = table.pack(pcall(prepare(f), which, table.unpack(given, 1, 9)))
  return not outcome[1] and outcome[2],
    snapshot.take(pn, { outcome[1] and outcome, given, changed(), math.random(0) })
end

--- Describes the first difference between a batch and its compiled form; or else gives nil, and how
--- many of its calls returned.
function scripts.check(pn, batch)
  local source, returned = scripts.source(batch), 0
  for which = 1, batch.count do
    local seed = batch.first + which - 1
    for k = 1, scripts.CALLS do
      local call = (seed + 2 * k) % #NUMBERS + 1
      local want_error, want = observe(pn, source, which, call, function(f) return f end)
      local got_error, got = observe(pn, source, which, call, pn.compile)
      local found = not same_error(want_error, got_error) and "the error" or snapshot.difference(want, got)
      if found then
        return ("seed %d, call %d: %s\nLua raised: %s\nthe program raised: %s"):format(seed, call, found,
          want_error, got_error)
      end
      returned = returned + (want_error and 0 or 1)
    end
  end
  return nil, returned
end

return scripts
