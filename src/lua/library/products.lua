-- Products beyond those of real, dense operands.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse
local batches, common = lib.need "batches", lib.need "common"

---@param s table
---@param format string
---@return table
local function in_format(s, format)
  return s:format() == format and s or s:tosparse { format = format }
end

--- A sparse result in the format of `model`, where that suits its shape.
---@param s table
---@param model table
---@return table
local function formatted_like(s, model)
  local format = model:format()
  if format == "vector" then return s end
  if format ~= "bsr" then return in_format(s, format) end
  local block = model:parts().block
  local divides = s:size(1) % block == 0 and s:size(2) % block == 0
  return divides and s:tosparse { format = format, block = block } or s
end

--- The product takes a dense row for each thread, so columns that are mostly empty are left out.
---@param a table
---@param b table
---@return table
local function multiply_csr(a, b)
  if b:size(2) <= 4 * b:nnz() + 4096 then return lib.private.multiply_sparse(a, b) end
  local parts, columns = b:parts(), b:size(2)
  local used = parts.indices:unique()
  parts.shape[2], parts.indices = #used, used:searchsortedfirst(parts.indices)
  parts = lib.private.multiply_sparse(a, pn.fromparts(parts)):parts()
  parts.shape[2], parts.indices = columns, used[parts.indices]
  return pn.fromparts(parts)
end

--- A sparse matrix or batch times anything. A batch is one matrix with its members on the diagonal.
---@param a table
---@param b table
---@return table
local function multiply_sparse(a, b)
  local sizes, rows = batches.broadcast(a, b), a:size(1)
  if #sizes == 0 then
    if not pn.issparse(b) then return a:matmul(b) end
    local y = multiply_csr(in_format(a, "csr"), in_format(b, "csr"))
    return b:ndims() == 1 and in_format(y, "vector") or formatted_like(y, a)
  end
  local shape = b:ndims() == 1 and { rows, table.unpack(sizes) }
    or { rows, b:size(2), table.unpack(sizes) }
  if pn.issparse(b) and b:ndims() > 1 then
    local parts = multiply_csr(batches.join(a, sizes, true), batches.join(b, sizes, false)):parts()
    parts.shape = shape
    return pn.fromparts(parts)
  end
  b = common.dense(b)
  if a:ndims() == 2 then
    return a:matmul(b:reshape { b:size(1), batches.count(batches.sizes(b, 1)) }):reshape(shape)
  end
  local y = batches.join(a, sizes, true):matmul(batches.stack(b, sizes))
  return batches.unstack(y, rows, sizes):reshape(shape)
end

---@param a table
---@param b table
---@return table
local function multiply_real(a, b)
  if pn.issparse(a) then return multiply_sparse(a, b) end
  if not pn.issparse(b) then return a:matmul(b) end
  local y = multiply_sparse(batches.turn(b), batches.transpose(a))
  return (b:ndims() == 1 and y:dropdims(1) or batches.transpose(y)):copy()
end

--- The parts of complex numbers are kept apart, so four real products do the work of one complex.
---@param a table
---@param b table
---@return table
local function multiply(a, b)
  if common.is_complex(a) then
    local real, imaginary = multiply(a:real(), b), multiply(a:imag(), b)
    if not common.is_complex(b) then return pn.complex(real, imaginary):eval() end
    return pn.complex(real:real() - imaginary:imag(), real:imag() + imaginary:real()):eval()
  elseif common.is_complex(b) then
    return pn.complex(multiply_real(a, b:real()), multiply_real(a, b:imag())):eval()
  end
  return multiply_real(a, b)
end

---@param x table
---@return table
local function without_halves(x) return x:dtype():find "f16" and x:astype "f32" or x end

-- The binding of this name has checked the shapes.
lib.define("matmul", { "a: numbers", "b: numbers", out = true }, function(a, b)
  return multiply(without_halves(a), without_halves(b))
end)

define("adjoint", { "x: numbers", out = true }, function(x)
  if x:ndims() == 0 then refuse "needs a vector, a matrix or a batch of matrices" end
  return batches.turn(x:conj())
end)

---@param a table
---@param b table
---@param sizes integer[]
---@return table
local function sparse_kron(a, b, sizes)
  if #sizes > 0 then refuse "a sparse operand takes no batch; use :todense()" end
  local model = pn.issparse(a) and a or b
  local function entries(x)
    return (pn.issparse(x) and x:ndims() == 2 and x or x:tosparse { format = "csr" }):findnz()
  end
  local ai, aj, av = entries(a)
  local bi, bj, bv = entries(b)
  local rows, columns, count = b:size(1), b:size(2), #av * #bv
  local i = ((ai:transpose() - 1) * rows + bi):reshape { count }
  local j = ((aj:transpose() - 1) * columns + bj):reshape { count }
  local values = (av:transpose() * bv):reshape { count }
  if a:ndims() == 1 and b:ndims() == 1 then return pn.sparsevec(i, values, { shape = #a * #b }) end
  return formatted_like(
    pn.sparse(i, j, values, { shape = { a:size(1) * rows, a:size(2) * columns } }), model)
end

define("kron", { "a: numbers", "b: numbers", out = true }, function(a, b)
  if a:ndims() == 0 or b:ndims() == 0 then refuse "needs vectors, matrices or batches of them" end
  if 1.0 * #a * #b > 2.0 ^ 62 then refuse "the result would have more than 2^62 elements" end
  a, b = batches.widen(a), batches.widen(b)
  local sizes = batches.broadcast(a, b)
  if pn.issparse(a) or pn.issparse(b) then return sparse_kron(a, b, sizes) end
  local m, n, p, q, count = a:size(1), a:size(2), b:size(1), b:size(2), batches.count(sizes)
  local y = batches.stretch(a, sizes):reshape { 1, m, 1, n, count }
    * batches.stretch(b, sizes):reshape { p, 1, q, 1, count }
  if a:ndims() == 1 and b:ndims() == 1 then return y:reshape { m * p } end
  return y:reshape { m * p, n * q, table.unpack(sizes) }
end)
