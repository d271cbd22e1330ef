-- The chart of pn.plot.

local pn, need = ...

local axis, data, marks, named = need "axis", need "data", need "marks", need "named"
local format, max, min = string.format, math.max, math.min

---@class Plotted: Series
---@field x table
---@field y table
---@field low? table the ends of its error bars, which are -math.huge if a logarithm has none
---@field high? table

local MOST_SERIES = 20
local DAY = 86400
local MARGIN = 0.04
local LEAST_LOGARITHM = -400.0 -- below that of any float
local BAR_SHARE = 0.8 -- of the least distance between two x

---@param count integer
local function check_count(count)
  if count <= MOST_SERIES then return end
  error(format("%d series are more than %d; each column of a matrix is one, so :transpose() it, "
    .. "or use imshow", count, MOST_SERIES))
end

--- A matrix of one row is a vector too.
---@param x table
---@return table[] vectors
local function columns_of(x)
  if x:ndims() > 2 then
    error(format("expected a vector or a matrix, not shape %s", table.concat(x:shape(), "x")))
  end
  if x:size(1) == 1 or x:size(2) == 1 then return { x:reshape(#x) } end
  check_count(x:size(2))
  local columns = {}
  for j = 1, x:size(2) do columns[j] = x:view({}, j) end
  return columns
end

---@param v any an array, a list of numbers, or a list of those
---@param device? string
---@return table[] vectors
local function vectors_of(v, device)
  local several = type(v) == "table" and (type(v[1]) == "table" or type(v[1]) == "userdata")
  local vectors = {}
  for _, item in ipairs(several and v or { v }) do
    for _, column in ipairs(columns_of(data.floats(item, device))) do
      vectors[#vectors + 1] = column
    end
    check_count(max(#vectors, several and #v or 0))
  end
  return vectors
end

--- Ranges go wherever the other data lives.
---@param values any[]
---@return string?
local function device_among(values)
  for _, v in ipairs(values) do
    local device = pn.isarray(v) and v:device()
      or type(v) == "table" and pn.isarray(v[1]) and device_among(v)
    if device then return device end
  end
end

---@generic T
---@param list T[]
---@param k integer
---@param count integer
---@param what string
---@return T
local function one_for(list, k, count, what)
  if #list ~= 1 and #list ~= count then
    error(format("%s has %d entries for %d series; give one, or one for each", what, #list, count))
  end
  return list[k] or list[1]
end

---@param x table
---@param y table
---@param log? string
---@return table x
---@return table y
local function pair(x, y, log)
  if #x ~= #y then error(format("x has %d values, but y has %d", #x, #y)) end
  if x:device() ~= y:device() then x = x:astype(y:dtype()):to(y:device()) end
  if log == "x" or log == "xy" then x = pn.mapped(x, pn.log10) end
  if log == "y" or log == "xy" then y = pn.mapped(y, pn.log10) end
  return x, y
end

---@param series Plotted
---@param y table before any logarithm
---@param errors table|number
---@param log boolean
local function add_errors(series, y, errors, log)
  if math.type(errors) then errors = data.floats(pn.full(1, errors):broadcast(#y), y:device()) end
  if #errors ~= #y then
    error(format("option 'errors' has %d values, but y has %d", #errors, #y))
  end
  if errors:device() ~= y:device() then errors = errors:astype(y:dtype()):to(y:device()) end
  if data.extent(errors).low < 0 then error "option 'errors' must not be negative" end
  local function reach(sign)
    return pn.mapped(y, errors, function(v, e)
      local at = v + sign * e + (v - v) + (e - e)
      if not log then return at end
      if v <= 0 then return 0 / 0 end
      return at <= 0 and -math.huge or pn.log10(at)
    end)
  end
  series.low, series.high = reach(-1), reach(1)
end

---@param arguments any[]
---@param options PictureOptions
---@return Plotted[]
local function gather(arguments, options)
  local device = options.device or device_among(arguments)
  local ys = vectors_of(arguments[#arguments], device)
  local xs = arguments[2] and vectors_of(arguments[1], device)
  local errors = options.errors
  errors = math.type(errors or false) and { errors } or errors and vectors_of(errors, device)
  local names, list = options.legend or {}, {}
  if options.legend and #names ~= #ys then
    error(format("option 'legend' has %d names for %d series", #names, #ys))
  end
  for k, y in ipairs(ys) do
    local x = xs and one_for(xs, k, #ys, "x") or data.floats(pn.range(#y), y:device())
    local series = { kind = one_for(options.kind or { "line" }, k, #ys, "option 'kind'") }
    series.x, series.y = pair(x, y, options.log)
    if errors then
      local log = options.log == "y" or options.log == "xy"
      add_errors(series, y, one_for(errors, k, #ys, "option 'errors'"), log)
    end
    series.name = names[k] or #ys > 1 and tostring(k) or nil
    list[k] = series
  end
  return list
end

---@param a number
---@param b number
---@return number a or NaN, unless `b` is finite
local function if_finite(a, b) return a + (b - b) end

--- The bounds of one coordinate, over the points that can be drawn.
---@param list Plotted[]
---@param this "x"|"y"|"low"|"high"
---@param other "x"|"y"
---@param keep fun(a: number, b: number): number
---@return { low: number, high: number, lost: integer }
local function extent(list, this, other, keep)
  local all = { low = math.huge, high = -math.huge, lost = 0 }
  for _, series in ipairs(list) do
    if series[this] then
      local one = data.extent(pn.mapped(series[this], series[other], keep))
      all.low, all.high = min(all.low, one.low), max(all.high, one.high)
      all.lost = all.lost + one.lost
    end
  end
  return all
end

--- The least distance between the places of bars, and how many series have bars.
---@param list Plotted[]
---@return number spacing which is 0 if they are too many to be told apart
---@return integer count
local function bar_spacing(list)
  local spacing, count = math.huge, 0
  for _, series in ipairs(list) do
    if series.kind == "bars" then
      count = count + 1
      if #series.x > data.FEW then spacing = 0 end
      local xs = spacing > 0 and series.x:sort():totable() or {}
      for k = 2, #xs do
        if xs[k] > xs[k - 1] then spacing = min(spacing, xs[k] - xs[k - 1]) end
      end
    end
  end
  return count == 0 and 0 or spacing < math.huge and spacing or 1, count
end

---@param limits number[]
---@param log boolean
---@return Axis
local function given_axis(limits, log)
  if not log then return { low = limits[1] + 0.0, high = limits[2] + 0.0 } end
  if limits[1] <= 0 then error "the limits of a logarithmic axis must be positive" end
  return { low = math.log(limits[1], 10), high = math.log(limits[2], 10), log = true }
end

---@param list Plotted[]
---@param options PictureOptions
---@param spacing number
---@return Axis
---@return integer lost
local function x_axis(list, options, spacing)
  local log, margin = options.log == "x" or options.log == "xy", 0
  local found = extent(list, "x", "y", if_finite)
  if options.xlim then return given_axis(options.xlim, log), found.lost end
  for _, series in ipairs(list) do
    if series.kind ~= "line" or series.low then margin = MARGIN / 2 end
  end
  local a = axis.around(found.low, found.high, margin)
  if options.dates and found.low == found.high then spacing = DAY end
  if spacing > 0 then a = axis.around(found.low - spacing / 2, found.high + spacing / 2, margin) end
  a.log = log
  return a, found.lost
end

--- It fits the part of the data that `xlim` leaves. Bars stand on zero; named ones do so even if it
--- is a logarithm, so that ratios point away from 1.
---@param list Plotted[]
---@param options PictureOptions
---@param x Axis
---@param has_bars boolean
---@return Axis
local function y_axis(list, options, x, has_bars)
  local log = options.log == "y" or options.log == "xy"
  if options.ylim then return given_axis(options.ylim, log) end
  local left, right = x.low, x.high
  local function in_view(v, at) return at >= left and at <= right and v or math.huge end
  local found = extent(list, "y", "x", in_view)
  found.low = min(found.low, extent(list, "low", "x", in_view).low)
  found.high = max(found.high, extent(list, "high", "x", in_view).high)
  local a = axis.around(found.low, found.high, MARGIN)
  if has_bars and (x.names or not log) then
    a = axis.around(min(found.low, 0), max(found.high, 0), MARGIN)
    if found.low >= 0 then a.low = 0 elseif found.high <= 0 then a.high = 0 end
  end
  a.log = log
  return a
end

---@param area Area
---@param series Plotted
---@param across fun(v: number): number
---@param down fun(v: number): number
---@param shift number from x to the middle of its bar
local function draw_errors(area, series, across, down, shift)
  local function place(v) return down(v == -math.huge and LEAST_LOGARITHM or v) end
  local x = pn.mapped(series.x, function(v) return across(v) + shift end)
  marks.errors(area, x, pn.mapped(series.low, place), pn.mapped(series.high, place))
end

--- Bars come first, so that they hide nothing. Those of several series stand side by side.
---@param area Area
---@param chart Chart
---@param list Plotted[]
local function draw(area, chart, list)
  local across = axis.ruler(chart.x, area.width)
  local down = axis.ruler(chart.y, area.height, not chart.x.names)
  local spacing, count = bar_spacing(list)
  local group = BAR_SHARE * across(chart.x.low + spacing)
  local base = chart.y.log and not chart.x.names and area.height or down(0)
  local bars = { base = base, from = 0, to = -group / 2 }
  for _, turn in ipairs { true, false } do
    for k, series in ipairs(list) do
      if (series.kind == "bars") == turn then
        bars.from, bars.to = bars.to, bars.to + group / max(count, 1)
        local x, y = pn.mapped(series.x, across), pn.mapped(series.y, down)
        marks.series(series.kind, area, x, y, bars)
        area.ink(k)
        if series.low then
          draw_errors(area, series, across, down, turn and (bars.from + bars.to) / 2 or 0.0)
          area.ink(k, turn)
        end
      end
    end
  end
end

---@param list Plotted[]
---@param lost integer
---@param log? string
---@return string?
local function note(list, lost, log)
  local total = 0
  for _, series in ipairs(list) do total = total + #series.y end
  if total == 0 then return "no data" end
  local why = log and "not finite and positive" or "NaN or infinite"
  return lost > 0 and format("%d of %d left out: %s", lost, total, why) or nil
end

---@param arguments any[]
---@param options PictureOptions
---@return Chart
return function(arguments, options)
  if options.dates and (options.log == "x" or options.log == "xy") then
    error "an axis of dates cannot be logarithmic"
  end
  local names = named.take(arguments, options)
  local list = gather(arguments, options)
  local spacing, bar_count = bar_spacing(list)
  local x, lost = x_axis(list, options, spacing)
  x.whole = not arguments[2] and x.high - x.low >= 1 or spacing >= 1
  if names then x = named.axis(names) end
  local y = y_axis(list, options, x, bar_count > 0)
  local chart = { x = x, y = y, series = list, note = note(list, lost, options.log) }
  x.dates = options.dates
  local day = x.dates and need("dates").note(x)
  if day then chart.note = chart.note and day .. "; " .. chart.note or day end
  function chart.draw(area) draw(area, chart, list) end
  return names and named.turn(chart, options, bar_count) or chart
end
