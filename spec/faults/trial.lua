-- One try of one call, in a state of its own. Without `kind` nothing fails, and it gives what is right:
-- the variables before the call, its results, and the variables after it.
local source, folder, kind, first, last = ...
local faults = _G.faults

-- Lua makes the metatable of long string buffers at their first use, and if memory fails it midway,
-- none ever works again. That is no fault of the engine's, so it is made here.
assert(("x"):rep(1 << 16))

local pn = not source:find "require" and require "perilune"
local env = setmetatable({ pn = pn, folder = folder }, { __index = _G })

function env.path(extension) return folder .. "/array" .. extension end

local function numbers(n)
  local t = {}
  for i = 1, n do t[i] = i * 37 % 23 end
  return t
end

local MAKERS = {
  x = function() return pn.array(numbers(300)) end,
  lazy = function() return pn.array(numbers(300)) + 1 end,
  m = function() return pn.array(numbers(16), { shape = { 4, 4 } }) end,
  t = function() return pn.array({ { 3, 1.5 }, { 1, 2.5 }, { 2, 0.0 } }, { dtype = { "i64", "f64" } }) end,
  s = function() return pn.sparse({ 1, 2, 4 }, { 3, 2, 1 }, { 5, 0, 7 }, { shape = { 4, 4 } }) end,
  a = function() return pn.array { { 4, 1, 0 }, { 1, 3, 1 }, { 0, 1, 2.5 } } end,
  plain = function() return { 3, 1, 2, { 4.5, 6 } } end,
  idx = function() return pn.array { 3, 1, 2 } end,
  -- Enough for several threads, or for several blocks.
  big = function() return (pn.range(pn.use() == "cpu" and 270000 or 3000) * 37 % 1009):eval() end,
}

-- A value that reads `x` must be kept from its writes, and that takes memory too.
local variables = {}
for name in source:gmatch "%a+" do
  if MAKERS[name] and not rawget(env, name) then
    env[name] = MAKERS[name]()
    variables[#variables + 1] = env[name]
    if name == "x" and source:find "reads it" then variables.reader = env.x + 1 end
  end
end

local function show(v)
  if type(v) == "userdata" and (not pn or pn.isarray(v)) then
    v = #v > 1000 and { v:dot(pn.eachindex(v)) } or v:totable { flat = true }
  end
  if type(v) ~= "table" then return tostring(v) end
  local fields = {}
  for k, field in ipairs(v) do fields[k] = show(field) end
  return "{" .. table.concat(fields, " ") .. "}"
end

local function check_reader()
  assert(not variables.reader or show((variables.reader - 1):eval()) == show(numbers(300)), "a value has changed")
end

local call = assert(load(source, "=call", "t", env))
if not kind then return show(variables), show { call() }, show(variables) end

local outcome = { faults.try(kind, first, last, call) }
local struck, ok = table.remove(outcome, 1), table.remove(outcome, 1)
local message, between = not ok and tostring(outcome[1]), not ok and show(variables)
local results = show(ok and outcome or { call() })
check_reader()
return struck, message, between, results, show(variables)
