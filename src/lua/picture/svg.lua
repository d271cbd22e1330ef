-- A canvas that keeps shapes and text as SVG. Painted cells become one embedded PNG.

local _, need = ...

local font, native = need "font", need "native"
local byte, concat, format = string.byte, table.concat, string.format
local gsub, match, max, sub = string.gsub, string.match, math.max, string.sub

local CAPITALS = 0.72 -- their height, as a share of a font's size

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }

-- The characters past ASCII that XML allows, in UTF-8.
local VALID = {
  "^[\194-\223].$", "^\224[\160-\191].$", "^[\225-\236\238]..$", "^\237[\128-\159].$",
  "^\239[\128-\190].$", "^\239\191[\128-\189]$", "^\240[\144-\191]..$", "^[\241-\243]...$",
  "^\244[\128-\143]..$",
}

---@param character string
---@return string
local function mend(character)
  for _, pattern in ipairs(VALID) do
    if match(character, pattern) then return character end
  end
  return "\u{FFFD}"
end

---@param text string with no control character
---@return string
local function escape(text)
  return (gsub(gsub(text, "[&<>]", ENTITIES), "[\128-\255][\128-\191]*", mend))
end

--- To a hundredth, and with no decimal mark of the host's locale.
---@param v number
---@return string
local function spell(v)
  return (gsub(gsub(format("%.2f", v), "[^%d-]+", "."), "%.?0*$", ""))
end

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---@param bytes string
---@return string
local function base64(bytes)
  return (gsub(bytes, "..?.?", function(group)
    local a, b, c = byte(group, 1, 3)
    local bits, digits = a << 16 | (b or 0) << 8 | (c or 0), ""
    for k = 0, 3 do
      local at = (bits >> 18 - 6 * k & 63) + 1
      digits = digits .. (k <= #group and sub(DIGITS, at, at) or "=")
    end
    return digits
  end))
end

---@class Svg: Canvas
---@field parts string[] the elements so far
---@field strokes table<number, string[]> by radius; these three wait for their colour
---@field boxes string[]
---@field texts string[] each without the start of its tag
local Svg = {}
Svg.__index = Svg

--- A line that begins where the last one ended goes on with it.
function Svg:stroke(x0, y0, x1, y1, radius)
  local path = self.strokes[radius] or {}
  local from, to = spell(x0) .. " " .. spell(y0), spell(x1) .. " " .. spell(y1)
  if path[#path] ~= "L" .. from then path[#path + 1] = "M" .. from end
  path[#path + 1] = "L" .. to
  self.strokes[radius] = path
end

--- It is at least a pixel each way, as in a PNG.
function Svg:box(x0, y0, x1, y1)
  local width = spell(max(x1 - x0, 1))
  self.boxes[#self.boxes + 1] =
    format("M%s %sh%sv%sh-%sz", spell(x0), spell(y0), width, spell(max(y1 - y0, 1)), width)
end

function Svg:write(text, x, y, style)
  local anchor = style.anchor == 0 and "start" or style.anchor == 1 and "end" or "middle"
  local height = style.size * font.HEIGHT
  local turn = style.upright and format(' transform="rotate(-90 %s %s)"', spell(x), spell(y)) or ""
  self.texts[#self.texts + 1] = format('x="%s" y="%s" font-size="%s" text-anchor="%s"%s>%s</text>',
    spell(x), spell(y + height / 2), spell(height / CAPITALS), anchor, turn, escape(text))
end

function Svg:ink(c)
  local parts, radii = self.parts, {}
  if self.boxes[1] then
    parts[#parts + 1] = format('<path fill="#%06X" shape-rendering="crispEdges" d="%s"/>',
      c, concat(self.boxes))
  end
  for radius in pairs(self.strokes) do radii[#radii + 1] = radius end
  table.sort(radii)
  for _, radius in ipairs(radii) do
    parts[#parts + 1] = format('<path fill="none" stroke="#%06X" stroke-width="%s" d="%s"/>',
      c, spell(2 * radius), concat(self.strokes[radius]))
  end
  for _, text in ipairs(self.texts) do
    parts[#parts + 1] = format('<text fill="#%06X" %s', c, text)
  end
  self.strokes, self.boxes, self.texts = {}, {}, {}
end

function Svg:paste(raster, left, top)
  self.parts[#self.parts + 1] = format('<image x="%d" y="%d" width="%d" height="%d" '
    .. 'style="image-rendering:pixelated" xlink:href="data:image/png;base64,%s"/>',
    left, top, raster.width, raster.height, base64(native.encode_png(raster:image())))
end

function Svg:save(path)
  local opening = format('<svg xmlns="http://www.w3.org/2000/svg" '
    .. 'xmlns:xlink="http://www.w3.org/1999/xlink" width="%d" height="%d" viewBox="0 0 %d %d" '
    .. 'font-family="Helvetica, Arial, sans-serif" stroke-linecap="round" stroke-linejoin="round">',
    self.width, self.height, self.width, self.height)
  return native.save_text(path, opening .. "\n" .. concat(self.parts, "\n") .. "\n</svg>\n")
end

---@param width integer
---@param height integer
---@param background integer
---@return Canvas
return function(width, height, background)
  local svg = setmetatable({ width = width, height = height }, Svg)
  svg.parts, svg.strokes, svg.boxes, svg.texts = {}, {}, {}, {}
  svg:box(0, 0, width, height)
  svg:ink(background)
  return svg
end
