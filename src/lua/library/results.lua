-- Arrays of what a function has returned in plain Lua, under the option `translate = false`.

---@type Library
local lib = ...

local pn = lib.pn

local results = {}

local COMPLEX = getmetatable(pn.complex(0, 0))

--- Several values make a tuple.
---@return any
function results.gather(...) return select("#", ...) > 1 and { ... } or (...) end

---@generic T
---@param v T
---@return T
function results.check(v)
  if type(v) ~= "boolean" and type(v) ~= "number" and type(v) ~= "table" then
    lib.refuse("the function returned %s; return numbers, booleans, or a table of them", type(v))
  end
  return v
end

--- The type that holds `v`, and all that `dtype` does.
---@param v any
---@param dtype string|table|nil
---@param real string
---@return string|table
local function covering(v, dtype, real)
  if type(results.check(v)) == "boolean" then return "bool" end
  if type(v) == "number" then
    if dtype == "c64" or dtype == "c128" then return dtype end
    return (math.type(v) == "float" or dtype == real) and real or "i64"
  end
  if getmetatable(v) == COMPLEX then return real == "f32" and "c64" or "c128" end
  local fields = type(dtype) == "table" and dtype or {}
  for key, item in next, v do fields[key] = covering(item, fields[key], real) end
  return fields
end

---@param list any[] of checked results
---@param real string the type of its floats
---@param device string?
---@return table
function results.vector(list, real, device)
  local dtype
  for i = 1, #list do dtype = covering(list[i], dtype, real) end
  return pn.array(list, { dtype = dtype or real, device = device })
end

return results
