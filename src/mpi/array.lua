-- Making distributed arrays, and getting ordinary ones from them.

---@class mpi.Library
local lib = ...

local pn, core, link, methods = lib.pn, lib.core, lib.link, lib.methods
local rank, size = link.rank, link.size
local check, read_options = lib.library.check, lib.library.options

---@param x any
local function check_splittable(x)
  if lib.is_distributed(x) then lib.refuse "the array is distributed already" end
  if check.array(x, "argument 1"):ndims() == 0 then
    lib.refuse "a 0-d array has no dimension to split"
  end
end

---@param v any
---@param what string
---@param most integer
---@return integer
local function check_count(v, what, most)
  local n = check.count(v, what)
  if n > most then lib.refuse("%s must be at most %d, but is %d", what, most, n) end
  return n
end

-- A conversion turns the view into a value, and computes nothing.
lib.module.distribute = lib.collective("distribute", function(x, options)
  check_splittable(x)
  lib.mention(x:dtype(), x:shape())
  local cuts = lib.cut_evenly(x:size(x:ndims()))
  local o = read_options(options, { device = "string" })
  return lib.wrap(lib.own(x, cuts):astype(x:dtype(), o), cuts)
end)

lib.module.fromlocal = lib.collective("fromlocal", function(part)
  check_splittable(part)
  lib.mention(part:dtype(), lib.resize(part:shape(), "any"))
  local counts = lib.tell_all { part:size(part:ndims()) }
  return lib.wrap(lib.dense(part), lib.cut(function(r) return counts[r + 1] end))
end)

lib.method("gather", function(d, options)
  local root = read_options(options, { root = "count" }).root
  if not root then return lib.gather(d.part, d.cuts, lib.slice_size(d.sizes)):reshape(d.sizes) end
  root = check_count(root, "root", size - 1)
  local whole = lib.fetch(d, function(r) return 0, r == root and d.cuts[size] or 0 end)
  return rank == root and whole or nil
end)

--- The `width` slices beside each part, on the side of cuts[rank + side].
---@param d mpi.Array
---@param width integer
---@param side 0|1
---@param o table
---@return table inside the array
---@return table beyond its end
local function border(d, width, side, o)
  local function shifted(by)
    return function(r)
      local low = d.cuts[r + side] + (side - 1) * width + by
      return low, low + width
    end
  end
  local inside = lib.fetch(d, shifted(0))
  if o.periodic then return inside, lib.fetch(d, shifted((1 - 2 * side) * d.cuts[size])) end
  local shape = lib.resize(d.sizes, width - inside:size(#d.sizes))
  local like = { dtype = d.type, device = lib.home(d.part) }
  return inside, o.fill == nil and pn.zeros(shape, like) or pn.full(shape, o.fill, like)
end

lib.method("halo", function(d, width, options)
  local o = read_options(options, { fill = "any", periodic = "boolean" })
  if o.periodic and o.fill ~= nil then lib.refuse "a periodic array has no ends to fill" end
  width = check_count(width, "the width", o.periodic and d.cuts[size] or 1 << 60)
  local before, first = border(d, width, 0, o)
  local after, last = border(d, width, 1, o)
  return pn.cat({ first, before, d.part, after, last }, { dims = #d.sizes })
end)

--- Defines a method that involves no other rank.
---@param name string
---@param f fun(d: mpi.Array, ...): ...
local function query(name, f)
  methods[name] = function(d, ...)
    if not lib.is_distributed(d) then error(name .. ": call a method with a colon", 2) end
    local results = table.pack(pcall(f, d, ...))
    if not results[1] then error(lib.message(name, results[2]), 2) end
    return table.unpack(results, 2, results.n)
  end
end

query("localpart", function(d) return d.part end)
query("span", function(d) return d.cuts[rank] + 1, d.cuts[rank + 1] end)
query("shape", function(d) return lib.resize(d.sizes, d.cuts[size]) end)
query("size", function(d, k) return k == #d.sizes and d.cuts[size] or d.part:size(k) end)
query("ndims", function(d) return #d.sizes end)
query("dtype", function(d) return d.part:dtype() end)
query("device", function(d) return d.part:device() end)
query("free", function(d) d.part:free() end)

local metatable = lib.metatable
metatable.__close = methods.free

function metatable.__len(d) return lib.product(d.sizes) end

function metatable.__tostring(d)
  return string.format("distributed %s array of shape %s; rank %d of %d has slices %d to %d",
    lib.spell(d.type), lib.spell(d.sizes), rank, size, d:span())
end

local WAY_OUT = "; use an ordinary array, from :localpart() or :gather()"

local function refuse_index() error("a distributed array cannot be indexed" .. WAY_OUT, 2) end
metatable.__newindex, metatable.__call = refuse_index, refuse_index

function metatable.__index(_, key)
  if type(key) ~= "string" then return refuse_index() end
  return methods[key] or error("a distributed array has no method '" .. key .. "'" .. WAY_OUT, 2)
end

-- All ranks draw from the random stream of the first.
core.join(link.turn, link.neighbours, link.cores, link.sharers)
lib.collective("require", function()
  local streams = lib.tell_all { core.stream() }
  core.stream(streams[1], streams[2])
end)()
