-- Any bytes as a .npy file. What loads must come back the same from a save.
local pn = require "perilune"
local common = dofile "spec/fuzz/common.lua"

local function npy(version, descr, fortran, shape, bytes)
  local header = ("{'descr': %s, 'fortran_order': %s, 'shape': (%s), }\n"):format(descr, fortran, shape)
  return "\x93NUMPY" .. (version == 1 and "<BBs2" or "<BBs4"):pack(version, 0, header) .. ("\1\2"):rep(bytes // 2)
end

common.seed {
  npy(1, "'<f8'", "False", "2, 3", 48),
  npy(2, "'>i2'", "True", "4L,", 8),
  npy(3, '"|b1"', "False", "2, 1, 3, 2", 12),
  npy(1, "'>u4'", "False", "", 4),
  npy(1, "'>f8'", "False", "0, 4611686018427387904", 0),
  npy(1, "[('x', '<c16')]", "False", "1, 1, 1, 1, 1, 1, 1, 1", 16),
  npy(1, "[(('t', 'a\\xfc'), '>i2', (2, 1)), ('', '|V2'), ('b', [('c', '|b1'), ('d', '<f2')])]", "False", "2, 2", 36),
}

local function same(x, y)
  local dtype = x:dtype()
  if type(dtype) == "string" then return common.same_bits(x, y) end
  for key in pairs(dtype) do same(x:field(key), y:field(key)) end
end

return function(bytes)
  local x = common.load("in.npy", bytes)
  if not x then return end
  assert(#x <= #bytes, "there are more elements than bytes")
  local path = common.fresh "out.npy"
  assert(x:save(path))
  same(x, assert(pn.load(path)))
end
