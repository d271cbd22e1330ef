-- Adds assert.array_equal and assert.array_near to luassert, which it returns.

local require = ...

local pn, luassert = require "perilune", require "luassert"

local concat, format = table.concat, string.format

--- Floats get the digits that tell them from their neighbours.
---@param v any an element or a dtype
---@return string
local function show(v)
  if math.type(v) == "float" and tonumber(tostring(v)) ~= v then return format("%.17g", v) end
  if type(v) ~= "table" or getmetatable(v) then return tostring(v) end
  local fields = {}
  for key, field in pairs(v) do
    if type(key) == "string" then fields[#fields + 1] = key .. " = " .. show(field) end
  end
  table.sort(fields)
  for k, field in ipairs(v) do table.insert(fields, k, show(field)) end
  return "{" .. concat(fields, ", ") .. "}"
end

---@param shape integer[]
---@param index integer linear
---@return string
local function show_position(shape, index)
  local indices, rest = {}, index - 1
  for d, size in ipairs(shape) do indices[d], rest = rest % size + 1, rest // size end
  return #shape > 1 and format("%d, at (%s)", index, concat(indices, ", ")) or tostring(index)
end

--- What two dtypes must share to be compared: the keys of tuples, and which scalars are numbers.
---@param dtype any
---@return any
local function form_of(dtype)
  if type(dtype) ~= "table" then return dtype == "bool" end
  local form = {}
  for key, field in pairs(dtype) do form[key] = form_of(field) end
  return form
end

--- Calls `differ` on each field of numbers. A NaN where one is expected is no difference.
---@param want any
---@param got any
---@param differ fun(a: any, b: any): boolean
---@return any mask
local function differences(want, got, differ)
  local dtype, mask = want:dtype(), nil
  if dtype == "bool" then return want:ne(got) end
  if type(dtype) ~= "table" then return differ(want, got) & (want:eq(want) | got:eq(got)) end
  for key in pairs(dtype) do
    local field = differences(want:field(key), got:field(key), differ)
    mask = mask and mask | field or field
  end
  return mask
end

---@param want any
---@param got any
---@param differ function
---@return string? complaint
local function compare(want, got, differ)
  local shape = want:shape()
  if show(shape) ~= show(got:shape()) then
    return format("Expected an array of shape %s, but got %s.", show(shape), show(got:shape()))
  end
  if show(form_of(want:dtype())) ~= show(form_of(got:dtype())) then
    return format("Expected elements like %s, but got %s.", show(want:dtype()), show(got:dtype()))
  end
  local mask = differences(want, got, differ)
  local index = mask:findfirst()
  return index and format("The arrays first differ at index %s: expected %s, but got %s. "
    .. "%d of %d elements differ.", show_position(shape, index), show(want[index]),
    show(got[index]), mask:count(), #mask)
end

---@param x any
---@return any
local function on_cpu(x) return (x:device() or "cpu") == "cpu" and x or x:to "cpu" end

local NARROW = { f16 = true, bf16 = true, f32 = true, c64 = true }

--- A table is read in the type of the other side if that is narrow, so that 0.1 matches an f32's
--- 0.1. Only that type can tell tuples from rows.
---@param want any
---@param dtype any
---@return any
local function to_array(want, dtype)
  if pn.isarray(want) then return on_cpu(want) end
  local typed = NARROW[dtype] or type(dtype) == "table"
  return pn.array(want, { dtype = typed and dtype or nil, device = "cpu" })
end

---@param name string
---@param read fun(a: any, b: any): function?, any gives the comparison and the note, or nil and why
local function register(name, read)
  luassert:register("assertion", name, function(state, arguments, level)
    local want, got = arguments[1], arguments[2]
    local differ, note = read(arguments[3], arguments[4])
    if not (pn.isarray(want) or type(want) == "table") or not pn.isarray(got) then
      differ, note = nil, format("takes the expected array or table, then an array; not %s and %s",
        type(want), type(got))
    end
    if not differ then error(name .. ": " .. note, (level or 1) + 1) end
    local complaint = compare(to_array(want, got:dtype()), on_cpu(got), differ)
    note = note or rawget(state, "failure_message")
    state.failure_message = (note and tostring(note) .. "\n" or "")
      .. (complaint or "Expected the arrays to differ.")
    return not complaint
  end)
end

register("array_equal", function(note) return pn.ne, note end)

register("array_near", function(tolerance, note)
  if type(tolerance) ~= "number" or tolerance < 0 or tolerance ~= tolerance then
    return nil, "the tolerance must be a number from 0 up, not " .. tostring(tolerance)
  end
  return function(want, got)
    return want:ne(got) & ~(want:astype "f64" - got:astype "f64"):abs():le(tolerance)
  end, note
end)

return luassert
