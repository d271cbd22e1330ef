-- Each diagnostic of the translator: where it points, and what it says.
local each = require "spec.support.each"

local PREAMBLE = "local pn, A, P, bytes, flags, list, config, foreign = ...\n"

-- A function of `v` whose body is line 3 of "user.lua". `before` is put on line 2, outside it.
local function compile(pn, body, before)
  local source = ("%s%s return function(v)\n%s\nend"):format(PREAMBLE, before or "", body)
  return assert(load(source, "@user.lua"))(pn, pn.array { { 1, 2 }, { 3, 4 } },
    pn.zip { x = pn.array { 1, 2 }, y = pn.array { 0.5, 1.5 } }, pn.zeros(2, { dtype = "u8" }),
    pn.zeros(2, { dtype = "bool" }), { 10, 20 }, { size = 2 }, coroutine.create(print))
end

local function joined(count, form, separator)
  local parts = {}
  for k = 1, count do parts[k] = form:gsub("#", k) end
  return table.concat(parts, separator)
end

local function says(f, line, text)
  local ok, message = pcall(f)
  assert.is_false(ok)
  assert.matches("user.lua:" .. line .. ": ", message, 1, true)
  assert.matches(text, message, 1, true)
end

local function use(pn, case)
  local f = compile(pn, case[2], case.before)
  if case.foreach then return function() pn.foreach(2, f) end end
  return function() return pn.range(2):map(f):eval() end
end

-- { text, body }. The line is 3 unless given.
local REFUSED = {
  { "'total' is assigned, and may be read before", "total = (total or 0) + v return v" },
  { "'s' is assigned, and may be read before", "if v > 1 then s = v end return s", before = "local s = 0" },
  { "'size' is assigned, and may be read before", "config.size = config.size + v return v" },
  { "'memo' is assigned, and may be read before", "memo[v] = memo[v] or v return v",
    before = "local memo = {}" },
  { "the length of 'list' depends", "list[#list + 1] = v return v" },
  { "would be lost", "list[v] = v * 2", foreach = true },
  { "inside a captured list", "t[v].x = 1 return v", before = "local t = { { x = 0 } }" },
  { "set the metatable of a captured table", "setmetatable(list, config) return v" },
  { "can only be an error's message", "return #('n' .. v)" },
  { "can only be an error's message", "return tostring(v) == '1'" },
  { "compare a string", "return 'a' < v" },
  { "do arithmetic on a string", "return '1x' + v" },
  { "'dump' cannot be called", "return #('abc'):dump()" },
  { "'string.rep' takes only constants", "return #('abc'):rep(v)" },
  { "too long a string", "return #('abc'):rep(1e9)" },
  { "malformed pattern", "return ('abc'):find('[a')" },
  { "no kernel makes a string", "return #table.concat(list)" },
  { "may be read before that", "t[v].x = t[v].x + 1 return v", before = "local t = { { x = 0 } }" },
  { "takes no '%q'", "error(('%q'):format(v))" },
  { "use a table as a key", "local seen = {} seen[list] = true return v" },
  { "<close>", "local c <close> = nil return v" },
  { "'write' cannot be called", "io.write(v) return v" },
  { "translate = false", "print(v) return v" },
  { "an error cannot be caught", "return select(2, pcall(math.abs, v))" },
  { "'wrap' cannot be called", "return coroutine.wrap(math.abs)(v)" },
  { "pass the option seed", "math.randomseed(v) return v" },
  { "'sort' cannot be called", "return A:sort()[1]" },
  { "'zeros' cannot be called", "return pn.zeros(v)" },
  { "dims must be the same for every element", "return A:sum { dims = v }[1]" },
  { "takes no option 'dim'", "return A:sum { dim = 1 }" },
  { "takes no option 'out'", "return A:reverse { out = A }[1]" },
  { "takes no option 'skipnan'", "return A:cumsum { skipnan = true }[1]" },
  { "name each dimension once", "return A:permute { 1, 3 }[1]" },
  { "cannot go in a list that grows", "local t = {} for k = 1, v do t[k] = A * k end return t[v][1]" },
  { "have no such field", "return P:field('z')[v]" },
  { "give it one type with :astype", "return (v > 1 and A or A / 2):sum()" },
  { "one slice for each dimension, so 2, not 1", "return A:view(v):sum()" },
  { "call a table, with no __call", "return config(v)" },
  { "attempt to call a number", "return v(1)" },
  { "attempt to index a userdata or thread", "return foreign.x" },
  { "attempt to index a number", "return v.x" },
  { "attempt to index a number", "v.x = 1 return v" },
  { "write u(i, j)", "return A[v][1]" },
  { "get the length of a number", "return #v" },
  { "'gian', which is nil", "if v > 5 then return gian * v end return v" },
  { "call 'sine', which is nil", "return math.sine(v)" },
  { "'list[3]', which is nil", "return list[3] + v" },
  { "c and 1 or 0", "return (v > 1) * 2" },
  { "a table, with no __add", "return config + v" },
  { "always a number", "if not v then return 0 end return v" },
  { "always a number", "return v and 1 or 0" },
  { "a path returns nothing", "if v > 1 then return end return v" },
  { "attempt to return nil", "if v > 1 then return nil end return v" },
  { "attempt to return a string", "return 'text'" },
  { "attempt to return a function", "return math.abs" },
  { "attempt to return an array", "return A * v" },
  { "length only the run knows", "local t = {} for i = 1, v do t[i] = i end return t", line = 2 },
  { "one path returns 2 values and another 1", "if v > 1 then return v, v end return v" },
  { "never returns", "while true do end", line = 2 },
  { "unknown mode", "if config.size == nil then return v end error('unknown mode')" },
  { "a boolean on one path and a number on another", "if v > 1 then return true end return v",
    line = 2 },
  { "use a table as a key", "return ({ 1 })[list]" },
  { "must be names, or 1, 2, ... with no gap", "return { [2] = v }", line = 2 },
  { "a tuple holds 1 to 64 numbers", "return {}", line = 2 },
  { "tuples nest at most 8 deep", "local t = { v } t[2] = t return t", line = 2 },
  { "keys that are fractions", "return t[v]", before = "local t = { 1, [0.5] = 2 }" },
  { "one index for each dimension, so 2, not 1", "return A(v)" },
  { "one index for each dimension, so 2, not 3", "return A[{ v, 1, 1 }]" },
  { "only pn.foreach", "pn.atomic_add(A, v, 1) return v" },
  { "only pn.foreach", "A[{ {}, v }] = 0 return v" },
  { "has no effect", "P[v].x = 1", foreach = true },
  { "as the tuple {x = i64, y = f64}", "P[v] = { x = v }", foreach = true },
  { "store a number as a bool", "flags[v] = 1", foreach = true },
  { "store a boolean", "bytes[v] = true", foreach = true },
  { "32- and 64-bit numbers, not u8", "pn.atomic_max(bytes, v, 1)", foreach = true },
  { "takes a captured array first", "return pn.size(list, 1)" },
  { "math.fmod needs 2 arguments, and has 1", "return math.fmod(v)" },
  { "takes no options", "return pn.sqrt(v, config)" },
  { "mask of where must be a boolean", "return pn.where(v, 1, 2)" },
}

