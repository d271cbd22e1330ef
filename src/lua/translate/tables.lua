-- The functions of Lua's table and string libraries that are loops. They are never run: the
-- translator inlines them, so they work on whatever kind of table it has.

---@type table<string, function>
local intrinsic = ...
local byte_at, is_constant, refuse = intrinsic.byte_at, intrinsic.is_constant, intrinsic.refuse

---@type table<string, function>
local library = {}

library["table.pack"] = function(...) return { n = select("#", ...), ... } end

library["table.insert"] = function(list, ...)
  local free = #list + 1
  if select("#", ...) == 1 then
    list[free] = ...
    return
  end
  assert(select("#", ...) == 2, "wrong number of arguments to 'insert'")
  local position, value = ...
  assert(math.ult(position - 1, free), "bad argument #2 to 'insert' (position out of bounds)")
  for k = free, position + 1, -1 do list[k] = list[k - 1] end
  list[position] = value
end

library["table.remove"] = function(list, position)
  local size = #list
  if not position then
    local last = list[size]
    list[size] = nil
    return last
  end
  assert(position == size or not math.ult(size, position - 1),
    "bad argument #2 to 'remove' (position out of bounds)")
  local removed = list[position]
  for k = position, size - 1 do list[k] = list[k + 1] end
  list[math.max(position, size)] = nil
  return removed
end

library["table.move"] = function(from, first, last, to, target)
  target = target or from
  if to > last or to <= first then
    for k = 0, last - first do target[to + k] = from[first + k] end
  else
    for k = last - first, 0, -1 do target[to + k] = from[first + k] end
  end
  return target
end

local function ascending(a, b) return a < b end

-- Lua's own sort is not stable, so to leave equal items as it does, this makes the same comparisons
-- and exchanges: a quicksort on the median of the first, the middle and the last.
---@param list any[]
---@param low integer
---@param high integer
---@param before fun(a: any, b: any): boolean
---@return integer? pivot where it has come to rest, unless that leaves nothing to sort
local function partition(list, low, high, before)
  if before(list[high], list[low]) then list[low], list[high] = list[high], list[low] end
  if high - low == 1 then return nil end
  local middle = (low + high) // 2
  if before(list[middle], list[low]) then
    list[middle], list[low] = list[low], list[middle]
  elseif before(list[high], list[middle]) then
    list[middle], list[high] = list[high], list[middle]
  end
  if high - low == 2 then return nil end
  local pivot, up, down = list[middle], low, high - 1
  list[middle], list[down] = list[down], pivot
  while true do
    up = up + 1
    while before(list[up], pivot) do
      assert(up < high - 1, "invalid order function for sorting")
      up = up + 1
    end
    down = down - 1
    while before(pivot, list[down]) do
      assert(down >= up, "invalid order function for sorting")
      down = down - 1
    end
    if down < up then break end
    list[up], list[down] = list[down], list[up]
  end
  list[high - 1], list[up] = list[up], list[high - 1]
  return up
end

-- The larger part of each split waits, so few ever do.
library["table.sort"] = function(list, before)
  local waiting, count, low, high = {}, 0, 1, #list
  while low < high or count > 0 do
    if low >= high then
      low, high, count = waiting[count] >> 32, waiting[count] & 0xFFFFFFFF, count - 1
    else
      local pivot = partition(list, low, high, before or ascending)
      if pivot then
        local first, last = pivot + 1, high
        if pivot - low < high - pivot then
          high = pivot - 1
        else
          first, last, low = low, pivot - 1, pivot + 1
        end
        count = count + 1
        waiting[count] = first << 32 | last
      else
        low = high
      end
    end
  end
end

---@param text string
---@param position integer
---@param count integer
---@return integer? ...
local function bytes(text, position, count)
  if count < 1 then return end
  if count == 1 then return byte_at(text, position) end
  return byte_at(text, position), bytes(text, position + 1, count - 1)
end

library["string.byte"] = function(text, first, last)
  first = first or 1
  if first < 0 then first = #text + first + 1 end
  if last == nil then return byte_at(text, first) end
  if last < 0 then last = #text + last + 1 end
  first = math.max(first, 1)
  if is_constant(last - first) then return bytes(text, first, last - first + 1) end
  local list = {}
  for position = first, math.min(last, #text) do list[#list + 1] = byte_at(text, position) end
  return table.unpack(list)
end

local function items(list, first, count)
  if count == 1 then return list[first] end
  return list[first], items(list, first + 1, count - 1)
end

-- The iterator of string.gmatch, from the captures of all its matches.
function library.matches(width, ...)
  if not is_constant(width) then refuse "string.gmatch takes one pattern here" end
  local captures, first = { ... }, 1 - width
  return function()
    first = first + width
    return items(captures, first, width)
  end
end

-- What math.min or math.max gives for the unpacked items.
function library.extreme(choose, list, first, last)
  if first > last then return end
  local best = list[first]
  for k = first + 1, last do best = choose(best, list[k]) end
  return best
end

-- What an element has written to the imported table at an address; see scratch.c.
function library.get_shadow(shadows, address, key)
  local shadow = shadows[address]
  return shadow and shadow[key]
end

function library.set_shadow(shadows, address, key, value)
  if not shadows[address] then shadows[address] = {} end
  shadows[address][key] = value
end

return library
