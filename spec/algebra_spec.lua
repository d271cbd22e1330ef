-- Linear algebra, by residuals and identities on seeded matrices.
local each = require "spec.support.each"
local pn = require "perilune"
local tools = require "spec.support.tools"

local TOLERANCES = { f32 = 2e-4, f64 = 1e-12, c64 = 2e-4, c128 = 1e-12 }
local SHAPES = { { 1, 1 }, { 7, 3 }, { 3, 7 }, { 37, 37 }, { 5, 4, 3, 2 }, { 0, 3 }, { 3, 0 }, { 2, 2, 0 } }
local SQUARES = { { 1, 1 }, { 23, 23 }, { 6, 6, 3 }, { 4, 4, 5 }, { 2, 2, 3, 2 }, { 0, 0 }, { 3, 3, 0 } }

local seed = 0

--- A view that runs backward and has gaps.
local function noise(shape, dtype)
  seed = seed + 1
  local sizes, slices = { table.unpack(shape) }, {}
  for d = 1, #shape do slices[d] = {} end
  if shape[1] > 0 then sizes[1], slices[1] = 2 * shape[1], { -1, 1, step = -2 } end
  return pn.randn(sizes, { dtype = dtype or "f64", seed = seed }):view(table.unpack(slices))
end

local function assert_near(got, want, tolerance)
  assert.same(want:shape(), got:shape())
  local gap, size = (got - want):norm(), want:norm()
  assert(gap <= tolerance * math.max(size, 1), ("off by %g of %g"):format(gap, size))
end

local function identity(like, side)
  local shape = like:shape()
  shape[1], shape[2] = side, side
  return pn.eye(side):broadcast(shape)
end

local function as_row(v)
  local shape = v:shape()
  table.insert(shape, 1, 1)
  return v:reshape(shape)
end

--- The product by its definition.
local function multiply(a, b)
  local left, right = a:shape(), b:shape()
  table.insert(left, 3, 1)
  table.insert(right, 1, 1)
  return (a:reshape(left) * b:reshape(right)):sum { dims = 2 }:dropdims(2)
end

local function positive(a) return a:matmul(a:adjoint()) + pn.eye(a:size(1), { dtype = a:dtype() }) end

local function each_matrix(shapes, f)
  for _, dtype in ipairs { "f32", "f64", "c64", "c128" } do
    for _, shape in ipairs(shapes) do f(noise(shape, dtype), TOLERANCES[dtype], dtype) end
  end
end

local function refuses(cases)
  for message, f in pairs(cases) do tools.raises(f, message) end
end

