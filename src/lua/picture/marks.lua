-- Draws one series, given as arrays of coordinates in the area, where NaN marks a gap.
-- A short series is fetched. A long one is reduced on its device to what the area can show.

local pn, need = ...

local FEW, segment = need("data").FEW, need "segment"
local cell, clip, walk = segment.cell, segment.clip, segment.walk

local CAP = 0.008 -- half the width of the end of an error bar, as a share of the area's

---@class Bars
---@field base number where they start
---@field from number the left edge of each, from its x
---@field to number the right edge

---@alias Drawing fun(area: Area, x: table, y: table, bars: Bars)

---@type table<string, Drawing>, table<string, Drawing>
local few, many = {}, {}

---@param area Area
---@param x0 number
---@param y0 number
---@param x1 number
---@param y1 number
local function line(area, x0, y0, x1, y1)
  local any, a, b, c, d = clip(x0, y0, x1, y1, area.width, area.height)
  if any then area.line(a, b, c, d) end
end

---@param area Area
---@param x number
---@param y number
local function point(area, x, y)
  if x >= 0 and x <= area.width and y >= 0 and y <= area.height then area.point(x, y) end
end

---@param area Area
---@param x0 number
---@param y0 number
---@param x1 number
---@param y1 number
local function box(area, x0, y0, x1, y1)
  local width, height = area.width, area.height
  if x1 >= 0 and x0 <= width and y1 >= 0 and y0 <= height then
    area.box(math.max(x0, 0), math.max(y0, 0), math.min(x1, width), math.min(y1, height))
  end
end

--- A value between two gaps has no line to be part of, so it becomes a point.
function few.line(area, x, y)
  local xs, ys = x:totable(), y:totable()
  local function is_gap(k) return not xs[k] or xs[k] + ys[k] ~= xs[k] + ys[k] end
  for k = 1, #xs do
    if not is_gap(k + 1) then
      line(area, xs[k], ys[k], xs[k + 1], ys[k + 1])
    elseif is_gap(k - 1) then
      point(area, xs[k], ys[k])
    end
  end
end

function few.points(area, x, y)
  local ys = y:totable()
  for k, at in ipairs(x:totable()) do point(area, at, ys[k]) end
end

function few.bars(area, x, y, bars)
  local xs = x:totable()
  for k, top in ipairs(y:totable()) do
    if top == top and top ~= bars.base then
      local low, high = math.min(top, bars.base), math.max(top, bars.base)
      box(area, xs[k] + bars.from, low, xs[k] + bars.to, high)
    end
  end
end

--- Columns count from 2, as all that is left of the area is in 1, and the rest after the last.
---@param x table
---@param width integer
---@return table
local function columns_of(x, width)
  return pn.mapped(x, function(v)
    if v < 0 then return 1 end
    return v <= width and cell(v, width) + 2 or width + 2
  end)
end

--- Visits each column that has values, with the least and the greatest.
---@param area Area
---@param x table
---@param y table
---@param visit fun(column: integer, least: number, most: number)
local function each_column(area, x, y, visit)
  local columns, place = columns_of(x, area.width), { device = y:device(), dtype = "f32" }
  local function extremes(op, none)
    local values = pn.mapped(y, function(v) return v == v and v or none end, place)
    return pn.full(area.width + 2, none, place):scatter(columns, values, op):totable()
  end
  local least, most = extremes("min", math.huge), extremes("max", -math.huge)
  for k = 2, area.width + 1 do
    if least[k] <= most[k] then visit(k - 2, least[k], most[k]) end
  end
end

--- Where x is in order, a line is the span of each column, and the steps between columns.
---@type Drawing
local function ordered_line(area, x, y)
  each_column(area, x, y, function(column, least, most)
    line(area, column + 0.5, least, column + 0.5, most)
  end)
  local columns = columns_of(x, area.width)
  local before = pn.mapped(columns:view { 1, -2 }, columns:view { 2, -1 }, pn.ne):findall()
  local ends = pn.cat({ before, before + 1 }, { dims = 2 })
  local ys = y[ends]:totable()
  for k, xs in ipairs(x[ends]:totable()) do line(area, xs[1], ys[k][1], xs[2], ys[k][2]) end
end

--- Lets a kernel mark cells, and draws those that it did.
---@param area Area
---@param device string
---@param run fun(mark: fun(x: integer, y: integer))
local function draw_marked(area, device, run)
  local width = area.width
  local marked = pn.zeros(width * area.height, { dtype = "i32", device = device })
  run(function(i, j) pn.atomic_max(marked, j * width + i + 1, 1) end)
  for _, k in ipairs(marked:gt(0):findall():totable()) do
    area.dot((k - 1) % width, (k - 1) // width)
  end
end

--- The step past the last value goes nowhere, which marks one that follows a gap.
---@type Drawing
local function wandering_line(area, x, y)
  local width, height, n = area.width, area.height, #x
  draw_marked(area, y:device(), function(mark)
    y:foreachindex(function(k)
      local next = math.min(k + 1, n)
      local x0, y0, x1, y1 = x[k], y[k], x[next], y[next]
      if pn.isnan(x1 + y1) then x1, y1 = x0, y0 end
      local any, a, b, c, d = clip(x0, y0, x1, y1, width, height)
      if any then walk(a, b, c, d, width, height, mark) end
    end)
  end)
end

function many.line(area, x, y, bars)
  local ordered = x:issorted() or x:issorted { rev = true }
  return (ordered and ordered_line or wandering_line)(area, x, y, bars)
end

function many.points(area, x, y)
  local width, height = area.width, area.height
  draw_marked(area, y:device(), function(mark)
    y:foreachindex(function(k)
      local a, b = x[k], y[k]
      if a >= 0 and a <= width and b >= 0 and b <= height then
        mark(cell(a, width), cell(b, height))
      end
    end)
  end)
end

function many.bars(area, x, y, bars)
  each_column(area, x, y, function(column, least, most)
    box(area, column, math.min(least, bars.base), column + 1, math.max(most, bars.base))
  end)
end

local marks = {}

---@param kind string
---@param area Area
---@param x table
---@param y table
---@param bars Bars
function marks.series(kind, area, x, y, bars)
  (#y <= FEW and few or many)[kind](area, x, y, bars)
end

--- Error bars. Those that share a column are drawn as one, and those that are crowded have no caps.
---@param area Area
---@param x table
---@param from table
---@param to table
function marks.errors(area, x, from, to)
  if #x > FEW then
    local ends = {}
    each_column(area, x, from, function(column, least, most) ends[column] = { least, most } end)
    return each_column(area, x, to, function(column, least, most)
      local other = ends[column] or { least, most }
      line(area, column + 0.5, math.min(least, other[1]), column + 0.5, math.max(most, other[2]))
    end)
  end
  local cap = math.min(math.max(area.width * CAP, 1), area.width / #x / 4)
  local lows, highs = from:totable(), to:totable()
  for k, at in ipairs(x:totable()) do
    line(area, at, lows[k], at, highs[k])
    if cap >= 1 then
      line(area, at - cap, lows[k], at + cap, lows[k])
      line(area, at - cap, highs[k], at + cap, highs[k])
    end
  end
end

return marks
