-- A path tracer: lua5.4 examples/pathtracer.lua [OUT.png] [WIDTH] [SAMPLES]
-- Down to the end of `sample` it is plain Lua, all of which becomes one kernel.
local sqrt, random = math.sqrt, math.random

---@class Vector
---@field x number
---@field y number
---@field z number
---@operator add(Vector): Vector
---@operator sub(Vector): Vector
---@operator mul(Vector|number): Vector
local Vector = {}
Vector.__index = Vector

---@type fun(x: number, y: number, z: number): Vector
local function vec(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end

function Vector.__add(a, b) return vec(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return vec(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector.__mul(a, b)
  if type(b) == "number" then return vec(a.x * b, a.y * b, a.z * b) end
  return vec(a.x * b.x, a.y * b.y, a.z * b.z)
end
function Vector:dot(b) return self.x * b.x + self.y * b.y + self.z * b.z end
function Vector:unit() return self * (1 / sqrt(self:dot(self))) end
function Vector:reflect(normal) return self - normal * (2 * self:dot(normal)) end

---@return Vector
local function random_direction()
  while true do
    local v = vec(2 * random() - 1, 2 * random() - 1, 2 * random() - 1)
    if v:dot(v) < 1 then return v:unit() end
  end
end

---@param parent table?
---@return table class whose objects are made by calling it
local function class(parent)
  local new = {}
  new.__index = new
  local function construct(_, object) return setmetatable(object, new) end
  return setmetatable(new, { __index = parent, __call = construct })
end

-- A material gives its colour at a point, and the way that a ray goes on, if it does.
local Material = class()
local Matte, Metal, Glass, Lamp = class(Material), class(Material), class(Material), class(Material)
local Tiles = class(Matte)

function Material:colour_at() return self.colour end
function Tiles:colour_at(p)
  return (math.floor(p.x) + math.floor(p.z)) % 2 == 0 and self.colour or self.other
end

function Lamp.scatter() return nil end
function Matte.scatter(_, _, normal) return normal + random_direction() end
function Metal:scatter(ray, normal) return ray:reflect(normal) + random_direction() * self.blur end
function Glass:scatter(ray, normal)
  local cos, ratio = -ray:dot(normal), 1 / self.index
  if cos < 0 then cos, ratio, normal = -cos, self.index, normal * -1 end
  local across = 1 - ratio ^ 2 * (1 - cos ^ 2)
  local head_on = ((1 - ratio) / (1 + ratio)) ^ 2 -- Schlick's share of the light that is reflected
  local reflects = across < 0 or random() < head_on + (1 - head_on) * (1 - cos) ^ 5
  return reflects and ray:reflect(normal) or ray * ratio + normal * (ratio * cos - sqrt(across))
end

local Sphere = class()

---@return number? distance along a ray of length 1
function Sphere:hit(from, ray)
  local offset = self.centre - from
  local along = offset:dot(ray)
  local square = along ^ 2 - offset:dot(offset) + self.radius ^ 2
  if square < 0 then return nil end
  local half = sqrt(square)
  if along - half > 1e-4 then return along - half end
  if along + half > 1e-4 then return along + half end
end

local spheres = {}
local function place(x, y, z, radius, material)
  table.insert(spheres, Sphere { centre = vec(x, y, z), radius = radius, material = material })
end
place(0, -1000, 0, 1000, Tiles { colour = vec(0.75, 0.72, 0.68), other = vec(0.2, 0.22, 0.27) })
place(-15, 16, -5, 10, Lamp { colour = vec(5, 4, 2.8) })
place(-2.2, 1, 0.6, 1, Matte { colour = vec(0.8, 0.16, 0.1) })
place(0, 1, 0, 1, Glass { colour = vec(0.97, 0.99, 1), index = 1.5 })
place(2.2, 1, 0.6, 1, Metal { colour = vec(0.9, 0.9, 0.92), blur = 0 })
place(-2.7, 0.35, -1.5, 0.35, Metal { colour = vec(0.95, 0.7, 0.3), blur = 0.15 })
place(-1.1, 0.3, -2.1, 0.3, Matte { colour = vec(0.1, 0.3, 0.75) })
place(1.1, 0.3, -2.2, 0.3, Glass { colour = vec(0.55, 0.95, 0.7), index = 1.5 })
place(2.6, 0.35, -1.4, 0.35, Matte { colour = vec(0.9, 0.65, 0.1) })

---@type fun(from: Vector, ray: Vector, bounces: integer): Vector
local function radiance(from, ray, bounces)
  local nearest, distance = nil, math.huge
  for _, sphere in ipairs(spheres) do
    local t = sphere:hit(from, ray)
    if t and t < distance then nearest, distance = sphere, t end
  end
  if not nearest then return vec(0.75, 0.62, 0.58) - vec(0.72, 0.5, 0.2) * sqrt(math.abs(ray.y)) end
  if bounces == 0 then return vec(0, 0, 0) end
  local point, material = from + ray * distance, nearest.material
  local onward = material:scatter(ray, (point - nearest.centre):unit())
  if not onward then return material:colour_at(point) end
  return material:colour_at(point) * radiance(point, onward:unit(), bounces - 1)
end

--- The light along one path through a pixel of a picture that is twice as wide as it is high.
---@type fun(row: integer, column: integer, width: integer): Vector
local function sample(row, column, width)
  local right, up = (column - random()) / width - 0.5, 0.25 - (row - random()) / width
  return radiance(vec(0.3, 2.2, -8), vec(right - 0.04, up - 0.185, 0.95):unit(), 12)
end

if ... == "pathtracer" then return sample end -- it was required, not run

local pn = require "perilune"

local path = arg[1] or "pathtracer.png"
local width = assert(math.tointeger(tonumber(arg[2] or 800)), "WIDTH must be a whole number")
local samples = assert(math.tointeger(tonumber(arg[3] or 100)), "SAMPLES must be a whole number")
local shape = { width // 2, width }
local function pixel(row, column) return sample(row, column, width) end

local start = pn.clock()
local light = pn.tabulate(shape, pixel, { seed = 1 }):eval()
for pass = 2, samples do
  light:assign(light + pn.tabulate(shape, pixel, { seed = pass }))
  io.stderr:write(("\r%d of %d samples"):format(pass, samples), pass == samples and "\n" or "")
end

local rgb = pn.cat({ light:field "x", light:field "y", light:field "z" }, { dims = 3 }) / samples
assert((255 * rgb:min(1) ^ (1 / 2.2) + 0.5):astype "u8":save(path))
print(("saved %s after %.1f s"):format(path, pn.clock() - start))