describe("a product", function()
  it("of batches is that of each pair, whatever the method", function()
    for _, sizes in ipairs { { 4, 4, 4 }, { 1, 3, 2 }, { 9, 7, 5 }, { 70, 80, 60 }, { 2, 0, 3 } } do
      local m, k, n = table.unpack(sizes)
      for _, dtype in ipairs { "f32", "c128" } do
        local a, b = noise({ m, k, 2, 1 }, dtype), noise({ k, n, 1, 3 }, dtype)
        assert_near(a:matmul(b), multiply(a, b), TOLERANCES[dtype])
      end
      local a = pn.randint({ k, m, 3 }, -1 << 28, 1 << 28, { seed = 1 }):permute { 2, 1, 3 }
      local b = pn.randint({ k, n }, -99, 99, { dtype = "i8", seed = 2 })
      assert.is_true(pn.equal(a:matmul(b), multiply(a, b)))
    end
    assert.same({ 3, 5 }, noise { 3, 2, 5 }:matmul(noise { 2 }):shape())
    tools.raises(function() return noise { 2, 2, 2 }:matmul(noise { 2, 2, 3 }) end, "broadcast")
  end)

  it("of sparse matrices is that of the dense ones, in the first format", function()
    local b = pn.sprand({ 60, 5000 }, 0.02, { seed = 1 })
    for _, format in ipairs { "csr", "csc", "coo" } do
      for _, factor in ipairs { 1, pn.complex(1, 2) } do
        local a = pn.sprand({ 40, 60 }, 0.1, { seed = 2, format = format }) * factor
        local y, want = a:matmul(b), a:todense():matmul(b:todense())
        assert.equal(format, y:format())
        assert_near(pn.fromparts(y:parts()):todense(), want, 1e-14)
        assert_near(a:todense():matmul(b), want, 1e-14)
      end
    end
    local counts = pn.sparse({ 1, 1 }, { 1, 2 }, true)
    assert.same({ { 2 } }, counts:matmul(counts:transpose()):todense():totable())
    local wide = pn.sparse({ 1, 2 }, { 1 << 40, 7 }, { 3, 4 })
    assert.same({ 7, 1 << 40 }, select(2, counts:matmul(wide):findnz()):totable())
  end)

  it("takes sparse batches and sparse vectors", function()
    local a, b = noise { 3, 4, 2, 1 }:max(0), noise { 4, 5, 1, 3 }:max(0)
    local want = multiply(a, b)
    assert_near(a:tosparse():matmul(b), want, 1e-14)
    assert_near(a:matmul(b:tosparse()), want, 1e-14)
    assert_near(a:tosparse():matmul(b:tosparse()):todense(), want, 1e-14)
    local m, v = a:view({}, {}, 1, 1), b:view({}, 1, 1, 1)
    assert_near(m:tosparse():matmul(b), multiply(m, b), 1e-14)
    assert_near(m:matmul(v:tosparse()), m:matmul(v), 1e-14)
    assert_near(m:tosparse():matmul(v:tosparse()):todense(), m:matmul(v), 1e-14)
  end)

  it("by einsum is the sum that its notation spells", function()
    local a, b, c = noise { 3, 4, 2 }, noise { 2, 4, 5 }, noise { 5, 5 }
    local want = pn.tabulate({ 5, 3 }, function(l, i)
      local sum = 0
      for j = 1, 4 do
        for k = 1, 2 do sum = sum + a(i, j, k) * b(k, j, l) * c(l, l) end
      end
      return sum
    end)
    assert_near(pn.einsum("ijk, kjl, ll -> li", a, b, c), want, 1e-14)
    assert_near(pn.einsum("ij,j->i", c:tosparse(), c:diag()), c:matmul(c:diag()), 1e-14)
    assert.equal(2, pn.einsum("iji->j", pn.ones { 2, 3, 2 })[1])
    assert.equal(0, pn.einsum("ij,jk->", pn.ones { 2, 0 }, pn.ones { 0, 2 }))
    assert.is_false(pn.mightalias(c, pn.einsum("ij->ji", c)))
    assert.equal(2.0 ^ 64, pn.einsum("i,i,i->", pn.array { 1 << 32 }, pn.array { 1 << 32 }, pn.ones(1)))
    assert.equal(3, pn.einsum("i,i->", pn.ones { 3, 1 }, pn.ones(1), {}))
    refuses {
      ["one arrow"] = function() return pn.einsum("ij", c) end,
      ["the sizes 4 and 5"] = function() return pn.einsum("ijk,jl->i", a, c) end,
    }
  end)

  it("by kron has a block for each element", function()
    local a, b = noise { 2, 3 }:max(0), noise { 4, 2 }:max(0)
    assert.equal(a(2, 3) * b(3, 1), a:kron(b)(7, 5))
    assert.is_true(pn.equal(a:kron(b), a:tosparse { format = "csc" }:kron(b)))
    assert.equal("csc", a:kron(b:tosparse { format = "csc" }):format())
    assert.same({ 8, 6, 5 }, a:kron(noise { 4, 2, 5 }):shape())
  end)
end)

