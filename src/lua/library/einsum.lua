-- Einstein summation. Each operand first loses its repeated indices, as diagonals, and those that
-- nothing else needs, as sums. Then the two whose product is smallest are multiplied, until one is
-- left.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse
local batches, common = lib.need "batches", lib.need "common"

---@class Term
---@field array table
---@field indices string a letter for each dimension

---@alias Sizes table<string, integer> of each index

---@param indices string
---@param others string
---@return string within, string without
local function split(indices, others)
  local within = indices:gsub(".", function(c) return others:find(c, 1, true) and c or "" end)
  local without = indices:gsub(".", function(c) return others:find(c, 1, true) and "" or c end)
  return within, without
end

---@param indices string
---@param sizes Sizes
---@return integer[]
local function shape_of(indices, sizes)
  local shape = {}
  for d = 1, #indices do shape[d] = sizes[indices:sub(d, d)] end
  return shape
end

--- A view with these indices in this order, and a size of 1 for any that the term lacks.
---@param term Term
---@param indices string
---@return table
local function arrange(term, indices)
  if term.indices == indices then return term.array end
  if #indices == 2 and term.indices == indices:reverse() then return term.array:transpose() end
  local order, shape = {}, {}
  for d = 1, #indices do
    local from = term.indices:find(indices:sub(d, d), 1, true)
    order[#order + 1], shape[d] = from, from and term.array:size(from) or 1
  end
  return common.dense(term.array):permute(order):reshape(shape)
end

---@param term Term
---@return Term
local function take_diagonals(term)
  local first, _, index = term.indices:find "(.).*%1"
  if not first then return term end
  local second = term.indices:find(index, first + 1, true)
  local order, rest, side = { first, second }, "", term.array:size(first)
  for d = 1, #term.indices do
    if d ~= first and d ~= second then
      order[#order + 1], rest = d, rest .. term.indices:sub(d, d)
    end
  end
  if rest == "" then return { array = term.array:diag(), indices = index } end
  local square = common.dense(term.array):permute(order)
  local flat = square:reshape { side * side, table.unpack(batches.sizes(square)) }
  return take_diagonals {
    array = batches.view(flat, { 1, side * side, step = side + 1 }), indices = index .. rest,
  }
end

---@param term Term
---@param needed string
---@return Term
local function sum_unneeded(term, needed)
  local kept, dims = split(term.indices, needed), {}
  for d = 1, #term.indices do
    if not needed:find(term.indices:sub(d, d), 1, true) then dims[#dims + 1] = d end
  end
  if #dims == 0 then return term end
  return { array = term.array:sum { dims = dims }:dropdims(dims), indices = kept }
end

---@param a Term
---@param b Term
---@param needed string the indices of the other terms and of the output
---@param sizes Sizes
---@return Term
local function contract(a, b, needed, sizes)
  local shared, left = split(a.indices, b.indices)
  local _, right = split(b.indices, a.indices)
  local batch, summed = split(shared, needed)
  if summed == "" or left .. right == "" then
    local all = a.indices .. right
    local terms = common.dense(arrange(a, all)) * common.dense(arrange(b, all))
    return sum_unneeded({ array = terms, indices = all }, needed)
  end
  local function matrices(term, rows, columns)
    local x = arrange(term, rows .. columns .. batch)
    if #rows == 1 and #columns == 1 then return x end
    return common.dense(x):reshape { batches.count(shape_of(rows, sizes)),
      batches.count(shape_of(columns, sizes)), table.unpack(shape_of(batch, sizes)) }
  end
  local y = common.dense(pn.matmul(matrices(a, left, summed), matrices(b, summed, right)))
  local indices = left .. right .. batch
  return { array = y:reshape(shape_of(indices, sizes)), indices = indices }
end

--- The indices of the output, and of all terms but one or two.
---@param terms Term[]
---@param output string
---@param i integer
---@param j integer?
---@return string
local function needed_beside(terms, output, i, j)
  for k, term in ipairs(terms) do
    if k ~= i and k ~= j then output = output .. term.indices end
  end
  return output
end

---@param terms Term[]
---@param output string
---@param sizes Sizes
---@return integer, integer
local function cheapest_pair(terms, output, sizes)
  local first, second, least = 1, 2, math.huge
  for j = 2, #terms do
    for i = 1, j - 1 do
      local _, right = split(terms[j].indices, terms[i].indices)
      local kept = split(terms[i].indices .. right, needed_beside(terms, output, i, j))
      local elements = 1.0
      for index in kept:gmatch "." do elements = elements * sizes[index] end
      if elements < least then first, second, least = i, j, elements end
    end
  end
  return first, second
end

--- Gives all the terms one precision, so that the order of the products changes only rounding.
---@param terms Term[]
local function promote(terms)
  local function no_reals(x) return pn.range(0):astype(x:dtype()):real() end
  local model = no_reals(terms[1].array)
  for _, term in ipairs(terms) do model = model + no_reals(term.array) end
  for _, term in ipairs(terms) do
    term.array = common.as(term.array, common.promoted(model, term.array))
  end
end

--- An index takes its size from any operand, and a size of 1 stretches to that.
---@param terms Term[]
---@return Sizes
local function settle_sizes(terms)
  local sizes = {}
  for _, term in ipairs(terms) do
    for d = 1, #term.indices do
      local index, size = term.indices:sub(d, d), term.array:size(d)
      local first = term.indices:find(index, 1, true)
      local other = first < d and term.array:size(first) or sizes[index] or size
      if other ~= size and (first < d or other ~= 1 and size ~= 1) then
        refuse("index '%s' has the sizes %d and %d", index, other, size)
      end
      if size ~= 1 or not sizes[index] then sizes[index] = size end
    end
  end
  for _, term in ipairs(terms) do
    local shape = shape_of(term.indices, sizes)
    if table.concat(shape, " ") ~= table.concat(term.array:shape(), " ") then
      term.array = common.dense(term.array):broadcast(shape)
    end
  end
  return sizes
end

---@param inputs string
---@param operands table[]
---@return Term[], Sizes
local function read_terms(inputs, operands)
  local terms = {}
  local count = select(2, inputs:gsub(",", "")) + 1
  if count ~= #operands then
    refuse("the notation has %d operands, but %d are given", count, #operands)
  end
  if count > 32 then refuse("takes at most 32 operands, not %d", count) end
  for indices in (inputs .. ","):gmatch "(.-)," do
    local x = lib.check.numbers(operands[#terms + 1], "operand " .. #terms + 1)
    if #indices == 1 and x:ndims() == 2 and x:size(2) == 1 then x = common.dense(x):dropdims(2) end
    if x:ndims() ~= #indices then
      refuse("operand %d has shape %s, which does not suit '%.20s'", #terms + 1,
        lib.spell(x:shape()), indices)
    end
    terms[#terms + 1] = { array = batches.widen(x), indices = indices }
  end
  promote(terms)
  return terms, settle_sizes(terms)
end

define("einsum", { "the notation: string", "...", out = true }, function(notation, operands, o)
  local inputs, output = notation:gsub(" ", ""):match "^([A-Za-z,]*)%->([A-Za-z]*)$"
  if not inputs then
    refuse('the notation takes letters, commas and one arrow, as in "ij,jk->ik", and no ellipsis')
  end
  local terms, sizes = read_terms(inputs, operands)
  local _, unknown = split(output, inputs)
  if unknown ~= "" then refuse("the output's index '%.1s' is in no operand", unknown) end
  local repeated = output:match "(.).*%1"
  if repeated then refuse("the output has index '%s' twice", repeated) end
  for k, term in ipairs(terms) do
    term.array = lib.place(term.array, o.device)
    terms[k] = sum_unneeded(take_diagonals(term), needed_beside(terms, output, k))
  end
  while #terms > 1 do
    local i, j = cheapest_pair(terms, output, sizes)
    terms[i] = contract(terms[i], terms[j], needed_beside(terms, output, i, j), sizes)
    table.remove(terms, j)
  end
  if output == "" then return terms[1].array[1] end
  local y = common.dense(arrange(terms[1], output))
  return #operands == 1 and y:astype(y:dtype()) or y
end)
