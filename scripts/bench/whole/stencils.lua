-- Stencils, simulations and image filters.
local pn = require "perilune"

---@type table<string, bench.Program>
local programs = {}

local ALL, INNER, BEFORE, AFTER = {}, { 2, -2 }, { 1, -3 }, { 3, -1 }

function programs.jacobi_1d(start)
  local a, b = start:copy(), start:copy()
  for _ = 1, 400 do
    b[{ INNER }] = (a[{ BEFORE }] + a[{ INNER }] + a[{ AFTER }]) / 3
    a[{ INNER }] = (b[{ BEFORE }] + b[{ INNER }] + b[{ AFTER }]) / 3
  end
  return a
end

function programs.pressure_solver(source)
  local p, h = pn.zeros(source:shape()), 0.05
  for _ = 1, 500 do
    local old = p:copy()
    local around = old[{ AFTER, INNER }] + old[{ BEFORE, INNER }] + old[{ INNER, AFTER }]
      + old[{ INNER, BEFORE }]
    p[{ INNER, INNER }] = (around - h * h * source[{ INNER, INNER }]) / 4
    p[{ -1, ALL }] = p[{ -2, ALL }]
    p[{ ALL, 1 }] = p[{ ALL, 2 }]
    p[{ 1, ALL }] = p[{ 2, ALL }]
    p[{ ALL, -1 }] = 0
  end
  return p
end

function programs.diffusion_stages(u, weight)
  local function at(x, i, j) return x:view(i, j, ALL) end
  local core, first, last = { 3, -3 }, { 1, -2 }, { 2, -1 }
  local lap = 4 * at(u, INNER, INNER)
    - (at(u, AFTER, INNER) + at(u, BEFORE, INNER) + at(u, INNER, AFTER) + at(u, INNER, BEFORE))
  local fx = at(lap, last, INNER) - at(lap, first, INNER)
  fx = pn.where((fx * (at(u, { 3, -2 }, core) - at(u, { 2, -3 }, core))):gt(0), 0, fx)
  local fy = at(lap, INNER, last) - at(lap, INNER, first)
  fy = pn.where((fy * (at(u, core, { 3, -2 }) - at(u, core, { 2, -3 }))):gt(0), 0, fy)
  local change = at(fx, last, ALL) - at(fx, first, ALL) + at(fy, ALL, last) - at(fy, ALL, first)
  return at(u, core, core) - weight * change
end

function programs.life(noise)
  local cells = noise:lt(0.3):astype "u8"
  for _ = 1, 20 do
    local rows = cells + cells:circshift(1) + cells:circshift(-1)
    local around = rows + rows:circshift { 0, 1 } + rows:circshift { 0, -1 } - cells
    cells = (around:eq(3) | (around:eq(2) & cells:eq(1))):astype "u8"
  end
  return cells
end

function programs.edges(image)
  local down = image[{ ALL, BEFORE }] + 2 * image[{ ALL, INNER }] + image[{ ALL, AFTER }]
  local across = image[{ BEFORE, ALL }] + 2 * image[{ INNER, ALL }] + image[{ AFTER, ALL }]
  local gx = down[{ AFTER, ALL }] - down[{ BEFORE, ALL }]
  local gy = across[{ ALL, AFTER }] - across[{ ALL, BEFORE }]
  local size = (gx * gx + gy * gy):sqrt()
  return size / size:maximum()
end

function programs.gauss_seidel(start)
  local a, n = start:copy(), start:size(1)
  for _ = 1, 10 do
    for j = 2, n - 1 do
      for i = 2, n - 1 do
        a[{ i, j }] = (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1)) / 4
      end
    end
  end
  return a
end

function programs.heat_3d(start)
  local u = start:copy()
  for _ = 1, 20 do
    local centre = u[{ INNER, INNER, INNER }]
    u[{ INNER, INNER, INNER }] = centre
      + 0.1 * (u[{ AFTER, INNER, INNER }] - 2 * centre + u[{ BEFORE, INNER, INNER }])
      + 0.1 * (u[{ INNER, AFTER, INNER }] - 2 * centre + u[{ INNER, BEFORE, INNER }])
      + 0.1 * (u[{ INNER, INNER, AFTER }] - 2 * centre + u[{ INNER, INNER, BEFORE }])
  end
  return u
end

function programs.maxwell_2d(start)
  local ex, ey, hz = pn.zeros(start:shape()), pn.zeros(start:shape()), start:copy()
  local head, tail = { 1, -2 }, { 2, -1 }
  for t = 1, 50 do
    ey[{ ALL, 1 }] = math.sin(t)
    ey[{ ALL, tail }] = ey[{ ALL, tail }] - 0.5 * (hz[{ ALL, tail }] - hz[{ ALL, head }])
    ex[{ tail, ALL }] = ex[{ tail, ALL }] - 0.5 * (hz[{ tail, ALL }] - hz[{ head, ALL }])
    hz[{ head, head }] = hz[{ head, head }]
      - 0.7 * (ex[{ tail, head }] - ex[{ head, head }] + ey[{ head, tail }] - ey[{ head, head }])
  end
  return hz
end

function programs.gravity(start, mass)
  local n = #mass
  local x, v = start, pn.zeros(start:shape())
  for _ = 1, 5 do
    local d = x:reshape { 3, n, 1 } - x:reshape { 3, 1, n }
    local pull = ((d * d):sum { dims = 1 } + 0.01) ^ -1.5 * mass:reshape { 1, n, 1 }
    v = v + 1e-3 * (d * pull):sum { dims = 2 }:dropdims(2)
    x = x + 1e-3 * v
  end
  return x
end

function programs.escape_time(across, down)
  local cx, cy = 3 * across - 2, 2 * down:transpose() - 1
  local shape = { #across, #down }
  local x, y, steps = pn.zeros(shape), pn.zeros(shape), pn.zeros(shape)
  for _ = 1, 40 do
    local inside = (x * x + y * y):lt(4)
    x, y = pn.where(inside, x * x - y * y + cx, x), pn.where(inside, 2 * x * y + cy, y)
    steps = steps + inside
  end
  return steps
end

local BELL = { 1 / 64, 6 / 64, 15 / 64, 20 / 64, 15 / 64, 6 / 64, 1 / 64 }

function programs.unsharp_mask(image)
  local m, n = image:size(1) - 6, image:size(2) - 6
  local along = pn.zeros({ m, n + 6 }, { dtype = "f32" })
  for k, weight in ipairs(BELL) do along = along + weight * image[{ { k, k + m - 1 }, ALL }] end
  local blurred = pn.zeros({ m, n }, { dtype = "f32" })
  for k, weight in ipairs(BELL) do blurred = blurred + weight * along[{ ALL, { k, k + n - 1 } }] end
  local sharp = image[{ { 4, -4 }, { 4, -4 } }]
  return (sharp + 1.5 * (sharp - blurred)):clamp(0, 1)
end

function programs.equalise(image)
  local levels = (image * image * 255):astype "u8"
  local counts = levels:histogram(pn.range(0, 256))
  local shares = counts:cumsum() / #image
  return (255 * shares):astype "u8"[levels + 1]
end

return programs
