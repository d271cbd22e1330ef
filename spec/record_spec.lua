-- Arrays of tuples with named fields.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

each(function(pn)
  describe("records", function()
    local XY = { x = "f32", y = "f32" }
    local function points() return pn.array({ { x = 1, y = 8 }, { x = 3, y = 2 } }, { dtype = XY }) end

    it("come from a list with no dtype, and each field takes the type that holds them all", function()
      local bodies = pn.array { { pos = { 1, 2 }, id = 1, on = true }, { pos = { 0.5, 3 }, id = 2, on = false } }
      assert.same({ pos = { "f64", "i64" }, id = "i64", on = "bool" }, bodies:dtype())
      exactly({ 1.0, 0.5 }, bodies:field "pos.1")
      assert.same({ 1, 2 }, pn.array { { { a = 1 }, { a = 2 } } }:shape())
      raises(function() pn.array { { a = 1 }, { b = 1 } } end, "one form", "{a = i64}", "{b = i64}")
      raises(function() pn.array { { a = 1 }, { a = true } } end, "one form")
      raises(function() pn.array { 1, { a = 1 } } end, "ragged")
    end)

    it("have arithmetic field by field, with each other, numbers and arrays of numbers", function()
      local pos = points()
      local moved = -(pos + pos * 0.5) / pn.array({ 1, 2 }, { dtype = "f32" })
      exactly({ { x = -1.5, y = -12.0 }, { x = -2.25, y = -1.5 } }, moved)
      local centred = pos - pos:mean()
      assert.same({ XY, XY }, { moved:dtype(), centred:dtype() })
      exactly({ { x = -1.0, y = 3.0 }, { x = 1.0, y = -3.0 } }, centred)
      raises(function() return pos + pn.zip { x = 1, z = pn.range(2) } end, "same fields")
      raises(function() return pos % 2 end, "tuples")
    end)

    it("keep the fields that a map into them leaves out", function()
      local bodies = pn.zip { pos = points(), id = pn.range(2) }:copy()
      bodies:map(function(b) return { pos = { y = b.pos.x + b.id } } end, { out = bodies })
      local want = { { id = 1, pos = { x = 1.0, y = 2.0 } }, { id = 2, pos = { x = 3.0, y = 5.0 } } }
      exactly(want, bodies)
      raises(function() bodies:map(function(b) return { di = b.id } end, { out = bodies }) end, "map: ", "di = i64")
      raises(function() bodies:map(function(b) return { id = 2 // (b.id - 2) } end, { out = bodies }) end, "zero")
      local function at_times(b) return b.id == 1 and { id = 5 } or b end
      raises(function() bodies:map(at_times, { out = bodies }) end, "the field 'pos'", "every path")
      raises(function() pn.range(1):map(function(i) return { id = i } end, { out = bodies }) end, "out has shape 2")
      exactly(want, bodies)
    end)

    it("have extremes field by field, and a path to a nested field", function()
      local bodies = pn.zip { pos = points(), ["a.b"] = pn.range(2) }:copy()
      exactly({ { x = 1.0, y = 2.0 }, { x = 3.0, y = 8.0 } }, { points():extrema() })
      bodies:field("pos.y")[2] = 9
      exactly({ pos = { x = 3.0, y = 9.0 }, ["a.b"] = 2 }, bodies:maximum())
      exactly({ 1, 2 }, bodies:field "a.b")
      raises(function() bodies:field "pos.z" end, "no field 'pos.z'")
    end)
  end)
end)
