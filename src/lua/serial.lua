-- Reductions, scans and sorts of Lua lists, for serial.c. Where the elements are in lines, `order`
-- lists their indices line after line. Results are vectors on the CPU.

---@type Library
local lib = ...
local pn, results = lib.pn, lib.need "results"

local serial = {}

--- An `op` may change its accumulator, so each one that is kept is copied.
---@param v any
---@return any
local function copy(v)
  if type(v) ~= "table" then return v end
  local twin = {}
  for key, field in next, v do twin[key] = copy(field) end
  return setmetatable(twin, getmetatable(v))
end

---@param op function
---@param x any[]
---@param lengths integer|integer[] of every stretch, or of each
---@param starts any[]?
---@return table
function serial.reduce(op, x, lengths, starts)
  local totals, done = {}, 0
  while done < #x do
    local k, total = #totals + 1, x[done + 1]
    local length = type(lengths) == "table" and lengths[k] or lengths
    if starts then total = results.gather(op(starts[k], total)) end
    for i = done + 2, done + length do total = results.gather(op(total, x[i])) end
    totals[k], done = results.check(total), done + length
  end
  return results.vector(totals, "f64", "cpu")
end

---@param op function
---@param x any[]
---@param order integer[]
---@param length integer
---@param starts any[]?
---@param exclusive boolean
---@return table
function serial.scan(op, x, order, length, starts, exclusive)
  local y = {}
  for line = 1, #x // length do
    local total = starts and starts[line]
    for i = 1, length do
      local at = order[(line - 1) * length + i]
      if exclusive then y[at] = copy(total) end
      if i == 1 and not starts then
        total = x[at]
      elseif not exclusive or i < length then
        total = results.check(results.gather(op(total, x[at])))
      end
      if not exclusive then y[at] = copy(total) end
    end
  end
  return results.vector(y, "f64", "cpu")
end

---@param lt function
---@param rev boolean
---@return fun(a: any, b: any): boolean
local function ordering(lt, rev)
  return function(a, b)
    if rev then a, b = b, a end
    local before = lt(a, b)
    if type(before) ~= "boolean" then
      lib.refuse("lt must return a boolean, not %s", type(before))
    end
    return before
  end
end

---@param indices integer[]
---@return table
local function index_vector(indices) return pn.array(indices, { dtype = "i64", device = "cpu" }) end

--- Ties go by position, which makes the sort stable.
---@param lt function
---@param rev boolean
---@param keys any[]
---@param order integer[]
---@param length integer
---@return table
function serial.sortperm(lt, rev, keys, order, length)
  local before, indices = ordering(lt, rev), {}
  for done = 0, #keys - 1, length do
    local line = table.move(order, done + 1, done + length, 1, {})
    table.sort(line, function(i, j)
      if i < j then return not before(keys[j], keys[i]) end
      return i > j and before(keys[i], keys[j])
    end)
    for i, index in ipairs(line) do indices[order[done + i]] = index end
  end
  return index_vector(indices)
end

---@param lt function
---@param rev boolean
---@param keys any[]
---@param order integer[]
---@param length integer
---@return boolean
function serial.issorted(lt, rev, keys, order, length)
  local before = ordering(lt, rev)
  for i = 1, #keys - 1 do
    if i % length ~= 0 and before(keys[order[i + 1]], keys[order[i]]) then return false end
  end
  return true
end

---@param lt function
---@param rev boolean
---@param sorted any[]
---@param probes any[]
---@param last boolean
---@return table
function serial.search(lt, rev, sorted, probes, last)
  local before, found = ordering(lt, rev), {}
  for k, probe in ipairs(probes) do
    local passed, limit = 0, #sorted
    while passed < limit do
      local middle = (passed + limit + 1) // 2
      local v = sorted[middle]
      if last and not before(probe, v) or not last and before(v, probe) then passed = middle
      else limit = middle - 1 end
    end
    found[k] = last and passed or passed + 1
  end
  return index_vector(found)
end

return serial
