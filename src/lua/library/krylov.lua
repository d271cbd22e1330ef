-- Iterative solvers, which need only the product of the matrix and a vector.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse
local batches, common = lib.need "batches", lib.need "common"

local DEFAULT_RTOL, STEPS_EACH, DEFAULT_RESTART = 1e-8, 10, 50
local PARTS = { c64 = "f32", c128 = "f64" }

--- Rounding may keep the true residual above an `rtol` that the iteration's own has met. It must
--- then be within the root of epsilon.
local ROUNDING = { f32 = 2.0 ^ -11.5, f64 = 2.0 ^ -26 }

--- The system is scaled so that the right side has a norm near 1, and no square overflows.
---@class System
---@field apply fun(v: table): table
---@field precondition fun(v: table): table
---@field b table
---@field x table the start
---@field r table and its residual
---@field size number the norm of `b`
---@field goal number the norm of the iteration's residual that is small enough
---@field bound number and that of the true one
---@field maxiter integer
---@field scale number

--- A user's function. It must give a vector like the one that it takes, and cannot write to that.
---@param f fun(v: table): any
---@param what string
---@param n integer
---@return fun(v: table): table
local function checked(f, what, n)
  what = "the result of " .. what
  return function(v)
    local y = lib.check.numbers(lib.check.vector(f(v:broadcast { n }), what), what)
    if #y ~= n then refuse("%s has %d elements, but b has %d", what, #y, n) end
    return common.dense(y):eval()
  end
end

