-- Pixels to draw on. Shapes first gather as coverage, so that overlaps are no darker, and `ink`
-- then gives them a colour. The pixel (x, y), counted from 0, spans x to x + 1 and y to y + 1.

local pn, need = ...

local colour, font = need "colour", need "font"
local ceil, floor, max, min, sqrt = math.ceil, math.floor, math.max, math.min, math.sqrt

---@class Canvas
---@field width integer
---@field height integer
---@field pixels integer[] row by row
---@field cover table<integer, number>
local Canvas = {}
Canvas.__index = Canvas

--- A line with round ends, `radius` to each side.
---@param x0 number
---@param y0 number
---@param x1 number
---@param y1 number
---@param radius number
function Canvas:stroke(x0, y0, x1, y1, radius)
  local cover, width, reach = self.cover, self.width, radius + 0.5
  local dx, dy = x1 - x0, y1 - y0
  local square = max(dx * dx + dy * dy, 1e-12)
  local left, right = max(min(x0, x1) - reach, 0), min(max(x0, x1) + reach, width - 1)
  local steep = math.abs(dy) > 0.01
  local slope, half = steep and dx / dy or 0, steep and reach * sqrt(square) / math.abs(dy) or width
  for y = max(floor(min(y0, y1) - reach), 0), min(floor(max(y0, y1) + reach), self.height - 1) do
    local v = y + 0.5 - y0
    local middle = x0 + v * slope
    for x = floor(max(middle - half, left)), floor(min(middle + half, right)) do
      local u = x + 0.5 - x0
      local t = (u * dx + v * dy) / square
      t = t < 0 and 0 or t > 1 and 1 or t
      local share, k = reach - sqrt((u - t * dx) ^ 2 + (v - t * dy) ^ 2), y * width + x + 1
      if share > (cover[k] or 0) then cover[k] = share end
    end
  end
end

--- A rectangle of whole pixels, and never of none.
---@param x0 number
---@param y0 number
---@param x1 number
---@param y1 number
function Canvas:box(x0, y0, x1, y1)
  local left, top = floor(x0 + 0.5), floor(y0 + 0.5)
  for y = max(top, 0), min(max(ceil(y1 - 1.5 + 1e-9), top), self.height - 1) do
    for x = max(left, 0), min(max(ceil(x1 - 1.5 + 1e-9), left), self.width - 1) do
      self.cover[y * self.width + x + 1] = 1
    end
  end
end

---@class Lettering
---@field size number pixels to a unit of the font
---@field anchor number the share of the text that is before (x, y)
---@field upright? boolean it reads upward

--- (x, y) is halfway up the capitals. Stems are kept in the middle of pixels, to be sharp.
---@param text string
---@param x number
---@param y number
---@param style Lettering
function Canvas:write(text, x, y, style)
  local size = style.size
  local start, drop = -style.anchor * size * font.set(text), size * font.HEIGHT / 2
  local along = floor(style.upright and y - start or x + start) + 0.5
  local across = floor((style.upright and x or y) + drop) + 0.5
  font.set(text, function(glyph, offset)
    local origin = floor(offset * size + 0.5)
    for _, s in ipairs(glyph.segments) do
      local u0, v0, u1, v1 = origin + s[1] * size, s[2] * size, origin + s[3] * size, s[4] * size
      if style.upright then
        self:stroke(across - v0, along - u0, across - v1, along - u1, 0.58 * size)
      else
        self:stroke(along + u0, across - v0, along + u1, across - v1, 0.58 * size)
      end
    end
  end)
end

---@param c integer
function Canvas:ink(c)
  local pixels, mix = self.pixels, colour.mix
  for k, share in pairs(self.cover) do pixels[k] = share >= 1 and c or mix(pixels[k], c, share) end
  self.cover = {}
end

---@param raster Canvas
---@param left integer
---@param top integer
function Canvas:paste(raster, left, top)
  for y = 0, raster.height - 1 do
    local first, to = y * raster.width + 1, (top + y) * self.width + left + 1
    table.move(raster.pixels, first, first + raster.width - 1, to, self.pixels)
  end
end

---@return table image of u8, height x width x 3
function Canvas:image()
  local shape = { self.width, self.height, 1 }
  local packed = pn.array(self.pixels, { shape = shape, dtype = "u32", device = "cpu" })
  local shifts = pn.array({ 16, 8, 0 }, { shape = { 1, 1, 3 }, dtype = "u32", device = "cpu" })
  return (packed:permute { 2, 1, 3 } >> shifts):astype "u8"
end

---@param path string
---@return true?
---@return string? message
function Canvas:save(path) return pn.save(self:image(), path) end

---@param width integer
---@param height integer
---@param background integer
---@return Canvas
return function(width, height, background)
  local pixels = {}
  for k = 1, width * height do pixels[k] = background end
  return setmetatable({ width = width, height = height, pixels = pixels, cover = {} }, Canvas)
end
