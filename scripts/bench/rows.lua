-- Perilune's side of the rows. Each takes its inputs and gives the function to time, whose result
-- must be evaluated: a lazy value would cost nothing. Reductions and scans are never lazy.
local pn = require "perilune"
local whole = require "whole"

---@alias bench.Work fun(): number|table
---@alias bench.Row fun(...: table): bench.Work

---@param a number
---@param b number
---@return number
local function add(a, b)
  return a + b
end

---@param dtype string
---@return table options that leave a reduction's result on the device
local function into_one(dtype)
  return { out = pn.zeros(1, { dtype = dtype }) }
end

---@param x table
---@return table view
local function interior(x)
  return x:view({ 5, 68 }, { 5, 68 }, { 5, 68 })
end

---@param dims integer
---@return bench.Row
local function sum_along(dims)
  local options = { dims = dims }
  return function(x)
    return function() return x:sum(options) end
  end
end

---@type bench.Row
local function sort(x)
  return function() return x:sort() end
end

local function csr(n, i, j, values)
  return pn.sparse(i % n + 1, j % n + 1, values, { shape = { n, n } })
end

local FRAME = 1 / 64

---@param height table
---@param speed table
---@return table particles lent by a host
---@return fun(dt: number) update the host's own loop over them
local function lend_particles(height, speed)
  local particles, update = require "particle_host" (#height)
  pn.map(height, speed, function(h, v)
    return { x = 0, y = 100 * h, z = 0, vx = v, vy = 20 * v - 10, vz = -v }
  end, { out = particles })
  return particles, update
end

---@type table<string, bench.Row>
local cpu = {
  lazy_sin_1e8 = function()
    return function() return pn.range(1e8):map(math.sin):sum() end
  end,

  sum_f32 = function(x)
    return function() return x:sum() end
  end,

  fused_expr = function(a, b, c)
    return function() return (a * b + c * c - a):eval() end
  end,

  halo_dot = function(a, b, mask)
    local options = into_one("f64")
    a, b, mask = interior(a), interior(b), interior(mask)
    return function() return (a * b * mask):sum(options) end
  end,

  tiny_op = function(a)
    return function()
      local total
      for _ = 1, 1000 do total = (a * 2 + a):sum() end
      return total
    end
  end,

  sum_dims1 = sum_along(1),
  sum_dims2 = sum_along(2),

  cumsum_f32 = function(x)
    return function() return x:cumsum() end
  end,

  findall = function(x)
    return function() return x:gt(0.5):findall() end
  end,

  mask = function(x)
    return function() return x[x:gt(0.5)] end
  end,

  sort_i32 = sort,
  sort_f32 = sort,

  sortperm_f32 = function(x)
    return function() return x:sortperm() end
  end,

  csr_add = function(i, j, values, x, k, l, others)
    local a, b = csr(#x, i, j, values), csr(#x, k, l, others)
    return function() return a + b end
  end,

  csr_matvec = function(i, j, values, x)
    local a = csr(#x, i, j, values)
    return function() return a:matmul(x) end
  end,

  -- Its rival has one thread, so it takes no more.
  particles = function(height, speed)
    local particles, owner = lend_particles(height, speed)
    local update, usual = dofile "examples/particles.lua", pn.configure()
    return function()
      pn.configure { threads = 1 }
      update(particles, FRAME)
      pn.configure(usual)
      return particles:field "y", owner
    end
  end,

  particles_in_c = function(height, speed)
    local particles, update = lend_particles(height, speed)
    return function()
      update(FRAME)
      return particles:field "y"
    end
  end,

  ordered_reduce = function(x)
    return function() return x:reduce(add) end
  end,

  commutative = function(x)
    local options = { commutative = true }
    return function() return x:reduce(add, options) end
  end,
}

for name, row in pairs(require "programs" --[[@as table]]) do cpu[name] = row end

for name in pairs(whole.programs) do
  cpu[name] = function(...) return whole.prepare(name, false, { ... }) end
  cpu[name .. ", compiled"] = function(...) return whole.prepare(name, true, { ... }) end
end

---@param row bench.Row
---@return bench.Row row whose time includes the wait for the device
local function waited(row)
  return function(...)
    local work = row(...)
    return function()
      local result = work()
      pn.sync()
      return result
    end
  end
end

---@type table<string, bench.Row>
local gpu = {
  findall = waited(cpu.findall),
  mask = waited(cpu.mask),
  fused_expr = waited(cpu.fused_expr),
  halo_dot = waited(cpu.halo_dot),
  sum_dims1 = waited(cpu.sum_dims1),
  sum_dims2 = waited(cpu.sum_dims2),
  cumsum_f32 = waited(cpu.cumsum_f32),
  csr_add = waited(cpu.csr_add),
  csr_matvec = waited(cpu.csr_matvec),
  sort_i32 = waited(sort),
  sort_f32 = waited(sort),
  sortperm_f32 = waited(cpu.sortperm_f32),

  lazy_sin_1e8 = waited(function()
    local options = into_one("f64")
    return function() return pn.range(1e8):map(math.sin):sum(options) end
  end),

  sum_f32 = waited(function(x)
    local options = into_one("f32")
    return function() return x:sum(options) end
  end),

  ordered_reduce = waited(function(x)
    local options = into_one("f32")
    return function() return x:reduce(add, options) end
  end),

  commutative = waited(function(x)
    local options = into_one("f32")
    options.commutative = true
    return function() return x:reduce(add, options) end
  end),

  launch = function(a, b)
    local options = { out = pn.zeros(#a, { dtype = "f32" }) }
    return function() return pn.max(a, b, options) end
  end,
}

for name, row in pairs(require "everyday") do cpu[name] = row end
for name, row in pairs(require "numerics") do cpu[name] = row end
for name, row in pairs(require "idioms") do cpu[name] = row end
for name, row in pairs(require "encoder" --[[@as table]]) do cpu[name] = row end

return { cpu = cpu, gpu = gpu }
