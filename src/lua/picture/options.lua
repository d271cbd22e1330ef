-- Checks the options of plot, imshow and spy.

local _, need = ...

local concat, format = table.concat, string.format

---@class PictureOptions
---@field title? string
---@field xlabel? string
---@field ylabel? string
---@field file? string
---@field width? integer
---@field height? integer
---@field device? string
---@field kind? string[]
---@field legend? string[]
---@field xlim? number[]
---@field ylim? number[]
---@field log? "x"|"y"|"xy"
---@field dates? boolean
---@field errors? any
---@field extent? number[]
---@field clim? number[]
---@field colormap? string

---@alias Check fun(v: any, options: table): any, string? gives the value to use, or what it must be

local FILES = { [".png"] = true, [".svg"] = true }

local SIZES = {
  width = { characters = { 30, 1000 }, pixels = { 240, 4096 } },
  height = { characters = { 8, 1000 }, pixels = { 160, 4096 } },
}

---@type Check
local function text(v)
  if type(v) ~= "string" and type(v) ~= "number" then return nil, "a string" end
  return need("text").line(tostring(v))
end

---@type Check
local function file(v)
  if type(v) == "string" and FILES[string.lower(string.sub(v, -4))] then return v end
  return nil, "a path that ends in .png or .svg"
end

---@type Check
local function device(v)
  if type(v) == "string" then return v end
  return nil, 'a name such as "cpu"'
end

---@type Check
local function limits(v)
  local pair = type(v) == "table" and #v == 2 and math.type(v[1]) and math.type(v[2])
  if pair and -math.huge < v[1] and v[1] < v[2] and v[2] < math.huge then return v end
  return nil, "{low, high}: two finite numbers, the lower first"
end

---@type Check
local function extent(v)
  local good = type(v) == "table" and #v == 4 and v[1] ~= v[2] and v[3] ~= v[4]
  for k = 1, 4 do good = good and math.type(v[k]) and math.abs(v[k]) < math.huge end
  if good then return v end
  return nil, "{left, right, bottom, top}: finite numbers, with a width and a height"
end

---@type Check
local function flag(v)
  if type(v) == "boolean" then return v end
  return nil, "true or false"
end

---@type Check
local function amounts(v)
  if math.type(v) or type(v) == "table" or type(v) == "userdata" then return v end
  return nil, "a number, or data like y"
end

---@param bounds table<string, integer[]>
---@return Check
local function size(bounds)
  return function(v, options)
    local unit = options.file and "pixels" or "characters"
    local least, most = bounds[unit][1], bounds[unit][2]
    local n = math.type(v) and math.tointeger(v)
    if n and n >= least and n <= most then return n end
    return nil, format("a whole number of %s from %d to %d", unit, least, most)
  end
end

---@param names string[]
---@return Check
local function one_of(names)
  return function(v)
    for _, name in ipairs(names) do
      if v == name then return v end
    end
    return nil, format('"%s" or "%s"', concat(names, '", "', 1, #names - 1), names[#names])
  end
end

--- One value stands for a list of one.
---@param check Check
---@return Check
local function list_of(check)
  return function(v, options)
    local list = {}
    for k, item in ipairs(type(v) == "table" and v[1] and v or { v }) do
      local good, wanted = check(item, options)
      if not good then return nil, wanted .. ", or a list with one for each series" end
      list[k] = good
    end
    return list
  end
end

---@type table<string, Check>
local COMMON = {
  title = text,
  xlabel = text,
  ylabel = text,
  file = file,
  device = device,
  width = size(SIZES.width),
  height = size(SIZES.height),
}

---@type table<string, table<string, Check>>
local OWN = {
  plot = {
    kind = list_of(one_of { "line", "points", "bars" }),
    legend = list_of(text),
    log = one_of { "x", "y", "xy" },
    xlim = limits,
    ylim = limits,
    dates = flag,
    errors = amounts,
  },
  imshow = { clim = limits, extent = extent, colormap = one_of(need("colour").RAMP_NAMES) },
  spy = {},
}

local USAGE = {
  plot = "plot(y, options) or plot(x, y, options), where x is numbers or names; "
    .. "for several series, y is a list or a matrix",
  imshow = "imshow(matrix, options)",
  spy = "spy(matrix, options)",
}

---@param name string
---@param key any
---@return string
local function unknown(name, key)
  local known = {}
  for _, checks in ipairs { COMMON, OWN[name] } do
    for option in pairs(checks) do known[#known + 1] = option end
  end
  table.sort(known)
  return format("unknown option '%s' (it takes %s)", tostring(key), concat(known, ", "))
end

---@param name string
---@param given table
---@return PictureOptions
local function check_all(name, given)
  local options = {}
  for key, v in pairs(given) do
    local check = COMMON[key] or OWN[name][key] or error(unknown(name, key))
    local good, wanted = check(v, given)
    if good == nil then error(format("option '%s' must be %s", key, wanted)) end
    options[key] = good
  end
  return options
end

--- Data may be a Lua list too, but options never have an element 1.
---@param name string
---@param ... any
---@return any[] data
---@return PictureOptions
local function split(name, ...)
  local data, given = table.pack(...), {}
  while data.n > 0 and data[data.n] == nil do data.n = data.n - 1 end
  local last = data[data.n]
  if data.n > 1 and type(last) == "table" and last[1] == nil then
    given, data[data.n], data.n = last, nil, data.n - 1
  end
  if data.n < 1 or data.n > (name == "plot" and 2 or 1) then error("write " .. USAGE[name]) end
  for k = 1, data.n do
    if type(data[k]) ~= "table" and type(data[k]) ~= "userdata" then
      error(format("argument %d is a %s, not an array; write %s", k, type(data[k]), USAGE[name]))
    end
  end
  return data, check_all(name, given)
end

return { split = split }
