-- Complex numbers and 16-bit floats, which travel as their parts and their bits.
local compare = require "spec.mpi.compare"
local each = require "spec.support.each"

local integers, same, near = compare.integers, compare.same, compare.near

each(function(pn)
  describe("a distributed array", function()
    it("may be complex", function()
      local z = pn.complex(integers { 3, 7 }, 2)
      same(z, function(x) return x * x, x:sum(), x:dot(x), x:cumsum() end)
      near(z, function(x) return x:var(), x:norm(), x:mean { dims = 2 } end)
    end)

    it("may hold 16-bit floats", function()
      same(integers(9, "f16"), function(x) return x + 1, x:sum(), x:maximum(), x:sort() end)
    end)
  end)
end)
