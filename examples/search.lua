-- Ranks lines of text by how near they are in meaning to a query:
--   lua5.4 examples/search.lua MODEL FILE.txt QUERY [COUNT]
-- MODEL is a folder with config.json, vocab.txt and model.safetensors, such as that of
-- https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2 (Apache 2.0).
local pn = require "perilune"

package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local encode, wordpiece = require "bert.encoder", require "bert.wordpiece"

local BATCH, MOST_TOKENS = 16, 256

---@generic T
---@param result T?
---@param message? any
---@return T
local function need(result, message)
  if result then return result end
  io.stderr:write(message, "\n")
  os.exit(1)
end

local folder, path, query = arg[1], arg[2], arg[3]
local count = math.tointeger(tonumber(arg[4] or 5)) or 0
need(query and count > 0, "usage: search.lua MODEL FILE.txt QUERY [COUNT]")
need(utf8.len(query), "the query is not UTF-8")

local config = need(io.open(folder .. "/config.json")):read "a"
need(config:find '"model_type"%s*:%s*"bert"', folder .. " is not a BERT model")

---@param name string
---@return number
local function setting(name)
  return need(tonumber(config:match('"' .. name .. '"%s*:%s*([%d.e+-]+)')), "no " .. name)
end

local model = {
  weights = need(pn.load(folder .. "/model.safetensors", { dtype = "f32" })),
  layers = setting "num_hidden_layers",
  heads = setting "num_attention_heads",
  epsilon = setting "layer_norm_eps",
}
local most_tokens = math.min(MOST_TOKENS, setting "max_position_embeddings")
local tokenise = wordpiece(folder .. "/vocab.txt", most_tokens)

local lines, number = {}, 0
for text in need(io.open(path)):lines() do
  number = number + 1
  need(utf8.len(text), ("%s: line %d is not UTF-8"):format(path, number))
  if text:find "%S" then lines[#lines + 1] = { text = text, tokens = tokenise(text) } end
end
need(lines[1], path .. " has no text")

-- Texts of a like length need little padding.
table.sort(lines, function(a, b) return #a.tokens < #b.tokens end)
local vectors = {}
for first = 1, #lines, BATCH do
  local batch = {}
  for k = first, math.min(first + BATCH - 1, #lines) do batch[#batch + 1] = lines[k].tokens end
  vectors[#vectors + 1] = encode(model, batch):transpose()
end

local cosines = pn.cat(vectors):matmul(encode(model, { tokenise(query) }):view({}, 1))
local best, at = cosines:topk(math.min(count, #lines))
for k = 1, #best do print(("%.4f  %s"):format(best[k], lines[at[k]].text)) end
