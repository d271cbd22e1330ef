-- The whole of some Lua data at one moment, so that two runs can be compared.
local snapshot = {}

local function sorted_keys(t)
  local keys = {}
  for key in next, t do keys[#keys + 1] = key end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

--- A copy in plain tables. What is met again becomes its number, so sharing and cycles show.
function snapshot.take(pn, root)
  local numbers, count = {}, 0
  local function copy(v)
    if type(v) == "function" then return "a function" end
    if pn.isarray(v) then return { dtype = v:dtype(), shape = v:shape(), v:totable { flat = true } } end
    if type(v) ~= "table" then return v end
    if numbers[v] then return "table " .. numbers[v] end
    count = count + 1
    numbers[v] = count
    local own = {}
    for _, key in ipairs(sorted_keys(v)) do own[key] = copy(rawget(v, key)) end
    own["its metatable"] = copy(getmetatable(v))
    return own
  end
  return copy(root)
end

-- Tells 1 from 1.0 and 0.0 from -0.0, and makes all NaNs equal.
local function spell(v)
  if math.type(v) == "float" then return v ~= v and "nan" or ("%.17g (float)"):format(v) end
  return type(v) == "string" and ("%q"):format(v) or tostring(v)
end

--- Describes one place where two values differ, as tables can be too large to show; or gives false.
function snapshot.difference(want, got)
  if type(want) ~= "table" or type(got) ~= "table" then
    return spell(want) ~= spell(got) and (" is %s, not %s"):format(spell(got), spell(want))
  end
  for _, keys in ipairs { want, got } do
    for key in pairs(keys) do
      local found = (keys == want or want[key] == nil) and snapshot.difference(want[key], got[key])
      if found then return ("[%s]%s"):format(spell(key), found) end
    end
  end
  return false
end

--- Gives a check that `script(compile)` gives the same, whether or not `compile` does anything.
function snapshot.checker(pn)
  return function(script)
    local want = snapshot.take(pn, { script(function(f) return f end) })
    local found = snapshot.difference(want, snapshot.take(pn, { script(pn.compile) }))
    if found then error("the result" .. found, 2) end
  end
end

return snapshot
