-- Holds kernels to what their machine code for sm_90 can show: sass.lua NVRTC FOLDER [NAME...]
-- Each row's work runs on the mock driver, which must leave the kernels' texts in FOLDER.
-- The program NVRTC compiles the one in question, and nvdisasm lists it.
local pn = require "perilune"

local nvrtc, folder = arg[1], arg[2]

local function stored(shape, dtype)
  return (pn.rand(shape, { seed = 1 }) * 100):astype(dtype):eval()
end

local f32, f64 = stored(20000, "f32"), stored(20000, "f64")
local i32, i64, u8 = stored(20000, "i32") + 1, stored(20000, "i64"), stored(20000, "u8")
local a32, a64 = stored({ 40, 40 }, "f32"), stored({ 40, 40 }, "f64")
local mask = f32:gt(50):eval()
i32:eval()

local function extremes(dtype)
  local to, from = stored(4, dtype), stored(9, dtype)
  return function()
    pn.foreach(9, function(i)
      pn.atomic_min(to, 1, from[i])
      pn.atomic_max(to, 2, from[i])
    end)
  end
end

local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y) end
function Vector.__mul(a, k) return vector(a.x * k, a.y * k) end
function Vector:dot(other) return self.x * other.x + self.y * other.y end

local function with_objects(v)
  local p = vector(v, 1.0)
  while p:dot(p) > 1 do p = (p.x > p.y and p - vector(0.5, 0.0) or p) * 0.5 end
  return p.x
end

local function with_closures(v)
  local total = 0.0
  local function adder(weight)
    return function(term) total = total + weight * term end
  end
  local function up_to(last)
    local k = 0
    return function()
      k = k + 1
      if k <= last then return k end
    end
  end
  local add = adder(v)
  for k in up_to(v) do add(k) end
  return total
end

local edges = (pn.range(11) * 10):astype "f32":eval()
local many = stored(100000, "i32")

local WIDE_LOAD, WIDE_STORE, CAS = "LDG%.E%.128", "STG%.E%.128", "ATOM%S*%.CAS"

-- `kernel` is text that only the kernel in question has. `least` and `most` bound the counts of
-- instructions, by Lua patterns. Unless a row says otherwise, no kernel may use local memory.
local ROWS = {
  { name = "map", work = function() return f32 * f32 + 1 end,
    kernel = "deposit", least = { [WIDE_LOAD] = 1, [WIDE_STORE] = 1 } },
  { name = "bytes", work = function() return u8 ~ u8 >> 1 end,
    kernel = "deposit", least = { [WIDE_LOAD] = 1, [WIDE_STORE] = 1 } },
  { name = "count", work = function() return mask:sum() end,
    kernel = "reduce_threads", least = { [WIDE_LOAD] = 1 } },
  { name = "sum", work = function() return f32:sum() end, launches = 1,
    kernel = "reduce_threads", least = { [WIDE_LOAD] = 1, SHFL = 1, MEMBAR = 1 } },
  { name = "cumsum", work = function() return f32:cumsum() end,
    kernel = "TileState", least = { [WIDE_LOAD] = 4, [WIDE_STORE] = 4 } },
  { name = "filter", work = function() return f32[mask] end,
    kernel = "is_kept", least = { [WIDE_LOAD] = 4 } },
  { name = "transpose", work = function() return a32:transpose():copy() end,
    kernel = "find_corner", least = { STS = 4, LDS = 4 }, most = { BAR = 1 } },
  { name = "matmul f32", work = function() return a32:matmul(a32) end, registers = 128,
    kernel = "load_slab", least = { FFMA = 512, [WIDE_LOAD] = 2, ["LDS%.128"] = 32 },
    most = { FMUL = 0, BAR = 1 } },
  { name = "matmul f64", work = function() return a64:matmul(a64) end,
    kernel = "load_slab", least = { DFMA = 128, [WIDE_LOAD] = 2, ["LDS%.128"] = 32 },
    most = { DMUL = 0, BAR = 1 } },
  { name = "histogram", work = function() return f32:histogram(edges) end, launches = 4,
    kernel = "shared_update", least = { ["ATOMS%.ADD"] = 1, [WIDE_LOAD] = 1 } },
  { name = "atomics i32", work = extremes "i32", kernel = "update_min_i32(b",
    least = { ["%.MIN%.S32"] = 1, ["%.MAX%.S32"] = 1 }, most = { [CAS] = 0 } },
  { name = "atomics i64", work = extremes "i64", kernel = "update_min_i64(b",
    least = { ["%.MIN%.S64"] = 1, ["%.MAX%.S64"] = 1 }, most = { [CAS] = 0 } },
  { name = "scatter xor", work = function() return many:scatter(i32, i32, "xor") end,
    kernel = "update_xor_i32(b", least = { ["%.XOR"] = 1 }, most = { [CAS] = 0 } },
  { name = "sort f32", work = function() return f32:sort() end, launches = 6,
    kernel = "order_tile", least = { VOTE = 8 }, shared = 32 << 10 },
  { name = "sort f64", work = function() return f64:sort() end, launches = 10,
    kernel = "order_tile", shared = 32 << 10 },
  { name = "sortperm f64", work = function() return f64:sortperm() end,
    kernel = "order_tile", shared = 32 << 10 },
  -- The element has a wide access and a narrow one. Any other would be to a heap.
  { name = "objects", work = function() return f64:map(with_objects) end,
    kernel = "deposit", most = { LDG = 2, STG = 2 } },
  { name = "closures", work = function() return f64:map(with_closures) end,
    kernel = "deposit", most = { LDG = 2, STG = 2 } },
  { name = "division", work = function() return i64 // 7 + i64 % 1000003 end,
    kernel = "deposit", most = { CALL = 0, MUFU = 0 } },
}

