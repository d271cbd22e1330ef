-- perilune.h, through spec/hosts/host.c. guest_spec.lua has what needs a process of its own.
local each = require "spec.support.each"
local host = require "host"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

local function doubles(list) return ("d"):rep(#list):pack(table.unpack(list)) end

local function read_doubles(address, count, device)
  return { table.unpack({ ("d"):rep(count):unpack(host.peek(address, 8 * count, device)) }, 1, count) }
end

each(function(pn, setting)
  -- OpenCL's memory cannot be lent, so there the host lends its own.
  local device = setting.name == "cuda" and setting.device or "cpu"
  local blocks

  local function block(bytes)
    local address = host.allocate(#bytes, device)
    host.poke(address, bytes, device)
    blocks[#blocks + 1] = address
    return address
  end

  local function lend(description)
    description.device = device
    return host.lend(description)
  end

  local function lend_doubles(list, readonly)
    local address = block(doubles(list))
    return lend { data = address, dtype = "f64", shape = { #list }, readonly = readonly }, address
  end

  local function memory(address, count) return read_doubles(address, count, device) end

  local function settled(address, count)
    pn.sync()
    return memory(address, count)
  end

  before_each(function() blocks = {} end)

  after_each(function()
    for _, address in ipairs(blocks) do
      host.revoke(address)
      host.free(address, device)
    end
  end)

  describe("a loan", function()
    it("is read and written in place, by every kind of write", function()
      local x, address = lend_doubles { 3, 1, 2, 4 }
      assert.equal(device, x:device())
      x[4] = 0
      exactly({ 3.0, 1.0, 2.0, 0.0 }, settled(address, 4))
      x:sort { out = x }
      exactly({ 0.0, 1.0, 2.0, 3.0 }, settled(address, 4))
      x:cumsum { out = x }
      exactly({ 0.0, 1.0, 3.0, 6.0 }, settled(address, 4))
      x:assign(x[{ { 4, 1, step = -1 } }])
      exactly({ 6.0, 3.0, 1.0, 0.0 }, settled(address, 4))
      x[x:gt(2)] = 9
      pn.foreach(x, function(i) x[i] = x[i] + i end)
      exactly({ 10.0, 11.0, 4.0, 4.0 }, settled(address, 4))
    end)

    it("holds complex numbers with their parts side by side, and 16-bit floats", function()
      local address = block(doubles { 1, 2, 3, 4 })
      local z = lend { data = address, dtype = "c128", shape = { 2 } }
      z:assign(z * pn.im)
      exactly({ -2.0, 1.0, -4.0, 3.0 }, settled(address, 4))
      local fields = { { "h", "f16", 8 }, { "z", "c64", 0 } }
      local s = lend { data = block(("ffI2xx"):pack(1, 2, 0x3E00)), fields = fields, itemsize = 12, shape = { 1 } }
      assert.same({ h = 1.5, z = pn.complex(1, 2) }, s[1])
      local m = host.acquire(s, "d")
      assert.same({ "h f16 8", "z c64 0" }, m.fields)
      host.release(m)
      local own = pn.array { pn.im, 5 }
      m = host.acquire(own, "w")
      assert.same({ "c128", { 0, 1, 5, 0 } }, { m.dtype, read_doubles(m.data, 4, "cpu") })
      host.poke(m.data, doubles { 7 }, "cpu")
      host.release(m)
      assert.equal(pn.complex(7, 1), own[1])
    end)

    it("takes strides in bytes, of either sign, and leaves the gaps alone #small", function()
      local address = block(doubles { 1, 2, 3, 4, 5, 6 })
      local rows = lend { data = address, dtype = "f64", shape = { 2, 2 }, strides = { 24, 8 } }
      local back = lend { data = address + 40, dtype = "f64", shape = { 3 }, strides = { -16 } }
      exactly({ { 1.0, 2.0 }, { 4.0, 5.0 } }, rows)
      exactly({ 6.0, 4.0, 2.0 }, back)
      rows:fill(0)
      exactly({ 0.0, 0.0, 3.0, 0.0, 0.0, 6.0 }, settled(address, 6))
      assert.equal(1, host.revoke(address + 40))
    end)

    it("may be empty, or have no dimensions", function()
      assert.equal(0, lend { dtype = "i32", shape = { 0, 3 } }:sum())
      exactly(7.0, lend { data = block(doubles { 7 }), dtype = "f64" })
    end)

    it("of structs has tuples, and keeps its padding #small", function()
      local form = "<i2 c2 f f c4"
      local address = block(form:pack(1, "ab", 2, 3, "cdef") .. form:pack(4, "gh", 5, 6, "ijkl"))
      local fields = { { "id", "i16", 0 }, { "at.1", "f32", 4 }, { "at.2", "f32", 8 } }
      local x = lend { data = address, fields = fields, itemsize = 16, shape = { 2 } }
      exactly({ id = 4, at = { 5.0, 6.0 } }, x[2])
      x:map(function(p) return { id = p.id, at = { p.at[2], p.at[1] } } end, { out = x })
      x:field("id"):fill(9)
      pn.sync()
      assert.equal(form:pack(9, "ab", 3, 2, "cdef") .. form:pack(9, "gh", 6, 5, "ijkl"), host.peek(address, 32, device))
    end)

    it("of structs gives each member to views that are shifted, reversed or transposed", function()
      local address = block(doubles(tools.list(36, math.abs)))
      local fields = { { "b", "f64", 0 }, { "a", "f64", 16 } }
      local x = lend { data = address, fields = fields, itemsize = 24, shape = { 3, 4 } }
      local own = x:copy()
      local function mix(p, q) return { a = p.a - 2 * q.b, b = p.b * q.a } end
      for _, work in ipairs {
        function(y) return pn.map(y[{ { 1, 2 }, {} }], y[{ { 2, 3 }, {} }], mix) end,
        function(y) return pn.map(y, y[{ { 3, 1, step = -1 }, {} }], mix) end,
        function(y) return pn.map(y[{ {}, { 1, 3 } }], y[{ {}, { 2, 4 } }]:transpose(), mix) end,
        function(y) return (y:field "a" * y:field "b"):sum { dims = 2 } end,
        function(y) return y:map(function(p) return { a = p.b, b = p.a } end, { out = y }) end,
      } do
        exactly(work(own):totable(), work(x))
      end
      exactly({ 3.0, 2.0, 1.0 }, settled(address, 3))
    end)

    it("overlaps another by address", function()
      local x, address = lend_doubles { 1, 2, 3, 4 }
      local tail = lend { data = address + 8, dtype = "f64", shape = { 3 } }
      local before = x + 0
      tail:assign(x[{ { 1, 3 } }])
      exactly({ 1.0, 1.0, 2.0, 3.0 }, x)
      exactly({ 1.0, 2.0, 3.0, 4.0 }, before)
      host.revoke(address + 8)
    end)

    it("that is read-only refuses every write", function()
      local x, address = lend_doubles({ 2, 1 }, true)
      for _, write in ipairs {
        function() x[1] = 0 end,
        function() x:fill(0) end,
        function() x[{ { 1, 1 } }]:assign(x[{ { 2, 2 } }]) end,
        function() x:sort { out = x } end,
        function() x:cumsum { out = x } end,
        function() x[x:gt(1)] = 0 end,
        function() x[pn.array({ 1 }, { device = device })] = 0 end,
        function() pn.foreach(x, function(i) x[i] = 0 end) end,
        function() host.acquire(x, "w") end,
      } do
        raises(write, "the host lent this array read-only")
      end
      local copy = x:copy()
      copy[1] = 5
      exactly({ 2.0, 1.0 }, settled(address, 2))
    end)

    it("raises once revoked, as do its views, while its values go on", function()
      local x, address = lend_doubles { 1, 2, 3 }
      local view, value = x[{ { 2, 3 } }], x * 2
      local function get(i) return x[i] end
      assert.equal(6, pn.tabulate(3, get):sum())
      assert.equal(1, host.revoke(address))
      assert.equal(0, host.revoke(address))
      host.poke(address, doubles { 0, 0, 0 }, device)
      for _, use in ipairs {
        function() return x[1] end,
        function() x[1] = 0 end,
        function() return view:sum() end,
        function() return (view + 1):totable() end,
        function() return x:sort() end,
        function() return x:tobytes() end,
        function() return x:to "cpu" end,
        function() return pn.tabulate(3, get):sum() end,
        function() return value:copy { out = x } end,
        function() return host.acquire(x) end,
        function() return host.to_dlpack(view) end,
      } do
        raises(use, "revoked")
      end
      exactly({ 2.0, 4.0, 6.0 }, value)
    end)

    it("is revoked even when there is no room to keep its values", function()
      local x, address = lend_doubles(tools.list(1000, math.abs))
      local value = x + 1
      pn.configure { memory_limit = 1 }
      local count = host.revoke(address)
      pn.configure { memory_limit = math.huge }
      assert.equal(1, count)
      raises(function() return value:sum() end, "revoked")
    end)

    it("of a million particles is updated with no copy, and once warm with no compiler", function()
      local count, update = setting.gpu and 1000 or 1000000, dofile "examples/particles.lua"
      local names = { "x", "y", "z", "vx", "vy", "vz" }
      local fields = tools.list(#names, function(k) return { names[k], "f32", 4 * k - 4 } end)
      local address = block(("ffffffc4"):pack(0, 1, 0, 2, 0, 0, "kept"):rep(count))
      local particles = lend { data = address, fields = fields, itemsize = 28, shape = { count } }
      update(particles, 0.25)
      local profile = pn.profile(function() update(particles, 0.5) end)
      assert.same({ 1, 0, 0 }, { profile.launches, profile.bytes, profile.compiles })
      local x, y, _, _, _, _, rest = ("ffffffc4"):unpack(host.peek(address + 28 * (count - 1), 28, device))
      assert.same({ 1.5, "kept" }, { x, rest })
      assert.near(3.2875, y, 1e-5)
    end)
  end)

  describe("acquiring", function()
    it("gives a loan's own address, and keeps values from the host's writes", function()
      local x, address = lend_doubles { 1, 2 }
      local before = x + 1
      local m = host.acquire(x, "wd")
      assert.same({ address, "f64", device, { 2 }, { 8 } }, { m.data, m.dtype, m.device, m.shape, m.strides })
      local during = x + 1
      host.poke(address, doubles { 5, 6 }, device)
      host.release(m)
      exactly({ 2.0, 3.0 }, before)
      exactly({ 2.0, 3.0 }, during)
      exactly({ 5.0, 6.0 }, x)
      raises(function() host.release(m) end, "released already")
    end)

    it("gives any array in the host's memory, and writes it back", function()
      local x = pn.array { { 1.0, 2.0 }, { 3.0, 4.0 } } * 2
      local m = host.acquire(x:transpose(), "wp")
      assert.same({ "cpu", { 8, 16 } }, { m.device, m.strides })
      exactly({ 2.0, 4.0, 6.0, 8.0 }, read_doubles(m.data, 4))
      host.poke(m.data + 8, doubles { 0 })
      host.release(m)
      exactly({ { 2.0, 0.0 }, { 6.0, 8.0 } }, x)
      m = host.acquire(pn.range(2) / 2)
      exactly({ 0.5, 1.0 }, read_doubles(m.data, 2))
      host.release(m)
    end)

    it("gives tuples as structs", function()
      local x = pn.range(2):map(function(i) return { on = i > 1, at = { i, i / 2 } } end):eval()
      local m = host.acquire(x, "w")
      assert.same({ "at.1 i64 0", "at.2 f64 8", "on bool 16" }, m.fields)
      assert.equal(24, m.itemsize)
      host.poke(m.data + 24, ("i8"):pack(7))
      host.release(m)
      exactly({ on = true, at = { 7, 1.0 } }, x[2])
    end)

    it("keeps the memory, whatever a script does meanwhile", function()
      local x = pn.full(2, 1.5, { device = "cpu" })
      local m = host.acquire(x)
      x:assign(x[{ { 2, 1, step = -1 } }] + 1)
      x:free()
      collectgarbage()
      pn.zeros(2, { device = "cpu" }):eval()
      exactly({ 2.5, 2.5 }, read_doubles(m.data, 2))
      host.release(m)
    end)

    it("refuses what it cannot give", function()
      raises(function() host.acquire "text" end, "perilune_acquire", "holds string, not an array")
      raises(function() host.acquire(pn.range(3), "w") end, "read-only source")
      raises(function() host.acquire(pn.ones(1), "?") end, "unknown flags")
      raises(function() host.acquire(pn.range(2 ^ 60)) end, "out of memory")
    end)
  end)

  -- The sanitizers would see a wider access.
  it("an atomic on a lent byte stays within the loan", function()
    local x = lend { data = block "\1", dtype = "u8", shape = { 1 } }
    x:scatter(pn.range(5) * 0 + 1, 2, "+")
    assert.equal(11, x[1])
  end)

  describe("DLPack", function()
    local device_type = device == "cpu" and 1 or 2

    it("imports a tensor, whose deleter runs once after the last use", function()
      local address, deletions = block(doubles { 0, 1, 2, 3, 4, 5, 6 }), host.deletions()
      local x = host.from_dlpack(host.tensor {
        data = address, byte_offset = 8, shape = { 2, 3 }, device_type = device_type,
      })
      exactly({ { 1.0, 2.0, 3.0 }, { 4.0, 5.0, 6.0 } }, x)
      local row, value = x[{ 2, {} }], x + 0
      x:free()
      row:fill(0)
      exactly({ 0.0, 1.0, 2.0, 3.0, 0.0, 0.0, 0.0 }, settled(address, 7))
      assert.equal(deletions, host.deletions())
      row:free()
      assert.equal(deletions + 1, host.deletions())
      assert.equal(21, value:sum())
    end)

    it("shares complex numbers and 16-bit floats, both ways", function()
      local z = pn.array({ pn.im, 2, 3 }, { device = device })
      local re, before = z:real(), z + 0
      local back = host.from_dlpack(host.to_dlpack(z:view { 3, 1, step = -2 }))
      back[2] = pn.complex(8, 9)
      assert.same({ pn.complex(8, 9), 8, pn.im, pn.complex(3, 0) }, { z[1], re[1], before[1], back[1] })
      for _, dtype in ipairs { "f16", "bf16", "c64" } do
        local x = pn.array({ 1.5, -2 }, { dtype = dtype, device = device })
        local y = host.from_dlpack(host.to_dlpack(x))
        y[1] = 4
        assert.same({ dtype, 2 }, { y:dtype(), pn.real(x:sum()) })
      end
    end)

    it("exports with no copy, and computes values at once", function()
      local x = pn.array({ { 1.0, 2.0 }, { 3.0, 4.0 } }, { device = device })
      local before, tensor = x + 0, host.to_dlpack(x:transpose())
      local t, after = host.describe(tensor), x + 0
      assert.same({ device_type, 2, 64, 1, { 2, 2 }, { 2, 1 } },
        { t.device_type, t.code, t.bits, t.lanes, t.shape, t.strides })
      host.poke(t.data, doubles { 9 }, device)
      assert.same({ 9, 1, 1 }, { x[1], before[1], after[1] })
      x:assign(x:transpose())
      x:free()
      collectgarbage()
      exactly({ 9.0, 2.0, 3.0, 4.0 }, settled(t.data, 4))
      host.delete(tensor)
    end)

    it("takes every dtype there and back", function()
      for _, dtype in ipairs(tools.DTYPES) do
        local x = pn.ones(3, { dtype = dtype, device = device })
        local y <close> = host.from_dlpack(host.to_dlpack(x))
        assert.equal(dtype, y:dtype())
        exactly(x:totable(), y)
      end
    end)

    it("exports read-only memory as a copy", function()
      local x, address = lend_doubles({ 1 }, true)
      local tensor = host.to_dlpack(x)
      assert.not_equal(address, host.describe(tensor).data)
      host.delete(tensor)
    end)

    it("orders its work with the other side's, which need not wait", function()
      local x = pn.array({ 1.0, 2.0 }, { device = device })
      local tensor = host.to_dlpack(x)
      local address = host.describe(tensor).data
      host.queue_poke(address, doubles { 5 }, device)
      x:assign(x * 2)
      exactly({ 10.0, 4.0 }, memory(address, 2))
      x:free()
      host.queue_poke(address, doubles { 7 }, device)
      host.delete(tensor)
      for _ = 1, 3 do exactly({ 3.0, 3.0 }, pn.full(2, 3.0, { device = device }):eval()) end
    end)

    it("keeps the kind of managed and pinned memory", function()
      local kind = device == "cpu" and 3 or 13
      local x <close> = host.from_dlpack(host.tensor { data = block(doubles { 1 }), shape = { 1 }, device_type = kind })
      local tensor = host.to_dlpack(x)
      assert.equal(kind, host.describe(tensor).device_type)
      host.delete(tensor)
    end)

    it("imports versioned tensors, and heeds their read-only flag", function()
      local description = { data = block(doubles { 1, 2 }), shape = { 2 }, device_type = device_type }
      local deletions = host.deletions()
      local writable = host.from_versioned(host.tensor(description), 1, 0)
      local readonly = host.from_versioned(host.tensor(description), 1, 1)
      writable[1] = 5
      exactly({ 5.0, 2.0 }, readonly)
      raises(function() readonly[1] = 0 end, "read-only")
      writable:free()
      readonly:free()
      assert.equal(deletions + 2, host.deletions())
      raises(function() host.from_versioned(host.tensor(description), 2, 0) end, "DLPack 2.3")
    end)

    it("exports versioned tensors, marked as read-only or as copied", function()
      local lent, address = lend_doubles({ 1 }, true)
      local again <close>, major, flags, data = host.through_versioned(lent)
      assert.same({ 1, 1, address }, { major, flags, data })
      raises(function() again[1] = 0 end, "read-only")
      local x = pn.zeros(2, { device = device })
      local same <close>, _, none = host.through_versioned(x)
      same[2] = 4
      assert.same({ 0, 4 }, { none, x[2] })
      local copy <close>, _, copied = host.through_versioned(pn.mapped(x, math.abs))
      assert.same({ 2, 4 }, { copied, copy[2] })
    end)

    it("refuses what has no counterpart, and takes nothing", function()
      local address = block(doubles { 1 })
      for text, tensor in pairs {
        ["code 2 with 128 bits"] = { bits = 128 },
        ["4 lanes"] = { lanes = 4 },
        ["device type 4"] = { device_type = 4 },
        ["not 9"] = { shape = tools.list(9, math.abs) },
        ["negative"] = { shape = { -1 } },
        ["reach past all"] = { shape = { 3, 1 << 40, 1 << 40 } },
        ["past all memory"] = { shape = { 2 }, strides = { 1 << 62 } },
      } do
        tensor.data = address
        local pointer, deletions = host.tensor(tensor), host.deletions()
        raises(function() host.from_dlpack(pointer) end, "perilune_from_dlpack", text)
        assert.equal(deletions, host.deletions())
        host.delete(pointer)
      end
      raises(function() host.from_dlpack(0) end, "NULL")
      raises(function() host.to_dlpack(pn.range(2):map(function(i) return { i, i } end)) end, "no tuples")
      if setting.name == "opencl" then raises(function() host.to_dlpack(pn.ones(2)) end, ':to("cpu")') end
    end)
  end)
end)

describe("a bad description", function()
  local function struct(...) return { fields = { ... }, itemsize = 16, dtype = false } end
  local crowd = tools.list(65, function(k) return { "f" .. k, "u8", k } end)

  for text, description in pairs {
    ["the address is NULL"] = { data = 0 },
    ["needs a dtype"] = { dtype = false },
    ["unknown dtype 'float'"] = { dtype = "float" },
    ["from 0 to 8, not 9"] = { ndims = 9 },
    ["from 0 to 8, not -1"] = { ndims = -1 },
    ["ndims is 0, but the shape has more"] = { ndims = 0 },
    ["is negative"] = { shape = { -2 } },
    ["past all memory"] = { strides = { 1 << 60 } },
    ["multiples of 4 bytes"] = { strides = { 1 } },
    ["make elements overlap"] = { shape = { 2, 2 }, strides = { 4, 4 } },
    ["itemsize is 8"] = { itemsize = 8 },
    ["not both"] = { fields = { { "x", "f32", 0 } } },
    ["list of fields is empty"] = struct(),
    ["'x' ends past itemsize"] = struct { "x", "f64", 12 },
    ["'x' is named twice"] = struct({ "x", "f32", 0 }, { "x", "f32", 4 }),
    ["offsets 0 and 4 overlap"] = struct({ "x", "f64", 0 }, { "y", "f32", 4 }),
    ["has an empty part"] = struct { "a..b", "f32", 0 },
    ["count from 1 with no gap"] = struct { "at.2", "f32", 0 },
    ["at most 64 fields"] = { fields = crowd, itemsize = 99, dtype = false },
    ["moon"] = { device = "moon" },
    ["bytes, not 8"] = { size = 8 },
    ["upgrade Perilune"] = { later = 1 },
  } do
    it("is refused: " .. text, function()
      local address = host.allocate(64)
      finally(function() host.free(address) end)
      setmetatable(description, { __index = { data = address, dtype = "f32", shape = { 2 } } })
      raises(function() host.lend(description) end, "perilune_lend", text)
    end)
  end
end)

describe("a host's limit", function()
  local path = tools.scratch()

  it("on memory and threads holds, and scripts can only go under it", function()
    local seen = tools.child({}, function(pn)
      local limit = require("host").limit
      local function why(f, ...) return (select(2, pcall(f, ...))) end
      limit("memory", 1 << 20)
      limit("threads", 1)
      return {
        why(pn.copy, pn.range(1e6)), why(pn.sort, pn.range(1e6) * 2), why(pn.configure, { memory_limit = math.huge }),
        why(pn.configure, { memory_limit = 1 << 21 }), why(pn.configure, { threads = 2 }), why(limit, "memory", 0),
        why(limit, "unknown", 0), pn.configure { memory_limit = 1 << 19 }.memory_limit, pn.range(1e3):copy():sum(),
      }
    end)
    for k, text in ipairs { "memory_limit is 1048576", "memory_limit is 1048576", "at most 1048576", "at most 1048576",
      "threads to be at most 1", "at least 1", "unknown limit" } do
      tools.contains(seen[k], text)
    end
    assert.same({ 1 << 19, 500500 }, { seen[8], seen[9] })
  end)

  it("on files stops loading, saving and the disk cache", function()
    assert(require("perilune").ones(1):save(path "old.npy"))
    local variables = { FOLDER = path(), PERILUNE_CACHE_DIR = path "cache", PERILUNE_JIT = "always" }
    local seen = tools.child(variables, function(pn)
      local folder, seen = os.getenv "FOLDER", {}
      local function try(f, ...)
        local ok, first, second = pcall(f, ...)
        seen[#seen + 1] = ok and second or first
      end
      require("host").limit("files", 0)
      for _, kind in ipairs { "npy", "mtx", "png", "csv" } do
        try(pn.save, pn.range(4):reshape { 2, 2 }:astype "u8", folder .. "/new." .. kind)
        try(pn.load, folder .. "/old." .. kind)
      end
      try(pn.plot, pn.range(3), { file = folder .. "/plot.png" })
      try(pn.configure, { cache_dir = folder })
      assert(pn.range(1e3):sum() == 500500)
      return seen
    end)
    assert.equal(10, #seen)
    for _, message in ipairs(seen) do tools.contains(message, "switched off file access") end
    assert.same({ "old.npy" }, tools.files(path()))
  end)

  it("on the compiler keeps it from starting", function()
    local compiler = tools.write(path "cc", '#!/bin/sh\ntouch "$0.ran"\n')
    tools.run("chmod", "+x", compiler)
    local seen = tools.child({ PERILUNE_CC = compiler, PERILUNE_JIT = "always" }, function(pn)
      require("host").limit("compiler", 0)
      return { (pn.range(1e7) % 2):sum(), select(2, pcall(pn.configure, { jit = "auto" })) }
    end)
    assert.equal(5000000, seen[1])
    tools.contains(seen[2], "switched off the compiler")
    assert.same({ "cc" }, tools.files(path()))
  end)
end)
