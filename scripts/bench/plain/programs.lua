-- Numeric Lua that uses tables and no array. It runs alike under Lua 5.4 and LuaJIT, and
-- programs.c has the same algorithms in C.

---@class bench.Plain
---@field inputs fun(): ...
---@field run fun(...): number|table gives a number, a list of numbers, or a list of such lists

---@type table<string, bench.Plain>
local programs = {}

local sqrt, floor = math.sqrt, math.floor

--- Park and Miller's generator, whose products are exact as integers and as floats.
---@param seed integer
---@return fun(): number draw from 0 to 1
local function generator(seed)
  return function()
    seed = seed * 16807 % 2147483647
    return seed / 2147483647
  end
end

---@param n integer
---@param draw fun(): number
---@return number[]
local function random_list(n, draw)
  local list = {}
  for i = 1, n do list[i] = draw() end
  return list
end

---@param n integer
---@param seed integer
---@return number[][]
local function random_rows(n, seed)
  local rows, draw = {}, generator(seed)
  for i = 1, n do rows[i] = random_list(n, draw) end
  return rows
end

programs.nbody_records = {
  inputs = function()
    local bodies, draw = {}, generator(1)
    for i = 1, 8 do
      local x, y, z, mass = 10 * draw(), 10 * draw(), 10 * draw(), draw()
      bodies[i] = { x = x, y = y, z = z, vx = 0, vy = 0, vz = 0, mass = mass }
    end
    return bodies, 20000, 1e-4
  end,
  run = function(bodies, steps, dt)
    for _ = 1, steps do
      for i = 1, #bodies do
        local a = bodies[i]
        for j = i + 1, #bodies do
          local b = bodies[j]
          local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
          local square = dx * dx + dy * dy + dz * dz + 0.01
          local pull = dt / (square * sqrt(square))
          local on_a, on_b = b.mass * pull, a.mass * pull
          a.vx, a.vy, a.vz = a.vx - dx * on_a, a.vy - dy * on_a, a.vz - dz * on_a
          b.vx, b.vy, b.vz = b.vx + dx * on_b, b.vy + dy * on_b, b.vz + dz * on_b
        end
      end
      for _, b in ipairs(bodies) do
        b.x, b.y, b.z = b.x + dt * b.vx, b.y + dt * b.vy, b.z + dt * b.vz
      end
    end
    return bodies[1].x + bodies[1].y + bodies[1].z
  end,
}

local function entry(i, j) return 1 / ((i + j - 2) * (i + j - 1) / 2 + i) end
local function transposed_entry(i, j) return entry(j, i) end

local function times(element, x)
  local y = {}
  for i = 1, #x do
    local sum = 0
    for j = 1, #x do sum = sum + element(i, j) * x[j] end
    y[i] = sum
  end
  return y
end

programs.spectral_norm = {
  inputs = function() return 300 end,
  run = function(n)
    local u, v = {}, nil
    for i = 1, n do u[i] = 1 end
    for _ = 1, 10 do
      v = times(transposed_entry, times(entry, u))
      u = times(transposed_entry, times(entry, v))
    end
    local uv, vv = 0, 0
    for i = 1, n do uv, vv = uv + u[i] * v[i], vv + v[i] * v[i] end
    return sqrt(uv / vv)
  end,
}

local function reverse(list, first, last)
  while first < last do
    list[first], list[last] = list[last], list[first]
    first, last = first + 1, last - 1
  end
end

