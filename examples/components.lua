-- Principal components of a table's numeric columns: components.lua [FILE]
local pn = require "perilune"

--- Eight measurements of each of 2,000 things, which two hidden factors explain.
local function made_up()
  local factors = pn.randn({ 2000, 2 }, { seed = 1 })
  local loadings = pn.randn({ 2, 8 }, { seed = 2 })
  return factors:matmul(loadings) + 0.1 * pn.randn({ 2000, 8 }, { seed = 3 })
end

local x, problem = made_up(), nil
if arg[1] then x, problem = pn.load(arg[1]) end
if not x then
  io.stderr:write(problem, "\n")
  os.exit(1)
end

-- Rows with gaps are left out, and each column that varies is given a spread of 1.
x = x[{ x:isfinite():all { dims = 2 }, {} }]
local spread = x:std { dims = 1 }
local _, s, directions = pn.where(spread:gt(0), (x - x:mean { dims = 1 }) / spread, 0):svd()

local shares = s ^ 2 / s:dot(s)
for k = 1, math.min(3, #s) do
  print(("component %d: %4.1f%% of the variance, most of all column %d"):format(k, 100 * shares[k],
    directions:view({}, k):abs():argmax()))
end
