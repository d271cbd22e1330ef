-- Pieces of sparse matrices, cut and joined as lists of their stored entries.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse
local common = lib.need "common"

--- The entries that are kept, and where each goes. One that is picked twice is listed twice.
---@alias Selector fun(indices: table): table, table

--- A slice is never listed, so its cost does not follow its length.
---@param slice table|number
---@param size integer
---@param d integer
---@return integer count
---@return Selector
local function by_slice(slice, size, d)
  local picked = common.along(common.lay(pn.range(size), d), d, slice)
  if not pn.isarray(picked) then picked = pn.range(picked, picked) end
  local count = #picked
  local first = count > 0 and picked[1] or 1
  local step = count > 1 and picked[2] - first or 1
  return count, function(indices)
    local steps = (indices - first) // step
    local kept = ((steps * step + first):eq(indices) & steps:ge(0) & steps:lt(count)):findall()
    return kept, steps[kept] + 1
  end
end

---@param picked table integers, or a mask
---@param size integer
---@param d integer
---@return integer count
---@return Selector
local function by_vector(picked, size, d)
  if picked:dtype() == "bool" and #picked > 0 then
    if #picked ~= size then
      refuse("the mask has %d elements, but dimension %d has size %d", #picked, d, size)
    end
    picked = picked:findall()
  elseif #picked > 0 and not common.is_integral(picked) then
    refuse("indices must be integers, not %s; convert them with astype", lib.spell(picked:dtype()))
  end
  picked = common.as(picked, "i64")
  local bad = (picked:lt(1) | picked:gt(size)):findfirst()
  if bad then
    refuse("index %d is out of range in dimension %d, of size %d", picked[bad], d, size)
  end
  local sorted, places = pn.sort_by_key(picked, pn.range(#picked))
  return #picked, function(indices)
    local lasts = sorted:searchsortedlast(indices):eval()
    local kept, ends = common.expand(lasts - sorted:searchsortedfirst(indices) + 1)
    return kept:eval(), places[(lasts - ends)[kept] + pn.range(#kept)]
  end
end

---@param key any
---@param s table
---@param d integer
---@param what string
---@return integer count
---@return Selector
local function selector(key, s, d, what)
  if pn.isarray(key) then
    return by_vector(lib.check.vector(common.dense(key), what), s:size(d), d)
  end
  if type(key) ~= "table" and type(key) ~= "number" then
    refuse("%s must be a slice, an index vector or a mask, not %s", what, type(key))
  end
  return by_slice(key, s:size(d), d)
end

---@param a integer
---@param b integer
---@return integer
local function gcd(a, b) return b == 0 and a or gcd(b, a % b) end

define("submatrix", { "s: matrix", "rows", "cols" }, function(s, rows, cols)
  if not pn.issparse(s) then
    refuse "needs a sparse matrix; index a dense one as x[{rows, cols}]"
  end
  local height, select_rows = selector(rows, s, 1, "rows")
  local width, select_columns = selector(cols, s, 2, "cols")
  local i, j, values = s:findnz()
  local kept, new_i = select_rows(i)
  local still, new_j = select_columns(j[kept]:eval())
  local format = s:format()
  return pn.sparse(new_i[still], new_j, values[kept[still]], { shape = { height, width },
    format = format, block = format == "bsr" and gcd(s:parts().block, gcd(height, width)) or nil })
end)

define("sparse.cat",
  { "the arrays: list", dims = "dimension", format = "string", block = "integer" },
  function(list, o)
    if #list == 0 then refuse "needs at least one array" end
    local d, indices, values, shape = o.dims or 1, { {}, {} }, {}, nil
    if d > 2 then refuse("dims is %d, but a sparse result is joined along dimension 1 or 2", d) end
    for k, part in ipairs(list) do
      part = lib.place(lib.check.array(part, ("entry %d"):format(k)), o.device)
      if part:ndims() ~= 1 and part:ndims() ~= 2 then
        refuse("a sparse result is made of vectors and matrices, not of shape %s",
          lib.spell(part:shape()))
      end
      shape = shape or { d == 1 and 0 or part:size(1), d == 2 and 0 or part:size(2) }
      if part:size(3 - d) ~= shape[3 - d] then
        refuse("cannot join shapes %s and %s along dimension %d; the other sizes must match",
          lib.spell(list[1]:shape()), lib.spell(part:shape()), d)
      end
      local entries = { (pn.issparse(part) and part or part:tosparse()):findnz() }
      values[k] = table.remove(entries)
      entries[2] = entries[2] or entries[1]:min(1)
      entries[d] = entries[d] + shape[d]
      indices[1][k], indices[2][k] = entries[1], entries[2]
      shape[d] = shape[d] + part:size(d)
    end
    if o.format == "vector" and shape[2] == 1 then
      return pn.sparsevec(pn.cat(indices[1]), pn.cat(values), { shape = shape[1] })
    end
    return pn.sparse(pn.cat(indices[1]), pn.cat(indices[2]), pn.cat(values),
      { shape = shape, format = o.format, block = o.block })
  end)