local function next_permutation(p)
  local i, j = #p - 1, #p
  while i > 0 and p[i] > p[i + 1] do i = i - 1 end
  if i == 0 then return false end
  while p[j] < p[i] do j = j - 1 end
  p[i], p[j] = p[j], p[i]
  reverse(p, i + 1, #p)
  return true
end

programs.fannkuch = {
  inputs = function() return 9 end,
  run = function(n)
    local p, q, most, total = {}, {}, 0, 0
    for i = 1, n do p[i] = i end
    repeat
      for i = 1, n do q[i] = p[i] end
      local flips = 0
      while q[1] ~= 1 do
        reverse(q, 1, q[1])
        flips = flips + 1
      end
      most, total = math.max(most, flips), total + flips
    until not next_permutation(p)
    return { most, total }
  end,
}

programs.sieve = {
  inputs = function() return 2000000 end,
  run = function(n)
    local is_prime, primes = { false }, {}
    for i = 2, n do is_prime[i] = true end
    for i = 2, n do
      if is_prime[i] then
        primes[#primes + 1] = i
        for multiple = i * i, n, i do is_prime[multiple] = false end
      end
    end
    return primes
  end,
}

programs.queens = {
  inputs = function() return 10 end,
  run = function(n)
    local column, rising, falling = {}, {}, {}
    for k = 1, 2 * n do column[k], rising[k], falling[k] = false, false, false end
    local function place(row)
      if row > n then return 1 end
      local found = 0
      for c = 1, n do
        if not (column[c] or rising[row + c] or falling[row - c + n]) then
          column[c], rising[row + c], falling[row - c + n] = true, true, true
          found = found + place(row + 1)
          column[c], rising[row + c], falling[row - c + n] = false, false, false
        end
      end
      return found
    end
    return place(1)
  end,
}

local function sift_down(heap, parent, last)
  local value = heap[parent]
  while 2 * parent <= last do
    local child = 2 * parent
    if child < last and heap[child] < heap[child + 1] then child = child + 1 end
    if value >= heap[child] then break end
    heap[parent], parent = heap[child], child
  end
  heap[parent] = value
end

programs.heap_sort = {
  inputs = function() return random_list(100000, generator(2)) end,
  run = function(values)
    local heap = {}
    for i, v in ipairs(values) do heap[i] = v end
    for parent = floor(#heap / 2), 1, -1 do sift_down(heap, parent, #heap) end
    for last = #heap, 2, -1 do
      heap[1], heap[last] = heap[last], heap[1]
      sift_down(heap, 1, last - 1)
    end
    return heap
  end,
}

programs.table_product = {
  inputs = function() return random_rows(200, 3), random_rows(200, 4) end,
  run = function(a, b)
    local c = {}
    for i = 1, #a do
      local row, left = {}, a[i]
      for j = 1, #b[1] do
        local sum = 0
        for k = 1, #b do sum = sum + left[k] * b[k][j] end
        row[j] = sum
      end
      c[i] = row
    end
    return c
  end,
}

local function transform(re, im, sign)
  local n, j = #re, 0
  for i = 0, n - 2 do
    if i < j then
      re[i + 1], re[j + 1], im[i + 1], im[j + 1] = re[j + 1], re[i + 1], im[j + 1], im[i + 1]
    end
    local bit = floor(n / 2)
    while bit <= j do j, bit = j - bit, floor(bit / 2) end
    j = j + bit
  end
  local half = 1
  while half < n do
    local step_re, step_im = math.cos(math.pi / half), sign * math.sin(math.pi / half)
    for start = 1, n, 2 * half do
      local w_re, w_im = 1, 0
      for p = start, start + half - 1 do
        local q = p + half
        local t_re, t_im = w_re * re[q] - w_im * im[q], w_re * im[q] + w_im * re[q]
        re[q], im[q], re[p], im[p] = re[p] - t_re, im[p] - t_im, re[p] + t_re, im[p] + t_im
        w_re, w_im = w_re * step_re - w_im * step_im, w_re * step_im + w_im * step_re
      end
    end
    half = 2 * half
  end
end

programs.table_fft = {
  inputs = function() return random_list(8192, generator(5)), random_list(8192, generator(6)) end,
  run = function(re, im)
    for _ = 1, 15 do
      transform(re, im, -1)
      transform(re, im, 1)
      for i = 1, #re do re[i], im[i] = re[i] / #re, im[i] / #re end
    end
    return re
  end,
}

programs.over_relaxation = {
  inputs = function() return random_rows(100, 7), 1.25, 200 end,
  run = function(grid, omega, sweeps)
    for _ = 1, sweeps do
      for i = 2, #grid - 1 do
        local above, row, below = grid[i - 1], grid[i], grid[i + 1]
        for j = 2, #row - 1 do
          local around = above[j] + below[j] + row[j - 1] + row[j + 1]
          row[j] = omega / 4 * around + (1 - omega) * row[j]
        end
      end
    end
    return grid
  end,
}

programs.table_lu = {
  inputs = function() return random_rows(300, 8) end,
  run = function(matrix)
    local a, n = {}, #matrix
    for i = 1, n do
      a[i] = {}
      for j = 1, n do a[i][j] = matrix[i][j] end
    end
    for k = 1, n do
      local best = k
      for i = k + 1, n do
        if math.abs(a[i][k]) > math.abs(a[best][k]) then best = i end
      end
      a[k], a[best] = a[best], a[k]
      local pivot = a[k]
      for i = k + 1, n do
        local row = a[i]
        local factor = row[k] / pivot[k]
        row[k] = factor
        for j = k + 1, n do row[j] = row[j] - factor * pivot[j] end
      end
    end
    return a
  end,
}

programs.monte_carlo = {
  inputs = function() return 500000 end,
  run = function(samples)
    local draw, total = generator(9), 0
    for _ = 1, samples do
      local x, y = draw(), draw()
      if x * x + y * y < 1 then total = total + sqrt(1 - x * x - y * y) end
    end
    return 6 * total / samples
  end,
}

---@class bench.Vector
---@field x number
---@field y number
---@field z number
---@operator add(bench.Vector): bench.Vector
---@operator sub(bench.Vector): bench.Vector
---@operator mul(number): bench.Vector
local Vector = {}
Vector.__index = Vector

---@return bench.Vector
local function vector(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end

function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector.__mul(a, s) return vector(a.x * s, a.y * s, a.z * s) end
function Vector.dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end
function Vector.unit(a) return a * (1 / sqrt(a:dot(a))) end

local function nearest_hit(spheres, origin, direction)
  local nearest, distance = nil, math.huge
  for _, sphere in ipairs(spheres) do
    local toward = sphere.centre - origin
    local along = toward:dot(direction)
    local square = along * along - toward:dot(toward) + sphere.radius * sphere.radius
    if square > 0 then
      local t = along - sqrt(square)
      if t > 1e-6 and t < distance then nearest, distance = sphere, t end
    end
  end
  return nearest, distance
end

local function trace(spheres, light, origin, direction, bounces)
  local sphere, distance = nearest_hit(spheres, origin, direction)
  if not sphere then return 0.1 end
  local point = origin + direction * distance
  local normal = (point - sphere.centre):unit()
  local shade = nearest_hit(spheres, point, light) and 0 or math.max(normal:dot(light), 0)
  if bounces == 0 then return shade end
  local reflected = direction - normal * (2 * direction:dot(normal))
  return 0.6 * shade + 0.4 * trace(spheres, light, point, reflected, bounces - 1)
end

programs.ray_tracer = {
  inputs = function()
    local spheres, draw = {}, generator(10)
    for i = 1, 12 do
      local x, y, z = 6 * draw() - 3, 6 * draw() - 3, 6 + 4 * draw()
      spheres[i] = { centre = vector(x, y, z), radius = 0.5 + draw() }
    end
    return spheres, 160
  end,
  run = function(spheres, side)
    local image, eye, light = {}, vector(0, 0, 0), vector(1, 1, -1):unit()
    for i = 1, side do
      for j = 1, side do
        local direction = vector(j / side - 0.5, 0.5 - i / side, 1):unit()
        image[#image + 1] = trace(spheres, light, eye, direction, 3)
      end
    end
    return image
  end,
}

return programs
