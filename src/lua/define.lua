-- Functions of the module that are written in Lua. A file of src/lua/library/ is given `lib`, and
-- calls `define` at the start of a line for each:
--
--   define("triu", { "x: matrix", "k?: integer", out = true }, function(x, k, o) ... end)
--
-- The signature lists the parameters, each with its kind: a key of KINDS, and "any" if left out.
-- A `?` makes one optional, and "..." gathers the rest into a list. Its other keys are the options,
-- each with its kind, or with a list of words of which the first is the default. All functions
-- take `device`, `block_size` and `switch_below`.
--
-- The body gets checked arguments, then a table of its own with the options. `o.device` is where
-- the arrays and `out` live, or else the option; an array that lived nowhere has been placed there.
-- With `out = true`, the result is written to `o.out`, unless the body returns that.
-- Whatever the body raises, or a call within it, gets the function's name and the user's line.

local pn, private, run_file = ...

local concat, format, match = table.concat, string.format, string.match
local isarray, tointeger = pn.isarray, math.tointeger

---@class Library
---@field pn table the module's functions, which no script can change
---@field public private table bindings that scripts do not see
local lib = { pn = pn, private = private }

local MAX_DIMS = 8

--- Raises a complaint about the call in progress.
---@param text string a format
local function refuse(text, ...) error(format(text, ...), 1) end
lib.refuse = refuse

--- A shape or a type, as messages spell it.
---@param v string|integer[]|table
---@return string
function lib.spell(v)
  if type(v) ~= "table" then return tostring(v) end
  if next(v) == nil then return "{}" end
  return math.type(v[1]) and concat(v, "x") or "tuples"
end

---@param v any
---@return string
local function kind_of(v) return isarray(v) and "an array" or type(v) end

---@param name string of a Lua type
---@param words string
---@return fun(v: any, what: string): any
local function of_type(name, words)
  return function(v, what)
    if type(v) ~= name then refuse("%s must be %s, not %s", what, words, kind_of(v)) end
    return v
  end
end

--- Each checks a value, and gives it in its usual form. `what` names it in a message.
---@type table<string, fun(v: any, what: string): any>
local KINDS = {
  number = of_type("number", "a number"),
  boolean = of_type("boolean", "true or false"),
  string = of_type("string", "a string"),
  ["function"] = of_type("function", "a function"),
}
lib.check = KINDS

function KINDS.any(v, what)
  if v == nil then refuse("%s is missing", what) end
  return v
end

function KINDS.integer(v, what)
  return math.type(v) and tointeger(v)
    or refuse("%s must be an integer, not %s", what, math.type(v) and tostring(v) or kind_of(v))
end

--- An integer that is not negative.
function KINDS.count(v, what)
  v = KINDS.integer(v, what)
  if v < 0 then refuse("%s must not be negative, but is %d", what, v) end
  return v
end

function KINDS.list(v, what)
  if type(v) ~= "table" then refuse("%s must be a list, not %s", what, kind_of(v)) end
  for key in next, v do
    if math.type(key) ~= "integer" or key < 1 or key > rawlen(v) then
      refuse("%s must be a plain list, but has the key '%.40s'", what, tostring(key))
    end
  end
  return v
end

