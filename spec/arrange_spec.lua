-- Arrays made of the elements of others, and integers that must come through exactly.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises, flat, list = tools.exactly, tools.raises, tools.flat, tools.list

-- The index that each mode reads for i, in a dimension of size n.
local SOURCES = {
  constant = function(i) return i end,
  edge = function(i, n) return math.max(1, math.min(i, n)) end,
  wrap = function(i, n) return (i - 1) % n + 1 end,
  reflect = function(i, n)
    while n > 1 and (i < 1 or i > n) do i = i < 1 and 2 - i or 2 * n - i end
    return n > 1 and i or 1
  end,
}

each(function(pn, setting)
  local function typed(dtype, t) return pn.array(t, { dtype = dtype }) end

  describe("pad", function()
    it("reads by its mode, however wide the margins", function()
      for mode, source in pairs(SOURCES) do
        for _, case in ipairs { { 4, 3, 0 }, { 4, 0, 4 }, { 4, 9, 11 }, { 1, 2, 1 } } do
          local n, before, after = table.unpack(case)
          local t = list(n, function(i) return 10 * i end)
          exactly(list(before + n + after, function(i) return t[source(i - before, n)] or 0 end),
            pn.array(t):pad({ { before, after } }, { mode = mode }))
        end
      end
    end)

    it("fills with any element", function()
      exactly({ { a = 7, b = true }, { a = 1, b = false } },
        pn.array { { a = 1, b = false } }:pad({ { 1, 0 } }, { value = { a = 7, b = true } }))
      exactly({ { 4.0 }, { 4.0 } }, pn.zeros { 0, 1 }:pad({ 1, 0 }, { value = 4 }))
    end)

    it("refuses widths and values that make no sense", function()
      local x = typed("u8", { 1, 2 })
      raises(function() x:pad(-1) end, "arrange_spec.lua", "pad: a width must not be negative")
      raises(function() x:pad { 1, 2 } end, "{{before, after}}")
      raises(function() x:pad(math.maxinteger) end, "too large")
      raises(function() x:pad(1, { value = 256 }) end, "pad: 256 does not fit")
      raises(function() x:astype("f32"):pad(1, { value = 1e39 }) end, "does not fit")
      raises(function() x:astype("f16"):pad(1, { value = 100000 }) end, "does not fit an array of f16")
      raises(function() x:pad(1, { value = 1, mode = "edge" }) end, "constant")
      raises(function() pn.zeros(0):pad(1, { mode = "wrap" }) end, "empty")
    end)
  end)

  it("pad, tile, repeated and diff store nothing", function()
    local x = pn.ones { 300, 300 }
    local cost = pn.profile(function()
      exactly(360000.0, x:tile { 2, 2 }:sum())
      exactly(90000.0, x:pad(50):sum())
      exactly(270000.0, x:repeated(3):sum())
      exactly(0.0, x:diff():sum())
    end)
    assert.is_true(cost.bytes < 90000)
  end)

  it("tile copies the whole, repeated each slice, and stack adds a dimension", function()
    local x = pn.array { 1, 2 }
    exactly({ { 1, 1 }, { 2, 2 }, { 1, 1 }, { 2, 2 } }, x:tile { 2, 2 })
    exactly({ { 2, 2, 2 } }, x:transpose():repeated(pn.array { 0, 3 }, { dims = 2 }))
    exactly({ { 1.0, 2.0 }, { 1.5, 2.5 } }, pn.stack({ x, x + 0.5 }, { dims = 1 }))
    exactly({ 1, 2 }, pn.stack { 1, 2 })
    raises(function() x:repeated(pn.array { 1, -1 }) end, "repeated: the counts must not be negative")
    raises(function() x:repeated(2, { dims = 2 }) end, "no such dimension")
    raises(function() x:tile(1 << 62) end, "too large")
    raises(function() pn.stack { x, pn.range(3) } end, "one shape")
  end)

  it("cat and scatter move integers exactly, or raise", function()
    exactly({ 7, 200 }, pn.cat { typed("i8", { 7 }), typed("u8", { 200 }) })
    raises(function() pn.cat { typed("i8", { -3 }), typed("u8", { 1 }) } end, "cat: ", "-3 does not fit u8")
    local x, at = typed("u32", { 5, 5 }), pn.array { 1, 2 }
    exactly({ 5, 2 }, x:scatter(at, pn.array { 1 << 32, 2 }, "min"))
    exactly({ 5, 2 }, x:scatter(at, -1, "max"))
    raises(function() x:scatter(at, pn.array { 0, -1 }, "min") end, "-1 does not fit u32")
    exactly({ 5, 2 }, x)
  end)

  it("an empty array of any type is an index vector, and a column a vector in dot", function()
    local x = pn.array { { 1, 2 }, { 3, 4 } }
    for _, dtype in ipairs { "f64", "bool" } do
      local none = pn.zeros(0, { dtype = dtype })
      x[none] = 0
      assert.same({ { 0 }, { 0, 2 } }, { x[none]:shape(), x[{ none, {} }]:shape() })
    end
    exactly(7, x:view({}, { 1, 1 }):dot(pn.array { 1, 2 }))
  end)

  it("a float range ends on its last value, and never passes it", function()
    exactly(0.0, pn.range(0.7, 0, -0.1)[8])
    exactly({ 2e15, 2e15 + 250 }, pn.range(2e15, 2e15 + 499, 250.0))
    exactly({ 1e15, 1e15 + 1 }, pn.range(1e15, 1e15 + 1.875, 1.0))
    exactly({ -1e308, 0.0, 1e308 }, pn.range(-1e308, 1e308, 1e308))
    for n = 1, 40 do
      local r = pn.range(0.1, (n + 1) / 10, 0.1)
      exactly({ n + 1, (n + 1) / 10 }, { #r, r[#r] })
    end
    exactly({ { -0.0, 1.0 }, { 1.0, -0.0 } }, { flat(pn.linspace(-0.0, 1, 2)), flat(pn.linspace(1, -0.0, 2)) })
  end)

  if not setting.gpu then
    it("a float scatter has the same bits with any number of threads", function()
      local threads, results = pn.configure().threads, {}
      finally(function() pn.configure { threads = threads } end)
      local at, values = pn.randint(16000, 1, 3, { seed = 1 }), pn.randn(16000, { seed = 2 })
      for k, count in ipairs { 1, 4 } do
        pn.configure { threads = count }
        results[k] = flat(pn.zeros(3):scatter(at, values, "+", { switch_below = 0, block_size = 64 }))
      end
      exactly(results[1], results[2])
    end)
  end
end)
