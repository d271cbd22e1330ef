local each = require "spec.support.each"
local lines = require "spec.support.lines"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises
local add, affine, compose = lines.add, lines.affine, lines.compose
local nan, huge = 0 / 0, math.huge

each(function(pn, setting)
  local function maps(shape, n) return pn.range(n):map(affine):copy():reshape(shape) end
  local function mixed(n) return (pn.range(n) * 7919 % 1013 - 500):copy() end

  describe("reduce", function()
    it("keeps order and applies init once, at the edges of a block #small", function()
      local B = 8
      for _, n in ipairs { 0, 1, B - 1, B, B + 1, B * B + 1, 4 * B * B + 1, 1031 } do
        local want = lines.fold(list(n, affine), { n }, { 1 }, compose, { 3, 5 })[1] or { 3, 5 }
        exactly(want, maps(n, n):reduce(compose, { init = { 3, 5 }, block_size = B }))
        exactly(n * (n + 1) // 2 + 7, pn.range(n):copy():sum { init = 7, block_size = B })
      end
    end)

    it("does so at the edges of the default blocks", function()
      for _, n in ipairs { 63, 64, 65, 255, 256, 257, 2047, 2048, 2049, 16385, 256 * 256 + 1 } do
        local want = lines.fold(list(n, affine), { n }, { 1 }, compose, { 3, 5 })[1]
        exactly(want, maps(n, n):reduce(compose, { init = { 3, 5 } }))
        exactly(n * (n + 1) // 2 + 7, pn.range(n):copy():sum { init = 7 })
      end
    end)

    local function check_dims(shape, choices, options)
      local n = shape[1] * shape[2] * shape[3]
      local x, numbers = maps(shape, n), mixed(n):reshape(shape)
      local data, plain = list(n, affine), flat(numbers)
      for _, dims in ipairs(choices) do
        options.dims = dims
        exactly(lines.fold(data, shape, dims, compose), flat(x:reduce(compose, options)))
        exactly(lines.fold(plain, shape, dims, add), flat(numbers:sum(options)))
      end
    end

    it("goes along any dimensions #small", function()
      check_dims({ 3, 70, 5 }, { { 1 }, { 2 }, { 3 }, { 2, 1 }, { 1, 3 } }, { block_size = 8 })
    end)

    it("goes along dimensions of every proportion", function()
      local shapes = { { 2, 9001, 2 }, { 10, 7013, 1 }, { 1100, 3, 7 }, { 130, 300, 1 }, { 1, 1, 1 }, { 2500, 2, 3 } }
      for _, shape in ipairs(shapes) do
        check_dims(shape, { { 1 }, { 2 }, { 3 }, { 2, 3 } }, {})
      end
    end)

    it("takes views, values and sources alike", function()
      local view = mixed(40 * 70):reshape({ 40, 70 }):view({ 38, 2, step = -3 }, {}):transpose()
      for _, x in ipairs { view, view * 2, pn.eachindex(view) } do
        exactly(lines.fold(flat(x), x:shape(), { 2 }, add), flat(x:sum { dims = 2 }))
      end
    end)

    it("keeps reduced dimensions, and copes with empty ones", function()
      local x = pn.zeros({ 0, 3 }, { dtype = "i64" })
      exactly({ { 1, 1, 1 } }, x:prod { dims = 1 })
      exactly({ 0, 1 }, x:maximum({ dims = 2 }):shape())
      exactly({ { 4, 4, 4 } }, x:maximum { dims = 1, init = 4 })
      exactly({ { 1, 2 } }, pn.array({ { 1, 2 } }):sum { dims = 3 })
      exactly({ -1, 0, true, false }, { x:reduce "&", x:reduce "xor", x:gt(0):all(), x:gt(0):any() })
    end)

    it("widens integers, and promotes with init and with what op returns", function()
      local bytes = pn.array({ 200, 100 }, { dtype = "u8" })
      exactly({ 300, 44, 300.5 }, { bytes:sum(), bytes:sum { dtype = "u8" }, bytes:sum { init = 0.5 } })
      exactly("u8", bytes:maximum({ dims = 1 }):dtype())
      exactly(150.0, bytes:reduce(function(a, b) return (a + b) / 2 end))
      exactly("f32", pn.ones(2, { dtype = "f32" }):sum({ dims = 1, init = 0.5 }):dtype())
    end)

    it("compares an init of the other signedness exactly", function()
      local function typed(dtype, v) return pn.array({ v }, { dtype = dtype }) end
      exactly(5, typed("u8", 5):maximum { init = typed("i8", -1) })
      exactly(-1, typed("i8", -1):reduce("min", { init = typed("u32", 5) }))
      raises(function() typed("i8", -1):minimum { init = typed("u64", 5) } end, "astype")
    end)

    it("counts the old contents of out only when it is also init", function()
      local x, out = pn.array { { 1, 2 }, { 3, 4 } }, pn.array { 10, 20 }
      assert.equal(out, x:sum { dims = 2, init = out, out = out })
      exactly({ 13, 27 }, out)
      local before = out + 0
      x:sum { dims = 2, out = out }
      x:sum { out = out:view { 2, 2 } }
      exactly({ { 3, 10 }, { 13, 27 } }, { flat(out), flat(before) })
    end)

    it("does not stall at 2^24 in f32", function()
      local n = (1 << 24) + (1 << 20)
      local ones = pn.range(n):gt(0):astype "f32"
      exactly(n + 0.0, ones:sum())
      exactly({ n / 2, n / 2 }, flat(ones:reshape({ 2, -1 }):sum { dims = 2 }))
    end)

    it("gives the same bits whether or not its input is stored", function()
      local function wave() return (pn.range(30000) * 0.37):reshape { 100, 300 } end
      local stored = wave():copy()
      exactly(stored:sum(), wave():sum())
      for dims = 1, 2 do exactly(flat(stored:sum { dims = dims }), flat(wave():sum { dims = dims })) end
    end)

    it("does so where rows are joined as they are computed", function()
      for _, shape in ipairs { { 10, 3001, 2 }, { 301, 131, 1 }, { 1100, 263, 1 }, { 37, 9, 150 } } do
        local x, weights = pn.rand(shape, { seed = 1 }):eval(), pn.rand({ 1, shape[2] }, { seed = 2 }):eval()
        local function core() return x:view({ 2, -1 }, {}, {}) end
        for _, lazy in ipairs { function() return x * 0.37 end, function() return core() * weights end } do
          for dims = 2, 3 do
            assert.is_true(pn.equal(lazy():copy():sum { dims = dims }, lazy():sum { dims = dims }))
          end
        end
      end
    end)

    it("compiles nothing for a new size, and takes one launch for a small one", function()
      local function sums(rows, columns)
        local x = pn.ones { rows, columns }
        return function() return x:sum(), x:sum { dims = 1 }, x:sum { dims = 2 } end
      end
      sums(50, 700)()
      for _, work in ipairs { sums(30, 40000), sums(40000, 30) } do exactly(0, pn.profile(work).compiles) end
      exactly(3, pn.profile(sums(100, 10)).launches)
    end)

    it("is steered by block_size", function()
      local x = pn.range(40000):copy()
      local function launches(options) return pn.profile(function() x:sum(options) end).launches end
      assert.is_true(launches { block_size = 4 } > launches {})
    end)

    it("raises at the line of op, and leaves out alone", function()
      local out = pn.array { 9 }
      local function divide(a, b) return a // b end
      raises(function() pn.zeros(300, { dtype = "i64" }):reduce(divide, { out = out }) end, "reduce_spec.lua:", "zero")
      exactly({ 9 }, out)
    end)

    it("names what is wrong", function()
      local x = pn.ones { 2, 3 }
      assert.matches("count from 1$", raises(function() x:sum { dims = 0 } end, "sum", "dims"))
      raises(function() x:sum { dims = 9 } end, "at most 8 dimensions")
      raises(function() x:sum { dims = { 1, 1 } } end, "twice")
      raises(function() x:sum { dims = 1.5 } end, "integer")
      raises(function() x:sum { dims = 1, out = pn.zeros(2) } end, "out has shape")
      raises(function() pn.range(1e18):sum { out = pn.zeros(2) } end, "out has shape")
      raises(function() x:sum { dims = 1, init = pn.zeros(2) } end, "init has shape")
      raises(function() pn.zeros(0):minimum() end, "empty", "init")
      raises(function() x:reduce "-" end, "op must be")
      raises(function() x:reduce "&" end, "float")
      raises(function() x:reduce(function(a, b) return { a, b } end) end, "never settles")
      raises(function() x:reduce(function(a, b) return a < b end) end, "never settles")
      raises(function() x:count() end, "bool")
    end)
  end)

  describe("fold", function()
    it("goes from the left, with an accumulator of its own type #small", function()
      local function tally(t, v) return { n = t.n + 1, mix = t.mix * 3 - v } end
      local x, start = mixed(3 * 50):reshape { 3, 50 }, { n = 0, mix = 1 }
      exactly(lines.fold(flat(x), { 150 }, { 1 }, tally, start)[1], x:fold(tally, start))
      for d = 1, 2 do
        exactly(lines.fold(flat(x), { 3, 50 }, { d }, tally, start), flat(x:fold(tally, start, { dims = d })))
      end
    end)

    it("carries on along a long lazy line", function()
      local function step(a, v) return a * 31 + v end
      exactly(lines.fold(list(9001, math.abs), { 9001 }, { 1 }, step, 2)[1], pn.range(9001):fold(step, 2))
    end)
  end)

  describe("statistics", function()
    it("has a variance that survives a large mean", function()
      local x = pn.array { 4, 7, 13, 16 } + 1e9
      exactly({ 1e9 + 10, 30.0, 22.5 }, { x:mean(), x:var(), x:var { corrected = false } })
      exactly({ { 1.0 }, { 2.0 } }, pn.array({ { 1, 2, 3 }, { 2, 4, 6 } }):std { dims = 2 })
      exactly({ nan, nan, nan }, { pn.zeros(0):mean(), pn.zeros(0):var(), pn.ones(1):var() })
    end)

    it("has norms that neither overflow nor underflow", function()
      for _, scale in ipairs { 1, 2.0 ^ 700, 2.0 ^ -700 } do
        exactly(5.0 * scale, pn.array({ 3.0 * scale, -4.0 * scale }):norm())
      end
      local x = pn.array { 3.0, -4.0, 0.0 }
      exactly({ 7.0, 4.0, 2.0, 0.0 }, { x:norm { p = 1 }, x:norm { p = huge }, x:norm { p = 0 }, pn.zeros(0):norm() })
      assert.near(91 ^ (1 / 3), (x * 1e200):norm { p = 3 } / 1e200, 1e-12)
    end)

    it("widens the terms of dot, and wants equal shapes", function()
      local x = pn.array({ 100, 100 }, { dtype = "i8" })
      exactly(20000, x:dot(x))
      raises(function() x:dot(pn.ones(1)) end, "shapes")
    end)
  end)

  describe("searches", function()
    it("pick the first of equals, with NaN winning #small", function()
      local x = pn.zeros(700)
      x[300], x[650], x[20], x[21] = 5, 5, -1, -1
      exactly({ 5.0, 300 }, { x:findmax { block_size = 8 } })
      exactly(20, x:argmin())
      exactly({ -1.0, 5.0 }, { x:extrema() })
      x[500], x[600] = nan, nan
      exactly({ 500, 500 }, { x:argmax(), x:argmin() })
    end)

    it("give positions along one dimension, or linear indices", function()
      local x = pn.array { { 1, 9, 9 }, { 7, 2, 7 } }
      exactly({ { 2 }, { 1 } }, x:argmax { dims = 2 })
      exactly({ { 3 }, { 2 } }, x:argmax { dims = 2, linear = true })
      exactly({ { 0, 1, 1 } }, x:gt(8):findfirst { dims = 1 })
      exactly({ 3, 5 }, { x:gt(8):findfirst(), x:gt(8):findlast() })
      assert.is_nil(x:gt(9):findfirst())
    end)

    it("stop early", function()
      local endless = pn.range(1e18)
      exactly({ true, false, 100001 }, { endless:gt(1e5):any(), endless:gt(1):all(), endless:gt(1e5):findfirst() })
      exactly(1000000000000000000, endless:gt(1):findlast())
    end)

    it("tell triangular matrices", function()
      local x = pn.array { { 1, 2, 0 }, { 0, 3, 4 } }
      exactly({ true, false, false, true }, { x:istriu(), x:istriu(1), x:istril(), x:istril(1) })
    end)
  end)

  if setting.name == "always" then
    it("indexes past 2^32", function()
      local n = (1 << 32) + 5
      exactly(n, pn.range(n):argmax())
      exactly({ 65537 * 65537 * 32769, 65537 * 65537 * 32769 }, pn.indices({ 65537, 65537 }):sum())
    end)

    it("gives the same bits on any number of threads, interpreted or compiled", function()
      local x = pn.randn({ 300, 1001 }, { dtype = "f32", seed = 1 })
      local function results()
        local bytes = { x:sum(), x:reduce(add), x:cumsum():tobytes() }
        for dims = 1, 2 do
          bytes[#bytes + 1] = x:sum({ dims = dims }):tobytes() .. x:cumsum({ dims = dims }):tobytes()
          bytes[#bytes + 1] = x:reduce(add, { dims = dims }):tobytes()
        end
        return bytes
      end
      local threads, want = pn.configure().threads, results()
      finally(function() pn.configure { threads = threads } end)
      for _, choice in ipairs { { threads = 1 }, { threads = 2 }, { threads = 7 }, { jit = "never" } } do
        pn.configure(choice)
        assert.is_true(pcall(exactly, want, results()))
      end
    end)
  end
end)
