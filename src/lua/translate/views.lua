-- Views of arrays inside a function, their elements, and assignment. This adds to arrays.lua.

---@type table<string, any>, table<string, any>
local intrinsic, arrays = ...
local convert, isarray, refuse = intrinsic.convert, intrinsic.isarray, intrinsic.refuse
local methods, metatable, wrap = arrays.methods, arrays.metatable, arrays.wrap
local node_of, plain_node_of = arrays.node_of, arrays.plain_node_of
local value, stored = arrays.value, arrays.stored
local each, list_of, count_of = arrays.each, arrays.list_of, arrays.count_of
local to_linear, from_linear, stretched = arrays.to_linear, arrays.from_linear, arrays.stretched
local overlaps, any_clashes, same_items = arrays.overlaps, arrays.any_clashes, arrays.same_items
local options_of, dimensions_of = arrays.options_of, arrays.dimensions_of

-- `source` turns an index of the view into one of the node.
---@param node Node
local function view_of(node, sizes, source, box, slices)
  local view = {
    sizes = sizes, dtype = node.dtype, stamp = node.stamp, array = node.array,
    box = box or node.box, slices = slices, weight = node.weight,
    get = function(index) return node.get(source(index)) end,
    locate = node.locate and function(index) return node.locate(source(index)) end,
    set = node.set and function(index, v) node.set(source(index), v) end,
  }
  function view.clashes(target, aligned)
    if view.array then return overlaps(view, target, aligned) end
    return node.clashes(target, false)
  end
  return wrap(view)
end

local function out_of_range(what, d, size)
  return what .. " is out of range in dimension " .. d .. ", of size " .. size
end

---@alias Origin { first: integer, plain: boolean } `plain` if all the array's axes begin at 1

-- An index from the end is one only where no axis is offset.
---@param origin Origin
local function position(i, size, origin)
  return origin.plain and i < 0 and size + 1 + i or i - origin.first + 1
end

