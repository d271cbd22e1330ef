-- Collective calls: each ends with an agreement, so it succeeds on every rank or raises on all.

---@class mpi.Library what the parts share
---@field pn table
---@field core table the core's functions for a rank, from src/lua/bind/rank.c
---@field library Library the core's checks of arguments and options, from src/lua/define.lua
---@field link table the functions and facts of module.c
---@field call string what this rank is doing, as in "rank 1 is in sum"
local lib = ...

local pn, link = lib.pn, lib.link
local concat, format = table.concat, string.format

---@class mpi.Array
---@field part table this rank's slices of the last dimension
---@field cuts mpi.Cuts
---@field sizes integer[] the whole shape
---@field type string|table
---@field [string] function its methods

---@type table<string, any>
lib.metatable = { __name = "distributed array" }

---@param v any
---@return boolean
function lib.is_distributed(v) return rawequal(getmetatable(v), lib.metatable) end

--- Every rank must go through a table in the same order.
---@param t table
---@return any[]
function lib.sorted_keys(t)
  local keys = {}
  for key in pairs(t) do keys[#keys + 1] = key end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then return type(a) < type(b) end
    return a < b
  end)
  return keys
end

--- Spells a type or a shape.
---@param v string|number|table
---@return string
function lib.spell(v)
  if type(v) ~= "table" then return tostring(v) end
  local words = {}
  for k, key in ipairs(lib.sorted_keys(v)) do
    words[k] = (key == k and "" or key .. " = ") .. lib.spell(v[key])
  end
  return "{" .. concat(words, ", ") .. "}"
end

local verdict ---@type string? once an agreement has ended the call in progress

lib.library = lib.core.library()
lib.refuse = lib.library.refuse

--- Takes what a function of `link` returned, and ends the call if its agreement failed.
---@param failure string?
function lib.check(failure)
  verdict = failure
  if failure then error(failure, 0) end
end

--- Adds an array to what the ranks must agree on.
---@param dtype string|table
---@param shape table
function lib.mention(dtype, shape)
  lib.call = format("%s, on %s of shape %s", lib.call, lib.spell(dtype), lib.spell(shape))
end

--- A copy of options that the core will judge, to be changed at will.
---@param options any
---@return table
function lib.options(options)
  local copy = {}
  if options ~= nil and (type(options) ~= "table" or lib.is_distributed(options)) then
    lib.refuse("the options must be a table, as in {name = value}, not %s", type(options))
  end
  for key, value in pairs(options or copy) do copy[key] = value end
  return copy
end

--- Removes an option, and gives it.
---@param options table
---@param key string
---@return any
function lib.take(options, key)
  local value = options[key]
  options[key] = nil
  return value
end

--- What the ranks must agree on about a result.
---@param result any
---@return string?
local function plan_of(result)
  if not lib.is_distributed(result) then return nil end
  return lib.spell(result.type) .. lib.spell(result.sizes) .. result.cuts.key
end

local function run(f, ...)
  for _, v in ipairs { ... } do
    if lib.is_distributed(v) then lib.mention(v.type, v.sizes) end
  end
  local results = table.pack(f(...))
  lib.check(link.agree(lib.call, nil, plan_of(results[1])))
  return results
end

--- A line of this module would mean nothing to the user. In its place goes the name of the call,
--- unless one of the core's has given its own.
---@param title string
---@param raised any
---@return string
function lib.message(title, raised)
  local cause = string.match(tostring(raised), "^perilune:%d+: (.*)")
  if not cause then return tostring(raised) end
  return string.find(cause, "^%S+: ") and cause or title .. ": " .. cause
end

--- A rank that fails on its own goes to the agreement that the others will come to next.
---@param title string
---@param f function
---@return function
function lib.collective(title, f)
  return function(...)
    verdict, lib.call = nil, "is in " .. title
    local ok, results = pcall(run, f, ...)
    if ok then return table.unpack(results, 1, results.n) end
    error(verdict or link.agree(lib.call, lib.message(title, results)), 2)
  end
end

--- The methods of distributed arrays.
---@type table<string, function>
lib.methods = {}

--- Defines a collective method.
---@param title string
---@param f fun(d: mpi.Array, ...): ...
function lib.method(title, f)
  lib.methods[title] = lib.collective(title, function(d, ...)
    if not lib.is_distributed(d) then lib.refuse "call a method with a colon" end
    return f(d, ...)
  end)
end

lib.module = {
  rank = function() return link.rank end,
  size = function() return link.size end,
  barrier = lib.collective("barrier", function() pn.sync() end),
}
