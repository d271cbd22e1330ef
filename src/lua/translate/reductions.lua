-- Reductions and scans inside a function, from left to right. This adds to arrays.lua.

---@type table<string, any>, table<string, any>
local intrinsic, arrays = ...
local apply, convert, refuse = intrinsic.apply, intrinsic.convert, intrinsic.refuse
local methods, node_of, options_of = arrays.methods, arrays.node_of, arrays.options_of
local plain_node_of = arrays.plain_node_of
local each, list_of, count_of = arrays.each, arrays.list_of, arrays.count_of

-- Options.
local DIMS, DTYPE, INIT = { dims = true }, { dtype = true }, { init = true }
local SKIPNAN, LINEAR = { skipnan = true }, { linear = true }

local operators = {
  ["+"] = intrinsic.ADD, ["*"] = intrinsic.MUL, min = intrinsic.MIN, max = intrinsic.MAX,
  ["&"] = intrinsic.AND, ["|"] = intrinsic.OR, xor = intrinsic.XOR,
}
local identities = { ["+"] = 0, ["*"] = 1, ["&"] = -1, ["|"] = 0, xor = 0 }

-- What sums are given in, and what they are kept in meanwhile, so that rounding does not pile up.
local sum_types = {
  f16 = "f32", bf16 = "f32", f32 = "f32", f64 = "f64", c64 = "c64", c128 = "c128", u64 = "u64",
}
local wide_types = { f32 = "f64", c64 = "c128" }

local function sum_type(node) return sum_types[node.dtype] or "i64" end
local function real_type(node)
  return sum_type(node) == "f32" and "f32" or sum_type(node) == "c64" and "f32" or "f64"
end

local function holds_integers(node) return math.type(convert(0, sum_type(node))) == "integer" end
local function is_nan(v) return (apply(intrinsic.ISNAN, v)) end

---@param node Node
---@param step fun(total: any, element: any, at: integer): any
local function fold(node, total, step)
  local at = 0
  each(node.sizes, function(index)
    at = at + 1
    local v = node.get(index)
    if not (node.skipnan and is_nan(v)) then total = step(total, v, at) end
  end)
  return total
end

-- The elements that a fold visits.
local function count_kept(node)
  if not node.skipnan then return count_of(node) end
  return fold(node, 0, function(count) return count + 1 end)
end

