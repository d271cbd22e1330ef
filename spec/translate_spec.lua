-- What translated functions compute, and when a translation is used again.
local each = require "spec.support.each"
local agree = require "spec.support.agree"

local agrees, spell = agree.agrees, agree.spell

each(function(pn)
  it("a variable may be nil on a loop's first turn alone", function()
    agrees(pn, { 0, 1, 2, 30 }, function(n)
      local sum, previous = 0, nil
      for i = 1, n do
        if i > 1 then sum = sum + previous * i end
        previous = i
      end
      return sum
    end)
  end)

  it("a float reaches every variable that a loop passes it to", function()
    local function f(n)
      local a, b, c, whole = 1, 2, 3, 4
      for _ = 1, n do a, b, c, whole = b, c, c / 2, whole + 1 end
      return a, whole
    end
    local got = pn.array { 0, 2, 4 }:map(f):totable()
    assert.same(spell { { 1.0, 4 }, { 3.0, 6 }, { 0.75, 8 } }, spell(got))
  end)

  it("nil and false stay apart", function()
    agrees(pn, { -1, 0, 1, 2 }, function(v)
      local state
      if v >= 0 then state = v > 0 and v end
      return state == nil, state == false, state == 1, state or -5
    end)
  end)

  it("`or` may keep a variable in place", function()
    agrees(pn, { -3, 4 }, function(v)
      v = v > 0 and v or -v
      return v or 1
    end)
  end)

  it("strings chosen at run time compare, and index local tables", function()
    agrees(pn, { -1, 1 }, function(v)
      local side, cost = v < 0 and "left" or "right", { left = 3, right = 8 }
      cost[side] = cost[side] * v
      return side == "left", cost.left + cost.right
    end)
  end)

  it("two names for one table see each other's writes across branches and loops", function()
    agrees(pn, { 0, 3, 20 }, function(n)
      local a = { count = 0 }
      local holder = { inner = a }
      a.holder = holder
      for i = 1, n do
        if i % 2 == 0 then a.count = a.count + i else holder.inner.count = a.count - 1 end
      end
      return a.holder.inner.count, a == holder.inner
    end)
  end)

  it("tables are swapped, replaced and chosen in loops", function()
    agrees(pn, { 1, 2, 25 }, function(n)
      local old, new, best = { 1, 0 }, { 0, 0 }, nil
      for i = 1, n do
        new[1], new[2] = old[1] + old[2], old[1]
        old, new = new, old
        if not best or old[1] % 7 > best.rest then best = { rest = old[1] % 7, at = i } end
      end
      return { last = old, best = best }
    end)
  end)

  it("nested local tables are read at run-time indices, and written in short loops", function()
    agrees(pn, { 1, 2, 3 }, function(v)
      local m = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }
      local before = m[v][4 - v]
      for i = 1, 3 do
        for j = 1, 3 do m[i][j] = m[i][j] * v + j end
      end
      return before, m[v][v], m[v + 1] == nil
    end)
  end)

  it("captured lists may be ragged or empty, and are nil outside", function()
    local neighbours, none = { { { 2, 3 }, {} }, {}, { { 1 }, { 5, 7, 9 } } }, {}
    agrees(pn, { 0, 1, 2, 3, 4 }, function(v)
      local sum = none[v] or 100
      if neighbours[v] then
        for _, group in ipairs(neighbours[v]) do
          for k = 1, #group do sum = sum * 3 + group[k] end
        end
      end
      return sum
    end)
  end)

  it("ipairs walks captured records and functions", function()
    local stages = { { by = 2, f = math.abs }, { by = 0.5, f = function(v) return v - 1 end } }
    agrees(pn, { -3, 8 }, function(v)
      for _, stage in ipairs(stages) do v = stage.f(v) * stage.by end
      return v
    end)
  end)

  it("arrays give their sizes, and are walked and indexed by tuples", function()
    local A, corner, point = pn.array { { 1, 2, 3 }, { 4, 5, 6 } }, { 2, 3 }, pn.full({}, 9)
    agrees(pn, { 1, 2, 3 }, function(v)
      local sum, index = 0, { 1, v }
      for k, element in ipairs(A) do sum = sum + k * element end
      return sum, A:size(v), pn.ndims(A), A[index], A[corner], A[v * 2.0], point()
    end)
  end)

  it("foreach stores a changed copy of a tuple, and narrow numbers that fit", function()
    local ids = pn.array({ 1, 2 }, { dtype = "i8" })
    local P = pn.zip { id = ids, at = pn.array { 0.5, 1.5 } }:copy()
    local seen = pn.zeros(2, { dtype = "bool" })
    pn.foreach(2, function(i)
      local p = P[i]
      p.id, p.at = -64.0 * p.id, p.id
      P[i], seen[i] = p, i > 1
    end)
    assert.same(spell { { id = -64, at = 1.0 }, { id = -128, at = 2.0 } }, spell(P:totable()))
    assert.same({ false, true }, seen:totable())
  end)

  it("the library takes optional and run-time arguments", function()
    local ensure = _G.assert -- busted's own is a table
    local function pick(n, ...) return (select(n, ...)) end
    agrees(pn, { 2, 10 }, function(v)
      return math.log(v * v * v, v) > 2.99, math.atan(0, v > 2 and 1 or nil),
        pick(v // 8 + 1, 5, v), pick(-1, 5, v), (ensure(math.tointeger(v / 2), "odd"))
    end)
  end)

  it("the module's comparisons and `where` take numbers and booleans", function()
    local y = pn.array { 2, 10 }:map(function(v) return pn.where(pn.gt(v, 2), v, -0.5) end)
    assert.same(spell { -0.5, 10.0 }, spell(y:totable()))
  end)

  it("f32 lists, loops and the library stay in f32", function()
    local weights = { 0.1, 1 }
    local y = pn.array({ 1, 2 }, { dtype = "f32" }):map(function(v)
      local sum = 0
      for u = v, 2 do sum = sum + weights[u] end
      return sum, math.sqrt(4), pn.exp(0)
    end)
    assert.same({ "f32", "f32", "f32" }, y:dtype())
    assert.same({ { string.unpack("f", string.pack("f", 1.1)), 2, 1 }, { 1, 2, 1 } }, y:totable())
  end)
end)

