-- Array statements in a compiled program: each must do what it does outside.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

each(function(pn, setting)
  if setting.gpu or setting.jit ~= "always" then return end

  local function noise(shape, seed) return pn.randn(shape, { seed = seed or 1 }):eval() end

  -- Packed, with gaps between its elements, and backwards.
  local function layouts(n)
    return { noise(n), noise(3 * n):view { 1, 3 * n, step = 3 }, noise(n):view { n, 1, step = -1 } }
  end

  describe("a compiled statement", function()
    it("reads what it overlaps as that was, at any stride", function()
      local function shift(x, by)
        x[{ { 1 + by, -1 } }] = x[{ { 1, -1 - by } }] * 2 + x[{ { 1 + by, -1 } }]
        x[{ { 1, -1 - by } }] = x[{ { 1 + by, -1 } }] - x[{ { 2, 2 } }] * x[1]
        return x:dot(x)
      end
      local compiled = pn.compile(shift)
      for _, n in ipairs { 5, 37, 300 } do
        for by = 0, 3 do
          local wanted = layouts(n)
          for k, x in ipairs(layouts(n)) do
            assert.equal(shift(wanted[k], by), compiled(x, by))
            assert.is_true(pn.equal(wanted[k], x))
          end
        end
      end
    end)

    it("tells a view from another of the same elements, wherever it is kept", function()
      local function compare(x, n)
        local v, kept = x[{ { 1, 2 } }], {}
        local w = n > 0 and v or x:view { 1, 2 }
        for i = 1, #x do kept[i] = v end
        return v == w, kept[1] == v, kept[1] == kept[2], x == v
      end
      for n = 0, 1 do assert.same({ compare(noise(3), n) }, { pn.compile(compare)(noise(3), n) }) end
    end)

    it("gives out one view as one array, however often", function()
      local kept = {}
      local a, b = pn.compile(function(x, list)
        local v = x[{ { 1, 2 } }]
        for i = 1, #x do list[i], v[1] = v, i end
        return v, v
      end)(noise(3), kept)
      assert.is_true(a == b and a == kept[1] and a == kept[3] and a[1] == 3)
    end)

    it("keeps a view when its array is freed, and not when it is itself", function()
      local function sum_after(x, own)
        local part = x:view { 1, 2 };
        (own and part or x):free()
        return part:sum()
      end
      assert.equal(3, pn.compile(sum_after)(pn.array { 1, 2, 3 }, false))
      tools.raises(function() pn.compile(sum_after)(pn.array { 1, 2, 3 }, true) end, "freed")
    end)

    it("foresees results whose type goes by a value", function()
      local function f(x, z, first, dims)
        local none = x:view { 1, first }
        return x:offset(first)[1], pn.cat({ x, x }, { dims = dims }):ndims(), z[#z + 1] == nil,
          math.type(none:maximum { skipnan = true })
      end
      local x = pn.array { 1, 2, 3 }
      assert.same({ 2, 2, true, "float" }, { pn.compile(f)(x, (x * pn.im):eval(), 0, 2) })
    end)

    it("assigns one of busted's globals, and reads another", function()
      -- luacheck: globals DISTANCE
      DISTANCE = 1
      pn.compile(function(n) for k = 1, n do DISTANCE = DISTANCE + math.abs(-k) end end)(3)
      assert.equal(7, DISTANCE)
    end)

    it("reads a global anew through an environment's function", function()
      local store = { total = 0 }
      local environment = setmetatable({}, { __index = function(_, key) return store[key] end, __newindex = store })
      local text = "return function(n) for i = 1, n do total = total + i end return total end"
      local f = load(text, "=text", "t", environment)
      assert.same({ 10, 10 }, { pn.compile(f())(4), store.total })
    end)

    it("names the line of a value that cannot be computed", function()
      local line = debug.getinfo(1, "l").currentline + 1
      local divide = pn.compile(function(a, b) a:assign(a // b) end)
      local a, b = pn.array { 10, 20 }, pn.array { 1, 0 }
      tools.raises(function() divide(a, b) end, (":%d: integer division"):format(line))
    end)

    it("divides a large array under fastmath to within rounding, by any number", function()
      local divide = pn.compile(function(x, by) return (x / by):eval() end, { fastmath = true })
      local x = pn.rand(40000, { seed = 1 }):eval()
      assert.is_true(pn.isapprox(x / 49.0, divide(x, 49.0), { rtol = 1e-15 }))
      for _, by in ipairs { 0.0, 1e-310, 1.7e308, 1 / 0 } do assert.is_true(pn.equal(x / by, divide(x, by))) end
    end)

    it("sums under fastmath to within rounding, and nothing to zero", function()
      local dot = pn.compile(function(x, n) return x:view { 1, n }:dot(x:view { 1, n } + 1) end, { fastmath = true })
      for _, x in ipairs(layouts(5000)) do
        for _, n in ipairs { 1, 16, 17, 33, 5000 } do
          local part = x:view { 1, n }
          assert.near(part:dot(part + 1), dot(x, n), 1e-10)
        end
        tools.exactly(0.0, dot(x, 0))
      end
    end)

    it("knows that a new array is packed, unless it is an option's", function()
      local function fill(x, out)
        local rows = pn.array { { 1.0, 2.0 }, { 3.0, 4.0 } }
        local own, given = x:copy(), pn.ones(#x, { out = out })
        for i = 1, #x do given[i] = own[i] + rows(2, 1) end
        return given
      end
      local x = layouts(9)[2]
      assert.is_true(pn.equal(x + 3, pn.compile(fill)(x, layouts(9)[3])))
    end)

    it("makes an array of a list, of the type that its items have in that call", function()
      local function three(x, k) return pn.array { x[1], k, x[2] } end
      local function two(k) return pn.array { k, k > 0 and 1 or 0.5 } end
      local function same(f, ...)
        local want, got = f(...), pn.compile(f)(...)
        assert.same({ want:dtype(), want:totable() }, { got:dtype(), got:totable() })
      end
      same(three, noise(2), 1 << 62)
      same(three, noise(1), 3)
      same(three, pn.array { 4, 5 }, math.maxinteger)
      same(three, pn.array { 4, 5 }, 2.0)
      same(three, pn.array { true, false }, true)
      same(two, 1)
      same(two, -1)
      tools.contains(select(2, pcall(pn.compile(three), noise(2), true)), "booleans")
    end)

    it("refuses a list with a hole, whichever length Lua finds for it", function()
      local function gapped(x) return pn.array { 1, x[3], 2 } end
      assert.is_false(pcall(gapped, noise(2)))
      assert.is_false(pcall(pn.compile(gapped), noise(2)))
      tools.raises(function() pn.array { 1, [9] = 2 } end, "entry 2 is nil, but entry 9 is not")
      tools.raises(function() pn.array({ { 1 }, { 2, [9] = 3 } }, { dtype = "f32" }) end, "has a hole")
    end)

    it("reverses any layout, to a value that sees no later write", function()
      local function flip(x)
        local before = (x:cumsum { dims = 1 } + 1):reverse()
        local backwards = x:reverse()
        x:assign(x + x:reverse() * 2)
        return before + backwards - x
      end
      local g = pn.compile(flip)
      for _, n in ipairs { 1, 7, 40000 } do
        for k, x in ipairs(layouts(n)) do assert.is_true(pn.equal(flip(layouts(n)[k]), g(x))) end
      end
      assert.is_true(pn.equal(flip(noise(0)), g(noise(0))))
      assert.is_true(pn.equal(flip(noise { 3, 4 }:transpose()), g(noise { 3, 4 }:transpose())))
    end)

    it("finds an array's elements once for a whole loop", function()
      local function halve(start)
        local x = start:copy()
        for _ = 1, 2 do
          for i = 2, #x do x[i] = x[i - 1] / 2 end
        end
        return x
      end
      local inner = assert(pn.explain(pn.compile(halve), noise(9)):match "by 1 to v%d+, no checks(.-)JUMP")
      assert.is_nil(inner:find "CALL")
    end)

    it("reads nil just past the end, and spares a loop that stops short the test", function()
      local function count_equal(x, y, last)
        local count = 0
        for i = 1, last do
          if x[i] == y[i] then count = count + 1 end
        end
        return count
      end
      local g, x = pn.compile(count_equal), pn.array { 0.0, 1, 2, 0 }
      for _, y in ipairs { x, x:view { 1, 3 }, pn.zeros(5) } do
        for last = 0, math.min(#x, #y) + 1 do assert.equal(count_equal(x, y, last), g(x, y, last)) end
      end
      tools.raises(function() g(x, x, 6) end, "out of range")
      local inner = assert(pn.explain(g, x, x, 4):match "by 1 to v%d+, no checks(.-)JUMP")
      assert.equal(1, select(2, inner:gsub("UNLESS", "")))
    end)

    it("gives a recurrence's answer, in whatever order it takes the terms", function()
      local function relax(d, u)
        for i = 2, #d - 1 do
          d[i] = math.max(math.min(d[i - 1] + 1, d[i], d[i + 1] + 2), d[i - 1] - 3, 1)
          u[i] = (u[i - 1] + u[i] + u[i + 1] + 1) / 4
        end
        return d, u
      end
      local d, u = pn.randint(99, 0, 20, { seed = 1 }), noise(99)
      local want = { relax(d:copy(), u:copy()) }
      assert.is_true(pn.equal(pn.cat(want), pn.cat { pn.compile(relax)(d:copy(), u:copy()) }))
      local got = { pn.compile(relax, { fastmath = true })(d, u) }
      assert.is_true(pn.equal(want[1], got[1]) and pn.isapprox(want[2], got[2]))
    end)

    it("keeps what it has set aside, while it makes and drops many more arrays", function()
      local function gather(x)
        local kept, last = {}, x
        for k = 1, 500 do
          local y = (last + k):copy():circshift(1)
          if k % 7 == 0 then kept[#kept + 1] = y end
          last = y:view({ 1, -1 }):cumsum() % 5
        end
        return kept
      end
      assert.is_true(pn.equal(pn.cat(gather(noise(4))), pn.cat(pn.compile(gather)(noise(4)))))
    end)

    it("knows the type of a sum of a list's arrays that starts as a number", function()
      local function mix(x, n)
        local list, total = {}, nil
        for k = 1, n do list[k] = x * k end
        for _ = 1, n do
          total = 0
          for k = 1, n do total = total + list[k] end
          for k = 1, n do list[k] = list[k] / total + pn.abs(list[k]) end
        end
        return total
      end
      local g, x = pn.compile(mix), noise(2000)
      assert.is_true(pn.equal(mix(x, 9), g(x, 9)))
      assert.equal(1, pn.profile(function() g(x, 9):eval() end).launches)
    end)

    it("reaches the elements of offset arrays by itself, whatever their first indices", function()
      local function paths(steps, first, last)
        local ways = pn.zeros { 4, 4 }:offset(0)
        for i = 0, 3 do ways[{ i, 0 }], ways[{ 0, i }] = steps[first + i], 1 end
        for j = 1, last do
          for i = 1, 3 do ways[{ i, j }] = ways(i - 1, j) + ways[{ i, j - 1 }] end
        end
        steps[first] = ways(3, 3)
        return (ways * 2)(0, 1) + ways[{ 1, { 0, 2 } }][1] + ways[2]
      end
      local g = pn.compile(paths)
      for _, first in ipairs { -2, 0, 1, 7 } do
        local want, got = noise(4):offset(first), noise(4):offset(first)
        assert.equal(paths(want, first, 3), g(got, first, 3))
        assert.is_true(pn.equal(want, got))
      end
      tools.raises(function() g(noise(4):offset(0), 0, 4) end, "index 4", "dimension 2", "0..3")
      local scale = pn.compile(function(v) for i = 0, #v - 1 do v[i] = 2 * v[i] end end)
      tools.contains(pn.explain(scale, noise(4):offset(0)), "no checks")
    end)

    it("follows a chain of closures over arrays of several ranks", function()
      local function node(data, parent, back) return { data = data, slope = 0, parent = parent, back = back } end
      local function slope_of(leaf, w)
        local product = node(leaf.data:matmul(w), leaf, function(g) return g:matmul(w:transpose()) end)
        local at = node(product.data:sum(), product, function(g) return pn.ones(product.data:shape()) * g end)
        at.slope = 1
        while at.back do at.parent.slope, at = at.parent.slope + at.back(at.slope), at.parent end
        return leaf.slope
      end
      tools.exactly({ { 2.0, 2.0 }, { 2.0, 2.0 } }, pn.compile(slope_of)(node(pn.ones { 2, 2 }), pn.ones { 2, 2 }))
    end)

    it("takes a list with a freed array, and raises only if it is used", function()
      local first_of, list = pn.compile(function(t, i) return t[i][1] end), { pn.ones(2), pn.ones(2) }
      list[2]:free()
      assert.equal(1, first_of(list, 1))
      tools.raises(function() first_of(list, 2) end, "freed")
    end)

    it("lets go of what a list has dropped before memory runs out", function()
      local got = tools.child({ PERILUNE_JIT = "always" }, function(own)
        own.configure { memory_limit = 8e6 }
        return { own.compile(function(x)
          local ring, total = {}, 0
          for i = 1, 200 do
            ring[i % 4 + 1] = x * i
            total = total + ring[i % 4 + 1][1]
          end
          return total
        end)(own.ones(50000)) }
      end)
      assert.equal(20100, got[1])
    end)

    it("raises for an operand that is nil", function()
      local scale = pn.compile(function(x, i) x:assign(x[i] * x:view {}) end)
      tools.raises(function() scale(noise(3), 4) end, "nil")
    end)
  end)
end)
