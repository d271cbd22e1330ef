-- The limits of docs/limits.md. `try(n)` must work for n = `most`, and be refused with `says` for each
-- n of `past`. `row` is where the manual states it, in that page or in `page`.
local pn = require "perilune"

local function list(n, f)
  local t = {}
  for k = 1, n do t[k] = f(k) end
  return t
end

local function repeated(n, v) return list(n, function() return v end) end

local function nested(depth, v)
  for _ = 1, depth do v = { v } end
  return v
end

-- A few small tables that describe width^depth elements.
local function shared(depth, width, v)
  for _ = 1, depth do v = repeated(width, v) end
  return v
end

local function cycle()
  local t = {}
  t[1] = t
  return t
end

local function joined(n, form, separator)
  return table.concat(list(n, function(k) return (form:gsub("#", k)) end), separator)
end

local function fields(n, v)
  local t = {}
  for k = 1, n do t["n" .. k] = v end
  return t
end

local function run(body, t, options)
  return pn.range(2):map(assert(load("local t = ... return function(v) " .. body .. " end"))(t), options):sum()
end

local function program(text)
  pn.configure { jit = "always" }
  return pn.compile(assert(load(text)))
end

local function chained(n, link)
  local f = function(v) return v + 1 end
  for _ = 2, n do f = link(f) end
  return pn.range(2):map(f):sum()
end

