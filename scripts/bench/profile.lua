-- Times whole programs in Perilune alone, in one process that a profiler can watch:
--   build/perilune scripts/bench/profile.lua [--compiled] [--kernels] [--seconds S] [NAME|SET...]
-- --kernels adds pn.profile's table. No answer is checked; scripts/bench/run --check does that.
local here = arg[0]:match "^(.*)/" or "."
package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(here, here, package.path)

local pn = require "perilune"
local warm = require "warm"
local whole = require "whole"

local chosen, flags, seconds = {}, {}, 0.3
for k, word in ipairs(arg) do
  if arg[k - 1] == "--seconds" then seconds = assert(tonumber(word), "--seconds needs a number")
  elseif word:find "^%-%-" then flags[word] = true
  else chosen[word] = true end
end

---@param dtype string
---@param shapes string such as "3x4 5"
---@return table[] inputs
local function make_inputs(dtype, shapes)
  local inputs = {}
  for sizes in shapes:gmatch "%S+" do
    local shape = {}
    for size in sizes:gmatch "%d+" do shape[#shape + 1] = tonumber(size) end
    inputs[#inputs + 1] = pn.rand(shape, { dtype = dtype, seed = #inputs + 1 }):eval()
  end
  return inputs
end

---@param name string
---@param inputs table[]
local function measure(name, inputs)
  local run = whole.prepare(name, flags["--compiled"], inputs)
  warm(run)
  local times, report = pn.bench(run, { seconds = seconds }), pn.profile(run)
  print(("%-22s %9.3f ms, median %9.3f; %6d launches, %6.1f MB"):format(name, 1e3 * times.min,
    1e3 * times.median, report.launches, report.bytes / 1e6))
  if flags["--kernels"] then print(report) end
end

local set, found
for line in io.lines(here .. "/whole/list.txt") do
  local name, dtype, shapes = line:match "^([%w_]+) *| (%w+) *|([^|]*)|"
  set = line:match "^%[(.*)%]" or set
  if name and (chosen[name] or chosen[set] or not next(chosen)) then
    found = true
    measure(name, make_inputs(dtype, shapes))
    collectgarbage()
  end
end
assert(found, "no such program or set; see scripts/bench/whole/list.txt")
