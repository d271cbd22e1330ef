-- The chart of pn.imshow: a matrix through a colour scale, or an image in its own colours.

local pn, need = ...

local axis, colour, data = need "axis", need "colour", need "data"
local floor, format, max, min = math.floor, string.format, math.max, math.min

local WHITE = 0xFFFFFF

--- The first and last of n indices that are in one of `count` blocks.
---@param block integer
---@param count integer
---@param n integer
---@return integer first
---@return integer last
local function span(block, count, n)
  local size, rest = n // count, n % count
  return (block - 1) * size + (block - 1) * rest // count + 1, block * size + block * rest // count
end

--- Each block is shown by its element that is farthest from `usual`, so that spikes survive.
--- It is NaN only if all are. `tabulate` would store `x` before it looped over it.
---@param x table
---@param rows integer
---@param columns integer
---@param usual number
---@return table
local function extremes(x, rows, columns, usual)
  local m, n = x:size(1), x:size(2)
  return pn.mapped(pn.indices { rows, columns }, function(block)
    local top, bottom = span(block[1], rows, m)
    local left, right = span(block[2], columns, n)
    local best, distance = 0 / 0, -1.0
    for b = left, right do
      for a = top, bottom do
        local v = x(a, b)
        local away = math.abs(v / 2 - usual / 2)
        if away > distance then best, distance = v, away end
      end
    end
    return best
  end)
end

---@param x table of three dimensions
---@param rows integer
---@param columns integer
---@return table means of the blocks
local function means(x, rows, columns)
  local m, n = x:size(1), x:size(2)
  return pn.mapped(pn.indices { rows, columns, x:size(3) }, function(block)
    local top, bottom = span(block[1], rows, m)
    local left, right = span(block[2], columns, n)
    local sum = 0.0
    for b = left, right do
      for a = top, bottom do sum = sum + x(a, b, block[3]) end
    end
    return sum / ((bottom - top + 1) * (right - left + 1))
  end)
end

--- Spreads rows x columns blocks over the area.
---@param area Area
---@param rows integer
---@param columns integer
---@param look fun(k: integer): integer, number the colour and level of a block, by linear index
local function spread(area, rows, columns, look)
  for j = 1, columns do
    local left, right = span(j, columns, area.width)
    for i = 1, rows do
      local top, bottom = span(i, rows, area.height)
      local c, level = look((j - 1) * rows + i)
      for y = top - 1, bottom - 1 do
        for x = left - 1, right - 1 do area.paint(x, y, c, level) end
      end
    end
  end
end

--- Infinities take the ends of the scale.
---@param area Area
---@param x table
---@param scale Scale
---@param finite integer how many elements are
local function draw_matrix(area, x, scale, finite)
  local rows, columns = min(x:size(1), area.height), min(x:size(2), area.width)
  if rows * columns < #x then
    local weight = 1 / max(finite, 1)
    local usual = x:mapreduce(function(v) return pn.isfinite(v) and v * weight or 0 end, "+")
    x = extremes(x, rows, columns, usual)
  end
  local values, ruler = x:totable { flat = true }, axis.ruler(scale.axis, 1)
  local low, high = scale.axis.low, scale.axis.high
  spread(area, rows, columns, function(k)
    local v = values[k]
    local level = v < low and 0 or v > high and 1 or ruler(v)
    return colour.along(scale.ramp, level), level
  end)
end

--- The channels are grey, or red, green and blue; either may be followed by opacity.
---@param area Area
---@param x table
---@param limits number[] the values for none of a channel, and for all of it
local function draw_image(area, x, limits)
  local rows, columns = min(x:size(1), area.height), min(x:size(2), area.width)
  local values, channels = means(x, rows, columns):totable { flat = true }, x:size(3)
  local low, range, plane = limits[1], limits[2] - limits[1], rows * columns
  local function share(k, channel)
    local v = (values[k + channel * plane] - low) / range
    return v > 0 and min(v, 1) or 0
  end
  local function byte(k, channel) return floor(255 * share(k, channel) + 0.5) end
  spread(area, rows, columns, function(k)
    local c = channels < 3 and byte(k, 0) * 0x010101
      or byte(k, 0) << 16 | byte(k, 1) << 8 | byte(k, 2)
    if channels % 2 == 0 then c = colour.mix(WHITE, c, share(k, channels - 1)) end
    local r, g, b = colour.split(c)
    return c, (0.3 * r + 0.59 * g + 0.11 * b) / 255
  end)
end

--- Zero is in the middle of a signed scale.
---@param found { low: number, high: number }
---@param options PictureOptions
---@return Scale
local function scale_for(found, options)
  local low, high = found.low, found.high
  if options.colormap == "signed" then low, high = min(low, -high), max(high, -low) end
  local limits = options.clim and { low = options.clim[1] + 0.0, high = options.clim[2] + 0.0 }
  local ramp = colour.RAMPS[options.colormap or "sea"]
  return { axis = limits or axis.around(low, high, 0), ramp = ramp }
end

---@param chart Chart
---@param x table
---@param options PictureOptions
local function as_matrix(chart, x, options)
  local found = data.extent(x)
  chart.scale = scale_for(found, options)
  if found.lost > 0 then chart.note = format("%d of %d NaN or infinite", found.lost, #x) end
  function chart.draw(area) draw_matrix(area, x, chart.scale, #x - found.lost) end
end

---@param chart Chart
---@param x table
---@param dtype string
---@param options PictureOptions
local function as_image(chart, x, dtype, options)
  if options.colormap then error "an image has its own colours; 'colormap' is for a matrix" end
  local full = dtype == "u16" and 65535 or string.match(dtype, "^[iu]") and 255 or 1
  function chart.draw(area) draw_image(area, x, options.clim or { 0, full }) end
end

---@param arguments any[]
---@param options PictureOptions
---@return Chart
return function(arguments, options)
  local given = data.array(arguments[1])
  local x = data.floats(given, given == arguments[1] and options.device or nil)
  local m, n, channels = x:size(1), x:size(2), x:size(3)
  if x:ndims() > 3 or channels > 4 then
    error(format("expected a matrix, or an image of height x width x 1 to 4 channels, "
      .. "not shape %s; take a :view", table.concat(x:shape(), "x")))
  end
  local chart = { x = axis.of_indices(n), y = axis.of_indices(m, true), grid = { m, n } }
  local extent = options.extent
  if extent then
    chart.x, chart.y = axis.between(extent[1], extent[2]), axis.between(extent[3], extent[4])
  end
  chart.cells = true
  if #x == 0 then
    chart.note, chart.draw = "no data", function() end
  elseif channels > 1 or x:ndims() == 3 and given:dtype() == "u8" and not options.colormap then
    as_image(chart, x, given:dtype(), options)
  else
    as_matrix(chart, x:reshape { m, n }, options)
  end
  return chart
end
