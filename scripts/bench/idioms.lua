-- Rows for ordinary Lua in kernels: the path tracer of examples/, and the cost of abstraction.
local pn = require "perilune"

---@type table<string, bench.Row>
local rows = {}

local WIDTH, SAMPLES = 200, 4 -- as in idioms.py

---@return fun(row: integer, column: integer): number brightness
local function tracer()
  local sample = assert(loadfile "examples/pathtracer.lua") "pathtracer"
  return function(row, column)
    local sum = 0
    for _ = 1, SAMPLES do
      local light = sample(row, column, WIDTH)
      sum = sum + light.x + light.y + light.z
    end
    return sum
  end
end

function rows.path_tracer()
  local pixel = tracer()
  return function() return pn.tabulate({ WIDTH // 2, WIDTH }, pixel):eval() end
end

rows["plain Lua"] = function()
  local pixel = tracer()
  return function()
    local picture = {}
    for column = 1, WIDTH do
      for row = 1, WIDTH // 2 do picture[#picture + 1] = pixel(row, column) end
    end
    return pn.array(picture)
  end
end

-- The other two functions give the same bits: a particle's speed after some steps among masses.
local STEPS, DT = 20, 0.01
local masses = {}
for k = 1, 6 do masses[k] = { x = math.cos(k), y = math.sin(k), mass = k / 10 } end

local Vector = {}
Vector.__index = Vector
local function vec(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__add(a, b) return vec(a.x + b.x, a.y + b.y) end
function Vector.__sub(a, b) return vec(a.x - b.x, a.y - b.y) end
function Vector.__mul(a, s) return vec(a.x * s, a.y * s) end
function Vector:dot(b) return self.x * b.x + self.y * b.y end

local function times(count)
  local turn = 0
  return function()
    turn = turn + 1
    if turn <= count then return turn end
  end
end

local function fold(list, sum, f)
  for _, item in ipairs(list) do sum = sum + f(item) end
  return sum
end

---@type fun(x: number, y: number): number
local function with_objects(x, y)
  local position, velocity = vec(x, y), vec(0, 0)
  local function pull(body)
    local offset = vec(body.x, body.y) - position
    return offset * (body.mass / (offset:dot(offset) + 0.1))
  end
  for _ in times(STEPS) do
    velocity = velocity + fold(masses, vec(0, 0), pull) * DT
    position = position + velocity * DT
  end
  return math.sqrt(velocity:dot(velocity))
end

---@type fun(x: number, y: number): number
local function in_scalars(x, y)
  local vx, vy = 0.0, 0.0
  for _ = 1, STEPS do
    local ax, ay = 0.0, 0.0
    for k = 1, #masses do
      local dx, dy = masses[k].x - x, masses[k].y - y
      local pull = masses[k].mass / (dx * dx + dy * dy + 0.1)
      ax, ay = ax + dx * pull, ay + dy * pull
    end
    vx, vy = vx + ax * DT, vy + ay * DT
    x, y = x + vx * DT, y + vy * DT
  end
  return math.sqrt(vx * vx + vy * vy)
end

function rows.abstraction(x, y)
  return function() return pn.map(x, y, with_objects):eval() end
end

function rows.scalars(x, y)
  return function() return pn.map(x, y, in_scalars):eval() end
end

return rows