describe("a solve", function()
  it("leaves a small residual, for each kind", function()
    each_matrix(SQUARES, function(a, tolerance, dtype)
      local n = a:size(1)
      local b, p = noise({ n, 3 }, dtype), positive(a)
      local all = a:shape()
      all[2] = 3
      local index = pn.range(n)
      for kind, matrix in pairs { general = a, positive = p,
        upper = p * index:le(index:transpose()), lower = p * index:ge(index:transpose()) } do
        local x = (kind == "general" and a or p):solve(b, { kind = kind })
        assert.equal(dtype, x:dtype())
        assert_near(matrix:matmul(x), b:broadcast(all), 10 * tolerance)
      end
      assert_near(a:matmul(a:inv()), identity(a, n), 10 * tolerance)
    end)
  end)

  it("of a sparse matrix is that of the dense one", function()
    for dtype, tolerance in pairs(TOLERANCES) do
      local a, b = noise({ 30, 30 }, dtype), noise({ 30, 2 }, dtype)
      a = pn.where(a:abs():gt(1.2), a, 0) + 3 * pn.eye(30, { dtype = dtype }):reverse { dims = 1 }
      for _, format in ipairs { "csr", "csc", "coo" } do
        assert_near(a:matmul(a:tosparse { format = format }:solve(b)), b, 10 * tolerance)
      end
      for _, kind in ipairs { "positive", "upper", "lower" } do
        local o = { kind = kind }
        assert_near(positive(a):tosparse():solve(b, o), positive(a):solve(b, o), 100 * tolerance)
      end
    end
    local batch, b = noise { 5, 5, 3 }, noise { 5 }
    assert_near(batch:tosparse():solve(b), batch:solve(b), 1e-11)
  end)

  it("finds a sparse matrix singular by its pattern or by its values", function()
    local singular = 0
    for trial = 1, 300 do
      local n = 2 + trial % 14
      local a = (pn.sprand({ n, n }, 0.4, { seed = trial }) * 1.6):floor()
      local ok, x = pcall(pn.solve, a, pn.ones(n))
      if a:rank() == n then
        assert_near(a:matmul(x), pn.ones(n), 1e-10)
      elseif not ok then
        singular = singular + 1
        tools.contains(x, "singular")
      end
    end
    assert.is_true(singular > 100)
  end)

  it("by least squares leaves a residual that is normal to the columns", function()
    each_matrix(SHAPES, function(a, tolerance, dtype)
      local b = noise({ a:size(1), 2 }, dtype)
      local normal = a:adjoint():matmul(a:matmul(a:lstsq(b)) - b)
      assert_near(normal, normal * 0, 100 * tolerance)
      assert_near(a:matmul(a:pinv()):matmul(a), a, 10 * tolerance)
    end)
    assert.equal(2, noise { 6, 2 }:matmul(noise { 2, 5 }):rank())
  end)

  it("refuses what has no answer, and leaves `out` alone", function()
    local out, flat, batch = pn.ones(2), pn.ones { 2, 2 }, pn.ones { 2, 2, 3 }
    local o = { out = out }
    refuses {
      ["solve: the matrix is singular"] = function() return flat:solve(out, o) end,
      ["batch is singular"] = function() return batch:inv() end,
      ["number 70 of the batch"] = function()
        return (pn.eye(5) * pn.range(500):reshape { 1, 1, 500 }:lt(70)):inv()
      end,
      ["solve: the matrix holds NaN"] = function() return (flat / 0):solve(out, o) end,
      ["det: the matrix holds NaN"] = function() return (batch / 0):det() end,
      ["NaN or an infinity"] = function() return (flat / 0):tosparse():solve(out, o) end,
      ["must be square"] = function() return pn.ones { 2, 3 }:solve(out, o) end,
      ["same number of rows"] = function() return flat:solve(pn.ones(3), o) end,
      ["not symmetric"] = function() return pn.array { { 4, 1 }, { 0, 4 } }:cholesky() end,
      ["not positive definite"] = function() return (-pn.eye(2)):cholesky() end,
      ["needs a matrix"] = function() return out:svd() end,
      ["LAPACK takes"] = function() return pn.range(1 << 32):reshape { 1 << 16, 1 << 16 }:lu() end,
    }
    assert.same({ 1, 1 }, out:totable())
  end)

  it("copes with numbers at the ends of the range, or says that it cannot", function()
    local huge = pn.full({ 2, 2 }, 1e308)
    assert.equal(1, huge:rank())
    assert_near(huge:lstsq(pn.full(2, 1e308)), pn.full(2, 0.5), 1e-14)
    tools.raises(function() pn.array { { 1e-310, 0 }, { 0, 1 } }:det() end, "scale the matrix")
  end)

  it("by iteration converges only if the true residual does", function()
    local x, info = pn.gmres(pn.ones { 2, 2 }, pn.array { 1, 2 })
    assert.is_true(not info.converged and info.residual <= 1 and x:norm() < 10)
    local a, b, scratch = pn.array { { 4, 1 }, { 1, 3 } }, pn.array { 5, 4 }, pn.zeros(2)
    assert_near(pn.cg(a, b, { x0 = pn.full(2, 1e12) }), pn.ones(2), 1e-8)
    local function precondition(v) return scratch:assign(v / a:diag()) end
    assert_near(pn.cg(a, b, { precondition = precondition, maxiter = 2 }), pn.ones(2), 1e-8)
    tools.raises(function() pn.gmres(function(v) return v:fill(0) end, b) end, "read-only")
  end)

  it("by iteration reaches the direct answer", function()
    for _, dtype in ipairs { "f64", "c128" } do
      local a, b = noise({ 20, 20 }, dtype) + 8 * pn.eye(20), noise { 20 } * 1e200
      for _, solver in ipairs { pn.cg, pn.gmres } do
        local p = solver == pn.cg and positive(a) or a
        local x, info = solver(p, b, { rtol = 1e-11, precondition = function(v) return v / p:diag():abs() end })
        assert.is_true(info.converged and info.residual < 2e-11)
        assert_near(x, p:solve(b), 1e-9)
        assert.same({ converged = false, iterations = 0, residual = 1 }, select(2, solver(p, b, { maxiter = 0 })))
      end
      assert.is_true(select(2, pn.gmres(a:tosparse(), b, { restart = 3 })).converged)
    end
    assert.is_false(select(2, pn.gmres(pn.zeros { 2, 2 }, pn.ones(2))).converged)
    refuses {
      ["has 3 elements, but b has 2"] = function() pn.cg(function() return pn.ones(3) end, pn.ones(2)) end,
      ["NaN"] = function() pn.gmres(pn.eye(2) / 0, pn.ones(2)) end,
    }
  end)
end)

