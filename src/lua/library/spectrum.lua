-- The frequencies of a spectrum, and their order.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse

--- Turns counts of cycles in `n` samples into frequencies.
---@param cycles table
---@param n integer
---@param spacing number?
---@param o table
---@return table
local function frequencies(cycles, n, spacing, o)
  spacing = spacing or 1
  if n < 1 then refuse("n must be at least 1, not %d", n) end
  if spacing == 0 or spacing - spacing ~= 0 then refuse "the spacing must be finite, and not 0" end
  return lib.place(cycles / (1.0 * n * spacing), o.device)
end

define("fftfreq", { "n: integer", "the spacing?: number", out = true }, function(n, spacing, o)
  local k = pn.range(0, n - 1)
  return frequencies(pn.where(k:le((n - 1) // 2), k, k - n), n, spacing, o)
end)

define("rfftfreq", { "n: integer", "the spacing?: number", out = true }, function(n, spacing, o)
  return frequencies(pn.range(0, n // 2), n, spacing, o)
end)

---@param x table
---@param dims integer[]?
---@param direction integer
---@return table
local function shift(x, dims, direction)
  local shape, shifts = x:shape(), {}
  for d, size in ipairs(shape) do shifts[d] = dims and 0 or direction * (size // 2) end
  for _, d in ipairs(dims or {}) do
    if d > #shape then refuse("dims is %d, but there are %d dimensions", d, #shape) end
    shifts[d] = direction * (shape[d] // 2)
  end
  return x:circshift(shifts)
end

define("fftshift", { "x: array", dims = "dims", out = true }, function(x, o)
  return shift(x, o.dims, 1)
end)

define("ifftshift", { "x: array", dims = "dims", out = true }, function(x, o)
  return shift(x, o.dims, -1)
end)
