-- The reference's reductions, scans, sorts, rearrangements and products.
local arrays = require "spec.programs.arrays"
local scalars = require "spec.programs.scalars"

local pn, list, convert, before = arrays.pn, arrays.list, scalars.convert, scalars.before

local function same(i) return i end

local function set_of(dims, rank)
  local set = {}
  for _, d in ipairs(type(dims) == "number" and { dims } or dims or list(rank, same)) do set[d] = assert(d <= rank) end
  return set
end

-- The linear indices of each line along `dims`, and the shape that the lines make.
local function lines_of(x, dims)
  local along, sizes = set_of(dims, #x.sizes), x.sizes
  local across = list(#sizes, function(d) return along[d] and 1 or sizes[d] end)
  if x.n == 0 then return list(arrays.count(across), function() return {} end), across end
  local starts = arrays.walk(sizes, across, function(_, j) return j end)
  local steps = arrays.walk(sizes, list(#sizes, function(d) return along[d] and sizes[d] or 1 end),
    function(_, j) return j end)
  return list(#starts, function(k) return list(#steps, function(j) return starts[k] + steps[j] - 1 end) end), across
end

-- Floats are added only if no order of adding them would round.
local function check_exact(data, t)
  local total = 0
  for _, v in ipairs(scalars.is_float(t) and data or {}) do
    if v - v == 0 then total = total + math.abs(assert(v * 4 % 1 == 0) and v) end
  end
  assert(total < 1 << (t == "f32" and 20 or 49))
end

local function accumulator(x, op, options)
  local t = x.type
  assert(type(t) == "string" and (t ~= "bool" or type(op) == "string"))
  if not scalars.is_float(t) and (op == "+" or op == "*" or type(op) == "function" or options.init) then t = "i64" end
  if type(op) == "function" then return assert(t ~= "f32") and t, op end
  assert(not scalars.is_float(t) or op == "+" or op == "min" or op == "max")
  if op == "+" then check_exact(pn.totable(x), t) end
  return t, scalars.operator(op, t)
end

local IDENTITY = { ["+"] = 0, ["*"] = 1, ["|"] = 0, xor = 0 }

-- Gives the total of a line, and notes the running ones.
local function run_line(x, line, t, combine, options, running)
  local total = options.init and convert(options.init, t)
  for _, i in ipairs(line) do
    if options.exclusive then running[i] = total end
    if total == nil then total = convert(x.get(i), t) else total = combine(total, convert(x.get(i), t)) end
    if not options.exclusive then running[i] = total end
  end
  return total
end

local function per_line(x, t, options, f)
  local lines, across = lines_of(x, options.dims)
  if not options.dims then return f(lines[1]) end
  return arrays.deliver(arrays.value(across, t, function(k) return f(lines[k]) end), options)
end

function pn.reduce(x, op, options)
  local t, combine = accumulator(x, op, options)
  return per_line(x, t, options, function(line)
    if #line == 0 and not options.init then return convert(assert(IDENTITY[op]), t) end
    return run_line(x, line, t, combine, options, {})
  end)
end

function pn.fold(x, op, init, options) return pn.reduce(x, op, { init = init, dims = options.dims }) end

function pn.accumulate(x, op, options)
  local t, combine = accumulator(x, op, options)
  local running = {}
  for _, line in ipairs((lines_of(x, options.dims))) do run_line(x, line, t, combine, options, running) end
  return arrays.deliver(arrays.stored(x.sizes, t, running), options)
end

for name, op in pairs { sum = "+", prod = "*", minimum = "min", maximum = "max", count = "+", any = "|" } do
  pn[name] = function(x, options) return pn.reduce(x, op, options) end
end

function pn.cumsum(x, options) return pn.accumulate(x, "+", options) end

-- A search gives the position along a line at which `prefer(v, best)` held last.
local function search(prefer, needed)
  return function(x, options)
    assert(type(x.type) == "string" and (x.n > 0 or not needed))
    local found = per_line(x, "i64", options, function(line)
      local at, best = 0, nil
      for k, i in ipairs(line) do
        if prefer(x.get(i), best) then at, best = k, x.get(i) end
      end
      return at
    end)
    return found ~= 0 and found or nil
  end
end

pn.argmax = search(function(v, best) return best == nil or before(best, v) end, true)
pn.argmin = search(function(v, best) return best == nil or best == best and (v ~= v or before(v, best)) end, true)
pn.findfirst = search(function(v, best) return v and best == nil end)
pn.findlast = search(same)

local function permutation(x, options)
  assert(options.dims or #x.sizes == 1)
  local keys, lt, order = list(x.n, function(i) return (options.by or same)(x.get(i)) end), options.lt or before, {}
  for _, line in ipairs((lines_of(x, options.dims))) do
    local sorted = table.move(line, 1, #line, 1, {})
    table.sort(sorted, function(i, j)
      local a, b = keys[options.rev and j or i], keys[options.rev and i or j]
      return lt(a, b) or i < j and not lt(b, a)
    end)
    for k, i in ipairs(line) do order[i] = sorted[k] end
  end
  return order
end

function pn.sortperm(x, options)
  return arrays.deliver(arrays.stored(x.sizes, "i64", permutation(x, options)), options)
end

function pn.sort(x, options) return arrays.deliver(arrays.gather(x, x.sizes, permutation(x, options)), options) end

function pn.topk(x, k, options)
  local order = permutation(x, { rev = not options.smallest })
  assert(k <= x.n)
  return arrays.gather(x, { k }, order), arrays.stored({ k }, "i64", order)
end

function pn.searchsortedfirst(sorted, v)
  assert(type(v.type) == "string" and sorted.type == v.type)
  return arrays.value(v.sizes, "i64", function(i)
    local first, last = 1, sorted.n
    while first <= last do
      local middle = (first + last) // 2
      if before(sorted.get(middle), v.get(i)) then first = middle + 1 else last = middle - 1 end
    end
    return first
  end)
end

local function runs_of(x)
  local runs, starts = {}, {}
  for i = 1, x.n do
    if i == 1 or before(x.get(i - 1), x.get(i)) or before(x.get(i), x.get(i - 1)) then
      runs[#runs + 1], starts[#starts + 1] = {}, i
    end
    table.insert(runs[#runs], i)
  end
  return arrays.gather(x, { #starts }, starts), runs
end

function pn.unique(x)
  local values, runs = runs_of(pn.sort(x, {}))
  return values, arrays.value({ #runs }, "i64", function(k) return #runs[k] end)
end

function pn.reduce_by_key(keys, values, op)
  assert(#keys.sizes == 1 and arrays.same_shape(keys.sizes, values.sizes))
  local t, combine = accumulator(values, op, {})
  local distinct, runs = runs_of(keys)
  return distinct, arrays.value({ #runs }, t, function(k) return run_line(values, runs[k], t, combine, {}, {}) end)
end

function pn.histogram(x, edges)
  return arrays.value({ edges.n - 1 }, "i64", function(k)
    local low, high = edges.get(k), edges.get(k + 1)
    return pn.findall(x, function(v) return v >= low and (v < high or v == high and k == edges.n - 1) end).n
  end)
end

function pn.scatter(x, index, v, op)
  assert(x.set and type(x.type) == "string" and x.type ~= "bool")
  local given = pn.isarray(v) and v.type or scalars.type_of(v)
  local picks = (op == "min" or op == "max") and scalars.is_integer(given) and scalars.is_integer(x.type)
  local data, updates = pn.totable(x), arrays.admit(v, picks and given or x.type, index.sizes)
  local combine = scalars.operator(op, x.type)
  if op == "+" then check_exact(data, x.type) check_exact(updates, x.type) end
  for k, i in ipairs(pn.totable(index)) do data[i] = combine(assert(data[i]), updates[k]) end
  return pn.assign(x, arrays.stored(x.sizes, x.type, data))
end

function pn.filter(x, f) return x[pn.findall(x, f)] end

local function rearrange(x, subscript, options)
  return arrays.deliver(arrays.gather(x, x.sizes, arrays.walk(x.sizes, x.sizes, subscript)), options)
end

function pn.reverse(x, options)
  local along = set_of(options.dims, #x.sizes)
  return rearrange(x, function(d, j) return along[d] and x.sizes[d] + 1 - j or j end, options)
end

function pn.circshift(x, by, options)
  assert(#by <= #x.sizes)
  return rearrange(x, function(d, j) return (j - 1 - (by[d] or 0)) % x.sizes[d] + 1 end, options)
end

function pn.cat(parts, options)
  local a, b, along = parts[1], parts[2], options.dims
  local sizes = list(math.max(#a.sizes, #b.sizes, along), function(d)
    local p, q = a.sizes[d] or 1, b.sizes[d] or 1
    return d == along and p + q or assert(p == q) and p
  end)
  local t, data, offset = scalars.wider(a.type, b.type), {}, 0
  for _, x in ipairs(parts) do
    local shape = list(#sizes, function(d) return x.sizes[d] or 1 end)
    local places = arrays.walk(sizes, shape, function(d, j) return d == along and j + offset or j end)
    for i, place in ipairs(places) do data[place] = scalars.pick(x.get(i), t) end
    offset = offset + shape[along]
  end
  return arrays.stored(sizes, t, data)
end

-- Only integers, as a float product may round as it likes.
function pn.matmul(a, b, options)
  local m, n = table.unpack(a.sizes)
  assert(#a.sizes == 2 and #b.sizes <= 2 and b.sizes[1] == n and not b.sparse)
  assert(scalars.is_integer(a.type) and scalars.is_integer(b.type))
  return arrays.deliver(arrays.value({ m, b.sizes[2] }, "i64", function(i)
    local total = 0
    for k = 0, n - 1 do total = total + a.get((i - 1) % m + k * m + 1) * b.get((i - 1) // m * n + k + 1) end
    return total
  end), options)
end

return pn
