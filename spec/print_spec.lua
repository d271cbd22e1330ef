-- tostring of arrays.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local function shows(x, lines) assert.equal(table.concat(lines, "\n"), tostring(x)) end

describe("printing", function()
  local pn = require "perilune"

  it("gives a vector as a column, and names no device for a range", function()
    shows(pn.range(9, 11), { "3-element i64 array", "   9", "  10", "  11" })
  end)

  it("lines up the points of floats, and marks whole ones", function()
    shows(pn.array { { 1.5, -20 }, { 100.25, 1e100 }, { 0 / 0, -1 / 0 }, { -0.0, 1 / 3 } }, {
      "4x2 f64 array on cpu",
      "    1.5    -20.0",
      "  100.25     1e+100",
      "  nan     -inf",
      "   -0.0      0.33333333",
    })
  end)

  it("shows all the columns of a small matrix, if they fit the line", function()
    local x = pn.range(100):reshape { 10, 10 }
    tools.contains(tostring(x), "\n  10  20  30  40  50  60  70  80  90  100")
    tools.contains(tostring(x * 1000000000000000), "  ...  ")
  end)

  it("gives f32 few digits, u64 no sign and bool its words", function()
    shows(pn.array({ 0.1, 2 / 3 }, { dtype = "f32" }),
      { "2-element f32 array on cpu", "  0.1", "  0.666667" })
    shows(pn.array({ -1 }, { dtype = "u64" }),
      { "1-element u64 array on cpu", "  18446744073709551615" })
    shows(pn.array { true, false }, { "2-element bool array on cpu", "   true", "  false" })
  end)

  it("shows 0-d and empty arrays", function()
    shows(pn.full({}, false), { "0-d bool array on cpu", "  false" })
    shows(pn.zeros { 3, 0, 2 }, { "3x0x2 f64 array on cpu" })
  end)

  it("shows tuples as their constructors", function()
    shows(pn.indices { 1, 2 }, { "1x2 {i64, i64} array", "  {1, 1}  {1, 2}" })
    local big = pn.array({ -1 }, { dtype = "u64" })
    shows(pn.zip { mass = pn.array { 2.0 }, ["an id"] = pn.zip(big, pn.array { true }) }, {
      '1-element {["an id"] = {u64, bool}, mass = f64} array on cpu',
      '  {["an id"] = {18446744073709551615, true}, mass = 2.0}',
    })
  end)

  it("shows the first and last pages of a higher rank", function()
    shows(pn.range(12):reshape { 1, 2, 3, 2 },
      { "1x2x3x2 i64 array", "[:, :, 1, 1]", "  1  2", "...", "[:, :, 3, 2]", "  11  12" })
  end)

  it("stays short and takes few launches at any size", function()
    local x = pn.range(1e16):reshape { 100, 100, 100, 100, 100, 100, 100, 100 } * 2
    local text
    assert.is_true(pn.profile(function() text = tostring(x) end).launches <= 8)
    assert.is_true(#text < 2500)
    tools.contains(text, "[:, :, 100, 100, 100, 100, 100, 100]", "20000000000000000")
  end)

  it("works in a host that has no string library and no globals", function()
    assert.equal("1-element i64 array\n  1", (tools.child({}, function(module)
      local tostring, globals, next = tostring, _G, next
      local saved = {}
      debug.setmetatable("", nil)
      for name, v in next, globals do saved[name], globals[name] = v, nil end
      local text = tostring(module.range(1))
      for name, v in next, saved do globals[name] = v end
      debug.setmetatable("", { __index = string })
      return text
    end)))
  end)

  each(function(_, setting)
    it("elides the middle of a matrix", function()
      shows(pn.range(900):reshape { 30, 30 }:copy(), {
        "30x30 i64 array on " .. setting.device,
        "   1  31  61  ...  811  841  871",
        "   2  32  62  ...  812  842  872",
        "   3  33  63  ...  813  843  873",
        "   4  34  64  ...  814  844  874",
        "   5  35  65  ...  815  845  875",
        "   :   :   :  ...    :    :    :",
        "  26  56  86  ...  836  866  896",
        "  27  57  87  ...  837  867  897",
        "  28  58  88  ...  838  868  898",
        "  29  59  89  ...  839  869  899",
        "  30  60  90  ...  840  870  900",
      })
    end)

    it("computes only what it shows, however often", function()
      local x = pn.range(1e15):map(function(i)
        if i > 5 and i <= 1e15 - 5 then error "hidden" end
        return -i
      end)
      for _ = 1, 3 do
        local profile = pn.profile(function() tools.contains(tostring(x), "-1000000000000000") end)
        assert.equal(2, profile.launches)
        assert.is_true(profile.bytes < 1024)
      end
    end)
  end)
end)
