-- A byte chooses JPEG or sound, and the rest is the file. The parts that are ours are the camera's
-- orientation, and the chunks and pages of a sound.
local pn = require "perilune"
local common = dofile "spec/fuzz/common.lua"

local function saved(x, name, options)
  local path = common.fresh(name)
  assert(x:save(path, options))
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local exif = "Exif\0\0II" .. ("<I2I4I2 I2I2I4I4"):pack(42, 8, 1, 0x112, 3, 1, 6)
local image, sound = pn.zeros({ 3, 5 }, { dtype = "u8" }), pn.zeros { 9, 2 }

common.seed {
  "\0\xff\xd8\xff\xe1" .. (">I2"):pack(#exif + 2) .. exif .. saved(image, "out.jpg"):sub(3),
  "\1" .. saved(sound, "out.wav", { rate = 8000, depth = 24 }),
  "\1" .. saved(sound, "out.flac", { rate = 8000 }),
  "\1" .. saved(sound, "out.ogg", { rate = 8000 }),
}

return function(bytes)
  local is_image = (bytes:byte() or 0) % 2 == 0
  local x = common.load(is_image and "in.jpg" or "in.wav", bytes:sub(2))
  assert(not x or x:ndims() == (is_image and 3 or 2) and x:tobytes())
end
