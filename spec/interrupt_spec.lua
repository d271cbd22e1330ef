-- Interrupts and progress, as a host sees them. A state that a host watches works a little
-- differently, so each spec has a process of its own. Endless work that is not stopped hangs it.

local each = require "spec.support.each"
local tools = require "spec.support.tools"

describe("an interrupt", function()
  local path = tools.scratch()

  it("waits for the next work, unless it is taken back", function()
    assert.same({ "sum: interrupted", 55, true, false, 55 }, (tools.child({}, function(pn)
      local alarm = require("spec.support.stopping").alarm
      local x, seen = pn.range(10), {}
      alarm.now()
      seen[1], seen[2] = select(2, pcall(x.sum, x + 1)), x:sum()
      alarm.now()
      seen[3], seen[4], seen[5] = alarm.cancel(), alarm.cancel(), x:sum()
      return seen
    end)))
  end)

  it("ends the wait for the compiler, and does not count against it", function()
    local compiler = tools.write(path "cc", '#!/bin/sh\n[ -e "$0.fast" ] && exec cc "$@"\nsleep 100\n')
    tools.run("chmod", "+x", compiler)
    for _, jit in ipairs { "always", "auto" } do
      local variables = { PERILUNE_CC = compiler, PERILUNE_JIT = jit, PERILUNE_CACHE_DIR = "", TMPDIR = path() }
      variables.PERILUNE_THREADS = 1
      local compiles, printed = tools.child(variables, function(pn)
        local alarm = require("spec.support.stopping").alarm
        local function work() return pn.range(2e8):map(math.sin):sum() end
        alarm.after(0.3, true)
        assert(select(2, pcall(work)):find "sum: interrupted$" and alarm.finish() < 20)
        io.open(os.getenv "PERILUNE_CC" .. ".fast", "w"):close()
        return pn.profile(work).compiles
      end)
      assert.is_true(compiles > 0)
      assert.equal("", printed)
      assert.same({ "cc", "cc.fast" }, tools.files(path()))
      os.remove(path "cc.fast")
    end
  end)

  it("stops sorts, products and files well before their end", function()
    local shares = tools.child({ FOLDER = path() }, function(pn)
      local s, folder = require "spec.support.stopping", os.getenv "FOLDER"
      local x, a = pn.rand(4e6):eval(), pn.rand { 1500, 1500 }:eval()
      local whole, thin = pn.randint({ 700, 700 }, 1, 9):eval(), pn.rand { 2e4, 200 }:eval()
      local csr = pn.sprand({ 2e4, 2e4 }, 1e-3)
      local csc, image = csr:tosparse { format = "csc" }, pn.randint({ 700, 700, 3 }, 0, 9, { dtype = "u8" })
      local shares = {}
      local rows = pn.randint({ 2e5, 4 }, 0, 999)
      local points = x:view { 1, 2e5 }:reshape { -1, 1 }:totable()
      local function first(i) return points[i][1] end
      csr:save(folder .. "/a.mtx")
      rows:save(folder .. "/a.csv")
      for name, f in pairs {
        sort = function() x:sort() end,
        sortperm = function() x:sortperm() end,
        lines = function() thin:sort { dims = 2 } end,
        blas = function() a:matmul(a) end,
        integers = function() whole:matmul(whole) end,
        csr = function() csr:matmul(thin) end,
        csc = function() csc:matmul(thin) end,
        totable = function() x:totable() end,
        load = function() pn.load(folder .. "/a.mtx") end,
        save = function() csr:save(folder .. "/a.mtx") end,
        load_table = function() pn.load(folder .. "/a.csv") end,
        save_table = function() rows:save(folder .. "/a.csv") end,
        captured = function() pn.tabulate(2, first):sum() end,
        ogg = function() x:view { 1, 6e4 }:save(folder .. "/a.ogg", { rate = 8000 }) end,
        png = function() image:save(folder .. "/a.png") end,
      } do
        for _ = 1, 20 do -- on a busy machine the alarm may come late
          local cost = s.cost(f)
          local stopped, late = pcall(s.stop, f, cost / 8)
          shares[name] = stopped and late / cost or 1
          if shares[name] < 0.6 then break end
        end
      end
      assert(pn.equal(csr, pn.load(folder .. "/a.mtx")) and pn.equal(image, pn.load(folder .. "/a.png")))
      return shares
    end)
    for name, share in pairs(shares) do assert.is_true(share < 0.6, name .. " went on for " .. share) end
    assert.same({ "a.csv", "a.mtx", "a.ogg", "a.png" }, tools.files(path()))
  end)

  it("makes load and save raise, and leaves the old file", function()
    tools.child({ FOLDER = path() }, function(pn)
      local alarm, file = require("spec.support.stopping").alarm, os.getenv "FOLDER" .. "/a.npy"
      local old, new = pn.rand(1e6):eval(), pn.rand(1e6):eval()
      old:save(file)
      alarm.now()
      assert(select(2, pcall(new.save, new, file)) == "save: interrupted")
      alarm.now()
      assert(select(2, pcall(pn.load, file)) == "load: interrupted")
      assert(pn.equal(old, pn.load(file)))
    end)
    assert.same({ "a.npy" }, tools.files(path()))
  end)

  it("passes by a release and a revoke, which would lose data", function()
    assert.same({ true, 8, true, 5 }, (tools.child({}, function(pn)
      local alarm, x = require("spec.support.stopping").alarm, pn.zeros { 3, 3 }
      local value = alarm.borrow(function(lent) return lent + 1 end)
      local seen = { alarm.cancel(), value[1] }
      alarm.poke(x:view(2, {}), 5)
      return { seen[1], seen[2], alarm.cancel(), x(2, 1) }
    end)))
  end)

  it("ends a tuning, and a profile", function()
    tools.child({}, function(pn)
      local stop = require("spec.support.stopping").stop
      local function work(choice) return pn.range(choice.n):sum() end
      stop(function() pn.tune({ n = { 1e15, 10 } }, work) end)
      stop(function() pn.profile(function() work { n = 1e15 } end) end)
    end)
  end)

  it("does not change a product that the BLAS does in blocks", function()
    assert.is_true((tools.child({}, function(pn)
      require "spec.support.stopping"
      for _, size in ipairs { { 700, 900, 500 }, { 70, 40001, 90 }, { 9001, 30, 700 } } do
        local a, b = pn.randint({ size[2], size[1] }, -9, 9), pn.randint({ size[2], size[3] }, -9, 9)
        local want = a:transpose():matmul(b)
        for _, type in ipairs { "f32", "f64" } do
          if not pn.equal(want, a:astype(type):eval():transpose():matmul(b:astype(type))) then return false end
        end
      end
      return true
    end)))
  end)
end)

