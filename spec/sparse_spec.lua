local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, flat, list, raises = tools.exactly, tools.flat, tools.list, tools.raises

local CSR, CSC, COO = { format = "csr" }, { format = "csc" }, { format = "coo" }
local BSR = { format = "bsr", block = 3 }

each(function(pn, setting)
  -- Every kernel costs a GPU, or the compiler, a program; breadth is left to the interpreter.
  local broad = setting.name == "never"
  local formats = broad and { CSR, CSC, COO, BSR } or { CSR }

  -- Small integers of both signs, in about one element of `every`.
  local function scattered(shape, every, seed)
    local n = 1
    for _, size in ipairs(shape) do n = n * size end
    return pn.array(list(n, function(k)
      local bits = (k * k * 7919 + seed * k * 104729) % 1000003
      return bits % every == 0 and bits % 7 - 3.0 or 0.0
    end), { shape = shape, dtype = "f64" })
  end

  local function same(dense, s)
    assert.is_true(pn.issparse(s))
    exactly(dense:shape(), s:shape())
    exactly(flat(dense), flat(s:todense()))
  end

  describe("making a sparse array", function()
    it("sorts triplets and adds repeats #small", function()
      local s = pn.sparse({ 4, 1, 4, 2, 4 }, { 1, 3, 1, 2, 3 }, { 1.0, 2.0, 4.0, 0.0, 8.0 })
      local parts = s:parts()
      exactly({ 1, 2, 3, 3, 5 }, parts.pointers)
      exactly({ 3, 2, 1, 3 }, parts.indices)
      exactly({ 2.0, 0.0, 5.0, 8.0 }, parts.values)
      exactly({ 5.0, 0.0 }, { s(4, 1), s(3, 3) })
    end)

    it("makes diagonals in blocks", function()
      local blocks = { format = "bsr", block = 2 }
      for _, s in ipairs { pn.eye(4, blocks), pn.ones(4):diagm(0, blocks) } do
        assert.same({ "bsr", true }, { s:format(), pn.equal(s, pn.eye(4)) })
      end
    end)

    it("converts and transposes", function()
      local x = scattered({ 12, 9 }, 4, 1)
      for _, format in ipairs(formats) do
        local s = x:tosparse(format)
        same(x, s:tosparse(CSC))
        same(x:transpose(), s:transpose())
        assert.equal(format.format, s:transpose():format())
      end
    end)

    it("moves between devices with its own values", function()
      local s = scattered({ 12, 9 }, 4, 1):tosparse()
      local there = s:to("cpu")
      local back = there:to(setting.device)
      there:nonzeros():fill(0)
      assert.equal("cpu", there:device())
      same(s:todense(), back)
    end)

    it("draws the same elements from a seed in every format", function()
      local s = pn.sprand({ 30, 60 }, 0.2, { seed = 7 })
      assert.near(360, s:nnz(), 70)
      for _, format in ipairs(formats) do
        local options = { seed = 7, format = format.format, block = format.block }
        same(s:todense(), pn.sprand({ 30, 60 }, 0.2, options))
      end
    end)
  end)

  describe("merging", function()
    it("takes the union of short lines #small", function()
      local a, b = scattered({ 12, 9 }, 2, 1), scattered({ 12, 9 }, 3, 2)
      for _, format in ipairs(formats) do same(a - b, a:tosparse(format) - b:tosparse()) end
      same(a, a:tosparse() - pn.zeros { 12, 9 }:tosparse())
    end)

    it("cuts up one long row among empty ones", function()
      local n = 40000
      local a = pn.sparse(pn.full(n, 2), pn.range(n), 1.0, { shape = { 3, 2 * n } })
      local b = pn.sparse(pn.full(n, 2), pn.range(2, 2 * n, 2), 4.0, { shape = { 3, 2 * n } })
      local difference = a - b
      assert.equal(n + n // 2, difference:nnz())
      same(a:todense() - b:todense(), difference)
    end)

    it("keeps infinities and NaN to their own entries", function()
      local a = pn.sparse({ 1, 1 }, { 1, 3 }, { math.huge, 0 / 0 }, { shape = { 1, 4 } })
      local b = pn.sparse({ 1, 1 }, { 2, 4 }, { 1.0, -math.huge })
      exactly({ math.huge, -1.0, 0 / 0, math.huge }, (a - b):nonzeros())
    end)

    it("gives a function its scalars and captured arrays", function()
      local a, b = scattered({ 12, 9 }, 2, 1), scattered({ 12, 9 }, 3, 2)
      local squares, half = pn.array { 9, 4, 1, 0, 1, 4, 9 }, pn.full({}, 0.5)
      local function f(u, scale, v, shift) return squares[u + shift] * scale + v end
      same(pn.map(a, half, b, 4, f), pn.map(a:tosparse(), half, b:tosparse(), 4, f))
    end)
  end)

  describe("a sparse reduction", function()
    it("adds along either dimension", function()
      local x = scattered({ 12, 9 }, 4, 1)
      for d = 1, 2 do exactly(flat(x:sum { dims = d }), flat(x:tosparse():sum { dims = d })) end
    end)

    it("finds the first zero that is not stored", function()
      local s = pn.sparse({ 1, 1, 1, 2 }, { 1, 2, 4, 3 }, { 5.0, 6.0, 0.0, 7.0 })
      exactly({ { 3 }, { 1 } }, s:argmin { dims = 2 })
    end)
  end)

  if not broad then return end

  local function plain(v) return pn.isarray(v) and v:totable() or v end

  describe("a sparse reduction agrees with the dense one", function()
    local function negative(v) return v < 0 end
    local function zero(v) return v == 0 end
    local function odd(v) return math.tointeger(v) * 2 + 3 end
    local calls = {
      { "sum" }, { "minimum" }, { "maximum" }, { "extrema" }, { "findmin" }, { "findmax" },
      { "count", zero }, { "any", zero }, { "all", zero }, { "findfirst", zero },
      { "findlast", zero }, { "findlast", negative }, { "mapreduce", odd, "*" },
      { "mapreduce", odd, "xor" }, { "mapreduce", odd, "&" }, { "mapreduce", odd, "+" },
    }

    local function compare(x, s, dims)
      for _, call in ipairs(calls) do
        local arguments = { table.unpack(call, 2) }
        arguments[#arguments + 1] = { dims = dims }
        local want = { pn[call[1]](x, table.unpack(arguments)) }
        local got = { pn[call[1]](s, table.unpack(arguments)) }
        for k = 1, 2 do exactly({ [call[1]] = plain(want[k]) }, { [call[1]] = plain(got[k]) }) end
      end
      for _, name in ipairs { "mean", "var", "norm" } do
        local want, got = pn[name](x, { dims = dims }), pn[name](s, { dims = dims })
        assert.is_true(pn.isapprox(want, got, { atol = 1e-12 }), name)
      end
    end

    it("in every format, from empty to full", function()
      local shape = { 6, 9 }
      for _, x in ipairs { pn.zeros(shape), scattered(shape, 3, 1), pn.full(shape, -2.0) } do
        for _, format in ipairs(formats) do
          for _, dims in ipairs { false, 1, 2, { 1, 2 } } do
            compare(x, x:tosparse(format), dims or nil)
          end
        end
      end
    end)

    it("for batches and vectors", function()
      local x, v = scattered({ 3, 4, 2, 3 }, 2, 5), scattered({ 40 }, 2, 3)
      for _, dims in ipairs { false, 1, 2, 4, { 1, 3 }, { 2, 4 }, { 2, 3, 4 } } do
        compare(x, x:tosparse(), dims or nil)
      end
      compare(v, v:tosparse())
      compare(v, v:tosparse(), 1)
    end)

    it("along a row too long for one thread", function()
      local x = scattered({ 3, 5000 }, 2, 1)
      exactly(flat(x:sum { dims = 2 }), flat(x:tosparse():sum { dims = 2 }))
    end)

    it("with init, out and a second operand", function()
      local a, b = scattered({ 6, 9 }, 3, 1), scattered({ 6, 9 }, 2, 2)
      local s, out = a:tosparse(CSC), pn.ones { 6, 1 }
      s:sum { dims = 2, init = out, out = out }
      exactly(flat(a:sum { dims = 2 } + 1), flat(out))
      exactly(flat(a:dot(b, { dims = 1 })), flat(s:dot(b:tosparse(BSR), { dims = 1 })))
      exactly(a:dot(b), s:dot(b))
      assert.is_true(pn.equal(s, a))
    end)

    it("and calls a function on zero only where there is one", function()
      local function share(v) return 12 // v end
      exactly(10, pn.array { 2, 3 }:tosparse():mapreduce(share, "+"))
      raises(function() pn.array { 2, 0 }:tosparse():mapreduce(share, "+") end, "zero")
    end)
  end)

  describe("a shape too large to visit", function()
    local n = 1 << 31
    local function huge()
      return pn.sparse({ 1, 7, n }, { 1, n, n }, { 2.0, -3.0, 4.0 }, COO)
    end

    it("merges, reduces and compares", function()
      local s = huge()
      local t = s + s:transpose()
      exactly({ 4, 6.0, -3.0 }, { t:nnz(), t:sum(), t(n, 7) })
      local function zero(v) return v == 0 end
      exactly({ n * n - 3, 2, n * n }, { s:count(zero), s:findfirst(zero), s:argmax() })
      exactly({ true, false, true }, { pn.equal(t, t:transpose()), pn.isapprox(s, t), s:istriu() })
      assert.near(math.sqrt(29), s:norm(), 1e-12)
    end)

    it("is not stored by a function that reads it often", function()
      local s = pn.sparse({ 2 }, { 3 }, { 5.0 }, { shape = { 3000, 3000 } })
      local report = pn.profile(function()
        return pn.tabulate(10000, function(i)
          local total = 0
          for j = 1, 3 do total = total + s(i % 3 + 1, j) end
          return total
        end)
      end)
      assert.is_true(report.bytes < 1e6)
    end)

    it("draws random entries", function()
      assert.near(461, pn.sprand({ n, n }, 1e-16, { format = "coo", seed = 1 }):nnz(), 100)
      assert.equal(0, pn.sprand({ n, n }, 1e-300, COO):nnz())
    end)
  end)

  describe("a sparse array", function()
    it("keeps every element type through a merge", function()
      for _, dtype in ipairs(tools.DTYPES) do
        local a = scattered({ 6, 9 }, 2, 1):abs():astype(dtype)
        local b = scattered({ 6, 9 }, 2, 4):abs():astype(dtype)
        local s = pn.max(a:tosparse(), b:tosparse())
        assert.equal(dtype, s:dtype())
        same(pn.max(a, b), s)
      end
    end)

    it("may be empty in any format", function()
      for _, format in ipairs(formats) do
        for _, shape in ipairs { { 0, 3 }, { 3, 0 }, { 3, 3 } } do
          local x = pn.zeros(shape)
          local s = x:tosparse(format)
          same(x:transpose(), pn.fromparts((s + x:tosparse()):dropzeros():parts()):transpose())
          exactly(flat(x:sum { dims = 1 }), flat(s:sum { dims = 1 }))
        end
      end
      exactly({ 0, 0 }, pn.sparse({}, {}, {}):shape())
    end)

    it("is read as dense by other calls", function()
      local x = scattered({ 6, 9 }, 3, 1)
      local s = x:tosparse(BSR)
      exactly(flat(x:sort { dims = 1 }), flat(s:sort { dims = 1 }))
      exactly(flat(x:cumsum()), flat(s:cumsum()))
      exactly(flat(x[x:gt(0)]), flat(s[s:gt(0)]))
      exactly(flat(pn.cat { x, x }), flat(pn.cat { s, x }))
      exactly(flat(x:reverse()), flat(s:reverse()))
      exactly(flat(x:diag()), s:diag())
      exactly(flat(x + x), flat(pn.map(s, s, function(u, v) return u + v end, { out = x:copy() })))
    end)

    it("leaves a dense value as it was when its nonzeros change", function()
      local s = pn.sparsevec({ 2 }, { 5 })
      local value, shown = s + 1, pn.mapped(s, math.abs)
      s:nonzeros():fill(-7)
      s:free()
      exactly({ 1, 6 }, value)
      exactly({ 0, 7 }, shown)
    end)

    it("drops only the blocks that are all zero", function()
      local s = pn.sparse({ 1, 6 }, { 2, 6 }, { 0, 8 }, BSR)
      exactly({ 18, 9, 8 }, { s:nnz(), s:dropzeros():nnz(), s:dropzeros()(6, 6) })
    end)

    it("scales a batch by a sparse operand at its own entries", function()
      local a, b = scattered({ 3, 4, 2 }, 2, 1), scattered({ 3, 1, 2 }, 1, 2)
      local s = a:tosparse()
      local scaled = s:mapnz(b:tosparse(), function(u, v) return u * v + 0.0 end)
      assert.equal(s:nnz(), scaled:nnz())
      same(a * b + 0.0, scaled)
    end)

    it("prints its stored entries", function()
      local s = pn.sparse({ 3, 1 }, { 10, 2 }, { -1.5, 20 }, { shape = { 2, 10, 2 } })
      assert.equal("2x10x2 f64 sparse array (csr, 2 stored) on cpu\n"
        .. "  (1, 2, 1)   20.0\n  (1, 10, 2)  -1.5", tostring(s))
      assert.equal(12, select(2, tostring(pn.ones(99):tosparse()):gsub("[^\n]+", "")))
    end)
  end)

  describe("misuse of sparse arrays", function()
    it("names the index that is out of range", function()
      raises(function() pn.sparse({ 9 }, { 1 }, 1, { shape = { 3, 3 } }) end, "9", "rows", "1..3")
      raises(function() pn.sparse({ 1 }, { 0 }, 1) end, "columns", "start at 1")
      raises(function() pn.sparse(pn.array { 1.5 }, { 1 }, 1) end, "integers")
      raises(function() pn.sparse({ 1, 2 }, { 1, 2 }, { 1 }) end, "2 indices", "1 values")
      raises(function() pn.sparse({ 1 << 40 }, { 1 << 40 }, 1, COO) end, "2^62")
    end)

    it("names the format that does not suit", function()
      raises(function() pn.ones { 2, 2, 2 }:tosparse(CSC) end, "batch", "csr")
      raises(function() pn.ones { 2, 2 }:tosparse { format = "vector" } end, "2x2")
      raises(function() pn.ones { 2, 2 }:tosparse { format = "bsr" } end, "needs block")
      raises(function() pn.ones { 2, 2 }:tosparse { format = "bsr", block = 0 } end, "block")
      raises(function() pn.ones { 2, 2 }:tosparse { block = 2 } end, "bsr")
      raises(function() pn.ones {}:tosparse() end, "dimension")
      raises(function() pn.indices { 2, 2 }:tosparse() end, "tuples")
      raises(function() pn.sprand(5, 1.5) end, "density")
      raises(function() pn.ones(2):nnz() end, "tosparse")
    end)

    it("names the part that is wrong", function()
      local function changed(format, name, part)
        local parts = pn.ones { 3, 3 }:tosparse(format):parts()
        parts[name] = part
        return function() pn.fromparts(parts) end
      end
      raises(changed(CSR, "pointers", { 1, 7, 4, 10 }), "pointers", "element 3")
      raises(changed(CSR, "pointers", { 1, 4, 7, 9 }), "pointers", "1 to 10")
      raises(changed(CSR, "pointers", nil), "lack 'pointers'")
      raises(changed(CSC, "values", pn.ones(8)), "values", "9")
      raises(changed(COO, "rows", { 1, 1, 1, 3, 3, 3, 2, 2, 2 }), "entry 7")
      raises(changed(COO, "cols", pn.full(9, 1 << 32 | 1)), "cols", "1..3")
      raises(changed(BSR, "values", pn.ones(9)), "3x3x1")
    end)

    it("names the way to write or to view", function()
      local s = pn.ones { 2, 2 }:tosparse()
      raises(function() s:fill(1) end, "nonzeros")
      raises(function() s[s:gt(0)] = 2 end, "nonzeros")
      raises(function() pn.ones { 2, 2 }:sqrt { out = s } end, "nonzeros")
      raises(function() pn.foreach(1, function(i) s[i] = 2 end) end, "nonzeros")
      raises(function() pn.scatter(s, pn.array { 1 }, 1, "+") end, "nonzeros")
      raises(function() s:reshape(4) end, "todense")
      raises(function() s:permute { 2, 1 } end, "todense")
      raises(function() return s * pn.ones(3) end, "matmul")
      exactly({ 1.0, 1.0, 1.0, 1.0 }, s:nonzeros())
    end)
  end)
end)

describe("a 1e7 x 1e7 matrix of 1e6 entries", function()
  it("is built, added, scaled and summed both ways in under 1 GiB", function()
    local result = tools.child({ PERILUNE_DEVICE = "cpu", PERILUNE_JIT = "auto" }, function(pn)
      local function matrix()
        local rows, columns = pn.randint(1e6, 1, 1e7), pn.randint(1e6, 1, 1e7)
        return pn.sparse(rows, columns, 1.0, { shape = { 1e7, 1e7 } })
      end
      local s = (matrix() + matrix()) * 2
      return { s:sum { dims = 1 }:sum(), s:sum { dims = 2 }:sum(), pn.memory().peak }
    end)
    exactly({ 4e6, 4e6 }, { result[1], result[2] })
    assert.is_true(result[3] < 1 << 30)
  end)
end)
