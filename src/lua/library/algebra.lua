-- Solves, factorisations and what follows from them. src/ops/algebra/ does the work: here the
-- operands are checked and given one type and batch, and the factors are taken apart.

---@type Library
local lib = ...

local pn, private, define, refuse = lib.pn, lib.private, lib.define, lib.refuse
local batches, common = lib.need "batches", lib.need "common"

local EPSILON = { f32 = 2.0 ^ -23, c64 = 2.0 ^ -23, f64 = 2.0 ^ -52, c128 = 2.0 ^ -52 }

--- A dense array of floats.
---@param a table
---@param dtype string?
---@return table
local function floats(a, dtype)
  return common.as(common.dense(a), dtype or batches.float_type(a))
end

--- The column less the row of each element of a matrix.
---@param x table
---@return table
local function diagonals(x) return pn.range(x:size(2)):transpose() - pn.range(x:size(1)) end

local function lower(x) return pn.where(diagonals(x):le(0), x, 0) end
local function upper(x) return pn.where(diagonals(x):ge(0), x, 0) end

--- The diagonal of each square matrix, as a view.
---@param a table
---@return table
local function diagonal(a)
  if a:ndims() == 2 then return a:diag() end
  local n = a:size(1)
  local flat = common.dense(a):reshape { n * n, table.unpack(batches.sizes(a)) }
  return batches.view(flat, { 1, n * n, step = n + 1 })
end

--- Vectors, as matrices of one column or one row.
local function column(v) return v:reshape { v:size(1), 1, table.unpack(batches.sizes(v, 1)) } end
local function row(v) return batches.transpose(column(v)) end

--- LAPACK reads one triangle, and would take any matrix for the Hermitian one that has it.
---@param a table
local function check_hermitian(a)
  local scale = (diagonal(a):abs() * EPSILON[a:dtype()] ^ 0.5):sqrt():eval()
  local gap = (a - batches.transpose(a):conj()):abs()
  if gap:gt(column(scale) * row(scale)):any() then
    refuse("the matrix is not %s, and so not positive definite",
      common.is_complex(a) and "Hermitian" or "symmetric")
  end
end

--- Checks a right side, and gives it as matrices.
---@param a table
---@param b table
---@param dtype string
---@return table
local function right_side(a, b, dtype)
  if b:ndims() == 0 or b:size(1) ~= a:size(1) then
    refuse("shapes %s and %s do not match: the two need the same number of rows",
      lib.spell(a:shape()), lib.spell(b:shape()))
  end
  b = floats(b, dtype)
  return b:ndims() == 1 and column(b) or b
end

---@param a table
---@param b table
---@param kind string
---@return table
local function solve_sparse(a, b, kind)
  local solve, sizes, n = private["solve_" .. kind], batches.broadcast(a, b), a:size(1)
  local batched, x = a:ndims() > 2, b
  if batched then a, x = batches.join(a, sizes, true), batches.stack(b, sizes) end
  if kind == "upper" or kind == "lower" then a = kind == "upper" and a:triu() or a:tril() end
  if a:format() ~= "csr" and a:format() ~= "csc" then a = a:tosparse() end
  if batched then return batches.unstack(solve(a, x), n, sizes) end
  return solve(a, b:reshape { n, batches.count(batches.sizes(b, 1)) }):reshape(b:shape())
end

