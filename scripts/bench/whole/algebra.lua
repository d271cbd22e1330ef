-- Dense linear algebra, solvers and factorisations.
local pn = require "perilune"

---@type table<string, bench.Program>
local programs = {}

local ALL = {}

function programs.gram_schmidt(start)
  local a, q = start:copy(), pn.zeros(start:shape())
  for k = 1, a:size(2) do
    q[{ ALL, k }] = a[{ ALL, k }] / math.sqrt(a[{ ALL, k }]:dot(a[{ ALL, k }]))
    for j = k + 1, a:size(2) do
      a[{ ALL, j }] = a[{ ALL, j }] - q[{ ALL, k }]:dot(a[{ ALL, j }]) * q[{ ALL, k }]
    end
  end
  return q
end

function programs.forward_substitution(lower, b)
  local x = pn.zeros(#b)
  for i = 1, #b do
    x[i] = (b[i] - lower:view({ 1, i - 1 }, i):dot(x:view { 1, i - 1 })) / (lower(i, i) + #b)
  end
  return x
end

function programs.rank_two_update(a, vectors)
  local function v(k) return vectors:view(ALL, k) end
  a = a + v(2) * v(1):transpose() + v(4) * v(3):transpose()
  local x = 1.2 * a:matmul(v(5)) + v(6)
  return 1.5 * a:transpose():matmul(x)
end

function programs.covariance(x)
  local centred = x - x:mean { dims = 2 }
  return centred:matmul(centred:transpose()) / (x:size(2) - 1)
end

function programs.lu_loops(start)
  local a, n = start:copy(), start:size(1)
  for k = 1, n do
    a[{ k, k }] = a(k, k) + n
    for i = k + 1, n do a[{ i, k }] = a(i, k) / a(k, k) end
    for j = k + 1, n do
      for i = k + 1, n do a[{ i, j }] = a(i, j) - a(i, k) * a(k, j) end
    end
  end
  return a
end

function programs.back_substitution(upper, b)
  local x = b:copy()
  for j = #b, 1, -1 do
    x[j] = x[j] / (upper(j, j) + #b)
    x[{ { 1, j - 1 } }] = x[{ { 1, j - 1 } }] - x[j] * upper[{ { 1, j - 1 }, j }]
  end
  return x
end

function programs.cholesky_slices(a)
  local n = a:size(1)
  local u = pn.zeros { n, n }
  for j = 1, n do
    for i = 1, j - 1 do
      u[{ i, j }] = (a(i, j) - u[{ { 1, i - 1 }, i }]:dot(u[{ { 1, i - 1 }, j }])) / u(i, i)
    end
    local above = u[{ { 1, j - 1 }, j }]
    u[{ j, j }] = math.sqrt(a(j, j) + n - above:dot(above))
  end
  return u
end

function programs.conjugate_gradient(noise, b)
  local a = noise + noise:transpose() + 25 * pn.eye(#b)
  local x, r = pn.zeros(#b), b:copy()
  local p, size = r:copy(), r:dot(r)
  for _ = 1, 40 do
    local ap = a:matmul(p)
    local step = size / p:dot(ap)
    x = x + step * p
    r = r - step * ap
    local next_size = r:dot(r)
    p = r + next_size / size * p
    size = next_size
  end
  return x
end

return programs
