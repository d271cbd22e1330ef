-- Reductions. One that leaves the last dimension alone is local, and its result is distributed.
-- In any other, each rank reduces its part, and the partial results are combined in rank order.

---@class mpi.Library
local lib = ...

local pn, rank = lib.pn, lib.link.rank

--- A reduction in progress.
---@class mpi.Reduction
---@field d mpi.Array
---@field o table its options, with `dims` always given
---@field shape integer[] of the result
---@field run fun(x: table, o: table): table, table? the core's function, given the other arguments
---@field op any the operator, where the call has one

---@param options table
---@param changes table in which false removes an option
---@return table
local function with(options, changes)
  local copy = lib.options(options)
  for key, value in pairs(changes) do copy[key] = value or nil end
  return copy
end

--- An array with the type and device of the part, and no rows. Reducing or scanning its rows does
--- no work, but checks the options and settles the type of the result.
---@param d mpi.Array
---@param o table
---@return table
function lib.no_rows(d, o)
  return pn.zeros({ 0, 1 }, { dtype = d.type, device = d.part:device() or o.device })
end

---@param r mpi.Reduction
---@param init any
---@return table, table?
local function rehearse(r, init)
  local o = with(r.o, { dims = 2 })
  o.init = init
  if pn.isarray(init) then
    o.init = pn.zeros({}, { dtype = init:dtype(), device = init:device() })
  end
  return r.run(lib.no_rows(r.d, o), o)
end

---@param r mpi.Reduction
---@return table, table? # this rank's partial results, which are empty if its part is
local function reduce_part(r)
  if #r.d.part == 0 then return rehearse(r) end
  return r.run(r.d.part, with(r.o, { init = false }))
end

--- Each rank joins a share of the partial results, so its traffic does not grow with the job.
---@param r mpi.Reduction
---@param partial table
---@param join fun(x: table): table reduces the rows of a matrix that has a column for each rank
---@return table
local function combine(r, partial, join)
  local rows = lib.cut_evenly(lib.product(r.shape))
  local joined = join(lib.to_rows(partial, lib.holders(r.d.cuts), rows))
  return lib.gather(joined, rows, 1):reshape(r.shape)
end

