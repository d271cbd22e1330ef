-- A chart as a PNG or SVG. Lengths here are in units, which are pixels at the usual size.

local _, need = ...

local axis, colour, font, new_canvas = need "axis", need "colour", need "font", need "canvas"
local floor, max, min = math.floor, math.max, math.min

local PAPER, TEXT, FAINT, FRAME, RULES = 0xFFFFFF, 0x1E2329, 0x626A73, 0x8A9199, 0xE8EAED
local WIDTH, HEIGHT, MATRIX_HEIGHT = 800, 500, 640
local EDGE, LINE, TICK, TICK_SPACING, KEY, BAR = 16, 22, 5, 40, 22, 16
local TITLE_SIZE = 1.3
local LANE, LEAST_LANE = 20, 12

---@class Page
---@field canvas Canvas
---@field unit number
---@field left integer these four are the data's area, in pixels
---@field top integer
---@field width integer
---@field height integer

---@param page Page
---@param text string
---@param x number
---@param y number
---@param anchor number
local function write(page, text, x, y, anchor)
  page.canvas:write(text, x, y, { size = page.unit, anchor = anchor })
end

--- The pixel of a tick, along a side that starts at `from`.
---@param tick Tick
---@param from integer
---@param length integer
---@return integer
local function pixel_of(tick, from, length)
  return from + min(floor(tick.at * length), length - 1)
end

---@param page Page
---@param cells? Canvas what is painted goes here
---@return Area
local function area_of(page, cells)
  local canvas, unit, left, top = page.canvas, page.unit, page.left, page.top
  local area = { width = page.width, height = page.height }
  function area.line(x0, y0, x1, y1)
    canvas:stroke(left + x0, top + y0, left + x1, top + y1, 0.85 * unit)
  end
  function area.point(x, y) canvas:stroke(left + x, top + y, left + x, top + y, 2.8 * unit) end
  function area.box(x0, y0, x1, y1) canvas:box(left + x0, top + y0, left + x1, top + y1) end
  function area.dot(x, y) area.box(x, y, min(x + 2, page.width), min(y + 2, page.height)) end
  function area.ink(series, darker)
    canvas:ink(colour.mix(colour.of_series(series), TEXT, darker and 0.7 or 0))
  end
  if cells then
    function area.paint(x, y, c) cells.pixels[y * cells.width + x + 1] = c end
  end
  return area
end

--- Where each entry of the legend goes, in units from the start of its first line.
---@param series Series[]
---@param width number
---@return { name: string, x: number, line: integer }[]
local function place_keys(series, width)
  local keys, x, line = {}, 0, 1
  for k, one in ipairs(series) do
    if not one.name then break end
    local name = font.shorten(one.name, width - KEY - 6)
    local length = KEY + 6 + font.set(name)
    if x > 0 and x + length > width then x, line = 0, line + 1 end
    keys[k], x = { name = name, x = x, line = line }, x + length + LINE
  end
  return keys
end

