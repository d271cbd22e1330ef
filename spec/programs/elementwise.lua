-- The reference's operators and maps.
local arrays = require "spec.programs.arrays"
local scalars = require "spec.programs.scalars"
local sparse = require "spec.programs.sparse"

local pn, meta, list, convert = arrays.pn, arrays.meta, arrays.list, scalars.convert

local function joint_shape(operands)
  local shape = {}
  for _, x in ipairs(operands) do
    for d, size in ipairs(pn.isarray(x) and x.sizes or {}) do
      if (shape[d] or 1) == 1 then shape[d] = size end
    end
  end
  return shape
end

local function live(operands, t, f)
  local shape = joint_shape(operands)
  local a, b, c = table.unpack(list(#operands, function(k) return arrays.stretched(operands[k], shape) end))
  return arrays.new(shape, t, c and function(i) return f(a(i), b(i), c(i)) end
    or b and function(i) return f(a(i), b(i)) end or function(i) return f(a(i)) end)
end

-- Gives the sparse operands and a zero of each operand, unless there is a dense one.
local function survey(operands, shape)
  local found, zeros, dense, stretches = {}, {}, false, false
  for k, x in ipairs(operands) do
    if not pn.isarray(x) then zeros[k] = x
    elseif #x.sizes == 0 then zeros[k] = x.get(1)
    else
      zeros[k], stretches = x.sparse and convert(0, x.type), stretches or not arrays.same_shape(x.sizes, shape)
      if x.sparse then found[#found + 1] = x else dense = true end
    end
  end
  assert(#found == 0 or not stretches)
  return #found > 0 and not dense and found, zeros
end

local function apply(operands, t, f, options)
  local x = live(operands, t, f)
  local found, zeros = survey(operands, x.sizes)
  if not found or options and options.out or type(t) == "table" or convert(f(table.unpack(zeros)), "bool") then
    return arrays.deliver(pn.copy(x), options)
  end
  return sparse.new(x.sizes, t, found[1].sparse, function(i)
    for _, s in ipairs(found) do
      if s.sparse.slots[i] then return true end
    end
  end, x.get)
end

local function type_beside(v, other, bitwise)
  if pn.isarray(v) then return v.type end
  if scalars.is_float(other.type) or bitwise and scalars.is_integer(other.type) then return other.type end
  return scalars.type_of(v)
end

local function promote(a, b, bitwise) return scalars.wider(type_beside(a, b, bitwise), type_beside(b, a, bitwise)) end

for event, name in pairs { add = "+", sub = "-", mul = "*", div = "/", idiv = "//", mod = "%" } do
  meta["__" .. event] = function(a, b)
    local t = promote(a, b)
    if not scalars.is_float(t) then t = name == "/" and "f64" or t == "bool" and "i64" or t end
    return apply({ a, b }, t, scalars.operator(name, t))
  end
end

for event, name in pairs { band = "&", bor = "|", bxor = "xor" } do
  meta["__" .. event] = function(a, b)
    local t = promote(a, b, true)
    assert(not scalars.is_float(t) and (pn.isarray(b) or scalars.fits(b, t)))
    return apply({ a, b }, t, scalars.operator(name, t))
  end
end

for event, sign in pairs { shl = 1, shr = -1 } do
  meta["__" .. event] = function(a, b)
    assert(scalars.is_integer(a.type) and scalars.is_integer(type_beside(b, a)))
    return apply({ a, b }, a.type, function(v, by) return scalars.shift(v, sign * by, a.type) end)
  end
end

for _, name in ipairs { "min", "max" } do
  pn[name] = function(a, b, options)
    local t = promote(a, b)
    assert(t ~= "bool")
    return apply({ a, b }, t, scalars.operator(name, t), options)
  end
end

for name, compare in pairs(scalars.COMPARISONS) do
  pn[name] = function(a, b, options)
    promote(a, b)
    if math.type(b) == "float" and a.type == "f32" then b = convert(b, "f32") end
    return apply({ a, b }, "bool", compare, options)
  end
end

local function unary(f)
  return function(x)
    assert(scalars.is_integer(x.type) or scalars.is_float(x.type))
    return apply({ x }, x.type, function(v) return convert(f(v), x.type) end)
  end
end

meta.__unm, pn.abs, pn.floor = unary(function(v) return -v end), unary(math.abs), unary(function(v) return v // 1 end)

function pn.where(mask, a, b, options)
  local t = promote(a, b)
  assert(mask.type == "bool" and t ~= "bool")
  return apply({ mask, a, b }, t, function(m, p, q)
    if m then return scalars.pick(p, t) end
    return scalars.pick(q, t)
  end, options)
end

function pn.astype(x, t)
  assert(type(x.type) == "string")
  local function get(i) return convert(x.get(i), t) end
  return x.sparse and sparse.refill(x, t, get) or arrays.value(x.sizes, t, get)
end

function pn.zip(a, b) return pn.copy(live({ a, b }, { a.type, b.type }, function(p, q) return { p, q } end)) end

local function sample(x)
  if not pn.isarray(x) then return x end
  if x.n > 0 then return x.get(1) end
  return convert(type(x.type) == "table" and { 1, 1, 1 } or 1, x.type)
end

local function one_result(first, ...)
  if ... == nil then return first end
  return { first, ... }
end

-- The functions of programs give one type whatever the elements, and are given floats as f64.
local function split(...)
  local operands = { ... }
  local options = type(operands[#operands]) == "table" and table.remove(operands) or nil
  local f = table.remove(operands)
  local function g(...) return one_result(f(...)) end
  return operands, scalars.type_of(g(table.unpack(list(#operands, function(k) return sample(operands[k]) end)))),
    g, options
end

function pn.map(...) return apply(split(...)) end
function pn.mapped(...) return live(split(...)) end

function pn.mapnz(s, ...)
  local x = pn.mapped(s, ...)
  assert(arrays.same_shape(x.sizes, s.sizes))
  return sparse.refill(s, x.type, x.get)
end

-- The bodies of programs write only element i, and read no other element of what they write.
function pn.foreachindex(x, f)
  assert(scalars.is_integer(x.type) or scalars.is_float(x.type))
  for i = 1, x.n do f(i) end
end
