-- Making and inspecting arrays.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises

describe("making", function()
  local pn = require "perilune"

  it("refuses tables that make no array", function()
    local loop = {}
    loop[1] = loop
    raises(function() pn.array { { 1, 2 }, { 3 } } end, "array")
    raises(function() pn.array { { 1 }, 2 } end, "array")
    raises(function() pn.array { 1, { 2 } } end, "array")
    raises(function() pn.array { 1, true } end, "array")
    raises(function() pn.array { 1, "2" } end, "array", "string")
    raises(function() pn.array(loop) end, "array")
    raises(function() pn.array { pn.range(2) } end, "not an array", ":totable()")
    raises(function() pn.array({ 1, 2, 3 }, { shape = { 2, 2 } }) end, "array")
  end)

  it("refuses numbers that do not fit the dtype", function()
    raises(function() pn.array({ 256 }, { dtype = "u8" }) end, "256", "u8")
    raises(function() pn.full(2, 0.5, { dtype = "i32" }) end, "0.5", "i32")
    raises(function() pn.randint(2, -1, 5, { dtype = "u16" }) end, "-1", "u16")
  end)

  it("refuses bad shapes, bounds and options", function()
    for _, shape in ipairs { -1, 1.5, 0 / 0, "3", { 2, -2 }, { 2 ^ 40, 2 ^ 40 }, list(9, math.abs) } do
      raises(function() pn.zeros(shape) end, "zeros")
    end
    raises(function() pn.ones(3, 4) end, "ones", "{")
    assert.not_matches("shape", raises(function() pn.log(8, 2) end, "log", "options"))
    raises(function() pn:ones(3) end, "write pn.ones, with a dot")
    raises(function() pn.ones(2):fill { 1, 2 } end, "fill", "pn.array")
    raises(function() pn.ones(3, { dtype = "float32" }) end, "float32", "f32")
    raises(function() pn.ones(3, { type = "f32" }) end, "ones", "type")
    raises(function() pn.range(1, 5, 0) end, "range", "step")
    raises(function() pn.range(1, math.huge) end, "range")
    raises(function() pn.range(math.mininteger, math.maxinteger) end, "range")
    raises(function() pn.randint(3, 5, 4) end, "randint")
    raises(function() pn.frombytes("abc", "i16", 2) end, "frombytes")
  end)

  it("describes an array", function()
    local x = pn.zeros({ 4, 1, 3 }, { dtype = "u16" })
    exactly({ { 4, 1, 3 }, 3, 12, 3, 1, "u16" },
      { x:shape(), x:ndims(), #x, x:size(3), x:size(4), x:dtype() })
    raises(function() x:size(0) end, "size")
    raises(function() return pairs(x) end, "use ipairs")
    assert.same({ true, false, false }, { pn.isarray(x), pn.isarray {}, pn.isarray(io.stdout) })
  end)

  it("offers the functions of an array in the module too", function()
    local x = pn.array { 1, 2 }
    for _, name in ipairs { "shape", "view", "map", "sum", "copy", "lt", "sin", "save", "free" } do
      assert.is_function(pn[name])
      assert.equal(pn[name], x[name])
    end
  end)

  it("sets no global, starts no thread and loads no driver when required", function()
    local output = tools.lua({}, "-e", [[
      setmetatable(_G, { __newindex = function(_, name) error("set " .. name) end })
      assert(type(require "perilune".version) == "string")
      local maps = io.open "/proc/self/maps":read "a"
      io.write(io.open "/proc/self/status":read "a":match "Threads:%s*(%d+)", " ",
        tostring(maps:match "libOpenCL" or maps:match "libcuda" or maps:match "mock"))]])
    assert.equal("1 nil", output)
  end)

  each(function(_, setting)
    it("reads nested tables as rows, and stores columns", function()
      local rows = { { 11, 12, 13 }, { 21, 22, 23 } }
      exactly(rows, pn.array(rows))
      exactly({ 11, 21, 12, 22, 13, 23 }, flat(pn.array(rows)))
      exactly(rows, pn.array({ 11, 21, 12, 22, 13, 23 }, { shape = { 2, 3 } }))
      exactly({ 1.0, 2.5 }, pn.array { 1, 2.5 })
      exactly({ {}, {} }, pn.array { {}, {} })
      assert.equal("f64", pn.array {}:dtype())
    end)

    it("fills with a value of its type", function()
      exactly({ 0.0, 0.0 }, pn.zeros(2))
      exactly({ { 1.0, 1.0 } }, pn.ones { 1, 2 })
      exactly({ -7 }, pn.full(1, -7))
      exactly(true, pn.full({}, true))
      exactly({ -0.0 }, pn.full(1, -0.0))
    end)

    it("counts as a numeric for does", function()
      local top, bottom = math.maxinteger, math.mininteger
      local loops = {
        { 1, 10, 3 }, { 5, -5, -4 }, { 3, 2, 1 }, { 1, 3.9, 1 }, { 0.5, 2, 0.25 }, { 2, 0, -0.5 },
        { top - 2, top, 1 }, { bottom + 1, bottom, -1 }, { bottom, top, top },
      }
      for _, loop in ipairs(loops) do
        local want = {}
        for v = loop[1], loop[2], loop[3] do want[#want + 1] = v end
        exactly(want, pn.range(table.unpack(loop)))
      end
    end)

    it("reaches the ends of float ranges", function()
      exactly({ 0.0, 0.1, 0.2, 0.3 }, pn.range(0, 0.3, 0.1))
      local x = pn.linspace(-0.3, 1e9 / 7, 50)
      exactly({ 50, -0.3, 1e9 / 7 }, { #x, x[1], x[50] })
      exactly({ 0.0, 0.25, 0.5, 0.75, 1.0 }, pn.linspace(0, 1, 5))
      tools.raises(function() pn.linspace(0, 1, 1) end, "both ends")
    end)

    it("tabulates over a box", function()
      local x = pn.tabulate({ { -1, 0 }, 3 }, function(i, j) return 10 * i + j end)
      exactly({ { -9, -8, -7 }, { 1, 2, 3 } }, x)
      exactly({ { 1, 3, 5 }, { 2, 4, 6 } }, pn.eachindex(x))
    end)

    it("takes and gives bytes", function()
      local bytes = ("<i2i2i2i2"):pack(1, -2, 300, 4)
      local x = pn.frombytes(bytes, "i16", { 2, 2 })
      exactly({ { 1, 300 }, { -2, 4 } }, x)
      assert.equal(bytes, x:tobytes())
      assert.equal("\0\1", pn.frombytes("\0\7", "bool", 2):tobytes())
    end)

    it("draws the same numbers for a seed, in any shape and on any device", function()
      local interpreted = tools.child({ PERILUNE_JIT = "never" }, function(module)
        return { module.rand(12, { seed = 5 }):totable(), module.randint(12, -9, 9, { seed = 5 }):totable() }
      end)
      local x = pn.rand({ 3, 4 }, { seed = 5 })
      assert.equal(setting.device, x:device())
      exactly(interpreted, { flat(x), flat(pn.randint({ 6, 2 }, -9, 9, { seed = 5 })) })
      assert.not_same(flat(x), flat(pn.rand(12, { seed = 6 })))
    end)

    it("draws afresh from the stream, which seed resets", function()
      pn.seed(77)
      local first, second = flat(pn.rand(4)), flat(pn.rand(4))
      assert.not_same(first, second)
      pn.seed(77)
      exactly({ first, second }, { flat(pn.rand(4)), flat(pn.rand(4)) })
    end)

    it("draws from the right distributions", function()
      local function moments(x)
        local sum, squares, values = 0, 0, flat(x)
        for _, v in ipairs(values) do sum, squares = sum + v, squares + v * v end
        table.sort(values)
        return sum / #x, squares / #x - (sum / #x) ^ 2, values[1], values[#x]
      end
      local mean, variance, low, high = moments(pn.rand(20000, { seed = 1, dtype = "f32" }))
      assert.near(0.5, mean, 0.01)
      assert.near(1 / 12, variance, 0.003)
      assert.is_true(low > 0 and high < 1)
      mean, variance = moments(pn.randn(20000, { seed = 1 }))
      assert.near(0, mean, 0.03)
      assert.near(1, variance, 0.05)
      mean, variance, low, high = moments(pn.randint(20000, 1, 6, { seed = 1 }))
      assert.near(3.5, mean, 0.06)
      assert.near(35 / 12, variance, 0.1)
      exactly({ 1, 6 }, { low, high })
    end)
  end)
end)
