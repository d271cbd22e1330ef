-- PNG files. Those that are read here are put together by hand, with no compression.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local contains, exactly, raises = tools.contains, tools.exactly, tools.raises

local GREY, RGB, PALETTE, GREY_ALPHA, RGB_ALPHA = 0, 2, 3, 4, 6

local function chunk(kind, data)
  local crc = 0xffffffff
  for c in (kind .. data):gmatch "." do
    crc = crc ~ c:byte()
    for _ = 1, 8 do crc = crc >> 1 ~ (crc & 1) * 0xedb88320 end
  end
  return (">I4"):pack(#data) .. kind .. data .. (">I4"):pack(crc ~ 0xffffffff)
end

local function stored(bytes)
  local a, b = 1, 0
  for c in bytes:gmatch "." do
    a = (a + c:byte()) % 65521
    b = (b + a) % 65521
  end
  return "\x78\1\1" .. ("<I2I2"):pack(#bytes, #bytes ~ 0xffff) .. bytes .. (">I2I2"):pack(b, a)
end

local function png(t)
  local head = (">I4I4BBBBB"):pack(t.width, t.height or #t, t.depth or 8, t.kind, 0, 0, t.laced or 0)
  return "\x89PNG\r\n\26\n" .. chunk("IHDR", head) .. (t.chunks or "")
    .. chunk("IDAT", stored("\0" .. table.concat(t, "\0"))) .. chunk("IEND", "")
end

describe(".png", function()
  local pn = require "perilune"
  local path = tools.scratch()

  local function read(t, options) return assert(pn.load(tools.write(path "x.PNG", png(t)), options)) end

  local function refuses(bytes, ...)
    local x, message = pn.load(tools.write(path "bad.png", bytes))
    assert.is_nil(x)
    contains(message, path "bad.png", ...)
  end

  it("reads height x width x channels", function()
    local x = read { width = 2, kind = RGB, "\1\2\3\4\5\6" }
    assert.equal("u8", x:dtype())
    exactly({ { { 1, 2, 3 }, { 4, 5, 6 } } }, x)
    exactly({ { { 1 }, { 2 } }, { { 3 }, { 4 } } }, read { width = 2, kind = GREY, "\1\2", "\3\4" })
    exactly({ { { 1, 2 } } }, read { width = 1, kind = GREY_ALPHA, "\1\2" })
    exactly({ { { 1, 2, 3, 4 } } }, read { width = 1, kind = RGB_ALPHA, "\1\2\3\4" })
  end)

  it("expands palettes and transparent colours, and scales every depth", function()
    local palette = chunk("PLTE", "\1\2\3\4\5\6")
    exactly({ { { 4, 5, 6 } } }, read { width = 1, kind = PALETTE, chunks = palette, "\1" })
    exactly({ { { 1, 2, 3, 9 } } },
      read { width = 1, kind = PALETTE, chunks = palette .. chunk("tRNS", "\9"), "\0" })
    exactly({ { { 255 }, { 0 } } }, read { width = 2, kind = GREY, depth = 1, "\x80" })
  end)

  it("keeps 16 bits, unless the option depth says otherwise", function()
    local deep = { width = 2, kind = GREY, depth = 16, "\255\254\0\255" }
    exactly({ { { 65534 }, { 255 } } }, read(deep))
    exactly({ { { 255 }, { 1 } } }, read(deep, { depth = 8 }))
    exactly({ { { 514 } } }, read({ width = 1, kind = GREY, "\2" }, { depth = 16 }))
    raises(function() read(deep, { depth = 12 }) end, "8 or 16")
    local x = pn.randint({ 300, 200, 3 }, 0, 65535, { dtype = "u16" })
    assert(x:save(path "x.png"))
    assert.equal(x:tobytes(), pn.load(path "x.png"):tobytes())
  end)

  it("reads an interlaced image, and ignores gamma", function()
    local gamma = chunk("gAMA", (">I4"):pack(100000))
    exactly({ { { 1 }, { 2 } }, { { 3 }, { 4 } } },
      read { width = 2, height = 2, kind = GREY, laced = 1, chunks = gamma, "\1", "\2", "\3\4" })
  end)

  it("refuses a file that is cut anywhere, altered, or of another kind", function()
    local whole = png { width = 2, kind = GREY, "ab" }
    for n = 1, #whole - 1 do refuses(whole:sub(1, n), "cut short") end
    refuses((whole:gsub("ab", "ac")), "damaged")
    refuses("\xff\xd8\xff\xe0 a JPEG", "not a PNG file")
    refuses("", "not a PNG file")
  end)

  it("allocates no array for a header that lies", function()
    local profile = pn.profile(function()
      refuses(png { width = 50000, height = 50000, kind = RGB, ("x"):rep(60000) }, "damaged")
      refuses(png { width = 1000001, height = 1, kind = GREY, "x" }, "limit of 1000000")
    end)
    assert.equal(0, profile.allocations)
  end)

  it("refuses to save what is not an image, and keeps the old file", function()
    local old = tools.write(path "old.png", "old")
    raises(function() pn.zeros { 2, 2 }:save(old) end, "u8", "astype", "imshow")
    for _, shape in ipairs { { 4 }, { 2, 2, 5 }, { 0, 3 }, { 2, 2, 1, 1 } } do
      raises(function() pn.zeros(shape, { dtype = "u8" }):save(old) end, "height x width")
    end
    raises(function() pn.zeros({ 1, 1000001 }, { dtype = "u8" }):save(old) end, "limit")
    assert.equal("old", tools.read(old))
    contains(select(2, pn.zeros({ 1, 1 }, { dtype = "u8" }):save(path "no/x.png")), "No such file")
  end)
end)

each(function(pn, setting)
  describe(".png", function()
    local path = tools.scratch()

    local function round_trip(x)
      assert.is_true(x:save(path "x.png"))
      return assert(pn.load(path "x.png"))
    end

    it("reads back what it saved, onto the device", function()
      for channels = 1, 4 do
        local x = pn.randint({ 5, 7, channels }, 0, 255, { dtype = "u8" })
        exactly(x:totable(), round_trip(x))
      end
      local blank = round_trip(pn.zeros({ 300, 200 }, { dtype = "u8" }))
      assert.same({ { 300, 200, 1 }, setting.device }, { blank:shape(), blank:device() })
      assert.equal(("\0"):rep(60000), blank:tobytes())
    end)

    it("saves views, sources and sparse matrices", function()
      local source = pn.range(4):reshape { 2, 2 }:astype "u8"
      exactly({ { { 1 }, { 2 } }, { { 3 }, { 4 } } }, round_trip(source:transpose()))
      exactly({ { { 0 }, { 7 } } }, round_trip(pn.sparse({ 1 }, { 2 }, { 7 }):astype "u8"))
    end)
  end)
end)
