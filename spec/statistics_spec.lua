-- Statistics at the ends of a type's range, with gaps, with weights, and over moving windows.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises, flat = tools.exactly, tools.raises, tools.flat
local nan, inf = 0 / 0, math.huge

local function close(want, got, tolerance) assert.near(1, got / want, tolerance or 1e-14) end

each(function(pn)
  local function f32(t) return pn.array(t, { dtype = "f32" }) end

  describe("a statistic", function()
    it("is right where only a sum on the way is out of range", function()
      local x = pn.array { { 1.5e308, 1.5e308 }, { 1.0, 2.0 }, { inf, -1e308 } }
      exactly({ 1.5e308, 1.5, inf }, flat(x:mean { dims = 2 }))
      exactly(2.0 ^ 127, f32 { 2 ^ 127, 2 ^ 127, 2 ^ 127, 2 ^ 127 }:mean())
      close(1e308, pn.array { 1e308, 1e308 }:mean { weights = pn.array { 1e308, 1e308 } })
      close(2e-200, pn.array { 1e-200, 3e-200 }:mean { weights = pn.array { 1e-200, 1e-200 } })
    end)

    it("is right where only the squares are, line by line", function()
      local x = pn.array { { 1.2e308, -1.2e308 }, { 3e-200, 1e-200 }, { 1.0, 5.0 }, { 7e200, 7e200 } }
      local std = x:std { dims = 2, corrected = false }
      for k, want in ipairs { 1.2e308, 1e-200, 2 } do close(want, std[k]) end
      exactly({ inf, 0.0, 8.0, 0.0 }, flat(x:var { dims = 2 }))
      close(1.7e308 / 3 * 8 ^ 0.5, pn.array { 1.7e308, -1.7e308, -1.7e308 }:std { corrected = false })
      close(1e-30, f32 { 1e-30, 3e-30, 2e-30 }:std(), 1e-6)
      close(5e200, pn.array { { 3e200, 4e200 }, { 3.0, 4.0 } }:norm { dims = 2 }[1])
    end)

    it("finds no variance among many equal elements", function()
      exactly({ 0.0, 0.0 }, { pn.full(1001, 6.1e180):var(), pn.full(70001, 3.3e37, { dtype = "f32" }):var() })
    end)

    it("is a norm with a small p, whose root is what grows", function()
      close(2.0 ^ 100, pn.full(2048, 2.0 ^ -1000):norm { p = 0.01 }, 1e-10)
    end)
  end)

  describe("skipnan", function()
    local gaps = { { 4.0, nan, 1.0, 1.0 }, { nan, nan, nan, nan } }
    local o = { skipnan = true, dims = 2 }

    it("leaves the gaps out, and says when nothing is left", function()
      local x = pn.array(gaps)
      local want = { sum = { 6.0, 0.0 }, prod = { 4.0, 1.0 }, mean = { 2.0, nan }, var = { 3.0, nan },
        minimum = { 1.0, nan }, argmin = { 3, 0 }, argmax = { 1, 0 } }
      for name, results in pairs(want) do exactly(results, flat(x[name](x, o))) end
      exactly({ 1.0, 4.0 }, { x:extrema { skipnan = true } })
      exactly({ nan }, { x:view(2, {}):findmax { skipnan = true } })
    end)

    it("takes an empty array to have nothing left", function()
      exactly({ nan, nan }, { pn.zeros(0):maximum { skipnan = true }, pn.range(0):minimum { skipnan = true } })
      assert.is_nil(pn.zeros(0):argmax { skipnan = true })
      exactly({ 0, 0 }, flat(pn.zeros { 2, 0 }:argmin(o)))
      exactly(3.0, pn.zeros(0):maximum { skipnan = true, init = 3 })
    end)

    it("counts the zeros of a sparse array", function()
      local s = pn.sparse({ 1, 1 }, { 1, 3 }, { nan, 6.0 }, { shape = { 1, 4 } })
      exactly({ 2.0, 0.0, 2 }, { s:mean { skipnan = true }, s:minimum { skipnan = true }, s:argmin { skipnan = true } })
    end)
  end)

  describe("weights", function()
    it("broadcast, and give NaN if they sum to zero", function()
      local x = pn.array { { 1.0, 2.0 }, { 5.0, nan } }
      exactly({ 4.0, 2.0 }, flat(x:mean { weights = pn.array { 1, 3 }, dims = 1, skipnan = true }))
      exactly(nan, pn.array { 1, 2 }:mean { weights = pn.array { 1, -1 } })
      raises(function() x:mean { weights = pn.ones(3) } end, "mean: weights of shape 3", "2x2")
      raises(function() x:mean { weights = { 1, 2 } } end, "pn.array")
    end)
  end)

  describe("a reduction over windows", function()
    it("agrees with that of their copy, for any width and step", function()
      local x = pn.randint(2500, -99, 99, { seed = 1 })
      for _, case in ipairs { { 16, 1 }, { 100, 3 }, { 2400, 1 } } do
        local windows = x:windows(case[1], { step = case[2] })
        exactly(flat(windows:copy():sum { dims = 1, init = 5 }), flat(windows:sum { dims = 1, init = 5 }))
      end
      local boxes = x:reshape { 50, 50 }:windows { 17, 20 }
      exactly(flat(boxes:copy():maximum { dims = { 1, 2 } }), flat(boxes:maximum { dims = { 1, 2 } }))
    end)

    it("lets a NaN or a large element reach only its own windows", function()
      local x = pn.ones(2000)
      x[500], x[1500] = nan, 1e30
      local sums = x:windows(100):sum { dims = 1 }
      exactly({ 100, 1701 }, { sums:isnan():count(), sums:eq(100):count() })
      exactly(1.0, x:windows(100):mean { dims = 1, skipnan = true }[450])
    end)

    it("does work that follows the data, not the width", function()
      local sums = pn.range(400000):windows(200000):sum { dims = 1 } -- 4e10 terms, one by one
      exactly({ 20000100000, 60000100000 }, { sums[1], sums[#sums] })
    end)
  end)
end)