local TOO_LARGE = {
  { "it is too long", ("v = v * 3 + 1 "):rep(9000) .. "return v", line = 2 },
  { "too large once its calls are inlined", "return f(v)", line = 2,
    before = "local f = math.abs for _ = 1, 30 do "
      .. "local g = f f = function(x) return g(g(x)) end end" },
  { "the recursion is too large", "return f1(v)", before = "local " .. joined(12, "f#", ", ") .. " "
      .. joined(12, "function f#(n) return n > 0 and f<#>(n - 1) + f[#](n - 2) or # end", " ")
        :gsub("<(%d+)>", function(k) return k % 12 + 1 end):gsub("%[(%d+)%]", function(k) return k * 7 % 12 + 1 end) },
  { "too large once its calls are inlined", "return " .. joined(2100, "list[v + #]", " + "), line = 2 },
  { "calls nest more than 100 deep", "return f(v)", line = 2,
    before = "local f = math.abs for _ = 1, 500 do "
      .. "local g = f f = function(x) return g(x) end end" },
  { "loops nest more than 64 deep",
    ("while v < 5 do v = v + 1 "):rep(70) .. ("end "):rep(70) .. "return v" },
  { "more than 4096 values at once", "return (f(f(f(f(f(f(v)))))))", line = 2,
    before = "local function f(...) return " .. ("1, "):rep(200) .. "... end "
      .. "local g = f f = function(...) return g(g(...)) end" },
  { "more than 256 numbers", "return " .. joined(257, "t.n#", " + "),
    before = "local t = {} for k = 1, 257 do t['n' .. k] = k end" },
  { "more than 64 arrays", "return " .. joined(65, "t[#][v]", " + "),
    before = "local t = {} for k = 1, 65 do t[k] = A end" },
  { "more than 128 functions", "return t[v](v)",
    before = "local t = {} for k = 1, 129 do t[k] = load('return ' .. k) end" },
  { "more than 4096 values", "return " .. joined(2100, "t.b#.on", " and "),
    before = "local t = {} for k = 1, 2100 do t['b' .. k] = { on = true } end" },
}

