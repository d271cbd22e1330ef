-- Captured data of any size inside functions and programs: linked tables, closures, and text.
local each = require "spec.support.each"
local agree = require "spec.support.agree"
local agrees, spell = agree.agrees, agree.spell

local function tree(low, high)
  if low > high then return nil end
  local middle = (low + high) // 2
  return { key = middle, left = tree(low, middle - 1), right = tree(middle + 1, high) }
end

local function list_of(count, make)
  local list = {}
  for k = 1, count do list[k] = make(k) end
  return list
end

local Branch, Leaf = {}, {}
Branch.__index, Leaf.__index = Branch, Leaf
function Branch:find(x) return x < self.split and self.low:find(x) or self.high:find(x) end
function Leaf:find(x) return self.weight * x end

local function hierarchy(low, high)
  if low == high then return setmetatable({ weight = low }, Leaf) end
  local middle = (low + high) // 2
  return setmetatable({ split = middle + 1, low = hierarchy(low, middle), high = hierarchy(middle + 1, high) }, Branch)
end

local root, boxes, chain = tree(1, 5000), hierarchy(1, 2000), nil
for k = 1, 300 do chain = { value = k, rest = chain } end

local function sum(node, n) return node and node.key % n + sum(node.left, n) + sum(node.right, n) or 0 end

local function account(balance)
  local self = { rate = balance % 3 }
  function self.after(years) return balance + self.rate * years end
  return self
end

-- Terms of a sum, nested 40 deep.
local function plus(a, b) return function(x) return a(x) + b(x) end end
local function scaled(k) return function(x) return k * x end end
local terms = { scaled(1) }
for k = 2, 40 do terms[k] = plus(terms[k - 1], scaled(k)) end

local multiples, accounts, phase = list_of(300, scaled), list_of(300, account), 0
local waves = list_of(200, function(k) return function(x) return math.abs(x * k - phase) end end)
local chosen, weights, word = multiples[40], { 3, 1, 4, 1, 5 }, "abracadabra"
local grid = list_of(21, function() return {} end)
grid[0] = {}

