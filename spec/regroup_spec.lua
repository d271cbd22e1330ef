-- The CPU's other ways to the elements of a reduction or a scan must change no bit.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

each(function(pn, setting)
  if setting.gpu then return end

  local function same_bits(want, got)
    if pn.isarray(want) then assert.is_true(want:tobytes() == got:tobytes())
    else assert.equal(want, got) end
  end

  describe("a view that lies across memory", function()
    local shapes = { { 333, 1001 }, { 9001, 41 }, { 50, 300, 30 } }

    it("is reduced and scanned as its copy is", function()
      for _, shape in ipairs(shapes) do
        local order = #shape == 2 and { 2, 1 } or { 2, 3, 1 }
        local view = pn.randn(shape, { seed = 1 }):eval():permute(order)
        local copy = view:copy()
        same_bits(copy:sum(), view:sum())
        for dims = 1, #shape do
          same_bits(copy:sum { dims = dims }, view:sum { dims = dims })
          same_bits(copy:cumsum { dims = dims }, view:cumsum { dims = dims })
        end
      end
    end)

    it("takes little memory to reduce", function()
      local view = pn.ones { 2000, 1000 }:eval():transpose()
      local limit = pn.configure().memory_limit
      finally(function() pn.configure { memory_limit = limit } end)
      for _, room in ipairs { 1 << 16, 1 << 23 } do
        collectgarbage()
        pn.configure { memory_limit = pn.memory(setting.device).live + room }
        assert.equal(2e6, view:sum())
      end
    end)
  end)

  it("reduces a light value as it reduces its copy, whatever the length of a line", function()
    for _, shape in ipairs { { 64, 5 }, { 65, 70 }, { 127, 3 }, { 192, 100 }, { 4096 + 77, 9 } } do
      local padded = pn.randn({ shape[1] + 1, shape[2] }, { seed = 1 }):eval()
      for _, x in ipairs { padded:view({ 2, -1 }, {}), padded:view({ 2, -1 }, {}):copy() } do
        local copy = (x * x):eval()
        same_bits(copy:sum(), (x * x):sum())
        same_bits(copy:sum { dims = 1 }, (x * x):sum { dims = 1 })
      end
    end
  end)

  it("reduces a light pair as it reduces each of its parts", function()
    for _, shape in ipairs { { 65, 70 }, { 300, 67 }, { 4096 + 77, 9 } } do
      local x = pn.randn(shape, { seed = 1 }):eval()
      for dims = 1, 2 do
        local both = pn.complex(x * x, x + 1):sum { dims = dims }
        same_bits((x * x):eval():sum { dims = dims }, both:real())
        same_bits((x + 1):eval():sum { dims = dims }, both:imag())
      end
    end
  end)

  describe("the best of a line", function()
    it("is the same along memory as across it", function()
      for _, length in ipairs { 4, 31, 63, 1025, 70001 } do
        local x = pn.randint({ length, 9 }, -500, 500, { seed = length })
        local odd = x:astype "f64":eval()
        odd[{ {}, { 1, 2 } }] = 0.0
        odd[{ length - 1, 1 }], odd[{ 1, 2 }] = -0.0, -0.0
        odd[{ { length // 2, length }, 3 }] = 0 / 0
        odd[{ length, 4 }], odd[{ 2, 4 }] = -(0 / 0), math.huge
        for _, along in ipairs { x, x:astype "i32", odd, odd:astype "f32" } do
          local across = along:transpose():copy()
          for _, find in ipairs { pn.findmin, pn.findmax } do
            local values, indices = find(along, { dims = 1 })
            local wanted, places = find(across, { dims = 2 })
            same_bits(places, indices)
            tools.exactly(tools.flat(wanted), tools.flat(values))
            same_bits(indices + length * pn.range(0, 8):transpose(),
              select(2, find(along, { dims = 1, linear = true })))
          end
        end
      end
    end)
  end)

  it("broadcasts over many short rows as over each by itself", function()
    for _, case in ipairs { { 3, "f64" }, { 5, "u8" }, { 10, "f32" }, { 31, "i16" } } do
      local n, rows = case[1], 701
      local function numbers(shape, seed) return (pn.rand(shape, { seed = seed }) * 100):astype(case[2]):eval() end
      local x, each_row, all_rows = numbers({ n, rows, 2 }, 1), numbers({ 1, 2 * rows }, 2), numbers({ n, 1, 2 }, 3)
      each_row = each_row:view({}, { -1, 1, step = -2 })
      local function spelt(v) return pn.tabulate(x:shape(), function(i, j, k)
        return v(math.min(i, v:size(1)), math.min(j, v:size(2)), math.min(k, v:size(3)))
      end, { dtype = case[2] }):eval() end
      local want = (pn.max(x, spelt(each_row:reshape { 1, rows, 1 })) - spelt(all_rows)):eval()
      assert.is_true((pn.max(x, each_row) - all_rows):eval():equal(want))
      assert.is_true((pn.max(x, each_row) - all_rows):sum { dims = 2 }:equal(want:sum { dims = 2 }))
    end
  end)

  it("checks the indices of a gather that is fused with maths", function()
    local x = pn.rand(50, { seed = 1 }):eval()
    local picks = (pn.range(2000) * 7 % 50 + 1):eval()
    assert.is_true((x[picks] * 2):exp():eval():equal((x * 2):exp():eval()[picks]))
    for _, bad in ipairs { 0, 51, math.mininteger, 1 << 40 } do
      picks[1234] = bad
      assert.error_matches(function() return (x[picks] * 2):exp():eval() end, "out of range")
    end
    assert.error_matches(function() return pn.zeros(0)[picks]:exp():eval() end, "out of range")
  end)

  describe("very short lines", function()
    it("may span several dimensions", function()
      for _, channels in ipairs { 1, 3, 100, 200 } do
        local x = pn.randn({ channels, 2, 5, 3, 4000 // channels }, { seed = channels }):eval()
        local function first(y) return y:view({}, {}, {}, {}, { 1, 2 }) end
        same_bits(first(x):sum { dims = { 2, 4 } }, first(x:sum { dims = { 2, 4 } }))
      end
    end)

    it("reduce alike whether they are many or few", function()
      for _, length in ipairs { 2, 3, 12 } do
        local x = pn.randn({ length, 9000 }, { seed = length }):eval()
        local few, rows = x:view({}, { 1, 300 }), x:transpose():copy()
        same_bits(few:sum { dims = 1 }, x:sum { dims = 1 }:view({}, { 1, 300 }))
        same_bits(few:argmax { dims = 1 }, x:argmax { dims = 1 }:view({}, { 1, 300 }))
        same_bits(rows:view({ 1, 300 }, {}):sum { dims = 2 }, rows:sum { dims = 2 }:view({ 1, 300 }, {}))
      end
    end)
  end)
end)