--- One matrix is factored once, for all the columns of a batch.
---@param a table
---@param b table
---@param kind string
---@return table
local function solve_dense(a, b, kind)
  local solve, sizes, n = private["solve_" .. kind], batches.broadcast(a, b), a:size(1)
  if kind == "positive" then check_hermitian(a) end
  if kind == "upper" or kind == "lower" then a = kind == "upper" and upper(a) or lower(a) end
  if #sizes == 0 then return solve(a, b) end
  b = batches.stretch(b, sizes)
  if #a ~= n * n or n == 0 then return solve(batches.stretch(a, sizes), b) end
  return solve(a:reshape { n, n }, b:reshape { n, #b // n }):reshape(b:shape())
end

define("solve",
  { "a: numbers", "b: numbers", kind = { "general", "positive", "upper", "lower" }, out = true },
  function(a, b, o)
    batches.check_square(a)
    local dtype = batches.float_type(a, b)
    local right = right_side(a, b, dtype)
    local x = pn.issparse(a) and solve_sparse(a, right, o.kind)
      or solve_dense(floats(a, dtype), right, o.kind)
    return b:ndims() == 1 and x:dropdims(2) or x
  end)

define("inv", { "a: numbers", out = true }, function(a)
  batches.check_square(a)
  a = floats(a)
  return private.tiny_inverse(a) or private.solve_general(a,
    batches.stretch(diagonals(a):eq(0):astype(a:dtype()), batches.sizes(a)))
end)

define("det", { "a: numbers", out = true }, function(a)
  batches.check_square(a)
  a = floats(a)
  return batches.each(private.tiny_determinant(a) or private.determinant(a), a)
end)

define("logabsdet", { "a: numbers" }, function(a)
  batches.check_square(a)
  local _, logarithm, sign = private.determinant(floats(a))
  return batches.each(logarithm, a), batches.each(sign, a)
end)

define("trace", { "a: numbers", out = true }, function(a)
  batches.check_square(a)
  return batches.each(diagonal(a):sum { dims = 1 }, a)
end)

define("lu", { "a: numbers" }, function(a)
  local thin = { 1, math.min(batches.check_matrix(a)) }
  local both, order = private.lu(floats(a))
  local left = batches.view(both, {}, thin)
  return pn.where(diagonals(left):eq(0), 1, lower(left)), upper(batches.view(both, thin)), order
end)

define("qr", { "a: numbers" }, function(a)
  local thin = { 1, math.min(batches.check_matrix(a)) }
  local r, q = private.qr(floats(a))
  return q, upper(batches.view(r, thin)):eval()
end)

define("cholesky", { "a: numbers", out = true }, function(a)
  batches.check_square(a)
  a = floats(a)
  check_hermitian(a)
  return lower(private.cholesky(a))
end)

define("eigh", { "a: numbers", vectors = "boolean" }, function(a, o)
  batches.check_square(a)
  return private.eigh(lower(floats(a)), o.vectors ~= false)
end)

define("eig", { "a: numbers", vectors = "boolean" }, function(a, o)
  batches.check_square(a)
  return private.eig(floats(a), o.vectors ~= false)
end)

---@param a table
---@return table
local function singular_values(a)
  batches.check_matrix(a)
  return (private.svd(floats(a), false))
end

define("svd", { "a: numbers", vectors = "boolean" }, function(a, o)
  if o.vectors == false then return singular_values(a) end
  batches.check_matrix(a)
  local s, u, v_adjoint = private.svd(floats(a), true)
  return u, s, batches.transpose(v_adjoint):conj()
end)

--- The greatest along the first dimension, of numbers that are not negative. That of none is 0.
local function largest(x) return x:maximum { dims = 1, init = 0 } end

--- The singular value decomposition, of `a` times the scale that it also gives. That is 1 unless a
--- value would overflow.
---@param a table
---@param vectors boolean
---@return number scale, table s, table u, table v_adjoint
local function decompose_in_range(a, vectors)
  batches.check_matrix(a)
  local s, u, v_adjoint = private.svd(floats(a), vectors)
  if not s:isinf():any() then return 1, s, u, v_adjoint end
  return 2.0 ^ -32, private.svd(floats(a) * 2.0 ^ -32, vectors)
end

--- Which singular values count.
---@param a table
---@param s table
---@param rtol number?
---@return table
local function significant(a, s, rtol)
  if rtol and (rtol < 0 or rtol ~= rtol) then refuse "rtol must not be negative or NaN" end
  return s:gt(largest(s) * (rtol or math.max(a:size(1), a:size(2)) * EPSILON[s:dtype()]))
end

define("rank", { "a: numbers", rtol = "number", out = true }, function(a, o)
  local _, s = decompose_in_range(a, false)
  return batches.each(significant(a, s, o.rtol):count { dims = 1 }, a)
end)

--- The pseudoinverse times `b`, or with no `b` the pseudoinverse itself.
---@param a table
---@param b table?
---@param rtol number?
---@return table
local function apply_pseudoinverse(a, b, rtol)
  local scale, s, u, v_adjoint = decompose_in_range(a, true)
  local function adjoint(x)
    return common.is_complex(x) and batches.transpose(x):conj() or batches.transpose(x)
  end
  if scale ~= 1 then u = (u * scale):eval() end
  local projected = b and adjoint(u):matmul(b) or adjoint(u)
  return adjoint(v_adjoint):matmul(
    pn.where(column(significant(a, s, rtol)), projected / column(s), 0))
end

define("pinv", { "a: numbers", rtol = "number", out = true }, function(a, o)
  batches.check_matrix(a)
  return apply_pseudoinverse(floats(a), nil, o.rtol)
end)

define("lstsq", { "a: numbers", "b: numbers", rtol = "number", out = true }, function(a, b, o)
  batches.check_matrix(a)
  batches.broadcast(a, b)
  local dtype = batches.float_type(a, b)
  local x = apply_pseudoinverse(floats(a, dtype), right_side(a, b, dtype), o.rtol)
  return b:ndims() == 1 and x:dropdims(2) or x
end)

define("opnorm", { "a: numbers", "p?: number", out = true }, function(a, p)
  batches.check_matrix(a)
  if p == nil or p == 2 then return batches.each(largest(singular_values(a)), a) end
  if p ~= 1 and p ~= math.huge then refuse("p must be 1, 2 or math.huge, not %s", p) end
  local sums = common.as(a, batches.float_type(a)):abs():sum { dims = p == 1 and 1 or 2 }
  return batches.each(sums:maximum { dims = { 1, 2 }, init = 0 }, a)
end)

define("cond", { "a: numbers", out = true }, function(a)
  local _, s = decompose_in_range(a, false)
  if s:size(1) == 0 then return batches.each(largest(s), a) end
  local least = batches.view(s, { -1, -1 })
  return batches.each(pn.where(least:eq(0), math.huge, largest(s) / least), a)
end)
