-- Comparing whole arrays within a tolerance.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse
local common = lib.need "common"

-- The square root of each type's epsilon.
local TOLERANCES = {
  bf16 = 2 ^ -3.5, f16 = 2 ^ -5, f32 = 2 ^ -11.5, f64 = 2 ^ -26, c64 = 2 ^ -11.5, c128 = 2 ^ -26,
}

--- A Lua number, real or complex, counts as a 0-d array.
---@param v any
---@param what string
---@param device string?
---@return table
local function comparand(v, what, device)
  if pn.isarray(v) or not pcall(pn.eq, v, v) then return lib.check.array(v, what) end
  return pn.full({}, v, { device = device })
end

--- Integers are subtracted as integers, so that neighbours past 2^53 still differ.
---@param a table
---@param b table
---@return table distance
---@return table size the larger magnitude
local function measure(a, b)
  if common.is_integral(a) and common.is_integral(b) then
    local gap = a:astype "u64" - b:astype "u64"
    return pn.where(a:lt(b), -gap, gap), pn.max(a:astype "f64":abs(), b:astype "f64":abs())
  end
  local dtype = common.promoted(a, b)
  a, b = common.floats(common.as(a, dtype)), common.floats(common.as(b, dtype))
  return (a - b):abs(), pn.max(a:abs(), b:abs())
end

---@param a table
---@param b table
---@param o table
---@return boolean
local function are_close(a, b, o)
  local left, right = a:dtype(), b:dtype()
  if type(left) ~= type(right) then return false end
  if type(left) == "table" and type(right) == "table" then
    for key in pairs(right) do
      if not left[key] then return false end
    end
    for key in pairs(left) do
      if not (right[key] and are_close(a:field(key), b:field(key), o)) then return false end
    end
    return true
  end
  local rtol = o.rtol or o.atol and 0 or math.max(TOLERANCES[left] or 0, TOLERANCES[right] or 0)
  local distance, size = measure(a, b)
  return (a:eq(b) | size:isfinite() & distance:le(size * rtol + (o.atol or 0))):all()
end

--- The elements of two sparse arrays wherever either has an entry. Elsewhere they agree.
---@param a table
---@param b table
---@return table
---@return table
local function entries_of(a, b)
  local either = a:ne(0) | b:ne(0)
  local function pick(x) return pn.where(either, x, 0):nonzeros() end
  return pick(a), pick(b)
end

define("isapprox", { "a", "b", rtol = "number", atol = "number" }, function(a, b, o)
  a, b = comparand(a, "a", o.device), comparand(b, "b", o.device)
  for _, name in ipairs { "rtol", "atol" } do
    local v = o[name] or 0
    if v < 0 or v ~= v then refuse("%s must not be negative or NaN", name) end
  end
  if lib.spell(a:shape()) ~= lib.spell(b:shape()) then return false end
  if pn.issparse(a) and pn.issparse(b) then a, b = entries_of(a, b) end
  return are_close(common.dense(a), common.dense(b), o)
end)
