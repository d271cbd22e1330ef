-- Groups, sets and even bins.
--
-- Keys are matched by sorting them. But whole numbers that lie close together can index a table,
-- which takes one pass; and so can other numbers, by a hash, if few of them differ.

---@type Library
local lib = ...

local pn, define, refuse, check = lib.pn, lib.define, lib.refuse, lib.check
local common, lookup = lib.need "common", lib.need "lookup"

local SMALL_TABLE = 1 << 12 -- entries that are always worth having
local SAMPLE = 1 << 15 -- keys that tell whether few are distinct
local LARGEST_KEY = 1 << 53 -- so that keys are exact as floats, and nothing wraps

local OPERATORS = {
  ["+"] = "tabled", min = "tabled", max = "tabled", mean = "tabled", count = "tabled",
  ["*"] = "sorted", ["&"] = "sorted", ["|"] = "sorted", xor = "sorted", median = "sorted",
}

--- The least and the greatest of keys that can index a table of `room` entries, or nothing.
---@param keys table
---@param room integer
---@return integer? low
---@return integer? high
local function narrow_range(keys, room)
  local dtype = keys:dtype()
  local is_float = dtype == "f32" or dtype == "f64"
  if #keys == 0 or dtype == "u64" or not (is_float or common.is_integral(keys)) then return end
  local low, high = (dtype == "bool" and keys:astype "u8" or keys):extrema()
  if not (low > -LARGEST_KEY and high < LARGEST_KEY and high - low < room) then return end
  if is_float and (keys:floor():ne(keys) | lookup.is_negative_zero(keys)):any() then return end
  return math.tointeger(low), math.tointeger(high)
end

---@class Grouping
---@field keys table the distinct keys, sorted
---@field counts table
---@field reduce fun(rows: table, op: any): table gives a row for each key