-- Each is at fault only for v = 2.
local RAISED = {
  { "integer division by zero in '//'", "return 1 // (v - 2)" },
  { "no integer representation", "return 3 / v & 1" },
  { "the result of math.ceil is no integer", "return math.ceil(1 / (v - 2))" },
  { "'for' step is zero", "for _ = 1, 0, v - 2 do v = 0 end return v" },
  { "index out of range for 'A'", "return A(1, v + 1)" },
  { "slice {1, 3} is out of range in dimension 2, of size 2", "return A:view(1, { 1, v + 1 }):sum()" },
  { "sizes 2 and 3 do not broadcast", "return (A:view({}, 1) + A:reshape(4):view { 1, v + 1 }):sum()" },
  { "no elements to reduce", "return A:view({ v, 1 }, 1):maximum()" },
  { "do arithmetic on nil", "return list[v + 1] + 1" },
  { "compare a boolean", "return (v < 2 and v) < 5" },
  { "attempt to return nil", "local r if v < 2 then r = v end return r", line = 2 },
  { "more than 1024 entries; raise the option capacity",
    "local t = {} for k = 1, 1023 + v do t[k] = k end return #t" },
  { "more than 1024 entries", "local t = {} for k = 1, 1023 + v do t[k << 20] = k end return #t" },
  { "need more memory; raise the option capacity",
    "local t for _ = 1, v == 2 and 1e6 or 1 do t = { t } end return #t" },
  { "stack overflow", "return depth(98 + v)", line = 2,
    before = "local function depth(n) return n > 0 and 1 + depth(n - 1) or 0 end" },
  { "an entry of 'work' is read before it is assigned", "work[v] = v return work[1]",
    before = "local work = { 5 }" },
  { "inside a captured list is read before it is assigned", "work[v].x = v return work[1].x",
    before = "local work = { { x = 5 }, {} }" },
  { "the length of a table inside a captured list", "work[v][v] = v return work[v][#work[v]]",
    before = "local work = { { 5 }, { 5 } }" },
  { "at most 32 values", "local t = {} for k = 1, 31 + v do t[k] = k end return select('#', table.unpack(t))" },
  { "bad point 2", "if v > 1 then error('bad ' .. tostring(setmetatable({ v }, Point))) end return v",
    before = "local Point = { __tostring = function(p) return 'point ' .. p[1] end }" },
  { "position out of bounds", "local t = {} table.insert(t, v, 5) return #t" },
  { "invalid order function", "local t = { v, v, v, v, v } table.sort(t, function(a) return a > 1 end) return v" },
  { "interval is empty", "return math.random(v, 1)" },
  { "assertion failed!", "return assert(v < 2)" },
  { "2 is 100% of 2.0, or 002", "assert(v < 2, ('%s is 100%% of %s, or %03d'):format(v, v / 1, v)) return v" },
  { "half is 1.0, true",
    "if v > 1 then error('half is ' .. (v > 1 and v / 2 or v) .. ', ' .. tostring(v > 0)) end return v" },
  { "the index of select is out of range", "return (select(v - 2, 7))" },
  { "dimensions count from 1", "return A:size(2 - v)" },
  { "does not fit u8", "bytes[v] = 254 + v", foreach = true },
  { "does not fit i64", "A[v] = 1 / v", foreach = true },
  { "from a helper", "return check(v)", line = 2,
    before = "local function check(x) if x > 1 then error('from a helper') end return x end" },
  { "at the caller", "return check(v) + 1",
    before = "local function check(x) if x > 1 then error('at the caller', 2) end return x end" },
}

describe("the translator refuses, at the call:", function()
  local pn = require "perilune"

  for _, cases in ipairs { REFUSED, TOO_LARGE } do
    for _, case in ipairs(cases) do
      it(case[1] .. ", for " .. case[2]:sub(1, 40), function()
        local f = compile(pn, case[2], case.before)
        local over = case.foreach and pn.foreach or pn.tabulate
        says(function() over(0, f) end, case.line or 3, case[1])
      end)
    end
  end

  it("parameters that do not match the box", function()
    local f = compile(pn, "return v")
    says(function() pn.tabulate({ 2, 2 }, f) end, 2, "1 parameter, but its box has 2 dimensions")
  end)

  it("results in plain Lua, at the line of the call", function()
    for _, f in ipairs { function() end, function(v) return v > 1 or v end } do
      local _, message = pcall(function() pn.range(2):map(f, { translate = false }) end)
      assert.matches("^spec/refusal_spec.lua:%d+: map: %a", message)
    end
  end)

  it("a C function that it does not know", function()
    assert.error_matches(function() pn.range(2):map(os.date) end, "cannot be called")
  end)

  it("a stripped function, at the line of its definition", function()
    local stripped = load(string.dump(load "\n\nreturn function(v)\nreturn #(v .. v)\nend"(), true))
    assert.error_matches(function() pn.range(2):map(stripped) end, "%?:3: attempt to get the length")
  end)

  it("at the right line of a long function", function()
    local body = ("\n"):rep(300) .. ("v = v + 1\n"):rep(200) .. "return #(v .. v)"
    says(use(pn, { "", body }), 503, "a string")
  end)
end)

each(function(pn)
  for _, case in ipairs(RAISED) do
    it("a run raises: " .. case[1], function() says(use(pn, case), case.line or 3, case[1]) end)
  end
end)
