-- `perilune check`: compares every algorithm on each device with the CPU, and times a few.
-- If the default device is not the CPU, it checks only that one.
-- The cases use no f64 unless the device has it, so that any device can run them.

local pn = ...

local SIZES = { 37, 5003, 200003 }
local TOLERANCE = 2e-4 -- f32 sums are grouped differently on each device
local TIMED_SECONDS = 0.3

---@class CheckInputs
---@field x any f32 in [0, 1)
---@field i any i32 in 1..1000
---@field m any a matrix of f32 with 37 columns
---@field s any a sparse matrix with 37 columns
---@field on fun(dtype: string): table the options that make an array beside these

local function random(shape, seed, device)
  return pn.rand(shape, { dtype = "f32", seed = seed, device = device or "cpu" })
end

local function last_odd(a, b) return b & 1 == 1 and b or a end

local function escape(c)
  local z = 0.0
  for k = 1, 20 do
    z = z + c
    if z > 2 then return k end
  end
  return 0
end

local function scatter(op, dtype, bins)
  return function(a)
    local values = dtype == "f32" and a.x or (a.i * 7 & 127):astype(dtype)
    return pn.ones(bins, a.on(dtype)):scatter(a.i, values, op)
  end
end

---@type { [1]: string, [2]: (fun(a: CheckInputs): any), f64: boolean? }[]
local CASES = {
  { "operators", function(a) return a.x * 2.5 + a.x:sin() ^ 2 - (a.x * 9):floor() end },
  { "integers", function(a) return a.i // 7 + a.i % 3 - (a.i << 2) end },
  { "bytes", function(a) return ~a.x:gt(0.5):eval() end },
  { "a function with a loop", function(a) return a.x:map(escape) end },
  { "an error in a kernel", function(a) return (pcall(pn.eval, 1 // (a.i - a.i))) end },
  { "transposing", function(a) return a.m:transpose():copy() end },
  { "gathering", function(a) return a.x[a.i % #a.x + 1] end },
  { "rand", function(a) return random(#a.x, 1, a.x:device()) end },
  { "sum", function(a) return a.x:sum() end },
  { "count", function(a) return a.x:gt(0.5):eval():sum() end },
  { "var", function(a) return a.x:var() end },
  { "argmax", function(a) return a.x:argmax() end },
  { "an ordered reduction", function(a) return a.i:reduce(last_odd) end },
  { "sums of columns", function(a) return a.m:sum { dims = 1 } end },
  { "sums of rows", function(a) return a.m:sum { dims = 2 } end },
  { "fold", function(a) return a.i:fold(function(h, v) return h * 31 + v & 0xFFFF end, 0) end },
  { "cumsum", function(a) return a.i:cumsum() end },
  { "cumsum of rows", function(a) return a.m:cumsum { dims = 2 } end },
  { "sort", function(a) return a.x:sort() end },
  { "sortperm", function(a) return a.i:sortperm() end },
  { "sorts of columns", function(a) return a.m:sort { dims = 1 } end },
  { "filter", function(a) return a.x:filter(function(v) return v > 0.5 end) end },
  { "findall", function(a) return a.i:gt(900):findall() end },
  { "unique", function(a) return a.i:unique() end },
  { "scatter + into few", scatter("+", "f32", 1000) },
  { "scatter max of bytes", scatter("max", "u8", 1000) },
  { "scatter max into many", scatter("max", "i32", 50000) },
  { "histogram", function(a) return a.x:histogram(pn.array({ 0, 0.25, 0.5, 1 }, a.on "f32")) end },
  { "matmul", function(a) return a.m:transpose():matmul(a.m) end },
  { "tosparse", function(a) return (a.m * a.m:gt(0.7)):tosparse() end },
  { "sparse matmul", function(a) return a.s:matmul(a.m:transpose()) end },
  { "f64 maths", function(a) return (a.x:astype "f64":exp() / 3):sum() end, f64 = true },
  { "f64 sort", function(a) return a.x:astype "f64":sortperm() end, f64 = true },
  { "f64 matmul", function(a) return a.m:matmul(pn.ones({ 37, 9 }, a.on "f64")) end, f64 = true },
}

-- Each moves this many times the bytes of its input, where a copy moves two.
local TIMED = {
  { "copy", 2, function(x) return x:copy() end },
  { "x * x + 1", 2, function(x) return x * x + 1 end },
  { "sum", 1, function(x) return x:sum() end },
  { "cumsum", 2, function(x) return x:cumsum() end },
  { "transpose", 2, function(x) return x:reshape { 1024, #x // 1024 }:transpose():copy() end },
  { "sort", 2, function(x) return x:sort() end },
}

---@param n integer
---@param device string
---@return CheckInputs
local function inputs(n, device)
  local x, s = random(n, n), random({ 101, 37 }, 3)
  return {
    x = x:to(device),
    i = (x * 999 + 1):astype "i32":to(device),
    m = random({ n // 37, 37 }, 2):to(device),
    s = (s * s:gt(0.7)):tosparse():to(device),
    on = function(dtype) return { dtype = dtype, device = device } end,
  }
end

---@param v any
---@return any array a dense one on the CPU
local function fetched(v)
  if not pn.isarray(v) then return pn.array({ v }, { device = "cpu" }) end
  return (pn.issparse(v) and v:todense() or v):to "cpu"
end

---@return string? difference
local function compare(want, got)
  local wanted, shape = table.concat(want:shape(), "x"), table.concat(got:shape(), "x")
  if shape ~= wanted then return ("the shape is %s, not %s"):format(shape, wanted) end
  local same = got:eq(want)
  if want:dtype():find "^f" then same = (got - want):abs():le(TOLERANCE * (1 + want:abs())) end
  local k = pn.findall(~same):totable()[1]
  return k and ("element %d is %s, not %s"):format(k, got[k], want[k])
end

---@param device table as pn.devices() lists it
---@return integer failures
local function check_results(device)
  local count, failures = 0, 0
  for _, n in ipairs(SIZES) do
    local here, there = inputs(n, "cpu"), inputs(n, device.id)
    for _, case in ipairs(CASES) do
      if device.fp64 or not case.f64 then
        local want = fetched(case[2](here))
        local _, fault = pcall(function() return compare(want, fetched(case[2](there))) end)
        if fault then print(("  WRONG %s, of %d elements: %s"):format(case[1], n, fault)) end
        count, failures = count + 1, failures + (fault and 1 or 0)
      end
    end
  end
  print(("  %d of %d results agree with the CPU's"):format(count - failures, count))
  return failures
end

-- The input grows until a copy takes half a millisecond, so a slow device is not kept for long.
---@param device table
local function report_times(device)
  local x
  local function time(f)
    return pn.bench(function() return f(x) end, { seconds = TIMED_SECONDS }).min
  end
  for bits = 16, 26, 2 do
    x = pn.rand(1 << bits, { dtype = "f32", device = device.id }):eval()
    if time(pn.copy) > 5e-4 or device.memory < 256 << bits then break end
  end
  local copy
  for _, row in ipairs(TIMED) do
    local seconds = time(row[3])
    copy = copy or seconds
    print(("  %-10s %9.3f ms  %8.2f GB/s  %6.2f times a copy of %d f32"):format(
      row[1], 1e3 * seconds, row[2] * 4e-9 * #x / seconds, seconds / copy, #x))
  end
end

---@param device table
---@return boolean sound
local function check(device)
  print(("%s: %s, %.1f GiB, %s f64\n  %s"):format(
    device.id, device.name, device.memory / 2 ^ 30, device.fp64 and "with" or "no", device.driver))
  local ok, result = pcall(function()
    local failures = check_results(device)
    report_times(device)
    return failures
  end)
  if not ok then print("  FAILED " .. tostring(result)) end
  return result == 0
end

local chosen, devices, failed = pn.use "cpu", pn.devices(), {}
io.stdout:setvbuf "line" -- a driver may crash
print(("Perilune %s, on %s"):format(pn.version, devices[1].name))
if #devices == 1 then print "there is no device but the CPU" end
for _, device in ipairs { table.unpack(devices, 2) } do
  if (chosen == "cpu" or chosen == device.id) and not check(device) then
    failed[#failed + 1] = device.id
  end
end
if #failed > 0 then error("the check failed on " .. table.concat(failed, " and "), 0) end
