local each = require "spec.support.each"
local lines = require "spec.support.lines"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises
local add, affine, compose = lines.add, lines.affine, lines.compose

local function running(...) return select(2, lines.fold(...)) end

each(function(pn, setting)
  -- With and without init, inclusive and exclusive, for an operator that does not commute.
  local function check(shape, d, block_size)
    local n = 1
    for _, size in ipairs(shape) do n = n * size end
    local x, data = pn.range(n):map(affine):copy():reshape(shape), list(n, affine)
    for _, mode in ipairs { {}, { init = { 3, 5 } }, { init = { 3, 5 }, exclusive = true } } do
      local want = running(data, shape, { d }, compose, mode.init, mode.exclusive)
      mode.dims, mode.block_size, mode.associative = d, block_size, true
      exactly(want, flat(x:accumulate(compose, mode)))
    end
    local counts = pn.range(n):reshape(shape):cumsum { dims = d, block_size = block_size }
    exactly(running(list(n, math.abs), shape, { d }, add), flat(counts))
  end

  describe("a scan", function()
    it("keeps order at the edges of a block #small", function()
      local B = 8
      for _, n in ipairs { 0, 1, B - 1, B, B + 1, B * B + 1, 700 } do check({ n }, 1, B) end
    end)

    it("keeps order over many blocks of whole warps #small", function()
      for _, n in ipairs { 1100, 2048, 4100 } do check({ n }, 1, 64) end
    end)

    it("goes along each dimension #small", function()
      for d = 1, 3 do check({ 3, 40, 2 }, d, 8) end
    end)

    it("crosses many default blocks", function()
      for _, n in ipairs { 1023, 1024, 1025, 256 * 256 + 1 } do check({ n }, 1) end
      check({ 33 * 512 + 5 }, 1, 32)
      local counts = pn.range(1100 * 512):cumsum { block_size = 32 }
      assert.is_true(pn.equal(counts, pn.tabulate(#counts, function(i) return i * (i + 1) // 2 end)))
      check({ 5001, 3 }, 1)
      check({ 3, 5001, 2 }, 2)
      check({ 1100, 7 }, 2)
    end)

    it("runs in linear order without dims, and keeps the shape", function()
      exactly({ { 1, 6 }, { 3, 24 } }, pn.array({ { 1, 2 }, { 3, 4 } }):cumprod())
    end)

    it("starts an exclusive scan from the identity, or raises", function()
      local x = pn.array { 3, 1, 2 }
      exactly({ 0, 3, 4 }, x:cumsum { exclusive = true })
      raises(function() x:accumulate("max", { exclusive = true }) end, "init")
      raises(function() x:cumsum { dims = { 1, 2 } } end, "dims")
    end)

    it("is strictly left to right unless told otherwise #small", function()
      local function smooth(a, b) return 0.75 * a + 0.25 * b end
      local x = pn.range(1.0, 300):reshape { 2, 150 }
      exactly(running(flat(x), { 2, 150 }, { 2 }, smooth), flat(x:accumulate(smooth, { dims = 2 })))
    end)

    it("may write over its input", function()
      local x = pn.range(5000):copy()
      local odd = x:view { 1, -1, step = 2 }
      odd:cumsum { out = odd }
      exactly({ 1, 2, 4, 2500 * 2500, 5000 }, { x[1], x[2], x[3], x[4999], x[5000] })
    end)

    it("finds that its result will not fit before it reads the input", function()
      collectgarbage()
      local limit = pn.configure().memory_limit
      finally(function() pn.configure { memory_limit = limit } end)
      pn.configure { memory_limit = pn.memory().live + 1e6 }
      exactly(0, pn.profile(function() raises(function() pn.range(1e6):cumsum() end, "memory_limit") end).launches)
    end)

    it("carries a state of another type than the elements", function()
      local x = pn.array { { 3, 1, 4 }, { 1, 5, 9 } }
      local function tally(s, v) return { sum = s.sum + v, odd = s.odd + v % 2 } end
      local start = { sum = 0.5, odd = 0 }
      exactly({ { 3.5, 4.5, 8.5 }, { 1.5, 6.5, 15.5 } }, x:accumulate(tally, { init = start, dims = 2 }):field "sum")
      exactly({ { 0, 2, 4 }, { 1, 3, 4 } }, x:accumulate(tally, { init = start, exclusive = true }):field "odd")
      raises(function() x:accumulate(tally, { init = start, associative = true }) end, "two of one type")
    end)

    it("lets a function test a boolean state or element, or add it", function()
      local x = pn.array { 1, 9, 5, 0, 5 }
      local function latch(on, v) return v > 8 or on and v > 2 end
      exactly({ false, true, true, false, false }, x:accumulate(latch, { init = false }))
      local function ever(seen, v) return seen or v > 8 end
      exactly({ false, true, true, true, true }, x:accumulate(ever, { init = false }))
      exactly({ 1, 10, 15, 15, 20 }, x:accumulate(function(a, v) return a + v end, { init = false }))
      exactly({ 0, 1, 2, 0, 1 }, x:gt(2):accumulate(function(n, wet) return wet and n + 1 or 0 end, { init = 0 }))
      local function bit(flag) return flag and 1 or 0 end
      exactly({ 0, 1, 2, 2, 3 }, x:gt(2):accumulate(function(n, wet) return n + bit(wet) end, { init = 0 }))
      exactly({ 0, 1, 2, 2, 3 }, x:gt(2):accumulate(function(n, wet) return n + wet end, { init = 0 }))
    end)

    it("keeps an f32 cumsum within its bound, and repeats its bits", function()
      local n = 1 << 20
      local tenths = pn.full(n, 0.1, { dtype = "f32" })
      local sums = tenths:cumsum()
      local exact = pn.range(n) * tenths[1]
      assert.is_true(((sums - exact) / exact):abs():maximum() <= (1024 + 20) * 2.0 ^ -23)
      assert.is_true(pn.equal(sums, tenths:cumsum()))
    end)

    it("warns once on a GPU when a long line runs serially", function()
      local _, printed = tools.child(tools.environment(setting), function(engine)
        for _ = 1, 2 do engine.range(20000):accumulate(function(a, b) return a + b end) end
      end)
      exactly(setting.gpu and 1 or 0, select(2, printed:gsub("associative", "")))
    end)
  end)
end)
