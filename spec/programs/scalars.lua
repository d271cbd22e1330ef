-- The reference's element types, and its arithmetic on one element. A type is a name, or for tuples
-- a list of names. u64 is left to types_spec.lua.
local scalars = {}

local BITS = { i8 = 8, i16 = 16, i32 = 32, i64 = 64, u8 = 8, u16 = 16, u32 = 32 }
local RANK = { bool = 0, i8 = 1, u8 = 2, i16 = 3, u16 = 4, i32 = 5, u32 = 6, i64 = 7, f32 = 8, f64 = 9 }
local LEAST, MOST = {}, {}
for t, bits in pairs(BITS) do
  LEAST[t] = t:find "^u" and 0 or -1 << bits - 1
  MOST[t] = LEAST[t] + (1 << bits) - 1
end

function scalars.is_integer(t) return BITS[t] ~= nil end
function scalars.is_float(t) return t == "f32" or t == "f64" end
function scalars.fits(v, t) return not BITS[t] or v == v // 1 and v >= LEAST[t] and v <= MOST[t] end

function scalars.type_of(v)
  if type(v) ~= "table" then return type(v) == "boolean" and "bool" or math.type(v) == "float" and "f64" or "i64" end
  local t = {}
  for k, field in ipairs(v) do t[k] = scalars.type_of(field) end
  return t
end

local function number(v) return v == true and 1 or v or 0 end

-- A long integer keeps a trace of its low bits, or it would be rounded twice.
local function single(v)
  if math.type(v) == "integer" and (v > 1 << 53 or v < -1 << 53) and v & 0x7ff ~= 0 then v = v & ~0x7ff | 0x800 end
  return (string.unpack("f", string.pack("f", v)))
end

local function saturate(v, t)
  if v ~= v then return 0 end
  return v <= LEAST[t] and LEAST[t] or v >= MOST[t] and MOST[t] or v < 0 and math.ceil(v) or math.floor(v)
end

function scalars.convert(v, t)
  if type(t) == "table" then
    local tuple = {}
    for k, field in ipairs(t) do tuple[k] = scalars.convert(v[k], field) end
    return tuple
  end
  v = number(v)
  if t == "f64" then return v * 1.0 elseif t == "f32" then return single(v) elseif t == "bool" then return v ~= 0 end
  if math.type(v) == "float" then return saturate(v, t) end
  return (v - LEAST[t] & MOST[t] - LEAST[t]) + LEAST[t]
end

local convert = scalars.convert

function scalars.wider(s, t) return RANK[s] > RANK[t] and s or t end

--- The order of sorts.
function scalars.before(a, b)
  if type(a) == "table" then
    for k = 1, #a do
      if scalars.before(a[k], b[k]) then return true elseif scalars.before(b[k], a[k]) then return false end
    end
    return false
  end
  a, b = number(a), number(b)
  return a < b or a == a and b ~= b or a == 0 and b == 0 and 1 / a < 1 / b
end

local function least(a, b) return (b ~= b or a == a and scalars.before(b, a)) and b or a end
local function greatest(a, b) return scalars.before(a, b) and b or a end

local ARITHMETIC = {
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end,
  ["/"] = function(a, b) return a / b end,
  ["//"] = function(a, b, t) return t == "f32" and single(a / b) // 1 or a // b end,
  ["%"] = function(a, b) return a % b end,
  ["&"] = function(a, b) return a & b end,
  ["|"] = function(a, b) return a | b end,
  ["xor"] = function(a, b) return a ~ b end,
  ["min"] = least,
  ["max"] = greatest,
}

--- An element that is only picked or moved must not wrap.
function scalars.pick(v, t)
  assert(math.type(v) ~= "integer" or scalars.fits(v, t))
  return convert(v, t)
end

--- The operator `name` on two elements. They are first converted to the type of the result, unless it
--- picks one of two integers.
function scalars.operator(name, t)
  local f = ARITHMETIC[name]
  if BITS[t] and (name == "min" or name == "max") then
    return function(a, b) return scalars.pick(f(number(a), number(b)), t) end
  end
  return function(a, b) return convert(f(number(convert(a, t)), number(convert(b, t)), t), t) end
end

function scalars.shift(v, left, t) return convert((v & MOST[t] - LEAST[t]) << left, t) end

scalars.COMPARISONS = {
  lt = function(a, b) return number(a) < number(b) end,
  le = function(a, b) return number(a) <= number(b) end,
  gt = function(a, b) return number(a) > number(b) end,
  ge = function(a, b) return number(a) >= number(b) end,
  eq = function(a, b) return number(a) == number(b) end,
  ne = function(a, b) return number(a) ~= number(b) end,
}

return scalars
