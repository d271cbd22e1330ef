-- Any text as the header of a .safetensors file. What loads must also map, or say why not.
local pn = require "perilune"
local common = dofile "spec/fuzz/common.lua"

local DATA = ("\1\2\3"):rep(32)

common.seed {
  '{"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {"a": "b"}}',
  '{"a": {"dtype": "BF16", "shape": [], "data_offsets": [2, 4]}, '
    .. '"b": {"dtype": "BOOL", "shape": [2, 1, 3, 2], "data_offsets": [84, 96]}}',
  '{"\\u00fc": {"dtype": "C64", "shape": [0, 4611686018427387904], "data_offsets": [96, 96]}}',
}

return function(header)
  local bytes = ("<s8"):pack(header) .. DATA
  local arrays = common.load("in.safetensors", bytes)
  if not arrays then return end
  local mapped, message = common.load("in.safetensors", bytes, { mmap = true })
  if not mapped then return assert(message:find "aligned", message) end
  for name, x in pairs(arrays) do
    assert(#x <= #DATA and pn.isarray(mapped[name]))
    common.same_bits(x, mapped[name])
  end
end
