-- The option `translate = false`: calls a function in plain Lua, for each element in linear order.
-- `real` is the type of the floats in its results, or "any"; it is nil for the body of a loop.
-- `lend` makes math.random draw what a kernel's element would, and with no index gives it back.
-- A fault in the results is returned, for the caller to raise. The function's errors pass through.

---@type Library, function, fun(index: integer?), integer[], string?
local lib, f, lend, shape, real = ...
local pn, results = lib.pn, lib.need "results"
local operands = table.pack(select(6, ...))

local NARROW = { f16 = true, bf16 = true, f32 = true, c64 = true }
local WIDE = { f64 = true, c128 = true }

local count, narrow, wide = 1, false, false
for _, size in ipairs(shape) do count = count * size end

local elements, device = {}, nil
for k = 1, operands.n do
  local x = operands[k]
  if pn.isarray(x) then
    elements[k], device = x:totable { flat = true }, device or x:device()
    narrow, wide = narrow or NARROW[x:dtype()] or false, wide or WIDE[x:dtype()] or false
  end
end
if real == "any" then real = narrow and not wide and "f32" or "f64" end

local list, arguments = {}, {}
local _ <close> = setmetatable({}, { __close = function() lend() end })
for i = 1, count do
  lend(i)
  for k = 1, operands.n do
    if elements[k] then arguments[k] = elements[k][i] else arguments[k] = operands[k] end
  end
  local result = results.gather(f(table.unpack(arguments, 1, operands.n)))
  if real then
    local fits, checked = pcall(results.check, result)
    if not fits then return checked end
    list[i] = checked
  end
end
if real then
  return select(2, pcall(function() return results.vector(list, real, device):reshape(shape) end))
end
