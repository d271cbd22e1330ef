-- Memory stays bounded with no help from the script, and running out of it is survived.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

local MIB = 1 << 20

-- A peak belongs to a whole process, so these run in one of their own.
describe("memory stays bounded", function()
  for _, mode in ipairs { "incremental", "generational" } do
    it("when 500 arrays of 16 MiB are dropped, with the collector " .. mode, function()
      local peak = tools.child({ MODE = mode }, function(pn)
        collectgarbage(os.getenv "MODE")
        for k = 1, 500 do pn.full(1 << 21, k):eval() end
        return pn.memory().peak
      end)
      assert.is_true(peak >= 16 * MIB and peak < 512 * MIB, peak)
    end)

    it("when each step stores a temporary, with the collector " .. mode, function()
      local peak = tools.child({ MODE = mode }, function(pn)
        collectgarbage(os.getenv "MODE")
        local u, other = pn.ones(1 << 19):eval(), pn.ones(3):eval()
        for _ = 1, 200 do u = (u * 2 - u + (other + other * other):sum()):eval() end
        return pn.memory().peak
      end)
      assert.is_true(peak < 64 * MIB, peak)
    end)

    it("for x = x + 1 a million times, with the collector " .. mode, function()
      local got = tools.child({ MODE = mode }, function(pn)
        collectgarbage(os.getenv "MODE")
        local x, heap = pn.zeros(300), 0
        for _ = 1, 1e6 do
          x = x + 1
          heap = math.max(heap, collectgarbage "count" * 1024)
        end
        return { last = x[300], bytes = heap + pn.memory().peak }
      end)
      exactly(1e6, got.last)
      assert.is_true(got.bytes < 256 * MIB, got.bytes)
    end)
  end

  it("for 1,000 steps of a stencil", function()
    local got = tools.child({}, function(pn)
      local x = pn.ones(1 << 18)
      for _ = 1, 1000 do x = (x:view { 1, -3 } + x:view { 2, -2 } * 2 + x:view { 3, -1 }) / 4 end
      return { first = x[1], peak = pn.memory().peak }
    end)
    exactly(1.0, got.first)
    assert.is_true(got.peak < 512 * MIB, got.peak)
  end)

  it("with no copy for dead values, when a stencil goes between two arrays", function()
    local got = tools.child({}, function(pn)
      local u, v = pn.ones(1 << 20):eval(), pn.ones(1 << 20):eval()
      local kept = u + 1
      local first = pn.profile(function() u:view { 2, -2 }:fill(5) end).bytes
      return { first, kept[2], pn.profile(function()
        for _ = 1, 10 do
          v[{ { 2, -2 } }] = u:view { 1, -3 } + u:view { 3, -1 }
          u, v = v, u
        end
      end).bytes }
    end)
    assert.same({ 8 * MIB, 2, 0 }, got)
  end)

  it("for small values whose large parents are gone", function()
    local got = tools.child({}, function(pn)
      local u, kept = pn.ones { 512, 512 }, {}
      for step = 1, 300 do
        u = (u + 1):eval()
        kept[step] = u:view({}, 7) * 2
      end
      collectgarbage()
      return { kept[1][1], kept[300][1], pn.memory().live < 16 << 20, pn.memory().peak < 256 << 20 }
    end)
    assert.same({ 4, 602, true, true }, got)
  end)

  for _, mode in ipairs { "incremental", "generational" } do
    it("when arrays live for a while beside a large heap, with the collector " .. mode, function()
      local peak = tools.child({ MODE = mode }, function(pn)
        local heap, recent = {}, {}
        for k = 1, 2e5 do heap[k] = { k } end
        collectgarbage(os.getenv "MODE")
        for k = 1, 200 do recent[k % 6] = pn.full(1 << 21, #heap):eval() end
        return recent[0] and pn.memory().peak
      end)
      assert.is_true(peak < 512 * MIB, peak)
    end)
  end

  it("with no full collection for a frame's temporaries", function()
    local survived = tools.child({}, function(pn)
      local heap, weak = {}, setmetatable({}, { __mode = "v" })
      for k = 1, 2e5 do heap[k] = { k } end
      collectgarbage "generational"
      weak[1], heap[1] = heap[1], false
      for k = 1, 500 do
        local _ = pn.full(1 << 17, k):eval()
      end
      return weak[1] ~= nil and #heap > 0 and pn.memory().peak < 256 << 20
    end)
    assert.is_true(survived)
  end)

  it("for a running total of fresh arrays", function()
    local got = tools.child({}, function(pn)
      local total = pn.zeros(1 << 20)
      for k = 1, 200 do total = total + pn.full(1 << 20, k):eval() end
      return { first = total[1], peak = pn.memory().peak }
    end)
    exactly(20100.0, got.first)
    assert.is_true(got.peak < 512 * MIB, got.peak)
  end)
end)

each(function(pn, setting)
  local limit

  before_each(function()
    limit = pn.configure().memory_limit
    collectgarbage()
    collectgarbage()
  end)

  after_each(function() pn.configure { memory_limit = limit } end)

  local function live() return pn.memory(setting.device).live end
  local function allow(bytes) pn.configure { memory_limit = live() + bytes } end
  local function mebibytes(n) return pn.ones(n * MIB // 8):eval() end

  describe("memory", function()
    it("is counted, goes to the pool when freed, and is used again", function()
      local before = live()
      local x = mebibytes(1)
      assert.equal(before + MIB, live())
      x:free()
      local freed = pn.memory(setting.device)
      assert.equal(before, freed.live)
      assert.is_true(freed.pooled >= MIB and freed.peak >= before + MIB)
      local _ <close> = mebibytes(1)
      assert.equal(freed.pooled - MIB, pn.memory(setting.device).pooled)
    end)

    it("that only a small value reads is given back with no collection", function()
      local big = pn.ones(MIB):eval()
      local before = live()
      collectgarbage "stop"
      finally(function() collectgarbage "restart" end)
      local small = big:copy():view { 1, 10000 } * 2
      assert.is_true(live() - before < MIB)
      exactly(2.0, small[1])
    end)

    it("that no device has is refused, and the engine goes on", function()
      raises(function() pn.zeros(1e15):eval() end, "out of memory")
      raises(function() pn.range(1 << 61):copy() end, "out of memory")
      raises(function() pn.range(1e15):totable() end)
      raises(function() pn.range(1e15):tobytes() end)
      exactly(1.0, mebibytes(1)[5])
    end)

    it("past the limit is refused, and arrays stay as they were", function()
      local x = mebibytes(1)
      local reader = x + 1
      allow(MIB // 2)
      raises(function() x:copy() end, "out of memory", "memory_limit")
      raises(function() x:view { 1, 100000 }:fill(5) end, "out of memory")
      exactly({ 1.0, 2.0 }, { x[1], reader[1] })
    end)

    it("is collected before the limit is said to be reached", function()
      allow(3 * MIB)
      collectgarbage "stop"
      finally(function() collectgarbage "restart" end)
      for _ = 1, 5 do exactly(1.0, mebibytes(2)[1]) end
    end)
  end)
end)
