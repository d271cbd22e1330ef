-- JPEG and sound. spec/peers/ checks them against other programs.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local contains, exactly, raises = tools.contains, tools.exactly, tools.raises

describe("media files", function()
  local pn = require "perilune"
  local path = tools.scratch()

  local function saved(x, name, options)
    assert.is_true(x:save(path(name), options))
    return tools.read(path(name))
  end

  local function refuses(name, bytes, ...)
    local x, message = pn.load(tools.write(path(name), bytes))
    assert.is_nil(x)
    contains(message, path(name), ...)
  end

  local function distance(a, b) return (a:astype "f64" - b):abs():maximum() end

  describe(".jpg", function()
    local function ramp(channels)
      return pn.tabulate({ 24, 40, channels }, function(i, j, c) return 4 * i + 2 * j + 20 * c end):astype "u8"
    end

    it("comes back nearly the same, and the nearer for a higher quality", function()
      for _, channels in ipairs { 1, 3 } do
        local x = ramp(channels)
        assert.is_true(#saved(x, "x.JPEG", { quality = 100 }) > #saved(x, "y.jpg", { quality = 10 }))
        local fine, coarse = assert(pn.load(path "x.JPEG")), assert(pn.load(path "y.jpg"))
        assert.same({ "u8", x:shape() }, { fine:dtype(), fine:shape() })
        assert.equal(257 * fine[9], pn.load(path "x.JPEG", { depth = 16 })[9])
        assert.is_true(distance(x, fine) <= 3 and distance(x, coarse) > 3)
      end
    end)

    each(function(_, setting)
      it("is turned as its camera says", function()
        local bytes = saved(ramp(1), "x.jpg")
        local x = assert(pn.load(path "x.jpg"))
        local a, b, c, d = x(1, 1, 1), x(1, 40, 1), x(24, 40, 1), x(24, 1, 1) -- clockwise
        local tops = { { a, b }, { b, a }, { c, d }, { d, c }, { a, d }, { d, a }, { c, b }, { b, c } }
        for orientation, top in ipairs(tops) do
          local exif = "Exif\0\0MM" .. (">I2I4I2 I2I2I4I2I2"):pack(42, 8, 1, 0x112, 3, 1, orientation, 0)
          tools.write(path "y.jpg", "\xff\xd8\xff\xe1" .. (">I2"):pack(#exif + 2) .. exif .. bytes:sub(3))
          local y = assert(pn.load(path "y.jpg"))
          assert.same({ top, orientation > 4 and 40 or 24, setting.device },
            { { y(1, 1, 1), y(1, y:size(2), 1) }, y:size(1), y:device() })
        end
      end)
    end)

    it("is refused if it is cut, or promises more than it could hold", function()
      local whole = saved(ramp(3), "x.jpg")
      for n = 2, #whole - 1, 23 do refuses("y.jpg", whole:sub(1, n)) end
      refuses("y.jpg", whole:sub(1, -20), "cut short")
      refuses("y.jpg", whole:gsub("\8\0\24\0\40", "\8\xf0\0\xf0\0"), "cut short")
      refuses("y.jpg", "\x89PNG", "not a JPEG")
    end)

    it("holds u8, in grey or RGB", function()
      raises(function() ramp(4):save(path "x.jpg") end, "1 or 3 channels")
      raises(function() ramp(1):astype "u16":save(path "x.jpg") end, "holds u8")
      raises(function() ramp(1):save(path "x.jpg", { quality = 101 }) end, "quality")
    end)
  end)

  describe("sound", function()
    local function chord()
      return pn.tabulate({ 9000, 2 }, function(i, c) return 0.5 * math.sin(0.03 * c * i) end):astype "f32"
    end

    it("comes back with its rate", function()
      local x = chord()
      for _, case in ipairs {
        { "x.wav", 0 }, { "x.wav", 2 ^ -16, 16 }, { "x.wav", 2 ^ -24, 24 },
        { "x.flac", 2 ^ -24 }, { "x.flac", 2 ^ -16, 16 }, { "x.ogg", 0.2 },
      } do
        saved(x, case[1], { rate = 22050, depth = case[3] })
        local y, about = assert(pn.load(path(case[1])))
        assert.same({ "f32", x:shape(), { rate = 22050 } }, { y:dtype(), y:shape(), about })
        assert.is_true(distance(x, y) <= case[2], case[1])
      end
    end)

    it("is written as integers exactly, and clipped", function()
      local bytes = saved(pn.array { -2, -1, 12345 / 32768, 1 }, "x.wav", { rate = 8000, depth = 16 })
      assert.equal(("<i2i2i2i2"):pack(-32768, -32768, 12345, 32767), bytes:sub(-8))
      exactly({ { -1.0 }, { -1.0 }, { 12345 / 32768 }, { 32767 / 32768 } }, pn.load(path "x.wav"))
    end)

    it("may be empty", function()
      for _, name in ipairs { "x.wav", "x.ogg" } do
        saved(pn.zeros { 0, 2 }, name, { rate = 8000 })
        assert.same({ 0, 2 }, assert(pn.load(path(name))):shape())
      end
    end)

    it("is refused if it is cut anywhere", function()
      for _, name in ipairs { "x.wav", "x.flac", "x.ogg" } do
        local whole = saved(chord(), name, { rate = 8000 })
        for n = #whole - 1, 0, -(#whole // 25) do refuses(name, whole:sub(1, n)) end
        refuses(name, whole:sub(1, #whole * 9 // 10), "cut short")
        refuses(name, "no sound", "not a WAV")
      end
    end)

    it("needs a rate, and floats in columns", function()
      local file = path "x.flac"
      raises(function() chord():save(file) end, "rate")
      raises(function() chord():save(file, { rate = 0 }) end, "rate")
      raises(function() chord():save(file, { rate = 8000, depth = 32 }) end, "16 or 24")
      raises(function() chord():transpose():save(file, { rate = 8000 }) end, "frames x", "2x9000")
      raises(function() pn.zeros(0):save(file, { rate = 8000 }) end, "empty")
      raises(function() pn.range(3):save(file, { rate = 8000 }) end, "floats")
      raises(function() pn.load(file, { dtype = "i16" }) end, "dtype")
      contains(select(2, pn.array { 0 / 0 }:save(file, { rate = 8000 })), "NaN")
      assert.same({}, tools.files(path()))
    end)
  end)
end)
