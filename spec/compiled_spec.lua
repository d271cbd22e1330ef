-- pn.compile. A compiled program must do what its function does, and do it without calling that.
local each = require "spec.support.each"
local scripts = require "spec.support.scripts"
local snapshot = require "spec.support.snapshot"
local tools = require "spec.support.tools"

local contains, exactly, raises = tools.contains, tools.exactly, tools.raises

-- How often functions of this file are called.
local function count_calls(f, ...)
  local count = 0
  debug.sethook(function()
    if debug.getinfo(2, "S").source == debug.getinfo(1, "S").source then count = count + 1 end
  end, "c")
  f(...)
  debug.sethook()
  return count
end

each(function(pn, setting)
  local agrees = snapshot.checker(pn)

  if setting.jit == "never" then
    it("with jit off, a program is its function, which may do anything", function()
      local g = pn.compile(function(a) return ("%s!"):format(coroutine.yield(a + 1)) end)
      local resume = coroutine.wrap(g)
      assert.equal(2, resume(1))
      assert.equal("b!", resume "b")
    end)
    return
  end

  it("generated programs agree with Lua", function()
    local returned, seeds = 0, setting.gpu and 2 or 10
    for seed = 1, seeds do
      local batch = { first = seed, count = 1 }
      local found, count = scripts.check(pn, batch)
      assert.is_nil(found, scripts.source(batch))
      returned = returned + count
    end
    assert.is_true(returned > seeds * scripts.CALLS / 2)
  end)

  it("a program runs its loops and statements on any device", function()
    agrees(function(compile)
      local x, steps = pn.rand({ 6, 5 }, { seed = 1 }), 0
      local g = compile(function(a, rounds)
        for _ = 1, rounds do
          a[{ 2, 2 }] = a(1, 1) + a[#a]
          a[{ { 2, -1 }, {} }] = a[{ { 1, -2 }, {} }] * 0.5 + a:maximum()
          steps = steps + 1
        end
        return a:sum { dims = 1 }, a:view(1, {})
      end)
      return { g(x, 3) }, x, steps
    end)
  end)

  if setting.gpu then return end

  describe("a compiled program", function()
    it("makes and reduces small arrays with no kernel", function()
      local moves, start = pn.rand({ 20, 20 }, { seed = 1 }):eval(), pn.rand(20, { seed = 2 }):eval()
      local walk = pn.compile(function(score)
        local picks = pn.zeros(20)
        for _ = 1, 100 do
          local through = score:copy() + moves
          picks = picks + (through:argmax { dims = 1 }:dropdims(1) % 2):astype "f32"
          score = through:mean { dims = 2 }:dropdims(2) / through:norm()
        end
        return picks
      end)
      walk(start)
      assert.equal(1, pn.profile(function() walk(start) end).launches)
    end)

    it("types its expressions as the library does", function()
      for _, types in ipairs { { "u8", "i16" }, { "u64", "f32" }, { "bool", "i32" } } do
        agrees(function(compile)
          local x = pn.array { 0, 1, -3, 127, 200, 70000 }
          return compile(function(a, b, k)
            return a + b, a * k, a // 2, a % -5, a:gt(-1), a:lt(b), a:eq(k), pn.max(a, 0.5), pn.where(a:gt(1), a, -1),
              a:sum(), a:mean(), a:sum { dims = 1 }, b:argmax(), b:astype "i8"
          end)(x:astype(types[1]):eval(), x:reverse():astype(types[2]):eval(), 127)
        end)
      end
    end)

    it("computes no more of a vast value than it uses", function()
      agrees(function(compile)
        return compile(function(x)
          local few = x:view { 5, 9 }
          return few:mean(), few:sum(), few * 2, few:copy(), x[pn.array { 7, 1 << 39 }]
        end)(pn.range(1 << 40) * 0.5)
      end)
    end)

    it("reduces to the bits that kernels give, at any size", function()
      local fusion = debug.getregistry()["perilune.testing"].fusion
      finally(function() fusion "rule" end)
      local shapes = { { 1, 1 }, { 3, 700 }, { 13, 40 }, { 70, 9 }, { 300, 33 }, { 1, 21000 }, { 4100, 5 },
        { 200, 200 } }
      local function reductions(x)
        return { x:sum { dims = 1 }, x:sum { dims = 2 }, x:mean(), x:mean { dims = 2 }, x:norm(), x:norm { dims = 2 },
          x:maximum { dims = 1 }, x:minimum { dims = 2 }, x:argmin { dims = 1 }, x:argmax { dims = 2 }, x:argmax(),
          x:var(), x:std { dims = 1 }, x:var { dims = 2, corrected = false }, x:sum { dims = { 1, 2 } } }
      end
      for _, dtype in ipairs { "f32", "f64" } do
        local compiled = pn.compile(reductions)
        for _, shape in ipairs(shapes) do
          local x = pn.randn(shape, { dtype = dtype, seed = 3 })
          local zeros = x:round() * pn.where(x:gt(1), 0, 1)
          for _, case in ipairs { x, zeros, pn.where(x:gt(2), 0 / 0, x), x * 1e37, x * 1e-160 } do
            case:eval()
            local got, plain = compiled(case), reductions(case)
            fusion "everything"
            local want = reductions(case)
            fusion "rule"
            exactly(snapshot.take(pn, want), snapshot.take(pn, got))
            exactly(snapshot.take(pn, want), snapshot.take(pn, plain))
          end
        end
      end
    end)

    it("does not call its function, or the helpers", function()
      local function square(v) return v * v end
      local function f(x, list)
        for i = 1, #x do list[i] = square(x[i]) end
        return (x * 2):cumsum()
      end
      local g, x = pn.compile(f), pn.ones(50)
      g(x, {})
      assert.equal(51, count_calls(f, x, {}))
      assert.equal(0, count_calls(g, x, {}))
    end)

    it("is one launch for any number of small statements, and allocates nothing for them", function()
      local g = pn.compile(function(a, b, steps)
        for _ = 1, steps do
          b[{ { 2, -2 } }] = (a[{ { 1, -3 } }] + a[{ { 3, -1 } }]) / 2
          a[1] = a:dot(b)
        end
      end)
      local a, b = pn.rand(40):eval(), pn.rand(40):eval()
      g(a, b, 1)
      local profile = pn.profile(function() g(a, b, 500) end)
      assert.same({ 1, 0, 0 }, { profile.launches, profile.allocations, profile.compiles })
    end)

    it("leaves a large statement to the threads, with no copy of what it reads", function()
      local g = pn.compile(function(a, b) for _ = 1, 3 do a:assign(a * 0.5 + (a + b):astype "f32") end end)
      local a, b = pn.rand(1e5):eval(), pn.rand(1e5):eval()
      g(a, b)
      local profile = pn.profile(function() g(a, b) end)
      assert.same({ 4, 0 }, { profile.launches, profile.bytes })
    end)

    it("frees the arrays that it makes as it goes", function()
      local g = pn.compile(function(x, steps)
        for _ = 1, steps do x = x:cumsum() / #x end
        return x
      end)
      local x = pn.rand(1e5):eval()
      collectgarbage "stop"
      local before = pn.memory().live
      g(x, 100):eval()
      local grown = pn.memory().live - before
      collectgarbage "restart"
      assert.is_true(grown < 12 * 8e5, grown)
    end)

    it("never frees an array that something else holds", function()
      agrees(function(compile)
        local only, box = { pn.array { 1.0, 2 } }, {}
        local g = compile(function(x)
          local made = x:cumsum()
          local same = made:fill(3)
          box.kept = x:cumsum()
          return made:cumsum(), same, box.kept:cumsum(), pn.cat(only):cumsum(), x:eval():cumsum()
        end)
        local x = pn.ones(3)
        return { g(x) }, x, only, box
      end)
    end)

    it("writes back cycles, closures, metatables and removals", function()
      agrees(function(compile)
        local Class = { __index = { size = 3 } }
        local g = compile(function(ring, list, record)
          ring.next.next = { value = 3, next = ring }
          list[2], list[-5], list[1 << 40], list[#list] = 0.5, true, ring, nil
          record.gone = nil
          setmetatable(record, Class)
          local total = 0
          record.add = function(v) total = total + v end
          return function() return total + record.size end
        end)
        local ring, list = { value = 1, next = { value = 2 } }, { 1, 2, 3, 4, [9] = 9 }
        local record = { gone = 1, other = "x" }
        local total = g(ring, list, record)
        record.add(4)
        return ring, list, record, total()
      end)
    end)

    it("takes data of a new shape on a later call", function()
      agrees(function(compile)
        local g = compile(function(items)
          local sum = 0
          for _, item in ipairs(items) do
            sum = sum + (type(item) == "table" and item.weight or pn.isarray(item) and item[1] or item)
          end
          return sum
        end)
        return g { 1, 2 }, g { 1, 2.5 }, g { { weight = 2 }, 7 }, g { pn.array { 4 }, 1 }, g {}, g { 1, 2 }
      end)
    end)

    it("sees a table that is both a constant and an item of a list", function()
      agrees(function(compile)
        local settings = { gain = 2 }
        local g = compile(function(list)
          for _, item in ipairs(list) do item.gain = item.gain + settings.gain end
          return settings.gain
        end)
        return g { { gain = 1 } }, g { settings, settings }, g { { gain = 1 } }
      end)
    end)

    it("draws from Lua's own generator", function()
      agrees(function(compile)
        local g = compile(function(n)
          math.randomseed(n)
          return math.random(), math.random(n), math.random(-n, 1 << 62), math.random(0), math.random(3, 3)
        end)
        return { g(7) }, { g(1000) }, math.random(0)
      end)
    end)

    it("calls another, and goes into a kernel", function()
      local inner = pn.compile(function(v) return v * v end)
      local outer = pn.compile(function(v) return inner(v) + 1 end)
      assert.equal(10, outer(3))
      exactly({ 2, 5 }, pn.range(2):map(outer))
    end)

    it("takes tuples, complex numbers, sparse arrays and offset axes through the library", function()
      agrees(function(compile)
        local g = compile(function(points, waves, matrix, shifted)
          points[2] = { x = points[1].y, y = 5.0 }
          waves[1] = waves[2] * waves[2] + 1
          shifted[0] = shifted[-1] + #shifted
          return matrix:matmul(pn.ones(2)), waves:sum().re, points:field("x"):sum()
        end)
        local points = pn.array { { x = 1.0, y = 2.0 }, { x = 3.0, y = 4.0 } }
        local waves, shifted = pn.complex(pn.ones(2), pn.range(2)), pn.ones(3):offset { -1 }
        return { g(points, waves, pn.eye(2):tosparse(), shifted) }, points, waves, shifted[0]
      end)
    end)

    it("makes arrays whose type or rank only the run knows", function()
      agrees(function(compile)
        local g = compile(function(sizes, dtypes, k)
          local shape, values = {}, { 1, 2, 3, 4, 5, 6 }
          for d, size in ipairs(sizes) do shape[d] = size end
          local x, y = pn.ones(shape, { dtype = dtypes[k] }), pn.array(values, { shape = { k + 1, 6 // (k + 1) } })
          x[1] = 7
          return x * 2, #x, x:ndims(), x:sum() + y(2, 1), x:shape(), x:dtype(), y:totable()
        end)
        local dtypes = { "f32", "i16" }
        return { g({ 2 }, dtypes, 1) }, { g({ 2, 3, 2, 2 }, dtypes, 2) }, { g({}, dtypes, 2) }
      end)
    end)

    it("maps with a helper whose captures it has changed", function()
      agrees(function(compile)
        local gain, settings = 1, { shift = 0 }
        local function scale(v) return v * gain end
        local function move(v) return v + settings.shift end
        return compile(function(x)
          gain, settings.shift = 0.5, 0.25
          return x:map(scale), x:map(move), x:mapreduce(scale, "+")
        end)(pn.range(3))
      end)
    end)

    it("runs a loop of the module once, though its results are wanted", function()
      local x = pn.zeros(2)
      pn.compile(function() return pn.foreach(1, function(i) x[i] = x[i] + 1 end) end)()
      exactly({ 1.0, 0.0 }, x)
    end)

    it("recurses as deep as Lua does, and then overflows", function()
      local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
      local g = pn.compile(depth)
      assert.equal(190000, g(190000))
      raises(function() g(-1) end, "compiled_spec.lua:", "stack overflow")
      assert.equal(3, g(3))
    end)

    it("raises what its function raises", function()
      local g = pn.compile(function(kind)
        if kind == 1 then error { code = kind } end
        error("no place", 0)
      end)
      assert.same({ false, { code = 1 } }, { pcall(g, 1) })
      assert.same({ false, "no place" }, { pcall(g, 2) })
    end)

    it("refuses what it cannot do, with the line and before any write", function()
      local log = {}
      for text, hint in pairs {
        ["os.time()"] = "'time' cannot be called",
        ["x:save 'a.npy'"] = "call it outside",
        ["log.name = 'n' .. x[1]"] = "can only be an error's message",
        ["x:map(math.abs, { translate = false }):eval()"] = "call the function plainly",
        ["local n = 0 x:cg(x, { precond = function(v) n = n + 1 return v end })"] = "cannot assign to upvalues",
        ["log[x] = 1"] = "as a key",
      } do
        local f = load("local log = ... return function(x) log[1] = 1\n" .. text .. " end", "@p.lua")(log)
        raises(function() pn.compile(f)(pn.ones(1)) end, "p.lua:2:", hint)
      end
      assert.same({}, log)
      raises(function() pn.compile(print, { precision = "f32" }) end, "fastmath")
      raises(function() pn.compile(3) end, "function")
    end)

    it("computes in f32 if it is told to", function()
      local g = pn.compile(function(v) return v / 3 end, { fastmath = true, precision = "f32" })
      assert.equal(string.unpack("f", string.pack("f", 1 / 3)), g(1.0))
    end)

    it("explains which loops keep their checks, and does not run", function()
      local x, order = pn.zeros(3), pn.array { 1, 1, 1 }
      local plain = pn.compile(function(v) for i = 1, #v do v[i] = i end end)
      local indirect = pn.compile(function(v, at) for i = 1, #at do v[at[i]] = v:maximum() end end)
      contains(pn.explain(plain, x), "no checks", "int run(")
      contains(pn.explain(indirect, x, order), "calls the library", "compiled_spec.lua:", " check")
      exactly({ 0.0, 0.0, 0.0 }, x)
    end)
  end)

  describe("a process with a compiled program", function()
    local path = tools.scratch()

    local function environment(further) return tools.environment(setting, further) end

    local function triangle(module)
      local result
      local profile = module.profile(function()
        result = module.compile(function(n) local s = 0 for i = 1, n do s = s + i end return s end)(100)
      end)
      return { result = result, compiles = profile.compiles, launches = profile.launches }
    end

    it("compiles it once, and a second process not at all", function()
      local variables = environment { PERILUNE_CACHE_DIR = path "cache" }
      assert.same({ result = 5050, compiles = 1, launches = 1 }, (tools.child(variables, triangle)))
      assert.same({ result = 5050, compiles = 0, launches = 1 }, (tools.child(variables, triangle)))
    end)

    it("calls the function if there is no compiler, and warns once", function()
      local variables = { PERILUNE_CC = path "absent", PERILUNE_CACHE_DIR = "" }
      local sum, printed = tools.child(variables, function(module)
        local g = module.compile(function(n) return n + #tostring(n) end)
        return g(1) + g(10)
      end)
      assert.equal(14, sum)
      assert.equal(1, select(2, printed:gsub("run in plain Lua", "")))
    end)

    it("runs it from a bundle with no compiler", function()
      tools.write(path "p.lua", [[
        local pn = require "perilune"
        if arg[1] == "load" then assert(pn.loadkernels(arg[2])) end
        local g = pn.compile(function(n) local s = 0 for i = 1, n do s = s + i end return s end)
        io.write(pn.profile(function() io.write(g(100), " ") end).launches)
        if arg[1] == "save" then assert(pn.savekernels(arg[2])) end]])
      assert.equal("5050 1", (tools.lua({}, path "p.lua", "save", path "bundle")))
      for _, jit in ipairs { "auto", "never" } do
        local variables = { PERILUNE_CC = path "absent", PERILUNE_CACHE_DIR = "", PERILUNE_JIT = jit }
        assert.equal("5050 1", (tools.lua(variables, "-W", path "p.lua", "load", path "bundle")))
      end
    end)

    it("stops it for an interrupt, and keeps what it had written", function()
      local steps = tools.child(environment(), function(module)
        local stop, state = require("spec.support.stopping").stop, { steps = 0 }
        local function forever(n) return forever(n + 1) end
        local x = module.ones(8)
        for _, f in ipairs {
          function(n) for _ = 1, n do state.steps = state.steps + 1 end end,
          function(n) if n > 0 then forever(n) end end,
          function(n) while n > 0 do x:assign(x * 0.5) end end,
          function(n) while n > 0 do x:cumsum() end end,
        } do
          local g = module.compile(f)
          g(0)
          stop(function() g(math.maxinteger) end)
        end
        return state.steps
      end)
      assert.is_true(steps > 0)
    end)

    it("keeps its lists within memory_limit, and collects what is dead", function()
      local seen = tools.child(environment { PERILUNE_MEMORY_LIMIT = 16 << 20 }, function(module)
        local list = {}
        local churn = module.compile(function(n)
          local recent = {}
          for i = 1, n do recent[i % 8] = { i, recent[(i + 1) % 8] and 1 } end
          return recent[0][1]
        end)
        local grow = module.compile(function() for i = 1, math.huge do list[i] = i end end)
        return { churn(1e7 // 1 | 0), select(2, pcall(grow)), #list }
      end)
      assert.equal(10000000, seen[1])
      contains(seen[2], "not enough memory")
      assert.is_true(seen[3] > 1e5)
    end)
  end)
end)