local FUNCTIONS = {
  ["a loop goes down a tree"] = function(n)
    local node, depth = root, 0
    while node and node.key ~= n * 7 do node, depth = n * 7 < node.key and node.left or node.right, depth + 1 end
    return depth, node == root.left
  end,
  ["an unrolled loop goes down a tree"] = function(n)
    local node = root
    for bit = 0, 10 do node = n >> bit & 1 == 0 and node.left or node.right end
    return node.key
  end,
  ["a stack goes through a tree"] = function(n)
    local stack, total = { root }, 0
    while #stack > 0 do
      local node = table.remove(stack)
      total = total + node.key % n
      stack[#stack + 1] = node.left
      stack[#stack + 1] = node.right
    end
    return total
  end,
  ["recursion goes through a tree"] = function(n) return sum(root, n) end,
  ["methods go down a hierarchy"] = function(n) return boxes:find(n * 50) end,
  ["a loop follows a linked list"] = function(n)
    local total, link = 0, chain
    while link do total, link = total + link.value % n, link.rest end
    return total
  end,
  ["a list holds hundreds of closures"] = function(n) return multiples[n * 5](n), multiples[n * 5] == chosen end,
  ["objects hold their own closures"] = function(n) return accounts[n * 5].after(n) end,
  ["closures call each other"] = function(n) return terms[n](3) end,
  ["closures see a variable that is assigned"] = function(n)
    phase = n * 100
    return waves[n * 5](n)
  end,
  ["rows of a captured table are scratch"] = function(n)
    local last = n % 20 + 1
    for j = 0, last do grid[0][j] = 1 end
    for i = 1, last do
      grid[i][0] = 1
      for j = 1, last do grid[i][j] = grid[i - 1][j] + grid[i][j - 1] end
    end
    return grid[last][last], grid[1][1]
  end,
  ["a result has the length of a captured list"] = function(n)
    local scaled_weights, appended, long = {}, {}, {}
    for k = 1, #weights do scaled_weights[k] = weights[k] * n end
    for _, w in ipairs(weights) do table.insert(appended, w + n) end
    for k = 1, 20 do long[k] = k % n end
    return scaled_weights, appended, long
  end,
  ["long lists are unpacked"] = function(n)
    local list = list_of(n * 10, function(k) return k * 37 % 101 end)
    local copy, proxy = { 0, table.unpack(list, 2) }, setmetatable({}, {
      __index = list, __len = function() return n % 30 end })
    return math.max(table.unpack(list)), math.min(table.unpack(copy, 2)), #copy, copy[#copy],
      select("#", table.unpack(proxy)), select("#", table.unpack({ 1 }, 1, n % 30))
  end,
  ["constant strings are taken apart"] = function(n)
    local colour = (n > 5 and "#3A7BD5" or "#0a0b0c"):lower():gsub("#", "")
    return tonumber(colour:sub(1, 2), 16), tonumber(("v=%d"):format(12):match "%d+"), word:find "cad",
      word:find "z" or 0, #word:sub(weights[1]):rep(2), tonumber(n), tonumber "1e1"
  end,
  ["one character may be taken anywhere"] = function(n)
    local count, digits = 0, "90210"
    for k = -13, n do count = count + (word:sub(k + 1, k + 1) == "a" and 1 or 0) end
    return count, tonumber(digits:sub(n, n)) or -1
  end,
}

local INPUTS = { 1, 2, 8, 19, 40 }

each(function(pn, setting)
  for name, f in pairs(FUNCTIONS) do
    if setting.jit == "never" or name:find "^methods" or name:find "^objects" or name:find "^rows" then
      it(name, function() agrees(pn, INPUTS, f) end)
    end
  end

  if setting.jit == "always" then
    it("a program does all of that too", function()
      for _, f in pairs(FUNCTIONS) do
        local program = pn.compile(f)
        for _, n in ipairs(INPUTS) do assert.same(spell { f(n) }, spell { program(n) }) end
      end
    end)

    it("a program gives back the closure that it was given", function()
      assert.equal(multiples[200], pn.compile(function(n) return multiples[n] end)(200))
    end)

    it("a tree of another size, and more closures, need no new kernel", function()
      local top, list = tree(1, 100), list_of(20, scaled)
      local function total() return pn.tabulate(9, function(n) return sum(top, n) + list[#list](n) end):sum() end
      local small = total()
      top, list = tree(1, 777), list_of(500, scaled)
      assert.equal(0, pn.profile(function() assert.is_true(total() > small) end).compiles)
    end)
  end

  if setting.jit == "never" then
    it("a result follows the captured length from call to call", function()
      local count
      local function powers(n)
        local list = {}
        for k = 1, count do list[k] = n << k end
        return list
      end
      for _, each_count in ipairs { 3, 40, 2 } do
        count = each_count
        agrees(pn, INPUTS, powers)
      end
    end)

    it("a list of integers and floats keeps each as it is", function()
      local list = { 0, 0.5, -3, -0.0, 7 }
      local function f(n)
        local a, b = list[n % #list + 1], list[(n + 2) % #list + 1]
        local near, far = a - 9, a + a - b
        return math.type(a - b) == "integer", 1 / (a * b), 1 / (a - b), 1 / -a, math.tointeger(a + 1) or 0,
          near * near + 0.5, far * far + 0.5
      end
      for _, last in ipairs { 7, -1 << 31, 1 << 31, math.maxinteger - 1, 2 } do
        list[5] = last
        agrees(pn, { 0, 1, 2, 3, 4 }, f)
      end
    end)

    it("the nodes of a tree may hold scratch", function()
      local top = tree(1, 200)
      local function mark(node, n)
        if not node then return end
        node.mark = node.key * n
        mark(node.left, n)
        mark(node.right, n)
      end
      agrees(pn, INPUTS, function(n)
        mark(top, n)
        return top.mark + top.left.right.mark
      end)
    end)

    it("scratch rows are left as they were", function()
      local rows = { { 7 }, { 8 } }
      local y = pn.range(2):map(function(n)
        for j = 1, #rows[n] do rows[n][j] = n * 100 end
        return rows[n][1]
      end)
      assert.same({ { 100, 200 }, { { 7 }, { 8 } } }, { y:totable(), rows })
    end)

    it("frexp and ldexp agree to the bit, where Lua has them", function()
      local frexp, ldexp = rawget(math, "frexp"), rawget(math, "ldexp")
      if not frexp then return pending "this Lua has neither" end
      agrees(pn, { 0.0, -0.0, 1.0, -3.7, 5e-324, 3e-310, 1.7e308, 1 / 0 }, function(x)
        local fraction, exponent = frexp(x)
        return fraction, exponent, ldexp(x, 3), ldexp(x, -1073), ldexp(x, 2000), ldexp(x, -5000)
      end)
    end)

    it("the largest capacity holds a list of objects", function()
      local function f(n)
        local points = list_of(n, function(k) return { x = k } end)
        return points[n].x
      end
      assert.equal(2000, pn.array { 2000 }:map(f, { capacity = 1 << 18 })[1])
    end)
  end
end)
