-- Views, operators, reductions and scans inside functions, against the same calls outside.
local each = require "spec.support.each"
local agrees = require("spec.support.agree").agrees

-- These differ only in what the prelude does, so one tier is enough.
describe("arrays inside a function:", function()
  local pn = require "perilune"
  local x, p = pn.array { 3.0, 4.0, -1.0, 8.0 }, pn.array { 3, 1, 4, 2 }
  local M = pn.array { { 4, -1, 250 }, { 0, 7, 3 }, { 9, 7, -2 }, { 1, 1, 1 } }
  local gaps, jit = pn.array { { 0 / 0, 2, 0 / 0 }, { 5, 4, 0 / 0 }, { 1, 0 / 0, 0 / 0 } }, nil
  before_each(function()
    jit = pn.configure().jit
    pn.configure { jit = "never" }
  end)
  after_each(function() pn.configure { jit = jit } end)

  -- `make` gives an array, and the body of a loop that writes to it.
  local function writes_alike(count, make)
    local want, body = make()
    for j = 1, count do body(j) end
    local got, kernel = make()
    pn.foreach(count, kernel)
    assert.same(want:totable(), got:totable())
  end

  it("a power is one", function()
    agrees(pn, { 1, 2 }, function(j) return ((x - j) ^ 2):sum(), (2 ^ x)[j], (x ^ j)[2] end)
  end)

  it("a map sees its function's variables as they were", function()
    for _, f in ipairs {
      function(j) local k = j; local y = x:map(function(v) return v * k end); k = 0; return y:sum() + k end,
      function(j) local k = { v = j }; local y = x:map(function(v) return v * k.v end); k.v = 0; return y:sum() end,
      function(j)
        local list = {}
        for k = 1, j + 3 do table.insert(list, k) end
        local y = p:map(function(v) return list[v] end)
        table.remove(list, 1)
        return y[1]
      end,
      function(j)
        local k, total, y = 0, 0.0, nil
        for _ = 1, j + 2 do
          k = k + 1
          if y then total = total + y:sum() end
          y = x:map(function(v) return v * k end)
        end
        return total
      end,
      function(j) local k = j; local y = x:accumulate(function(a, b) return a * k + b end); k = 0; return y[4] + k end,
    } do
      agrees(pn, { 1, 2, 3 }, f)
    end
  end)

  it("a map stores nothing where nothing that it reaches changes", function()
    local long = pn.range(5000):copy()
    agrees(pn, { 1, 2 }, function(j)
      local weights, other = {}, { n = 0 }
      for k = 1, j + 1 do weights[k] = k end
      local y = long:map(function(v) return weights[v % 2 + 1] * j end)
      other.n = y:sum()
      return other.n + y:map(function(v) return v + other.n end):sum()
    end)
  end)

  it("a map draws once for each element, however long it is", function()
    local long = pn.zeros(5000)
    local got = pn.tabulate(2, function()
      local function noise() return math.random() end
      local y, z = long:map(noise), long:map(noise)
      return (y - y):norm(), y:mean(), (y - z):var(), (y - y:reverse()):var()
    end, { seed = 1 }):totable()
    assert.equal(0, got[1][1])
    assert.near(0.5, got[1][2], 0.02)
    assert.near(1 / 6, got[1][3], 0.02)
    assert.near(1 / 6, got[1][4], 0.02)
    assert.not_equal(got[1][2], got[2][2])
  end)

  it("options mean what they do outside", function()
    local across = 2
    agrees(pn, { 1, 2, 3 }, function(j)
      return M:reverse { dims = across }[j], M:sum { dims = { 1, 2 } }[1], M:sum { dims = 3 }[j],
        M:cumsum { dims = 3 }[j],
        M:argmax { dims = 2 }[j], M:argmax { dims = 2, linear = true }[j], M:argmin { dims = { 1, 2 } }[1],
        M:gt(3):findlast { dims = 1, linear = true }[j], M:gt(3):count { init = j }, M:dot(M, { dims = 1 })[j],
        M:fold(function(a, b) return a * 2 + b end, j, { dims = 1 })[2], M:gt(300):any { init = j > 1 }
    end)
  end)

  it("a Lua number beside a narrow or unsigned array is read as it is outside", function()
    local bytes, wide = pn.array({ 5, 100 }, { dtype = "u8" }), pn.array({ 5, -7 }, { dtype = "u64" })
    local halves = pn.array({ 0.1, 0.5 }, { dtype = "f16" })
    agrees(pn, { -1, 1, 255 }, function(v)
      return bytes:maximum { init = v * 2 }, bytes:reduce("|", { init = v * 2 }), ((bytes ~ v) << 4)[2],
        wide:lt(v):count(), halves:eq(0.1):count(), ((halves + 2048) - 2048 + v)[1]
    end)
    assert.error_matches(function() pn.tabulate(1, function(v) return (bytes & v + 255)[1] end):eval() end, "too wide")
    agrees(pn, { 0.5, 2.5 }, function(v) return bytes:gt(9):maximum { init = v }, bytes:dot(halves * 4000) end)
    local records = pn.zip { a = p }
    assert.error_matches(function() pn.tabulate(1, function() return records:sum() end) end, ":field")
  end)

  it("skipnan leaves out NaNs", function()
    agrees(pn, { 1, 2, 3 }, function(j)
      local column, skip = gaps:view({}, j), { skipnan = true }
      local function shown(v) return v ~= v and -7.0 or v end
      return column:sum(skip), column:prod(skip), shown(column:minimum(skip)), shown(column:mean(skip)),
        shown(column:var(skip)), column:argmax(skip) or -1, shown((column:findmin(skip))),
        gaps:argmin { dims = 1, skipnan = true }[j], M:maximum(skip)
    end)
  end)

  it("u64 elements stay unsigned, and -0.0 is less than 0.0", function()
    local large, zeros = pn.array({ -1 << 11, 1 << 11 }, { dtype = "u64" }), pn.array { 0.0, -0.0, 0.0, -0.0 }
    agrees(pn, { 1, 2 }, function(j)
      return large:mean(), large:astype("f64")[j], large:norm { p = math.huge }, large:maximum { dtype = "f64" },
        zeros:view({ j, 4 }):argmin(), zeros:view({ j, 4 }):argmax()
    end)
  end)

  it("an expression may be deep, or be carried round a loop", function()
    agrees(pn, { 1, 2, 30 }, function(j)
      return (((((((((x + j) * 2 + j) * 2 + j) * 2 + j) * 2 + j) * 2 + j) * 2 + j) * 2 + j) * 2 + j):sum()
    end)
    agrees(pn, { 0, 2, 30 }, function(j)
      local y = x
      for _ = 1, j do y = y * 0.5 + x end
      return y:sum(), (j > 1 and x or x * 2)[2], #y, y:size(1)
    end)
  end)

  it("different expressions may meet in one variable", function()
    agrees(pn, { 1, 2, 3 }, function(j)
      local y = j == 1 and x + 1 or j == 2 and x * x:sqrt():max(1) or -x
      return y[1], (j > 1 and x:map(math.abs) or x:cumsum())[3]
    end)
  end)

  it("a sum of arrays may start at 0, and a recursion may carry one", function()
    local function halved(y, times)
      if times == 0 then return y end
      return halved(y / 2 + 1, times - 1)
    end
    agrees(pn, { 1, 2, 3 }, function(j)
      local total = 0
      for k = 1, j do total = total + M:view({}, k) * k end
      return total:maximum(), halved(x, j * 5)[2]
    end)
  end)

  it("an operand that is used again and again is stored", function()
    agrees(pn, { 1, 2 }, function(j)
      local y = x:abs()
      for _ = 1, 8 do y = (y + j / y) / 2 end
      return y[1], y[4]
    end)
  end)

  it("arrays of indices pick from views, and along dimensions", function()
    agrees(pn, { 1, 2, 3 }, function(j)
      return M:view({}, j)[p][1], x[{ p }][j], M[{ p, j }][2], M[{ p:view { 1, 2 }, p:view { 1, 2 } }][j],
        (M * 2)[{ j, 2 }]
    end)
  end)

  it("a field is a view", function()
    local P = pn.zip { n = pn.array({ 200, 100 }, { dtype = "u8" }), at = pn.zip { y = pn.array { 0.5, 2 } } }
    agrees(pn, { 1, 2 }, function(j)
      local n = P:view({ j, 2 }):field "n"
      return (n + n)[1], P:field("at.y")[j], p:map(function(v) return { half = v / 2 } end):field("half"):sum()
    end)
    writes_alike(2, function()
      local Q = P:copy()
      return Q, function(j) Q:view({ j, j }):field("at.y"):assign(j) end
    end)
  end)

  it("an assignment may overlap its source, or go by indices or a mask", function()
    for _, write in ipairs {
      function(c) c:assign(c:transpose()) end,
      function(c) c[{ {}, 1 }] = c:view({}, 1)[p] end,
      function(c) c[p] = c:view({}, 1) end,
      function(c) c[{ p:view { 1, 2 }, 2 }] = -1 end,
      function(c) c[c:transpose():gt(9)] = 0 end,
    } do
      writes_alike(2, function()
        local cube = pn.range(32):reshape { 4, 4, 2 }:copy()
        return cube, function(j) write(cube:view({}, {}, j)) end
      end)
    end
  end)
end)