--- `init` comes in last, but has its say in the type from the start.
---@param r mpi.Reduction
---@return table
local function by_operator(r)
  local init = r.o.init
  if init ~= nil then
    local dtype = rehearse(r, init):dtype()
    if lib.spell(dtype) ~= lib.spell(rehearse(r):dtype()) then r.o.dtype = dtype end
  end
  local partial = reduce_part(r)
  local o = { dims = 2, dtype = partial:dtype(), precision = r.o.precision }
  local total = combine(r, partial, function(x) return x:reduce(r.op, o) end)
  if init == nil then return total end
  o.init = init
  return total:reshape({ #total, 1 }):reduce(r.op, o):reshape(r.shape)
end

--- Another reduction over the same dimensions.
---@param r mpi.Reduction
---@param part table
---@param op string
---@param o table
---@return table
local function also(r, part, op, o)
  o.dims, o.device = r.o.dims, r.o.device
  local function run(x, options) return x:reduce(op, options) end
  return by_operator { d = lib.wrap(part, r.d.cuts), o = o, shape = r.shape, run = run, op = op }
end

---@param r mpi.Reduction
---@return table, table
local function extrema(r)
  rehearse(r, r.o.init)
  return also(r, r.d.part, "min", with(r.o, {})), also(r, r.d.part, "max", with(r.o, {}))
end

local COMPLEX = { f32 = "c64", f64 = "c128" }

-- As in the core, a line whose sum is out of range is summed again, scaled by a power of two. Every
-- rank has the same sums, so all take the same way.
local SCALES = {
  f32 = { terms = 2 ^ -64, least = 2 ^ -80, squares = 2 ^ 90 },
  f64 = { terms = 2 ^ -512, least = 2 ^ -800, squares = 2 ^ 600 },
}
SCALES.c64, SCALES.c128 = SCALES.f32, SCALES.f64

--- Also for a variance, which is real where the mean is not.
---@param r mpi.Reduction
---@return table
local function mean(r)
  local dtype, n = rehearse(r):dtype(), #r.d // lib.product(r.shape)
  if r.d.type == "c64" or r.d.type == "c128" then dtype = COMPLEX[dtype] or dtype end
  local plain, scales = also(r, r.d.part, "+", { dtype = dtype }) / n, SCALES[dtype]
  if not scales or plain:isfinite():all() then return plain end
  local scaled = also(r, r.d.part:astype(dtype) * scales.terms, "+", {}) / n
  return pn.where(plain:isfinite(), plain, scaled * (1 / scales.terms))
end

--- Two passes. The sum of the deviations makes up for rounding in the mean.
---@param r mpi.Reduction
---@return table variance of the scaled elements
---@return table|number scale
local function scaled_variance(r)
  local centre, n = mean(r), #r.d // lib.product(r.shape)
  local x, scales = r.d.part:astype(centre:dtype()), SCALES[centre:dtype()]
  local function sum(deviations)
    local sums = also(r, pn.zip(deviations:abs2(), deviations), "+", {})
    return sums:field(1), sums:field(2)
  end
  local scale, squares, drift = 1, sum(x - centre)
  if scales and (squares:isinf() | squares:lt(scales.least)):any() then
    local like = { dtype = squares:dtype(), device = squares:device() }
    local raised = pn.where(squares:lt(scales.least), scales.squares, pn.ones({}, like))
    scale = pn.where(squares:isinf(), 1 / scales.squares, raised)
    squares, drift = sum((x * scale:min(1) - centre * scale:min(1)) * scale:max(1))
  end
  local spread = squares - (drift:conj() * (drift / n)):real()
  return spread:max(0) / (r.o.corrected == false and n or n - 1), scale
end

---@param r mpi.Reduction
---@return table
local function variance(r)
  local scaled, scale = scaled_variance(r)
  return scaled / scale / scale
end

---@param r mpi.Reduction
---@return table
local function deviation(r)
  local scaled, scale = scaled_variance(r)
  return scaled:sqrt() / scale
end

---@param r mpi.Reduction
---@return table
local function norm(r)
  return combine(r, reduce_part(r), function(x)
    return x:norm { dims = 2, p = r.o.p == 0 and 1 or r.o.p }
  end)
end

--- Turns indices in the part into indices in the whole. 0 stands for none.
---@param r mpi.Reduction
---@param at table
---@return table
local function globalise(r, at)
  local dims, last, skipped = r.o.dims, #r.d.sizes, r.d.cuts[rank]
  if r.o.linear or #dims ~= 1 then
    skipped = skipped * lib.slice_size(r.d.sizes)
  elseif dims[1] ~= last then
    return at
  end
  return pn.where(at:eq(0), 0, at + skipped)
end

---@param r mpi.Reduction
---@return table, table
local function best(r)
  local best_ones = combine(r, pn.zip(reduce_part(r)), function(x)
    return x[select(2, pn[r.op](x:field(1), { dims = 2, linear = true }))]
  end)
  return best_ones:field(1), best_ones:field(2)
end

local function first_found(a, b) return a ~= 0 and a or b end

---@param r mpi.Reduction
---@return table
local function find(r)
  return combine(r, reduce_part(r), function(x) return x:reduce(r.op, { dims = 2 }) end)
end

--- The ranks take turns.
---@param r mpi.Reduction
---@return table
local function fold(r)
  local count = lib.product(r.shape)
  local total, last = lib.relay(r.d.cuts, count, rehearse(r, r.o.init), function(carry)
    return r.run(r.d.part, carry and with(r.o, { init = carry }) or r.o)
  end)
  return lib.gather(total, lib.cut(function(k) return k == last and 1 or 0 end), count)
    :reshape(r.shape)
end

---@class mpi.Method
---@field across fun(r: mpi.Reduction): table, table? for when the last dimension is reduced
---@field op any joins partial results; by default it is the last argument before the options
---@field takes integer? arguments before the options
---@field tests boolean? it may take a predicate
---@field index integer? which result holds indices

---@type table<string, mpi.Method>
local METHODS = {
  reduce = { across = by_operator, takes = 1 },
  mapreduce = { across = by_operator, takes = 2 },
  sum = { across = by_operator, op = "+" },
  prod = { across = by_operator, op = "*" },
  minimum = { across = by_operator, op = "min" },
  maximum = { across = by_operator, op = "max" },
  count = { across = by_operator, op = "+", tests = true },
  any = { across = by_operator, op = "|", tests = true },
  all = { across = by_operator, op = "&", tests = true },
  extrema = { across = extrema },
  mean = { across = mean },
  var = { across = variance },
  std = { across = deviation },
  norm = { across = norm },
  findmin = { across = best, op = "findmin", index = 2 },
  findmax = { across = best, op = "findmax", index = 2 },
  findfirst = { across = find, op = first_found, tests = true, index = 1 },
  findlast = { across = find, op = "max", tests = true, index = 1 },
}

---@param d mpi.Array
---@param dims any
---@return integer[] dims as a list
---@return integer[] shape of the result
---@return boolean # whether the last dimension is among them
local function resolve(d, dims)
  local shape, last = d:shape(), #d.sizes
  if dims == nil then
    dims = {}
    for k = 1, last do dims[k] = k end
  elseif type(dims) ~= "table" then
    dims = { dims }
  end
  local crosses = false
  for _, k in ipairs(dims) do
    if shape[k] then shape[k] = 1 end
    crosses = crosses or k == last
  end
  return dims, shape, crosses
end

---@param r mpi.Reduction
---@return mpi.Array, mpi.Array?
local function reduce_locally(r)
  local init = r.o.init
  if pn.isarray(init) and #init == lib.product(r.shape) then init = init:reshape(r.shape) end
  r.o.init = lib.align(init, r.d)
  local a, b = r.run(r.d.part, r.o)
  return lib.wrap(a, r.d.cuts), b and lib.wrap(b, r.d.cuts)
end

--- With no elements anywhere, each rank can do all the work.
---@param r mpi.Reduction
---@param method mpi.Method
---@return table, table?
local function reduce_across(r, method)
  if lib.is_distributed(r.o.init) then lib.refuse "init must be ordinary, as the result is" end
  if #r.d == 0 then return r.run(lib.no_rows(r.d, r.o):reshape(r.d.sizes), r.o) end
  local a, b = method.across(r)
  return a:copy(), b and b:copy()
end

---@param r mpi.Reduction
---@param index integer
local function count_from_start(r, index)
  local run = r.run
  function r.run(x, o)
    local results = { run(x, o) }
    results[index] = globalise(r, results[index])
    return results[1], results[2]
  end
end

---@param d mpi.Array
---@param method mpi.Method
---@param run function
---@param op any
---@param options any
---@return any ...
local function reduce(d, method, run, op, options)
  local o = lib.options(options)
  for _, name in ipairs { "skipnan", "weights" } do
    if o[name] then lib.refuse("a distributed array takes no %s; :gather it first", name) end
  end
  local out, whole = lib.take(o, "out"), o.dims == nil
  local dims, shape, crosses = resolve(d, o.dims)
  local r = { d = d, o = with(o, { dims = dims }), shape = shape, run = run, op = method.op or op }
  if method.index then count_from_start(r, method.index) end
  local a, b = (crosses and reduce_across or reduce_locally)(r, method)
  if b and out then lib.refuse "a call with two results takes no out" end
  if whole and not out then a, b = a[1], b and b[1] end
  if b ~= nil then return a, b end
  if method.index == 1 and a == 0 then return nil end
  return lib.deliver(a, out)
end

for name, method in pairs(METHODS) do
  lib.method(name, function(d, ...)
    local args = { ... }
    local n = method.takes or method.tests and type(args[1]) == "function" and 1 or 0
    if select("#", ...) > n + 1 then lib.refuse "too many arguments" end
    local options = args[n + 1]
    return reduce(d, method, function(x, o)
      args[n + 1] = o
      return pn[name](x, table.unpack(args, 1, n + 1))
    end, args[n], options)
  end)
end

for name, finder in pairs { argmin = "findmin", argmax = "findmax" } do
  lib.method(name, function(d, options)
    local o = lib.options(options)
    local out = lib.take(o, "out")
    local _, at = reduce(d, METHODS[finder], pn[finder], nil, o)
    return lib.deliver(out and math.type(at) and pn.full(1, at) or at, out)
  end)
end

lib.method("fold", function(d, op, init, options)
  local function run(x, o) return x:fold(op, o.init, with(o, { init = false })) end
  local o = lib.options(options)
  o.init = init
  return reduce(d, { across = fold }, run, op, o)
end)

lib.method("dot", function(d, other, options)
  if not (lib.is_distributed(other) or pn.isarray(other))
    or lib.spell(other:shape()) ~= lib.spell(d.sizes) then
    lib.refuse("needs another array of shape %s", lib.spell(d.sizes))
  end
  local function run(x, o) return x:field(1):dot(x:field(2), o) end
  local both = lib.wrap(pn.zip(d.part, lib.align(other, d)), d.cuts)
  return reduce(both, METHODS.sum, run, nil, options)
end)