local function first_of(node)
  assert(count_of(node) > 0, "there are no elements to reduce, and no init")
  return (node.get(list_of(#node.sizes, function() return 1 end)))
end

-- A function of two elements, its starting value if it has one, and the type of its result.
local function combiner(node, op, options)
  if intrinsic.isarray(options.init) then refuse "inside a function, init must be one element" end
  if type(op) == "function" then
    if options.dtype then
      refuse "inside a function, dtype goes only with a named operator; use :astype"
    end
    return op, options.init, nil
  end
  if not operators[op] then refuse "op must be a function, or the name of an operator" end
  local widens = op == "+" or op == "*"
  local promotes = math.type(options.init) == "integer" and holds_integers(node)
  local dtype = options.dtype or (widens or promotes) and sum_type(node) or node.dtype
  local kept = widens and wide_types[dtype] or dtype
  local init = options.init or identities[op]
  local function combine(a, b)
    return (apply(operators[op], a, kept, convert(b, kept, node.dtype), kept))
  end
  local is_whole = kept == "bool" or math.type(convert(0, kept)) == "integer"
  if math.type(options.init) == "float" and is_whole then
    dtype, kept = "f64", "f64"
  end
  if init == nil then return combine, nil, dtype end
  return combine, convert(init, kept), dtype
end

local function reduce(node, op, options)
  local combine, total, dtype = combiner(node, op, options)
  if total == nil and node.skipnan then
    total = fold(node, convert(0 / 0, dtype), function(sum, v)
      return combine(is_nan(sum) and v or sum, v)
    end)
  elseif total == nil then
    local first = first_of(node)
    total = fold(node, dtype and convert(first, dtype, node.dtype) or first, function(sum, v, at)
      if at == 1 then return sum end
      return combine(sum, v)
    end)
  else
    total = fold(node, total, function(sum, v) return combine(sum, v) end)
  end
  if dtype then return convert(total, dtype), dtype end
  return total
end

-- The elements along the chosen dimensions, at an index of the others.
local function part_of(node, chosen, at)
  local sizes, places = {}, {}
  for d = 1, #node.sizes do
    if chosen[d] then
      sizes[#sizes + 1] = node.sizes[d]
      places[d] = #sizes
    end
  end
  local function source(index)
    return list_of(#node.sizes, function(d) return places[d] and index[places[d]] or at[d] end)
  end
  return arrays.view_of(node, sizes, source).node, source
end

local function unaligned(node) return function(target) return node.clashes(target, false) end end

-- A user's operator may read any array that the kernel does, and is called where the value is used.
local function deferred_operator(node, op)
  if type(op) ~= "function" then return op, unaligned(node) end
  local call = arrays.deferred(op)
  return function(a, b) return (call(nil, a, b)) end,
    function(target) return intrinsic.is_read(target.array) or node.clashes(target, false) end
end

local function skipping(node, options)
  if not options.skipnan or holds_integers(node) then return node end
  return { sizes = node.sizes, dtype = node.dtype, get = node.get, skipnan = true }
end

local function same_place(at) return at end

-- `f` reduces a whole node, and gives its result and that one's type. Its third argument turns a
-- position in that node into the index to report.
---@param f fun(node: Node, options: table, report: function, op: any): any, string?
local function reduce_by(f, x, options, op)
  local node = options.dims and plain_node_of(x) or node_of(x)
  if node.dtype == "tuple" and type(op) ~= "function" then
    refuse "inside a function, this reduces numbers; take one :field, or give a function"
  end
  if not options.dims then return (f(skipping(node, options), options, same_place, op)) end
  local chosen, count = arrays.dimensions_of(options.dims)
  local sizes = list_of(#node.sizes, function(d) return chosen[d] and 1 or node.sizes[d] end)
  local later, clashes = deferred_operator(node, op)
  return arrays.value(sizes, function(at)
    local part, source = part_of(node, chosen, at)
    local function report(place)
      if count == 1 and not options.linear then return place end
      return arrays.to_linear(node.sizes, source(arrays.from_linear(part.sizes, place)))
    end
    return f(skipping(part, options), options, report, later)
  end, clashes)
end

-- Makes a method of such a function, which takes `dims` and the options of two more sets.
local function reduction(f, first, second)
  return function(x, options) return reduce_by(f, x, options_of(options, DIMS, first, second)) end
end

local function by_operator(node, options, _, op) return reduce(node, op, options) end

local function named(op)
  return function(x, options)
    return reduce_by(by_operator, x, options_of(options, DIMS, DTYPE, INIT, SKIPNAN), op)
  end
end

methods.sum, methods.prod = named "+", named "*"
methods.minimum, methods.maximum = named "min", named "max"

function methods.extrema(x, options)
  return methods.minimum(x, options), methods.maximum(x, options)
end
function methods.reduce(x, op, options)
  return reduce_by(by_operator, x, options_of(options, DIMS, DTYPE, INIT), op)
end
function methods.mapreduce(x, f, op, options)
  return methods.reduce(methods.map(x, f), op, options)
end

function methods.fold(x, op, init, given)
  local options = options_of(given, DIMS, DTYPE)
  options.init = init
  return reduce_by(by_operator, x, options, op)
end

function methods.dot(x, y, options)
  local a, b = node_of(x), node_of(y)
  for d = 1, math.max(#a.sizes, #b.sizes) do
    assert((a.sizes[d] or 1) == (b.sizes[d] or 1), "dot needs equal shapes")
  end
  local conjugate = arrays.elementwise(intrinsic.CONJ, methods.astype(x, sum_type(a)))
  if sum_type(b) == "f32" then y = methods.astype(y, "f32") end
  return methods.reduce(arrays.elementwise(intrinsic.MUL, conjugate, y), "+", options)
end

local function is_complex(node) return node.dtype == "c64" or node.dtype == "c128" end
local function wide(node, v) return convert(v, is_complex(node) and "c128" or "f64", node.dtype) end
local function magnitude(v) return (apply(intrinsic.ABS, v)) end

local function mean(node)
  local count = count_kept(node)
  local total = fold(node, wide(node, 0), function(sum, v) return sum + wide(node, v) end) / count
  if count == 0 or magnitude(total) < math.huge then return total end
  return fold(node, wide(node, 0), function(sum, v) return sum + wide(node, v) / count end)
end

-- The root of the sum of squares. Where those leave the range of floats it tries again, scaled.
local function length(node, centre)
  local function size(v) return magnitude(wide(node, v) - centre) end
  local squares = fold(node, 0.0, function(sum, v) return sum + size(v) * size(v) end)
  if squares > 1e-30 and squares < math.huge or squares ~= squares then
    return math.sqrt(squares)
  end
  local largest = fold(node, 0.0, function(most, v) return math.max(most, size(v)) end)
  if largest == 0 or largest == math.huge then return largest end
  return largest * math.sqrt(fold(node, 0.0, function(sum, v)
    return sum + (size(v) / largest) ^ 2
  end))
end

local function freedom(node, options)
  return math.max(count_kept(node) - (options.corrected == false and 0 or 1), 0)
end

local function real(f, takes)
  return reduction(function(node, options)
    local dtype = options.dtype or real_type(node)
    return convert(f(node, options), dtype), dtype
  end, DTYPE, takes)
end

methods.mean = reduction(function(node, options)
  local dtype = options.dtype or holds_integers(node) and "f64" or sum_type(node)
  return convert(mean(node), dtype), dtype
end, DTYPE, SKIPNAN)

local SPREAD = { corrected = true, skipnan = true }

methods.var = real(function(node, options)
  local centre = mean(node)
  return fold(node, 0.0, function(sum, v)
    return sum + magnitude(wide(node, v) - centre) ^ 2
  end) / freedom(node, options)
end, SPREAD)

methods.std = real(function(node, options)
  return length(node, mean(node)) / math.sqrt(freedom(node, options))
end, SPREAD)

methods.norm = real(function(node, options)
  local p = options.p or 2
  if p == 2 then return length(node, 0.0) end
  local function size(v) return magnitude(wide(node, v)) end
  if p == math.huge then
    return fold(node, 0.0, function(most, v) return (apply(intrinsic.MAX, most, nil, size(v))) end)
  end
  if p == 0 then
    return fold(node, 0.0, function(sum, v) return size(v) ~= 0 and sum + 1 or sum end)
  end
  if p == 1 then return fold(node, 0.0, function(sum, v) return sum + size(v) end) end
  return fold(node, 0.0, function(sum, v) return sum + size(v) ^ p end) ^ (1 / p)
end, { p = true })

-- Makes a method that takes a bool array, or an array and a predicate.
local function over_mask(f, first, second)
  local method = reduction(function(node, options, report)
    if node.dtype ~= "bool" then
      refuse "this needs a bool array or a predicate; compare first, as in x:ne(0)"
    end
    return f(node, options, report)
  end, first, second)
  return function(x, predicate, options)
    if type(predicate) == "function" then
      return method(methods.map(x, predicate), options)
    end
    return method(x, predicate)
  end
end

methods.count = over_mask(function(node, options)
  return reduce(node, "+", options)
end, INIT, DTYPE)

methods.any = over_mask(function(node, options)
  return fold(node, options.init or false, function(found, v) return found or v end)
end, INIT, INIT)

methods.all = over_mask(function(node, options)
  return fold(node, options.init ~= false, function(found, v) return found and v end)
end, INIT, INIT)

-- A place of 0 is none, which is nil except within an array.
local function index_of(place, options, report)
  if place > 0 then return report(place), "i64" end
  return options.dims and 0, "i64"
end

local function finder(step)
  return over_mask(function(node, options, report)
    return index_of(fold(node, 0, step), options, report)
  end, LINEAR, LINEAR)
end

methods.findlast = finder(function(found, v, at) return v and at or found end)
methods.findfirst = finder(function(found, v, at) return v and found == 0 and at or found end)

-- The first of equals wins, and so does NaN. `op` is MIN or MAX, which tell the zeros apart.
local function search(op)
  local function find(node)
    local best, dtype = node.skipnan and 0 / 0 or first_of(node), node.dtype
    local place = fold(node, node.skipnan and 0 or 1, function(place, v, at)
      local chosen = apply(op, best, dtype, v, dtype)
      local stays = best ~= best or apply(intrinsic.SAME, chosen, dtype, best, dtype)
      if stays and place > 0 then return place end
      best = v
      return at
    end)
    return best, place
  end
  local position = reduction(function(node, options, report)
    local _, place = find(node)
    if node.skipnan then return index_of(place, options, report) end
    return report(place), "i64"
  end, SKIPNAN, LINEAR)
  local extreme = reduction(function(node) return find(node), node.dtype end, SKIPNAN, LINEAR)
  return position, function(x, given)
    local options = options_of(given, DIMS, SKIPNAN, LINEAR)
    if options.dims then return extreme(x, options), position(x, options) end
    local node = skipping(node_of(x), options)
    local best, place = find(node)
    if node.skipnan and place == 0 then return best, nil end
    return best, place
  end
end

methods.argmin, methods.findmin = search(intrinsic.MIN)
methods.argmax, methods.findmax = search(intrinsic.MAX)

-- A scan stores nothing. It keeps its place, so reading it in order takes one step an element.
local function scan_line(node, op, options)
  local combine, init, dtype = combiner(node, op, options)
  local done, total = 0, init
  return function(last)
    if last < done then done, total = 0, init end
    for at = done + 1, last do
      local v = node.get(arrays.from_linear(node.sizes, at))
      if total ~= nil then
        total = combine(total, v)
      else
        total = dtype and convert(v, dtype, node.dtype) or v
      end
    end
    done = last
    assert(total ~= nil, "an exclusive scan needs init")
    if dtype then return convert(total, dtype), dtype end
    return total
  end
end

function methods.accumulate(x, given_op, given)
  local node = plain_node_of(x)
  local options = options_of(given, DIMS, DTYPE, INIT, { exclusive = true })
  local dims, behind = options.dims, options.exclusive and 1 or 0
  local op, clashes = deferred_operator(node, given_op)
  if type(dims) == "table" then refuse "a scan goes along one dimension" end
  local chosen = dims and arrays.dimensions_of(dims)
  if dims and not (dims == 1 and #node.sizes == 1) then
    return arrays.value(node.sizes, function(index)
      return scan_line(part_of(node, chosen, index), op, options)((index[dims] or 1) - behind)
    end, clashes)
  end
  local through = scan_line(node, op, options)
  return arrays.value(node.sizes, function(index)
    return through(arrays.to_linear(node.sizes, index) - behind)
  end, clashes)
end

function methods.cumsum(x, options) return methods.accumulate(x, "+", options) end
function methods.cumprod(x, options) return methods.accumulate(x, "*", options) end
