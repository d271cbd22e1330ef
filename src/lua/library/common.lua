-- What several files of the library need. They get it by `lib.need "common"`.

---@type Library
local lib = ...

local pn, refuse = lib.pn, lib.refuse

local common = {}

common.MAX_ELEMENTS = 1 << 62

-- The type that each kind of number is computed in. Any other is an integer or `bool`.
local FLOATS = { f16 = "f32", bf16 = "f32", f32 = "f32", f64 = "f64", c64 = "c64", c128 = "c128" }

--- Whether the elements are integers or booleans.
---@param x table
---@return boolean
function common.is_integral(x)
  local dtype = x:dtype()
  return type(dtype) == "string" and not FLOATS[dtype]
end

---@param x table
---@return boolean
function common.is_complex(x) return x:dtype() == "c64" or x:dtype() == "c128" end

--- Checks for an array of real numbers.
---@param x any
---@param what string
---@return table
function common.real(x, what)
  if common.is_complex(lib.check.numbers(x, what)) then
    refuse("%s must be real, not complex; take its real part or its abs", what)
  end
  return x
end

---@param x table
---@return table # an array that has views
function common.dense(x) return pn.issparse(x) and x:todense() or x end

---@param x table
---@param dtype string
---@return table
function common.as(x, dtype) return x:dtype() == dtype and x or x:astype(dtype) end

--- A dense array in the type to compute with: integers as f64, and 16-bit floats as f32.
---@param x table
---@return table
function common.floats(x) return common.as(common.dense(x), FLOATS[x:dtype()] or "f64") end

--- The type that arithmetic on these arrays gives.
---@param a table
---@param b table
---@return string
function common.promoted(a, b)
  return (pn.range(0):astype(a:dtype()) + pn.range(0):astype(b:dtype())):dtype()
end

--- The widest float type of a device.
---@param device string?
---@return string
function common.widest_float(device)
  device = device or pn.use()
  for _, each in ipairs(device == "cpu" and {} or pn.devices()) do
    if each.id == device and not each.fp64 then return "f32" end
  end
  return "f64"
end

--- An array as it is, or a Lua list as one.
---@param v any
---@param what string
---@param device string?
---@return table
function common.listed(v, what, device)
  if type(v) ~= "table" or getmetatable(v) then return lib.check.array(v, what) end
  return pn.array(v, { device = device })
end

--- Option `dims` for a call that works along one of the array's own dimensions.
---@param x table
---@param d integer?
---@return integer
function common.dimension(x, d)
  d = d or 1
  if d > x:ndims() then
    refuse("dims is %d, but shape %s has no such dimension", d, lib.spell(x:shape()))
  end
  return d
end

--- `x` by a slice or an index vector in one dimension, and whole in the others.
---@param x table
---@param d integer
---@param key table
---@return table
function common.along(x, d, key)
  local keys = {}
  for k = 1, x:ndims() do keys[k] = k == d and key or {} end
  return x[keys]
end

--- A vector, reshaped to lie along a dimension.
---@param v table
---@param d integer
---@return table
function common.lay(v, d)
  local shape = {}
  for k = 1, d do shape[k] = k == d and #v or 1 end
  return v:reshape(shape)
end

--- 1, 1, 2, 3, 3, 3 for the counts 2, 1, 3, which are i64 and not negative.
---@param counts table
---@return table owners
---@return table ends where each count's run ends
function common.expand(counts)
  if counts:sum { dtype = "f32" } > common.MAX_ELEMENTS then
    refuse "the result is too large: an array has at most 2^62 elements"
  end
  local ends = counts:cumsum()
  return ends:searchsortedfirst(pn.range(#ends > 0 and ends[#ends] or 0)), ends
end

return common
