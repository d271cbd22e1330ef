-- The main job, in f32 so that any device can do it: a table from a file goes through a Lua function,
-- a filter and a reduction, to the answer that plain Lua gives.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

each(function(pn)
  local path = tools.scratch()

  it("a .csv goes through a function, a filter and a reduction #small", function()
    -- Prices are in quarters and the totals are small, so f32 holds every step exactly.
    local function cost(price, count)
      if count >= 10 then return price * count / 2 end
      return price * count
    end
    local function is_large(total) return total > 40 end

    local lines, want = { "price,count" }, { count = 0, sum = 0.0, most = 0.0 }
    for k = 1, 5003 do
      local price, count = k * 7919 % 61 / 4, k * 31 % 17
      local total = cost(price, count)
      lines[k + 1] = price .. "," .. count
      if is_large(total) then
        want = { count = want.count + 1, sum = want.sum + total, most = math.max(want.most, total) }
      end
    end

    local orders = pn.load(tools.write(path "orders.csv", table.concat(lines, "\n")), { dtype = "f32" })
    local totals = pn.map(orders[{ {}, 1 }], orders[{ {}, 2 }], cost, { precision = "f32" })
    local large = totals:filter(is_large, { precision = "f32" })
    assert.equal(pn.use(), large:device())
    tools.exactly(want, { count = #large, sum = large:sum(), most = large:maximum() })
  end)
end)
