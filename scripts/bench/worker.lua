-- Runs Perilune's rows for bench.py: worker.lua cpu|gpu. A request is a line of tab-separated
-- words, and gets a line in reply. That begins with "error" if the request raised.
local pn = require "perilune"
local rows = require("rows")[arg[1]]
local warm = require "warm"

local inputs, prepared = {}, {}

---Mirror the functions of these names in inputs.py.
---@type table<string, fun(k: integer): number>
local formulas = {}

function formulas.scatter(k)
  return k * k % 2147483647 % 17 - 8
end

function formulas.random_integer(k)
  local bits = k
  for _ = 1, 3 do bits = ((bits ~ bits >> 16) * 0x45D9F3B + k) & 0xFFFFFFFF end
  return (bits ~ bits >> 16) - (1 << 31)
end

function formulas.random_fraction(k)
  return (formulas.random_integer(k) & 0xFFFFFF) / (1 << 24)
end

---@param source string a .npy path, or "formula dtype first stop size..."
---@return table array
local function make_input(source)
  if source:find("%.npy$") then return assert(pn.load(source)):eval() end
  local formula, dtype, first, stop, sizes = source:match("^(%S+) (%w+) (%d+) (%d+) (.+)$")
  local shape = {}
  for size in sizes:gmatch("%d+") do shape[#shape + 1] = tonumber(size) end
  local counters = pn.range(tonumber(first), tonumber(stop) - 1)
  return counters:map(formulas[formula]):astype(dtype):eval():reshape(shape)
end

---Mirrors `Answer` in inputs.py. A sparse matrix is summarised by its product with the weights,
---and complex numbers by their magnitudes.
---@param result number|table
---@return integer size
---@return number checksum
local function summarise(result)
  local x = pn.isarray(result) and result or pn.array({ result })
  if pn.issparse(x) then x = x:matmul(pn.range(x:size(2)) % 251 + 1) end
  if x:dtype() == "c128" then x = x:abs() end
  return #x, (x:astype("f64") * (pn.eachindex(x) % 251 + 1)):sum()
end

local requests = {}

---@param name string of a function of the module
---@return boolean
function requests.has(name)
  return pn[name] ~= nil
end

---Starts a row, after dropping all that the last one left.
---@param ... string the sources of its inputs
---@return string
function requests.inputs(...)
  inputs, prepared = {}, {}
  collectgarbage()
  for i, source in ipairs({ ... }) do inputs[i] = make_input(source) end
  return "ok"
end

---@param work string
---@return string
function requests.answer(work)
  prepared[work] = rows[work](table.unpack(inputs))
  return ("%d %.17g"):format(summarise(warm(prepared[work])))
end

---@param work string
---@param calls string
---@return string seconds
function requests.time(work, calls)
  local run, count = prepared[work], tonumber(calls)
  local start = pn.clock()
  for _ = 1, count do run() end
  local seconds = pn.clock() - start
  pn.sync()
  return ("%.17g"):format(seconds)
end

for line in io.lines() do
  local words = {}
  for word in line:gmatch("[^\t]+") do words[#words + 1] = word end
  local ok, reply = pcall(requests[words[1]], table.unpack(words, 2))
  print(ok and tostring(reply) or "error " .. tostring(reply):gsub("\n", " "))
end
