-- The shortcuts for small work give what the general paths give.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

each(function(pn, setting)
  if setting.device ~= "cpu" then return end
  local fusion = debug.getregistry()["perilune.testing"].fusion

  after_each(function() fusion "rule" end)

  local function same_as_fused(f)
    local quick = f()
    fusion "everything"
    local fused = f()
    fusion "rule"
    assert.same(fused, quick)
  end

  describe("small work", function()
    it("sums in the order of a kernel", function()
      for _, dtype in ipairs { "f32", "f64" } do
        local x, y = pn.randn(9000, { dtype = dtype }):eval(), pn.randn(9000, { dtype = dtype }):eval()
        for _, n in ipairs { 1, 2, 63, 64, 65, 127, 128, 1000, 2048, 2049, 4095, 4096, 4097 } do
          local a, b = x:view { 1, n }, y:view { 2 * n, 1, step = -2 }
          same_as_fused(function() return { a:sum(), b:sum(), a:dot(a), a:dot(b) } end)
        end
      end
    end)

    it("computes operators on any layout, with no launch", function()
      local m = pn.randn { 9, 7 }:eval()
      m[1], m[2], m[3] = 0 / 0, -0.0, math.huge
      local row, column, across = m:view({ 2, 2 }, {}), m:view({}, 3), m:reshape { 7, 9 }:transpose()
      local function compute()
        return (pn.max(-m, row) * across - 2 / column * m + pn.min(0, m):abs():sqrt() ^ 2)
      end
      assert.equal(0, pn.profile(compute).launches)
      same_as_fused(function() return tostring(compute()) .. compute():view({}, { 2, -1 }):tobytes() end)
    end)

    it("has the maths, gathers and reversals of a kernel", function()
      local x, at = pn.rand(100, { dtype = "f32" }):eval(), pn.array { { 3, 100 }, { 1, 3 } }
      same_as_fused(function() return x:sin():cos():exp():log():tanh():reverse()[at]:tobytes() end)
      raises(function() return x[at + 1]:sum() end, "1..100")
    end)

    it("compares, chooses and mixes types as a kernel does", function()
      local x, k = pn.randn { 5, 4 }:eval(), pn.array({ -3, 0, 100, 7, 1 }, { dtype = "i8" })
      local function compute()
        local chosen = pn.where(x:gt(0) & k:ne(0), x * k, (k * k) / 3):clamp(-1, 9)
        return chosen:floor() + chosen:abs() ^ 1.5 + (k << 1) + k:transpose():view({}, { 1, 4 })
      end
      if setting.jit == "never" then assert.equal(0, pn.profile(compute).launches) end
      same_as_fused(function() return compute():tobytes() end)
    end)

    it("overwrites no operand that can still be seen", function()
      local x = pn.array { 1.0, 2.0 }
      local t = x + 1
      local u = t:view {} * 2
      assert.same({ { 1, 2 }, { 2, 3 }, { 4, 6 } }, { x:totable(), t:totable(), u:totable() })
    end)

    it("reads keys and slices however their tables were built", function()
      local x = pn.range(6):copy()
      local grown, emptied = {}, { 2, 4, 9 }
      grown[2], grown[1], emptied[3] = 4, 2, nil
      for _, slice in ipairs { { 2, 4 }, { 2.0, -3 }, grown, emptied, { [1] = 2, [2] = 4 } } do
        exactly({ 2, 3, 4 }, x:view(slice))
        exactly({ 2, 3, 4 }, x[{ slice }])
      end
      raises(function() return x:view { 2, nil, 4 } end, "slice")
      raises(function() return x[{ 1, extra = 1 }] end, "plain list")
      raises(function() return x[{ -1 }] end, "only a view")
      raises(function() return x:view { 1.5, 2 } end, "integer")
    end)
  end)
end)
