-- What the files of linear algebra share: types, and batches of matrices.

---@type Library
local lib = ...

local pn, refuse = lib.pn, lib.refuse
local common = lib.need "common"

local batches = {}

local NARROW = { f16 = true, bf16 = true, f32 = true, c64 = true }

--- The float type that arrays are solved in. Integers count as f64, and 16-bit floats as f32.
---@param a table
---@param b table?
---@return string
function batches.float_type(a, b)
  b = b or a
  local narrow = NARROW[a:dtype()] and NARROW[b:dtype()]
  if common.is_complex(a) or common.is_complex(b) then return narrow and "c64" or "c128" end
  return narrow and "f32" or "f64"
end

--- In the type that its products are summed in.
---@param x table
---@return table
function batches.widen(x)
  if not common.is_integral(x) then return common.as(x, batches.float_type(x)) end
  return x:dtype() == "u64" and x or common.as(x, "i64")
end

--- The sizes after the first `own`, which is 2 by default.
---@param x table
---@param own integer?
---@return integer[]
function batches.sizes(x, own)
  local shape = x:shape()
  return table.move(shape, (own or 2) + 1, #shape, 1, {})
end

---@param sizes integer[]
---@return integer
function batches.count(sizes)
  local count = 1
  for _, size in ipairs(sizes) do count = count * size end
  return count
end

--- The batch that those of two arrays broadcast to.
---@param a table
---@param b table
---@return integer[]
function batches.broadcast(a, b)
  local sizes = {}
  for d = 3, math.max(a:ndims(), b:ndims()) do
    local m, n = a:size(d), b:size(d)
    if m ~= n and m ~= 1 and n ~= 1 then
      refuse("the batches of shapes %s and %s do not broadcast", lib.spell(a:shape()),
        lib.spell(b:shape()))
    end
    sizes[d - 2] = m == 1 and n or m
  end
  return sizes
end

--- A dense array with each matrix repeated to fill a batch.
---@param x table
---@param sizes integer[]
---@return table
function batches.stretch(x, sizes)
  if #sizes == 0 then return x end
  return x:broadcast { x:size(1), x:size(2), table.unpack(sizes) }
end

--- A view of a dense array with the rows and the columns of each matrix exchanged.
---@param x table
---@return table
function batches.transpose(x)
  local order = { 2, 1 }
  for d = 3, x:ndims() do order[d] = d end
  return #order == 2 and x:transpose() or x:permute(order)
end

--- A view with these slices of the first dimensions, and all of the others.
---@param x table
---@return table
function batches.view(x, ...)
  local slices = { ... }
  for d = #slices + 1, x:ndims() do slices[d] = {} end
  return x:view(table.unpack(slices))
end

--- The matrices of a batch one above another, as one matrix.
---@param x table
---@param sizes integer[]
---@return table
function batches.stack(x, sizes)
  local rows, columns, count = x:size(1), x:size(2), batches.count(sizes)
  return batches.stretch(x, sizes):reshape { rows, columns, count }:permute { 1, 3, 2 }
    :reshape { rows * count, columns }
end

--- The reverse.
---@param x table
---@param rows integer
---@param sizes integer[]
---@return table
function batches.unstack(x, rows, sizes)
  local columns = x:size(2)
  return x:reshape { rows, batches.count(sizes), columns }:permute { 1, 3, 2 }
    :reshape { rows, columns, table.unpack(sizes) }:copy()
end

--- The stored entries of a sparse array that is stretched to a batch: their rows and columns within
--- their matrices, the numbers of those from 0, and their values.
---@param s table
---@param sizes integer[]
---@return table rows, table columns, table members, table values
function batches.entries(s, sizes)
  local stacked, columns, values = (s:ndims() == 1 and s:tosparse { format = "csr" } or s):findnz()
  local height, count = math.max(s:size(1), 1), batches.count(sizes)
  local members, copies = {}, {}
  for d = 1, #sizes do
    local stretched = s:size(d + 2) ~= sizes[d]
    members[d], copies[d] = stretched and { 1, 1 } or {}, stretched and {} or { 1, 1 }
  end
  if count == 0 then
    local none = { 1, 0 }
    return stacked:view(none), columns:view(none), columns:view(none), values:view(none)
  end
  local numbers = pn.range(0, count - 1):reshape(sizes)
  local own = numbers:view(table.unpack(members)):reshape(-1)[(stacked - 1) // height + 1]
  local all = own + numbers:view(table.unpack(copies)):reshape { 1, -1 }
  local function spread(v) return v:broadcast(all:shape()):reshape { #all } end
  return spread((stacked - 1) % height + 1), spread(columns), spread(all), spread(values)
end

--- One sparse matrix with those of a batch along its diagonal, or one above another.
---@param s table
---@param sizes integer[]
---@param diagonal boolean
---@return table
function batches.join(s, sizes, diagonal)
  local i, j, members, values = batches.entries(s, sizes)
  local rows, columns, count = s:size(1), s:size(2), batches.count(sizes)
  return pn.sparse(i + members * rows, diagonal and j + members * columns or j, values,
    { shape = { rows * count, diagonal and columns * count or columns } })
end

--- As batches.transpose, for any array.
---@param x table
---@return table
function batches.turn(x)
  if x:ndims() <= 2 or not pn.issparse(x) then return batches.transpose(x) end
  local sizes = batches.sizes(x)
  local i, j, members, values = batches.entries(x, sizes)
  return pn.sparse(j + members * x:size(2), i, values,
    { shape = { x:size(2), x:size(1), table.unpack(sizes) } })
end

---@param a table
---@return integer rows, integer columns
function batches.check_matrix(a)
  if a:ndims() < 2 then
    refuse("needs a matrix or a batch of them, not shape %s", lib.spell(a:shape()))
  end
  return a:size(1), a:size(2)
end

---@param a table
---@return integer side
function batches.check_square(a)
  local rows, columns = batches.check_matrix(a)
  if rows ~= columns then
    refuse("the matrix must be square, not of shape %s", lib.spell(a:shape()))
  end
  return rows
end

--- One number for each matrix of `a`: an array of the batch's shape, or with no batch a Lua value.
---@param x table
---@param a table
---@return any
function batches.each(x, a)
  if a:ndims() == 2 then return x[1] end
  return x:reshape(batches.sizes(a))
end

return batches
