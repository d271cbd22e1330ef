-- A Gaussian blur: lua5.4 examples/blur.lua IN.png OUT.png [SIGMA]
local pn = require "perilune"

assert(arg[2], "usage: blur.lua IN.png OUT.png [SIGMA]")
local image, sigma = assert(pn.load(arg[1], { depth = 8 })), tonumber(arg[3] or 3)

local reach = math.ceil(3 * sigma)
local bell = pn.exp(-(pn.range(-reach, reach) / sigma) ^ 2 / 2)
local weights = bell / bell:sum()

--- Blurs along the rows, repeating the pixels at their ends, and then turns rows into columns.
---@param x table height x width x channels
---@return table
local function blur_and_turn(x)
  return pn.tabulate(x, function(i, j, channel)
    local sum = 0.0
    for k = 1, #weights do
      sum = sum + weights[k] * x(i, pn.clamp(j + k - 1 - reach, 1, x:size(2)), channel)
    end
    return sum
  end):permute { 2, 1, 3 }:copy()
end

assert(blur_and_turn(blur_and_turn(image)):round():astype "u8":save(arg[2]))
print("saved " .. arg[2])
