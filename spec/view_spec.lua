-- Indexing, views and assignment.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises

each(function(pn)
  local function counting(shape)
    local n = 1
    for _, size in ipairs(shape) do n = n * size end
    return pn.array(list(n, math.abs), { shape = shape })
  end

  describe("elements", function()
    it("are read and written by one index, or one for each dimension", function()
      local x = counting { 2, 3 }
      exactly({ 4, 4, 4, 4 }, { x[4], x[4.0], x(2, 2), x[{ 2, 2 }] })
      x[1], x[{ 1, 3 }] = -1, -5
      exactly({ { -1, 3, -5 }, { 2, 4, 6 } }, x)
    end)

    it("are walked by ipairs in linear order", function()
      local seen = {}
      for k, v in ipairs(counting { 2, 2 }:transpose()) do seen[k] = v end
      exactly({ 1, 3, 2, 4 }, seen)
    end)

    it("raise for a bad index", function()
      local x = counting { 2, 3 }
      for _, index in ipairs { 0, -1, 8, 1.5, 0 / 0, true, { 3, 1 }, { 1, -1 }, { 1, 1, 2 } } do
        raises(function() return x[index] end)
        raises(function() x[index] = 0 end)
      end
      raises(function() x[7] = 0 end, "7")
      raises(function() return x(1, 4) end, "4")
      exactly(list(6, math.abs), flat(x))
    end)
  end)

  describe("views", function()
    it("slice as a numeric for counts", function()
      local x = counting { 6 }
      for _, step in ipairs { 1, 2, 7, -1, -3 } do
        for first = 1, 6 do
          for last = 1, 6 do
            local want = {}
            for v = first, last, step do want[#want + 1] = v end
            exactly(want, x:view { first, last - 7, step = step })
          end
        end
      end
    end)

    it("show windows and repeats, which follow their parent and cannot be written", function()
      local x = counting { 5 }
      local pairs_of, twice = x:windows(2, { step = 2 }), x:broadcast { 5, 2 }
      x[3] = 30
      exactly({ { 1, 30 }, { 2, 4 } }, pairs_of)
      exactly(30, twice(3, 2))
      exactly({ 2, 3, 5, 6 }, flat(counting { 3, 2 }:windows { 2, 2 }:view({}, {}, 2, 1)))
      for _, view in ipairs { pairs_of, twice, twice:view({}, 1), twice:reshape(-1), x:broadcast(5) } do
        raises(function() view[1] = 0 end, "read-only")
        raises(function() view:fill(0) end, "read-only")
        raises(function() view:foreachindex(function(i) view[i] = 0 end) end, "read-only")
      end
      raises(function() x:sort { out = x:broadcast(5) } end, "read-only")
      raises(function() x:windows(6) end, "larger")
      raises(function() x:windows(0) end, "at least 1")
      raises(function() twice:windows(2) end, "2 sizes")
      exactly({ 1, 2, 30, 4, 5 }, x)
    end)

    it("are reinterpreted as values with the same bytes", function()
      local x = pn.array({ { 1.5, -2 }, { 0, 8 } }, { dtype = "f32" }):transpose()
      for dtype, rows in pairs { u8 = 8, i32 = 2, f64 = 1, c64 = 1, f16 = 4 } do
        local y = x:reinterpret(dtype)
        assert.same({ { rows, 2 }, x:tobytes() }, { y:shape(), y:tobytes() })
        exactly(x:totable(), y:reinterpret "f32")
      end
      exactly({ false, true }, pn.array({ 0, 7 }, { dtype = "u8" }):reinterpret "bool")
      raises(function() x:view(1, { 1, 1 }):reinterpret "f64" end, "4 bytes")
    end)

    it("refuse a malformed slice", function()
      local x = counting { 6 }
      for _, slice in ipairs { { 0, 2 }, { 1, 7 }, { -7, 2 }, { 1, 2, 4 }, { 1, 2, step = 0 }, { 1, 2, by = 1 }, 7 } do
        raises(function() x:view(slice) end, "view")
      end
      raises(function() x:reshape { 4, -1 } end, "reshape")
      raises(function() x:reshape { -1, -1 } end, "reshape")
      raises(function() counting { 2, 3 }:permute { 1, 1 } end, "permute")
      raises(function() counting { 2, 3 }:dropdims(1) end, "dropdims")
      raises(function() x:diag() end, "diag")
    end)

    -- Each view of a 2x3x2 count, with the linear indices that it shows.
    local VIEWS = {
      { { 2, 2 }, { 4, 6, 10, 12 }, function(x) return x:view(-1, { 2, 3 }, {}) end },
      { { 3 }, { 11, 9, 7 }, function(x) return x[{ 1, { 3, 1, step = -1 }, 2 }] end },
      { { 2, 2 }, { 3, 9, 4, 10 }, function(x) return x:permute { 3, 1, 2 }:view({}, {}, 2) end },
      { { 3 }, { 1, 5, 9 }, function(x) return x:reshape { 3, -1 }:diag() end },
      { { 2 }, { 7, 8 }, function(x) return x:view({}, { 1, 1 }, 2):dropdims(2) end },
      { { 1, 2 }, { 1, 2 }, function(x) return x:view({}, 1, 1):transpose() end },
      { {}, { 12 }, function(x) return x:view(2, 3, 2) end },
      { { 6 }, { 1, 3, 5, 2, 4, 6 }, function(x) return x:view({}, {}, 1):transpose():reshape(6) end },
      { { 3 }, { 5, 2, 4 }, function(x) return x:view({}, {}, 1):transpose():reshape(6):view { 3, 5 } end },
    }

    it("show the parent's present contents #small", function()
      for _, case in ipairs(VIEWS) do
        local shape, shown, make = table.unpack(case)
        local x = counting { 2, 3, 2 }
        local view = make(x)
        exactly({ shape, shown }, { view:shape(), flat(view) })
        x[shown[#shown]] = 0
        assert.equal(0, view[#view])
      end
    end)

    it("write to the parent, and only where they show it #small", function()
      for _, case in ipairs(VIEWS) do
        local shape, shown, make = table.unpack(case)
        local x, want = counting { 2, 3, 2 }, list(12, math.abs)
        for k, at in ipairs(shown) do want[at] = -k end
        make(x):assign(pn.array(list(#shown, function(k) return -k end), { shape = shape }))
        exactly(want, flat(x))
      end
    end)

    it("of a value write to that value alone", function()
      local x = counting { 4 }
      local y = x + 10
      y:view { 2, 3 }:fill(0)
      exactly({ { 1, 2, 3, 4 }, { 11, 0, 0, 14 } }, { flat(x), flat(y) })
    end)

    it("might alias where their spans meet", function()
      local x = counting { 4, 4 }
      local left, right = x:view({}, { 1, 2 }), x:view({}, { 3, 4 })
      assert.is_true(pn.mightalias(left, x:diag()))
      assert.is_true(pn.mightalias(pn.mapped(left, math.abs), x))
      assert.is_false(pn.mightalias(left, right))
      assert.is_false(pn.mightalias(pn.mapped(left, math.abs), right))
      assert.is_false(pn.mightalias(x, x + 1))
      assert.is_false(pn.mightalias(x, x:view({ 2, 1 }, {})))
    end)
  end)

  describe("assignment", function()
    it("broadcasts the right side", function()
      local x = counting { 2, 3 }
      x[{ {}, { 2, 3 } }] = pn.array { 70, 80 }
      x[{ 1, {} }] = 0
      exactly({ { 0, 0, 0 }, { 2, 80, 80 } }, x)
    end)

    it("reads the right side as it was, for any overlap of slices #small", function()
      local slices = { { 1, 300 }, { 2, 301 }, { 301, 600 }, { 300, 1, step = -1 }, { 1, 599, step = 2 } }
      local function index(slice, k) return slice[1] + (k - 1) * (slice.step or 1) end
      for _, to in ipairs(slices) do
        for _, from in ipairs(slices) do
          local x, want = counting { 600 }, list(600, math.abs)
          for k = 1, 300 do want[index(to, k)] = index(from, k) end
          x[{ to }] = x:view(from)
          exactly(want, x)
        end
      end
    end)

    it("shifts a long array by one, across threads and blocks", function()
      local n = 300000
      local x = pn.range(n):copy()
      x:view { 2, n }:assign(x:view { 1, n - 1 })
      assert.is_true(pn.equal(x:view { 2, n }, pn.range(n - 1)))
    end)

    it("copies from and into permuted views whose sizes are no multiple of a tile", function()
      local x = pn.range(300 * 40 * 33):reshape({ 300, 40, 33 }):copy()
      for _, order in ipairs { { 2, 1, 3 }, { 3, 2, 1 }, { 2, 3, 1 } } do
        local moved = x:permute(order)
        assert.is_true(pn.equal(moved, moved:copy()))
        local y = pn.zeros(x:shape(), { dtype = "i64" })
        y:permute(order):assign(moved:copy())
        assert.is_true(pn.equal(x, y))
      end
    end)

    it("is safe when the target is read transposed, stretched or captured #small", function()
      local x = counting { 2, 2 }
      exactly({ { 1, 2 }, { 3, 4 } }, x:assign(x:transpose()))
      exactly({ { 0, 0 }, { 2, 2 } }, pn.map(x, x:view({ 1, 1 }, {}), function(a, b) return a - b end, { out = x }))
      exactly({ { 2, 2 }, { 0, 0 } }, x:assign(pn.mapped(pn.eachindex(x), function(i) return x[5 - i] end)))
    end)
  end)
end)
