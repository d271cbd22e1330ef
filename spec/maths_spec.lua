-- The functions that the CPU computes inline, powers with a known exponent, and truncation.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, list = tools.exactly, tools.flat, tools.list
local NAN, INF = 0 / 0, math.huge

local FORMATS = { f32 = { digits = 24, least = -149 }, f64 = { digits = 53, least = -1074 } }

local function ulps(got, want, dtype)
  if got == want then return 0 end
  local exponent = math.floor(math.log(math.abs(want), 2) + 1e-12) + 1
  return math.abs(got - want) / 2.0 ^ math.max(exponent - FORMATS[dtype].digits, FORMATS[dtype].least)
end

each(function(pn, setting)
  local function worst(x, y, reference)
    local most, results = 0, flat(y)
    for k, v in ipairs(flat(x)) do
      local error = ulps(results[k], reference(v), x:dtype())
      assert(error == error, v)
      most = math.max(most, error)
    end
    return most
  end

  local function spread(low, high, dtype) return pn.linspace(low, high, 4001):astype(dtype):eval() end

  if not setting.gpu then
    describe("inline maths", function()
      it("has exp and log within an ulp, from subnormals to the largest floats", function()
        for dtype, ends in pairs { f32 = { -103, 88.7228 }, f64 = { -745, 709.7827128 } } do
          for _, x in ipairs { spread(ends[1], ends[2], dtype), spread(-0.7, 0.8, dtype) } do
            local y = x:exp():eval()
            assert.is_true(worst(x, y, math.exp) <= 1)
            assert.is_true(worst(y, y:log(), math.log) <= 1)
          end
        end
      end)

      it("gives a compound of them the bits of its steps", function()
        for dtype in pairs(FORMATS) do
          local x = spread(-3, 3, dtype)
          assert.is_true(pn.equal((1 + x:exp():eval()):log():eval():erf(), (1 + x:exp()):log():erf()))
        end
      end)

      it("has tanh within 3 ulp", function()
        for _, size in ipairs { 1e-30, 0.01, 1, 25 } do
          local x = spread(-size, size, "f32")
          local function tanh(v) return math.abs(v) < 1e-6 and v or 1 - 2 / (math.exp(2 * v) + 1) end
          assert.is_true(worst(x, x:tanh(), tanh) <= 3)
          local wide = x:astype "f64":eval()
          assert.is_true(pn.isapprox(wide:sinh() / wide:cosh(), wide:tanh(), { rtol = 1e-15 }))
        end
      end)
    end)
  end

  it("gives exp, log and tanh their special values", function()
    for dtype in pairs(FORMATS) do
      local x = pn.array({ -INF, -1e30, -0.0, 0, 1e30, INF, NAN }, { dtype = dtype })
      exactly({ 0.0, 0.0, 1.0, 1.0, INF, INF, NAN }, x:exp())
      if not setting.gpu then exactly({ -1.0, -1.0, -0.0, 0.0, 1.0, 1.0, NAN }, x:tanh()) end
      x[5] = 1
      exactly({ NAN, NAN, -INF, -INF, 0.0, INF, NAN }, x:log())
    end
  end)

  it("raises to a known exponent as Lua does, to within rounding", function()
    local bases = { -INF, -2.5, -0.0, 0, 1e-310, 1e-160, 0.3, 1, 7, 1e155, 1e210, 1e308, INF, NAN }
    local x = pn.array(bases)
    for _, exponent in ipairs { -2, -1.5, -1, -0.5, 0.5, 1.5, 3, 4 } do
      for k, got in ipairs(flat(x ^ exponent)) do
        local want = bases[k] ^ exponent
        if want == 0 or want ~= want or math.abs(want) == INF then exactly(want, got)
        else assert.is_true(ulps(got, want, "f64") <= 3) end
      end
    end
  end)

  it("takes float remainders exactly", function()
    local sizes = { 0, 5e-324, 0.1, 0.3, 1 - 2 ^ -53, 1, 3, 0.1 * 3, 7e15 / 3, 2 ^ 53, 1e308, INF, NAN }
    local values = list(2 * #sizes, function(k) return k % 2 == 0 and sizes[k // 2] or -(sizes[k // 2 + 1] + 0.0) end)
    local x = pn.array(values)
    exactly(list(#x * #x, function(k)
      return values[(k - 1) % #x + 1] * 1.0 % values[(k - 1) // #x + 1]
    end), flat(x % x:transpose()))
  end)

  it("rounds a wide integer to an f32 once", function()
    local tie = (1 << 60) + (1 << 36)
    local x = pn.array { tie, tie + 1, -tie, -tie - 1, math.mininteger, (1 << 24) + 1, -3 }
    local up = 2 ^ 60 + 2 ^ 37
    exactly({ 2 ^ 60, up, -2 ^ 60, -up, -2 ^ 63, 2 ^ 24, -3.0 }, x:astype "f32")
    exactly({ 2 ^ 60, up, 2 ^ 64 - 2 ^ 60 }, x:view { 1, 3 }:astype "u64":astype "f32")
  end)

  it("truncates to each integer type, and saturates", function()
    local values = { NAN, -INF, INF }
    for bits = 0, 64 do
      for _, scale in ipairs { -1.4999, -1, 1 - 2 ^ -53, 1, 1.7183 } do values[#values + 1] = scale * 2 ^ bits end
    end
    local ranges = { u8 = { 0, 255 }, i32 = { -1 << 31, (1 << 31) - 1 }, i64 = { math.mininteger, math.maxinteger } }
    for from in pairs(FORMATS) do
      local x = pn.array(values):astype(from):eval()
      local stored = flat(x)
      for to, range in pairs(ranges) do
        exactly(list(#x, function(k)
          local v = stored[k]
          return v ~= v and 0 or v <= range[1] and range[1] or v >= range[2] and range[2]
            or math.tointeger((math.modf(v)))
        end), x:astype(to))
      end
    end
    exactly({ 0, 1 << 63, -2048, -1 }, pn.array { -1, 2 ^ 63, 2 ^ 64 - 2048, 2 ^ 64 }:astype "u64")
  end)
end)