--- An integer or a list of them, as a new list.
function KINDS.sizes(v, what)
  if type(v) ~= "table" then return { KINDS.count(v, what) } end
  if #KINDS.list(v, what) > MAX_DIMS then
    refuse("%s has %d entries, but an array has at most %d dimensions", what, #v, MAX_DIMS)
  end
  local sizes = {}
  for d = 1, #v do sizes[d] = KINDS.count(v[d], what) end
  return sizes
end

function KINDS.dimension(v, what)
  v = KINDS.integer(v, what)
  if v < 1 then refuse("%s is %d, but dimensions count from 1", what, v) end
  if v > MAX_DIMS then
    refuse("%s is %d, but an array has at most %d dimensions", what, v, MAX_DIMS)
  end
  return v
end

--- One dimension or several, as a new list.
function KINDS.dims(v, what)
  if type(v) ~= "table" then return { KINDS.dimension(v, what) } end
  local dims, seen = {}, {}
  for k = 1, #KINDS.list(v, what) do
    local d = KINDS.dimension(v[k], what)
    if seen[d] then refuse("%s lists dimension %d twice", what, d) end
    dims[k], seen[d] = d, true
  end
  return dims
end

function KINDS.array(v, what)
  if isarray(v) then return v end
  local metatable = type(v) == "table" and getmetatable(v)
  if type(metatable) == "table" and type(metatable.__name) == "string" then
    refuse("%s must be an ordinary array, not a %s", what, metatable.__name)
  end
  refuse("%s must be an array, not %s", what,
    type(v) == "table" and "a table; make one with pn.array" or type(v))
end

--- An array whose elements are not tuples.
function KINDS.numbers(v, what)
  if type(KINDS.array(v, what):dtype()) == "table" then
    refuse("the elements of %s are tuples; take one :field", what)
  end
  return v
end

--- An n x 1 array will do, and becomes a view of one dimension.
function KINDS.vector(v, what)
  local rank = KINDS.array(v, what):ndims()
  for d = 2, rank do
    if v:size(d) ~= 1 then
      refuse("%s must be a vector, not of shape %s", what, lib.spell(v:shape()))
    end
  end
  return rank == 1 and v or v:reshape { #v }
end

function KINDS.matrix(v, what)
  if KINDS.array(v, what):ndims() ~= 2 then
    refuse("%s must be a matrix, not of shape %s", what, lib.spell(v:shape()))
  end
  return v
end

---@param words string[]
---@param v any
---@param what string
---@return string?
local function check_word(words, v, what)
  for _, word in ipairs(words) do
    if v == word then return v end
  end
  refuse('%s must be one of "%s", not %.40s', what, concat(words, '", "'),
    type(v) == "string" and "'" .. v .. "'" or kind_of(v))
end

---@param known table<string, any>
---@param key any
local function refuse_option(known, key)
  local names = {}
  for name in pairs(known) do names[#names + 1] = name end
  table.sort(names)
  refuse("unknown option '%.40s'%s (it takes %s)", tostring(key), private.option_hint(key),
    concat(names, ", "))
end

--- What may have been meant by a lone value in place of the options.
---@param known table<string, any>
---@param given any
---@return string
local function hint_for(known, given)
  if known.dims and math.type(given) then return "; name a dimension as {dims = 1}" end
  if known.mode and type(given) == "string" then
    return format('; name a mode as {mode = "%.40s"}', given)
  end
  return ""
end

--- A checked copy of a table of options.
---@param given any
---@param known table<string, string|string[]> the kind of each
---@return table
function lib.options(given, known)
  local o = {}
  if given ~= nil and type(given) ~= "table" then
    refuse("the options must be a table, not %s%s", kind_of(given), hint_for(known, given))
  end
  for key, v in next, given or o do
    local kind = known[key] or refuse_option(known, key)
    o[key] = type(kind) == "table" and check_word(kind, v, key) or KINDS[kind](v, key)
  end
  return o
end

---@class Parameter
---@field name string
---@field check fun(v: any, what: string): any
---@field optional boolean
---@field takes_lists boolean

---@class Definition
---@field parameters Parameter[]
---@field gathers boolean? its last parameter is "..."
---@field options table<string, string|string[]>
---@field defaults table<string, string>
---@field body function

---@type table<string, Definition>
local definitions = {}

---@param name string
---@param signature table
---@param body function
function lib.define(name, signature, body)
  local options = { device = "string", block_size = "count", switch_below = "count" }
  local d = { parameters = {}, options = options, defaults = {}, body = body }
  for key, entry in pairs(signature) do
    if entry == "..." then
      d.gathers = true
    elseif math.type(key) then
      local parameter, mark, kind = match(entry, "^([%w_ ]+)(%??):? ?(.*)")
      d.parameters[key] = { name = parameter, check = assert(KINDS[kind == "" and "any" or kind]),
        optional = mark == "?", takes_lists = kind == "" or kind == "list" or kind == "sizes" }
    else
      options[key] = entry == true and "array" or entry
      d.defaults[key] = type(entry) == "table" and entry[1] or nil
    end
  end
  definitions[name] = d
end

local files = {}

--- Runs a file of the library, once, and gives what it returns.
---@param file string
---@return any
function lib.need(file)
  if files[file] == nil then files[file] = run_file(file, lib) or false end
  return files[file]
end

--- Whether an argument that stands where an optional one may is in fact the options.
---@param v any
---@param takes_lists boolean
---@return boolean
local function are_options(v, takes_lists)
  return type(v) == "table" and getmetatable(v) == nil
    and (not takes_lists or type((next(v))) == "string")
end

---@param d Definition
---@param args table as from table.pack; the parameters are left in it, checked
---@return table o
---@return integer count of parameters
local function read_arguments(d, args)
  local count, last = #d.parameters, args.n
  while last > 0 and args[last] == nil do last = last - 1 end
  local at = count + 1 -- of the options
  if d.gathers then
    local is_empty = are_options(args[last], false) and next(args[last]) == nil
    at = math.max(at, (is_empty or are_options(args[last], true)) and last or last + 1)
  elseif last >= 1 and last <= count then
    local parameter = d.parameters[last]
    if parameter.optional and are_options(args[last], parameter.takes_lists) then at = last end
  end
  if last > at then refuse("too many arguments: it takes at most %d", at) end
  local given = args[at]
  args[at] = nil
  for k, parameter in ipairs(d.parameters) do
    if args[k] ~= nil or not parameter.optional then
      args[k] = parameter.check(args[k], parameter.name)
    end
  end
  local o = lib.options(given, d.options)
  for name, word in pairs(d.defaults) do o[name] = o[name] or word end
  if o.block_size == 0 then refuse "block_size must be at least 1" end
  if not d.gathers then return o, count end
  args[count + 1] = table.move(args, count + 1, at - 1, 1, {})
  return o, count + 1
end

--- Gives an array as one that lives on a device. Nothing is computed.
---@param x table
---@param device string?
---@return table
function lib.place(x, device)
  if not device or x:device() == device then return x end
  return x:astype(x:dtype(), { device = device })
end

--- Settles `o.device`, and places the arrays there.
---@param args table
---@param count integer
---@param o table
local function place_arguments(args, count, o)
  local device = o.device and private.device_id(o.device) or o.out and o.out:device()
  if o.out then lib.place(o.out, device) end
  for k = 1, count do
    if not device and isarray(args[k]) then device = args[k]:device() end
  end
  for k = 1, device and count or 0 do
    if isarray(args[k]) then args[k] = lib.place(args[k], device) end
  end
  o.device = device
end

--- Dimensions of size 1 at the end make no difference.
---@param out table
---@param result any an array, or an element
---@return table out
local function deliver(out, result)
  if rawequal(result, out) then return out end
  local shape = isarray(result) and result:shape() or {}
  for d = 1, MAX_DIMS do
    if out:size(d) ~= (shape[d] or 1) then
      refuse("out has shape %s, but the result has shape %s", lib.spell(out:shape()),
        lib.spell(shape))
    end
  end
  return out:assign(result)
end

--- What define.c calls.
---@param file string
---@param name string
---@return any ...
function lib.call(file, name, ...)
  lib.need(file)
  local d, args = definitions[name], table.pack(...)
  local o, count = read_arguments(d, args)
  place_arguments(args, count, o)
  args[count + 1] = o
  local out = o.out
  if not out then return d.body(table.unpack(args, 1, count + 1)) end
  return deliver(out, d.body(table.unpack(args, 1, count + 1)))
end

return lib
