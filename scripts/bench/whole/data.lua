-- Statistics and dynamic programming.
local pn = require "perilune"

---@type table<string, bench.Program>
local programs = {}

local ALL = {}

function programs.shortest_paths(start)
  local d = start:copy()
  for k = 1, d:size(1) do d:assign(pn.min(d, d[{ { k, k }, ALL }] + d[{ ALL, k }])) end
  return d
end

function programs.robust_scores(x)
  local centre = x:median()
  local spread = (x - centre):abs():median()
  return (x:clamp(x:quantile(0.01), x:quantile(0.99)) - centre) / spread + 2
end

function programs.radial_profile(radius, value)
  local means = pn.zeros(50)
  for k = 1, 50 do means[k] = value[radius:ge((k - 1) / 50) & radius:lt(k / 50)]:mean() end
  return means
end

function programs.edit_distance(first, second)
  local a, b = (first * 4):astype "i32", (second * 4):astype "i32"
  local d = pn.zeros({ #a + 1, #b + 1 }, { dtype = "i32" })
  d[{ ALL, 1 }] = pn.range(0, #a)
  d[{ 1, ALL }] = pn.range(0, #b)
  for j = 1, #b do
    for i = 1, #a do
      local change = a[i] == b[j] and 0 or 1
      d[{ i + 1, j + 1 }] = math.min(d(i, j + 1) + 1, d(i + 1, j) + 1, d(i, j) + change)
    end
  end
  return d
end

function programs.k_means(x)
  local centres = x[{ ALL, { 1, 8 } }]:copy()
  for _ = 1, 5 do
    local d = x:reshape { 6, 1, -1 } - centres
    local nearest = (d * d):sum { dims = 1 }:argmin { dims = 2 }:reshape { -1 }
    for k = 1, 8 do centres[{ ALL, k }] = x[{ ALL, nearest:eq(k) }]:mean { dims = 2 } end
  end
  return centres
end

function programs.knapsack(sizes, values)
  local best = pn.zeros(10001)
  for k = 1, #sizes do
    local size = math.floor(sizes[k] * 200) + 1
    local with, without = { { 1, -1 - size } }, { { size + 1, -1 } }
    best[without] = pn.max(best[without], best[with] + values[k])
  end
  return best
end

function programs.viterbi(moves, evidence)
  local steps = evidence:size(2)
  local score, from = evidence[{ ALL, 1 }], pn.zeros(evidence:shape(), { dtype = "i64" })
  for t = 2, steps do
    local through = score + moves
    from[{ ALL, t }] = through:argmax { dims = 1 }:dropdims(1)
    score = through:maximum { dims = 1 }:dropdims(1) + evidence[{ ALL, t }]
  end
  local path = pn.zeros(steps, { dtype = "i64" })
  path[steps] = score:argmax()
  for t = steps, 2, -1 do path[t - 1] = from(path[t], t) end
  return path
end

return programs