--- The legend is above the area, where it hides no data.
---@param page Page
---@param series Series[]
---@param keys { name: string, x: number, line: integer }[]
local function draw_legend(page, series, keys)
  local canvas, unit = page.canvas, page.unit
  for k, key in ipairs(keys) do
    local x = page.left + key.x * unit
    local y = page.top - (keys[#keys].line - key.line + 0.7) * LINE * unit
    local kind, middle = series[k].kind, x + KEY * unit / 2
    if kind == "line" then canvas:stroke(x, y, x + KEY * unit, y, unit) end
    if kind == "points" then canvas:stroke(middle, y, middle, y, 3.2 * unit) end
    if kind == "bars" then canvas:box(x + 4 * unit, y - 5 * unit, x + KEY * unit, y + 6 * unit) end
    canvas:ink(colour.of_series(k))
    write(page, key.name, x + (KEY + 6) * unit, y, 0)
    canvas:ink(TEXT)
  end
end

---@param canvas Canvas
---@param left number
---@param top number
---@param right number
---@param bottom number
local function outline(canvas, left, top, right, bottom)
  canvas:box(left - 1, top - 1, right + 1, top)
  canvas:box(left - 1, bottom, right + 1, bottom + 1)
  canvas:box(left - 1, top, left, bottom)
  canvas:box(right, top, right + 1, bottom)
  canvas:ink(FRAME)
end

---@param page Page
---@param across Tick[]
---@param down Tick[]
local function draw_rules(page, across, down)
  for _, tick in ipairs(across) do
    local x = pixel_of(tick, page.left, page.width)
    page.canvas:box(x, page.top, x + 1, page.top + page.height)
  end
  for _, tick in ipairs(down) do
    local y = pixel_of(tick, page.top, page.height)
    page.canvas:box(page.left, y, page.left + page.width, y + 1)
  end
  page.canvas:ink(RULES)
end

---@param page Page
---@param ticks Tick[]
---@param x number the edge that they stick out from
---@param side -1|1 to the left or to the right
local function draw_upright_ticks(page, ticks, x, side)
  local tip = x + side * TICK * page.unit
  for _, tick in ipairs(ticks) do
    local y = pixel_of(tick, page.top, page.height)
    page.canvas:box(min(x, tip), y, max(x, tip), y + 1)
    write(page, tick.label, tip + side * TICK * page.unit, y, (1 - side) / 2)
  end
  page.canvas:ink(FAINT)
end

---@param page Page
---@param ticks Tick[]
local function draw_level_ticks(page, ticks)
  local bottom, unit = page.top + page.height, page.unit
  for _, tick in ipairs(ticks) do
    local x = pixel_of(tick, page.left, page.width)
    local last = page.canvas.width - (font.set(tick.label) / 2 + 3) * unit
    page.canvas:box(x, bottom, x + 1, bottom + TICK * unit)
    write(page, tick.label, min(x, last), bottom + (TICK + 11) * unit, 0.5)
  end
  page.canvas:ink(FAINT)
end

---@param a Axis
---@param height number in units
---@return Tick[]
local function upright_ticks(a, height)
  return axis.upright_ticks(a, floor(height / TICK_SPACING))
end

---@param page Page
---@param scale Scale
local function draw_scale(page, scale)
  local left = floor(page.left + page.width + EDGE * page.unit)
  local right = floor(left + BAR * page.unit)
  local bar = new_canvas(right - left, page.height, PAPER)
  for y = 0, page.height - 1 do
    bar:box(0, y, bar.width, y + 1)
    bar:ink(colour.along(scale.ramp, 1 - (y + 0.5) / page.height))
  end
  page.canvas:paste(bar, left, page.top)
  outline(page.canvas, left, page.top, right, page.top + page.height)
  draw_upright_ticks(page, upright_ticks(scale.axis, page.height / page.unit), right, 1)
end

---@param page Page
---@param chart Chart
---@param options PictureOptions
---@param above number units from the top of the area to the title
---@param beside number units from its left to the end of the ticks' labels
local function draw_captions(page, chart, options, above, beside)
  local canvas, unit = page.canvas, page.unit
  local function centred(text, y, size, c)
    text = font.shorten(text, (canvas.width / unit - EDGE) / size)
    local half = (font.set(text) * size + EDGE) * unit / 2
    local x = max(min(page.left + page.width / 2, canvas.width - half), half)
    canvas:write(text, x, y, { size = size * unit, anchor = 0.5 })
    canvas:ink(c)
  end
  local y = page.top + page.height + (TICK + 11 + LINE) * unit
  if options.title then centred(options.title, page.top - above * unit, TITLE_SIZE, TEXT) end
  if options.xlabel then centred(options.xlabel, y, 1, TEXT) end
  if chart.note then centred(chart.note, y + (options.xlabel and LINE * unit or 0), 1, FAINT) end
  if not options.ylabel then return end
  local text = font.shorten(options.ylabel, page.height / unit + 2 * EDGE)
  local style = { size = unit, anchor = 0.5, upright = true }
  canvas:write(text, page.left - (beside + 17) * unit, page.top + page.height / 2, style)
  canvas:ink(TEXT)
end

---@param a Axis
---@param height number
---@return number units that its ticks and their labels take
local function room_for(a, height)
  return axis.widest(upright_ticks(a, height), font.set) + 2 * TICK
end

--- The margins around the area, in units, and the legend that fits above it.
---@param chart Chart
---@param options PictureOptions
---@param width number
---@param height number
---@return { left: number, right: number, top: number, bottom: number }
---@return table keys
local function margins(chart, options, width, height)
  local bottom = EDGE + LINE * (1 + (options.xlabel and 1 or 0) + (chart.note and 1 or 0))
  local top = EDGE + (options.title and LINE + 4 or 0)
  local left = EDGE + room_for(chart.y, height) + (options.ylabel and LINE + 2 or 0)
  local right = chart.scale and 2 * EDGE + BAR + room_for(chart.scale.axis, height) or 2 * EDGE
  if chart.figures then right = EDGE + room_for(chart.figures, height) end
  local keys = place_keys(chart.series or {}, width - left - right)
  top = top + (keys[1] and keys[#keys].line * LINE or 0)
  return { left = left, right = right, top = top, bottom = bottom }, keys
end

--- A matrix is centred in the size that was asked for, and trims one that was not.
---@param chart Chart
---@param options PictureOptions
---@return Page
---@return table keys
local function lay_out(chart, options)
  local usual = chart.grid and MATRIX_HEIGHT or HEIGHT
  local width = options.width or min(max((options.height or usual) * WIDTH // usual, 240), 4096)
  local height = options.height or max(width * usual // WIDTH, 160)
  local unit = max(chart.lanes and width / WIDTH or min(width / WIDTH, height / usual), 1)
  local m, keys = margins(chart, options, width / unit, height / unit)
  if chart.lanes and not options.height then
    height = min(floor((m.top + m.bottom + max(chart.lanes, 3) * LANE) * unit), 4096)
  end
  local room_x, room_y = width - (m.left + m.right) * unit, height - (m.top + m.bottom) * unit
  if min(room_x, room_y) < EDGE or room_y < #(chart.y.names or {}) * LEAST_LANE * unit then
    error "the labels leave no room; give a larger width or height"
  end
  local across, down = room_x, room_y
  if chart.grid then across, down = axis.fit(chart.grid, room_x, room_y) end
  if not options.width then width, room_x = floor(width - room_x + across + 0.5), across end
  if not options.height then height, room_y = floor(height - room_y + down + 0.5), down end
  local is_svg = string.lower(string.sub(options.file, -4)) == ".svg"
  return {
    canvas = (is_svg and need "svg" or new_canvas)(width, height, PAPER),
    unit = unit,
    left = floor(m.left * unit + (room_x - across) / 2),
    top = floor(m.top * unit + (room_y - down) / 2),
    width = floor(across),
    height = floor(down),
  }, keys
end

---@param chart Chart
---@param options PictureOptions
---@return Canvas
return function(chart, options)
  local page, keys = lay_out(chart, options)
  local across = axis.level_ticks(chart.x, page.width / page.unit, 1.5 * LINE, font.set)
  local down = upright_ticks(chart.y, page.height / page.unit)
  if not chart.grid then draw_rules(page, across, chart.lanes and {} or down) end
  outline(page.canvas, page.left, page.top, page.left + page.width, page.top + page.height)
  local cells = chart.cells and new_canvas(page.width, page.height, PAPER) or nil
  chart.draw(area_of(page, cells))
  if cells then page.canvas:paste(cells, page.left, page.top) end
  draw_level_ticks(page, across)
  draw_upright_ticks(page, down, page.left, -1)
  if chart.figures then
    draw_upright_ticks(page, upright_ticks(chart.figures, 0), page.left + page.width, 1)
  end
  draw_legend(page, chart.series, keys)
  if chart.scale then draw_scale(page, chart.scale) end
  local above = LINE * (1 + (keys[1] and keys[#keys].line or 0))
  draw_captions(page, chart, options, above, axis.widest(down, font.set) + 2 * TICK)
  return page.canvas
end
