-- Operators and maths, against plain Lua. Results are zipped, so that one kernel serves many.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, list, raises = tools.exactly, tools.list, tools.raises

local NAN, HUGE = 0 / 0, math.huge
local INTEGERS = { 1, -1, 2, -3, 7, 63, 64, -64, 1000003, math.maxinteger, math.mininteger }
local FLOATS = { 0.0, -0.0, 1.0, -1.5, 0.1, 5.5, -7e15, 1e300, 1e-300, HUGE, -HUGE, NAN }

each(function(pn)
  -- `f` takes numbers or arrays. It is tried on every pair, by broadcasting a column with a row.
  local function agrees(left, right, f, on_numbers)
    local want = list(#left, function(i)
      return list(#right, function(j) return { (on_numbers or f)(left[i], right[j]) } end)
    end)
    exactly(want, pn.zip(f(pn.array(left), pn.array { right })))
  end

  describe("operators", function()
    it("on integers are Lua's #small", function()
      agrees({ 0, table.unpack(INTEGERS) }, INTEGERS, function(a, b)
        return a + b, a - b, a * b, a / b, a // b, a % b, a & b, a | b, a ~ b, a << b, a >> b, -a, ~a
      end)
    end)

    it("on floats are Lua's", function()
      agrees(FLOATS, FLOATS, function(a, b)
        return a + b, a - b, a * b, a / b, a // b, a % b, -a, a ^ 2, a * b + a
      end)
    end)

    it("take a Lua number on either side", function()
      agrees(INTEGERS, { 0.5, -2.0 }, function(a, b) return 3 - a, a // 2, 100 % a, 1 << a, 2.5 * a, 1 / b end)
    end)

    it("compare integers with floats as Lua does", function()
      agrees(INTEGERS, { 1.0, -3.5, 2.0 ^ 63, -2.0 ^ 63, HUGE, NAN },
        function(a, b) return a:lt(b), a:le(b), a:gt(b), a:ge(b), a:eq(b), a:ne(b) end,
        function(a, b) return a < b, a <= b, a > b, a >= b, a == b, a ~= b end)
    end)

    it("are logic on bool", function()
      agrees({ false, true }, { false, true },
        function(a, b) return a & b, a | b, a ~ b, ~a, a + b end,
        function(a, b) return a and b, a or b, a ~= b, not a, (a and 1 or 0) + (b and 1 or 0) end)
    end)

    it("raise for an integer division by zero, and the device goes on", function()
      local x = pn.array { 6, 7 }
      raises(function() return (x // pn.array { 1, 0 }):totable() end, "zero")
      exactly({ 6, 3 }, x // pn.array { 1, 2 })
    end)
  end)

  describe("maths", function()
    it("is within a few ulp of the C library", function()
      local function sinh(v) return (math.exp(v) - math.exp(-v)) / 2 end
      local function cosh(v) return (math.exp(v) + math.exp(-v)) / 2 end
      local references = {
        sqrt = math.sqrt, exp = math.exp, log = math.log, sin = math.sin, cos = math.cos,
        tan = math.tan, asin = math.asin, acos = math.acos, atan = math.atan, sinh = sinh, cosh = cosh,
        tanh = function(v) return sinh(v) / cosh(v) end,
        log2 = function(v) return math.log(v, 2) end,
        log10 = function(v) return math.log(v, 10) end,
        expm1 = function(v) return math.exp(v) - 1 end,
        log1p = function(v) return math.log(1 + v) end,
      }
      local values = list(37, function(k) return 0.5 + k / 128 end)
      local x, fields = pn.array(values), {}
      for name in pairs(references) do fields[name] = pn[name](x) end
      for k, got in ipairs(pn.zip(fields):totable()) do
        for name, f in pairs(references) do
          assert.near(1, got[name] / f(values[k]), 2e-15, name)
          assert.near(1, pn[name](values[k]) / f(values[k]), 2e-15, name)
        end
      end
    end)

    it("has an erf that is right on both sides of 1, and at the ends", function()
      local function erf(v) -- a series whose terms are all positive
        local term, sum = v, v
        for k = 1, 200 do
          term = term * 2 * v * v / (2 * k + 1)
          sum = sum + term
        end
        return 2 / math.sqrt(math.pi) * math.exp(-v * v) * sum
      end
      for dtype, within in pairs { f64 = 2e-15, f32 = 3e-7 } do
        local x = (pn.range(-400, 400, 2) / 64 + 1 / 64):astype(dtype)
        local values = x:totable()
        for k, got in ipairs(x:erf():totable()) do assert.near(1, got / erf(values[k]), within) end
        local ends = pn.array({ -0.0, 1e30, -1 / 0, 0 / 0 }, { dtype = dtype }):erf():totable()
        assert.same({ -1 / 0, 1, -1, true }, { 1 / ends[1], ends[2], ends[3], ends[4] ~= ends[4] })
      end
    end)

    it("keeps sines right for large arguments", function()
      local values = list(300, function(k) return 1.2345 * 10.0 ^ k end)
      for k, v in ipairs(pn.array(values):sin():totable()) do
        assert.near(math.sin(values[k]), v, 1e-15)
      end
    end)

    it("rounds and classifies", function()
      local x = pn.array { 2.5, -3.5, -0.25, -HUGE, NAN }
      exactly({
        { 2.0, 3.0, 2.0, 2.5, 1.0, false, false, true },
        { -4.0, -3.0, -4.0, 3.5, -1.0, false, false, true },
        { -1.0, -0.0, -0.0, 0.25, -1.0, false, false, true },
        { -HUGE, -HUGE, -HUGE, HUGE, -1.0, false, true, false },
        { NAN, NAN, NAN, NAN, NAN, true, false, false },
      }, pn.zip(x:floor(), x:ceil(), x:round(), x:abs(), x:sign(), x:isnan(), x:isinf(), x:isfinite()))
    end)

    it("chooses, passing NaN on and putting -0.0 first", function()
      local a, b = pn.array { 0.0, NAN, 3.0, -4.0 }, pn.array { -0.0, 1.0, NAN, 9.0 }
      exactly({ { -0.0, 0.0, 0.0, 7.0 }, { NAN, NAN, NAN, 7.0 }, { NAN, NAN, 2.0, 7.0 }, { -4.0, 9.0, -1.0, -4.0 } },
        pn.zip(pn.min(a, b), pn.max(a, b), a:clamp(-1, 2), pn.where(a:lt(b), a, 7)))
    end)

    it("narrows a choice as it would narrow either side", function()
      local bytes = pn.array({ 7, 200 }, { dtype = "u8" })
      local bright = bytes:gt(100)
      exactly({ { 255, 7, 1 / 8 }, { 44, 0, 2 ^ 24 } }, pn.zip(pn.where(bright, 300, -1):astype "u8",
        pn.where(bright, 0, bytes):astype "u8", pn.where(bright, 2 ^ 24 + 1, 1 / 8):astype "f32"))
    end)
  end)

  describe("broadcasting", function()
    it("stretches sizes of 1 and missing dimensions #small", function()
      local a = pn.array({ 100, 200, 300, 400, 500, 600 }, { shape = { 2, 1, 3 } })
      local x = a + pn.array { { 10, 20, 30, 40 } } + pn.array { 1, 2 }
      exactly(list(2, function(i)
        return list(4, function(j) return list(3, function(k) return 100 * (i + 2 * k - 2) + 10 * j + i end) end)
      end), x)
    end)

    it("gives empty results of the right shape", function()
      local x = (pn.zeros { 0, 1 } + pn.zeros { 1, 3 }):eval()
      assert.same({ { 0, 3 }, {} }, { x:shape(), tools.flat(x) })
    end)

    it("covers every element, whatever the length and the hints #small", function()
      for _, n in ipairs { 1, 3, 63, 64, 65, 257, 1025 } do
        local x, want = pn.array(list(n, math.abs)), list(n, function(k) return k * k end)
        exactly(want, x * x)
        exactly(want, x:map(function(v) return v * v end, { block_size = 32, switch_below = 1 }))
      end
    end)
  end)

  it("equal and isapprox compare shapes and elements", function()
    local x = pn.array { 1.0, HUGE }
    assert.is_true(pn.equal(x, pn.array { 1.0, HUGE }))
    assert.is_false(pn.equal(x, pn.array { 1.0, 2.0 }))
    assert.is_false(pn.equal(x, pn.array { { 1.0, HUGE } }))
    assert.is_false(pn.equal(pn.array { NAN, 1 }, pn.array { NAN, 1 }))
    assert.is_true(pn.isapprox(x, pn.array { 1 + 1e-9, HUGE }))
    assert.is_false(pn.isapprox(x, pn.array { 1 + 1e-7, HUGE }))
    assert.is_false(pn.isapprox(x, pn.array { 1.0, 1e308 }, { rtol = 0.9 }))
    assert.is_true(pn.isapprox(x, pn.array { 1.4, HUGE }, { atol = 0.5 }))
  end)
end)
