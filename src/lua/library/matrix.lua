-- Diagonals and triangles.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse

--- The column less the row of each element of a matrix: the diagonal that it lies on.
---@param rows integer
---@param columns integer
---@return table
local function diagonals(rows, columns)
  return pn.range(columns):reshape { 1, columns } - pn.range(rows)
end

--- The elements that a mask keeps, among zeros of their type.
---@param mask table
---@param x table
---@return table
local function among_zeros(mask, x)
  return pn.where(mask, x, pn.range(0, 0, { dtype = x:dtype() }))
end

define("eye",
  { "the shape: sizes", dtype = "string", format = "string", block = "integer", out = true },
  function(shape, o)
    if #shape ~= 1 and #shape ~= 2 then refuse "the shape must be n or {rows, columns}" end
    local rows, columns, dtype = shape[1], shape[#shape], o.dtype or "f64"
    local device = o.device or pn.use()
    if not o.format and not o.block then
      return diagonals(rows, columns):eq(0):astype(dtype, { device = device })
    end
    local at = pn.range(math.min(rows, columns), { device = device })
    return pn.sparse(at, at, pn.ones(#at, { dtype = dtype, device = device }),
      { shape = { rows, columns }, format = o.format, block = o.block })
  end)

define("diagm", { "v: vector", "k?: integer", format = "string", block = "integer", out = true },
  function(v, k, o)
    k = k or 0
    lib.check.numbers(v, "v")
    local side = #v + math.abs(k)
    if side < #v or side > 1 << 62 then refuse("diagonal %d is too far out", k) end
    if o.format or o.block then
      local at = pn.range(#v, { device = o.device })
      return pn.sparse(at + math.max(-k, 0), at + math.max(k, 0), v,
        { shape = { side, side }, format = o.format, block = o.block })
    end
    -- Above the diagonal, element i is in row i; below, in column i.
    local line = k == 0 and v or pn.cat { v, pn.range(math.abs(k), { dtype = v:dtype() }) }
    return among_zeros(diagonals(side, side):eq(k), k < 0 and line:transpose() or line)
  end)

---@param x table
---@param keeps fun(diagonal: table): table
---@return table
local function triangle(x, keeps)
  lib.check.matrix(x, "x")
  if not pn.issparse(x) then return among_zeros(keeps(diagonals(x:size(1), x:size(2))), x) end
  local rows, columns, values = x:findnz()
  local kept = keeps(columns - rows):findall()
  local format = x:format()
  return pn.sparse(rows[kept], columns[kept], values[kept],
    { shape = x:shape(), format = format, block = format == "bsr" and x:parts().block or nil })
end

define("triu", { "x: numbers", "k?: integer", out = true }, function(x, k)
  return triangle(x, function(diagonal) return diagonal:ge(k or 0) end)
end)

define("tril", { "x: numbers", "k?: integer", out = true }, function(x, k)
  return triangle(x, function(diagonal) return diagonal:le(k or 0) end)
end)

---@param x table
---@param is_outside fun(diagonal: table): table
---@return boolean
local function is_triangular(x, is_outside)
  if x:ndims() ~= 1 then lib.check.matrix(x, "x") end
  local diagonal = diagonals(x:size(1), x:size(2))
  if pn.issparse(x) then
    local rows, columns, values = x:findnz()
    diagonal, x = (values and columns or 1) - rows, values or columns
  end
  return not (is_outside(diagonal) & x:ne(0)):any()
end

define("istriu", { "x: numbers", "k?: integer" }, function(x, k)
  return is_triangular(x, function(diagonal) return diagonal:lt(k or 0) end)
end)

define("istril", { "x: numbers", "k?: integer" }, function(x, k)
  return is_triangular(x, function(diagonal) return diagonal:gt(k or 0) end)
end)
