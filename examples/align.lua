-- The best alignment of two texts: lua5.4 examples/align.lua [FIRST SECOND]
-- Each cell of the table needs three before it, so this is a job for pn.compile and not for map.
local pn = require "perilune"

local GAP, CHANGE = 2, 3

--- Gives the least cost, and for each column of the alignment its positions in `a` and `b`, or 0.
local align = pn.compile(function(a, b)
  local cost = pn.zeros({ #a + 1, #b + 1 }, { dtype = "i32" })
  cost[{ {}, 1 }] = GAP * pn.range(0, #a)
  cost[{ 1, {} }] = GAP * pn.range(0, #b)
  for j = 1, #b do
    for i = 1, #a do
      local paired = cost(i, j) + (a[i] == b[j] and 0 or CHANGE)
      cost[{ i + 1, j + 1 }] = math.min(paired, cost(i, j + 1) + GAP, cost(i + 1, j) + GAP)
    end
  end
  local columns, i, j = {}, #a, #b
  while i + j > 0 do
    local here = cost(i + 1, j + 1)
    local skips_a = i > 0 and here == cost(i, j + 1) + GAP
    local skips_b = not skips_a and j > 0 and here == cost(i + 1, j) + GAP
    columns[#columns + 1] = { skips_b and 0 or i, skips_a and 0 or j }
    i, j = skips_b and i or i - 1, skips_a and j or j - 1
  end
  return cost[#cost], columns
end)

local texts = { arg[1] or "the perilune of an orbit", arg[2] or "a perihelion of the orbits" }
local cost, columns = align(pn.frombytes(texts[1], "u8"), pn.frombytes(texts[2], "u8"))
for side, text in ipairs(texts) do
  for k = #columns, 1, -1 do
    local at = columns[k][side]
    io.write(at > 0 and text:sub(at, at) or "-")
  end
  io.write "\n"
end
print("cost " .. cost)
