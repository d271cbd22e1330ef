-- Makes what the caller gave into floats, on the device that will reduce them.

local pn = ...

local data = {}

--- Up to this many elements cost less to fetch than a kernel does to compile.
data.FEW = 2048

-- A sparse array is read element by element, in a time that follows its shape.
local LARGEST_SPARSE = 1 << 28

---@param v number
---@return number
local function same(v) return v end

--- `astype` would do this too, but it makes a value, which may be stored.
---@type table<string, fun(v: any): number>
local TO_NUMBER = {
  bool = function(v) return v and 1 or 0 end,
  u64 = function(v) return v < 0 and v + 2 ^ 64 or v end,
}

---@param device string
---@return "f32"|"f64"
local function widest_float(device)
  if device == "cpu" then return "f64" end
  for _, entry in ipairs(pn.devices()) do
    if entry.id == device and not entry.fp64 then return "f32" end
  end
  return "f64"
end

---@param v any an array, or the table for one
---@return table array of scalars
function data.array(v)
  if type(v) == "table" and v[1] == nil and next(v) ~= nil then
    error "expected an array or a list of numbers; the data comes before the options"
  end
  local x = type(v) == "table" and pn.array(v, { device = "cpu" }) or v
  if not pn.isarray(x) then error("expected an array, got a " .. type(v)) end
  if type(x:dtype()) == "table" then error "tuples cannot be drawn; take a :field" end
  if string.find(x:dtype(), "^c") then
    error "complex numbers cannot be drawn; take their :real() or :abs()"
  end
  return x
end

--- The options of a call that computes floats from `x`.
---@param x table
---@param device? string for an array that lives nowhere
---@return { device: string, dtype: string, precision: string }
function data.place(x, device)
  local id = pn.mapped(x, same, { device = device or x:device() or pn.use() }):device()
  local float = widest_float(id)
  return { device = id, dtype = float, precision = float }
end

--- A source, so that nothing is stored however often it is read. A Lua table stays on the CPU.
---@param v any
---@param device? string
---@return table floats
function data.floats(v, device)
  local x = data.array(v)
  if pn.issparse(x) and #x > LARGEST_SPARSE then
    error "the sparse array is too large to read as dense; use spy, or draw its :nonzeros()"
  end
  local place = data.place(x, x == v and device or nil)
  if #x <= data.FEW then
    x = x:to "cpu"
    place = data.place(x)
  end
  return pn.mapped(x, TO_NUMBER[x:dtype()] or same, place)
end

---@param v number
---@return table
local function extent_of(v)
  if pn.isfinite(v) then return { low = v, high = v, lost = 0 } end
  return { low = math.huge, high = -math.huge, lost = 1 }
end

---@param a table
---@param b table
---@return table
local function join(a, b)
  return { low = math.min(a.low, b.low), high = math.max(a.high, b.high), lost = a.lost + b.lost }
end

--- The bounds of the finite elements, and how many others there are.
---@param x table floats
---@return { low: number, high: number, lost: integer }
function data.extent(x)
  if #x == 0 then return { low = math.huge, high = -math.huge, lost = 0 } end
  return pn.mapped(x, extent_of):reduce(join, { commutative = true })
end

return data