describe("translation", function()
  local pn = require "perilune"
  local function at_three(f) return pn.array { 3 }:map(f)[1] end

  it("skips what a captured boolean or string rules out", function()
    local options = { verbose = false, mode = "quiet" }
    local function f(v)
      if options.verbose or options.mode == "loud" then print(v .. "!") end
      return v
    end
    assert.equal(3, at_three(f))
    options.mode = "loud"
    assert.error_matches(function() at_three(f) end, "'print' cannot be called")
  end)

  it("follows a captured variable through every kind of value", function()
    local source
    local function f(v) return source[v] or -1 end
    local sources = {
      { 1, 2, 3 }, { 1, 2, 3.5 }, {}, pn.array { 4, 5, 6 }, pn.array { { 0.5, 1 }, { 2, 3 } },
    }
    for _ = 1, 2 do
      for _, next_source in ipairs(sources) do
        source = next_source
        assert.equal(f(3), at_three(f))
      end
    end
  end)

  it("stays right with more helpers and functions than the cache holds", function()
    local function around(g) return function(v) return g(v) + 1 end end
    for k = 1, 1500 do
      local g = load("return ... * " .. k % 40 .. " + " .. k // 2)
      assert.same({ g(3), g(3) + 1 }, { at_three(g), at_three(around(g)) })
    end
  end)

  it("keeps its cache bounded", function()
    local function translate_many(first)
      for k = first, first + 3000 do at_three(load("return ... + " .. k)) end
      collectgarbage()
      collectgarbage()
      return collectgarbage "count"
    end
    local full = translate_many(1)
    assert.is_true(translate_many(10000) < full + 200)
  end)

  it("gives one kernel to closures that differ in a captured number", function()
    local before = pn.configure().jit
    finally(function() pn.configure { jit = before } end)
    pn.configure { jit = "always" }
    local x = pn.range(1000)
    local function total(k)
      return x:map(function(v) return v % 11 * k end):sum { device = "cpu" }
    end
    local unit = total(1)
    local profile = pn.profile(function()
      for k = 2, 1000 do assert.equal(unit * k, total(k)) end
    end)
    assert.equal(0, profile.compiles)
  end)

  it("reads each captured path once a call", function()
    local reads = 0
    local config = setmetatable({}, { __index = function() reads = reads + 1 return reads end })
    local function f(v) return config.gain * v + config.gain end
    assert.same({ 4, 8 }, { at_three(f), at_three(f) })
  end)

  it("survives an __index that maps, empties the cache and collects", function()
    local config = setmetatable({}, {
      __index = function()
        for k = 1, 2000 do at_three(load("return ... - " .. k)) end
        collectgarbage()
        return at_three(math.abs)
      end,
    })
    local function f(v) return v * config.a + config.b end
    assert.same({ 12, 12 }, { at_three(f), at_three(f) })
  end)

  it("passes on an error from __index, and then recovers", function()
    local config = setmetatable({}, { __index = function(_, name) error("no " .. name) end })
    local function f(v) return v * config.gain end
    assert.error_matches(function() at_three(f) end, "no gain")
    config.gain = 2
    assert.equal(6, at_three(f))
  end)

  it("takes a long function, and sees a change at its very end", function()
    local steps = ("if v % 2 == 0 then v = v // 2 else v = v * 3 + 1 end "):rep(200)
    for _, ending in ipairs { "return v", "return -v" } do
      local f = load("local v = ... " .. steps .. ending)
      assert.equal(f(3), at_three(f))
    end
  end)
end)
