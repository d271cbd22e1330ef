local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises

-- n scattered integers in 1..m.
local function scattered(n, m)
  return list(n, function(i) return i * i * 48271 % 2147483647 % m + 1 end)
end

local function kept(items, test)
  local values, indices = {}, {}
  for i, v in ipairs(items) do
    if test(v, i) then values[#values + 1], indices[#indices + 1] = v, i end
  end
  return values, indices
end

each(function(pn, setting)
  local function integers(t, dtype) return pn.array(t, { dtype = dtype or "i64" }) end
  local function grid() return pn.range(12):reshape({ 3, 4 }):copy() end

  -- Keeps the elements above `limit`.
  local function check_sieve(data, limit, options)
    local x = integers(data)
    local function above(v) return v > limit end
    local values, indices = kept(data, above)
    exactly(values, x:filter(above, options))
    exactly(indices, x:findall(above, options))
  end

  describe("a sieve", function()
    it("keeps order across tiles #small", function()
      for _, n in ipairs { 0, 1, 31, 32, 33, 300 } do
        check_sieve(scattered(n, 10), 5, { block_size = 2 })
      end
      check_sieve(scattered(1100, 10), 5, { block_size = 32 })
      check_sieve(scattered(1100, 10), 5, { block_size = 64 })
    end)

    it("keeps all, few or none of many", function()
      local data = scattered(40001, 1000)
      for _, limit in ipairs { 0, 500, 999, 1000 } do check_sieve(data, limit) end
      check_sieve(data, 500, { block_size = 32, switch_below = 0 })
    end)

    it("packs scalars of every width, and wide tuples", function()
      local data = scattered(3000, 100)
      local x = integers(data)
      local function tuple(v) return { v % 2 == 0, v, v, v, v } end
      local mixed = x:map(tuple, { dtype = { "bool", "i8", "u16", "f32", "i64" } }):eval()
      exactly(kept(mixed:totable(), function(v) return v[5] > 40 end), mixed[x:gt(40)])
      local wide = pn.zip(mixed, mixed):eval()
      exactly(kept(wide:totable(), function(v) return v[2][5] > 40 end), wide[x:gt(40)])
    end)

    if not setting.gpu then
      it("packs every width at every density", function()
        local data = scattered(5000, 127)
        local values, indices = kept(data, function(v, i) return v > i // 30 - 20 end)
        local mask = integers(data):gt(pn.range(#data) // 30 - 20):eval()
        exactly(indices, mask:findall())
        for _, dtype in ipairs { "u8", "i16", "i32", "i64" } do exactly(values, integers(data, dtype)[mask]) end
      end)
    end

    it("reads views that start off a vector's edge, and 0-d arrays", function()
      local data = scattered(1001, 10)
      local part = integers(data):view { 2, -1 }
      table.remove(data, 1)
      exactly(kept(data, function(v) return v > 5 end), part[part:gt(5)])
      exactly({ 1 }, pn.full({}, true):findall())
    end)

    it("stores no indices, and of a mask at most its bits", function()
      local n = 1 << 16
      local x = integers(scattered(n, 10))
      local report = pn.profile(function() return x[x:gt(0)] end)
      assert.is_true(report.bytes < 8 * n + n // 4)
      assert.equal(setting.gpu and 1 or 0, report.syncs)
    end)

    it("needs room only for what it keeps", function()
      local limit = pn.configure().memory_limit
      finally(function() pn.configure { memory_limit = limit } end)
      pn.configure { memory_limit = pn.memory(setting.device).live + 100000 }
      local found = pn.range(100000):findall(function(v) return v % 40000 == 1 end)
      exactly({ 1, 40001, 80001 }, found)
    end)

    it("takes a costly predicate, and passes on its error", function()
      local function prime(v)
        if v < 2 then error "too small" end
        for d = 2, v - 1 do
          if v % d == 0 then return false end
        end
        return true
      end
      exactly({ 2, 3, 5, 7, 11 }, pn.range(2, 12):filter(prime))
      raises(function() pn.range(12):filter(prime) end, "select_spec.lua", "too small")
      raises(function() return (6 // integers { 1, 0 }):gt(0):findall() end, "division by zero")
    end)

    it("gives an array that can be written to", function()
      local x = integers { 1, 9, 8, 2 }
      local y = x[x:gt(5)]
      local doubled = y * 2
      y:assign(y:reverse())
      exactly({ { 8, 9 }, { 18, 16 } }, { flat(y), flat(doubled) })
    end)
  end)

  describe("a gather", function()
    it("mixes vectors, masks, slices and integers", function()
      local x = pn.range(24):reshape({ 2, 3, 4 }):copy()
      exactly({ { 24, 12 }, { 20, 8 } }, x[{ -1, integers { 3, 1 }, { 4, 1, step = -2 } }])
      local mask = pn.array { false, true, false, true }
      exactly({ { 9, 21 }, { 10, 22 } }, x[{ {}, 2, mask }])
    end)

    it("takes linear indices through any view, and tuples", function()
      exactly({ 4, 2, 12 }, grid():transpose()[integers { 2, 5, 12 }])
      exactly({ { 2, 2 }, { 1, 1 } }, pn.indices({ 3, 4 })[integers { 5, 1 }])
    end)

    it("fuses into a reduction, and reads a source that cannot be stored", function()
      local x, indices = grid(), integers(scattered(5000, 12))
      local report = pn.profile(function() assert.equal(indices:sum(), x[indices]:sum()) end)
      assert.is_true(report.bytes < 5000)
      exactly({ 1 << 40, 3 }, pn.range(1 << 40)[integers { 1 << 40, 3 }])
    end)

    it("of a few elements makes no later write copy the array", function()
      local x, indices = pn.zeros(10000, { dtype = "i64" }), integers { 7, 9000 }
      local report = pn.profile(function() x[indices] = x[indices] + 1 end)
      assert.is_true(report.bytes < 1000)
      exactly({ 1, 1 }, x[indices])
    end)

    it("says what is wrong with a key", function()
      local x = grid()
      raises(function() return flat(x[integers { 13 }]) end, "out of range", "1..12")
      raises(function() return flat(pn.zeros(0)[integers { 1 }]) end, "out of range")
      raises(function() return x[pn.array { 1.0 }] end, "must be integers", "astype")
      raises(function() return x[{ x, {} }] end, "must be a vector", "3x4")
      raises(function() return x[pn.array { true }] end, "mask has shape 1", "3x4")
      raises(function() return x[{ {}, pn.array { true } }] end, "dimension 2 has size 4")
      raises(function() return x:view(integers { 1 }, {}) end, "takes no index array")
      raises(function() return x:filter(x:gt(1)) end, "x[mask]")
    end)
  end)

  describe("an assignment", function()
    it("goes through a view to its parent #small", function()
      local x = grid()
      x:transpose()[integers { 2, 5 }] = integers { -1, -2 }
      x:view({}, 4)[pn.array { true, false, true }] = 0
      exactly({ 1, -2, 3, -1, 5, 6, 7, 8, 9, 0, 11, 0 }, flat(x))
    end)

    it("reads a mask and values that overlap the array as they were", function()
      local x = integers { 1, 2, 3, 4 }
      local before = x + 0
      x[pn.mapped(x:view { -1, 1, step = -1 }, function(v) return v > 1 end)] = x:view { 2, 4 }
      exactly({ { 2, 3, 4, 4 }, { 1, 2, 3, 4 } }, { flat(x), flat(before) })
      x[x:gt(2)] = x:view { 1, 1 }
      exactly({ 2, 2, 2, 2 }, x)
    end)

    it("takes all fields of a tuple from one value", function()
      local n = 40000
      local x = pn.zeros(3, { dtype = { "i64", "i64" } })
      x[integers(scattered(n, 3))] = pn.zip(pn.range(n), pn.range(-1, -n, -1))
      for _, pair in ipairs(x:totable()) do
        assert.is_true(pair[1] > 0 and pair[1] == -pair[2])
      end
    end)

    it("writes nothing if an index or a value is at fault", function()
      local x = grid()
      raises(function() x[{ integers { 1 }, integers { 2, 5 } }] = 0 end, "out of range", "1..4")
      raises(function() x[integers { 1, 2 }] = 6 // integers { 1, 0 } end, "division by zero")
      raises(function() x[(6 // (x - 9)):gt(0)] = 0 end, "division by zero")
      raises(function() x[x:gt(99)] = integers { 1, 2 } end, "does not broadcast")
      exactly(flat(grid()), flat(x))
      raises(function() pn.range(3)[integers { 1 }] = 0 end, "read-only")
    end)

    it("may pick nothing", function()
      local x, none = grid(), integers {}
      x[none], x[{ none, {} }], x[x:gt(99)] = 0, 0, none
      exactly(flat(grid()), flat(x))
    end)
  end)

  describe("rearranging", function()
    it("reverses several dimensions, and those past the last", function()
      local x = pn.range(8):reshape { 2, 2, 2 }
      exactly({ 6, 5, 8, 7, 2, 1, 4, 3 }, flat(x:reverse { dims = { 1, 3, 4 } }))
    end)

    it("shifts by the most that an integer can, and into its own array", function()
      local x = pn.range(7):copy()
      x:circshift(math.mininteger, { out = x })
      exactly({ 2, 3, 4, 5, 6, 7, 1 }, x)
      assert.equal(1 << 40, pn.range(1 << 40):circshift(1)[1])
    end)

    it("joins numbers, tuples and many parts", function()
      local halves = pn.cat { 1, pn.array({ 0.5 }, { dtype = "f32" }), 2.5 }
      assert.equal("f32", halves:dtype())
      exactly({ 1.0, 0.5, 2.5 }, halves)
      exactly({ { 1 }, { 2 }, { 7 } }, pn.cat { pn.indices { 2 }, pn.indices { { 7, 7 } } })
      exactly(list(300, math.abs), pn.cat(list(300, function(i) return pn.range(i, i) end)))
      assert.is_nil(pn.cat({ pn.range(2), pn.range(2) }):device())
    end)

    it("refuses parts that do not join", function()
      raises(function() pn.cat {} end, "at least one")
      raises(function() pn.cat(grid(), grid()) end, "one list")
      raises(function() pn.cat { grid(), pn.range(3) } end, "3x4", "dimension 1")
      raises(function() pn.cat { pn.range(2), pn.indices { 2 } } end, "cannot join elements")
    end)
  end)

  describe("scatter", function()
    local OPS = {
      ["+"] = function(a, b) return a + b end,
      ["*"] = function(a, b) return a * b end,
      ["&"] = function(a, b) return a & b end,
      ["|"] = function(a, b) return a | b end,
      xor = function(a, b) return a ~ b end,
      min = math.min,
      max = math.max,
    }

    -- Integers wrap in the same way at the end as at each step.
    local function check(n, dtype, op)
      local indices, values, want = scattered(n, 7), scattered(n, 50), list(8, function() return 77 end)
      for k, i in ipairs(indices) do
        values[k] = 2 * values[k] + 1
        want[i] = OPS[op](want[i], values[k])
      end
      local x = pn.full(8, 77, { dtype = dtype })
      x:scatter(integers(indices), integers(values, dtype), op)
      exactly(flat(integers(want):astype(dtype)), x)
    end

    it("loses no update to neighbouring bytes #small", function() check(200, "u8", "+") end)

    it("takes each named operator", function()
      local types = { ["*"] = "i16", ["&"] = "u64", ["|"] = "i8", xor = "u16", min = "f32", max = "i32" }
      for op, dtype in pairs(types) do check(100, dtype, op) end
      check(20, "f64", "*")
    end)

    it("counts what was there once, however many the updates", function()
      for _, op in ipairs { "+", "*", "min" } do check(20000, "i64", op) end
    end)

    it("adds tuples field by field, and booleans as or", function()
      local x = pn.zeros(3, { dtype = { "bool", "f64" } })
      x:scatter(integers { 3, 1, 3 }, { true, 0.5 }, "+")
      exactly({ { true, 0.5 }, { false, 0.0 }, { true, 1.0 } }, x)
      raises(function() x:scatter(integers { 1 }, { true, 0.5 }, "max") end, "tuples")
    end)

    it("leaves an untouched -0.0, and all else if a late index is bad", function()
      local x, indices = pn.array { 0.0, -0.0 }, pn.full(20000, 1)
      exactly({ 20000.0, -0.0 }, x:scatter(indices, 1, "+"))
      indices[20000] = 3
      raises(function() x:scatter(indices, 1, "+") end, "out of range")
      exactly({ 20000.0, -0.0 }, x)
    end)

    it("reads its own array as it was", function()
      local x = integers { 2, 3, 1 }
      exactly({ 3, 5, 4 }, x:scatter(x, x, "+"))
    end)

    it("refuses what it cannot combine", function()
      local x, one = pn.zeros(2), integers { 1 }
      raises(function() x:scatter(one, 1, "xor") end, "floats")
      raises(function() x:scatter(one, 1, math.max) end, "op must be one of")
      raises(function() one:scatter(one, x:view { 1, 1 }, "+") end, "astype")
      raises(function() x:scatter(one, 1, "+", { dims = 2 }) end, "dims")
    end)

    it("sums many rows by label, into few or into many", function()
      local n = 9000
      local rows = pn.range(2 * n):reshape { n, 2 }
      for _, m in ipairs { 3, 5000 } do
        local labels, want = scattered(n, m), list(m, function() return { 1, 1 } end)
        for k, i in ipairs(labels) do want[i] = { want[i][1] + k, want[i][2] + n + k } end
        exactly(want, pn.full({ 2, m }, 1):transpose():scatter(integers(labels), rows, "+", { dims = 1 }))
      end
    end)
  end)

  describe("runs", function()
    it("are reduced across blocks #small", function()
      local keys, values, want = list(300, function(i) return i * i // 9000 end), scattered(300, 9), {}
      for i, key in ipairs(keys) do want[key + 1] = (want[key + 1] or 0) + values[i] end
      local got = { pn.reduce_by_key(integers(keys), integers(values, "u8"), "+", { block_size = 4 }) }
      exactly(list(#want, function(k) return k - 1 end), got[1])
      exactly(want, got[2])
    end)

    it("never give the operator values of two runs", function()
      local keys = pn.range(0, 4999) // 7
      local function same(a, b)
        if a ~= b then error "two runs" end
        return a
      end
      exactly(list(715, function(k) return k - 1 end), select(2, pn.reduce_by_key(keys, keys, same)))
    end)

    it("join NaNs, part the zeros, and compare every field", function()
      local keys = pn.zip(pn.array { 0 / 0, -(0 / 0), 0.0, -0.0, -0.0 }, integers { 1, 1, 1, 1, 2 })
      exactly({ 2, 1, 1, 1 }, select(2, pn.reduce_by_key(keys, 1, "+")))
    end)

    it("want a vector of keys, with a value for each", function()
      raises(function() pn.reduce_by_key(grid(), grid(), "+") end, "must be a vector")
      raises(function() pn.reduce_by_key(pn.range(3), pn.range(2), "+") end, "does not broadcast")
    end)

    it("give the distinct elements of a matrix, or of nothing", function()
      local values, counts = (grid() // 5):unique { counts = true }
      exactly({ { 0, 1, 2 }, { 4, 5, 3 } }, { flat(values), flat(counts) })
      exactly({}, select(2, integers({}):unique { counts = true }))
    end)
  end)

  describe("a histogram", function()
    it("agrees with a count of each bin", function()
      local data, edges = scattered(20000, 100), { 3, 4, 4, 10, 50, 51, 97 }
      local want = list(#edges - 1, function(k)
        local top = edges[k + 1] + (k == #edges - 1 and 1 or 0)
        return #kept(data, function(v) return v >= edges[k] and v < top end)
      end)
      exactly(want, integers(data):histogram(integers(edges)))
    end)

    it("counts bytes as it counts wider integers", function()
      local x, edges = integers(scattered(20000, 256)) - 1, pn.array { -128, -3.5, 0, 1, 100, 127, 255 }
      for _, dtype in ipairs { "u8", "i8" } do
        local bytes = x:astype(dtype)
        exactly(flat(bytes:astype "i64":histogram(edges)), bytes:histogram(edges))
      end
    end)

    it("is exact at and beside edges that are nearly even", function()
      local edges = (pn.linspace(-3, 7, 41) + pn.range(41):sin() * 0.06):eval()
      local near = pn.cat { edges, edges - 1e-13, edges + 1e-13, pn.array { 0 / 0, math.huge, -1e300 } }
      local few = near:histogram(edges)
      exactly(flat(few * 100), near:tile(100):histogram(edges))
      assert.equal(3 * 41 - 2, few:sum())
    end)

    it("counts -0.0 as 0.0, and reaches infinite edges #small", function()
      local x = pn.array { -0.0, -1.0, math.huge, 0 / 0 }
      exactly({ 1, 2 }, x:histogram(pn.array { -math.huge, 0.0, math.huge }))
    end)

    it("refuses edges that make no bins", function()
      local x = pn.zeros(1)
      raises(function() x:histogram(pn.array { 1.0 }) end, "two or more")
      raises(function() x:histogram(pn.array { 2.0, 1.0 }) end, "ascending")
      raises(function() x:histogram(pn.array { 0 / 0, 1.0 }) end, "NaN")
    end)
  end)
end)
