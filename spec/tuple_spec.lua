local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, raises = tools.exactly, tools.flat, tools.raises

each(function(pn)
  describe("tuples", function()
    local PARTICLE = { at = { "f32", "f32" }, id = "i16", live = "bool" }

    it("are stored, read and written whole #small", function()
      local x = pn.zeros(3, { dtype = PARTICLE })
      x[2] = { at = { 1, 2.5 }, id = -7, live = true }
      exactly(PARTICLE, x:dtype())
      exactly({ at = { 1.0, 2.5 }, id = -7, live = true }, x:copy()[2])
      exactly({ at = { 0.0, 0.0 }, id = 0, live = false }, x[3])
    end)

    it("refuse an element of another form, and stay as they were", function()
      local x = pn.array({ { 1, 2 } }, { dtype = { "u8", "u8" } })
      for _, wrong in ipairs { 5, { 3 }, { 3, 4, 5 }, { 3, b = 4 } } do
        raises(function() x[1] = wrong end, "{u8, u8}")
      end
      raises(function() x:fill { 3, 256 } end, "256")
      raises(function() return x + 1 end, "tuples")
      exactly({ { 1, 2 } }, x)
    end)

    it("have fields that are views, while zip gives a value", function()
      local a = pn.array { 1, 2 }
      local x = pn.zip { n = a, pair = { a * 2, 0.5 } }
      a[1] = 100
      x:field("pair"):field(1):fill(9)
      exactly({ { n = 1, pair = { 9, 0.5 } }, { n = 2, pair = { 9, 0.5 } } }, x)
      assert.is_true(pn.mightalias(x, x:field "n"))
      raises(function() x:field "m" end, "no field 'm'")
      raises(function() x:field { 1 } end, "not a table")
    end)

    it("swap their fields in place", function()
      local x = pn.zip(pn.range(300), -pn.range(300)):eval()
      x:map(function(t) return t[2], t[1] end, { out = x })
      exactly({ -300, 300 }, x[300])
    end)

    it("index a box", function()
      local box = pn.indices { { -1, 0 }, { 7, 8 } }
      exactly({ { -1, 7 }, { 0, 7 }, { -1, 8 }, { 0, 8 } }, flat(box))
      exactly({ -2, 30 }, box:sum())
      raises(function() box:maximum() end, "tuples")
    end)

    it("make a reducer of values and indices ordinary code", function()
      local x = pn.array { 2.5, 9, 1, 9 }
      local best = pn.zip({ value = x, at = pn.eachindex(x) }):reduce(function(a, b)
        if b.value > a.value then return b end
        return a
      end)
      exactly({ value = 9.0, at = 2 }, best)
    end)

    it("may be so wide that a kernel's arguments go through memory", function()
      local x = pn.range(40 * 128):copy():reshape { 2, 2, 2, 2, 2, 2, 2, 40 }
      local views = tools.list(40, function(k)
        return x:view({}, {}, {}, {}, {}, {}, {}, k):permute { 7, 6, 5, 4, 3, 2, 1 }
      end)
      exactly(tools.list(40, function(k) return 128 * (k - 1) + 65 end), pn.zip(views):copy()[2])
    end)

    it("have limits", function()
      local deep = {}
      deep[1] = deep
      raises(function() pn.zeros(1, { dtype = deep }) end, "nest")
      raises(function() pn.zeros(1, { dtype = tools.list(65, function() return "u8" end) }) end, "64")
    end)
  end)
end)
