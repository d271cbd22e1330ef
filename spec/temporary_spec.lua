-- Temporaries end at their last use, nothing else does, and a write costs what it writes.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

each(function(pn, setting)
  local N = 20000

  before_each(function()
    collectgarbage()
    collectgarbage "stop"
  end)
  after_each(function() collectgarbage "restart" end)

  local function filled(shape, v) return pn.full(shape, v):copy() end

  describe("a write by indices", function()
    it("costs what it writes, though a value reads the whole array", function()
      local n = 1 << 19
      local x, at = pn.range(n):copy(), pn.array { 5, n, 5 }
      local pairs_of = pn.zip { a = x, b = -x }:copy()
      local field, backwards = pairs_of:field "b", x:view { -1, 1, step = -1 }
      local first, other = x * 2, field + 0
      local bytes = pn.profile(function()
        x[at] = 0
        field[at] = 1
      end).bytes
      local second = x + 1
      bytes = bytes + pn.profile(function() backwards:scatter(at, pn.range(3), "+") end).bytes
      assert.is_true(bytes < n)
      exactly({ 3, 0, n, 1 }, { x[1], x[5], x[n - 4], field[n] })
      assert.is_true(pn.equal(first, pn.range(n) * 2) and pn.equal(other, -pn.range(n)))
      exactly({ 2, 1, n - 3, 1 }, { second[1], second[5], second[n - 4], second[n] })
    end)
  end)

  describe("a temporary", function()
    it("costs no copy or launch when what it read is written", function()
      local x, v = filled(N, 0.0), filled(N, 1.0)
      local function step(by) return x + v * by end
      local profile = pn.profile(function()
        for _ = 1, 10 do
          x:assign(x + v * 0.5)
          x[{ {} }] = step(0.25)
          x:view({ 1, N // 2 }):assign(pn.max(x:view { 1, N // 2 }, 0))
        end
      end)
      assert.same({ 30, 0 }, { profile.launches, profile.bytes })
      exactly(7.5, x[N])
    end)

    it("costs no copy of an array that is written through a mask or indices", function()
      local x, at = filled(N, 2.0), pn.array { 3, 5 }
      assert.is_true(pn.profile(function()
        x[x:gt(1)] = 1
        x[at] = pn.tabulate(2, function(i) return x[i] + i end)
      end).bytes < N)
      exactly(N + 3.0, x:sum())
    end)

    it("gives its buffer back at once", function()
      local x = filled(N, 1.0)
      local before = pn.memory(setting.device).live
      exactly(2.0 * N, (x:copy() + x:copy()):sum())
      assert.equal(before, pn.memory(setting.device).live)
    end)

    it("leaves its source as it was if the write fails", function()
      local x, zero = filled(N, 7), filled(N, 0)
      raises(function() x:assign(x // zero) end, "division by zero")
      exactly(7 * N, x:sum())
    end)
  end)

  describe("an array that can still be reached", function()
    -- Each of these writes to x, and gives a value that was 2 * x before that.
    local SOURCES = {
      "local t = x * 2; x[{ {} }] = t; return t",
      "local t = x * 2; local u = t + 1; x:assign(u); return t",
      "local t = x * 2; x:assign(t); return t",
      "local t, kept; local function keep() kept = t; return 1 end; t = x * 2; t = t + keep()\
       x:assign(t); return kept",
      "local t = {}; t[1] = x * 2; x[{ {} }] = t[1] + 1; return t[1]",
      "local kept; local function keep(v) kept = v; return v end; x:assign(keep(x * 2) + 1); return kept",
      "local kept; local o = setmetatable({}, { __add = function(a) kept = a; return a + 1 end })\
       x:assign(x * 2 + o); return kept",
      "local kept; local o = setmetatable({}, { __add = function(_, b) kept = b; return b + 1 end })\
       x:assign(o + x * 2); return kept",
      "local t = (x * 2):eval(); x:assign(t + 1); return t",
      "local t = (x * 2):view {}; x:assign(t); return t",
      "local t = (x * 3):assign(x * 2); x:fill(0); return t",
      "local kept; local function f() local t = x * 2; kept = function() return t end; return t end\
       x:assign(f() + 1); return kept()",
      "local key, y, cache = { {} }, x * 2, {}; local function put(to, from) to[key] = from[key] end\
       put(cache, y); put(x, cache); return cache[key]",
      "local t; pcall(function() t = x * 2; t = t + error() end); x:assign(t + 1); return t",
      "local t = coroutine.wrap(function() return x * 2 end)(); x:assign(t + 1); return t",
    }

    it("by a debugger's hook stays whole", function()
      local x, seen = filled(3, 1.0), {}
      debug.sethook(function() seen[#seen + 1] = select(2, debug.getlocal(2, 1)) end, "c")
      local _ = (x * 2):sum()
      debug.sethook()
      local sums = {}
      for _, v in ipairs(seen) do sums[pn.isarray(v) and v:sum() or 0] = true end
      assert.is_true(sums[6])
    end)

    for _, stripped in ipairs { false, true } do
      it("is never taken for one" .. (stripped and ", in code with no names" or ""), function()
        for _, source in ipairs(SOURCES) do
          local f = assert(load(string.dump(assert(load("local x = ...; " .. source)), stripped)))
          for _, n in ipairs { 3, 300 } do assert.equal(6.0 * n, f(filled(n, 3.0)):sum(), source) end
        end
      end)
    end
  end)

  describe("a write", function()
    it("costs what it writes, however much the values that see it read", function()
      local x = filled({ 1000, 1000 }, 1.0)
      local before = x * 2
      local profile = pn.profile(function()
        for j = 2, 6 do
          local column = pn.tabulate(1000, function(i) return x(i, j - 1) + 1 end)
          x[{ {}, j }] = column
          x[{ j, j }] = 0
        end
      end)
      assert.is_true(profile.bytes < 1e6, profile.bytes)
      exactly({ 6.0, 2e6 }, { x(1, 6), before:sum() })
    end)

    it("leaves each value with what it saw, through any number of others", function()
      local x, values, sums = filled({ 400, 400 }, 0), {}, {}
      for k = 1, 700 do
        if k % 50 == 1 then values[#values + 1], sums[#sums + 1] = x + 0, x:sum() end
        if k % 3 == 0 then x[{ k % 400 + 1, {} }] = k else x[k * 7] = k end
      end
      for _, k in ipairs { 7, 1, 14, 8, 6, 2 } do exactly(sums[k], values[k]:sum()) end
    end)

    it("to one row spares the values that read another", function()
      local x = filled({ 300, 300 }, 1.0)
      local row = x:view(1, {}) * 2
      local rest = { 2, -1 }
      local profile = pn.profile(function() x[{ rest, rest }] = x[{ rest, rest }] - x[{ { 1, 1 }, rest }] end)
      assert.same({ 1, 0 }, { profile.launches, profile.bytes })
      exactly({ 600.0, 599.0 }, { row:sum(), x:sum() })
    end)

    it("to the interior, from its neighbours, keeps the border", function()
      local x = pn.range(40 * 30):reshape({ 40, 30 }):copy()
      local old, inner = x:copy(), { 2, -2 }
      x[{ inner, inner }] = x[{ { 1, -3 }, inner }] + x[{ inner, { 3, -1 } }]
      exactly(pn.tabulate({ 40, 30 }, function(i, j)
        if i == 1 or i == 40 or j == 1 or j == 30 then return old(i, j) end
        return old(i - 1, j) + old(i, j + 1)
      end):totable(), x)
    end)

    it("to the interior of a box keeps every face, though threads share them", function()
      local x, inner = pn.range(60 * 50 * 40):reshape({ 60, 50, 40 }):copy(), { 2, -2 }
      local want = x:copy()
      want[{ inner, inner, inner }] = x[{ inner, inner, { 3, -1 } }] * 2
      x[{ inner, inner, inner }] = x[{ inner, inner, { 3, -1 } }] * 2
      assert.is_true(pn.equal(want, x))
    end)

    it("starts no collection", function()
      local x, collected = filled(1 << 20, 1.0), false
      local reader, part = x + 1, x:view { 2, -2 }
      collectgarbage()
      collectgarbage "restart"
      setmetatable({}, { __gc = function() collected = true end })
      part:fill(0)
      assert.is_false(collected)
      exactly(2.0, reader[5])
    end)
  end)
end)
