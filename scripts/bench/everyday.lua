-- Perilune's side of the everyday rows; everyday.py has the peers'.
local pn = require "perilune"

---@type table<string, bench.Row>
local rows = {}

function rows.convolve_3x3(x, k)
  return function() return pn.convolve(x, k, { mode = "same" }):eval() end
end
rows.convolve_65x65 = rows.convolve_3x3

function rows.moving_mean(x)
  return function() return x:windows(1000):mean { dims = 1 } end
end

function rows.groupby_mean(bits, values)
  local keys = (bits % 1000):eval()
  return function() return (select(2, pn.groupby(keys, values, "mean"))) end
end

function rows.interp(x, xp, fp)
  xp = xp:sort()
  return function() return pn.interp(x, xp, fp):eval() end
end

function rows.isin(bits, set_bits)
  local x, set = (bits % 1000000):eval(), (set_bits % 1000000):eval()
  return function() return x:isin(set):eval() end
end

function rows.cov(x)
  return function() return x:cov() end
end

function rows.softmax_dims1(x)
  return function() return x:softmax { dims = 1 }:eval() end
end

function rows.nanmean(full)
  local x = pn.where(full:lt(0.1), 0 / 0, full):eval()
  return function() return x:mean { skipnan = true } end
end

function rows.median(x)
  return function() return x:median() end
end

return rows