describe("a factorisation", function()
  it("multiplies back to the matrix", function()
    each_matrix(SHAPES, function(a, tolerance)
      local q, r = a:qr()
      assert_near(q:matmul(r), a, tolerance)
      assert_near(q:adjoint():matmul(q), identity(a, q:size(2)), tolerance)
      local u, s, v = a:svd()
      assert_near((u * as_row(s)):matmul(v:adjoint()), a, tolerance)
      assert_near(a:svd { vectors = false }, s, tolerance)
      assert.is_true(s:issorted { dims = 1, rev = true })
      local lower, upper, order = a:lu()
      local picks = as_row(order):eq(pn.range(a:size(1))):astype(a:dtype())
      assert_near(picks:matmul(lower):matmul(upper), a, tolerance)
      local factor = positive(a):cholesky()
      assert_near(factor:matmul(factor:adjoint()), positive(a), tolerance)
    end)
  end)

  it("gives eigenvectors that the matrix only scales", function()
    each_matrix(SQUARES, function(a, tolerance)
      local w, v = a:eig()
      assert_near(a:matmul(v), v * as_row(w), tolerance)
      assert.is_true(w:real():issorted { dims = 1 })
      w, v = positive(a):eigh()
      assert_near(positive(a):matmul(v), v * as_row(w), tolerance)
      assert_near(v:adjoint():matmul(v), identity(a, a:size(1)), tolerance)
    end)
  end)

  it("gives the determinant and the trace that the eigenvalues do", function()
    each_matrix({ { 3, 3, 4 }, { 4, 4, 2 }, { 6, 6, 2 } }, function(a, tolerance)
      local w = a:eig { vectors = false }
      local logarithm, sign = a:logabsdet()
      assert_near(a:det(), w:prod { dims = 1 }:dropdims(1), tolerance)
      assert_near(sign * logarithm:exp(), a:det(), tolerance)
      assert_near(a:trace(), w:sum { dims = 1 }:dropdims(1), tolerance)
    end)
    assert.near(1, pn.array { 1e200, 1e200, 1e-200, 1e-200 }:diagm():det(), 1e-14)
    assert.same({ 0, 0 }, pn.ones { 3, 3, 2 }:det():totable())
  end)
end)

each(function(_, setting)
  describe("linear algebra", function()
    it("takes tiny batches in kernels, and brings the host's results back #small", function()
      local a, b = noise({ 3, 3, 70 }, "f32"):copy(), noise({ 3, 1, 70 }, "f32"):copy()
      local x
      local cost = pn.profile(function() x = a:solve(b) end)
      assert.equal(1, cost.launches)
      assert_near(a:matmul(x), b, 1e-3)
      local one = pn.complex(a, 1):view({}, {}, 1)
      local w, v = one:eig()
      assert.same({ setting.device, setting.device }, { w:device(), one:fft():device() })
      assert_near(one:matmul(v), v * w:transpose(), 1e-4)
    end)
  end)
end)

describe("a numerical library", function()
  local path = tools.scratch()

  it("is loaded at first use, and names its package if it is missing", function()
    local script = tools.write(path "missing.lua", [[
      local pn = require "perilune"
      local a = pn.eye(2)
      print(io.open "/proc/self/maps":read "a":find "lapack" and "loaded" or "absent")
      print(pcall(pn.inv, a))
      print(pcall(pn.fft, a))
      print(pcall(pn.solve, a:tosparse(), a))
    ]])
    local output = tools.lua({ PERILUNE_LAPACKE_LIBRARY = "none", PERILUNE_FFTW_LIBRARY = "none",
      PERILUNE_SUPERLU_LIBRARY = "none" }, script)
    for _, text in ipairs { "absent", "liblapacke", "libfftw3-double3", "libsuperlu" } do
      tools.contains(output, text)
    end
  end)
end)
