-- What fusion saves, in launches, buffers and waits, and that it changes no bit.
local each = require "spec.support.each"
local generated = require "spec.support.steps"
local tools = require "spec.support.tools"

local exactly, list = tools.exactly, tools.list

local function at_most(limit, got) assert.is_true(got <= limit, ("%s is over %s"):format(got, limit)) end

each(function(pn, setting)
  local fusion = debug.getregistry()["perilune.testing"].fusion
  local N = 20000

  after_each(function() fusion "rule" end)

  local function random(shape, seed) return pn.rand(shape, { seed = seed }):eval() end

  local function warm(f)
    pn.profile(f)
    return pn.profile(f)
  end

  local function smooth(x)
    return (x:view { 1, -3 } + x:view { 2, -2 } + x:view { 3, -1 }) * 0.25
  end

  describe("fusion", function()
    it("computes a cheap stage of a stencil again, and stores a costly one", function()
      local x = random(N, 1)
      assert.equal(1, warm(function() return smooth(x * 2) end).launches)
      assert.equal(2, warm(function() return smooth(x:sin()) end).launches)
    end)

    it("stores a middling value once it has been computed several times", function()
      local a, b = random(N, 1), random(N, 2)
      local values = { a * b + 1 - b, a + 1 }
      local function bytes(k)
        return pn.profile(function() for _ = 1, 10 do values[k]:sum() end end).bytes
      end
      assert.same({ true, false }, { bytes(1) >= 8 * N, bytes(2) >= 8 * N })
    end)

    it("stores all the state of a step with one kernel, and the same bits", function()
      local target = random(N, 1)
      local function descend()
        local x, m, v = target * 0, target * 0, target * 0
        for _ = 1, 20 do
          local gradient = (x - target) * x:cos()
          m, v = 0.9 * m + gradient, 0.99 * v + gradient * gradient
          x = x - 0.01 * m / (v:sqrt() + 1)
        end
        return x:eval()
      end
      at_most(24, warm(descend).launches)
      local fused = descend():tobytes()
      fusion "nothing"
      assert.is_true(fused == descend():tobytes())
    end)

    it("puts off all work until it is needed, then takes one launch and one buffer", function()
      local a, b, y = random(N, 1), random(N, 2), nil
      assert.equal(0, pn.profile(function() y = (a * b + a):view { 2, N } - 1 end).launches)
      local profile = pn.profile(function() return y end)
      assert.same({ 1, 1, 8 * (N - 1) }, { profile.launches, profile.allocations, profile.bytes })
      assert.equal(0, pn.profile(function() return y end).launches)
    end)

    it("updates in place with no buffer", function()
      local a, b = random(N, 1), random(N, 2)
      local profile = warm(function() pn.map(a, b, function(u, v) return u + v end, { out = a }) end)
      assert.same({ 1, 0 }, { profile.launches, profile.allocations })
    end)

    it("stores nothing for a sum of sines", function()
      local n, sum = 1e6, nil
      local profile = pn.profile(function() sum = pn.range(1, n):map(math.sin):sum() end)
      assert.near(math.sin(n / 2) * math.sin((n + 1) / 2) / math.sin(0.5), sum, 1e-9)
      at_most(1 << 16, profile.bytes)
      assert.equal(0, profile.uploads)
    end)

    it("does not store a value to slice it", function()
      local y = pn.range(1e12) * 2
      at_most(64, pn.profile(function() exactly({ 4, 6 }, y:view { 2, 3 }) end).bytes)
    end)

    it("stops recomputing a costly value", function()
      local y = random(N, 1):exp():sin()
      for _ = 1, 5 do y:sum() end
      assert.equal(0, pn.profile(function() return y end).launches)
    end)

    it("weighs an operator by the code that it takes for its operands", function()
      local function is_stored(y)
        for _ = 1, 5 do y:sum() end
        return pn.profile(function() return y end).launches == 0
      end
      local x = random(N, 1)
      assert.is_true(is_stored(pn.complex(x, x):eval():abs():lt(1)))
      assert.is_true(is_stored(x:gamma()))
      assert.is_true(is_stored(x ^ 2.3))
      assert.is_false(is_stored(x ^ 2))
    end)

    it("stores a costly value that the function goes on to read again", function()
      local x = random({ 200, 100 }, 1)
      local e = x:exp()
      local y = e / e:sum { dims = 1 }
      tools.contains(pn.explain(y), "reads it again later")
    end)

    it("leaves a small state that began as a range living nowhere, until it meets an array", function()
      local u, want = pn.range(0, 99) / 4, {}
      for _ = 1, 50 do u = (u * 0.5 + 1):floor() + u end
      for i = 1, 100 do
        want[i] = (i - 1) / 4
        for _ = 1, 50 do want[i] = (want[i] * 0.5 + 1) // 1 + want[i] end
      end
      assert.is_nil(u:device())
      assert.is_nil((u * 2):device())
      assert.equal(setting.device, (u * 2 + random(100, 1)):device())
      assert.equal(setting.device, u:abs { device = setting.device }:device())
      assert.same(want, u:totable())
    end)

    if not setting.gpu and setting.jit == "never" then
      it("needs no kernel for the steps of such a state on the CPU", function()
        at_most(2, warm(function()
          local u = pn.range(100) / 4
          for _ = 1, 200 do u = u + 0.01 * u:sin() * u end
          return u
        end).launches)
      end)
    end

    it("computes each step of a loop's state once, in variables or in a table", function()
      local x, v, state = random(N, 1), random(N, 2), { x = random(N, 1), v = random(N, 2) }
      at_most(21, pn.profile(function()
        for _ = 1, 20 do
          v = (x * x):sin():exp() - 0.9 * v
          x = x + 0.1 * v
        end
      end).launches)
      at_most(21, pn.profile(function()
        for _ = 1, 20 do
          state.v = (state.x * state.x):sin():exp() - 0.9 * state.v
          state.x = state.x + 0.1 * state.v
        end
      end).launches)
      assert.is_true(pn.equal(x, state.x))
    end)

    it("stores the variables of a loop together, by the same kernels whenever the collector runs", function()
      local c = random(N, 1)
      local function iterate(collect_at)
        local x, y, turns = pn.zeros(N), pn.zeros(N), pn.zeros(N)
        for t = 1, 24 do
          local inside = (x * x + y * y):lt(4)
          x, y = pn.where(inside, x * x - y * y + c, x), pn.where(inside, 2 * x * y + c, y)
          turns = turns + inside
          if t == collect_at then collectgarbage() end
        end
        return turns
      end
      local first = pn.profile(function() return iterate() end)
      at_most(16, first.launches)
      for t = 3, 20, 4 do
        local again = pn.profile(function() return iterate(t) end)
        assert.same({ first.launches, 0 }, { again.launches, again.compiles })
      end
    end)

    if setting.jit == "never" then
      it("changes no result of a generated loop", function()
        for seed = 1, 150 do assert.is_nil(generated.check(pn, seed), generated.source(seed)) end
      end)
    end

    it("copies little when a column at a time is updated", function()
      local m = random({ 2000, 100 }, 1)
      local first = m(7, 100)
      at_most(4 * 8 * #m, pn.profile(function()
        for j = 1, 100 do m[{ {}, j }] = m:view({}, j) * 2 end
      end).bytes)
      exactly(2 * first, m(7, 100))
    end)

    it("is explained, with the reason for a store", function()
      local x = random(N, 1)
      local text
      assert.equal(0, pn.profile(function() text = pn.explain(x:sqrt() * 2.5) end).launches)
      tools.contains(text, "sqrt", "2.5", "kernel for " .. setting.device)
      tools.contains(pn.explain(smooth(x:exp())), "stored because")
    end)
  end)

  describe("a masked product inside a halo", function()
    local size, halo = 64, 4
    local inner, shape = { halo + 1, halo + size }, list(3, function() return size + 2 * halo end)

    local function check(product)
      local a, b, out = pn.full(shape, 2.0):eval(), pn.full(shape, 3.0):eval(), pn.zeros(1):eval()
      local mask = pn.full(shape, true):eval()
      mask[{ 1, 1, 1 }], mask[{ 10, 10, 10 }] = false, false
      local profile = warm(function() product(a, b, mask):sum { out = out } end)
      at_most(2, profile.launches)
      assert.same({ 0, 0, 0 }, { profile.uploads, profile.downloads, profile.syncs })
      at_most(1 << 16, profile.bytes)
      exactly(6.0 * (size ^ 3 - 1), out[1])
    end

    it("takes two launches, no upload and no wait, written with views", function()
      local function core(x) return x:view(inner, inner, inner) end
      check(function(a, b, mask) return core(a) * core(b) * core(mask) end)
    end)

    it("and written as a function that indexes", function()
      check(function(a, b, mask)
        return pn.mapped(pn.indices { inner, inner, inner }, function(at)
          return mask[at] and a[at] * b[at] or 0.0
        end)
      end)
    end)
  end)

  describe("storing everything and fusing everything give the same bits", function()
    local function same_bits(f)
      local results, launches = {}, {}
      for _, mode in ipairs { "nothing", "everything", "rule" } do
        fusion(mode)
        launches[mode] = pn.profile(function() results[mode] = f():tobytes() end).launches
      end
      assert.is_true(launches.nothing > launches.everything)
      assert.is_true(results.nothing == results.everything and results.nothing == results.rule)
    end

    it("for multiply-adds and maths in f32", function()
      local x = pn.rand(N + 3, { seed = 1, dtype = "f32" }):eval()
      same_bits(function() return (x * x + x):sin() end)
    end)

    it("for a stencil", function()
      local x = random(N, 1)
      same_bits(function() return smooth(smooth(x)) end)
    end)

    it("for sums and scans of a transposed product", function()
      local m, row = random({ 150, 131 }, 1), random({ 1, 131 }, 2)
      same_bits(function() return (m * row):transpose():sum { dims = 1 } end)
      same_bits(function() return (m * row):transpose():sum { dims = { 1, 2 } } end)
      same_bits(function() return (m * row):transpose():cumsum() end)
    end)
  end)

  describe("a long chain", function()
    it("of additions takes few launches and few kernels", function()
      local x, steps = pn.zeros(N), 3000
      local profile = pn.profile(function()
        for _ = 1, steps do x = x + 1 end
        return x
      end)
      at_most(steps / 20, profile.launches)
      at_most(6, profile.compiles)
      exactly(steps + 0.0, x[N])
    end)

    it("of stencils takes a launch a step at most", function()
      local steps, want = 200, 1.0
      local x = pn.ones(N)
      local profile = pn.profile(function()
        for _ = 1, steps do x, want = smooth(x), (want + want + want) * 0.25 end
        return x
      end)
      at_most(steps + 1, profile.launches)
      at_most(6, profile.compiles)
      exactly(want, x[1])
    end)
  end)
end)
