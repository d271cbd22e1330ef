-- The GPU's kernels at the edges of their tiles, and how work is cut into launches.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly = tools.exactly

each(function(pn, setting)
  local function scrambled(shape, dtype)
    local x = pn.randint(shape, -9, 9, { seed = 7, device = "cpu" })
    return x:astype(dtype):eval()
  end

  -- `f` must give the same bytes here as on the CPU.
  local function agrees(f, ...)
    local there = {}
    for k, x in ipairs { ... } do there[k] = x:to(setting.device) end
    local want, got = f(...), f(table.unpack(there))
    assert.same(want:shape(), got:shape())
    assert.is_true(want:tobytes() == got:tobytes())
  end

  it("rounds a NaN that the compiler can see", function()
    local got = pn.array { 1.5 }:map(function(v)
      local nan = 0 / 0 * v
      return { nan // 1, pn.ceil(nan), pn.round(nan), pn.trunc(nan) }
    end)
    exactly({ 0 / 0, 0 / 0, 0 / 0, 0 / 0 }, got[1])
  end)

  if not setting.gpu then return end

  describe("#small tiles", function()
    it("transpose, beside inputs that need no tile", function()
      for _, shape in ipairs { { 33, 70, 1 }, { 64, 32, 3 }, { 17, 16, 2 } } do
        local turned = { shape[2], shape[1], shape[3] }
        local x, y = scrambled(shape, "i16"), scrambled(turned, "i32")
        agrees(function(a, b) return a:permute { 2, 1, 3 } * 2 + b end, x, y)
      end
      agrees(function(a) return a:permute { 3, 2, 1 }:copy() end, scrambled({ 20, 3, 35 }, "i16"))
    end)

    it("multiply in every layout, aligned or not", function()
      for _, dtype in ipairs { "f32", "i64" } do
        for _, size in ipairs { { 132, 20, 128 }, { 67, 13, 5 } } do
          local a, b = scrambled({ size[1], size[2] }, dtype), scrambled({ size[2], size[3] }, dtype)
          agrees(function(x, y) return x:matmul(y) + 0 end, a, b)
          agrees(function(x, y) return y:transpose():matmul(x:transpose()) + 0 end, a, b)
          agrees(function(x, y) return x[{ { 2, -1 }, {} }]:matmul(y) + 0 end, a, b)
        end
      end
    end)

    it("multiply in slices of a long depth", function()
      agrees(function(x, y) return x:matmul(y) + 0 end, scrambled({ 6, 1030 }, "f32"), scrambled({ 1030, 5 }, "f32"))
    end)

    it("take bytes sixteen at a time", function()
      for _, n in ipairs { 15, 16, 4099 } do
        agrees(function(x) return x + x end, scrambled(n, "i8"))
        agrees(function(x) return x[{ { 2, -1 } }] + x[{ { 1, -2 } }] end, scrambled(n, "i8"))
        agrees(function(x) return x:sum { dims = 1 } end, scrambled(n, "i8"))
      end
    end)

    it("gather a scatter's updates in shared memory", function()
      local at = pn.randint(17000, 1, 40, { seed = 1, device = "cpu" }):eval()
      for dtype, ops in pairs { i8 = { "+", "*", "min", "max", "&", "|", "xor" }, f64 = { "+", "min", "max" } } do
        for _, op in ipairs(ops) do
          local bins, values = scrambled(50, dtype), scrambled(17000, dtype)
          agrees(function(x, i, v) return x:copy():scatter(i, v, op) end, bins, at, values)
        end
      end
    end)
  end)

  it("leaves the array of a scatter that fails as it was", function()
    local x = pn.ones(5, { dtype = "i32" })
    tools.raises(function() x:scatter(pn.range(20000) % 6, 1, "+") end, "out of range")
    exactly({ 1, 1, 1, 1, 1 }, x)
  end)

  describe("launches", function()
    local function spin(iterations)
      return function(v)
        for _ = 1, iterations do v = v * v * 0.5 + 0.1 end
        return v
      end
    end

    it("of a loop are cut, as nothing says how long it is", function()
      local x = pn.rand(1 << 18, { dtype = "f32" }):eval()
      assert.is_true(pn.profile(function() return x:map(spin(40)) end).launches > 1)
      assert.is_true(x:to "cpu":map(spin(40)):tobytes() == x:map(spin(40)):tobytes())
    end)

    it("with heaps are cut to the memory that there is, or refused by name", function()
      local function squares(n)
        local list, total = {}, 0
        for k = 1, n do list[#list + 1] = k * k end
        for _, v in ipairs(list) do total = total + v end
        return total
      end
      local x, limit = (pn.range(600) % 4):eval(), pn.configure().memory_limit
      finally(function() pn.configure { memory_limit = limit } end)
      local function within(bytes)
        collectgarbage()
        pn.configure { memory_limit = pn.memory().live + bytes }
        return x:map(squares):eval()
      end
      assert.equal(150 * (1 + 5 + 14), within(2 << 20):sum())
      tools.raises(function() within(8000) end, "in each thread", "memory_limit")
    end)

    it("cut a serial line along its length", function()
      local function mix(h, v) return (h * 31 + v) & 0xFFFFF end
      local x, want = pn.range(1500003), 0
      for k = 1, #x do want = mix(want, k) end
      local profile = pn.profile(function() exactly(want, x:fold(mix, 0)) end)
      assert.is_true(profile.launches > 2)
      agrees(function(y) return y:accumulate(mix, { init = 0, exclusive = true }) end, x:to "cpu")
    end)

    if setting.name ~= "cuda" then return end

    it("are one for each pass over the data, and one for what follows it", function()
      local x = pn.rand(100000, { dtype = "f32" }):eval()
      assert.equal(1, pn.profile(function() return x:sum() end).launches)
      assert.equal(2, pn.profile(function() return x:norm() end).launches)
      assert.equal(4, pn.profile(function() return x:var() end).launches)
      assert.equal(6, pn.profile(function() return x:sort() end).launches)
    end)
  end)
end)
