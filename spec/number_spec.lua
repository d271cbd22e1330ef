-- Complex numbers, 16-bit floats, mixed signs, and the far ends of the elementary functions.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises
local HUGE, LARGEST = math.huge, 0x1.fffffffffffffp1023

--- The value of 16 bits, by the definition of the format.
local function decode(bits, digits)
  local top = (1 << 15 - digits) - 1
  local exponent, fraction = bits >> digits & top, (bits & (1 << digits) - 1) / (1 << digits)
  local size = exponent == top and (fraction == 0 and HUGE or 0 / 0)
    or (fraction + math.min(exponent, 1)) * 2.0 ^ (math.max(exponent, 1) - top // 2)
  return bits >> 15 == 1 and -size or size
end

each(function(pn)
  local z = pn.complex

  local function near(want, got, tolerance)
    assert(pn.abs(want - got) <= (tolerance or 1e-15) * pn.abs(want), ("%s, not %s"):format(got, want))
  end

  describe("a 16-bit float", function()
    for dtype, digits in pairs { f16 = 10, bf16 = 7 } do
      it(dtype .. " widens exactly, and is rounded once, to nearest even", function()
        local finite = (1 << 15) - (1 << digits) -- the bits of infinity
        local values = {}
        for bits = 0, finite do values[bits + 1] = decode(bits, digits) end
        local bits = pn.range(0, finite, { dtype = "u16" })
        local wide = pn.array(values)
        assert.is_true(pn.equal(wide, pn.frombytes(bits:tobytes(), dtype):astype "f64"))

        wide[#wide] = 2 * values[finite] - values[finite - 1]
        local low = bits:view { 1, -2 }:astype "i64"
        local middles = (wide:view { 1, -2 } + wide:view { 2, -1 }) / 2
        local function rounded(factor)
          return pn.frombytes((middles * factor):astype(dtype):tobytes(), "u16")
        end
        assert.is_true(pn.equal(low + low % 2, rounded(1)))
        assert.is_true(pn.equal(low, rounded(1 - 2 ^ -40)))
        assert.is_true(pn.equal(low + 0x8001, rounded(-1 - 2 ^ -40)))
        assert.is_true(pn.array({ 0 / 0 }, { dtype = dtype }):isnan()[1])
      end)
    end

    it("is summed in f32, and picked and sorted as itself", function()
      local x = pn.array({ 2048, -3, 1, 0.1 }, { dtype = "f16" })
      assert.equal(0, (x + 1 - x)[1])
      exactly({ 2048.0, 2045.0, 2046.0 }, x:view { 1, 3 }:cumsum())
      assert.equal("f16", x:minimum { dims = 1 }:dtype())
      assert.same({ -3, 2 }, { x:findmin() })
      assert.same({ 2, 4, 3, 1 }, x:sortperm():totable())
      assert.equal(2, x:sort():searchsortedfirst(0.1))
      assert.equal(2, x:scatter(pn.array { 3, 3 }, 0.5, "+")[3])
      assert.equal(-6, (x:tosparse() * 2)[2])
      assert.equal(257 * 2 ^ 32 + 2 ^ 32, pn.array { (257 << 32) + 1 }:astype "bf16"[1])
    end)
  end)

  describe("a complex array", function()
    it("computes what a complex number does", function()
      local x = pn.randn(20, { dtype = "c128", seed = 1 })
      for _, name in ipairs { "sqrt", "exp", "log", "sin", "cos", "tanh", "abs", "angle" } do
        near(pn[name](x[7]), x[name](x)[7], 1e-14)
      end
      assert.is_true(pn.isapprox(x:sqrt() ^ 2, x, { rtol = 1e-14 }))
      assert.is_true(pn.isapprox((x:log() * 3):exp(), x ^ 3, { rtol = 1e-14 }))
      assert.is_true(pn.isapprox(x:sin() / x:cos(), (x * pn.im):tanh() / pn.im, { rtol = 1e-14 }))
    end)

    it("is reduced, and has a real spread", function()
      local x = pn.array { z(1, 2), z(3, -2), z(0 / 0, 1) }
      assert.equal(z(2, 0), x:mean { skipnan = true })
      x = x:view { 1, 2 }
      assert.same({ z(7, 4), z(18, 0), 10 }, { x:prod(), x:dot(x), x:var() })
      near(5e300, pn.array { z(3e300, 4e300) }:norm())
      assert.equal(z(4, 1), x:sum { init = pn.im })
      assert.equal("c64", x:astype "c64":cumprod { exclusive = true }:dtype())
    end)

    it("may be sparse", function()
      local s = pn.sparse({ 1, 2, 2 }, { 2, 1, 1 }, pn.array { pn.im, 1, pn.im })
      local t = s + s:adjoint()
      assert.same({ 2, z(1, 0), z(1, 0) }, { t:nnz(), t(1, 2), t(2, 1) })
      assert.equal(z(1, 2), s:sum())
      assert.is_true(pn.equal(s, s:todense():tosparse { format = "coo" }))
      assert.equal(1, s:real():dropzeros():nnz())
    end)

    it("prints, and has bytes", function()
      local x = pn.array({ z(1.5, -2), 3 }, { dtype = "c64" })
      tools.contains(tostring(x), "1.5-2.0i")
      assert.equal(("ffff"):pack(1.5, -2, 3, 0), x:tobytes())
    end)

    it("refuses an order, and to lose its imaginary part", function()
      local x = pn.full(2, pn.im)
      for _, name in ipairs { "sort", "maximum", "argmin", "median", "issorted" } do
        raises(function() return x[name](x) end, "no order")
      end
      raises(function() return x:lt(1) end, "no order")
      raises(function() return x:floor() end, "complex")
      raises(function() return x:mean { dtype = "f64" } end, "real")
      raises(function() pn.zeros(2):fill(pn.im) end, "real")
    end)
  end)

  describe("a function", function()
    it("computes with complex elements as Lua does", function()
      local x, shift = pn.randn(9, { dtype = "c128", seed = 2 }), z(0.5, -1)
      local function f(v)
        local w = z(0, 0)
        for _ = 1, 3 do w = w * v - 2 / (v + shift) end
        if w == -pn.conj(v) or v.im > 0 then return pn.exp(w / 100) ^ 2 end
        return 1 - w * pn.im
      end
      local y = x:map(f)
      for i = 1, #x do near(f(x[i]), y[i], 1e-13) end
      assert.equal("c64", x:astype "c64":map(f):dtype())
      assert.equal("c64", pn.map(x:real():astype "f32", pn.im, function(a, b) return a * b end):dtype())
      assert.equal(z(3, 0), pn.range(3):map(function(i) return i end, { dtype = "c64" })[3])
      raises(function() return x:map(f, { dtype = "f64" }) end, "real")
      raises(function() return x:map(function(v) return v < 1 end) end, "order")
    end)

    it("may hold a number that is real on one path and complex on another", function()
      local x = pn.array { z(3, 4), z(0, -8) }
      local function sum(n)
        local total = 0
        for j = 1, n - 1 do total = total + x[j] end
        return total
      end
      assert.same({ z(0, 0), z(3, 4), z(3, -4) }, pn.tabulate(3, sum):totable())
      assert.same({ 0, 5, 5 }, pn.tabulate(3, function(n) return pn.abs(sum(n)) end):totable())
      assert.equal("c64", x:astype "c64":map(pn.conj, { translate = false }):dtype())
    end)

    it("reduces, sorts and writes complex numbers", function()
      local x = pn.array { z(3, 4), z(0, 1), z(-2, 0) }
      assert.equal(z(1, 5), x:reduce(function(a, b) return a + b end))
      assert.equal(z(1, 5), x:fold(function(a, b) return a + b end, 0))
      assert.equal(z(0, 6), pn.range(3):fold(function(a, b) return a + b * pn.im end, z(0, 0)))
      assert.same({ 2, 3, 1 }, x:sortperm { by = pn.abs }:totable())
      local roots = { z(1, 0), z(0, 1), z(-1, 0) }
      pn.foreach(3, function(i) x[i] = i == 1 and 7 or x[i] * roots[i] end)
      assert.same({ z(7, 0), z(-1, 0), z(2, 0) }, x:totable())
      raises(function()
        local real = pn.zeros(3)
        pn.foreach(3, function(i) real[i] = x[i] end)
      end, "real")
    end)

    it("sees 16-bit floats as f32, and rounds what it stores", function()
      local x = pn.array({ 2048, 3 }, { dtype = "f16" })
      local y = x:map(function(v) return v + 1 end)
      assert.same({ "f32", 2049 }, { y:dtype(), y[1] })
      assert.equal(2048, x:map(function(v) return v + 1 end, { dtype = "f16" })[1])
      assert.equal(2051, x:reduce(function(a, b) return a + b end))
      assert.equal(2051, x:fold(function(a, b) return a + b end, 0))
      pn.foreach(2, function(i) x[i] = x[i] + 0.5 end)
      assert.same({ 2048, 3.5 }, x:totable())
    end)
  end)

  describe("mixed signs", function()
    it("are picked exactly, or raise", function()
      local signed = pn.array({ -9, 5 }, { dtype = "i64" })
      local unsigned = pn.array({ -1, 4 }, { dtype = "u64" })
      assert.same({ -1, 5 }, signed:max(unsigned):totable())
      assert.same({ -1, 5 }, pn.where(signed:gt(0), signed, unsigned):totable())
      assert.same({ 0, 4 }, signed:clamp(unsigned * 0, unsigned):totable())
      raises(function() return signed:min(unsigned):eval() end, "negative", "astype")
    end)
  end)

  describe("an elementary function", function()
    local function at(name, ...) return pn[name](pn.array { (...) }, select(2, ...))[1] end

    it("is finite wherever its result is", function()
      near(math.exp(709.782712), at("exp", 709.782712))
      assert.equal(HUGE, at("exp", 709.7828))
      local bases = pn.array { LARGEST, 2, -0.5, 2, 0, HUGE }
      local powers = bases ^ pn.array { 1, 1023.9999999, -1023, 1024, -2000, 0.95 }
      near(LARGEST, powers[1])
      near(2 ^ 1023.9999999, powers[2], 1e-14)
      assert.same({ -2 ^ 1023, HUGE, HUGE, HUGE }, powers:view { 3, 6 }:totable())
      near(-math.log(2) - math.log(1e300), at("asinh", -1e300))
      near(math.log(2) + math.log(1e300), at("acosh", 1e300))
    end)

    it("of the special kind has its known values", function()
      near(math.sqrt(math.pi), at("gamma", 0.5), 1e-14)
      near(math.log(120), at("lgamma", 6), 1e-14)
      local x = pn.linspace(-6.5, 6.5, 2001)
      assert.is_true((x:erf() + x:erfc() - 1):abs():maximum() < 1e-15)
      assert.equal(2 ^ -60, at("fma", 1 + 2 ^ -30, 1 + 2 ^ -30, -1 - 2 ^ -29))
      assert.same({ 16, 1 }, pn.array({ -1, 256 }, { dtype = "i16" }):popcount():totable())
    end)
  end)
end)

describe("a compiled program", function()
  local pn = require "perilune"

  it("reads any element of a complex array, and rounds 16-bit statements", function()
    local before = pn.configure {}.jit
    finally(function() pn.configure { jit = before } end)
    pn.configure { jit = "always" }
    local g = pn.compile(function(x, h) return x[2] * x:fft()[2], (h + 1 - h):sum() end)
    local h = pn.array({ 2048, 3 }, { dtype = "f16" })
    assert.same({ pn.complex(-4, 2), 1 }, { g(pn.array { pn.im, 2 }, h) })
  end)
end)

describe("a complex number", function()
  local pn = require "perilune"
  local z = pn.complex

  it("is exact where it can be, and right at the ends of the range", function()
    assert.equal(z(-1, 0), pn.im ^ 2)
    assert.equal(z(0, -0.125), z(0, 2) ^ -1 / 4)
    assert.equal(z(-7, -24), z(2, 1) ^ 4 - z(0, 48))
    assert.equal(z(1, 0), z(LARGEST, LARGEST) / z(LARGEST, LARGEST))
    assert.equal(z(0, -2), pn.sqrt(z(-4, -0.0)))
    assert.equal(z(HUGE, HUGE), pn.sqrt(z(-1, HUGE)))
    assert.equal(z(HUGE, 0), pn.exp(z(1000, 0)))
    assert.equal(z(-HUGE, 0), z(1e200, 1e200) ^ 4)
    assert.equal(z(-HUGE, -HUGE), z(1e-200, 1e-200) ^ -3)
    assert.is_true(pn.isinf(z(1e200, 1e200) ^ 2) and pn.isinf(z(0, 0) ^ -2))
    assert.equal(z(0, HUGE), pn.sin(z(0, 1000)))
    assert.near(5e-21, pn.log(z(1, 1e-10)).re, 1e-35)
    assert.is_true(pn.isfinite(pn.exp(z(710, math.pi / 4))))
    assert.is_true(pn.isfinite(pn.log(z(LARGEST, LARGEST))))
  end)

  it("names what it cannot do", function()
    raises(function() return pn.im < 1 end, "no order")
    raises(function() return pn.im + "1" end, "operand")
    raises(function() return pn.complex(pn.im, 1) end, "complex")
    assert.is_false(pn.im == { re = 0, im = 1 })
  end)
end)
