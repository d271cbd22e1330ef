-- A BERT encoder whose tokens are averaged into one unit vector for each text, as the models of
-- sentence-transformers do. A state has a row for each feature, and a column for each token.
local pn = require "perilune"

---@class Model
---@field weights table<string, table> by their names in PyTorch
---@field layers integer
---@field heads integer
---@field epsilon number

---@param model Model
---@param name string
---@param x table
---@return table
local function linear(model, name, x)
  return model.weights[name .. ".weight"]:matmul(x) + model.weights[name .. ".bias"]
end

---@param model Model
---@param name string
---@param x table
---@return table
local function layer_norm(model, name, x)
  local centred = x - x:eval():mean { dims = 1 }
  local scale = 1 / ((centred * centred):mean { dims = 1 } + model.epsilon):sqrt()
  local gain, bias = model.weights[name .. ".weight"], model.weights[name .. ".bias"]
  return (centred * scale:eval() * gain + bias):eval()
end

--- Each head of each text is one matrix of a batch.
---@param model Model
---@param name string
---@param x table
---@param padding table tokens x texts: 0, or -infinity past the end of a text
---@return table
local function attend(model, name, x, padding)
  local length, texts, size = padding:size(1), padding:size(2), x:size(1) // model.heads
  local function heads(part)
    local y = linear(model, name .. part, x):eval()
    return y:reshape { size, model.heads, length, texts }:permute { 1, 3, 2, 4 }
  end
  local scores = heads ".key":permute { 2, 1, 3, 4 }:matmul(heads ".query") / math.sqrt(size)
  local shares = (scores + padding:reshape { length, 1, 1, texts }):softmax { dims = 1 }
  return heads ".value":matmul(shares):permute { 1, 3, 2, 4 }:copy():reshape(x:shape())
end

---@param x table
---@return table
local function gelu(x) return x * (1 + (x * math.sqrt(0.5)):erf()) * 0.5 end

---@param model Model
---@param name string
---@param x table
---@param padding table
---@return table
local function layer(model, name, x, padding)
  local seen = attend(model, name .. ".attention.self", x, padding)
  x = x + linear(model, name .. ".attention.output.dense", seen)
  x = layer_norm(model, name .. ".attention.output.LayerNorm", x)
  local wide = gelu(linear(model, name .. ".intermediate.dense", x))
  x = x + linear(model, name .. ".output.dense", wide)
  return layer_norm(model, name .. ".output.LayerNorm", x)
end

---@param model Model
---@param tokens table tokens x texts
---@return table
local function embed(model, tokens)
  local w = model.weights
  local words = w["embeddings.word_embeddings.weight"][{ tokens:reshape(#tokens), {} }]
  local places = w["embeddings.position_embeddings.weight"]:view({ 1, tokens:size(1) }, {})
  local x = words:transpose():reshape { -1, tokens:size(1), tokens:size(2) } + places:transpose()
    + w["embeddings.token_type_embeddings.weight"]:view(1, {})
  return layer_norm(model, "embeddings.LayerNorm", x:eval():reshape { -1, #tokens })
end

---@param model Model
---@param texts integer[][] the tokens of each
---@return table vectors with a column for each text
return function(model, texts)
  local length, padded = 0, {}
  for _, text in ipairs(texts) do length = math.max(length, #text) end
  for _, text in ipairs(texts) do
    for k = 1, length do padded[#padded + 1] = text[k] or 0 end
  end
  local tokens = pn.array(padded, { shape = { length, #texts } })
  local present = tokens:gt(0):astype "f32"
  local x, padding = embed(model, pn.max(tokens, 1)), present:log():eval()
  for k = 0, model.layers - 1 do x = layer(model, "encoder.layer." .. k, x, padding) end
  x = x:reshape { -1, length, #texts } * present:reshape { 1, length, #texts }
  local sums = x:sum { dims = 2 }
  return (sums / sums:norm { dims = 1 }):dropdims(2)
end
