-- Larger arrays made of the elements of others.

---@type Library
local lib = ...

local pn, define, refuse, check = lib.pn, lib.define, lib.refuse, lib.check
local common, extend = lib.need "common", lib.private.extend

local NO_MARGINS = { 0, 0, 0, 0, 0, 0, 0, 0 }
-- The least number that each rounds to infinity.
local LIMITS = { f16 = 65520, bf16 = 2.0 ^ 128 - 2.0 ^ 119, f32 = 2.0 ^ 128 - 2.0 ^ 103 }

--- Lua's integers wrap, so a size is checked as a float.
---@param size number
local function check_size(size)
  if size > common.MAX_ELEMENTS then
    refuse "the result is too large: an array has at most 2^62 elements"
  end
end

define("stack", { "the arrays: list", dims = "dimension", out = true }, function(list, o)
  if #list == 0 then refuse "needs at least one array" end
  local parts, first = {}, pn.isarray(list[1]) and list[1]:shape() or {}
  local d = o.dims or #first + 1
  if d > #first + 1 then
    refuse("dims is %d, but the result has only %d dimensions", d, #first + 1)
  end
  local shape = { table.unpack(first) }
  table.insert(shape, d, 1)
  check.sizes(shape, "the result's shape")
  for k, part in ipairs(list) do
    local is_array = pn.isarray(part)
    if not is_array and type(part) ~= "number" and type(part) ~= "boolean" then
      check.array(part, ("entry %d"):format(k))
    end
    local own = is_array and part:shape() or {}
    if lib.spell(own) ~= lib.spell(first) then
      refuse("the arrays must have one shape, not %s and %s", lib.spell(first), lib.spell(own))
    end
    parts[k] = is_array and common.dense(part):reshape(shape) or part
  end
  return pn.cat(parts, { dims = d, device = o.device })
end)

define("tile", { "x: array", "the counts: sizes", out = true }, function(x, counts)
  local shape = x:shape()
  if #counts > #shape then
    for d = #shape + 1, #counts do shape[d] = 1 end
    x = common.dense(x):reshape(shape)
  end
  for d, count in ipairs(counts) do
    check_size(shape[d] * (count + 0.0))
    shape[d] = shape[d] * count
  end
  return extend(x, "wrap", shape, NO_MARGINS)
end)

---@param x table
---@param counts table
---@param d integer
---@return table
local function repeat_each(x, counts, d)
  counts = common.dense(check.vector(counts, "the counts"))
  if #counts ~= x:size(d) then
    refuse("there are %d counts, but dimension %d has size %d", #counts, d, x:size(d))
  end
  if #counts > 0 and not common.is_integral(counts) then
    refuse("the counts must be integers, not %s; convert them with astype",
      lib.spell(counts:dtype()))
  end
  counts = common.as(counts, "i64")
  if counts:lt(0):any() then refuse "the counts must not be negative" end
  return common.along(common.dense(x), d, (common.expand(counts)))
end

define("repeated", { "x: array", "n", dims = "dimension", out = true }, function(x, n, o)
  local d, shape = common.dimension(x, o.dims), x:shape()
  if type(n) ~= "number" then return repeat_each(x, common.listed(n, "n", o.device), d) end
  n = check.count(n, "n")
  check_size(shape[d] * (n + 0.0))
  shape[d] = shape[d] * n
  return extend(x, "stretch", shape, NO_MARGINS)
end)

---@param width any
---@return integer before
---@return integer after
local function read_width(width)
  if type(width) ~= "table" then width = { width, width } end
  if #check.list(width, "a width") ~= 2 then
    refuse "a width must be an integer or {before, after}"
  end
  return check.count(width[1], "a width"), check.count(width[2], "a width")
end

---@param x table
---@param value any
local function check_filler(x, value)
  if pn.isarray(value) then refuse "value must be one element, not an array" end
  local size = type(value) == "number" and math.abs(value + 0.0) or 0
  if size >= (LIMITS[x:dtype()] or math.huge) and size < math.huge then
    refuse("%.14g does not fit an array of %s; use a wider dtype", value, x:dtype())
  end
end

define("pad", { "x: array", "the widths", mode = { "constant", "edge", "reflect", "wrap" },
  value = "any", out = true }, function(x, widths, o)
  local shape, before = x:shape(), {}
  local each = type(widths) == "table"
  if not each then read_width(widths) end
  if each and #check.list(widths, "the widths") ~= #shape then
    refuse("shape %s takes one width for each dimension, but there are %d%s", lib.spell(shape),
      #widths, #shape == 1 and "; for the two sides, write {{before, after}}" or "")
  end
  if o.value ~= nil and o.mode ~= "constant" then
    refuse 'value goes only with mode = "constant"'
  end
  check_filler(x, o.value)
  for d = 1, #shape do
    local low, high = read_width(each and widths[d] or widths)
    check_size(shape[d] + 0.0 + low + high)
    before[d], shape[d] = low, shape[d] + low + high
  end
  return extend(x, o.mode, shape, before, o.value)
end)
