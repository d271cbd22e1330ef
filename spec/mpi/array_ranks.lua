-- Splitting, joining, elementwise work, halos and files.
local compare = require "spec.mpi.compare"
local each = require "spec.support.each"
local mpi = require "perilune.mpi"
local tools = require "spec.support.tools"

local rank, size = mpi.rank(), mpi.size()
local integers, same = compare.integers, compare.same

local function itself(x) return x end

each(function(pn, setting)
  describe("a distributed array", function()
    it("is split evenly along its last dimension #small", function()
      assert.equal(os.getenv "OMPI_COMM_WORLD_RANK", tostring(rank))
      assert.equal(os.getenv "OMPI_COMM_WORLD_SIZE", tostring(size))
      local x = integers { 3, 7 }
      local d = mpi.distribute(x)
      local first, last = d:span()
      assert.equal(7 // size + (rank < 7 % size and 1 or 0), last - first + 1)
      tools.exactly(x:view({}, { first, last }):totable(), d:localpart())
      assert.same({ { 3, 7 }, 21, 2, 3, 7, 1, "i64", setting.device },
        { d:shape(), #d, d:ndims(), d:size(1), d:size(2), d:size(3), d:dtype(), d:device() })
      tools.contains(tostring(d), "i64", "{3, 7}", "rank " .. rank)
    end)

    it("comes back whole, in every type and shape", function()
      for _, dtype in ipairs(tools.DTYPES) do same(integers(11, dtype), itself) end
      for _, shape in ipairs { 0, 1, { 0, 4 }, { 4, 0 }, { 2, 3, 7 } } do same(integers(shape), itself) end
      same(pn.zip { at = pn.range(9), pair = pn.zip(integers(9, "u8"), integers(9, "f32")) }, itself)
      local sparse = integers({ 4, 6 }):tosparse()
      tools.exactly(sparse:todense():totable(), mpi.distribute(sparse):gather())
    end)

    it("can be gathered on one rank #small", function()
      local whole = mpi.distribute(pn.range(7)):gather { root = size - 1 }
      tools.exactly(rank == size - 1 and { 1, 2, 3, 4, 5, 6, 7 } or nil, whole)
    end)

    it("stores no part of a source, a value, or a constant or random array", function()
      local n = 1 << 50
      local work = pn.profile(function()
        for _, x in ipairs { pn.range(n), pn.range(n):map(math.sin), pn.zeros { 2, n }, pn.full(n, 3),
          pn.rand(n), pn.randn(n), pn.randint(n, 1, 6) } do
          assert.equal(#x, #(mpi.distribute(x) * 2))
        end
      end)
      assert.is_true(work.bytes < 100)
      local d = mpi.distribute(pn.rand(n, { seed = 7 }))
      assert.equal(pn.random(7, (d:span())), d:localpart()[1])
    end)

    it("stores only its own part when it is used again and again", function()
      local d = mpi.distribute(pn.randn(3e5):exp())
      local work = pn.profile(function() for _ = 1, 6 do (d * 2):sum() end end)
      assert.is_true(work.bytes < 8 * (#d:localpart() + 3e4), work.bytes)
    end)

    it("draws from one random stream on all ranks", function()
      local x = pn.rand(20)
      tools.exactly(x:totable(), mpi.distribute(x):gather())
    end)

    it("is a value of what was distributed, but shares the part that it was made from", function()
      local x, part = pn.zeros(size), pn.zeros(1)
      local d, e = mpi.distribute(x), mpi.fromlocal(part)
      x:fill(5)
      part[1], d:localpart()[1] = 2, 1
      assert.same({ 5 * size, size, 2 * size }, { x:sum(), d:sum(), e:sum() })
    end)

    it("is freed as an ordinary one is", function()
      local d = mpi.distribute(pn.range(9))
      do local _ <close> = d end
      tools.raises(function() d:sum() end, "freed")
    end)
  end)

  describe("elementwise work", function()
    it("has every operator, with numbers and ordinary arrays on either side", function()
      local y = integers { 3, 7 } + 1
      same(integers { 3, 7 }, function(x)
        return x + y, y - x, 2 * x, x / y, x // y, x % 3, x ^ 2, -x, ~x, x & y, y | x, x ~ 5, 1 << x, x >> 1
      end)
    end)

    it("broadcasts, maps and converts", function()
      local column, row, limit = pn.array { 1, 2, 3 }, integers { 1, 7 }, 4
      same(integers { 3, 7 }, function(x)
        local mapped = x:map(row, x + column, function(a, b, c) return a > limit and b or c end)
        return mapped, x:gt(4):where(x, -1), x:astype "f32":clamp(2, 6), x:zip(x * 2):field(2)
      end)
    end)

    it("lines up arrays that are cut differently", function()
      local x, y = integers { 2, 13 }, pn.range(26):reshape { 2, 13 }
      for _, a in ipairs(compare.splits(x)) do
        for _, b in ipairs(compare.splits(y)) do tools.exactly((x - y):totable(), (a - b):gather()) end
      end
    end)

    it("writes by out, assign and fill", function()
      same(integers(11), function(x)
        x:map(function(v) return v * v end, { out = x })
        return x:copy(), x:assign(x + pn.range(11)):copy(), x:fill(3)
      end)
    end)

    it("is fused as in one process, and sends nothing", function()
      local d = mpi.distribute(pn.range(1e5)):eval()
      local function launches(x) return pn.profile(function() return (x * x + 1):map(math.sqrt) end).launches end
      compare.link.traffic()
      local lazy = (d * d + 1):map(math.sqrt)
      assert.equal(0, select(2, compare.link.traffic()))
      local work = pn.profile(function() lazy:eval() end)
      assert.same({ launches(d:localpart()), 1 }, { work.launches, work.allocations })
    end)
  end)

  describe("halo", function()
    local function check(x, width, options, before, after)
      local padded = pn.cat({ before, x, after }, { dims = 2 })
      for _, d in ipairs(compare.splits(x)) do
        local first, last = d:span()
        tools.exactly(padded:view({}, { first, last + 2 * width }):totable(), d:halo(width, options))
      end
    end

    it("adds the neighbours' slices, however many ranks they are on #small", function()
      local x = pn.range(14):reshape { 2, 7 }
      for _, width in ipairs { 0, 1, 3, 7 } do
        local zeros, nines = pn.full({ 2, width }, 0), pn.full({ 2, width }, 9)
        check(x, width, nil, zeros, zeros)
        check(x, width, { fill = 9 }, nines, nines)
        check(x, width, { periodic = true }, x:view({}, { 8 - width, 7 }), x:view({}, { 1, width }))
      end
      check(x, 9, nil, pn.full({ 2, 9 }, 0), pn.full({ 2, 9 }, 0))
    end)
  end)

  describe("a .npy file", function()
    local folder

    before_each(function()
      local name = rank == 0 and tools.run("mktemp", "-d"):match "[^\n]+" or ""
      folder = mpi.fromlocal(pn.frombytes(name, "u8", #name)):gather():tobytes()
    end)

    after_each(function()
      mpi.barrier()
      if rank == 0 then tools.run("rm", "-r", folder) end
    end)

    local function write(name, bytes)
      if rank == 0 then tools.write(folder .. name, bytes) end
      mpi.barrier()
      return folder .. name
    end

    it("is saved with the bytes that one process writes, and loaded back", function()
      local ours, theirs = folder .. "/all.npy", folder .. "/" .. rank .. ".npy"
      for _, x in ipairs { integers(2), integers({ 2, 3, 7 }, "f32"), integers({ 3, 0 }, "bool") } do
        assert(x:save(theirs))
        for _, d in ipairs(compare.splits(x)) do
          assert.is_true(d:save(ours))
          assert.equal(tools.read(theirs), tools.read(ours))
        end
        assert.is_true(pn.equal(x, mpi.load(ours):gather()))
      end
      assert.equal("f32", mpi.load(ours, { dtype = "f32" }):dtype())
    end)

    it("is loaded in C order and either byte order", function()
      local header = "{'descr': '>i2', 'fortran_order': False, 'shape': (2, 3, 7), }\n"
      local elements = tools.list(42, function(k) return (">i2"):pack(k) end)
      local path = write("/c.npy", "\x93NUMPY\1\0" .. ("<s2"):pack(header) .. table.concat(elements))
      tools.exactly(pn.range(42):reshape { 7, 3, 2 }:permute { 3, 2, 1 }:totable(), mpi.load(path):gather())
    end)

    it("is read and written by each rank only in its own part", function()
      local function moved(f)
        local function counts() return tools.read "/proc/self/io":match "rchar: (%d+)\nwchar: (%d+)" end
        local read, written = counts()
        assert(f())
        local read_after, written_after = counts()
        return read_after - read + written_after - written
      end
      local d, path = mpi.distribute(pn.range(3e5)):eval(), folder .. "/x.npy"
      assert(d:save(path) and mpi.load(path))
      assert.near(8 * #d:localpart(), moved(function() return d:save(path) end), 5e4)
      assert.near(8 * #d:localpart(), moved(function() return mpi.load(path) end), 5e4)
    end)

    it("gives nil and a message on every rank when it is at fault", function()
      local d = mpi.distribute(pn.range(99))
      local function fails(text, result, message)
        assert.is_nil(result)
        tools.contains(message, "rank 0", text)
      end
      fails("No such file", mpi.load(folder .. "/missing.npy"))
      fails("No such file", d:save(folder .. "/missing/x.npy"))
      fails("only a .npy", d:save(folder .. "/x.csv"))
      assert(d:save(folder .. "/x.npy"))
      fails("cut short", mpi.load(write("/short.npy", tools.read(folder .. "/x.npy"):sub(1, -2))))
      assert((d + 1000):astype "i64":save(folder .. "/wide.npy"))
      fails("does not fit u8", mpi.load(folder .. "/wide.npy", { dtype = "u8" }))
      fails("junk.npy", mpi.load(write("/junk.npy", "1, 2, 3")))
    end)

    it("stays as it was if one rank cannot give its part", function()
      local path = write("/x.npy", "old")
      tools.raises(function() (1 // (mpi.distribute(pn.range(size)) - size)):save(path) end, "rank " .. size - 1)
      mpi.barrier()
      assert.same({ "old", { "x.npy" } }, { tools.read(path), tools.files(folder) })
    end)
  end)
end)
