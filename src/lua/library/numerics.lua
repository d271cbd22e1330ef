-- Differences, integrals, interpolation, softmax and covariance.

---@type Library
local lib = ...

local pn, define, refuse, check = lib.pn, lib.define, lib.refuse, lib.check
local common, lookup = lib.need "common", lib.need "lookup"
local along, floats = common.along, common.floats

local ALL_DIMS = { 1, 2, 3, 4, 5, 6, 7, 8 }

--- Two views: each slice but the first, and each but the last.
---@param x table
---@param d integer
---@return table later
---@return table earlier
local function neighbours(x, d)
  local n = x:size(d)
  return along(x, d, { 2, n }), along(x, d, { 1, math.max(n - 1, 0) })
end

---@param x table
---@param d integer
---@return table
local function differences(x, d)
  local later, earlier = neighbours(x, d)
  return later - earlier
end

--- A reduction with no `dims` gives a Lua value, unless that goes to `out`.
---@param result table
---@param o table
---@return any
local function reduced(result, o) return (o.dims or o.out) and result or result[1] end

define("diff", { "x: array", dims = "dimension", out = true }, function(x, o)
  return differences(common.dense(x), common.dimension(x, o.dims))
end)

define("trapz", { "y: numbers", "x?", dims = "dimension", out = true }, function(y, x, o)
  if not o.dims and (y:ndims() == 0 or #y ~= y:size(1)) then
    refuse("shape %s is not a vector, so name a dimension, as in {dims = 1}", lib.spell(y:shape()))
  end
  if type(x) == "table" and next(x) == nil then x = nil end -- no options, not an empty list
  local d, spacing = common.dimension(y, o.dims), x == nil and 1 or x
  if type(spacing) ~= "number" then
    x = check.vector(common.dense(common.real(common.listed(x, "x", o.device), "x")), "x")
    if #x ~= y:size(d) then
      refuse("x has %d positions, but y has %d along dimension %d", #x, y:size(d), d)
    end
    spacing = common.lay(differences(common.is_integral(x) and x:astype "i64" or floats(x), 1), d)
  end
  local later, earlier = neighbours(floats(y), d)
  return reduced(((later * 0.5 + earlier * 0.5) * spacing):sum { dims = d }, o)
end)

--- For each interval, its first knot and its slope. One more on each side is level.
---@param xp table
---@param fp table
---@param dtype string of the result
---@return table
local function segments(xp, fp, dtype)
  local right, left = neighbours(fp, 1)
  local slopes = (right - left) / differences(xp, 1)
  -- From an infinite value the line stays there, unless it ends at NaN or at the other infinity.
  slopes = pn.where(left:isinf() & (right:isfinite() | right:eq(left)), 0, slopes)
  return pn.zip(pn.cat { xp:view(1), xp }, pn.cat { fp:view(1), fp },
    pn.cat { 0, common.as(slopes, dtype), 0 }):copy()
end

define("interp", { "x", "xp", "fp", out = true }, function(x, xp, fp, o)
  local single = type(x) == "number"
  xp = check.vector(common.dense(common.real(common.listed(xp, "xp", o.device), "xp")), "xp")
  fp = check.vector(common.dense(check.numbers(common.listed(fp, "fp", o.device), "fp")), "fp")
  if #xp ~= #fp then refuse("xp has %d knots, but fp has %d values", #xp, #fp) end
  if #xp == 0 then refuse "needs at least one knot, but xp is empty" end
  x = single and pn.full({}, x, { dtype = floats(xp):dtype(), device = o.device })
    or common.dense(common.real(common.listed(x, "x", o.device), "x"))
  local dtype = common.promoted(floats(fp), pn.range(0):astype(common.promoted(x, xp)))
  x, xp, fp = floats(x), floats(xp):copy(), common.as(fp, dtype):copy()
  local later, earlier = neighbours(xp, 1)
  if not (xp:isfinite():all() and earlier:le(later):all()) then
    refuse "xp must be finite and in ascending order; sort it with sort_by_key"
  end
  local segment = lib.private.take(segments(xp, fp, dtype), lookup.intervals(x, xp))
  local run = common.as(x:clamp(xp:view(1), xp:view(-1)) - segment:field(1), dtype)
  local start = segment:field(2)
  local y = pn.where(run:eq(0), start, segment:field(3) * run + start)
  return single and not o.out and y[1] or y
end)

--- The greatest of each line, which is subtracted so that no exponential overflows.
---@param x table
---@param dims integer[]
---@return table
local function peaks(x, dims) return x:maximum { dims = dims, init = -math.huge } end

define("softmax", { "x: numbers", dims = "dims", out = true }, function(x, o)
  local dims, y = o.dims or ALL_DIMS, floats(common.real(x, "x"))
  local powers = (y - peaks(y, dims)):exp():eval()
  y = powers / powers:sum { dims = dims }
  return common.is_integral(x) and y or common.as(y, x:dtype())
end)

define("logsumexp", { "x: numbers", dims = "dims", out = true }, function(x, o)
  local dims = o.dims or ALL_DIMS
  x = floats(common.real(x, "x"))
  local peak = peaks(x, dims)
  local shift = pn.where(peak:isfinite(), peak, 0)
  return reduced(((x - shift):exp():sum { dims = dims }:log() + shift):eval(), o)
end)

--- Each column less its mean. Taking the first row away first makes a constant column zero exactly.
---@param x table
---@return table
local function centred(x)
  x = floats(check.matrix(x, "x"))
  if x:size(1) > 0 then x = x - x:view({ 1, 1 }, {}) end
  return (x - x:mean { dims = 1 }):eval()
end

---@param x table
---@return table
local function gram(x) return x:transpose():matmul(common.is_complex(x) and x:conj() or x) end

define("cov", { "x: numbers", corrected = "boolean", out = true }, function(x, o)
  local products = gram(centred(x))
  return (products / math.max(x:size(1) - (o.corrected == false and 0 or 1), 0)):eval()
end)

-- The columns are normalised first, so that no product overflows.
define("cor", { "x: numbers", out = true }, function(x)
  x = centred(x)
  local norms = x:norm { dims = 1 }
  local r = gram((x / norms):eval())
  if not common.is_complex(r) then r = r:clamp(-1, 1) end
  local columns = pn.range(x:size(2))
  r = pn.where(columns:eq(columns:transpose()) & r:isfinite(), 1, r)
  return pn.where(norms:eq(0), 0 / 0, r):eval()
end)
