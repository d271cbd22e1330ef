-- Offset axes.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

each(function(pn)
  local function matrix() return pn.array { { 1, 2, 3 }, { 4, 5, 6 } } end

  describe("offset axes", function()
    it("index and slice a view of the parent", function()
      local parent = matrix()
      local x = parent:offset { -1, 1e12 }
      x[{ 0, 1e12 }] = 40
      x[{ -1, { 1e12 + 1, 1e12 + 2 } }] = pn.array { 20, 30 }:offset(7)
      exactly({ { 1, 20, 30 }, { 40, 5, 6 } }, parent)
      exactly({ 1, 40, 40 }, { x(-1, 1e12), x[2], x:view({}, 1e12)[2] })
      assert.same({ { -1, 0 }, { 1e12, 1e12 + 2 } }, x:axes())
      assert.is_nil(x[7])
      raises(function() return x(1, 1e12) end, "-1..0")
      raises(function() return x:view({ -2, 0 }, {}) end, "-1..0")
      raises(function() return pn.range(3):offset(0)[3] end, "0..2")
      raises(function() return parent:offset { 1 } end, "list of 2")
      raises(function() return parent:offset(math.mininteger) end, "2^62")
    end)

    it("pass through elementwise calls, and must agree", function()
      local x, column = matrix():offset(0), pn.array { 10, 20 }:offset(0)
      for _, y in ipairs { -x, x + column, x * pn.ones { 1, 1 }, pn.max(2, x), x:copy(), x:astype "f32" } do
        assert.same({ { 0, 1 }, { 0, 2 } }, y:axes())
      end
      exactly(26, (x + column)(1, 2))
      raises(function() return x + matrix() end, "axes differ")
      assert.equal(x, pn.abs(x - 9, { out = x }))
      exactly(8, x(0, 0))
    end)

    it("are ignored by writes and by reductions to a Lua value", function()
      local x = matrix():offset(0)
      assert.same({ 6, 21, 6, 3.5, { 2, 3 } }, { #x, x:sum(), x:argmax(), x:median(), x:shape() })
      assert.equal(x, x:assign(x * 2))
      assert.equal(x, x:eval())
      exactly({ { 2, 4, 6 }, { 8, 10, 12 } }, x:totable())
      tools.contains(tostring(x), "with axes 0..1 x 0..2\n", "12")
      raises(function() x:sum { axis = 1 } end, "axes_spec.lua", "sum: ")
    end)

    it("are refused by name elsewhere", function()
      local x, v = matrix():offset(0), pn.range(2):offset(0)
      for _, f in ipairs {
        function() return x:transpose() end,
        function() return x:sum { dims = 1 } end,
        function() return v:quantile { 0.5, 1 } end,
        function() return x[x:gt(1)] end,
        function() return matrix()[{ v, {} }] end,
        function() return pn.cat { v, v } end,
        function() return v:diff() end,
        function() return pn.range(2):cumsum { out = v:copy() } end,
      } do
        raises(f, "offset")
      end
    end)

    it("are refused by name inside functions, where a call would lose them", function()
      local x = matrix():offset(0)
      for _, f in ipairs {
        function() return x:transpose()(1, 1) end,
        function() return (x * 2):cumsum()[1] end,
        function() return x:sum { dims = 1 }(1, 1) end,
      } do
        raises(function() pn.tabulate(1, f):eval() end, "offset")
      end
    end)

    it("pass through elementwise calls inside functions", function()
      local x, v, plain = matrix():offset { 0, 1 }, pn.array { 10, 20 }:offset(0), matrix()
      exactly({ 14, 28 }, pn.tabulate(2, function(i) return (x * 2 + v)(i - 1, 3 - i) end))
      exactly({ -10, -20 }, pn.tabulate(2, function(i) return (-v):copy()[i - 1] end))
      raises(function() pn.tabulate(1, function() return (x + plain):sum() end):eval() end, "axes differ")
      raises(function() pn.tabulate(1, function() return x:view({}, -1):sum() end):eval() end, "out of range")
    end)

    it("hold inside functions, and for a value after a write", function()
      local u = pn.array { 1, 4, 9, 16 }:offset(-1)
      local slope = pn.tabulate({ { 0, 1 } }, function(i) return u[i + 1] - u(i - 1) end)
      u:fill(0)
      exactly({ 8, 12 }, slope)
      pn.foreach(u, function(i) u[i] = i end)
      u:foraxes(1, function(i) u[i] = u[i] + i end)
      u:assign(u // 2)
      exactly({ -1, 0, 1, 2 }, u:totable())
      exactly({ 0, 1 }, pn.tabulate(2, function(k) return u:axes()[1][1] + k + u:view { -1, 1 }:sum() end))
      raises(function() pn.tabulate(3, function(i) return u[i] end):eval() end, "3 is not in -1..2")
    end)
  end)
end)
