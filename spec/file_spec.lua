-- What all formats share: replacing a file, gzip, the options format and dtype, and the libraries.
local tools = require "spec.support.tools"

local contains, exactly, raises = tools.contains, tools.exactly, tools.raises

-- Saves noise in the format of each name in $NAMES, and gives the messages.
local function save_each(pn)
  local messages = {}
  for name in os.getenv "NAMES":gmatch "%S+" do
    local x, options = pn.rand({ 30000, 2 }, { seed = 1 }), {}
    if name:find "png" or name:find "jpg" then x = (x * 255):astype "u8" end
    if name:find "wav" or name:find "flac" or name:find "ogg" then options.rate = 8000 end
    if name:find "npz" or name:find "h5" or name:find "safetensors" then options.name = "x" end
    messages[name] = select(2, x:save(os.getenv "FOLDER" .. "/" .. name, options))
  end
  return messages
end

describe("files", function()
  local pn = require "perilune"
  local path = tools.scratch()

  it("are saved through a symbolic link, even to a file not yet made", function()
    tools.run("mkdir", path "far")
    tools.run("ln", "-s", "far/real", path "link")
    for n, format in ipairs { "npy", "npz", "h5" } do
      local options = { format = format, name = n > 1 and "x" or nil }
      assert(pn.ones(n):save(path "link", options))
      assert.equal(n, #pn.load(path "far/real", options))
      assert.equal("far/real\n", tools.run("readlink", path "link"))
    end
    tools.run("ln", "-s", "loop.npy", path "loop.npy")
    contains(select(2, pn.ones(1):save(path "loop.npy")), "symbolic links")
  end)

  it("keep their permissions, and their owner if the user may give files away", function()
    for _, name in ipairs { "x.npy", "x.npz", "x.h5", "x.csv.gz" } do
      tools.run("chmod", "640", tools.write(path(name), "old"))
      tools.execute { "chown", "1234:4321", path(name) }
      local before = tools.run("stat", "-c", "%u %g %a", path(name))
      assert(pn.ones(1):save(path(name), { name = (name == "x.npz" or name == "x.h5") and "x" or nil }))
      assert.equal(before, tools.run("stat", "-c", "%u %g %a", path(name)))
    end
  end)

  it("are left whole when a write stops half way", function()
    local names = { "x.csv.gz", "x.flac", "x.h5", "x.jpg", "x.npy.gz", "x.npz", "x.ogg", "x.png",
      "x.safetensors", "x.wav" }
    for _, name in ipairs(names) do tools.write(path(name), "old") end
    local program = tools.write(path "~lua", '#!/bin/sh\ntrap "" XFSZ; ulimit -f 8; exec "$REAL_LUA" "$@"')
    local code = ("for _, m in pairs(load(%q)(require 'perilune')) do print(m) end"):format(string.dump(save_each))
    local output = tools.run("env", "LUA_CPATH_5_4=" .. tools.build .. "/?.so", "PERILUNE_JIT=never",
      "PERILUNE_DEVICE=cpu", "FOLDER=" .. path(), "NAMES=" .. table.concat(names, " "),
      "REAL_LUA=" .. (os.getenv "LUA" or "lua5.4"), "sh", program, tools.write(path "~code", code))
    for _, name in ipairs(names) do
      assert.matches(name .. ": [^\n]*too large", output)
      assert.equal("old", tools.read(path(name)))
    end
    assert.equal(#names + 2, #tools.files(path()))
  end)

  it("name the package of a library that is missing", function()
    local variables = { FOLDER = path(), NAMES = "x.npy.gz x.npz x.safetensors x.h5 x.wav x.jpg x.npy",
      PERILUNE_JIT = "never", PERILUNE_DEVICE = "cpu" }
    for name in ("ZLIB ZIP JANSSON HDF5 SNDFILE TURBOJPEG"):gmatch "%S+" do
      variables["PERILUNE_" .. name .. "_LIBRARY"] = path "absent.so"
    end
    local messages = tools.child(variables, save_each)
    for name, package in pairs { ["x.npy.gz"] = "zlib1g", ["x.npz"] = "libzip", ["x.safetensors"] = "libjansson",
      ["x.h5"] = "libhdf5", ["x.wav"] = "libsndfile", ["x.jpg"] = "libturbojpeg" } do
      contains(messages[name], name, "install " .. package)
    end
    assert.same({ "x.npy" }, tools.files(path()))
  end)

  it("are all switched off by the host", function()
    local names = "x.csv.gz x.npz x.safetensors x.h5 x.wav x.flac x.ogg x.jpg"
    local variables = { FOLDER = path(), NAMES = names, PERILUNE_JIT = "never", PERILUNE_DEVICE = "cpu",
      SAVE = string.dump(save_each):gsub(".", function(c) return c:byte() .. " " end) }
    assert.same({}, (tools.child(variables, save_each)))
    local messages = tools.child(variables, function(child)
      require("host").limit("files", 0)
      local seen = load((os.getenv "SAVE":gsub("(%d+) ", string.char)))(child)
      for name in os.getenv "NAMES":gmatch "%S+" do
        seen[name] = seen[name] .. select(2, child.load(os.getenv "FOLDER" .. "/" .. name))
      end
      return seen
    end)
    for name in names:gmatch "%S+" do assert.matches("switched off.*switched off", messages[name]) end
  end)

  it("go through gzip, both ways", function()
    local x = pn.rand({ 9000, 2 }, { seed = 2 })
    for _, name in ipairs { "x.npy", "x.mtx", "x.CSV" } do
      assert(x:save(path(name .. ".Gz")))
      tools.write(path(name), tools.run("sh", "-c", 'gzip -d <"$0"', path(name .. ".Gz")))
      assert.is_true(pn.equal(x, assert(pn.load(path(name)))))
      tools.run("gzip", path(name))
      assert.is_true(pn.equal(x, assert(pn.load(path(name .. ".gz")))))
      local whole = tools.read(path(name .. ".gz"))
      for bytes, words in pairs {
        [whole:sub(1, -2)] = "cut short", [whole:sub(1, #whole // 2)] = "cut short",
        [whole:sub(1, -9) .. "none" .. whole:sub(-4)] = "damaged",
      } do
        contains(select(2, pn.load(tools.write(path(name .. ".gz"), bytes))), name, words)
      end
    end
  end)

  it("stop inflating at the memory limit", function()
    tools.run("gzip", tools.write(path "x.csv", "1\n" .. (" "):rep(4 << 20)))
    contains(tools.child({ FILE = path "x.csv.gz", PERILUNE_DEVICE = "cpu" }, function(child)
      child.configure { memory_limit = 1 << 20 }
      return select(2, child.load(os.getenv "FILE"))
    end), "memory_limit")
  end)

  it("go by the option format", function()
    assert(pn.array { { 1, 2 } }:save(path "x.npy", { format = "tsv.gz", names = { "a", "b" } }))
    exactly({ { 2.0 } }, pn.load(path "x.npy", { format = ".tsv.gz", columns = "b" }))
    contains(select(2, pn.load(path "x.npy")), "compressed", "format")
    contains(select(2, pn.load(path "x.png.gz")), "unknown extension", "format", ".safetensors")
    raises(function() pn.load(path "x.npy", { format = "xlsx" }) end, "unknown format", ".csv")
    raises(function() pn.load(path "x.npy", { format = true }) end, "format")
  end)

  it("hold complex matrices as .mtx", function()
    local text = "%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 5 0\n2 1 1.5 -2\n"
    local m = assert(pn.load(tools.write(path "x.mtx", text))):todense()
    exactly({ { { 5.0, 1.5 }, { 1.5, 0.0 } }, 2.0, -2.0 }, { m:real():totable(), m(1, 2).im, m(2, 1).im })
    assert(m:save(path "y.mtx"))
    assert.equal(m:tobytes(), pn.load(path "y.mtx"):tobytes())
    raises(function() m:save(path "x.csv") end, "complex")
  end)

  it("give integers in another type exactly, or not at all", function()
    local x = pn.array { { -128, 255 } }
    for name, saved in pairs { ["x.npy"] = x, ["x.mtx"] = x, ["y.mtx"] = x:tosparse() } do
      assert(saved:save(path(name)))
      exactly({ -128, 255 }, tools.flat(pn.load(path(name), { dtype = "i16" })))
      contains(select(2, pn.load(path(name), { dtype = "u64" })), name, "-128 does not fit u64")
      contains(select(2, pn.load(path(name), { dtype = "i8" })), name, "255 does not fit i8")
    end
    assert(pn.array({ -1 }, { dtype = "u64" }):save(path "x.npy"))
    contains(select(2, pn.load(path "x.npy", { dtype = "i64" })), "18446744073709551615")
  end)
end)
