-- Elementwise work. It is done on the parts, so it stays lazy and is fused as usual.

---@class mpi.Library
local lib = ...

local pn, link, spell = lib.pn, lib.link, lib.spell

--- What this rank needs of an operand, to go with its part of `d`. An ordinary array is taken to
--- be the same on every rank.
---@param v any
---@param d mpi.Array
---@return any
function lib.align(v, d)
  local last, n = #d.sizes, d.cuts[link.size]
  if lib.is_distributed(v) then
    if #v.sizes == last and v.sizes[last] == n then return lib.recut(v, d.cuts) end
    lib.refuse("shapes %s and %s are not split along the same dimension; :gather() the smaller",
      spell(d.sizes), spell(v.sizes))
  end
  if not pn.isarray(v) then return v end
  if v:ndims() > last or v:size(last) ~= 1 and v:size(last) ~= n then
    lib.refuse("shape %s does not broadcast to the distributed shape %s", spell(v:shape()),
      spell(d.sizes))
  end
  return v:size(last) == 1 and v or lib.own(v, d.cuts)
end

---@param target table
---@param value any
---@return table stored
local function prepare(target, value)
  local device = lib.home(target)
  if pn.isarray(value) then return value:copy { device = value:device() or device } end
  return pn.zeros({}, { dtype = target:dtype(), device = device }):fill(value)
end

--- No rank writes until all have their elements, so a call that raises changes nothing.
---@param target table
---@param value any
---@param spent table? a value to free first, lest the write copy what it reads
local function store(target, value, spent)
  local stored <close> = prepare(target, value)
  if spent then spent:free() end
  lib.check(link.agree(lib.call))
  target:assign(stored)
end

--- Gives a result, or writes it to `out` and gives that.
---@param result any
---@param out any
---@return any
function lib.deliver(result, out)
  if out == nil then return result end
  local split = lib.is_distributed(result)
  if split ~= lib.is_distributed(out) or not (split or pn.isarray(out)) then
    lib.refuse("out must be %s array, as the result is", split and "a distributed" or "an ordinary")
  end
  if split and spell(out.sizes) ~= spell(result.sizes) or not split and #out ~= #result then
    lib.refuse("out has shape %s, but the result has shape %s", spell(out:shape()),
      spell(result:shape()))
  end
  if split then
    store(out.part, lib.align(result, out), result)
  else
    store(out, result:reshape(out:shape()))
  end
  return out
end

--- Calls `f` on the parts of its arguments, which are cut as the first distributed one is.
---@param f function
---@return mpi.Array
local function apply(f, ...)
  local args, lead, out = table.pack(...), nil, nil
  for k = 1, args.n do
    local v = args[k]
    lead = lead or lib.is_distributed(v) and v
    if k == args.n and type(v) == "table" and not lib.is_distributed(v) then
      args[k] = lib.options(v)
      out = lib.take(args[k], "out")
    end
  end
  for k = 1, args.n do args[k] = lib.align(args[k], lead) end
  return lib.deliver(lib.wrap(f(table.unpack(args, 1, args.n)), lead.cuts), out)
end

local ELEMENTWISE = [[map zip copy lt le gt ge eq ne where min max clamp abs sign sqrt exp expm1 log
  log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh erf hypot floor ceil round isnan isinf
  isfinite trunc copysign fma popcount cbrt exp2 asinh acosh atanh erfc gamma lgamma]]

for name in string.gmatch(ELEMENTWISE, "%S+") do
  lib.method(name, function(...) return apply(pn[name], ...) end)
end

lib.method("astype", function(d, dtype, options) return apply(pn.astype, d, dtype, options) end)
lib.method("field", function(d, key) return lib.wrap(d.part:field(key), d.cuts) end)
lib.method("to", function(d, device) return lib.wrap(d.part:to(device), d.cuts) end)

lib.method("eval", function(d, options)
  d.part:eval(options)
  return d
end)

for _, name in ipairs { "assign", "fill" } do
  lib.method(name, function(d, v)
    store(d.part, lib.align(v, d))
    return d
  end)
end

local arrays = getmetatable(pn.range(0))

local OPERATORS = "add sub mul div idiv mod pow unm band bor bxor bnot shl shr lt le"

for name in string.gmatch(OPERATORS, "%S+") do
  local key = "__" .. name
  lib.metatable[key] = lib.collective(name, function(a, b) return apply(arrays[key], a, b) end)
end