local function map_all(operands, f)
  operands[#operands + 1] = f
  return pn.map(table.unpack(operands))
end

local function load_file(extension, bytes, options)
  local path = os.getenv "FOLDER" .. "/limit" .. extension
  local file = assert(io.open(path, "wb"))
  file:write(bytes):close()
  return assert(pn.load(path, options))
end

local function save(x, extension, options)
  return assert(x:save(os.getenv "FOLDER" .. "/limit" .. extension, options))
end

local function npy(shape, length)
  local header = ("{'descr': '|u1', 'fortran_order': True, 'shape': (%s,)}"):format(shape)
  header = header .. (" "):rep((length or 0) - #header)
  return load_file(".npy", "\x93NUMPY\2\0" .. string.pack("<s4", header) .. "abcd")
end

local function sparse(k) return pn.sparsevec({ k }, { 1 }, { shape = 100 }) end

return {
  { row = "dimensions", what = "in a shape", most = 8, past = { 9, 1e6 }, says = "8",
    try = function(n) return pn.zeros(repeated(n, 1)) end },
  { row = "dimensions", what = "by cat", most = 8, past = { 9, 1 << 62 }, says = "8",
    try = function(n) return pn.cat({ 1, 2 }, { dims = n }) end },
  { row = "dimensions", what = "in a file", most = 8, past = { 9, 1e5 }, says = "8",
    try = function(n) return npy(joined(n, "1", ",")) end },
  { row = "tables given to `pn.array`", what = "in depth", most = 8, past = { 9, 1e5, math.huge }, says = "8 deep",
    try = function(n) return pn.array(n == math.huge and cycle() or nested(n, 1)) end },
  { row = "tables given to `pn.array`", what = "with shared rows", most = 2, past = { 4, 6 }, says = "too large",
    try = function(n) return pn.array(shared(n, 300, 1)) end },
  { row = "elements, stored or not", what = "in a range", most = 1 << 62, past = { (1 << 62) + 1, math.maxinteger },
    says = "2^62", try = function(n) return pn.range(n)[n] end },
  { row = "elements, stored or not", what = "in a product", most = 1 << 31, past = { (1 << 31) + 1, 1 << 32, 1 << 62 },
    says = "2^62", try = function(n) return pn.indices { n, n } end },
  { row = "elements, stored or not", what = "by broadcasting", most = 1 << 31, past = { 1 << 32, 1 << 62 },
    says = "2^62", try = function(n) return pn.range(n) + pn.range(n):transpose() end },
  { row = "elements, stored or not", what = "by cat", most = 2, past = { 3, 8, 9 }, says = "2^62",
    try = function(n) return pn.cat(repeated(n, pn.zeros { 1 << 61, 0 })) end },
  { row = "scalars in a tuple", what = "in width", most = 64, past = { 65, 1e6 }, says = "64",
    try = function(n) return pn.full(1, repeated(n, 1))[1] end },
  { row = "scalars in a tuple", what = "with shared fields", most = 2, past = { 3, 8 }, says = "64",
    try = function(n) return pn.zeros(1, { dtype = shared(n, 8, "u8") })[1] end },
  { row = "scalars in a tuple", what = "in depth", most = 8, past = { 9, 1e5, math.huge }, says = "8 deep",
    try = function(n) return pn.full(1, n == math.huge and cycle() or nested(n, 1))[1] end },
  { row = "`mapped` arrays", most = 300, past = { 320, 1e9 }, says = "300 deep", try = function(n)
    local x = pn.ones(3):eval()
    for _ = 1, n do x = pn.mapped(x, function(v) return v + 1 end) end
    return x:sum()
  end },
  { row = "one kernel", what = "in buffers", most = 119, past = { 121, 290 }, says = "too large", try = function(n)
    local x = pn.ones(3):eval()
    for _ = 2, n do x = pn.mapped(x, pn.ones(3):eval(), math.max) end
    return x:sum()
  end },
  { row = "a chain of values", most = 290, past = { 310, 1e9 }, says = "out of memory", try = function(n)
    local x = pn.range(1 << 50)
    for _ = 1, n do x = x + 1 end
    return x[5]
  end },
  { row = "`.npy`", what = "in its header", most = 1 << 20, past = { (1 << 20) + 1 }, says = "1 MiB",
    try = function(n) return npy(4, n) end },
  { row = "`.npy`", what = "in what it claims", most = 4, past = { 5, 1 << 33, 1 << 62 }, says = "cut short",
    try = npy },
  { row = "`.mtx`", what = "in what it claims", most = 1, past = { 2, 1 << 33, 1 << 62 }, says = "entries",
    try = function(n)
      return load_file(".mtx", "%%MatrixMarket matrix coordinate real general\n2 2 " .. n .. "\n1 1 5\n")
    end },
  { row = "columns of a table", what = "on loading", most = 1 << 14, past = { (1 << 20) + 1, 1 << 24 }, says = "2^20",
    try = function(n) return load_file(".csv", ("1,"):rep(n - 1) .. "1\n") end },
  { row = "columns of a table", what = "on saving", most = 1 << 20, past = { (1 << 20) + 1, 1 << 40 }, says = "2^20",
    try = function(n) return save(pn.range(n):reshape { 1, n }, ".csv") end },
  { row = "one row of a table", most = 1 << 22, past = { 65 << 20 }, says = "64 MiB",
    try = function(n) return load_file(".csv", "1," .. ("x"):rep(n)) end },
  { row = "`block`", most = 32768, past = { 32769, 1 << 30 }, says = "32768",
    try = function(n) return pn.sparse({}, {}, 1, { shape = { n, n }, format = "bsr", block = n }) end },
  { row = "sparse operands of one `map`", most = 24, past = { 25, 32 }, says = "24",
    try = function(n) return map_all(list(n, sparse), math.max) end },
  { row = "a function over operands whose patterns differ", most = 1000, past = { 3000 }, says = "too large",
    try = function(n)
      return pn.map(sparse(1), sparse(2), load("local a, b = ... " .. ("a = a * b + a "):rep(n) .. "return a"))
    end },
  { row = "operands of `map`", most = 32, past = { 33, 1e5 }, says = "32",
    try = function(n) return map_all(repeated(n, pn.range(2)), math.max):sum() end },
  { row = "bytecode instructions", what = "as written", most = 4000, past = { 4100, 1e5 }, says = "too long",
    try = function(n) return run(("v = v * 3 + 1 "):rep(n) .. "return v") end },
  { row = "bytecode instructions", what = "once inlined", most = 10, past = { 20, 30 }, says = "too large",
    try = function(n) return chained(n, function(f) return function(v) return f(f(v)) + 1 end end) end },
  { row = "calls within calls", most = 100, past = { 101, 1e5 }, says = "100 deep", try = function(n)
    return chained(n, function(f) return load "local f = ... return function(v) return f(v) + 1 end"(f) end)
  end },
  { row = "loops within loops", most = 64, past = { 65, 150 }, says = "64 deep",
    try = function(n) return run(("while v < 5 do v = v + 1 "):rep(n) .. ("end "):rep(n) .. "return v") end },
  { row = "registers and varargs", most = 20, past = { 24, 90 }, says = "4096", try = function(n)
    local text = "local f = ... return function(v) local " .. joined(190, "a#", ",") .. " return f(v) + 1 end"
    return chained(n, function(f) return load(text)(f) end)
  end },
  { row = "captured numbers, apart", most = 256, past = { 257, 3000 }, says = "256",
    try = function(n) return run(joined(n, "v = v + t.n#", " ") .. " return v", fields(n, 1)) end },
  { row = "captured arrays", most = 64, past = { 65, 1000 }, says = "64",
    try = function(n) return run(joined(n, "v = v + t[#][1]", " ") .. " return v", list(n, pn.range)) end },
  { row = "captured values of all kinds", most = 4000, past = { 4097, 5000 }, says = "4096",
    try = function(n) return run(joined(n, "do local _ = t.n# end", " ") .. " return v", fields(n, false)) end },
  { row = "entries of a local list", what = "by default", most = 1024, past = { 1025, 1 << 40 }, says = "capacity",
    try = function(n) return run("local u = {} for k = 1, t do u[k] = v end return #u", n) end },
  { row = "entries of a local list", what = "at most", most = 1 << 18, past = { (1 << 18) + 1, 1 << 40 },
    says = "262144",
    try = function(n) return run("local u = {} for k = 1, t do u[k] = v end return #u", n, { capacity = n }) end },
  { row = "an element's lists and objects", most = 1e3, past = { 1e5, 1e15 }, says = "capacity",
    try = function(n) return run("local u for _ = 1, t do u = { v = v, next = u } end return u.v", n) end },
  { row = "recursion | 100", most = 99, past = { 102, 1 << 40 }, says = "100 calls", try = function(n)
    return run("local function f(k) return k > 0 and f(k - 1) + v or 0 end return f(t)", n)
  end },
  { row = "values from `table.unpack`", most = 32, past = { 33, 1000 }, says = "32", try = function(n)
    return run("local u = {} for k = 1, t do u[k] = v end return #{ table.unpack(u) } + select(v, table.unpack(u))", n)
  end },
  { row = "names in a table", most = 256, past = { 257, 1e5 }, says = "256",
    try = function(n) return run("for _, e in pairs(t) do v = e and v + 1 end return v", fields(n, true)) end },
  { row = "functions, arrays or names", most = 127, past = { 129, 1000 }, says = "128", try = function(n)
    return run("return t[v](v)", list(n, function(k) return load("return ... + " .. k) end))
  end },
  { row = "entries of lists, and objects", most = 1e5, past = { 4e6, 1e15 }, says = "memory", try = function(n)
    pn.configure { memory_limit = 32 << 20 }
    return program "local u = {} for k = 1, ... do u[#u + 1] = k end return #u"(n)
  end },
  { row = "recursion | 524,288", most = 5e5, past = { 6e5, 1e15 }, says = "stack overflow", try = function(n)
    return program "local function f(k) return k > 0 and f(k - 1) + 1 or 0 end return f(...)"(n)
  end },
  { row = "captured numbers and arrays", most = 1000, past = { 1100, 3000 }, says = "captures", try = function(n)
    return pn.explain(program("local t, v = ... " .. joined(n, "v = v + t.n#", " ") .. " return v"), fields(n, 0.5), 1)
  end },
  { row = "operands of `einsum`", most = 32, past = { 33, 1e5 }, says = "32",
    try = function(n) return pn.einsum(joined(n, "i", ",") .. "->", table.unpack(repeated(n, pn.range(2)))) end },
  { row = "`.safetensors`", most = 2, past = { 100000001, 1 << 62 }, says = "100 MB",
    try = function(n) return load_file(".safetensors", string.pack("<i8", n) .. "{}") end },
  { row = "images", what = "in a PNG", most = 1e6, past = { 1e6 + 1, 1 << 40 }, says = "1000000",
    try = function(n) return save(pn.range(n):reshape { 1, n }:astype "u8", ".png") end },
  { row = "images", what = "in a JPEG", most = 65500, past = { 65501, 1 << 40 }, says = "65500",
    try = function(n) return save(pn.range(n):reshape { 1, n }:astype "u8", ".jpg") end },
  { row = "saved sound", what = "in channels", most = 1024, past = { 1025, 1 << 40 }, says = "1024",
    try = function(n) return save(pn.range(n):reshape { 1, n } / n, ".wav", { rate = 8000 }) end },
  { row = "saved sound", what = "in its rate", most = 655350, past = { 655351, 1 << 30 }, says = "655350",
    try = function(n) return save(pn.zeros(2), ".flac", { rate = n }) end },
  { row = "option `missing`", most = 100, past = { 101, 1e6 }, says = "100",
    try = function(n) return load_file(".csv", "1,2\n", { missing = repeated(n, "x") }) end },
  { page = "algebra", row = "one dense matrix", most = 10, past = { 46341, 1 << 30 }, says = "too large",
    try = function(n) return pn.eye(n):lu() end },
  { page = "algebra", row = "`eigh` and `svd`", most = 10, past = { 19000, 46000 }, says = "workspace",
    try = function(n) return pn.eye(n):svd() end },
  { row = "CPU threads", most = 1024, past = { 1025, 1 << 40 }, says = "1024",
    try = function(n) return pn.configure { threads = n } end },
  { row = "one array", most = 1 << 20, past = { 1 << 42, 1 << 50, 1 << 62 }, says = "out of memory",
    try = function(n) return pn.range(n):copy() end },
  { row = "`pn.tune`", most = 1, past = { 6, 40 }, says = "100000", try = function(n)
    local space = {}
    for k = 1, n do space["choice" .. k] = list(10, math.abs) end
    return pn.tune(space, function() end, { runs = 1 })
  end },
}
