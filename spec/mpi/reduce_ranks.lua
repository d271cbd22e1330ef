-- Reductions and scans.
local compare = require "spec.mpi.compare"
local each = require "spec.support.each"
local mpi = require "perilune.mpi"
local tools = require "spec.support.tools"

local integers, same, near = compare.integers, compare.same, compare.near
local compose, maps = compare.compose, compare.maps

local SHAPE = { 3, 2, 7 }

local function is_large(v) return v > 7 end
local function minus(a, b) return a * 3 - b end

-- Calls `f` with options for a whole array, and for dimensions that do and do not cross the ranks.
local function each_dims(f)
  for _, dims in ipairs { false, 1, 3, { 1, 2 }, { 2, 3 }, { 1, 2, 3 } } do f { dims = dims or nil } end
end

each(function(pn)
  describe("a reduction", function()
    it("gives one process's answer along any dimensions", function()
      each_dims(function(o)
        same(integers(SHAPE, "i8"), function(x)
          return x:sum(o), (x + 1):prod(o), x:minimum(o), x:maximum(o), x:dot(x, o), x:reduce("xor", o), x:extrema(o)
        end)
        same(integers(SHAPE), function(x)
          return x:count(is_large, o), x:any(is_large, o), x:lt(9):all(o), x:mapreduce(math.abs, "max", o)
        end)
      end)
    end)

    it("gives means, spreads and norms", function()
      each_dims(function(o)
        for _, name in ipairs { "mean", "var", "std", "norm" } do
          near(integers(SHAPE), function(x) return x[name](x, o) end)
        end
      end)
      near(pn.rand(40) + 1e9, function(x) return x:var { corrected = false } end)
      for _, p in ipairs { 0, 1, 3, math.huge } do near(integers(9), function(x) return x:norm { p = p } end) end
      near(pn.full(9, 1e200), function(x) return x:norm() end)
      near(pn.linspace(1e308, 1.7e308, 9), function(x) return x:mean() / x:std() end)
      near(pn.range(9) * 1e-200, function(x) return x:std() * 1e200 end)
      tools.raises(function() mpi.distribute(pn.ones(9)):mean { skipnan = true } end, "mean: ", "no skipnan")
    end)

    it("finds indices in the whole array, and the first of equals", function()
      each_dims(function(o)
        for _, linear in ipairs { false, true } do
          o.linear = linear
          same(integers(SHAPE), function(x)
            return x:findfirst(is_large, o), x:findlast(is_large, o), x:gt(9):findfirst(o), x:argmax(o), x:findmin(o)
          end)
        end
      end)
      same(pn.array { 1, 7, 0 / 0, 9, 0 / 0, -3 }, function(x) return x:argmin(), x:minimum(), x:findmax() end)
    end)

    it("keeps the order of the elements across the ranks", function()
      same(maps(23), function(x) return x:reduce(compose), x:reduce(compose, { init = { 3, 5 } }) end)
      each_dims(function(o) same(maps(SHAPE), function(x) return x:reduce(compose, o) end) end)
    end)

    it("folds from left to right", function()
      each_dims(function(o) same(integers(SHAPE), function(x) return x:fold(minus, 2, o) end) end)
      same(integers(9), function(x) return x:fold(function(s, v) return { s[1] + 1, s[2] * 2 + v } end, { 0, 0.5 }) end)
    end)

    it("uses init once, and takes dtype and out", function()
      same(integers({ 3, 7 }, "u8"), function(x)
        local one, rows = pn.full(1, 100), pn.full({ 3, 1 }, 1000)
        x:sum { out = one, init = one }
        x:sum { dims = 2, out = rows, init = rows }
        return one, rows, x:sum { init = 0.5 }, x:sum { dtype = "u8" }, x:maximum { dims = 1, init = 5 },
          x:sum { dims = 1, init = pn.range(7) }, x:argmax { out = pn.full(1, 0) }, x:gt(9):any()
      end)
      same(pn.zip { n = integers(9), weight = integers(9, "f32") }, function(x) return x:reduce "+" end)
    end)

    it("of nothing is as in one process", function()
      for _, shape in ipairs { { 0, 4 }, { 4, 0 } } do
        same(integers(shape), function(x)
          return x:sum(), x:sum { dims = 1 }, x:prod { dims = 2 }, x:minimum { init = 3 }, x:mean(), x:cumsum()
        end)
        tools.raises(function() mpi.distribute(integers(shape)):minimum() end, "rank 0", "init")
      end
    end)
  end)

  describe("a scan", function()
    it("gives one process's answer, in linear order and along each dimension", function()
      for _, dims in ipairs { false, 1, 3 } do
        for _, exclusive in ipairs { false, true } do
          local o = { dims = dims or nil, exclusive = exclusive }
          local from_five = { dims = o.dims, exclusive = exclusive, init = 5 }
          same(integers(SHAPE, "i16"), function(x)
            return x:cumsum(o), (x + 1):cumprod(from_five), x:accumulate("max", from_five),
              x:accumulate(minus, from_five)
          end)
        end
      end
    end)

    it("keeps the order of the elements across the ranks", function()
      for _, o in ipairs { {}, { associative = true }, { associative = true, dims = 2, init = { 3, 5 } } } do
        same(maps { 2, 11 }, function(x) return x:accumulate(compose, o) end)
      end
    end)

    it("settles its type, and works in place", function()
      same(integers(11), function(x)
        return x:accumulate(function(a, b) return (a + b) / 2 end), x:cumsum { init = 0.5 }, x:gt(4):cumsum(),
          x:cumsum { dtype = "f32" }, x:cumsum { out = x }
      end)
    end)
  end)
end)
