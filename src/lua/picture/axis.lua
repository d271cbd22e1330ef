-- An axis: its limits, where a value falls on it, and its ticks.

local _, need = ...

local abs, floor, format, max = math.abs, math.floor, string.format, math.max

---@class Axis
---@field low number on a logarithmic axis, the limits are logarithms
---@field high number
---@field log? boolean
---@field whole? boolean ticks fall on integers
---@field backward? boolean it runs downward, or to the left
---@field dates? boolean
---@field names? string[] of the integers from 1, which all get a tick

---@class Tick
---@field at number from 0 to 1, from the left or the top
---@field label string

local axis = {}

local LARGEST, SMALLEST = 0x1.fffffffffffffp1023, 1e-300

-- A value far outside the limits is brought this near, in lengths of the axis.
local FAR = 1e4

--- The axis for finite values from `low` to `high`. There may be none, or they may all be equal.
---@param low number
---@param high number
---@param margin number the share of the length to add at each end
---@return Axis
function axis.around(low, high, margin)
  if low > high then return { low = 0, high = 1 } end
  local size, room = max(abs(low + 0.0), abs(high + 0.0)), 2 * margin * (high / 2 - low / 2)
  if high / 2 - low / 2 <= max(size * 1e-15, SMALLEST) then
    room = size > 100 * SMALLEST and size / 10 or 1
  end
  return { low = max(low - room, -LARGEST), high = math.min(high + room, LARGEST) }
end

--- The axis of the indices 1 to n, each a cell wide.
---@param n integer
---@param backward? boolean
---@return Axis
function axis.of_indices(n, backward)
  return { low = 0.5, high = max(n, 1) + 0.5, whole = true, backward = backward }
end

--- The axis from one number, at the left or the bottom, to another.
---@param from number
---@param to number
---@return Axis
function axis.between(from, to)
  return { low = math.min(from, to) + 0.0, high = max(from, to) + 0.0, backward = from > to }
end

--- Gives the function from a value to its distance from the low end, or from the high end if
--- `backward`. It is fit for a kernel. Halves keep the widest axis from overflowing.
---@param a Axis
---@param length number
---@param backward? boolean
---@return fun(v: number): number which is NaN for all that is not finite
function axis.ruler(a, length, backward)
  local from, to = a.low / 2, a.high / 2
  if backward then from, to = to, from end
  local span = to ~= from and to - from or SMALLEST
  return function(v)
    local share = (v / 2 - from) / span
    if share > FAR then share = FAR elseif share < -FAR then share = -FAR end
    return share * length + (v - v)
  end
end

---@param v number
---@return integer
local function exponent(v) return floor(math.log(v, 10) + 1e-9) end

---@param v number
---@param digits integer after the point
---@return string
local function scientific(v, digits)
  local mantissa, power = string.match(format("%." .. digits .. "e", v), "^(.*)e(.*)$")
  return format("%se%d", string.match(mantissa, "^(%-?%d.-)%p?0*$"), tonumber(power))
end

--- All labels of an axis have one form, with the digits that tell them apart.
---@param v number
---@param step number
---@param size number of the largest
---@return string
local function label(v, step, size)
  if v == 0 then return "0" end
  if size >= 1e15 or size < 1e-3 or step >= 1e5 then
    return scientific(v, max(exponent(abs(v)) - exponent(step), 0))
  end
  return format("%." .. max(-exponent(step), 0) .. "f", v)
end

--- The least of 1, 2 or 5 times a power of ten that is at least `least`.
---@param least number
---@return number
local function round_step(least)
  local power = 10.0 ^ exponent(least)
  for _, factor in ipairs { 1, 2, 5 } do
    if factor * power >= least * (1 - 1e-9) then return factor * power end
  end
  return 10 * power
end

