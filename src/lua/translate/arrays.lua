-- Arrays inside a function. This is never run: the translator inlines it, and as ranks and types
-- are constants to it, all that is left of a node and its closures is loops over elements.

---@type table<string, any>
local intrinsic = ...
local apply, convert, probe = intrinsic.apply, intrinsic.convert, intrinsic.probe
local isarray, refuse = intrinsic.isarray, intrinsic.refuse

---@alias Index integer[]

---@class (exact) Node
---@field sizes integer[]
---@field dtype string? nil for a Lua number
---@field get fun(index: Index): any, string?
---@field clashes fun(target: Node, aligned: boolean): boolean whether writing it could change this
---@field weight? integer of a value: the operators that reading one element takes
---@field stamp? integer of a value: the writes that came before it
---@field array? any of a view: the captured array
---@field firsts? integer[] of that array itself, or an elementwise result: where its axes begin
---@field locate? fun(index: Index): Index of a view: where an element is in that array, from 1
---@field set? fun(index: Index, v: any)
---@field skipnan? boolean of what is being reduced
---@field box? integer[][] the first and the last index that it shows of each dimension there
---@field slices? integer[] if it was taken straight from the array: every first, step and size

local metatable, methods = {}, {}

local function never() return false end

---@param node Node
local function wrap(node) return setmetatable({ node = node }, metatable) end

---@param node Node
local function count_of(node)
  local count = 1
  for d = 1, #node.sizes do count = count * node.sizes[d] end
  return count
end

---@param rank integer
---@param make fun(d: integer): any
local function list_of(rank, make)
  local list = {}
  for d = 1, rank do list[d] = make(d) end
  return list
end

-- These only tune a call, so they change nothing here.
local hints = {
  block_size = true, switch_below = true, commutative = true, associative = true, device = true,
}

-- A copy, since the call may be computed later. A call takes those that any of `...` has as keys.
---@return table<string, any>
local function options_of(given, ...)
  local options = {}
  if given == nil then return options end
  if type(given) ~= "table" then refuse "options must be a table, as in { dims = 1 }" end
  for name, v in pairs(given) do
    local known = hints[name]
    for k = 1, select("#", ...) do known = known or select(k, ...)[name] end
    if not known then refuse("inside a function this call takes no option '" .. name .. "'") end
    options[name] = v
  end
  return options
end

-- The dimensions that `dims` names, as a set, and how many there are.
---@return table<integer, boolean>, integer
local function dimensions_of(dims)
  local list, chosen = type(dims) == "table" and { table.unpack(dims) } or { dims }, {}
  for k = 1, #list do
    if math.type(list[k]) ~= "integer" or not intrinsic.is_constant(list[k]) then
      refuse "inside a function, dims must be the same for every element, and integers"
    end
    if list[k] < 1 then refuse "dimensions count from 1" end
    if chosen[list[k]] then refuse("dims names dimension " .. list[k] .. " twice") end
    chosen[list[k]] = true
  end
  return chosen, #list
end

-- A user's function that a value will call where it is used; see deferred.c.
---@return fun(at: integer?, ...): any
local function deferred(f)
  local changes, turn, seed = intrinsic.defer(f)
  return function(at, ...) return (intrinsic.call_deferred(changes, turn, seed, at, f, ...)) end
end

