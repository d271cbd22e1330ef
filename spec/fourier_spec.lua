-- Fourier transforms, against the sums that define them and the identities that they obey.
local pn = require "perilune"

local TOLERANCES = { c64 = 2e-6, c128 = 4e-15 }

local function noise(shape, dtype, seed)
  local re = pn.randn(shape, { seed = seed })
  if dtype:find "^c" then return pn.complex(re, pn.randn(shape, { seed = seed + 1 })):astype(dtype) end
  return (dtype:find "f" and re or (re * 20):abs()):astype(dtype)
end

local function assert_near(got, want, tolerance)
  assert.same(want:shape(), got:shape())
  local gap, size = (got - want):abs():norm(), want:abs():norm()
  assert(gap <= tolerance * size, ("off by %g of %g"):format(gap, size))
end

--- Element k + 1 of the transform of a vector, by its definition.
local function term(x, k)
  local angle = pn.range(0, #x - 1) * k % #x * (-2 * math.pi / #x)
  return (x:astype "c128" * pn.complex(angle:cos(), angle:sin())):sum()
end

local function by_definition(x)
  local terms = {}
  for k = 1, #x do terms[k] = term(x, k - 1) end
  return pn.array(terms)
end

describe("a Fourier transform", function()
  it("is its defining sum, for every type", function()
    local kinds = { bool = "c128", u8 = "c128", i64 = "c128", f64 = "c128", c128 = "c128",
      f16 = "c64", bf16 = "c64", f32 = "c64", c64 = "c64" }
    for dtype, result in pairs(kinds) do
      local x = noise(13, dtype, 1)
      assert.equal(result, x:fft():dtype())
      assert_near(x:fft():astype "c128", by_definition(x:astype "c128":eval()), TOLERANCES[result])
    end
  end)

  it("is undone by its inverse and keeps the energy, at any length", function()
    for _, n in ipairs { 1, 2, 3, 8, 97, 360, 1009, 1 << 16, 3 * 5 * 7 * 11 * 61, 65537 } do
      for dtype, tolerance in pairs(TOLERANCES) do
        local x = noise(n, dtype, n):eval()
        local y = x:fft()
        assert_near(y:ifft(), x, tolerance)
        assert.near(1, y:abs():norm() / x:abs():norm() / n ^ 0.5, 50 * tolerance)
        local k = n * 2 // 3
        assert(pn.abs(y[k + 1] - term(x, k)) <= 10 * tolerance * n ^ 0.5, n)
      end
    end
  end)

  it("does each line of the dimensions that are named, in views too", function()
    local x = noise({ 5, 38, 3 }, "c128", 2):eval():view({}, { -1, 1, step = -2 }, {})
    assert_near(x:fft { dims = 2 }:view(4, {}, 3), by_definition(x:view(4, {}, 3):copy()), 4e-15)
    assert_near(x:fft { dims = { 3, 1 } }:fft { dims = 2 }, x:fft(), 4e-15)
    assert.is_true(pn.equal(x:fft { dims = {} }, x))
    local long = noise({ 1 << 16, 3 }, "c128", 3):eval()
    assert.is_true(pn.equal(long:ifft { dims = 1 }:view({}, 3), long:view({}, 3):ifft()))
  end)

  it("of real numbers is the first half of the whole, and comes back", function()
    for _, dtype in ipairs { "f32", "f64" } do
      for _, shape in ipairs { { 1, 1, 1 }, { 6, 7, 2 }, { 17, 20, 3 } } do
        local x, tolerance = noise(shape, dtype, 4):eval(), dtype == "f32" and 2e-6 or 4e-15
        local half = x:rfft { dims = { 2, 1 } }
        assert_near(half, x:fft { dims = { 1, 2 } }:view({}, { 1, shape[2] // 2 + 1 }, {}), tolerance)
        assert_near(half:irfft(shape[2], { dims = { 2, 1 } }), x, tolerance)
        assert_near(x:rfft():irfft(shape[1]), x, tolerance)
      end
    end
  end)

  it("has the same bits for any number of threads", function()
    local x, before = noise({ 300, 300 }, "c128", 5):eval(), pn.configure {}.threads
    finally(function() pn.configure { threads = before } end)
    local function bits(threads)
      pn.configure { threads = threads }
      return x:fft():tobytes() .. x:reshape(-1):fft():tobytes()
    end
    assert.is_true(bits(1) == bits(3))
  end)

  it("takes empty arrays", function()
    assert.same({ 0, 3 }, pn.zeros { 0, 3 }:fft():shape())
    assert.same({ 3, 0 }, pn.zeros { 4, 0 }:rfft():shape())
    assert.same({ 4, 0 }, pn.zeros { 3, 0 }:irfft(4):shape())
  end)

  it("refuses what it cannot do, and leaves `out` alone", function()
    local out = pn.ones(4)
    for message, f in pairs {
      ["rfft: the elements are complex"] = function() return pn.full(4, pn.im):rfft() end,
      ["n // 2 + 1"] = function() return out:irfft(4) end,
      ["the length of the result"] = function() return out:irfft() end,
      ["is empty"] = function() return pn.zeros(0):rfft() end,
      ["tuples"] = function() return pn.zip(out, out):fft() end,
      [":real()"] = function() return out:fft { out = out } end,
      ["there are 1"] = function() return out:fftshift { dims = 2 } end,
      ["spacing"] = function() return pn.fftfreq(4, 0) end,
    } do
      assert.error_matches(f, message, 1, true)
    end
    assert.same({ 1, 1, 1, 1 }, out:totable())
  end)

  it("has frequencies, and shifts that undo each other", function()
    assert.same({ 0, 0.5, -1, -0.5 }, pn.fftfreq(4, 0.5):totable())
    assert.same({ 0, 0.2, 0.4 }, pn.rfftfreq(5):totable())
    local x = pn.range(15):reshape { 3, 5 }
    assert.equal(1, x:fftshift()(2, 3))
    assert.is_true(pn.equal(x, x:fftshift { dims = 2 }:ifftshift { dims = 2 }))
  end)
end)
