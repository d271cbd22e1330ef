-- Perilune's side of loading.py: loading.lua FILE SMALL
local pn = require "perilune"

---@param field string
---@return number
local function kibibytes(field)
  local status <close> = assert(io.open "/proc/self/status")
  return assert(tonumber(status:read("a"):match(field .. ":%s*(%d+)")))
end

---@param path string
---@return table
local function load(path)
  local x = assert(pn.load(path))
  return pn.isarray(x) and x or x.x
end

load(arg[2])
local before, start = kibibytes "VmRSS", pn.clock()
local x = load(arg[1])
local seconds, peak = pn.clock() - start, kibibytes "VmHWM"
local checksum = (pn.where(x:isnan(), 0, x):astype "f64" * (pn.eachindex(x) % 251 + 1)):sum()
local bytes = #x * x:dtype():match "%d+" / 8
print(("%d %.17g %.17g %.17g"):format(#x, checksum, seconds, (peak - before) * 1024 / bytes))
