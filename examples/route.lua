-- The cheapest way across hilly ground: lua5.4 examples/route.lua [SIDE]
-- It is plain Lua with no array: Dijkstra's method, with a heap of records. It runs as it is, and
-- then compiled.
local pn = require "perilune"

local side = math.tointeger(tonumber(arg[1] or 400))
if not side or side < 1 then
  io.stderr:write "usage: route.lua [SIDE]\n"
  os.exit(2)
end

---@class route.Heap
---@field [integer] { cost: number, cell: integer }
local Heap = {}
Heap.__index = Heap

---@param item { cost: number, cell: integer }
function Heap:push(item)
  local at = #self + 1
  while at > 1 and self[at // 2].cost > item.cost do self[at], at = self[at // 2], at // 2 end
  self[at] = item
end

---@return { cost: number, cell: integer } cheapest
function Heap:pop()
  local top, last, at = self[1], table.remove(self), 1
  while 2 * at <= #self do
    local child = 2 * at
    if child < #self and self[child + 1].cost < self[child].cost then child = child + 1 end
    if last.cost <= self[child].cost then break end
    self[at], at = self[child], child
  end
  if #self > 0 then self[at] = last end
  return top
end

local STEPS = { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 } }

---@param x integer
---@param y integer
---@return number
local function toll(x, y) return 1.5 + math.sin(x / 9) * math.cos(y / 7) end

---@param n integer
---@return number cost from one corner to the other
local function cheapest(n)
  local best, waiting = { [0] = 0.0 }, setmetatable({}, Heap)
  waiting:push { cost = 0.0, cell = 0 }
  while #waiting > 0 do
    local here = waiting:pop()
    for _, step in ipairs(STEPS) do
      local x, y = here.cell % n + step[1], here.cell // n + step[2]
      local cell, cost = x + n * y, here.cost + toll(x, y)
      if x >= 0 and x < n and y >= 0 and y < n and cost < (best[cell] or math.huge) then
        best[cell] = cost
        waiting:push { cost = cost, cell = cell }
      end
    end
  end
  return best[n * n - 1]
end

local compiled = pn.compile(cheapest)
compiled(1) -- the first call compiles
for _, way in ipairs { { "plain Lua", cheapest }, { "compiled", compiled } } do
  local start = pn.clock()
  local cost = way[2](side)
  print(("%-9s  cost %.17g in %.0f ms"):format(way[1], cost, 1e3 * (pn.clock() - start)))
end
