-- Perilune's side of the rows for the sentence encoder of examples/bert/. encoder.py mirrors it.
local pn = require "perilune"

local WIDTH, WIDE, LAYERS, HEADS, WORDS, LENGTH = 384, 1536, 6, 12, 1000, 32

--- Deals out the sizes of all-MiniLM-L6-v2, but for its vocabulary, from one random vector.
---@param pool table
---@return table<string, table>
local function weights_from(pool)
  local weights, used = {}, 0
  local function take(name, middle, rows, columns)
    local part = pool:view { used + 1, used + rows * (columns or 1) }
    weights[name] = ((part - 0.5) * 0.1 + middle):reshape { rows, columns }:copy()
    used = used + #part
  end
  local function affine(name, rows, columns)
    take(name .. ".weight", columns and 0 or 1, rows, columns)
    take(name .. ".bias", 0, rows)
  end
  take("embeddings.word_embeddings.weight", 0, WORDS, WIDTH)
  take("embeddings.position_embeddings.weight", 0, LENGTH, WIDTH)
  take("embeddings.token_type_embeddings.weight", 0, 2, WIDTH)
  affine("embeddings.LayerNorm", WIDTH)
  for k = 0, LAYERS - 1 do
    local layer = "encoder.layer." .. k .. "."
    for _, name in ipairs { "self.query", "self.key", "self.value", "output.dense" } do
      affine(layer .. "attention." .. name, WIDTH, WIDTH)
    end
    affine(layer .. "attention.output.LayerNorm", WIDTH)
    affine(layer .. "intermediate.dense", WIDE, WIDTH)
    affine(layer .. "output.dense", WIDTH, WIDE)
    affine(layer .. "output.LayerNorm", WIDTH)
  end
  return weights
end

---@param count integer of texts
---@return bench.Row
local function batch(count)
  return function(pool)
    local encode, texts = dofile "examples/bert/encoder.lua", {}
    local model = { weights = weights_from(pool), layers = LAYERS, heads = HEADS, epsilon = 1e-12 }
    for k = 1, count do texts[k] = ((pn.range(LENGTH) + k * LENGTH) * 37 % WORDS + 1):totable() end
    return function() return encode(model, texts):abs():eval() end
  end
end

return { encoder_1 = batch(1), encoder_16 = batch(16) }
