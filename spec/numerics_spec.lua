-- Convolution, interpolation, integrals, softmax and covariance.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises, flat = tools.exactly, tools.raises, tools.flat
local nan, inf = 0 / 0, math.huge

-- The full convolution of two matrices, by its definition.
local function full(x, k)
  local y = tools.list(#x + #k - 1, function() return tools.list(#x[1] + #k[1] - 1, function() return 0 end) end)
  for i, row in ipairs(x) do
    for j, v in ipairs(row) do
      for p, taps in ipairs(k) do
        for q, tap in ipairs(taps) do y[i + p - 1][j + q - 1] = y[i + p - 1][j + q - 1] + v * tap end
      end
    end
  end
  return y
end

each(function(pn)
  describe("convolve", function()
    it("gives each mode's part of the full result, whichever operand is larger", function()
      local x, k = pn.randint({ 11, 5 }, -9, 9, { seed = 1 }), pn.randint({ 4, 3 }, -9, 9, { seed = 2 })
      local whole = pn.array(full(x:totable(), k:totable()))
      exactly(whole:totable(), pn.convolve(k, x))
      exactly(whole:totable(), pn.correlate(x, k:reverse()))
      exactly(whole:view({ 2, 12 }, { 2, 6 }):totable(), pn.convolve(x, k, { mode = "same" }))
      exactly(whole:view({ 6, 9 }, { 3, 5 }):totable(), pn.convolve(k, x, { mode = "same" }))
      exactly(whole:view({ 4, 11 }, { 3, 5 }):totable(), pn.convolve(k, x, { mode = "valid" }))
    end)

    it("is exact for integers of any size when the kernel is long", function()
      local n = 20000
      for _, bits in ipairs { 7, 62 } do
        local x = pn.randint(3 * n, -(1 << bits), 1 << bits, { seed = 1 })
        local k = pn.randint(n, -(1 << bits), 1 << bits, { seed = 2 })
        local y = pn.correlate(x, k, { mode = "valid" })
        for _, i in ipairs { 1, 777, 2 * n + 1 } do exactly(x:view { i, i + n - 1 }:dot(k), y[i]) end
      end
    end)

    it("goes by blocks for a large kernel, and still keeps a NaN local", function()
      local x, k = pn.rand({ 300, 200 }, { seed = 1 }), pn.rand({ 21, 17 }, { seed = 2 })
      local y = pn.convolve(x, k, { mode = "same" })
      x[1] = nan
      local spoilt = pn.convolve(x, k, { mode = "same" })
      exactly(11 * 9, spoilt:isnan():count())
      assert.is_true((y - spoilt):abs():maximum { skipnan = true } < 1e-11)
    end)

    it("reads beyond the ends by its boundary", function()
      exactly({ 13, 21, 32 }, pn.convolve(pn.range(3), pn.array { 10, 1 }, { mode = "same", boundary = "wrap" }))
    end)

    it("takes more dimensions than a view of its windows can have", function()
      local cube = pn.ones { 2, 2, 2, 2, 2 }
      local y = pn.convolve(cube, cube)
      exactly({ 1024.0, 32.0, 4.0 }, { y:sum(), y(2, 2, 2, 2, 2), y(1, 2, 3, 1, 2) })
    end)

    it("makes no NaN of an infinity beside the padding", function()
      exactly({ inf, inf, inf, 3.0 }, pn.convolve(pn.array { 1.0, 2.0, 3.0 }, pn.array { inf, 1.0 }))
    end)

    it("refuses operands that do not go together", function()
      local m = pn.ones { 2, 3 }
      raises(function() m:convolve(m:transpose(), { mode = "valid" }) end, "numerics_spec.lua", "convolve: ", "cover")
      raises(function() m:correlate(pn.ones(2)) end, "correlate: ", "as many dimensions")
      raises(function() m:convolve(pn.ones { 0, 1 }) end, "empty")
      raises(function() m:convolve(m, { boundary = "edge" }) end, '"same"')
    end)
  end)

  it("interp is exact at the knots, level beyond them, and jumps at a repeated one", function()
    local xp, fp = pn.array { 0, 0, 2, 4, 5 }, pn.array { 9, 1, 2, inf, 1 }
    exactly({ 9.0, 1.0, 1.5, 2.0, inf, inf, 1.0, 1.0, nan },
      pn.interp(pn.array { -inf, 0, 1, 2, 3, 4.5, 5, inf, nan }, xp, fp))
    exactly(1.25, pn.interp(0.5, xp, fp))
    raises(function() pn.interp(1, { 2, 1 }, { 1, 2 }) end, "interp: xp must be", "ascending")
    raises(function() pn.interp(1, xp, { 1 }) end, "5 knots")
  end)

  it("interp finds the same intervals for many points as for few, however the knots crowd", function()
    for _, knots in ipairs { { 0, 1e-9, 1e-9, 2e-9, 0.5, 1 }, { 0.5, 0.5 }, { -1e308, 0.5, 1e308 } } do
      local xp, fp = pn.array(knots), pn.range(#knots) ^ 2
      local x = pn.cat { xp, nan, -inf, inf, 1.5e-9, pn.linspace(-1, 2, 30) }
      exactly(flat(pn.interp(x, xp, fp)), pn.interp(x:tile(200), xp, fp):view { 1, #x })
    end
  end)

  it("trapz and diff work along a dimension", function()
    local m = pn.array({ { 0, 200, 250 }, { 1, 1, 1 } }, { dtype = "u8" })
    exactly({ { -650.0 }, { -4.0 } }, m:trapz(pn.array({ 4, 2, 0 }, { dtype = "u8" }), { dims = 2 }))
    exactly({ { 200, 50 }, { 0, 0 } }, m:diff { dims = 2 })
    exactly({ 0.0, {} }, { pn.ones(1):trapz(), flat(pn.zeros(0):diff()) })
    raises(function() m:trapz(1) end, "trapz: ", "not a vector")
    raises(function() m:trapz(pn.range(3), { dims = 1 }) end, "3 positions")
  end)

  it("softmax and logsumexp scale each line by itself", function()
    local x = pn.array { { 1e4, 1e4, -inf }, { -1e4, -inf, -inf } }
    exactly({ { 0.5, 0.5, 0.0 }, { 1.0, 0.0, 0.0 } }, x:softmax { dims = 2 })
    exactly({ { 1e4, 1e4, -inf } }, x:logsumexp { dims = 1 })
    exactly({ -inf, inf }, { pn.zeros(0):logsumexp(), pn.array { 1, inf }:logsumexp() })
  end)

  it("cov survives a large mean, and cor large elements and a constant column", function()
    local x = pn.array { { 1, 2, 0.1 }, { 2, 0, 0.1 }, { 3, -2, 0.1 } }
    exactly({ { 1.0, -2.0, 0.0 }, { -2.0, 4.0, 0.0 }, { 0.0, 0.0, 0.0 } }, (x + 1e12):cov())
    local turned = pn.array { { 0, 0 }, { 1, pn.im } }
    assert.equal(pn.complex(0, 0.5), turned:cov()(2, 1))
    local r = (x * 1e300):cor()
    assert.near(-1, r(1, 2), 1e-15)
    exactly({ 1.0, nan, nan, nan }, { r(2, 2), r(1, 3), r(3, 1), r(3, 3) })
  end)
end)