---@return string output
local function shell(format, ...)
  local command = format:format(...)
  local pipe = assert(io.popen(command))
  local output = pipe:read "a"
  assert(pipe:close(), command)
  return output
end

local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

--- Runs a row's work, and lists the machine code of its kernel.
---@return string listing
---@return integer launches
local function disassemble(row)
  shell("rm -f '%s'/*.cu*", folder)
  local launches = pn.profile(row.work).launches
  for path in shell("ls '%s'/*.cu", folder):gmatch "[^\n]+" do
    if read(path):find(row.kernel, 1, true) then
      return shell("'%s' '%s' && nvdisasm '%s.cubin'", nvrtc, path, path), launches
    end
  end
  error("no new kernel has " .. row.kernel, 0)
end

local function count(listing, pattern)
  local n = 0
  for instruction in listing:gmatch "/%*%x+%*/ +([^;\n]*);" do
    if instruction:gsub("^@%S+ +", ""):match "%S+":find(pattern) then n = n + 1 end
  end
  return n
end

---@return string[] faults
local function judge(row)
  local listing, launches = disassemble(row)
  local faults = {}
  local function within(what, got, least, most)
    if got < least or got > most then faults[#faults + 1] = ("%s: %d"):format(what, got) end
  end
  for pattern, n in pairs(row.least or {}) do
    within(pattern, count(listing, pattern), n, math.huge)
  end
  for pattern, n in pairs(row.most or {}) do within(pattern, count(listing, pattern), 0, n) end
  within("local memory", count(listing, "^[LS][DT]L"), 0, 0)
  within("launches", launches, 1, row.launches or math.huge)
  if row.shared then
    local bytes = listing:match "%.nv%.shared%.run:.-%.zero%s+(%d+)"
    within("shared bytes", tonumber(bytes) or 0, 1, row.shared)
  end
  if row.registers then
    local highest = 0
    for n in listing:gmatch "%f[%w]R(%d+)" do highest = math.max(highest, tonumber(n)) end
    within("registers", highest + 1, 1, row.registers)
  end
  return faults
end

local wanted, failed = table.concat(arg, "\n", 3), false
for _, row in ipairs(ROWS) do
  if wanted == "" or wanted:find(row.name, 1, true) then
    local faults = judge(row)
    local verdict = #faults == 0 and "ok" or "FAILED " .. table.concat(faults, ", ")
    print(("%-14s %s"):format(row.name, verdict))
    failed = failed or #faults > 0
  end
end
os.exit(not failed)
