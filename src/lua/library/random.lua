-- Random orders and draws. Each takes one array from the stream, or from its seed.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse
local common, lookup = lib.need "common", lib.need "lookup"

--- The order of random 64-bit keys, which is the same on every device.
---@param n integer
---@param o table
---@return table
local function permutation(n, o)
  return pn.randint(n, math.mininteger, math.maxinteger, { seed = o.seed, device = o.device })
    :sortperm()
end

define("randperm", { "n: count", seed = "integer", out = true }, permutation)

define("shuffle", { "x: array", dims = "dimension", seed = "integer", out = true }, function(x, o)
  local d = common.dimension(x, o.dims)
  return common.along(common.dense(x), d, permutation(x:size(d), o))
end)

-- Only the positive weights are summed, so no rounding can give a chance to one of zero. Nor may
-- the rounding of a parallel sum make it fall.
define("sample", { "weights", "n: count", seed = "integer", out = true }, function(weights, n, o)
  weights = common.real(common.listed(weights, "the weights", o.device), "the weights")
  weights = lib.check.vector(common.dense(weights), "the weights")
  if not (weights:ge(0) & weights:isfinite()):all() then
    refuse "the weights must be finite and not negative"
  end
  local possible = weights:gt(0):findall()
  if #possible == 0 then refuse "the weights must not all be zero, or be empty" end
  local dtype = common.widest_float(o.device)
  weights = common.as(weights[possible], dtype)
  local ends = (weights / weights:maximum { dims = 1 }):cumsum():accumulate "max"
  local draws = pn.rand(n, { seed = o.seed, dtype = dtype, device = o.device }) * ends:view(-1)
  return lib.private.take(possible, lookup.intervals(draws, ends):min(#possible)):eval()
end)