---@param a any
---@param b table
---@param o table
---@return function apply
---@return string dtype
local function operator_of(a, b, o)
  if type(a) == "function" then return checked(a, "a", #b), batches.float_type(b) end
  if not pn.isarray(a) then refuse("a must be a matrix or a function, not %s", type(a)) end
  if batches.check_square(lib.check.matrix(lib.check.numbers(a, "a"), "a")) ~= #b then
    refuse("a has shape %s, but b has %d elements", lib.spell(a:shape()), #b)
  end
  local dtype = batches.float_type(a, b)
  a = common.as(a, not common.is_complex(a) and PARTS[dtype] or dtype)
  a = lib.place(a, o.device):eval()
  return function(v) return a:matmul(v) end, dtype
end

---@param norm number
---@return number
local function check_finite(norm)
  if norm - norm ~= 0 then
    refuse "the matrix or the vectors hold NaN or an infinity, or overflow"
  end
  return norm
end

---@param a any
---@param b table
---@param o table
---@return System
local function read_system(a, b, o)
  b = common.dense(lib.check.numbers(b, "b"))
  local rtol = o.rtol or DEFAULT_RTOL
  if rtol < 0 or rtol ~= rtol then refuse "rtol must not be negative or NaN" end
  if o.x0 and #o.x0 ~= #b then refuse("x0 has %d elements, but b has %d", #o.x0, #b) end
  local apply, dtype = operator_of(a, b, o)
  local size = check_finite(common.as(b, dtype):norm())
  local scale = size > 0 and 2.0 ^ math.floor(math.log(size, 2)) or 1.0
  b = (common.as(b, dtype) / scale):eval()
  local x = (o.x0 and size > 0 and b * 0 + common.dense(o.x0) / scale or b * 0):eval()
  return {
    apply = apply, b = b, x = x, r = (b - apply(x)):eval(), scale = scale, size = size / scale,
    bound = math.max(rtol, ROUNDING[PARTS[dtype] or dtype]) * size / scale,
    goal = rtol * size / scale, maxiter = o.maxiter or STEPS_EACH * #b,
    precondition = o.precondition and checked(o.precondition, "precondition", #b)
      or function(v) return v end,
  }
end

--- From a residual, gives a correction unless it has stalled, the steps that it took, and its own
--- estimate of the norm that is left.
---@alias Cycle fun(r: table, most: integer): table?, integer, number

--- Runs cycles until the true residual agrees with the estimate, which drifts from it. A cycle that
--- claims a gain and makes none is the last, and is undone.
---@param s System
---@param cycle Cycle
---@return table, table
local function iterate(s, cycle)
  local x, r, total, left = s.x, s.r, 0, check_finite(s.r:norm())
  local converged = left <= s.goal
  while not converged and total < s.maxiter do
    local correction, steps, estimate = cycle(r, s.maxiter - total)
    if not correction then break end
    local next_x = (x + correction):eval()
    r, total = (s.b - s.apply(next_x)):eval(), total + steps
    local norm = check_finite(r:norm())
    converged = math.min(norm, estimate) <= s.goal and norm <= s.bound
    if not converged and norm >= left and estimate < left then break end
    x, left = next_x, norm
  end
  return (x * s.scale):eval(),
    { converged = converged, iterations = total, residual = left > 0 and left / s.size or 0.0 }
end

--- The user's functions may give the same array each time, so none of those is kept.
---@param s System
---@param r table
---@param most integer
---@return table? correction, integer steps, number left
local function descend(s, r, most)
  local x, direction, before, steps, left = nil, nil, nil, 0, r:norm()
  while left > s.goal and steps < most do
    local z = s.precondition(r)
    local rho = z == r and left * left or pn.real(r:dot(z))
    direction = direction and (z + rho / before * direction):eval() or z:copy()
    local q = s.apply(direction)
    local curvature = check_finite(pn.real(direction:dot(q)))
    if curvature == 0 or rho == 0 then break end
    local step = rho / curvature * direction
    x, r = (x and x + step or step):eval(), (r - rho / curvature * q):eval()
    steps, left, before = steps + 1, check_finite(r:norm()), rho
  end
  return x, steps, left
end

define("cg",
  { "a", "b: vector", rtol = "number", maxiter = "count", x0 = "vector",
    precondition = "function" },
  function(a, b, o)
    local s = read_system(a, b, o)
    return iterate(s, function(r, most) return descend(s, r, most) end)
  end)

--- Takes from `w` its part in the columns of `basis`: twice, as once loses orthogonality.
---@param basis table
---@param w table
---@return table rest, table coefficients
local function orthogonalise(basis, w)
  local function project(v) return basis:transpose():matmul(v:conj()):conj():eval() end
  local first = project(w)
  w = (w - basis:matmul(first)):eval()
  local second = project(w)
  return (w - basis:matmul(second)):eval(), (first + second):totable()
end

--- Applies a Givens rotation to entries i and i + 1.
---@param v table
---@param i integer
---@param rotation table
local function rotate(v, i, rotation)
  local c, s, upper, lower = rotation[1], rotation[2], v[i], v[i + 1]
  v[i], v[i + 1] = pn.conj(c) * upper + s * lower, c * lower - s * upper
end

--- One cycle of at most `most` Arnoldi steps from the residual `r`. Rotations keep the Hessenberg
--- matrix triangular, and leave the norm of the residual as the last entry of `g`.
---@param s System
---@param basis table
---@param r table
---@param most integer
---@return table? correction, integer steps, number left
local function arnoldi(s, basis, r, most)
  local length = r:norm()
  local columns, rotations, g, v = {}, {}, { length }, r
  for j = 1, most do
    v = (v / length):eval()
    basis[{ {}, j }] = v
    local h
    v, h = orthogonalise(basis:view({}, { 1, j }), s.apply(s.precondition(v)))
    length = check_finite(v:norm())
    for i = 1, j - 1 do rotate(h, i, rotations[i]) end
    local pivot = pn.hypot(pn.abs(h[j]), length)
    if pivot == 0 then break end
    rotations[j], g[j + 1] = { h[j] / pivot, length / pivot }, 0
    columns[j], h[j] = h, pivot
    rotate(g, j, rotations[j])
    if pn.abs(g[j + 1]) <= s.goal or length == 0 then break end
  end
  local steps = #columns
  local left = pn.abs(table.remove(g))
  if steps == 0 then return nil, 0, left end
  for j = steps, 1, -1 do
    g[j] = g[j] / columns[j][j]
    for i = 1, j - 1 do g[i] = g[i] - columns[j][i] * g[j] end
  end
  local y = pn.array(g, { dtype = basis:dtype(), device = basis:device() })
  return s.precondition(basis:view({}, { 1, steps }):matmul(y)), steps, left
end

-- The preconditioner is applied on the right, so the residual that is watched is the system's own.
define("gmres",
  { "a", "b: vector", rtol = "number", maxiter = "count", x0 = "vector", precondition = "function",
    restart = "count" },
  function(a, b, o)
    if o.restart == 0 then refuse "restart must be at least 1" end
    local s = read_system(a, b, o)
    local restart = math.min(o.restart or DEFAULT_RESTART, #b, s.maxiter)
    local basis = pn.zeros({ #b, restart }, { dtype = s.r:dtype(), device = s.r:device() })
    return iterate(s, function(r, most) return arnoldi(s, basis, r, math.min(restart, most)) end)
  end)
