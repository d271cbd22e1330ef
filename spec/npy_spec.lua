-- .npy files. Those that are read here are put together by hand, from NumPy's description.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local contains, exactly, flat = tools.contains, tools.exactly, tools.flat

local function npy(header, data, version)
  local length = (version or 1) == 1 and "<s2" or "<s4"
  return "\x93NUMPY" .. string.char(version or 1, 0) .. length:pack(header .. "\n") .. (data or "")
end

local function header(descr, shape, fortran)
  local order = fortran and "True" or "False"
  return ("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }"):format(descr, order, shape)
end

local function pack(form, values)
  return table.concat(tools.list(#values, function(k) return form:pack(values[k]) end))
end

local SAMPLES = {
  { dtype = "i8", code = "i1", form = "i1", values = { -128, 127, 1 } },
  { dtype = "i16", code = "i2", form = "i2", values = { -32768, 258, 1 } },
  { dtype = "i32", code = "i4", form = "i4", values = { -2147483648, 0x01020304, 1 } },
  { dtype = "i64", code = "i8", form = "i8", values = { math.mininteger, 0x0102030405060708, 1 } },
  { dtype = "u8", code = "u1", form = "I1", values = { 255, 0, 1 } },
  { dtype = "u16", code = "u2", form = "I2", values = { 65535, 258, 1 } },
  { dtype = "u32", code = "u4", form = "I4", values = { 4294967295, 0x01020304, 1 } },
  { dtype = "u64", code = "u8", form = "i8", values = { -1, 0x0102030405060708, 1 } },
  { dtype = "f32", code = "f4", form = "f", values = { -0.0, 1.25, math.huge } },
  { dtype = "f64", code = "f8", form = "d", values = { 5e-324, math.pi, 0 / 0 } },
}

describe(".npy", function()
  local pn = require "perilune"
  local path = tools.scratch()

  local function read(bytes) return assert(pn.load(tools.write(path "x.npy", bytes))) end

  local function refuses(bytes, ...)
    local x, message = pn.load(tools.write(path "bad.npy", bytes))
    assert.is_nil(x)
    contains(message, path "bad.npy", ...)
  end

  it("reads every numeric type in both byte orders", function()
    for _, s in ipairs(SAMPLES) do
      for _, order in ipairs { "<", ">", "=" } do
        local x = read(npy(header(order .. s.code, "(3,)"), pack(order .. s.form, s.values)))
        assert.equal(s.dtype, x:dtype())
        exactly(s.values, x)
      end
    end
  end)

  it("takes any byte but zero as true", function()
    assert.equal("\0\1\1\1", read(npy(header("|b1", "(4,)"), "\0\1\2\255")):tobytes())
  end)

  it("reads versions 2 and 3, whose headers may be long", function()
    for version = 2, 3 do
      exactly({ 7 }, read(npy(header("|u1", "(1,)") .. (" "):rep(70000), "\7", version)))
    end
  end)

  it("reads the headers of other writers", function()
    local text = '{"shape":(1L,2L),\n "fortran_order" : True,"descr":"u1"}'
    exactly({ { 3, 4 } }, read(npy(text, "\3\4 and more")))
  end)

  it("reads 0-d, empty and 8-d arrays", function()
    exactly(9, read(npy(header("|i1", "()"), "\9")))
    assert.same({ 2, 0, 3 }, read(npy(header("<f8", "(2, 0, 3)"))):shape())
    local x = read(npy(header("|i1", "(2, 1, 1, 1, 1, 1, 1, 2)"), "\1\2\3\4"))
    exactly({ 1, 3, 2, 4 }, flat(x))
  end)

  it("refuses other kinds of element by name", function()
    local kinds = {
      ["<c32"] = "long double", ["<f16"] = "long double", ["|O"] = "object",
      ["<U3"] = "string", ["|S3"] = "string", ["<M8[ns]"] = "datetime", ["<m8[s]"] = "timedelta",
      ["|V8"] = "void", ["<i3"] = "unknown", [""] = "unknown",
    }
    for descr, name in pairs(kinds) do refuses(npy(header(descr, "(0,)")), name) end
    refuses(npy "{'descr': [('a', '<U4')], 'fortran_order': False, 'shape': (0,)}", "string")
  end)

  it("reads complex numbers and 16-bit floats", function()
    local x = read(npy(header(">c8", "(2, 2)"), pack(">f", { 1, 2, 3, 4, 5, 6, 7, 8 })))
    assert.same({ "c64", 3, 4 }, { x:dtype(), x(1, 2).re, x(1, 2).im })
    exactly({ 1.5, -2.0 }, read(npy(header("<f2", "(2,)"), "\0\x3e\0\xc0")))
  end)

  it("reads and writes structs", function()
    local function struct(descr, data)
      return npy(("{'descr': %s, 'fortran_order': False, 'shape': (1,)}"):format(descr), data)
    end
    local x = read(struct("[('z', '|u1'), ('', '|V1'), (('title', 'a\xfc\\'b'), '>i2', (2, 1)), "
      .. "('in', [('k', '|b1')])]", "\7?\1\2\0\3\9"))
    exactly({ { z = 7, ["aü'b"] = { { 258 }, { 3 } }, ["in"] = { k = true } } }, x)
    assert(x:save(path "y.npy"))
    contains(tools.read(path "y.npy"), "NUMPY\3", "[('aü\\x27b', '<i2', (2, 1)), ('in', [('k', '|b1')]), ('z', '|u1')]")
    exactly(x:totable(), pn.load(path "y.npy"))
    refuses(struct "[('a', '|u1'), ('a', '|u1')]", "two fields are named 'a'")
    refuses(struct "[('a', '|u1', (65,))]", "1 to 64 numbers")
    refuses(struct(("[('a', "):rep(5000)), "nest")
    refuses(struct "[('a' '|u1')]", "damaged")
  end)

  it("turns C order a block at a time, on several threads", function()
    local threads = pn.configure {}.threads
    finally(function() pn.configure { threads = threads } end)
    pn.configure { threads = 3 }
    for _, shape in ipairs { { 300, 211 }, { 3, 40001 }, { 2, 150, 301 }, { 2001, 1003 }, { 2100000, 1 } } do
      local count = shape[1] * shape[2] * (shape[3] or 1)
      local x = pn.range(count, { device = "cpu" }):astype "i32"
      tools.write(path "x.npy", npy(header("<i4", "(" .. table.concat(shape, ",") .. ")"), x:tobytes()))
      local turned = shape[3] and x:reshape { shape[3], shape[2], shape[1] }:permute { 3, 2, 1 }
        or x:reshape { shape[2], shape[1] }:transpose()
      assert.is_true(pn.equal(turned, pn.load(path "x.npy", { device = "cpu" })))
    end
  end)

  it("says what a file is that is no .npy", function()
    refuses("", "not a .npy file")
    refuses("1,2,3\n4,5,6\n", "not a .npy file")
    refuses("PK\3\4 and so on", "npz")
    refuses(npy(header("<f8", "(0,)"), "", 4), "version 4.0")
  end)

  it("says what is wrong with a header", function()
    refuses(npy "", "damaged", "'{'")
    refuses(npy "{'descr': '<f8', 'shape': ()}", "'fortran_order' is missing")
    refuses(npy "{'descr': '<f8', 'colour': 3}", "unknown key 'colour'")
    refuses(npy "{'descr': '<f8", "damaged")
    refuses(npy "{'fortran_order': 1}", "True or False")
    refuses(npy(header("<f8", "(-1,)")), "a size")
    refuses(npy(header("<f8", "(2 3)")), "in the shape")
    refuses(npy(header("<f8", "(99999999999999999999,)")), "below 2^63")
    refuses(npy(header("<f8", "(0,)") .. "x"), "nothing after")
  end)

  it("states its limits", function()
    refuses(npy(header("|i1", "(1,1,1,1,1,1,1,1,1)"), "\1"), "at most 8 dimensions")
    refuses(npy(header("|i1", "(4294967296, 4294967296)")), "too large")
    refuses(npy(header("|i1", "(0,)") .. (" "):rep(1 << 20), "", 2), "1 MiB")
  end)

  it("refuses a file that is cut anywhere", function()
    local whole = npy(header("<i2", "(2, 2)"), ("\1"):rep(8))
    for n = 6, #whole - 1 do refuses(whole:sub(1, n), "cut short") end
  end)

  it("survives damage to any byte of the header", function()
    local whole = npy(header("<i2", "(2, 2)"), ("\1"):rep(8))
    for at = 1, #whole - 8 do
      for c in ("\0'(9\255"):gmatch "." do
        tools.write(path "x.npy", whole:sub(1, at - 1) .. c .. whole:sub(at + 1))
        local x, message = pn.load(path "x.npy")
        if x then assert.equal(257, x[1]) else contains(message, "x.npy") end
      end
    end
  end)

  it("allocates nothing for a header that claims more than the file holds", function()
    local profile = pn.profile(function()
      refuses(npy(header("<f8", "(1000, 1000)"), ("\0"):rep(16)), "1000x1000", "holds 2")
      refuses(npy(header("<f8", "(4611686018427387904,)")), "cut short")
    end)
    assert.equal(0, profile.allocations)
  end)

  it("reports a missing file, a folder and an unknown extension", function()
    tools.run("mkdir", path "folder.npy")
    for _, name in ipairs { "missing.npy", "folder.npy" } do
      local x, message = pn.load(path(name))
      assert.is_nil(x)
      contains(message, path(name))
    end
    local saved, message = pn.zeros(1):save(path "x.abc")
    assert.is_nil(saved)
    contains(message, ".npy")
  end)

  it("writes version 1, with the elements at a multiple of 64 bytes", function()
    local function check(x, text, data)
      assert.is_true(x:save(path "X.NPY"))
      assert.equal(npy(text .. (" "):rep(117 - #text), data), tools.read(path "X.NPY"))
    end
    local i16 = { dtype = "i16" }
    check(pn.array({ { 1, 2 }, { 3, 4 } }, i16), header("<i2", "(2, 2)", true), "\1\0\3\0\2\0\4\0")
    check(pn.array { true, false }, header("|b1", "(2,)"), "\1\0")
    check(pn.full({}, 5, i16), header("<i2", "()"), "\5\0")
  end)

  it("leaves the old file, and nothing else, when saving fails", function()
    tools.write(path "x.npy", "old")
    local faulty = function() assert((pn.array { 1 } // pn.array { 0 }):save(path "x.npy")) end
    tools.raises(faulty, "zero")
    tools.raises(function() assert(pn.indices { 2, 2 }:save(path "x.npy")) end, "tuple")
    local saved, message = pn.zeros(1):save(path "nowhere/x.npy")
    assert.is_nil(saved)
    contains(message, "nowhere/x.npy")
    assert.equal("old", tools.read(path "x.npy"))
    assert.same({ "x.npy" }, tools.files(path()))
  end)

  it("leaves the old file when the write stops half way", function()
    tools.write(path "x.npy", "old")
    local code = ("print(require 'perilune'.zeros(1e5):save(%q))"):format(path "x.npy")
    local output = tools.run(
      "env", "LUA_CPATH_5_4=" .. tools.build .. "/?.so", "PERILUNE_JIT=never",
      "sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "${LUA:-lua5.4}" -e "$0"', code
    )
    contains(output, "nil", "x.npy", "too large")
    assert.equal("old", tools.read(path "x.npy"))
    assert.same({ "x.npy" }, tools.files(path()))
  end)

  each(function(_, setting)
    it("puts NumPy's x[i-1, j-1, k-1] at x(i, j, k), in either order", function()
      local data = pack("<i4", tools.list(24, function(k) return k - 1 end))
      local c = read(npy(header("<i4", "(2, 3, 4)"), data))
      local fortran = read(npy(header("<i4", "(2, 3, 4)", true), data))
      assert.equal(setting.device, c:device())
      for n = 0, 23 do
        local i, j, k = n % 2, n // 2 % 3, n // 6
        assert.equal(i * 12 + j * 4 + k, c(i + 1, j + 1, k + 1))
        assert.equal(n, fortran(i + 1, j + 1, k + 1))
      end
    end)

    it("takes the options dtype and device", function()
      tools.write(path "x.npy", npy(header("<i4", "(2,)"), pack("<i4", { 1, -2 })))
      exactly({ 1.0, -2.0 }, pn.load(path "x.npy", { dtype = "f64" }))
      assert.equal("cpu", pn.load(path "x.npy", { device = "cpu" }):device())
    end)

    it("saves and loads every type", function()
      for _, s in ipairs(SAMPLES) do
        assert(pn.array(s.values, { dtype = s.dtype }):save(path "x.npy"))
        local x = assert(pn.load(path "x.npy"))
        assert.equal(s.dtype, x:dtype())
        exactly(s.values, x)
      end
    end)

    it("saves views, values, sources and empty arrays", function()
      local m = pn.array { { 1, 2, 3 }, { 4, 5, 6 } }
      for _, x in ipairs { m:transpose(), m:view({}, 2), m + 1, pn.range(4), m:view({ 1, 0 }, {}) } do
        assert(x:save(path "x.npy"))
        local y = assert(pn.load(path "x.npy"))
        assert.same(x:shape(), y:shape())
        exactly(flat(x), flat(y))
      end
    end)
  end)
end)
