-- Objects, lists, closures, recursion, scratch and random numbers inside functions.
local each = require "spec.support.each"
local agrees = require("spec.support.agree").agrees
local raises = require("spec.support.tools").raises

local Vec = {}
Vec.__index = Vec
local function vec(x, y) return setmetatable({ x = x, y = y }, Vec) end
function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y) end
function Vec.__sub(a, b) return type(b) == "number" and vec(a.x - b, a.y - b) or vec(a.x - b.x, a.y - b.y) end
function Vec:dot(other) return self.x * other.x + self.y * other.y end

each(function(pn)
  it("a vector class subtracts numbers and vectors, and leaves no heap behind", function()
    local origin = vec(1, 2)
    local function f(v)
      local p = origin
      for _ = 1, v do p = (p + vec(v, 1)) - 1 - origin end
      return p:dot(p)
    end
    agrees(pn, { 0, 1, 7 }, f)
    assert.not_matches(" = HEAP", pn.explain(pn.range(3):map(f)))
  end)

  it("a list grows, and is replaced thousands of times", function()
    agrees(pn, { 1, 5, 40 }, function(n)
      local row = {}
      for k = 1, n do row[#row + 1] = k end
      for _ = 1, 2000 do
        local next_row = {}
        for k = 1, #row do next_row[k] = (row[k] + (row[k - 1] or 1)) % 1000 end
        row = next_row
      end
      return row[#row], #row
    end)
  end)

  it("lists of lists and of records are changed in place", function()
    agrees(pn, { 1, 3, 24 }, function(n)
      local grid, walkers = {}, {}
      for i = 1, n do
        grid[i], walkers[i] = {}, vec(i, 1)
        for j = 1, n do grid[i][j] = (grid[i - 1] and grid[i - 1][j] or 0) + (grid[i][j - 1] or 1) end
      end
      for _, w in ipairs(walkers) do w.y = w.y + grid[w.x][n] end
      table.sort(walkers, function(a, b) return a.y % 7 < b.y % 7 end)
      return walkers[1].y, walkers[n].x
    end)
  end)

  it("a tail call lengthens a chain", function()
    local function build(link, n)
      if n == 0 then return link end
      return build({ value = n + link.value, rest = link }, n - 1)
    end
    agrees(pn, { 1, 50 }, function(n) return build({ value = 1 }, n).rest.value end)
  end)

  it("a queue that moves on never fills its list", function()
    agrees(pn, { 3, 5000 }, function(n)
      local queue, head, sum = {}, 1, 0
      for tail = 1, n do
        queue[tail] = tail * 3
        if tail - head >= 20 then sum, queue[head], head = sum + queue[head], nil, head + 1 end
      end
      return sum, head
    end)
  end)

  it("`capacity` makes room for longer lists", function()
    local function f(n)
      local t = {}
      for k = 1, n do t[k] = k end
      return #t
    end
    assert.same({ 5000 }, pn.array { 5000 }:map(f, { capacity = 5000 }):totable())
    assert.error_matches(function() pn.array { 9 }:map(f, { capacity = 8 }):eval() end, "more than 8 entries")
  end)

  it("a table that has two names on some paths is still one table", function()
    agrees(pn, { 1, 2 }, function(v)
      local a, b = { n = 1 }, { n = 2 }
      local picked = v > 1 and a or b
      picked.n = 10
      return a.n, b.n, picked == a
    end)
  end)

  it("recursion passes objects, changes its caller's, and makes lists", function()
    local function merge_sort(list)
      if #list < 2 then return list end
      local half, merged = #list // 2, {}
      local left = merge_sort(table.move(list, 1, half, 1, {}))
      local right = merge_sort(table.move(list, half + 1, #list, 1, {}))
      while #left + #right > 0 do
        local side = (#right == 0 or #left > 0 and left[1] <= right[1]) and left or right
        merged[#merged + 1] = table.remove(side, 1)
      end
      return merged
    end
    local function walk(p, depth, stats)
      stats.calls = stats.calls + 1
      if depth == 0 then return p end
      return walk(p + vec(depth, 1), depth - 1, stats) - walk(p, depth - 1, stats) + p
    end
    agrees(pn, { 1, 6 }, function(n)
      local list, stats = {}, { calls = 0 }
      for k = 1, 9 * n do list[k] = k * 37 % 101 end
      return merge_sort(list)[n], walk(vec(n, 2), n, stats).x, stats.calls
    end)
  end)

  it("closures are composed in a loop, and each keeps its own variable", function()
    agrees(pn, { 0, 1, 30 }, function(n)
      local f = function(v) return v end
      for k = 1, n do
        local inner = f
        f = function(v) return inner(v) * 3 + k end
      end
      return f(1)
    end)
  end)

  it("a captured tree is walked, and its nodes are told apart", function()
    local function build(lo, hi)
      local mid = (lo + hi) // 2
      return lo <= hi and { key = mid * 2, left = build(lo, mid - 1), right = build(mid + 1, hi) } or nil
    end
    local root = build(1, 100)
    agrees(pn, { 1, 2, 100, 144 }, function(key)
      local node, steps = root, 0
      while node and node.key ~= key do
        node, steps = key < node.key and node.left or key > node.key and node.right or nil, steps + 1
      end
      return steps, node == root, node ~= nil
    end)
  end)

  it("captured records are keys, rows and results", function()
    local items = {
      { kind = "ore", tint = { 1, 0 } }, { kind = "gem", tint = { 2, 5 } }, { kind = "ore", tint = { 3, 3 } },
    }
    local rows = { "#..", ".#", "" }
    agrees(pn, { 1, 2, 3 }, function(v)
      local counts = {}
      for k = 1, v do counts[items[k].kind] = (counts[items[k].kind] or 0) + 1 end
      return counts.ore, counts.gem or 0, rows[v]:byte(2) or #rows[v], items[v].tint
    end)
  end)

  it("each captured record may have a metatable of its own", function()
    local Body, bodies = {}, {}
    function Body:weight() return self.mass * 2 end
    for k = 1, 30 do bodies[k] = setmetatable({ mass = k }, { __index = Body }) end
    agrees(pn, { 1, 9, 30 }, function(k) return bodies[k]:weight() end)
  end)

  it("pairs goes on past an entry that has been cleared", function()
    agrees(pn, { 1, 2, 5 }, function(v)
      local t, sum = { 10, v, 30, a = 1, b = 2, c = v }, 0
      for key, item in pairs(t) do
        sum = sum + item
        if item ~= 2 then t[key] = nil end
      end
      for key in pairs(t) do t[key], sum = nil, sum + 100 end
      return sum, next(t) == nil
    end)
  end)

  it("a scratch list may end in a nil that was assigned, but not be searched for its keys", function()
    local t = {}
    agrees(pn, { 4, 1, 0, 3 }, function(v)
      for k = 1, v do t[k] = k * v end
      t[v + 1] = nil
      local sum = 0
      for _, item in ipairs(t) do sum = sum + item end
      return sum
    end)
    raises(function() pn.range(3):map(function(i) t[i] = i return (next(t)) end) end, "the keys of 't'")
  end)

  it("a scratch list whose length is taken may not be shortened", function()
    local t = { 9, 9, 9 }
    local function f(v)
      for k = 1, 3 do t[k] = k <= v and k or nil end
      return #t
    end
    assert.equal(3, pn.array { 3 }:map(f)[1])
    raises(function() pn.array { 3, 2 }:map(f):eval() end, "the length of 't'")
  end)

  it("a getter sees what has been written to scratch", function()
    local o = setmetatable({ d = { 0 } }, { __index = function(self, key) return key == "x" and self.d[1] end })
    agrees(pn, { 1, 2, 3 }, function(v)
      o.d[1] = v
      return o.x
    end)
  end)

  it("<= does what this Lua does for a class that has only __lt", function()
    local class = { __lt = function(a, b) return a.n < b.n end }
    local function f(v) return setmetatable({ n = v }, class) <= setmetatable({ n = 2 }, class) and 1 or 0 end
    if pcall(f, 1) then return agrees(pn, { 1, 2, 3 }, f) end
    raises(function() pn.range(3):map(f):eval() end, "__le")
  end)

  it("a loop with a closing value is refused", function()
    local closer = setmetatable({}, { __close = function() end })
    local function f(v)
      for k in next, { v }, nil, closer do v = v + k end
      return v
    end
    raises(function() pn.range(3):map(f) end, "closing value")
  end)

  it("busted's assert serves as Lua's", function()
    local function f(v) return (assert(v > 0 and v, "not positive")) end
    agrees(pn, { 1, 2 }, f)
    raises(function() pn.range(0, 1):map(f):eval() end, "not positive")
  end)

  it("a protected metatable stays", function()
    local locked = { __metatable = "locked" }
    local function f(v) return setmetatable(setmetatable({ n = v }, v > 1 and locked or Vec), Vec).n end
    agrees(pn, { 0, 1 }, f)
    raises(function() pn.range(2):map(f):eval() end, "cannot change a protected metatable")
  end)

  it("an entry less 0 has the sign that Lua gives it", function()
    local list = { 1, -0.0 }
    agrees(pn, { 1, 2 }, function(i) return 1 / (list[i] - 0) end)
  end)

  it("a message gives its strings their widths", function()
    local function f(i)
      if i > 0 then error(("[%5s|%-3s|%.1s|%4s]"):format("ab", i > 1 and "c" or true, "ef", i)) end
      return i
    end
    raises(function() pn.range(2, 2):map(f):eval() end, "[   ab|c  |e|   2]")
  end)

  it("scratch keeps what is never written, and leaves the outside alone", function()
    local state, work = { gain = 3, last = -1 }, { 7 }
    local y = pn.range(3):map(function(v)
      state.last = v * state.gain
      for k = 1, v do work[k] = k + state.last end
      return work[v]
    end)
    assert.same({ { 4, 8, 12 }, { gain = 3, last = -1 }, { 7 } }, { y:totable(), state, work })
  end)

  it("an f32 element rounds only the floats that it reaches", function()
    local n = 2e7
    local x = pn.mapped(pn.range(20000000), function(i) return i % 1000 end, { dtype = "f32" })
    local y = pn.tabulate(3, function(i)
      local steps = 0
      for _ = 2 ^ 24 - 1, 2 ^ 24 + i do steps = steps + 1 end
      return x[n - i + 1] + steps
    end)
    assert.same({ "f32", { 3, 1003, 1003 } }, { y:dtype(), y:totable() })
  end)

  it("draws depend on the seed, the index and their order alone", function()
    local function draws(shape, seed)
      return pn.tabulate(shape, function() return math.random(1 << 40), math.random(1 << 40) end, { seed = seed })
    end
    local flat = draws(12, 5)
    assert.same(flat:totable(), draws({ 3, 4 }, 5):totable { flat = true })
    assert.equal(48, #pn.cat { flat:field(1), flat:field(2), draws(12, 6):field(1), draws(12):field(1) }:unique())
  end)

  it("plain Lua draws what the kernel does, and keeps its own generator", function()
    local function f(i) return math.random(), math.random(6), math.random(-i, i), math.random(0), math.random(8) end
    local function twice(translate)
      pn.seed(3)
      pn.tabulate(2, math.abs, { translate = translate })
      local function draws(seed) return pn.tabulate(40, f, { translate = translate, seed = seed }):totable() end
      return { draws(), draws(), draws(9) }
    end
    math.randomseed(1)
    local own = math.random(0)
    math.randomseed(1)
    assert.same(twice(true), twice(false))
    assert.has_error(function() pn.tabulate(2, function() error(math.random()) end, { translate = false }) end)
    assert.equal(own, math.random(0))
  end)
end)

describe("captured data", function()
  local pn = require "perilune"

  it("of another length or with other names needs no new kernel", function()
    local before = pn.configure().jit
    finally(function() pn.configure { jit = before } end)
    pn.configure { jit = "always" }
    local bodies = { { name = "sun", at = vec(0.0, 1.0) }, { name = "io", at = vec(2.0, 1.0) } }
    local function total()
      return pn.tabulate(100, function(i)
        local sum = 0.0
        for _, b in ipairs(bodies) do
          if b.name ~= "sun" then sum = sum + b.at:dot(vec(i, 0)) end
        end
        return sum
      end):sum { device = "cpu" }
    end
    assert.equal(2 * 5050, total())
    for k = 3, 50 do bodies[k] = { name = "moon " .. k, at = vec(1.0, k + 0.0) } end
    assert.equal(0, pn.profile(function() assert.equal(50 * 5050, total()) end).compiles)
  end)

  it("that changes its form is translated again", function()
    local list = {}
    local function f(v)
      local sum = 0
      for k = -1, v do sum = sum + (list[k] and (list[k].n or 100) or 0) end
      return sum
    end
    local shared = { n = 5 }
    local changes = { [1] = { n = 1 }, [2] = { n = 0.5 }, [3] = {}, [-1] = shared, [0] = shared }
    assert.equal(0, pn.array { 30 }:map(f)[1])
    for _, key in ipairs { 1, 2, 3, -1, 0 } do
      list[key] = changes[key]
      assert.equal(f(30), pn.array { 30 }:map(f)[1])
    end
  end)

  it("loops nest 64 deep", function()
    local body = "local v = ... local s = 0 " .. ("while s < v do "):rep(64) .. "s = s + 0.5 " .. ("end "):rep(64)
    assert.equal(3, pn.array { 3 }:map(load(body .. "return s"))[1])
    body = "local s = ... " .. ("for _ = 1, 2 do "):rep(14) .. "s = s * 3 % 1001 " .. ("end "):rep(14)
    assert.equal(load(body .. "return s")(3), pn.array { 3 }:map(load(body .. "return s"))[1])
  end)
end)

describe("translate = false", function()
  local pn = require "perilune"

  it("calls the function for each element in order, and types the results alike", function()
    local seen = {}
    local y = pn.map(pn.array({ 1, 2 }, { dtype = "f32" }), pn.array { { 10, 20 } }, true, function(a, b, c)
      seen[#seen + 1] = ("%s %s %s"):format(a, b, c)
      return a > 1 and a / 4 or 0, b
    end, { translate = false })
    assert.same({ "1.0 10 true", "2.0 10 true", "1.0 20 true", "2.0 20 true" }, seen)
    assert.same({ { "f32", "i64" }, { 2, 2 }, { 0.5, 20 } }, { y:dtype(), y:shape(), y[4] })
  end)

  it("runs a loop, with its atomics", function()
    local counts, order = pn.zeros(2, { dtype = "i32" }), {}
    pn.foreach({ 2, 2 }, function(i, j)
      order[#order + 1] = pn.atomic_add(counts, i, j)
    end, { translate = false })
    assert.same({ { 3, 3 }, { 0, 0, 1, 1 } }, { counts:totable(), order })
  end)

  it("passes on the function's error", function()
    assert.error_matches(function()
      pn.tabulate(2, function() error "as it was" end, { translate = false })
    end, "as it was$")
  end)
end)