each(function(pn)
  local A, bytes, halves
  before_each(function()
    A = pn.array { { 4, -1, 250 }, { 0, 7, 3 }, { 9, 7, -2 }, { 1, 1, 1 } }
    bytes, halves = A:abs():astype "u8", A / 2
  end)

  it("operators keep their arrays' types, and broadcast", function()
    agrees(pn, { 1, 2, 3 }, function(j)
      local column = bytes:view({}, j)
      return (column + column):sum(), (column * 0.5):maximum(), (A - A[{ { j, j }, {} }]):sum(),
        pn.where(column:gt(3), -halves[{ {}, j }], j):minimum(), (A[{ { -1, 1, step = -2 }, j }] // 2)[1]
    end)
  end)

  it("views compose, and give their shapes", function()
    agrees(pn, { 1, 2, 3 }, function(j)
      local corner = A:transpose():view({ j, 3 }, { 2, -1 })
      return corner(1, 2), #corner, corner:size(1), corner:ndims(), corner:diag():sum(),
        corner:reshape { -1 }[2], corner:reverse()[1], A[corner:abs():view(1, {}) % 12 + 1]:sum()
    end)
  end)

  it("reductions and searches agree", function()
    agrees(pn, { 1, 2, 3 }, function(j)
      local x = A:view({}, j)
      local best, at = x:findmax()
      return best, at, x:argmin(), x:prod(), x:dot(x), x:mean(), x:norm { p = 1 }, x:var { corrected = false },
        x:count(function(v) return v > j end), x:gt(5):any(), x:lt(9):all(), x:eq(7):findfirst() or -1,
        x:reduce(function(a, b) return a + b * b - b * b + b end), x:fold(function(a, b) return a * 3 - b end, 1),
        A:sum { dims = 2 }[j], x:view { 2, j }:sum()
    end)
  end)

  it("scans may be read in any order", function()
    agrees(pn, { 1, 2, 3 }, function(j)
      local sums = A:view({}, j):cumsum()
      return sums[4], sums[1], (sums - sums:reverse()):maximum(), A:cumprod { dims = 2 }(3, j),
        halves:accumulate("max")[j + 4]
    end)
  end)

  it("a norm is right where the squares overflow", function()
    local large = pn.array { 3 * 2.0 ^ 600, 4 * 2.0 ^ 600 }
    assert.equal(5 * 2.0 ^ 600, pn.tabulate(1, function() return large:norm() end)[1])
  end)

  it("a loop assigns long columns in place", function()
    local x = pn.ones { 3000, 2 }:copy()
    pn.foreach(2, function(j) x[{ {}, j }] = x:view({}, j) * j + 1 end)
    assert.equal(3000 * 5, x:sum())
  end)

  it("a value in a loop does not see a later write", function()
    local x, sums = pn.array { { 1, 10 }, { 2, 20 } }, pn.zeros(2)
    pn.foreach(2, function(j)
      local view, doubled = x:view({}, j), x:view({}, j) * 2
      view:assign(view:reverse())
      view[1] = 0
      sums[j] = doubled:sum() + view:sum()
    end)
    assert.same({ { { 0, 0 }, { 1, 10 } }, { 7, 70 } }, { x:totable(), sums:totable() })
  end)

  it("complex and 16-bit elements compute as they do outside", function()
    local z = pn.array { pn.complex(1, 2), pn.complex(-3, 0.5) }
    local y = z:map(function(v) return v * v - 2 * pn.conj(v) + pn.im * v.re end)
    assert.same((z * z - 2 * z:conj() + pn.im * z:real()):totable(), y:totable())
    local small = pn.array({ 1.5, 3 }, { dtype = "f16" }):map(function(v) return v / 2 end)
    assert.same({ "f32", { 0.75, 1.5 } }, { small:dtype(), small:totable() })
  end)

  it("an atomic addition goes field by field", function()
    local total = pn.zip { x = pn.zeros(1), n = pn.zeros(1, { dtype = "i32" }) }:copy()
    pn.foreach(10, function(i) pn.atomic_add(total, 1, { x = i / 2, n = 1 }) end)
    assert.same({ x = 27.5, n = 10 }, total[1])
  end)
end)