---@param low number
---@param high number
---@param step number
---@param slack number the share of a step by which one may be outside
---@return number[]
local function multiples(low, high, step, slack)
  local values, first = {}, -(-(low / step - slack) // 1)
  for k = 0, (high / step + slack) // 1 - first do values[#values + 1] = (first + k) * step end
  return values
end

--- About `most` round values, or more if that would leave fewer than two.
---@param low number
---@param high number
---@param most integer
---@param whole? boolean
---@return number[] values
---@return number step
local function round_values(low, high, most, whole)
  local values, step
  for count = most, most + 4 do
    local least = max((high / 2 - low / 2) / count * 2, abs(high) * 1e-15, SMALLEST)
    step = round_step(math.min(whole and max(least, 1) or least, 1e308))
    values = multiples(low, high, step, whole and 1e-9 or 1e-3)
    if #values >= 2 then break end
  end
  return values, step
end

---@param a Axis
---@param most integer
---@return number[] values
---@return string[] labels
local function linear_marks(a, most)
  local values, step = round_values(a.low, a.high, most, a.whole)
  local labels, size = {}, max(abs(a.low), abs(a.high))
  if a.whole and step >= 5 and a.low > 0 and a.low <= 1 then table.insert(values, 1, 1) end
  for k, v in ipairs(values) do
    labels[k] = v == 1 and a.whole and "1" or label(v, step, size)
  end
  return values, labels
end

--- 1, 2 and 5 times the powers of ten.
---@param a Axis
---@return number[] values
---@return string[] labels
local function fine_log_marks(a)
  local values, labels = {}, {}
  for power = floor(a.low), floor(a.high) do
    for _, factor in ipairs { 1, 2, 5 } do
      values[#values + 1] = power + math.log(factor, 10)
      labels[#values] = format("%g", factor * 10 ^ power)
    end
  end
  return values, labels
end

--- Powers of ten, unless the axis is too short to hold two, or has room for more.
---@param a Axis
---@param most integer
---@return number[] values
---@return string[] labels
local function log_marks(a, most)
  local decades = a.high - a.low
  if decades >= 1 and 3 * decades <= most and a.low >= -3 and a.high <= 4 then
    return fine_log_marks(a)
  end
  local powers, labels = round_values(a.low, a.high, most, true), {}
  if #powers < 2 then
    powers, labels = linear_marks({ low = 10 ^ a.low, high = math.min(10 ^ a.high, LARGEST) }, most)
    for k, v in ipairs(powers) do powers[k] = math.log(v, 10) end
    return powers, labels
  end
  local plain = powers[1] >= -3 and powers[#powers] <= 4
  for k, power in ipairs(powers) do
    labels[k] = (plain or power == 0) and format("%g", 10 ^ power) or format("1e%.0f", power)
  end
  return powers, labels
end

---@param a Axis
---@return number[] values
---@return string[] labels
local function named_marks(a) return multiples(1, #a.names, 1, 0), a.names end

---@param a Axis
---@param most integer
---@return number[] values
---@return string[] labels
local function date_marks(a, most)
  local values, labels = need("dates").marks(a, most)
  if values and labels then return values, labels end
  return linear_marks(a, most)
end

---@param a Axis
---@param most integer
---@param backward? boolean
---@return Tick[]
local function ticks(a, most, backward)
  local marks = a.names and named_marks or a.log and log_marks or a.dates and date_marks
    or linear_marks
  local values, labels = marks(a, max(most, 1))
  local ruler, list = axis.ruler(a, 1, backward), {}
  for k, v in ipairs(values) do
    local at = ruler(v)
    if at > -0.01 and at < 1.01 then
      list[#list + 1] = { at = math.min(max(at, 0), 1), label = labels[k] }
    end
  end
  return list
end

---@param a Axis
---@param most integer
---@return Tick[]
function axis.upright_ticks(a, most) return ticks(a, most, not a.backward) end

---@param list Tick[]
---@param measure fun(text: string): number
---@return number
function axis.widest(list, measure)
  local width = 0
  for _, tick in ipairs(list) do width = max(width, measure(tick.label)) end
  return width
end

--- As many ticks as leave `gap` between their labels.
---@param a Axis
---@param length number
---@param gap number
---@param measure fun(text: string): number
---@return Tick[]
function axis.level_ticks(a, length, gap, measure)
  local list = {}
  for most = 10, 1, -1 do
    list = ticks(a, most, a.backward)
    table.sort(list, function(left, right) return left.at < right.at end)
    if #list < 2 or (list[2].at - list[1].at) * length >= axis.widest(list, measure) + gap then
      return list
    end
  end
  return { list[#list] }
end

--- The size of a matrix's picture within a width and height. Its cells are square, unless that
--- would leave a sliver.
---@param grid integer[]
---@param width number
---@param height number
---@return number width
---@return number height
function axis.fit(grid, width, height)
  local ratio = math.min(max(max(grid[2], 1) / max(grid[1], 1), 1 / 4), 8)
  return math.min(width, height * ratio), math.min(height, width / ratio)
end

return axis
