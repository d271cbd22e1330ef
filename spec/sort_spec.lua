local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises
local NAN, INF = 0 / 0, math.huge

local function is_less(a, b)
  if a ~= a or b ~= b then return a == a end
  return a < b or (a == 0 and b == 0 and 1 / a < 1 / b)
end

local function is_greater(a, b) return is_less(b, a) end

-- The stable order of each line of a column-major list, as linear indices.
local function order(values, less, length, stride)
  length, stride = length or #values, stride or 1
  local indices = {}
  for first = 1, #values do
    if (first - 1) // stride % length == 0 then
      local line = list(length, function(k) return first + (k - 1) * stride end)
      table.sort(line, function(i, j)
        return less(values[i], values[j]) or (i < j and not less(values[j], values[i]))
      end)
      for k, index in ipairs(line) do indices[first + (k - 1) * stride] = index end
    end
  end
  return indices
end

local function pick(values, indices)
  return list(#indices, function(k) return values[indices[k]] end)
end

local function same_bytes(a, b) assert.is_true(a:tobytes() == b:tobytes()) end

each(function(pn, setting)
  -- For what no device does in a way of its own, where a GPU would only compile more kernels.
  local function on_cpu(name, body)
    if not setting.gpu then it(name, body) end
  end

  local function scattered(n, modulus)
    return pn.range(n):map(function(k) return k * k * 7919 % modulus - modulus // 2 end):eval()
  end

  -- Checks sort and sortperm of a vector or a matrix against table.sort.
  local function check(x, options, less)
    local values, d = flat(x), options.dims or 1
    local indices = order(values, less or (options.rev and is_greater or is_less), x:size(d),
      d == 2 and x:size(1) or 1)
    exactly(indices, flat(x:sortperm(options)))
    exactly(pick(values, indices), flat(x:sort(options)))
  end

  -- The inputs are made on the device, since an upload misleads Oclgrind's check for unset memory.
  describe("#small sorts", function()
    local function small(options)
      options.block_size, options.switch_below = 32, 1
      return options
    end

    it("take lines of several tiles", function()
      local x = scattered(2 * 1100, 2003):astype("f32"):eval()
      check(x:view { 4, 1500 }, small {})
      check(x:reshape { 1100, 2 }, small { dims = 1, rev = true })
    end)

    it("take many short lines", function()
      local x = scattered(37 * 19, 11):astype("f32"):eval():reshape { 37, 19 }
      check(x, small { dims = 1 })
      check(x, small { dims = 2, rev = true })
    end)

    it("merge by a comparison", function()
      local function by_low_bits(a, b) return a & 15 < b & 15 end
      check(scattered(150 * 2, 101):reshape { 150, 2 }, small { dims = 1, lt = by_low_bits }, by_low_bits)
    end)
  end)

  describe("sorting numbers", function()
    -- On a GPU only the width of a type makes a new kernel.
    for _, dtype in ipairs(setting.gpu and { "i8", "f32", "f64", "i64" } or tools.DTYPES) do
      it("orders the whole range of " .. dtype, function()
        local size = #pn.zeros(1, { dtype = dtype }):tobytes()
        math.randomseed(size)
        local bytes = list(4500 * size, function()
          return string.char(math.random(0, dtype == "bool" and 1 or 255))
        end)
        local x = pn.frombytes(table.concat(bytes), dtype, 4500)
        local less = ({ u64 = math.ult, bool = function(a, b) return b and not a end })[dtype]
        check(x, {}, less)
        check(x, { rev = true }, function(a, b) return (less or is_less)(b, a) end)
        check(x:view { 2, 30 }, {}, less)
      end)
    end

    it("keeps the order and the bits of NaNs", function()
      for _, n in ipairs { 20, 700, setting.gpu and 5000 or 300000 } do
        local numbers, nans, all = {}, {}, {}
        for k = 1, n do
          local bits = k % 3 == 0 and 0x3F800000 or (k % 2 << 31 | 0x7FC00000 + k * 7919 % 4001)
          all[k] = ("<I4"):pack(bits)
          table.insert(k % 3 == 0 and numbers or nans, all[k])
        end
        local x = pn.frombytes(table.concat(all), "f32", n)
        assert.is_true(x:sort():tobytes() == table.concat(numbers) .. table.concat(nans))
        assert.is_true(x:sort { rev = true }:tobytes() == table.concat(nans) .. table.concat(numbers))
      end
    end)

    it("works in place, sparing its neighbours and the values made before", function()
      for _, dtype in ipairs { "i8", "f32" } do
        local x = scattered(5000, 199):astype(dtype):eval()
        local values, before, part = flat(x), x:astype(dtype), x:view { 3, 4990 }
        local sorted = flat(part:sort())
        assert.equal(part, part:sort { out = part })
        exactly(values, before)
        exactly(table.move(sorted, 1, #sorted, 3, values), x)
      end
    end)

    on_cpu("writes to an out that overlaps its input, or is of another type", function()
      local x, wide = pn.array { 5, 3, 9, 1, 0 }, pn.zeros(5)
      x:sortperm { out = wide }
      x:view { 1, 4 }:sort { out = x:view { 2, 5 } }
      exactly({ 5.0, 4.0, 2.0, 1.0, 3.0 }, wide)
      exactly({ 5, 1, 3, 5, 9 }, x)
    end)

    it("takes one spare copy, and stays on the device", function()
      local n = setting.gpu and 50000 or 500000
      local x = pn.rand(n, { dtype = "f32", seed = 1 }):eval()
      local fresh = pn.profile(function() return x:sort() end)
      local in_place = pn.profile(function() x:sort { out = x } end)
      assert.is_true(fresh.bytes < 2.7 * 4 * n and in_place.bytes < (setting.gpu and 2.7 or 1.7) * 4 * n)
      exactly({ 0, 0, 0 }, { fresh.syncs, fresh.downloads, fresh.uploads })
    end)

    it("does many short lines in one launch", function()
      local x = scattered(10 * 500, 101):reshape { 10, 500 }
      assert.equal(1, pn.profile(function() return x:sort { dims = 1 } end).launches)
    end)

    it("takes empty arrays, and dimensions past the last", function()
      local none = pn.zeros { 3, 0 }
      exactly({ 3, 0 }, none:sort { dims = 1 }:shape())
      exactly({ 3, 0 }, none:sortperm { dims = 2 }:shape())
      exactly({ 3, 0 }, none:sort { dims = 2, out = none }:shape())
      exactly({ 1, 2, 3 }, pn.array { 7, 5, 6 }:sortperm { dims = 3 })
      exactly(4, pn.full({}, 4):sort())
    end)

    if setting.gpu then
      it("gives each block several tiles of a long line", function()
        local x = scattered(70001, 1000003):astype("f32"):eval()
        check(x, { block_size = 32 })
      end)
    end
  end)

  -- Lines longer than one worker sorts are cut into buckets, and large buckets are cut again.
  if setting.name == "always" then
    describe("sorting long lines", function()
      local N = 300001

      -- Indices are right if they are in range, and order the pairs of a key and an index strictly.
      local function check_long(x, rev)
        local indices, sorted = x:sortperm { rev = rev }, x:sort { rev = rev }
        local gathered = pn.map(indices, function(i) return x[i] end, { dtype = x:dtype() })
        same_bytes(gathered, sorted)
        assert.is_true(pn.zip(gathered, rev and -indices or indices):issorted { rev = rev })
        assert.is_false(indices:view { 2, -1 }:eq(indices:view { 1, -2 }):any())
      end

      local SPREADS = {
        even = function(u) return u * 30000 end,
        equal = function() return 7 end,
        few = function(u) return u * 5 // 1 * 1000 end,
        rising = function(_, k) return k end,
        falling = function(_, k) return -k end,
        clustered = function(u, k) return k % 1000 == 0 and 1e300 or k % 2 * 1e9 + u end,
        special = function(u, k) return k % 2 == 0 and NAN or k % 7 == 0 and -INF or (u // 0.1 - 5) * -1 end,
        missing = function(u, k) return k % 9999 == 0 and -NAN or 1 / (u // 0.001) end,
      }

      for name, spread in pairs(SPREADS) do
        it("whose keys are " .. name, function()
          local x = pn.map(pn.rand(N, { seed = 2 }), pn.range(N), spread):eval()
          for _, dtype in ipairs { "f64", "f32", "i32", "i16" } do
            check_long(x:astype(dtype):eval(), false)
            check_long(x:astype(dtype):eval(), true)
          end
        end)
      end

      it("gives the same for each line, in place and with any threads", function()
        local x, threads = pn.randn({ N, 2 }, { seed = 3 }):eval(), pn.configure().threads
        local second, indices = x:view({}, 2):sort(), x:view({}, 2):sortperm()
        finally(function() pn.configure { threads = threads } end)
        pn.configure { threads = 5 }
        same_bytes(indices + N, x:sortperm { dims = 1, switch_below = 10 * N }:view({}, 2))
        same_bytes(second, x:sort { dims = 1, out = x }:view({}, 2))
      end)
    end)
  end

  describe("sorting with functions and tuples", function()
    it("merges along a second dimension, in reverse", function()
      local function by_tens(a, b) return a // 10 < b // 10 end
      check(scattered(3 * 700, 1009):reshape { 3, 700 }, { dims = 2, lt = by_tens, rev = true },
        function(a, b) return by_tens(b, a) end)
    end)

    on_cpu("orders by a key of several values", function()
      local x = pn.array { 31, 12, 22, 11, 21 }
      exactly({ 11, 21, 31, 12, 22 }, x:sort { by = function(v) return v % 10, v // 10 end })
    end)

    on_cpu("needs a function for named fields", function()
      local people = pn.zip { age = pn.array { 40, 7, 19 }, id = pn.range(3) }
      raises(function() people:sort() end, "sort", "named fields", "by")
      exactly({ 2, 3, 1 }, people:sort { lt = function(a, b) return a.age < b.age end }:field "id")
    end)

    it("loses nothing to an order that NaNs break", function()
      local function plain(a, b) return a < b end
      local outcomes = {}
      for _, n in ipairs { 7, 3000 } do
        local x = pn.array(list(n, function(k) return k % 5 == 0 and NAN or k * 7919.0 % 1009 end))
        local values = flat(x)
        local ok, message = pcall(x.sort, x, { lt = plain, out = x })
        exactly(pick(values, order(values, is_less)), x:sort())
        if not ok then
          tools.contains(message, "invalid order function")
          exactly(values, x)
        end
        outcomes[#outcomes + 1] = ok
      end
      exactly({ true, false }, outcomes)
    end)

    it("passes on an error in lt", function()
      local x = pn.array { 4, 0, 2 }
      raises(function() x:sort { lt = function(a, b) return 8 // a < 8 // b end, out = x } end, "sort_spec.lua")
      exactly({ 4, 0, 2 }, x)
    end)

    on_cpu("carries values along each line of keys", function()
      local keys, values = pn.sort_by_key(pn.array { { 2, 1, 2 }, { 9, 8, 7 } }, pn.indices { 2, 3 }, { dims = 2 })
      exactly({ { 1, 2, 2 }, { 7, 8, 9 } }, keys)
      exactly({ { { 1, 2 }, { 1, 1 }, { 1, 3 } }, { { 2, 3 }, { 2, 2 }, { 2, 1 } } }, values)
    end)
  end)

  describe("searching", function()
    it("finds both ends of every run, at every length", function()
      local probes = pn.range(-1, 6):copy()
      for n = 0, 12 do
        local values = list(n, function(k) return k * 2 // 5 end)
        local x = pn.array(values, { dtype = "i64" })
        local function below(v)
          local count = 0
          while count < n and values[count + 1] < v do count = count + 1 end
          return count
        end
        exactly(list(8, function(k) return below(k - 2) + 1 end), x:searchsortedfirst(probes))
        exactly(list(8, function(k) return below(k - 1) end), x:searchsortedlast(probes))
      end
    end)

    on_cpu("gives by both sides, and gives lt its own types", function()
      local x = pn.array { -9, 5, -5, 2 }
      local options = { by = math.abs, lt = function(a, b) return a < b end, rev = true }
      exactly({ 2, 3 }, { x:searchsortedfirst(-5.5, options), x:searchsortedlast(-4.5, options) })
    end)

    on_cpu("reads a Lua number as a comparison does", function()
      assert.equal(2, pn.array({ 0, 0.1, 1 }, { dtype = "f32" }):searchsortedlast(0.1))
      assert.equal(3, pn.array { 1, 2, -1 }:astype("u64"):searchsortedfirst(-1))
    end)

    on_cpu("looks for a tuple", function()
      local x = pn.zip(pn.array { 1, 1, 2 }, pn.array { 4, 6, 0 })
      assert.equal(2, x:searchsortedfirst { 1, 5 })
    end)

    on_cpu("gives a value that later writes leave alone", function()
      local x = pn.array { 1, 3, 5 }
      local found = x:searchsortedlast(pn.array { 4, 0 })
      x[1] = -7
      exactly({ 2, 0 }, found)
    end)

    it("tells whether each line is sorted", function()
      local x = pn.array { { 1, 9 }, { 2, 1 } }
      exactly({ false, false, true }, list(3, function(d) return x:issorted { dims = d } end))
      assert.is_true(x:sort { dims = 2 }:issorted { dims = 2 })
    end)
  end)

  on_cpu("sorts many short lines of any length, a few with NaNs", function()
    for length = 1, 129 do
      local x = pn.randn({ length, 70 }, { seed = length }):eval()
      x[#x // 2] = NAN
      for _, keys in ipairs { x, x:astype "f32", (x * 50):astype "i16" } do
        local options = { dims = 1, rev = length % 2 == 0 }
        same_bytes(keys[keys:sortperm(options)], keys:sort(options))
      end
    end
  end)

  describe("order statistics", function()
    on_cpu("rank NaN above everything in topk", function()
      local values, indices = pn.array { 1.0, NAN, INF }:topk(2)
      exactly({ { NAN, INF }, { 2, 3 } }, { flat(values), flat(indices) })
      exactly({ 0 }, pn.range(3):topk(0):shape())
    end)

    it("take several dimensions, and keep f32", function()
      local x = pn.range(24):reshape { 2, 3, 4 }:astype "f32"
      local medians = x:median { dims = { 1, 3 } }
      exactly({ "f32", { 1, 3, 1 }, { 10.5, 12.5, 14.5 } }, { medians:dtype(), medians:shape(), flat(medians) })
      exactly({ 1, 0 }, pn.zeros { 2, 0 }:median { dims = 1 }:shape())
    end)

    it("lay several quantiles along the dimension, in the order asked", function()
      local x = pn.range(30):reshape { 2, 5, 3 }:astype "f32"
      local along = x:quantile({ 1, 0.125 }, { dims = 2 })
      exactly({ 2, 2, 3 }, along:shape())
      exactly({ 19.0, 20.0, 12.0, 13.0 }, flat(along:view({}, {}, 2)))
      exactly({ 30.0, 1.0, 15.5 }, flat(x:quantile(pn.array { 1, 0, 0.5 })))
      exactly({ { 0 }, { 2, 5, 3, 2 } }, { x:quantile {}:shape(), x:quantile({ 0, 1 }, { dims = 4 }):shape() })
    end)

    it("leave out NaNs when asked", function()
      local x = pn.array({ { NAN, NAN, 4 }, { 3, NAN, 1 }, { 1, NAN, 9 } }, { dtype = "f32" })
      exactly({ NAN, NAN, 4.0 }, flat(x:median { dims = 1 }))
      exactly({ 2.0, NAN, 4.0 }, flat(x:median { dims = 1, skipnan = true }))
      exactly({ 1.0, 9.0 }, flat(x:quantile({ 0, 1 }, { skipnan = true })))
      exactly(NAN, x:view({ 1, 0 }, 1):median { skipnan = true })
    end)

    on_cpu("select what a whole sort would give, however the keys are spread", function()
      for _, n in ipairs { 33, 257, 4097, (1 << 19) + 1 } do
        local noise = pn.randn(n, { seed = n }):eval()
        local spreads = {
          noise, noise:astype "f32", (noise * 9):exp(), (noise * 3):astype "i8", (noise * 1e6):astype "i32",
          pn.where(noise:gt(2), 1e300, noise * 1e-9 + 1), pn.where(noise:gt(0), 7, noise), pn.ones(n),
          pn.where(noise:gt(1), NAN, noise),
        }
        for _, x in ipairs(spreads) do
          local numbers = x[x:eq(x)]:sort()
          local ranks = { 1, 2, #numbers // 3, #numbers // 2, #numbers }
          local p = list(#ranks, function(k) return (ranks[k] - 1) / (#numbers - 1) end)
          local got = x:quantile(p, { skipnan = true })
          assert.is_true(pn.isapprox(numbers[pn.array(ranks)]:astype(got:dtype()), got))
          for _, k in ipairs { 3, n // 2 } do
            same_bytes(x:sortperm { rev = true }:view { 1, k }, select(2, x:topk(k)))
            same_bytes(x:sortperm():view { 1, k }, select(2, x:topk(k, { smallest = true })))
          end
          if #numbers < n then exactly(NAN, x:median())
          else exactly(numbers[n // 2 + 1] + 0.0, x:median()) end
        end
      end
    end)

    on_cpu("neither overflow nor make NaN of an infinity", function()
      exactly(1.5e308, pn.array { 1.4e308, 1.6e308 }:median())
      exactly(-2.0 ^ 1022, pn.array { -2.0 ^ 1023, 2.0 ^ 1023 }:quantile(0.25))
      exactly({ 1.0, INF, INF }, list(3, function(k) return pn.array { 1, INF }:quantile((k - 1) / 2) end))
    end)
  end)

  on_cpu("sorting names what is wrong with its arguments", function()
    local x, grid = pn.array { 2, 1 }, pn.zeros { 2, 3 }
    raises(function() grid:sort() end, "sort", "2x3", "dims = 1")
    raises(function() x:sort { by = "abs" } end, "by must be a function")
    raises(function() x:sortperm { lt = function(a, b) return a - b end } end, "lt must return a boolean")
    raises(function() pn.range(2):sort { out = pn.range(2) } end, "read-only")
    raises(function() pn.sort_by_key(x, pn.range(3)) end, "sort_by_key", "values have shape 3")
    raises(function() grid:searchsortedfirst(1) end, "needs a vector")
    raises(function() x:searchsortedlast() end, "needs a value")
    raises(function() x:searchsortedlast { 1, 2 } end, "cannot compare")
    raises(function() x:topk(3) end, "topk", "from 0 to the length, 2")
    raises(function() x:quantile(NAN) end, "from 0 to 1")
    raises(function() x:quantile { 0.5, 2 } end, "from 0 to 1")
    raises(function() x:quantile { "half" } end, "each p")
    raises(function() x:quantile(grid) end, "list or vector")
    raises(function() pn.zeros(0):median() end, "median", "empty")
    raises(function() pn.zip(x, x):median() end, "field")
  end)
end)
