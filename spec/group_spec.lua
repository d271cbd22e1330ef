-- Groups, sets, bins, random orders, and pieces of sparse matrices.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises, flat = tools.exactly, tools.raises, tools.flat
local nan, inf = 0 / 0, math.huge

each(function(pn)
  describe("groupby", function()
    local VALUES = { { 1, 10 }, { 2, 20 }, { 9, 30 }, { 4, 40 }, { 5, 60 } }
    local WANT = {
      ["+"] = { { 6, 60 }, { 15, 100 } }, min = { { 2, 20 }, { 1, 10 } }, count = { 2, 3 },
      mean = { { 3.0, 30.0 }, { 5.0, 100 / 3 } }, median = { { 3.0, 30.0 }, { 5.0, 30.0 } },
      [function(_, b) return b end] = { { 4, 40 }, { 5, 60 } },
    }

    it("gives the same for keys that are close together and far apart", function()
      for _, far in ipairs { 7, 1 << 40 } do
        for op, want in pairs(WANT) do
          local keys, results = pn.groupby(pn.array { far, -3, far, -3, far }, pn.array(VALUES), op)
          exactly({ { -3, far }, want }, { keys:totable(), results:totable() })
        end
      end
    end)

    it("joins the NaNs among keys and parts the zeros, and a NaN spoils only its group", function()
      local keys, medians = pn.groupby(pn.array { 0.0, nan, -0.0, nan, 0.0 }, pn.array { 1, 2, 3, 4, nan }, "median")
      exactly({ { -0.0, 0.0, nan }, { 3.0, nan, 3.0 } }, { flat(keys), flat(medians) })
      exactly({ 1, 1 }, (select(2, pn.groupby(pn.array { 0.0, -0.0 }, pn.ones(2), "count"))))
      exactly({ 1e308, inf }, (select(2, pn.groupby(pn.array { 1, 1, 2 }, pn.array { 1e308, 1e308, inf }, "mean"))))
    end)

    it("finds the rare keys among many floats", function()
      local keys = (pn.range(300000) % 3 * 0.5):eval()
      keys[5], keys[299999] = nan, -0.0
      local distinct, counts = pn.groupby(keys, keys, "count")
      exactly({ { -0.0, 0.0, 0.5, 1.0, nan }, { 1, 100000, 100000, 99998, 1 } }, { flat(distinct), flat(counts) })
    end)

    it("takes nothing, and refuses what does not fit", function()
      for op in pairs(WANT) do exactly({}, (select(2, pn.groupby(pn.range(0), pn.zeros(0), op)))) end
      raises(function() pn.groupby(pn.range(2), pn.range(3), "+") end, "group_spec.lua", "groupby: there are 2 keys")
      raises(function() pn.groupby(pn.range(2), pn.range(2), "sum") end, '"mean"', "not 'sum'")
      raises(function() pn.groupby(pn.ones { 2, 2 }, pn.range(2), "+") end, "must be a vector")
    end)
  end)

  it("isin reads a list's numbers as a comparison does", function()
    exactly({ true, false }, pn.array({ 0.1, 0.2 }, { dtype = "f32" }):isin { 0.1 })
    exactly({ true, false }, pn.array({ -1, 1 }, { dtype = "u64" }):isin { -1 })
    exactly({ false }, pn.array({ 0.1 }, { dtype = "f32" }):isin(pn.array { 0.1 }))
  end)

  it("isin compares as sort does, for any types", function()
    local x = pn.array { math.mininteger, 0, 3, 4, math.maxinteger }
    exactly({ false, false, true, false, false }, x:isin { 3, 1, 3 })
    exactly({ true, false, true, false, false }, x:isin { 3, math.mininteger })
    exactly({ false, false, false, true, false }, x:isin { -0.0, 3.5, 4.0, 2.0 ^ 63 })
    exactly({ true, false, true, false }, pn.array { nan, 0.0, -0.0, inf }:isin { -0.0, nan })
    exactly({ false, true }, pn.zip(pn.range(2), 5):isin(pn.zip(2, pn.range(9))))
    exactly({ { false } }, pn.ones { 1, 1 }:isin {})
  end)

  it("isin and unique find many elements as a search of the sorted set does", function()
    local x = (pn.randint(9000, -3000, 3000, { seed = 1 }) * 0.25):eval()
    local set, inverse = x:view { 1, 700 }:unique(), select(2, x:unique { inverse = true })
    assert.is_true(pn.equal(x:isin(set), set:searchsortedfirst(x):le(set:searchsortedlast(x))))
    assert.is_true(pn.equal(inverse, x:unique():searchsortedfirst(x)))
  end)

  it("unique gives each element's place among the distinct ones, last", function()
    local values, counts, inverse = pn.array { { 7, nan }, { 2, 7 } }:unique { counts = true, inverse = true }
    exactly({ { 2.0, 7.0, nan }, { 1, 2, 1 }, { { 2, 3 }, { 1, 2 } } },
      { flat(values), flat(counts), inverse:totable() })
  end)

  it("histogram sums weights, and makes even bins over the finite elements", function()
    local x = pn.array { 0, 1, 3, 4, nan, inf }
    exactly({ 3.0, 7.0 }, x:histogram(pn.array { 0, 2, 4 }, { weights = pn.range(6) }))
    local counts, edges = x:histogram(2)
    exactly({ { 2, 2 }, { 0.0, 2.0, 4.0 } }, { flat(counts), flat(edges) })
    exactly({ 4.5, 5.5 }, (select(2, pn.full(3, 5):histogram(1))))
    raises(function() x:histogram(0) end, "histogram: the number of bins")
  end)

  describe("random draws", function()
    it("permute by their seed, or go on from a saved state", function()
      local state = pn.rngstate()
      local order = pn.randperm(200)
      assert.is_true(pn.equal(order:sort(), pn.range(200)) and not order:issorted())
      pn.seed(state)
      exactly(flat(order * 2), flat((pn.range(200) * 2):transpose():shuffle { dims = 2 }))
      raises(function() pn.seed(state .. "0") end, "pn.rngstate()")
    end)

    it("follow the weights, at any scale", function()
      local drawn, counts = pn.sample(pn.array { 0, 5e307, 0, 1.5e308, 0 }, 4000, { seed = 1 }):unique { counts = true }
      exactly({ 2, 4 }, drawn)
      assert.near(1000, counts[1], 120)
      for _, weights in ipairs { { 1, -1 }, { nan }, { inf }, { 0 }, {} } do
        raises(function() pn.sample(weights, 1) end, "sample: the weights must")
      end
    end)
  end)

  describe("a sparse matrix", function()
    local ROWS = { { 1, 0, 2, 0 }, { 0, 0, 0, 3 }, { 4, 5, 0, 0 }, { 0, 6, 0, 7 } }

    it("is cut as its dense form is", function()
      local m, picks = pn.array(ROWS), pn.array { 4, 1, 4 }
      for _, o in ipairs { { format = "csc" }, { format = "bsr", block = 2 } } do
        for _, key in ipairs { { { -1, 1, step = -2 }, picks }, { picks, m:view(3, {}):gt(0) }, { { 2, 1 }, {} } } do
          local part = m:tosparse(o):submatrix(key[1], key[2])
          assert.equal(o.format, part:format())
          exactly(m[key]:totable(), part:todense())
        end
      end
      raises(function() m:tosparse():submatrix({}, pn.array { 5 }) end, "submatrix: index 5", "dimension 2")
      raises(function() m:tosparse():submatrix({}, { 1, 9 }) end, "submatrix: slice {1, 9}", "dimension 2")
    end)

    it("is joined with others, sparse or dense, without ever being dense", function()
      local m = pn.array(ROWS)
      local joined = pn.cat({ m:tosparse(), pn.range(4) }, { dims = 2, format = "coo" })
      exactly(pn.cat({ m, pn.range(4) }, { dims = 2 }):totable(), joined:todense())
      local vast = pn.sparse({ 1e9 }, { 1e9 }, { 2.5 }, { format = "coo" })
      local corner = pn.cat({ vast, vast }, { format = "coo" }):submatrix({ -1, -1 }, { -2, -1 })
      exactly({ { 0.0, 2.5 } }, corner:todense())
      assert.is_true(pn.isapprox(vast, vast * (1 + 1e-12)) and not pn.isapprox(vast, vast * 2))
      raises(function() pn.cat({ m, pn.range(4) }, { format = "csr" }) end, "cat: cannot join")
    end)
  end)
end)
