-- How the GPU back ends use their drivers, and which drivers they refuse.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local child, contains, exactly = tools.child, tools.contains, tools.exactly

describe("on the mock driver, the CUDA back end", function()
  local path = tools.scratch()

  local function report(f, further)
    local library = tools.build .. "/mock.so"
    local variables = tools.environment({ device = "cuda", jit = "auto" }, further)
    variables.PERILUNE_CUDA_LIBRARY = library
    variables.PERILUNE_NVRTC_LIBRARY = variables.PERILUNE_NVRTC_LIBRARY or library
    variables.MOCK_REPORT = path "report.lua"
    return child(variables, f), dofile(path "report.lua")
  end

  it("allocates nothing once warm, and gives everything back", function()
    local function sums(pn)
      local x, out = pn.ones(100000):eval(), pn.zeros(1):eval()
      for _ = 1, tonumber(os.getenv "TURNS") do (x * x):sum { out = out } end
      return out[1]
    end
    local _, few = report(sums, { TURNS = 2 })
    local sum, many = report(sums, { TURNS = 20 })
    exactly(100000.0, sum)
    assert.same({ few.allocations, few.waits, few.uploads }, { many.allocations, many.waits, many.uploads })
    assert.same({ 0, 0, 0, 0 }, { many.live_allocations, many.live_modules, many.retained, many.context_depth })
  end)

  it("waits to time a kernel with a loop only at its first launch", function()
    local function repeated(pn)
      local x, iterations = pn.ones(20000):eval(), 3
      local function halve(v)
        for _ = 1, iterations do v = v / 2 + 1 end
        return v
      end
      for _ = 1, tonumber(os.getenv "TURNS") do x:map(halve, { out = x }) end
    end
    local _, once = report(repeated, { TURNS = 1 })
    local _, often = report(repeated, { TURNS = 30 })
    assert.is_true(often.waits < once.waits + 3)
  end)

  it("is named by `perilune check`, which fails if the card does", function()
    local library = tools.build .. "/mock.so"
    local output, ok = tools.execute {
      "env", "PERILUNE_CUDA_LIBRARY=" .. library, "PERILUNE_NVRTC_LIBRARY=" .. library, "MOCK_MEMORY=100000",
      tools.build .. "/perilune", "--device", "cuda", "check",
    }
    assert.is_false(ok)
    contains(output, "cuda:0: Mock driver", "CUDA 12.0", "out of memory", "the check failed on cuda:0")
  end)

  it("survives a card that is full", function()
    local got = report(function(pn)
      local kept = pn.ones(600000):eval()
      local _, message = pcall(pn.copy, kept)
      kept:free()
      return { message = message, after = pn.ones(700000):eval()[1] }
    end, { MOCK_MEMORY = 8 << 20 })
    contains(got.message, "out of memory", "cuda:0")
    exactly(1.0, got.after)
  end)

  it("keeps two cards apart", function()
    local got = report(function(pn)
      local first, second = pn.array { 1, 2 }, pn.array({ 10, 20 }, { device = "cuda:1" })
      local _, message = pcall(function() return first + second end)
      return { message = message, sum = (first:to "cuda:1" + second):totable() }
    end, { MOCK_DEVICES = 2 })
    contains(got.message, "cuda:0", "cuda:1", ":to")
    exactly({ 11, 22 }, got.sum)
  end)

  it("reports a machine with no card", function()
    local message = report(function(pn) return select(2, pcall(pn.zeros, 1)) end, { MOCK_DEVICES = 0 })
    contains(message, "cuda", "not available")
  end)

  describe("given NVRTC 12 and 13", function()
    local function sum(pn)
      local ok, result = pcall(function() return pn.range(4):sum() end)
      return { result = result, auto = ok or pn.zeros(1, { device = "auto" }):device() }
    end

    -- The releases are copies of the mock, and hide any real ones of the same names.
    local function on(architecture, version, release)
      for _, n in ipairs { 12, 13 } do tools.run("cp", tools.build .. "/mock.so", path("libnvrtc.so." .. n)) end
      return (report(sum, {
        MOCK_ARCHITECTURE = architecture,
        MOCK_VERSION = version,
        LD_LIBRARY_PATH = path(),
        PERILUNE_NVRTC_LIBRARY = release and path("libnvrtc.so." .. release) or "",
        PERILUNE_OPENCL_LIBRARY = "/nonexistent",
        PERILUNE_CACHE_DIR = "",
      }))
    end

    it("takes the release that knows the card, or else makes PTX for an earlier card", function()
      assert.equal(10, on(120, 13000).result)
      assert.equal(10, on(120, 12080, 12).result)
    end)

    it("does not open a card that a release is too new for, or whose driver is too old", function()
      local old_card, old_driver = on(61, 13000, 13), on(90, 12040, 13)
      contains(old_card.result, "NVRTC 13.0", "capability 6.1", "older CUDA toolkit")
      contains(old_driver.result, "NVRTC 13.0", "CUDA 12.4", "newer driver")
      assert.same({ "cpu", "cpu" }, { old_card.auto, old_driver.auto })
    end)
  end)

  it("adds f64 atomically on a card that has no instruction for it", function()
    exactly(50.0, (report(function(pn)
      local total = pn.zeros(1)
      pn.foreach(100, function(_) pn.atomic_add(total, 1, 0.5) end)
      return total[1]
    end, { MOCK_ARCHITECTURE = 52 })))
  end)

  it("stages large copies, and waits for an upload only when the stage is full", function()
    local function cross(pn)
      local bytes = pn.rand(tonumber(os.getenv "COUNT"), { device = "cpu" }):tobytes()
      local x = pn.frombytes(bytes, "u8", #bytes)
      return #bytes < 1 << 22 or x:tobytes() == bytes
    end
    local _, tiny = report(cross, { COUNT = 1 })
    local _, middling = report(cross, { COUNT = 300000 })
    assert.equal(tiny.waits, middling.waits)
    assert.is_true((report(cross, { COUNT = 900001 })))
  end)

  it("has look-backs that wait, and are right, when many blocks run at once", function()
    local got, counts = report(function(pn)
      local x, small = pn.range(60000), { block_size = 32 }
      local sums, odd = x:cumsum(small), x:filter(function(v) return v & 1 == 1 end, small)
      return { sums:to "cpu":eq(x * (x + 1) // 2):all(), odd:to "cpu":eq(pn.range(30000) * 2 - 1):all() }
    end, { MOCK_BLOCKS = 96 })
    assert.same({ true, true }, got)
    assert.is_true(counts.spins > 0)
  end)
end)

each(function(pn, setting)
  -- OpenCL allows a device to flush them.
  if setting.name ~= "opencl" then
    it("atomic sums keep subnormal numbers", function()
      local total, least = pn.zeros(1, { dtype = "f32" }), pn.full(1, 2 ^ -149, { dtype = "f32" }):eval()
      pn.foreach(100, function(_) pn.atomic_add(total, 1, least[1]) end)
      exactly(100 * 2 ^ -149, total[1])
    end)
    return
  end

  it("an OpenCL 1.1 device is refused by name, and never chosen", function()
    local variables = { PERILUNE_OPENCL_LIBRARY = tools.build .. "/old_opencl.so", PERILUNE_CUDA_LIBRARY = "/none" }
    local got = child(variables, function(module)
      return { select(2, pcall(module.use, "opencl")), module.zeros(1, { device = "auto" }):device() }
    end)
    contains(got[1], "opencl:0", "OpenCL C 1.2")
    assert.equal("cpu", got[2])
  end)
end)
