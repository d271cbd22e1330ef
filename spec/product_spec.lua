local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises

local FORMATS = { { format = "csr" }, { format = "coo" }, { format = "csc" }, { format = "bsr", block = 2 } }

-- Small whole numbers, whose sums are exact in any order.
local function numbers(n, salt)
  return list(n, function(k) return (k * k + salt * k) % 1009 % 11 - 5 end)
end

-- On flat lists in linear order. Floats are wanted unless `zero` is the integer.
local function multiply(a, b, m, zero)
  local depth = #a // m
  return list(m * #b // depth, function(at)
    local i, j, sum = (at - 1) % m + 1, (at - 1) // m, zero
    for k = 1, depth do sum = sum + a[i + (k - 1) * m] * b[k + j * depth] end
    return sum
  end)
end

-- The sign of a sum of zeros depends on where it started.
local function same(want, x)
  local got = flat(x)
  exactly(want, list(#got, function(k) return got[k] + 0 end))
end

each(function(pn, setting)
  local function check_dense(m, depth, n, dtype, options)
    local a, b = numbers(m * depth, 1), numbers(depth * n, 2)
    local y = pn.array(a, { shape = { m, depth }, dtype = dtype })
      :matmul(pn.array(b, { shape = { depth, n }, dtype = dtype }), options)
    assert.same({ { m, n }, dtype }, { y:shape(), y:dtype() })
    same(multiply(a, b, m, dtype == "i64" and 0 or 0.0), y)
  end

  -- Matrices are built and converted on the CPU, which spares a GPU many programs.
  local function check_sparse(m, depth, keeps, dtype, options)
    local a = numbers(m * depth, 3)
    for k = 1, #a do a[k] = keeps((k - 1) % m + 1, (k - 1) // m + 1) and a[k] or 0 end
    local dense = pn.array(a, { shape = { m, depth }, dtype = dtype, device = "cpu" })
    for _, scheme in ipairs(FORMATS) do
      local s = dense:tosparse(scheme):to(setting.device)
      for _, shape in ipairs { { depth }, { depth, 3 } } do
        local b = numbers(depth * (shape[2] or 1), 4)
        local y = s:matmul(pn.array(b, { shape = shape, dtype = dtype }), options)
        assert.same({ m, shape[2] }, y:shape())
        same(multiply(a, b, m, dtype == "i64" and 0 or 0.0), y)
      end
    end
  end

  -- One full row, a long run of empty ones, and a few entries in the rest.
  local function uneven(i, j) return i == 3 or (i < 10 or i > 50) and (i + 3 * j) % 17 == 0 end

  describe("a dense product", function()
    it("crosses the edges of tiles #small", function()
      check_dense(17, 19, 18, "i64", { block_size = 16 })
    end)

    it("crosses default tiles and stages in each type", function()
      for _, dtype in ipairs { "f32", "f64", "i64" } do check_dense(131, 259, 99, dtype) end
    end)

    it("may be thin, or small and deep", function()
      for _, s in ipairs { { 70, 90, 1 }, { 1, 90, 70 }, { 1, 9, 1 }, { 5, 1, 4 }, { 2, 20000, 3 } } do
        check_dense(s[1], s[2], s[3], "i64")
      end
    end)

    it("multiplies a matrix and a vector, whichever way each lies", function()
      local m, n = 37, 41
      local a, u, v = numbers(m * n, 1), numbers(m, 2), numbers(n, 3)
      local x = pn.array(a, { shape = { m, n }, dtype = "f64" })
      local by_rows = x:transpose():copy():transpose()
      local spaced = pn.zeros { 3, n }:view(2, {}):assign(pn.array(v))
      local column, row = multiply(a, v, m, 0.0), multiply(u, a, 1, 0.0)
      for _, matrix in ipairs { x, by_rows, x + 0, (x:transpose():copy() + 0):transpose() } do
        same(column, matrix:matmul(spaced))
        same(column, spaced:transpose():matmul(matrix:transpose()))
        same(row, matrix:transpose():matmul(pn.array(u)))
        same(row, pn.array(u):transpose():matmul(matrix))
      end
    end)

    it("multiplies a matrix by its own transpose", function()
      local x = pn.array(numbers(70 * 45, 1), { shape = { 70, 45 }, dtype = "f64" })
      for _, a in ipairs { x, x:transpose(), x + 1, x:view({ 2, 60, step = 2 }, {}) } do
        local b = a:transpose()
        local y = a:matmul(b)
        same(multiply(flat(a), flat(b), a:size(1), 0.0), y)
      end
    end)

    it("computes a lazy operand once for all its products", function()
      local x = pn.rand { 40, 40 }:eval()
      local lazy = x + 1
      local function launches() return pn.profile(function() return lazy:matmul(x) end).launches end
      assert.same({ 2, 1 }, { launches(), launches() })
    end)

    it("reads views, values and sources", function()
      local x = pn.array(numbers(81, 5), { shape = { 9, 9 }, dtype = "f64" })
      local part = x:view({ 2, 5 }, { 4, 7 })
      local operands = { part, part:transpose(), x:view({ 8, 1, step = -2 }, { 1, 4 }), part + 1 }
      for _, a in ipairs(operands) do
        for _, b in ipairs(operands) do same(multiply(flat(a), flat(b), 4, 0.0), a:matmul(b)) end
      end
      local row = pn.array { { 1.0, 2.0 } }
      exactly({ { 1.0, 2.0 }, { 2.0, 4.0 } }, row:transpose():matmul(row))
      local counted = pn.range(4):reshape { 2, 2 }
      exactly({ { 7, 15 }, { 10, 22 } }, counted:matmul(counted))
    end)

    it("widens integers and bool, and wraps", function()
      local function square(rows, dtype)
        local x = pn.array(rows, { dtype = dtype })
        local y = x:matmul(x)
        return { y:dtype(), y(1, 1) }
      end
      exactly({ "i64", 20000 }, square({ { 100, 100 }, { 100, 100 } }, "i8"))
      exactly({ "i64", 2 }, square({ { true, true }, { true, false } }, "bool"))
      exactly({ "u64", 6 }, square({ { 1 << 32, 2 }, { 3, 0 } }, "u64"))
      assert.equal("f32", pn.ones({ 2, 2 }, { dtype = "i8" }):matmul(pn.ones({ 2, 2 }, { dtype = "f32" })):dtype())
    end)

    it("may be empty, or have no terms", function()
      exactly({ { 0.0, 0.0 } }, pn.zeros { 1, 0 }:matmul(pn.zeros { 0, 2 }))
      assert.same({ 3, 0 }, pn.zeros { 3, 2 }:matmul(pn.zeros { 2, 0 }):shape())
    end)

    it("may overwrite an operand, but not a value made from it", function()
      local x = pn.array { { 1.0, 2.0 }, { 3.0, 4.0 } }
      local before = x + 1
      assert.equal(x, x:matmul(x, { out = x }))
      exactly({ { 7.0, 10.0 }, { 15.0, 22.0 } }, x)
      exactly({ { 2.0, 3.0 }, { 4.0, 5.0 } }, before)
    end)

    it("refuses what is no product", function()
      local m = pn.ones { 2, 3 }
      raises(function() return m:matmul(m) end, "matmul", "2x3 and 2x3")
      raises(function() return pn.ones(2):matmul(m) end, "dot")
      raises(function() return m:matmul(pn.ones {}) end, "a vector or a matrix")
      raises(function() return pn.zip(m, m):matmul(pn.ones(3)) end, "field")
      raises(function() return m:matmul(pn.ones(3), { out = pn.ones(3) }) end, "out has shape")
    end)
  end)

  describe("a sparse product", function()
    local function sparse(rows, scheme)
      return pn.array(rows, { device = "cpu" }):tosparse(scheme):to(setting.device)
    end

    it("shares a long row and empty ones among small blocks #small", function()
      check_sparse(60, 100, uneven, "i64", { block_size = 2 })
    end)

    it("shares a long row among default blocks in each type", function()
      for _, dtype in ipairs { "f32", "f64", "i64" } do
        check_sparse(4, 40000, function(i, j) return i == 2 or j % 50 == i end, dtype)
      end
    end)

    it("has many short rows in one block", function()
      check_sparse(3000, 6, function(i, j) return (i + j) % 4 == 0 end, "f64")
    end)

    it("multiplies only what is stored", function()
      local s = sparse { { 2.0, 0.0 }, { 0.0, 1.0 }, { 0.0, 0.0 } }
      local x = pn.array { 3, math.huge }
      exactly({ 6.0, math.huge, 0.0 }, s:matmul(x))
      s:nonzeros()[2] = 0
      exactly({ 6.0, 0 / 0, 0.0 }, s:matmul(x))
      exactly({ 0.0 }, sparse { { 0.0, 0.0 } }:matmul(x))
    end)

    it("converts either side, and reads a view", function()
      local x = pn.array { 0.5, 7, 0.25 }
      exactly({ 1.25, 1.0 }, sparse { { 2, 1 }, { 0, 4 } }:matmul(x:view { 1, 3, step = 2 }))
      exactly({ 2.5 }, sparse { { 0.5, 1 } }:matmul(pn.range(2)))
    end)
  end)
end)

describe("a product of floats on the CPU", function()
  local function square(pn)
    local x = pn.range(300 * 300):reshape { 300, 300 } % 7
    local found = {}
    for _, dtype in ipairs { "f32", "f64" } do
      local a = x:astype(dtype):copy()
      local report = pn.profile(function() return a:matmul(a:transpose()) end)
      found[dtype] = { report.kernels[1].name, pn.equal(a:matmul(a:transpose()), x:matmul(x:transpose())) }
    end
    return found
  end

  it("goes through CBLAS", function()
    local absent = select(3, package.loadlib("libopenblas.so.0", "cblas_dgemm"))
    if absent then return pending "skipped: there is no OpenBLAS" end
    local want = { "matmul blas", true }
    assert.same({ f32 = want, f64 = want }, (tools.child({ PERILUNE_DEVICE = "cpu" }, square)))
  end)

  it("is right where the BLAS gets it in blocks", function()
    local pn = require "perilune"
    local function whole(shape) return pn.randint(shape, -3, 3, { device = "cpu" }):astype "f32":eval() end
    local a, v = whole { 2100, 510 }, whole(2100)
    assert.is_true(pn.equal(a:matmul(a:transpose():matmul(v)), a:matmul(a:transpose()):matmul(v)))
    local tall, w = whole { 1 << 23, 3 }, whole(3)
    local y = tall:matmul(w)
    assert.is_true(pn.equal((tall * w:transpose()):sum { dims = 2 }:dropdims(2), y))
  end)

  it("is right where a product with a vector is shared, and the same on any number of threads", function()
    local pn = require "perilune"
    local threads = pn.configure().threads
    finally(function() pn.configure { threads = threads } end)
    local function random(shape) return pn.rand(shape, { device = "cpu" }):eval() end
    for _, shape in ipairs { { 30, 9001 }, { 9001, 30 }, { 611, 523 }, { 2, 70001 } } do
      for _, a in ipairs { random(shape), random { shape[2], shape[1] }:transpose() } do
        local u, v = random(shape[2]), random { 1, shape[1] }
        pn.configure { threads = 1 }
        local column, row = a:matmul(u), v:matmul(a)
        assert.is_true(pn.isapprox((a * u:transpose()):sum { dims = 2 }:dropdims(2), column, { rtol = 1e-12 }))
        assert.is_true(pn.isapprox((a * v:transpose()):sum { dims = 1 }, row, { rtol = 1e-12 }))
        pn.configure { threads = 3 }
        assert.is_true(pn.equal(column, a:matmul(u)) and pn.equal(row, v:matmul(a)))
      end
    end
  end)

  it("needs neither that nor a compiler", function()
    local want = { "matmul", true }
    local variables = { PERILUNE_DEVICE = "cpu", PERILUNE_BLAS_LIBRARY = "none", PERILUNE_JIT = "never" }
    assert.same({ f32 = want, f64 = want }, (tools.child(variables, square)))
  end)
end)
