-- The first call of some work compiles its kernels at once, as Numba's and JAX's do. Otherwise
-- warming up would have to last until each had been interpreted for long enough.
local pn = require "perilune"

---@param work bench.Work
---@return number|table result
return function(work)
  local jit = pn.configure().jit
  pn.configure { jit = jit == "auto" and "always" or jit }
  local ok, result = pcall(work)
  pn.configure { jit = jit }
  if not ok then error(result, 0) end
  return result
end