--- The distinct elements and each one's index among them, if a sample shows that they are few.
--- Those that the sample missed are then few too.
---@param x table a vector of real numbers
---@return table? distinct
---@return table? places
local function few_distinct(x)
  if #x < 8 * SAMPLE then return end
  local distinct = x[pn.randint(SAMPLE, 1, #x, { seed = 0, device = x:device() })]:unique()
  if #distinct > SAMPLE // 2 then return end
  local places = lookup.places(x, distinct):eval()
  local missed = places:eq(0):findall()
  if #missed == 0 then return distinct, places end
  distinct = pn.cat { distinct, x[missed] }:unique()
  return distinct, lookup.places(x, distinct):eval()
end

---@param slots fun(): table each key's entry in the table, in the keys' order
---@param keys table the key of each entry, used or not
---@param o table
---@return Grouping
local function group_by_table(slots, keys, o)
  local size, device = #keys, "cpu"
  local counts = pn.full(size, 0, { device = device }):scatter(slots(), 1, "+")
  local used = counts:gt(0):findall()

  local function reduce(rows, op)
    local dtype = rows:view({ 1, 0 }, { 1, 1 }):reduce(op, { dims = 2, dtype = o.dtype }):dtype()
    local is_float = dtype == "f32" or dtype == "f64"
    local start = is_float and (op == "+" and -0.0 or op == "min" and math.huge or -math.huge)
    if o.dtype then rows = common.as(rows, dtype) end
    if not is_float then start = op == "+" and 0 or rows:reduce(op == "min" and "max" or "min") end
    -- A table's sums run in series, so they are kept in f64.
    local totals = pn.full({ size, rows:size(2) }, start,
      { dtype = is_float and op == "+" and "f64" or dtype, device = device })
    return common.as(totals:scatter(slots(), rows, op, { dims = 1 })[{ used, {} }], dtype)
  end

  return { keys = keys[used], counts = counts[used], reduce = reduce }
end

---@param keys table
---@param o table
---@return Grouping
local function group_by_sorting(keys, o)
  local order = keys:sortperm()
  local sorted = keys[order]:eval()
  local distinct, counts = pn.reduce_by_key(sorted, 1, "+")

  local function reduce(rows, op)
    local columns = rows:size(2)
    local runs = columns == 1 and sorted
      or pn.zip(sorted, pn.range(columns):transpose()):reshape { #rows }
    local _, totals = pn.reduce_by_key(runs, rows[{ order, {} }]:eval():reshape { #rows }, op,
      { dtype = o.dtype, precision = o.precision, capacity = o.capacity, fastmath = o.fastmath,
        translate = o.translate })
    return totals:reshape { #distinct, columns }
  end

  return { keys = distinct, counts = counts, reduce = reduce }
end

--- A sum that overflows is made again of smaller terms.
---@param grouping Grouping
---@param rows table
---@return table
local function means(grouping, rows)
  local mean = (grouping.reduce(rows, "+") / grouping.counts):eval()
  local fits = mean:isfinite()
  if fits:all() then return mean end
  return pn.where(fits, mean, grouping.reduce(rows * 2 ^ -64, "+") / grouping.counts * 2 ^ 64)
end

--- Sorting by value and then by key, both stably, puts each group in order, with any NaN last.
---@param keys table
---@param counts table
---@param rows table
---@return table
local function medians(keys, counts, rows)
  if #rows == 0 then return rows:reshape { #counts, rows:size(2) } end
  local by_value = rows:sortperm { dims = 1 }
  local by_key = keys[(by_value - 1) % #keys + 1]:sortperm { dims = 1 }
  local function at(ranks) return rows[by_value[by_key[{ ranks, {} }]]]:eval() end
  local ends = counts:cumsum()
  local low, high, last = at(ends - counts // 2), at(ends - (counts - 1) // 2), at(ends)
  return pn.where(last:isnan(), last, pn.where(low:eq(high), low, low * 0.5 + high * 0.5))
end

---@param op any
local function check_operator(op)
  if OPERATORS[op] or type(op) == "function" then return end
  refuse('op must be a function or one of "+", "*", "min", "max", "&", "|", "xor", "mean", '
    .. '"median" and "count", not %.40s', type(op) == "string" and "'" .. op .. "'" or type(op))
end

---@param keys table
---@param rows table?
---@param op any
---@param o table
---@return Grouping
local function group(keys, rows, op, o)
  local dtype = rows and rows:dtype()
  local is_plain = not rows
    or #rows > 0 and (dtype == "f32" or dtype == "f64" or common.is_integral(rows))
  -- On a GPU the table would be filled by atomic updates, in no set order.
  if OPERATORS[op] == "tabled" and is_plain and keys:device() == "cpu" then
    local columns = rows and rows:size(2) or 1
    local low, high = narrow_range(keys, #keys // 2 + SMALL_TABLE // columns)
    if low and high then
      local function slots() return common.as(keys, "i64") - (low - 1) end
      return group_by_table(slots, pn.range(low, high):astype(keys:dtype()), o)
    end
    local distinct, places
    if lookup.takes(keys) then distinct, places = few_distinct(keys) end
    if distinct and places then
      return group_by_table(function() return places end, distinct, o)
    end
  end
  return group_by_sorting(keys, o)
end

define("groupby",
  { "the keys: array", "the values?: array", "op", dtype = "any", precision = "string",
    capacity = "integer", fastmath = "boolean", translate = "boolean" },
  function(keys, values, op, o)
    keys = lib.place(check.vector(common.dense(keys), "the keys"), o.device or pn.use())
    check_operator(op)
    if values and (values:ndims() == 0 or values:size(1) ~= #keys) then
      refuse("there are %d keys, but the values have shape %s; each key needs a row", #keys,
        lib.spell(values:shape()))
    end
    if op == "count" then
      local grouping = group(keys, nil, op, o)
      return grouping.keys:eval(), grouping.counts:eval()
    end
    local shape, columns = check.array(values, "the values"):shape(), 1
    for d = 2, #shape do columns = columns * shape[d] end
    local rows = lib.place(common.dense(values), keys:device()):reshape { #keys, columns }
    if op == "mean" or op == "median" then
      rows = common.floats(check.numbers(rows, "the values"))
      if o.dtype then rows = common.floats(rows:astype(o.dtype)) end
      o.dtype = nil
    end
    local grouping = group(keys, rows, op, o)
    local results = op == "mean" and means(grouping, rows)
      or op == "median" and medians(keys, grouping.counts, common.real(rows, "the values"))
      or grouping.reduce(rows, op)
    shape[1] = #grouping.keys
    return grouping.keys:eval(), results:reshape(shape):copy()
  end)

--- The numbers of a Lua list are read as they would be beside `x` in a comparison.
---@param x table
---@param given any
---@param device string?
---@return table
local function read_set(x, given, device)
  local set = common.dense(common.listed(given, "the set", device))
  if pn.isarray(given) then return set end
  local rounds = set:dtype() == "f64" and x:dtype():find "^b?f%d+$"
  local wraps = set:dtype() == "i64" and x:dtype() == "u64"
  return (rounds or wraps) and common.as(set, x:dtype()) or set
end

define("isin", { "x: array", "the set", out = true }, function(x, set, o)
  x, set = common.dense(x), read_set(x, set, o.device)
  set = set:reshape { #set }
  if #set == 0 then return lib.place(x:eachindex(), x:device()):lt(0) end
  if common.is_integral(x) and x:dtype() ~= "u64" and common.is_integral(set) then
    local low, high = narrow_range(set, math.min(#x + #set, 1 << 26) * 4 + SMALL_TABLE)
    if low and high then
      -- It has a false entry at each end, for all that lies beyond.
      local members = pn.full(high - low + 3, false, { device = o.device })
      members[common.as(set, "i64") - (low - 2)] = true
      local slots = common.as(x, "i64"):clamp(low - 1, high + 1) - (low - 2)
      return lib.private.take(members, slots)
    end
  end
  if lookup.takes(x) and lookup.takes(set) then
    return lookup.places(x, lookup.exactly_as(set, x:dtype()):unique()):gt(0)
  end
  local sorted = set:unique()
  return sorted:searchsortedfirst(x):le(sorted:searchsortedlast(x))
end)

define("unique.inverse", { "x: array", counts = "boolean", inverse = "boolean" }, function(x, o)
  local distinct, counts = x:unique { counts = o.counts }
  x = common.dense(x)
  local places = lookup.takes(x) and lookup.places(x, distinct) or distinct:searchsortedfirst(x)
  if counts then return distinct, counts, places:eval() end
  return distinct, places:eval()
end)

--- The finite range of the elements, widened if it is a point.
---@param x table floats
---@return number low
---@return number high
local function data_range(x)
  local low, high = pn.where(x:isfinite(), x, 0 / 0):extrema { skipnan = true }
  if low ~= low then return 0.0, 1.0 end
  if low < high then return low, high end
  return low - 0.5, high + 0.5
end

define("histogram.even", { "x: numbers", "the number of bins: count", weights = "any" },
  function(x, n, o)
    if n == 0 then refuse "the number of bins must be at least 1" end
    x = common.floats(common.real(x, "x"))
    local low, high = data_range(x)
    local edges = pn.linspace(low, high, n + 1, { dtype = x:dtype(), device = "cpu" })
      :to(o.device or pn.use())
    return x:histogram(edges, { weights = o.weights }), edges
  end)