-- Visits every index in linear order.
---@param sizes integer[]
---@param visit fun(index: Index)
local function each(sizes, visit)
  local index = list_of(#sizes, function() return 1 end)
  local loop = function() visit(index) end
  for d = 1, #sizes do
    local inner = loop
    loop = function()
      for i = 1, sizes[d] do
        index[d] = i
        inner()
      end
    end
  end
  loop()
end

local function to_linear(sizes, index)
  local at = 0
  for d = #sizes, 1, -1 do at = at * sizes[d] + index[d] - 1 end
  return at + 1
end

local function from_linear(sizes, at)
  local index, rest = {}, at - 1
  for d = 1, #sizes - 1 do index[d], rest = rest % sizes[d] + 1, rest // sizes[d] end
  if #sizes > 0 then index[#sizes] = rest + 1 end
  return index
end

local function same_items(a, b)
  local same = #a == #b
  for k = 1, math.min(#a, #b) do same = same and a[k] == b[k] end
  return same
end

---@param view Node
---@param target Node
---@param aligned boolean whether each element is read just where it is written
local function overlaps(view, target, aligned)
  if not intrinsic.may_alias(view.array, target.array) then return false end
  if not intrinsic.is_same(view.array, target.array) then return true end
  if aligned and view.slices and target.slices and same_items(view.slices, target.slices) then
    return false
  end
  for d = 1, #view.box do
    if view.box[d][2] < target.box[d][1] or target.box[d][2] < view.box[d][1] then return false end
  end
  return true
end

---@return Node
local function whole(array)
  local rank = intrinsic.ndims(array)
  local sizes = list_of(rank, function(d) return intrinsic.size(array, d) end)
  local firsts = list_of(rank, function(d) return intrinsic.first_index(array, d) end)
  local function place(index)
    return list_of(rank, function(d) return index[d] + firsts[d] - 1 end)
  end
  local node = {
    sizes = sizes, dtype = intrinsic.dtype(array), array = array, firsts = firsts, slices = {},
    box = list_of(rank, function(d) return { 1, sizes[d] } end),
    locate = function(index) return index end,
    get = function(index) return array[place(index)] end,
    set = function(index, v) array[place(index)] = v end,
  }
  function node.clashes(target, aligned) return overlaps(node, target, aligned) end
  return node
end

---@return Node
local function node_of(x)
  if not isarray(x) then return { sizes = {}, get = function() return x end, clashes = never } end
  if not intrinsic.is_computed(x) then return whole(x) end
  intrinsic.use_stamp(x.node.stamp)
  return x.node
end

-- For a call that would lose the axes.
---@return Node
local function plain_node_of(x)
  local node = node_of(x)
  for d = 1, node.firsts and #node.sizes or 0 do
    assert(node.firsts[d] == 1, "this call takes no array with offset axes; capture x:offset()")
  end
  return node
end

---@param node Node
---@return Node
local function stored(node)
  local list, count, sizes = {}, 0, node.sizes
  each(sizes, function(index)
    count = count + 1
    list[count] = (node.get(index))
  end)
  local function get(index) return list[to_linear(sizes, index)] end
  return { sizes = sizes, dtype = node.dtype, get = get, clashes = never }
end

local function type_given(get, sizes)
  return probe(get, list_of(#sizes, function() return intrinsic.unknown() end))
end

-- An operand that is used twice is computed twice, so weights can double with each operator.
local MOST_WEIGHT <const> = 40

-- A value is computed where it is used, unless a write may come between or it is too heavy.
---@param operands Node[]?
local function value(sizes, get, clashes, operands)
  local node = { sizes = sizes, dtype = type_given(get, sizes), get = get, clashes = clashes }
  local weight = 1
  for _, operand in ipairs(operands or {}) do weight = weight + (operand.weight or 0) end
  node.stamp, node.weight = intrinsic.stamp(), weight
  local is_heavy = intrinsic.is_constant(weight) and weight > MOST_WEIGHT
  return wrap(node.stamp and not is_heavy and node or stored(node))
end

-- Broadcasting

---@param nodes Node[]
local function joint_sizes(nodes)
  local sizes = {}
  for k = 1, #nodes do
    for d = 1, #nodes[k].sizes do
      local size, own = sizes[d] or nodes[k].sizes[d], nodes[k].sizes[d]
      assert(size == own or size == 1 or own == 1,
        "sizes " .. size .. " and " .. own .. " do not broadcast, in dimension " .. d)
      sizes[d] = size == 1 and own or size
    end
  end
  return sizes
end

---@param node Node
---@param index Index
local function stretched(node, index)
  return (node.get(list_of(#node.sizes, function(d)
    return math.min(index[d] or 1, node.sizes[d])
  end)))
end

local function any_clashes(nodes)
  return function(target, aligned)
    local found = false
    for k = 1, #nodes do found = found or nodes[k].clashes(target, aligned) end
    return found
  end
end

local function nodes_of(operands, count)
  return list_of(count, function(k) return node_of(operands[k]) end)
end

-- Gives an elementwise result the axes of its operands. A size of 1 that stretches has no say.
---@param nodes Node[]
local function with_axes(result, nodes)
  local sizes, has_axes = result.node.sizes, false
  for k = 1, #nodes do has_axes = has_axes or nodes[k].firsts ~= nil end
  if not has_axes then return result end
  result.node.firsts = list_of(#sizes, function(d)
    local first, found = 1, false
    for k = 1, #nodes do
      local own, counts = nodes[k].firsts and nodes[k].firsts[d] or 1, nodes[k].sizes[d] == sizes[d]
      assert(not (found and counts) or own == first, "the operands' offset axes differ")
      first, found = counts and own or first, found or counts
    end
    return first
  end)
  return result
end

local function elementwise(op, ...)
  local nodes = nodes_of({ ... }, select("#", ...))
  return with_axes(value(joint_sizes(nodes), function(index)
    local operands = {}
    for k = 1, #nodes do
      operands[2 * k - 1], operands[2 * k] = stretched(nodes[k], index), nodes[k].dtype
    end
    return apply(op, table.unpack(operands, 1, 2 * #nodes))
  end, any_clashes(nodes), nodes), nodes)
end

for event, op in pairs {
  add = "ADD", sub = "SUB", mul = "MUL", div = "DIV", idiv = "IDIV", mod = "MOD", pow = "POW",
  band = "AND", bor = "OR", bxor = "XOR", shl = "SHL", shr = "SHR",
} do
  local operator = intrinsic[op]
  -- The test parts the paths where `a` is a number on some, as a sum that starts at 0 is.
  metatable["__" .. event] = function(a, b)
    if isarray(a) then return elementwise(operator, a, b) end
    return elementwise(operator, a, b)
  end
end

function metatable.__unm(a) return elementwise(intrinsic.NEG, a) end
function metatable.__bnot(a) return elementwise(intrinsic.NOT, a) end
function metatable.__lt()
  refuse "Lua makes < and > give one boolean; compare elements with x:lt(y)"
end
metatable.__le = metatable.__lt

-- The function may read any array that the kernel does.
function methods.map(...)
  local arguments, count = { ... }, select("#", ...)
  if type(arguments[count]) ~= "function" then count = count - 1 end
  if type(arguments[count]) ~= "function" then refuse "map needs a function after its operands" end
  local options = options_of(arguments[count + 1], { dtype = true })
  local f, nodes = deferred(arguments[count]), nodes_of(arguments, count - 1)
  local operands_clash, sizes = any_clashes(nodes), joint_sizes(nodes)
  local function get(index)
    local elements = list_of(#nodes, function(k) return stretched(nodes[k], index) end)
    return (f(to_linear(sizes, index), table.unpack(elements, 1, #nodes)))
  end
  local dtype = options.dtype or type_given(get, sizes)
  local function converted(index) return convert(get(index), dtype), dtype end
  return with_axes(value(sizes, converted, function(target, aligned)
    return intrinsic.is_read(target.array) or operands_clash(target, aligned)
  end, nodes), nodes)
end

function methods.astype(x, dtype, options)
  options_of(options)
  local node = node_of(x)
  if type(dtype) ~= "string" then refuse "inside a function, astype takes the name of a type" end
  local function get(index) return convert(node.get(index), dtype, node.dtype), dtype end
  return with_axes(value(node.sizes, get, node.clashes, { node }), { node })
end

function methods.copy(x, options)
  options_of(options)
  local node = node_of(x)
  local function get(index) return node.get(index), node.dtype end
  return with_axes(value(node.sizes, get, node.clashes, { node }), { node })
end

function methods.eval(x) return x end
function methods.dtype(x) return node_of(x).dtype end
function methods.shape(x) return table.move(node_of(x).sizes, 1, #node_of(x).sizes, 1, {}) end

function methods.axes(x)
  local node = node_of(x)
  return list_of(#node.sizes, function(d)
    local first = node.firsts and node.firsts[d] or 1
    return { first, first + node.sizes[d] - 1 }
  end)
end

function metatable.__len(x) return count_of(x.node) end

return {
  metatable = metatable, methods = methods, elementwise = elementwise,
  size = function(x, d) return node_of(x).sizes[d] or 1 end,
  ndims = function(x) return #node_of(x).sizes end,
  as_complex = function(v) return type(v) == "number" and { re = v, im = 0 } or v end,

  -- For views.lua and reductions.lua.
  wrap = wrap, node_of = node_of, plain_node_of = plain_node_of,
  value = value, stored = stored, deferred = deferred,
  each = each, list_of = list_of, count_of = count_of, same_items = same_items,
  to_linear = to_linear, from_linear = from_linear, stretched = stretched,
  overlaps = overlaps, any_clashes = any_clashes,
  options_of = options_of, dimensions_of = dimensions_of,
}