---@return integer first, integer step, integer? size nil where the dimension is dropped
local function read_slice(slice, size, origin, d)
  if type(slice) == "number" then
    local at = position(math.tointeger(slice) or error "an index must be an integer", size, origin)
    assert(at >= 1 and at <= size, out_of_range("index " .. slice, d, size))
    return at, 1, nil
  end
  if isarray(slice) or type(slice) ~= "table" then
    refuse "a view takes integers and slices, as in x:view({ 2, n }, j)"
  end
  if slice[1] == nil and slice.step == nil then return 1, 1, size end
  assert(slice[1] and slice[2] and not slice[3],
    "a slice is {}, {first, last} or {first, last, step = k}")
  local first, last = position(slice[1] | 0, size, origin), position(slice[2] | 0, size, origin)
  local step = (slice.step or 1) | 0
  assert(step ~= 0, "a slice's step must not be zero")
  local count = math.max((last - first) // step + 1, 0)
  last = first + (count - 1) * step
  assert(count == 0 or math.min(first, last) >= 1 and math.max(first, last) <= size,
    out_of_range("slice {" .. slice[1] .. ", " .. slice[2] .. "}", d, size))
  return first, step, count
end

local function take_view(x, key, count)
  local node = node_of(x)
  local rank, sizes, kept, firsts, steps, box, slices = #node.sizes, {}, {}, {}, {}, {}, {}
  if count ~= rank then
    refuse("the array takes one slice for each dimension, so " .. rank .. ", not " .. count)
  end
  local plain = true
  for d = 1, node.firsts and rank or 0 do plain = plain and node.firsts[d] == 1 end
  for d = 1, rank do
    local origin = { first = node.firsts and node.firsts[d] or 1, plain = plain }
    local first, step, size = read_slice(key[d], node.sizes[d], origin, d)
    local last = first + ((size or 1) - 1) * step
    firsts[d], steps[d], box[d] = first, step, { math.min(first, last), math.max(first, last) }
    slices[3 * d - 2], slices[3 * d - 1], slices[3 * d] = first, step, size or -1
    if size then
      sizes[#sizes + 1] = size
      kept[d] = #sizes
    end
  end
  local function source(index)
    return list_of(rank, function(d)
      return kept[d] and firsts[d] + (index[kept[d]] - 1) * steps[d] or firsts[d]
    end)
  end
  if node.array and node.firsts then return view_of(node, sizes, source, box, slices) end
  return view_of(node, sizes, source)
end

function methods.view(x, ...) return take_view(x, { ... }, select("#", ...)) end

function methods.transpose(x)
  local node = plain_node_of(x)
  local rank = #node.sizes
  if rank ~= 1 and rank ~= 2 then refuse "transpose needs a vector or a matrix" end
  return view_of(node, { node.sizes[2] or 1, node.sizes[1] }, function(index)
    return { index[2], rank == 2 and index[1] or nil }
  end)
end

function methods.permute(x, given)
  local node, order = plain_node_of(x), { table.unpack(given) }
  local _, count = dimensions_of(order)
  if count ~= #node.sizes or math.max(0, table.unpack(order)) ~= count then
    refuse "the order must name each dimension once"
  end
  local sizes = list_of(count, function(d) return node.sizes[order[d]] end)
  return view_of(node, sizes, function(index)
    local source = list_of(#node.sizes, function() return 1 end)
    for d = 1, #node.sizes do source[order[d]] = index[d] end
    return source
  end)
end

function methods.diag(x)
  local node = plain_node_of(x)
  if #node.sizes ~= 2 then refuse "diag needs a matrix" end
  return view_of(node, { math.min(node.sizes[1], node.sizes[2]) }, function(index)
    return { index[1], index[1] }
  end)
end

function methods.reshape(x, shape)
  local node = plain_node_of(x)
  local given, known = type(shape) == "number" and { shape } or { table.unpack(shape) }, 1
  for d = 1, #given do known = known * math.abs(given[d]) end
  local sizes = list_of(#given, function(d)
    return given[d] == -1 and count_of(node) // known or given[d]
  end)
  local view = view_of(node, sizes, function(index)
    return from_linear(node.sizes, to_linear(sizes, index))
  end)
  assert(count_of(view.node) == count_of(node),
    "the shape does not fit the " .. count_of(node) .. " elements")
  return view
end

function methods.reverse(x, options)
  local node, dims = plain_node_of(x), options_of(options, { dims = true }).dims
  local chosen = dims and dimensions_of(dims)
  return methods.copy(view_of(node, node.sizes, function(index)
    return list_of(#node.sizes, function(d)
      return (not chosen or chosen[d]) and node.sizes[d] + 1 - index[d] or index[d]
    end)
  end))
end

local function field_of(x, key)
  if not intrinsic.is_computed(x) then return intrinsic.field(x, key) end
  local node = node_of(x)
  if node.array then
    local field = node_of(intrinsic.field(node.array, key))
    return view_of(field, node.sizes, node.locate, node.box, node.slices)
  end
  return value(node.sizes, function(index) return node.get(index)[key] end, node.clashes)
end

function methods.field(x, path)
  local key, rest = intrinsic.split_path(path)
  if rest then return methods.field(field_of(x, key), rest) end
  return field_of(x, key)
end

-- Elements and assignment

local function linear_index(node, i)
  local count = count_of(node)
  assert(i >= 1 and i <= count, "index " .. i .. " is out of range for " .. count .. " elements")
  return from_linear(node.sizes, i | 0)
end

-- The elements of a node at indices that other arrays hold.
---@param picks Node[]
local function picked(node, sizes, source, picks)
  local picks_clash = any_clashes(picks)
  local view = view_of(node, sizes, source)
  view.node.clashes = function(target)
    return node.clashes(target, false) or picks_clash(target, false)
  end
  return view
end

-- Indices are read before anything is written, as the write could change them.
---@param written Node? what is about to be assigned to
local function picks_of(x, written)
  local picks = node_of(x)
  if picks.dtype == "bool" then refuse "a mask cannot select inside a function; use pn.where" end
  if math.type(convert(0, picks.dtype)) ~= "integer" then
    refuse "an array of indices must hold integers"
  end
  if written and written.array and picks.clashes(written, false) then return stored(picks) end
  return picks
end

local function pick_linear(node, key, writes)
  local picks = picks_of(key, writes and node)
  return picked(node, picks.sizes, function(index)
    return linear_index(node, (picks.get(index)))
  end, { picks })
end

-- Takes the slices first, and then picks along the dimensions that have a vector.
local function pick_along(x, key, count, writes)
  local slices, along, all, rank, firsts = {}, {}, {}, 0, node_of(x).firsts
  for d = 1, count do
    slices[d] = isarray(key[d]) and {} or key[d]
    if type(key[d]) ~= "number" then rank = rank + 1 end
    if isarray(key[d]) then
      all[#all + 1] = picks_of(key[d], writes and node_of(x))
      along[rank] = { picks = all[#all], dimension = d, first = firsts and firsts[d] or 1 }
      if #all[#all].sizes ~= 1 then refuse "within braces, an array of indices must be a vector" end
    end
  end
  local node = take_view(x, slices, count).node
  local sizes = list_of(rank, function(d)
    return along[d] and along[d].picks.sizes[1] or node.sizes[d]
  end)
  return picked(node, sizes, function(index)
    return list_of(rank, function(d)
      if not along[d] then return index[d] end
      local i, first = along[d].picks.get { index[d] }, along[d].first
      assert(i >= first and i < first + node.sizes[d],
        out_of_range("index " .. i, along[d].dimension, node.sizes[d]))
      return i - first + 1
    end)
  end, all)
end

-- What a key selects, as a view; and whether it picks by arrays.
local function view_by(x, key, writes)
  if isarray(key) then return pick_linear(plain_node_of(x), key, writes), true end
  if type(key) ~= "table" then
    local node = node_of(x)
    if node.firsts and #node.sizes == 1 then key = key - node.firsts[1] + 1 end
    local index = linear_index(node, key)
    return view_of(node, {}, function() return index end), false
  end
  local count, picks = #{ table.unpack(key) }, false
  for d = 1, count do picks = picks or isarray(key[d]) end
  if picks then return pick_along(x, key, count, writes), true end
  return take_view(x, key, count), false
end

local function index(x, key)
  if type(key) == "string" then return intrinsic.method(key) end
  local view, picks = view_by(x, key, false)
  if picks then return methods.copy(view) end
  if #view.node.sizes == 0 then return (view.node.get {}) end
  return view
end

-- The right side is read first if the target could change it. So is a mask.
---@param mask Node?
local function assign(x, v, mask)
  local target, source = node_of(x), node_of(v)
  if not target.set then
    refuse "inside a function only a captured array, or a view of one, can be written to"
  end
  for d = 1, #source.sizes do
    local size, own = target.sizes[d] or 1, source.sizes[d]
    assert(own == size or own == 1,
      "cannot assign " .. own .. " elements to " .. size .. ", in dimension " .. d)
  end
  local wraps = source.dtype ~= nil and source.dtype ~= "tuple"
    and (source.dtype == "bool" or math.type(convert(0, source.dtype)) == "integer")
  local function copy(from, where)
    each(target.sizes, function(at)
      if where and not where.get(at) then return end
      local element = stretched(from, at)
      if wraps then element = convert(element, target.dtype, source.dtype) end
      target.set(at, element)
    end)
  end
  if mask and mask.clashes(target, true) then return copy(source, stored(mask)) end
  if source.clashes(target, true) then copy(stored(source), mask) else copy(source, mask) end
end

function methods.assign(x, v, options)
  options_of(options)
  assign(x, v)
  return x
end

methods.fill = methods.assign

local function newindex(x, key, v)
  if not isarray(key) or node_of(key).dtype ~= "bool" then
    return assign((view_by(x, key, true)), v)
  end
  if isarray(v) then
    refuse "inside a function a mask takes one element; use x:assign(pn.where(mask, v, x))"
  end
  assert(same_items(node_of(key).sizes, node_of(x).sizes),
    "a mask must have the shape of its array")
  assign(x, v, node_of(key))
end

metatable.__index, metatable.__newindex = index, newindex
function metatable.__call(x, ...) return index(x, { ... }) end

arrays.view_of, arrays.index, arrays.newindex = view_of, index, newindex
