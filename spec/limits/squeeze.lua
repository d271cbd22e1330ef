-- Under a cap on addresses, saves and loads HDF5 or sound with ever more memory left: lua5.4 squeeze.lua PATH
-- Here a library's own allocations fail, which spec/faults/ cannot reach. It prints how often it was refused.
local pn = require "perilune"

local path = arg[1]
local saved, options = pn.ones { 900, 2 }:eval(), { rate = 8000 }
if path:find "%.h5$" then saved, options = { x = saved }, nil end

local function work() return assert(pn.save(saved, path, options)) and assert(pn.load(path)) end

local ballast = {}
local function take(bytes) ballast[#ballast + 1] = ("x"):rep(bytes) end

work()
for _, bytes in ipairs { 4 << 20, 64 << 10 } do
  while pcall(take, bytes) do end
end

local refusals = 0
repeat
  assert(table.remove(ballast), "it never worked")
  collectgarbage()
  refusals = refusals + 1
until pcall(work)
print(refusals - 1)
