-- A plot whose x is a list of names. It lies on its side, so that each name has a line to itself.

local pn, need = ...

local axis, text = need "axis", need "text"

local MOST_NAMES, LONGEST_NAME = 150, 32

local named = {}

--- Puts 1, 2, ... in the place of names.
---@param arguments any[]
---@param options PictureOptions
---@return string[]?
function named.take(arguments, options)
  local given, names = arguments[1], {}
  if #arguments < 2 or type(given) ~= "table" or type(given[1]) ~= "string" then return nil end
  if #given > MOST_NAMES then error(#given .. " names are more than " .. MOST_NAMES) end
  if options.dates then error "x is a list of names, not dates; pn.load reads dates as numbers" end
  if options.xlim or options.log and options.log ~= "y" then
    error "x is a list of names; the values are y, so use 'ylim', or log = \"y\""
  end
  for k, name in ipairs(given) do
    if type(name) ~= "string" then error("name " .. k .. " is a " .. type(name)) end
    names[k] = text.shorten(text.line(name), LONGEST_NAME)
  end
  arguments[1], options.kind = pn.range(#names), options.kind or { "bars" }
  return names
end

---@param names string[]
---@return Axis
function named.axis(names)
  local a = axis.of_indices(#names, true)
  a.names = names
  return a
end

--- The same area, with x and y exchanged.
---@param area Area
---@return Area
local function turned(area)
  return {
    width = area.height,
    height = area.width,
    line = function(x0, y0, x1, y1) area.line(y0, x0, y1, x1) end,
    box = function(x0, y0, x1, y1) area.box(y0, x0, y1, x1) end,
    point = function(x, y) area.point(y, x) end,
    dot = function(x, y) area.dot(y, x) end,
    paint = area.paint,
    ink = area.ink,
  }
end

---@param v number
---@return string
local function figure(v)
  if v ~= v then return "" end
  return string.format(math.abs(v) >= 100 and math.abs(v) < 1e7 and "%.0f" or "%.3g", v)
end

--- The values of the one series that has bars.
---@param list Plotted[]
---@param log? boolean
---@return Axis?
local function figures(list, log)
  for _, series in ipairs(list) do
    if series.kind == "bars" then
      local labels = series.y:totable()
      for k, v in ipairs(labels) do labels[k] = figure(log and 10 ^ v or v) end
      return named.axis(labels)
    end
  end
end

---@param chart Chart as it would stand upright
---@param options PictureOptions
---@param bar_count integer
---@return Chart
function named.turn(chart, options, bar_count)
  options.xlabel, options.ylabel = options.ylabel, options.xlabel
  return {
    x = chart.y,
    y = chart.x,
    series = chart.series,
    note = chart.note,
    lanes = #chart.x.names * math.max(bar_count, 1),
    figures = bar_count == 1 and figures(chart.series, chart.y.log) or nil,
    draw = function(area) chart.draw(turned(area)) end,
  }
end

return named
