-- Files of named arrays, and mapped files. spec/peers/ checks them against other programs.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local contains, exactly, raises = tools.contains, tools.exactly, tools.raises

local EXTENSIONS = { ".npz", ".safetensors", ".h5" }

local function safetensors(header, data) return ("<s8"):pack(header) .. (data or "") end

local function tensor(name, dtype, shape, first, last)
  return ('"%s": {"dtype": "%s", "shape": [%s], "data_offsets": [%d, %d]}'):format(name, dtype, shape, first, last)
end

describe("files of named arrays", function()
  local pn = require "perilune"
  local path = tools.scratch()

  local function refuses(name, bytes, options, ...)
    local x, message = pn.load(tools.write(path(name), bytes), options)
    assert.is_nil(x)
    contains(message, path(name), ...)
  end

  local function saved(arrays, name)
    assert.is_true(pn.save(arrays, path(name)))
    return tools.read(path(name))
  end

  it("keep every type and shape", function()
    local bytes = pn.randint(24 * 16, 0, 255, { dtype = "u8", seed = 1 }):tobytes()
    local arrays = { bool = pn.array { { true, false } }, ["run/0-d"] = pn.full({}, 2), ["ü"] = pn.zeros { 2, 0 } }
    for _, dtype in ipairs { "f16", "c64", table.unpack(tools.DTYPES, 2) } do
      arrays[dtype] = pn.frombytes(bytes:sub(1, 3 * dtype:sub(2)), dtype, { 2, 3, 4 })
    end
    for _, extension in ipairs(EXTENSIONS) do
      arrays.bf16 = extension ~= ".npz" and pn.frombytes(bytes, "bf16", { 8, 24 }) or nil
      arrays.c128 = extension ~= ".safetensors" and pn.frombytes(bytes, "c128", { 6, 4 }) or nil
      saved(arrays, "x" .. extension)
      local back = assert(pn.load(path("x" .. extension)))
      for name, x in pairs(arrays) do
        assert.same({ x:dtype(), x:shape(), x:tobytes() },
          { back[name]:dtype(), back[name]:shape(), back[name]:tobytes() })
        back[name] = nil
      end
      assert.same({}, back)
    end
  end)

  it("keep structs", function()
    local x = pn.array({ { id = 1, at = { 2.5, 3.5 }, box = { ok = true } } },
      { dtype = { id = "u8", at = { "f32", "f32" }, box = { ok = "bool" } } })
    for _, name in ipairs { "x.npz", "x.h5" } do
      saved({ x = x }, name)
      local back = assert(pn.load(path(name), { name = "x" }))
      assert.same({ x:dtype(), x:totable() }, { back:dtype(), back:totable() })
    end
  end)

  it("give one array by its name, or list those that there are", function()
    for _, extension in ipairs(EXTENSIONS) do
      local bytes = saved({ a = pn.array { 1, 300 }, b = pn.array { 7 } }, "x" .. extension)
      exactly({ 7 }, pn.load(path("x" .. extension), { name = "b", dtype = "u8" }))
      refuses("x" .. extension, bytes, { name = "c" }, "no array 'c' among 'a', 'b'")
      refuses("x" .. extension, bytes, { dtype = "u8" }, "'a'", "300 does not fit u8")
      assert.is_true(pn.array { 5 }:save(path "y", { name = "one", format = extension }))
      exactly({ 5 }, pn.load(path "y", { format = extension:sub(2):upper() }).one)
    end
  end)

  it("refuse what they cannot hold, and keep the old file", function()
    local x, old = pn.ones(1), tools.write(path "x.npz", "old")
    raises(function() x:save(old) end, "named arrays")
    raises(function() pn.save({}, old) end, "no arrays")
    raises(function() pn.save({ x }, old) end, "name must be a string")
    raises(function() pn.save({ ["\xff"] = x }, old) end, "UTF-8")
    raises(function() pn.save({ run = { x = x } }, old) end, "'run' must be an array", "run/x")
    raises(function() pn.save({ w = x:astype "bf16" }, old) end, "'w'", "bf16")
    raises(function() pn.save({ w = pn.zip { a = x } }, path "x.safetensors") end, "'w'", ".npz")
    raises(function() pn.save({ __metadata__ = x }, path "x.safetensors") end, "__metadata__")
    raises(function() pn.save({ x = x }, path "x.npy") end, "array")
    contains(select(2, pn.save({ a = x, ["a/b"] = x }, path "x.h5")), "x.h5", "'a/b'", "a group")
    contains(select(2, pn.save({ a = x }, path "x.nc")), "only be loaded")
    assert.same({ "old", { "x.npz" } }, { tools.read(old), tools.files(path()) })
  end)

  it("refuse a file that is cut, or of another kind", function()
    for _, extension in ipairs(EXTENSIONS) do
      local whole = saved({ a = pn.range(40) }, "x" .. extension)
      for n = #whole - 1, 100, -(#whole // 15) do refuses("y" .. extension, whole:sub(1, n), nil, "cut short") end
      refuses("y" .. extension, ("text,1\n"):rep(300), nil, "this is not")
    end
    refuses("x.nc", "CDF\1", nil, "nccopy")
    refuses("x.safetensors", "version https://git-lfs", nil, "Git LFS")
    local zip = saved({ a = pn.frombytes("payload", "u8", 7) }, "x.npz")
    refuses("x.npz", zip:gsub("payload", "paylord"), nil, "'a'", "damaged")
  end)

  it("survive damage to an HDF5 file", function()
    local whole, refused = saved({ ["g/a"] = pn.zip { x = pn.range(3) } }, "x.h5"), 0
    for at in whole:gmatch "()[\1-\31]" do
      tools.write(path "y.h5", whole:sub(1, at - 1) .. "\x7f" .. whole:sub(at + 1))
      local ok, arrays, message = pcall(pn.load, path "y.h5")
      if not ok then contains(arrays, "out of memory") elseif not arrays then contains(message, "y.h5: ") end
      refused = refused + (message and 1 or 0)
    end
    assert.is_true(refused > 20)
  end)

  it("read a .safetensors header with care", function()
    local good = tensor("w", "I16", "2, 2", 0, 8)
    local function with(entries) return safetensors("{" .. entries .. "}", "\1\0\2\0\3\0\4\0") end
    tools.write(path "x.safetensors", with('"__metadata__": {"a": "b"}, '
      .. good .. ", " .. tensor("q", "F4", "", 8, 8)))
    local got, printed = tools.child({ FILE = path "x.safetensors", PERILUNE_DEVICE = "cpu" },
      function(child) return child.load(os.getenv "FILE").w:totable() end)
    exactly({ { 1, 2 }, { 3, 4 } }, got)
    contains(printed, "left out 'q' ('F4' elements")
    for entries, words in pairs {
      [tensor("w", "I16", "5", 0, 10)] = "cut short", [tensor("w", "I16", "3", 0, 8)] = "data_offsets",
      [tensor("w", "I16", "-4", 0, 8)] = "shape", [tensor("w", "I16", "4.0", 0, 8)] = "shape",
      [tensor("w", "I64", "2305843009213693953", 0, 8)] = "data_offsets", ['"w": 3'] = "dtype",
      [good .. ", " .. tensor("v", "U8", "1", 0, 1)] = "overlap", [good .. ", " .. good] = "duplicate",
      [good .. ","] = "damaged", [tensor("q", "F4", "", 0, 8)] = "nothing in it",
    } do
      refuses("x.safetensors", with(entries), nil, words)
    end
  end)

  it("map a file that is larger than the memory limit", function()
    local x = pn.range(1 << 18):reshape { 512, 512 }
    assert(x:save(path "x.npy"))
    saved({ x = x, flags = pn.array { true, false, true }, half = pn.array { 1.5 }:astype "bf16" }, "x.safetensors")
    local got = tools.child({ FOLDER = path(), PERILUNE_DEVICE = "cpu", PERILUNE_JIT = "never" }, function(child)
      child.configure { memory_limit = 1 << 20 }
      local a = assert(child.load(os.getenv "FOLDER" .. "/x.npy", { mmap = true }))
      local t = assert(child.load(os.getenv "FOLDER" .. "/x.safetensors", { mmap = true }))
      assert(child.zeros(1):save(os.getenv "FOLDER" .. "/x.npy"))
      return { a:sum(), t.x:sum(), t.x(2, 3), t.flags:count(), t.half[1] }
    end)
    exactly({ (1 << 35) + (1 << 17), (1 << 35) + (1 << 17), 1026, 2, 1.5 }, got)
    for _, mapped in pairs(pn.load(path "x.safetensors", { mmap = true })) do
      raises(function() mapped:assign(mapped:copy()) end, "read-only")
      mapped:free()
    end
    assert.not_matches(path "x.safetensors", tools.read "/proc/self/maps", 1, true)
  end)

  it("refuse to map what kernels could not read", function()
    local odd = "{" .. tensor("w", "I16", "1", 0, 2) .. "}"
    refuses("x.safetensors", safetensors(odd .. (" "):rep(1 - #odd % 2), "ab"), { mmap = true }, "aligned", "mmap")
    assert(pn.array { 1 }:save(path "x.npy"))
    refuses("x.npy", tools.read(path "x.npy"):gsub("<i8", ">i8"), { mmap = true }, "big-endian")
    raises(function() pn.load(path "x.npy", { mmap = true, dtype = "f32" }) end, "dtype")
    raises(function() pn.load(path "x.npy.gz", { mmap = true }) end, "compressed")
    raises(function() pn.load(path "x.npz", { mmap = true }) end, "mmap")
  end)

  each(function(_, setting)
    it("go to and from a device, as views, values and sparse arrays", function()
      local m = pn.array { { 1, 2, 3 }, { 4, 5, 6 } }
      saved({ view = m:transpose(), value = m + 1, sparse = m:tosparse() }, "x.safetensors")
      local back = assert(pn.load(path "x.safetensors"))
      assert.equal(setting.device, back.view:device())
      exactly({ m:transpose():totable(), (m + 1):totable(), m:totable() },
        { back.view:totable(), back.value:totable(), back.sparse:totable() })
    end)
  end)
end)
