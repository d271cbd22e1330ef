-- Devices: naming them, where arrays live, what crosses, and doing without.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local child, contains, exactly, raises = tools.child, tools.contains, tools.exactly, tools.raises

local function double(v) return 2 * v end

describe("devices", function()
  local pn = require "perilune"

  it("have names that are checked", function()
    for _, name in ipairs { "tpu", "", "cuda:99", "opencl:-1", "opencl:x" } do
      raises(function() pn.use(name) end, "use", '"cpu"')
    end
    raises(function() pn.zeros(1, { device = 0 }) end, "device")
    assert.equal("cpu", pn.use())
  end)

  it("are just the CPU where no driver is installed", function()
    local absent = { PERILUNE_CUDA_LIBRARY = "/nonexistent", PERILUNE_OPENCL_LIBRARY = "/nonexistent" }
    local got = child(absent, function(module)
      local got = { devices = #module.devices() }
      for _, name in ipairs { "cuda", "opencl", "gpu" } do got[name] = select(2, pcall(module.use, name)) end
      got.auto = module.zeros(1, { device = "auto" }):device()
      got.sum = module.range(4):sum { device = "auto" }
      return got
    end)
    assert.same({ 1, "cpu", 10 }, { got.devices, got.auto, got.sum })
    contains(got.cuda, "cannot load CUDA", "PERILUNE_CUDA_LIBRARY")
    contains(got.opencl, "cannot load OpenCL", "PERILUNE_OPENCL_LIBRARY")
    contains(got.gpu, "no GPU")
  end)
end)

each(function(pn, setting)
  local device = setting.device

  describe("the device", function()
    it("is listed, and is the default", function()
      local listed = {}
      for _, d in ipairs(pn.devices()) do listed[d.id] = d end
      assert.is_string(listed[device].name)
      assert.is_boolean(listed[device].fp64)
      assert.is_true(listed[device].memory > 0)
      assert.same({ device, "cpu", "cpu", device }, { pn.use "cpu", pn.use(), pn.use(device:match "%a+"), pn.use() })
    end)

    it("holds what is made, unless an option says otherwise", function()
      for _, x in ipairs { pn.array { 1 }, pn.zeros(1), pn.rand(1), pn.frombytes("a", "u8", 1) } do
        assert.equal(device, x:device())
      end
      assert.equal("cpu", pn.ones(1, { device = "cpu" }):device())
    end)

    it("holds a value of ranges only once it is placed", function()
      local evaluated, written = pn.range(3) * 2, pn.range(3) * 2
      assert.is_nil(evaluated:device())
      assert.is_nil(pn.range(3):eval():device())
      written[1] = 0
      assert.same({ device, device }, { evaluated:eval():device(), written:device() })
      assert.equal("cpu", pn.range(3):map(double, { device = "cpu" }):device())
    end)

    it("follows operands, parents and captured arrays rather than the default", function()
      local x = pn.array { 1, 2, 3 }
      pn.use "cpu"
      local captured = pn.tabulate(3, function(i) return x[i] end)
      for _, y in ipairs { x + pn.range(3), x:view { 1, 2 }, pn.mapped(x, double), captured, x:copy() } do
        assert.equal(device, y:device())
      end
    end)
  end)

  if not setting.gpu then return end

  describe("between the CPU and a GPU", function()
    it("only to and assign cross", function()
      local here, there = pn.array({ 1, 2 }, { device = "cpu" }), pn.array { 3, 4 }
      raises(function() return here + there end, "cpu", device, ":to")
      raises(function() return here:map(function(v) return there[v] end) end, ":to")
      raises(function() return here:map(double, { out = there }) end, ":to")
      raises(function() return there:sum { device = "cpu" } end, ":to")
      exactly({ 4, 6 }, here:to(device) + there)
      exactly({ 4, 3 }, here:assign(there:view { 2, 1, step = -1 }))
      exactly({ 8, 6 }, there:assign(here * 2))
      assert.same({ "cpu", device }, { here:device(), there:device() })
    end)

    it("large arrays cross whole #small", function()
      local x = pn.rand(100003, { device = "cpu" })
      assert.is_true(x:tobytes() == x:to(device):to "cpu":tobytes())
    end)

    it("transfers and waits are counted, and launches do not wait", function()
      local function counts(f)
        local profile = pn.profile(f)
        return { profile.uploads, profile.downloads, profile.syncs > 0 }
      end
      local x
      assert.equal(1, counts(function() x = pn.array(tools.list(1000, math.abs)) end)[1])
      assert.same({ 0, 0, false }, counts(function() for _ = 1, 10 do x = (x + 1):eval() end end))
      assert.same({ 0, 1, true }, counts(function() x:totable() end))
      assert.same({ 0, 0, true }, counts(pn.sync))
    end)
  end)

  describe("a GPU with minimal limits", function()
    it("refuses f64 by name, and computes the rest within its limits", function()
      local got = child(tools.environment(setting), function(module)
        debug.getregistry()["perilune.testing"].minimal_limits(true)
        local function half(v) return v / 2 end
        local function problem(f) return select(2, pcall(f)) end
        local range, total = module.range(1000), 0
        for k = 1, 150 do total = total + module.array({ k, 1 }, { dtype = "i32" }) end
        return {
          f64 = problem(function() return range:map(half):sum() end),
          buffer = problem(function() return module.zeros(1 << 26, { dtype = "i32" }):eval() end),
          f32 = range:map(half, { precision = "f32" }):sum { block_size = 1024 },
          many = total:totable(),
        }
      end)
      contains(got.f64, "f64", "precision")
      contains(got.buffer, "out of memory")
      exactly({ 250250.0, { 11325, 150 } }, { got.f32, got.many })
    end)
  end)

  it("a GPU leaves the host's signal handlers as they were", function()
    local got = child(tools.environment(setting), function(module)
      -- The C library keeps signals 32 and 33 for its threads.
      local function caught()
        return tonumber(io.open "/proc/self/status":read "a":match "SigCgt:%s*(%x+)", 16) & 0x7fffffff
      end
      local before = caught()
      module.range(100):sum()
      return { before, caught() }
    end)
    assert.equal(got[1], got[2])
  end)
end)
