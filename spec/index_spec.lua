-- Index arithmetic and loops in kernels: what the optimiser does to them must change no result.
local each = require "spec.support.each"
local tools = require "spec.support.tools"
local assembler = require "spec.support.assembler"

local exactly, list, raises = tools.exactly, tools.list, tools.raises

local function generator(seed)
  local state = seed * 104729
  return function(choices)
    state = state * 6364136223846793005 + 1442695040888963407
    return choices[(state >> 33) % #choices + 1]
  end
end

each(function(pn, setting)
  local trials = tonumber(os.getenv "PERILUNE_SPEC_FLOWS") or (setting.name == "never" and 100 or 3)
  local values = list(200, function(i) return i * i % 1009 end)
  local strict = setmetatable({}, { __index = function(_, i) return values[i] or error(i .. " is not in", 0) end })

  -- `source` is a function of v, which captures the array A and the numbers p and q.
  local function agree(source, count, p, q)
    local make = assert(load("local A, p, q = ... return function(v) " .. source .. " end"))
    local f, want, faults = make(strict, p, q), {}, {}
    for v = 1, count do
      local ok, result = pcall(f, v)
      if ok then want[v] = result else faults[result:match "%-?%d+ is not in" or "zero"] = true end
    end
    local ok, got = pcall(function() return pn.range(count):map(make(pn.array(values), p, q)):totable() end)
    local case = ("%s, with %d and %d: %s"):format(source, p, q, got)
    if not next(faults) then return assert.same(want, got, case) end
    assert.is_true(not ok and faults[got:match "%-?%d+ is not in" or got:match "zero"], case)
  end

  describe("a loop over an array", function()
    it("raises just where plain Lua would, whatever its bounds, step and index", function()
      for seed = 1, trials do
        local pick = generator(seed)
        local function index()
          return pick { "k", "k + p", "q - k", "2 * k + v", "k * p", "k * p + q", "j",
            "v + p", "k * k", "k + (1 << 62) * p" }
        end
        local read = pick { "s = s + A[%s]", "if s %% 2 == 0 then s = s + A[%s] end", "if k > 2 then s = s + A[%s] end",
          "s = s + A[%s] if s > 9000 then break end" }
        local body = read:format(index()) .. " j = j + p s = s ~ A[" .. pick { "k", "1", index() } .. "]"
        local loop = pick { "for k = 1, q do %s end", "for k = q, v, -1 do %s end", "for k = p, q, 3 do %s end",
          "local k = 1 while k < q do %s k = k + 2 end", "local k = v repeat %s k = k + 1 until k >= q",
          "local k = q while k >= p do k = k - 1 %s end", "for k = 1, 5 do %s end" }
        for _, numbers in ipairs { { 1, 60 }, { 2, 99 }, { 0, 200 }, { 1, 201 }, { -1, 3 },
          { 4, 49 }, { 4, 0 }, { 1, 199 } } do
          agree("local s, j = 0, v " .. loop:format(body) .. " return s + j", pick { 1, 2, 40 }, table.unpack(numbers))
        end
      end
    end)
  end)

  describe("an index that is linear in pieces", function()
    it("reads what plain Lua would", function()
      for seed = 1, trials do
        local pick = generator(seed)
        local function linear() return pick { "v", "(v + p)", "(v - p)", "(q - v)", "(2 * v - p)", "(p - 3 * v)" } end
        local function index()
          return pick { "# % q + 1", "# // q + 9", "math.max(#, 1)", "math.min(#, q)", "math.max(math.min(#, q), 1)",
            "(# & 63) + 1", "(# & q) + 1", "math.abs(#) + 1", "(# < 1 and # + q or #)", "(# == p and 1 or v)", "#",
            "(# <= q and v or 1)", "(# % q) // 17 + # % 32 + 1" }:gsub("#", linear)
        end
        local source = pick { "return A[%s] - A[%s]", "if v > p and v ~= q then return A[%s] end return A[%s] + 1" }
        source = source:format((index()), (index()))
        for _, numbers in ipairs { { 1, 200 }, { 0, 31 }, { 7, 64 }, { -20, 15 }, { 50, 1 }, { 3, -40 }, { 2, 0 } } do
          agree(source, pick { 7, 60, 100, 200 }, table.unpack(numbers))
        end
      end
    end)

    it("wraps a stencil in both dimensions", function()
      local m, n = 37, 5
      local u = pn.range(m * n):reshape { m, n }:copy()
      local want = u:circshift(1) + u:circshift { -1, 1 }
      local function at(i, j) return i + (j - 1) * m end
      local function plain(k)
        local i, j = (k - 1) % m + 1, (k - 1) // m + 1
        return at((i - 2) % m + 1, j) + at(i % m + 1, (j - 2) % n + 1)
      end
      exactly(list(m * n, plain), want:reshape(m * n))
      exactly(list(m * n, plain), pn.tabulate({ m, n }, function(i, j)
        return u((i - 2) % m + 1, j) + u(i % m + 1, (j - 2) % n + 1)
      end):reshape(m * n))
    end)
  end)

  describe("division by a number", function()
    local low, high = math.mininteger, math.maxinteger
    local edges = { 1, -1, 2, -2, 3, 7, -7, 255, 1000003, 1 << 31, (1 << 32) + 1, 1 << 62,
      high, high - 1, low, low + 1 }

    it("is Lua's for the least and the greatest i64", function()
      local dividends = { 0, table.unpack(edges) }
      local x = pn.array(dividends)
      for _, d in ipairs(edges) do
        exactly(list(#dividends, function(k) return dividends[k] // d end), x // d)
        exactly(list(#dividends, function(k) return dividends[k] % d end), x % d)
      end
      raises(function() (x % 0):eval() end, "zero")
    end)

    it("is Lua's for narrow integers, by a number or by an array", function()
      for dtype, ends in pairs { i16 = { -32768, 32767 }, i32 = { -1 << 31, (1 << 31) - 1 } } do
        local numbers = list(40, function(k) return k % 2 == 0 and ends[1] + k - 2 or ends[2] - k + 1 end)
        local x = pn.array(numbers):astype(dtype)
        for _, d in ipairs { 1, -1, 3, -7, ends[1], ends[2] } do
          local quotients = list(40, function(k) return numbers[k] // d end)
          local remainders = list(40, function(k) return numbers[k] % d end)
          local divisors = pn.full(40, d):astype(dtype):copy()
          assert.same({ quotients, remainders }, { (x // d):totable(), (x % d):totable() })
          assert.same(pn.array(quotients):astype(dtype):totable(), (x // divisors):totable())
          assert.same(remainders, (x % divisors):totable())
        end
      end
    end)
  end)

  it("arithmetic on bytes is that of i64, whether or not it would fit 32 bits", function()
    local x = pn.range(0, 255):astype "u8":copy()
    for _, p in ipairs { 3, -5, 1 << 23, 1 << 40 } do
      local function f(v) return math.max(math.abs(v * p - 77) >> 2, (v << 3) | 5) % 1000 + ((v - 9) >> 60) end
      exactly(list(256, function(k) return f(k - 1) end), x:map(f))
    end
  end)

  it("fastmath keeps NaN, infinities, checks and integers, and regroups only where it is given", function()
    local x = pn.array(list(100, function(k) return 1 / k end))
    local function total(n)
      local s = 0.0
      for k = 1, n do s = s + x[k] * x[k] end
      return s
    end
    local fast = { fastmath = true }
    assert.near(total(100), pn.full(1, 100):copy():map(total, fast)[1], 1e-14)
    assert.equal(total(100), pn.full(1, 100):copy():map(total)[1])
    assert.matches("FMA fast", pn.explain(pn.range(3):map(total, fast)))
    assert.not_matches(" fast", pn.explain(pn.range(3):map(total)):match "IR of.-kernel for")
    raises(function() pn.range(101):map(total, fast):eval() end, "101 is not in 1..100")
    local back = pn.array { 1, math.huge, 0 / 0 }:map(function(v) return (2 + v) - v end, fast)
    exactly({ false, true, true }, back:isnan())
  end)

  it("relaxed sums and products keep every term, and an infinity", function()
    for _, scale in ipairs { 2, math.huge } do
      local a = assembler()
      local v = a.INPUT "i64"
      local sum, product, factor = a.var(a.CONST("f64", 0.5)), a.var(a.CONST("f64", 3)), a.VAR "f64"
      local i, head, done = a.var(a.int(1)), a.target(), a.target()
      a.set(factor, a.WHERE("f64", a.LT("bool", v, a.int(0)), a.CONST("f64", 0), a.CONST("f64", scale)))
      a.label(head)
      a.set(sum, a.relax(a.ADD("f64", sum, a.relax(a.MUL("f64", a.TO_F64("f64", i), factor)))))
      a.set(product, a.relax(a.MUL("f64", product, a.CONST("f64", -1))))
      a.unless(a.LT("bool", i, v), done)
      a.set(i, a.ADD("i64", i, a.int(1)))
      a.jump(head)
      a.label(done)
      a.result(a.ADD("f64", sum, product))
      local counts = { 1, 16, 17, 18, 33, 40001 }
      exactly(list(6, function(k) return 0.5 + counts[k] * (counts[k] + 1) / 2 * scale + 3 * (-1) ^ counts[k] end),
        a.map(pn.array(counts)))
    end
  end)
end)

describe("the optimiser", function()
  local pn = require "perilune"

  it("leaves a loop's checks in a copy that runs only if its range test fails", function()
    local A, n = pn.range(50):copy(), 20
    local text = pn.explain(pn.range(9):map(function(v)
      local s = 0
      for k = 1, n do s = s + A[k + v] * A[2 * k] * (v * v) end
      return s
    end)):match "IR of one element:\n(.-)\nkernel for"
    local fast, checked = text:match "(%-%- loop, [^\n]*no checks.-JUMP).*(range test fails[^\n]*)"
    assert.matches("2 checks", checked)
    assert.not_matches("MUL (v%d+), %1\n", fast)
  end)

  it("finds a table's entries with no call while the keys stay in its array part", function()
    local function shift(to, from, first, last, by)
      for k = first, last do to[k + by] = (from[k] or 0.5) + (to[k + by - 1] or 0.25) end
      return to
    end
    local jit = pn.configure().jit
    finally(function() pn.configure { jit = jit } end)
    pn.configure { jit = "always" }
    local compiled = pn.compile(shift)
    local function numbers(n) return list(n, function(k) return k + 0.0 end) end
    for _, case in ipairs { { 2, 30, 0 }, { 1, 40, 1 }, { -3, 20, 0 }, { 5, 300, 2 }, { 9, 3, 0 },
      { 1, 9, 1 << 62 } } do
      assert.same(shift(numbers(40), numbers(35), table.unpack(case)),
        compiled(numbers(40), numbers(35), table.unpack(case)))
      local want, got = numbers(40), numbers(40)
      assert.same(shift(want, want, table.unpack(case)), compiled(got, got, table.unpack(case)))
    end
    local fast = pn.explain(compiled, numbers(40), numbers(35), 2, 30, 0):match "%-%- loop, v.-JUMP"
    assert.matches("POKE", fast)
    assert.not_matches("CALL", fast)
  end)

  it("unrolls a short loop, and peels one whose tag settles", function()
    local function loops(count)
      local a = assembler()
      local v = a.INPUT "i64"
      local first, sum = a.var(a.CONST("bool", 1)), a.var(v)
      a.loop(count(a, v), function(i)
        a.set(sum, a.WHERE("i64", first, v, a.MUL("i64", sum, i)))
        a.set(first, a.CONST("bool", 0))
      end)
      a.result(sum)
      local text = pn.explain(a.map(pn.range(9):copy())):match "IR of one element:\n(.-)\nkernel for"
      return { select(2, text:gsub("%-%- loop", "")), (select(2, text:gsub("WHERE", ""))) }
    end
    assert.same({ 0, 0 }, loops(function(a) return a.int(4) end))
    assert.same({ 1, 0 }, loops(function(_, v) return v end))
  end)
end)
