-- Fits a quadratic trend by least squares, and finds the periods in what is left.
local pn = require "perilune"

-- Twenty years of daily readings: a trend, a yearly and a weekly cycle, and noise.
local days = 20 * 364
local t = pn.range(0, days - 1) / days
local function wave(period) return (2 * math.pi * days / period * t):sin() end
local y = 10 + 4 * t - 3 * t ^ 2 + 2 * wave(364) + 0.5 * wave(7) + pn.randn(days, { seed = 1 })

local powers = t ^ pn.range(0, 2):transpose() -- a column for each of 1, t and t^2
local fit = powers:lstsq(y)
print(("trend: %.1f %+.1f t %+.1f t^2"):format(fit[1], fit[2], fit[3]))

local amplitudes = (y - powers:matmul(fit)):rfft():abs() * 2 / days
local heights, peaks = amplitudes:topk(2)
local frequencies = pn.rfftfreq(days)
for k = 1, #peaks do
  print(("period %.0f days, amplitude %.1f"):format(1 / frequencies[peaks[k]], heights[k]))
end
