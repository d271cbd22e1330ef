-- The way into plot, imshow and spy. Each of those describes a chart, which knows nothing of where
-- it goes. terminal.lua and image.lua lay a chart out, and give it an area to draw its data in.

local _, need = ...

---@class Screen
---@field columns integer
---@field rows integer
---@field colours integer 0 where there must be none

---@class Series
---@field name? string
---@field kind "line"|"points"|"bars"

---@class Scale the colours of the values along an axis
---@field axis Axis
---@field ramp integer[]

---@class Chart
---@field x Axis
---@field y Axis
---@field draw fun(area: Area)
---@field series? Series[] of a plot
---@field grid? integer[] the rows and columns of a matrix, whose proportions the area keeps
---@field cells? boolean it is drawn by `paint`
---@field scale? Scale
---@field note? string
---@field lanes? integer it lies on its side, and needs this many lines of text
---@field figures? Axis names the values, on the right

---@class Area Its coordinates run from 0 at the top left to its width and height.
---@field width integer
---@field height integer
---@field line fun(x0: number, y0: number, x1: number, y1: number)
---@field point fun(x: number, y: number)
---@field dot fun(x: integer, y: integer) the least mark that can be seen
---@field box fun(x0: number, y0: number, x1: number, y1: number)
---@field ink fun(series: integer, darker?: boolean) colours the marks made since the last call
---@field paint fun(x: integer, y: integer, colour: integer, level: number) a level is from 0 to 1

local options = need "options"

---@param name string
---@param screen Screen
---@param ... any
---@return string|boolean|nil text or else what `save` returns
---@return string? message
local function draw(name, screen, ...)
  local data, given = options.split(name, ...)
  local chart = need(name)(data, given)
  if not given.file then return need "terminal" (chart, given, screen) end
  return need "image" (chart, given):save(given.file)
end

--- A line of this code means nothing to the caller.
---@param ok boolean
---@param ... any
---@return any ...
local function without_place(ok, ...)
  if ok then return ... end
  local problem = ...
  if type(problem) == "string" then problem = string.gsub(problem, "^perilune:%d+: ", "") end
  error(problem, 0)
end

return function(...) return without_place(pcall(draw, ...)) end
