-- Perilune's side of the rows for linear algebra and transforms. numerics.py mirrors it.
local pn = require "perilune"

local SPARSE_SIDE = 200000

---@param a table a matrix or a batch
---@return table # one that is symmetric and positive definite
local function positive(a)
  return (a + a:adjoint() + pn.eye(a:size(1)) * (2 * a:size(1))):eval()
end

---@param options table?
---@return bench.Row
local function complex_fft(options)
  return function(re, im)
    local z = pn.complex(re, im):eval()
    return function() return z:fft(options) end
  end
end

---@type table<string, bench.Row>
local rows = { fft = complex_fft(), fft_lines = complex_fft { dims = 1 } }

function rows.solve(a, b)
  return function() return a:solve(b) end
end

function rows.cholesky(a)
  a = positive(a)
  return function() return a:cholesky():eval() end
end

function rows.qr(a)
  return function() return (select(2, a:qr())) end
end

function rows.eigh(a)
  a = positive(a)
  return function() return (a:eigh()) end
end

function rows.svd(a)
  return function()
    local _, s, v = a:svd()
    v:eval()
    return s
  end
end

function rows.sparse_solve(b)
  local n = b:size(1)
  local beside = pn.ones(n - 1):diagm(1, { format = "csr" })
  local identity = pn.eye(n, { format = "csr" })
  local line = 2 * identity - beside - beside:transpose()
  local a = line:kron(identity) + identity:kron(line)
  return function() return a:solve(b:reshape(-1)) end
end

function rows.sparse_product(i, j, values)
  local shape = { SPARSE_SIDE, SPARSE_SIDE }
  local a = pn.sparse(i % SPARSE_SIDE + 1, j % SPARSE_SIDE + 1, values, { shape = shape })
  return function() return a:matmul(a) end
end

function rows.matmul_4x4(a, b)
  return function() return a:matmul(b) end
end

function rows.solve_4x4(a, b)
  a = positive(a)
  return function() return a:solve(b) end
end

function rows.inv_4x4(a)
  a = positive(a)
  return function() return a:inv() end
end

function rows.rfft(x)
  return function() return x:rfft() end
end

return rows
