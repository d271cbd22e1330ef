-- Small arrays that stand for a program's, so that the library itself can say what a call gives.

---@type table<string, function>
local pn = ...

--- Ones, which will do as indices and masks; and a matrix of them is made positive definite.
---@param dtype string|table
---@param rank integer
---@param size integer of each dimension
---@param format string? if it is sparse
---@return table
return function(dtype, rank, size, format)
  local shape = {}
  for d = 1, rank do shape[d] = size end
  if type(dtype) == "table" then return pn.zeros(shape, { dtype = dtype }) end
  local x = pn.ones(shape, { dtype = dtype })
  if rank == 2 and size > 1 and dtype ~= "bool" then x = (x + pn.eye(size)):astype(dtype) end
  if not format then return x:copy() end
  return x:tosparse { format = rank > 1 and format or nil, block = format == "bsr" and 1 or nil }
end