each(function(pn, setting)
  if setting.gpu then return end

  it("counts loops rightly across the strips between polls", function()
    local function all(first, last)
      local total, i = 0, first
      for k = first, last do total = total + (k ~ 5) end
      for k = last, first, -3 do total = total + (k & 7) end
      while i <= last - 1 do total, i = total + (i & 3), i + 2 end
      while i > first do total, i = total ~ i, i - 1 end
      return total
    end
    local firsts = { 1, 1, 1, 1, 5, -20000, math.maxinteger - 40001, math.mininteger }
    local lasts = { 1, 16384, 16385, 16386, 4, 20000, math.maxinteger - 1, math.mininteger + 40000 }
    tools.exactly(tools.list(#firsts, function(k) return all(firsts[k], lasts[k]) end),
      pn.map(pn.array(firsts), pn.array(lasts), all))
  end)
end)

each(function(_, setting)
  if setting.gpu then return end

  local function child(f) return (tools.child(tools.environment(setting), f)) end

  it("stops endless work of every kind", function()
    child(function(pn)
      local s = require "spec.support.stopping"
      local long, few, big = pn.range(1e13), pn.range(100), 1e15 // 1 | 0
      local function spin(v) while v > 0 do v = v % 7 + 1 end return v end
      local function count(v) for i = 1, big do v = v ~ i * i end return v end
      local function nest(v) for _ = 1, 1e6 do for i = 1, 1000000 do v = v * 3 + i end end return v end
      for _, f in ipairs {
        function() long:map(math.sin):sum() end,
        function() long:reshape { 10, 1e6, -1 }:maximum { dims = { 2, 3 } } end,
        function() long:fold(function(a, b) return a * 0.5 + b end, 0.0) end,
        function() pn.range(1e11):filter(function(v) return v < 0 end) end,
        function() (long % 5):histogram(pn.range(0, 5)) end,
        function() few:map(spin):eval() end,
        function() few:map(count):eval() end,
        function() few:map(nest):cumsum() end,
        function() few:reduce(function(a, b) return spin(a + b) end) end,
        function() few:accumulate(function(a, b) return count(a + b) end) end,
        function() few:sort { lt = function(a, b) return spin(a) < b end } end,
        function() few:copy():tosparse():mapnz(spin):sum() end,
      } do
        s.stop(f, pn.configure().jit == "always" and 0.03 or 0.01)
      end
    end)
  end)

  it("leaves an array as it was, or wholly written", function()
    local stops = child(function(pn)
      local s = require "spec.support.stopping"
      local x, picks = pn.rand(1.1e6, { seed = 1 }):eval(), pn.range(1100000, 1, -200):copy()
      local function costly(v) return math.sin(v) + math.cos(v) + math.exp(v) + math.log(v) end
      local stops, stoppable = {}, { costly = true, other = true, part = true, sort = true, scan = true }
      for name, change in pairs {
        light = function(y) y:assign(y * 2 + 1) end,
        costly = function(y) y:map(costly, { out = y }) end,
        other = function(y) y:assign(x:map(costly)) end,
        part = function(y) y[{ { 2, -1 } }] = x[{ { 2, -1 } }]:map(costly) end,
        sort = function(y) y:sort { out = y } end,
        scan = function(y) y:cumsum { out = y } end,
        picks = function(y) y[picks] = 7 end,
        mask = function(y) y[y:lt(0.5)] = 0 end,
        scatter = function(y) pn.scatter(y, picks, 1, "+") end,
      } do
        stops[name] = s.all_or_nothing(x, change, stoppable[name])
      end
      return stops
    end)
    for _, name in ipairs { "costly", "other", "part", "sort", "scan" } do assert.is_true(stops[name] > 0, name) end
  end)

  it("stops an endless write, and keeps a foreach's finished ones", function()
    assert.same({ { 1, 2, 3 }, { 1, 2, 3 }, 5 }, child(function(pn)
      local s = require "spec.support.stopping"
      local x, y, z = pn.array { 1, 2, 3 }, pn.array { 1, 2, 3 }, pn.array { 1, 2, 3 }
      local function spin(v) while v > 1 do v = (v & 7) + 2 end return 0 end
      local function loop(limit) pn.foreach(1, function(i) z[i] = 5 z[2] = spin(limit) end) end
      s.stop(function() pn.range(3):map(spin, { out = x }) end)
      s.stop(function() y[{ { 1, 2 } }] = pn.range(2):map(spin) end)
      loop(0)
      z[1] = 0
      s.stop(function() loop(2) end, 0.05)
      return { x:totable(), y:totable(), z[1] }
    end))
  end)

  it("writes in place when there is no room for scratch", function()
    assert.same({ 0, true }, child(function(pn)
      require "spec.support.stopping"
      local x = pn.rand(2e6):eval()
      pn.configure { memory_limit = 2.5 * 8 * #x }
      x:sort { out = x }
      local sorted = x:issorted()
      local y = x:copy()
      return { pn.profile(function() y:assign(x:sin():exp():cos()) end).allocations, sorted }
    end))
  end)

  it("reports the progress of long work alone", function()
    local logs = child(function(pn)
      local alarm = require("spec.support.stopping").alarm
      local function log(f)
        alarm.follow(3)
        pcall(f)
        return alarm.log()
      end
      return {
        log(function() pn.range(1e14):map(math.sin):sum() end),
        log(function() pn.range(1e14):fold(function(a, b) return a * 0.5 + b end, 0.0) end),
        log(function() pn.configure { jit = "never" } pn.range(10):sum() end),
      }
    end)
    for k, step in ipairs { "reduce", "fold" } do
      assert.equal(4, #logs[k])
      for i, report in ipairs(logs[k]) do
        assert.equal(step, report[1])
        assert.equal(i == 4, report[2] == 1)
        assert.is_true(report[2] > (i > 1 and logs[k][i - 1][2] or 0))
        assert.is_true(report[3] >= 0.1 * math.min(i, 3))
      end
    end
    assert.same({}, logs[3])
  end)
end)

each(function(_, setting)
  if not setting.gpu then return end

  it("does not start a GPU's work after an interrupt", function()
    assert.same({ "fill: interrupted", { 1, 2, 3 } }, (tools.child(tools.environment(setting), function(pn)
      local alarm, x = require("spec.support.stopping").alarm, pn.array { 1, 2, 3 }
      alarm.now()
      return { select(2, pcall(x.fill, x, 0)), x:totable() }
    end)))
  end)

  it("stops a GPU's long write between its pieces, and leaves the array as it was", function()
    assert.same({ "map: interrupted", true }, (tools.child(tools.environment(setting), function(pn)
      local alarm, x, iterations = require("spec.support.stopping").alarm, pn.ones(1 << 22):eval(), 20000
      local function spin(v)
        for _ = 1, iterations do v = v * v * 0.5 + 0.1 end
        return v
      end
      alarm.follow(1)
      return { select(2, pcall(x.map, x, spin, { out = x })), x:eq(1):all() }
    end)))
  end)

  it("stops a GPU's long work between its pieces", function()
    local log = tools.child(tools.environment(setting), function(pn)
      local alarm, x = require("spec.support.stopping").alarm, pn.range(1e12)
      alarm.follow(1)
      assert(select(2, pcall(x.sum, x)) == "sum: interrupted")
      return pn.range(10):sum() == 55 and alarm.log()
    end)
    assert.same({ 2, true, 1 }, { #log, log[1][2] > 0 and log[1][2] < 0.1, log[2][2] })
  end)
end)
