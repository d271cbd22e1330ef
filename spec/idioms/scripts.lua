-- Functions in the styles of everyday scripts: puzzles, finance, text codes and simulations.
-- Each takes a whole number from 1 up.
local cases = {}

function cases.luhn(n)
  local card, sum = "4539148803436467", n
  for i = 1, #card do
    local digit = tonumber(card:sub(i, i))
    if (#card - i) % 2 == 1 then digit = digit * 2 end
    sum = sum + (digit > 9 and digit - 9 or digit)
  end
  return sum % 10
end

local ROMAN = { I = 1, V = 5, X = 10, L = 50, C = 100, D = 500, M = 1000 }
local YEARS = { "MCMXCIV", "MMXXIV", "XLII", "DCCCLXXXVIII" }
function cases.roman(n)
  local text, total = YEARS[n % #YEARS + 1], 0
  for i = 1, #text do
    local value, following = ROMAN[text:sub(i, i)], ROMAN[text:sub(i + 1, i + 1)] or 0
    total = total + (value < following and -value or value)
  end
  return total
end

local WORDS = { "kitten", "sitting", "flaw", "lawn", "intention", "execution" }
function cases.edit_distance(n)
  local a, b = WORDS[n % 6 + 1], WORDS[n // 6 % 6 + 1]
  local d = {}
  for i = 0, #a do d[i] = { [0] = i } end
  for j = 0, #b do d[0][j] = j end
  for i = 1, #a do
    for j = 1, #b do
      local cost = a:sub(i, i) == b:sub(j, j) and 0 or 1
      d[i][j] = math.min(d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + cost)
    end
  end
  return d[#a][#b]
end

function cases.vowels(n)
  local count = 0
  for _ in WORDS[n % 6 + 1]:gmatch "[aeiou]" do count = count + 1 end
  return count
end

function cases.parse_readings(n)
  local sum = 0
  for field in ("12.5, 7, -3.25, 40"):gmatch "[^,%s]+" do sum = sum + tonumber(field) * n end
  return sum
end

local towns = { a = {}, b = {}, c = {}, d = {}, e = {} }
for _, road in ipairs { { "a", "b", 7 }, { "a", "c", 9 }, { "b", "d", 15 }, { "c", "d", 11 }, { "d", "e", 6 } } do
  towns[road[1]][road[2]], towns[road[2]][road[1]] = road[3], road[3]
end
function cases.named_graph(n)
  local distance, done = { a = 0 }, {}
  while true do
    local best
    for name, d in pairs(distance) do
      if not done[name] and (not best or d < distance[best]) then best = name end
    end
    if not best then return distance.e end
    done[best] = true
    for name, length in pairs(towns[best]) do
      local d = distance[best] + length * n
      if d < (distance[name] or math.huge) then distance[name] = d end
    end
  end
end

local BRACKETS = { { upto = 11000, rate = 0.1 }, { upto = 44725, rate = 0.12 }, { upto = math.huge, rate = 0.22 } }
function cases.tax(n)
  local income, owed, floor = n * 2500, 0, 0
  for _, bracket in ipairs(BRACKETS) do
    owed = owed + math.max(0, math.min(income, bracket.upto) - floor) * bracket.rate
    floor = bracket.upto
  end
  return math.floor(owed * 100 + 0.5) / 100
end

function cases.rate_of_return(n)
  local flows = { -1000, 300 + n, 400, 500 }
  local function value(rate)
    local sum = 0
    for year, flow in ipairs(flows) do sum = sum + flow / (1 + rate) ^ (year - 1) end
    return sum
  end
  local a, b = 0, 0.1
  repeat a, b = b, b - value(b) * (b - a) / (value(b) - value(a)) until math.abs(a - b) < 1e-9
  return b
end

function cases.option_tree(n)
  local settings = { spot = 100, strike = 90 + n }
  for name, default in pairs { rate = 0.05, volatility = 0.2, steps = 30, strike = 100 } do
    if settings[name] == nil then settings[name] = default end
  end
  local dt = 1 / settings.steps
  local up = math.exp(settings.volatility * math.sqrt(dt))
  local p, values = (math.exp(settings.rate * dt) - 1 / up) / (up - 1 / up), {}
  for i = 0, settings.steps do
    values[i] = math.max(settings.strike - settings.spot * up ^ (2 * i - settings.steps), 0)
  end
  for step = settings.steps - 1, 0, -1 do
    for i = 0, step do values[i] = (p * values[i + 1] + (1 - p) * values[i]) * math.exp(-settings.rate * dt) end
  end
  return values[0]
end

local MONTHS = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
function cases.day_of_year(n)
  local year, month, day = ("2024-03-17"):match "(%d+)-(%d+)-(%d+)"
  local days = day + n
  for m = 1, month - 1 do days = days + MONTHS[m] + (m == 2 and year % 4 == 0 and 1 or 0) end
  return days
end

local function memoize(f)
  local cache = {}
  return function(x)
    if cache[x] == nil then cache[x] = f(x) end
    return cache[x]
  end
end
function cases.memoized(n)
  local fib
  fib = memoize(function(k) return k < 2 and k or fib(k - 1) + fib(k - 2) end)
  return fib(n)
end

function cases.memo_by_index(n)
  local stairs = setmetatable({ [0] = 1, 1, 2 }, { __index = function(t, k)
    t[k] = t[k - 1] + t[k - 2] + t[k - 3]
    return t[k]
  end })
  return stairs[n]
end

local function map(list, f)
  local result = {}
  for i, v in ipairs(list) do result[i] = f(v, i) end
  return result
end
local function filter(list, keep)
  local result = {}
  for _, v in ipairs(list) do
    if keep(v) then table.insert(result, v) end
  end
  return result
end
local function reduce(list, f, total)
  for _, v in ipairs(list) do total = total and f(total, v) or v end
  return total
end
local function range(n)
  local list = {}
  for i = 1, n do list[i] = i end
  return list
end
local function compose(...)
  local steps = { ... }
  return function(x) return reduce(steps, function(v, step) return step(v) end, x) end
end
function cases.pipeline(n)
  return compose(range, function(l) return filter(l, function(v) return v % 2 == 1 end) end,
    function(l) return map(l, function(v, i) return v * i end) end,
    function(l) return reduce(l, math.max) end)(n)
end

local function quicksort(list)
  if #list <= 1 then return list end
  local pivot, rest = list[1], { table.unpack(list, 2) }
  local sorted = quicksort(filter(rest, function(v) return v < pivot end))
  sorted[#sorted + 1] = pivot
  for _, v in ipairs(quicksort(filter(rest, function(v) return v >= pivot end))) do sorted[#sorted + 1] = v end
  return sorted
end
function cases.median(n) return quicksort(map(range(41), function(v) return v * n % 43 end))[21] end

local function deep_copy(v)
  if type(v) ~= "table" then return v end
  local copy = {}
  for key, item in pairs(v) do copy[key] = deep_copy(item) end
  return setmetatable(copy, getmetatable(v))
end
local HERO = { health = 100, stats = { attack = 7, armour = 3 }, potions = { 20, 35 } }
function cases.duel(n)
  local hero, rounds = deep_copy(HERO), 0
  while hero.health > 0 do
    hero.health, rounds = hero.health - (n + 4 - hero.stats.armour), rounds + 1
    if hero.health < 30 and #hero.potions > 0 then hero.health = hero.health + table.remove(hero.potions) end
  end
  return rounds
end

local function flatten(list, into)
  for _, v in ipairs(list) do
    if type(v) == "table" then flatten(v, into) else into[#into + 1] = v end
  end
  return into
end
function cases.flattened(n) return flatten({ 1, { n, { 3, { n * n } } }, { 5 } }, {})[n % 5 + 1] end

local OPERATIONS = {
  ["+"] = function(a, b) return a + b end, ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end, ["/"] = function(a, b) return a / b end,
}
local FORMULA = { "/", { "+", { "*", "x", "x" }, 3 }, { "-", "x", 0.5 } }
local function evaluate(term, variables)
  if type(term) == "number" then return term end
  if type(term) == "string" then return variables[term] end
  return OPERATIONS[term[1]](evaluate(term[2], variables), evaluate(term[3], variables))
end
function cases.formula(n) return evaluate(FORMULA, { x = n }) end

local PROGRAM = { "x", 2, "*", 7, "+", "x", "/" }
function cases.stack_machine(n)
  local stack = {}
  for _, token in ipairs(PROGRAM) do
    if OPERATIONS[token] then
      local b, a = table.remove(stack), table.remove(stack)
      table.insert(stack, OPERATIONS[token](a, b))
    else
      table.insert(stack, token == "x" and n or token)
    end
  end
  return stack[1]
end

local LIGHTS = {
  red = { next = "green", wait = 5 }, green = { next = "amber", wait = 4 }, amber = { next = "red", wait = 1 },
}
function cases.traffic_light(n)
  local state, waited, passed = "red", 0, 0
  for _ = 1, n * 3 do
    waited = waited + 1
    if state == "green" then passed = passed + 1 end
    if waited >= LIGHTS[state].wait then state, waited = LIGHTS[state].next, 0 end
  end
  return passed
end

local LINES = {
  { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 }, { 1, 4, 7 }, { 2, 5, 8 }, { 3, 6, 9 }, { 1, 5, 9 }, { 3, 5, 7 },
}
local function minimax(board, player)
  for _, line in ipairs(LINES) do
    local a, b, c = table.unpack(line)
    if board[a] ~= " " and board[a] == board[b] and board[b] == board[c] then return board[a] == "X" and 1 or -1 end
  end
  local best
  for i = 1, 9 do
    if board[i] == " " then
      board[i] = player
      local score = minimax(board, player == "X" and "O" or "X")
      board[i] = " "
      best = best and (player == "X" and math.max or math.min)(best, score) or score
    end
  end
  return best or 0
end
function cases.noughts_and_crosses(n)
  local board = { "X", " ", " ", " ", "O", " ", " ", "X", "O" }
  board[({ 2, 3, 4, 6, 7 })[n % 5 + 1]] = "X"
  return minimax(board, "O")
end

local function permutations(list, k, visit)
  if k > #list then return visit(list) end
  for i = k, #list do
    list[k], list[i] = list[i], list[k]
    permutations(list, k + 1, visit)
    list[k], list[i] = list[i], list[k]
  end
end
function cases.shortest_tour(n)
  local best = math.huge
  permutations({ 1, 2, 3, 4, 5 }, 2, function(tour)
    local length = 0
    for i, town in ipairs(tour) do
      length = length + math.abs(math.sin(town * n) - math.sin(tour[i % #tour + 1] * n))
    end
    best = math.min(best, length)
  end)
  return best
end

function cases.disjoint_sets(n)
  local parent = setmetatable({}, { __index = function(_, k) return k end })
  local function find(k)
    if parent[k] ~= k then parent[k] = find(parent[k]) end
    return parent[k]
  end
  for i = 1, 30 do parent[find(i)] = find(i * n % 30 + 1) end
  local roots = 0
  for i = 1, 30 do roots = roots + (find(i) == i and 1 or 0) end
  return roots
end

local function insert(node, key)
  if not node then return { key = key } end
  local side = key < node.key and "left" or "right"
  node[side] = insert(node[side], key)
  return node
end
local function height(node) return node and 1 + math.max(height(node.left), height(node.right)) or 0 end
function cases.search_tree(n)
  local root
  for i = 1, 40 do root = insert(root, i * i * n % 101) end
  return height(root)
end

function cases.factorial_digits(n)
  local digits = { 1 }
  for factor = 2, n do
    local carry = 0
    for i, digit in ipairs(digits) do
      local product = digit * factor + carry
      digits[i], carry = product % 10, math.floor(product / 10)
    end
    while carry > 0 do digits[#digits + 1], carry = carry % 10, math.floor(carry / 10) end
  end
  return reduce(digits, function(a, b) return a + b end)
end

local function gcd(a, b) return b == 0 and math.abs(a) or gcd(b, a % b) end
local Fraction = {}
local function fraction(p, q) return setmetatable({ p = p // gcd(p, q), q = q // gcd(p, q) }, Fraction) end
function Fraction.__add(a, b)
  if type(a) == "number" then a = fraction(a, 1) end
  return fraction(a.p * b.q + b.p * a.q, a.q * b.q)
end
function Fraction.__lt(a, b) return a.p * b.q < b.p * a.q end
function cases.harmonic(n)
  local sum = 0
  for k = 1, math.min(n, 20) do sum = sum + fraction(1, k) end
  return sum < fraction(3, 1) and sum.p or sum.q
end

local CRC = {}
for i = 0, 255 do
  local c = i
  for _ = 1, 8 do c = c & 1 == 1 and 0xEDB88320 ~ c >> 1 or c >> 1 end
  CRC[i] = c
end
function cases.checksum(n)
  local crc = 0xFFFFFFFF
  for _, byte in ipairs { WORDS[n % 6 + 1]:byte(1, -1) } do crc = CRC[(crc ~ byte) & 0xFF] ~ crc >> 8 end
  return crc ~ 0xFFFFFFFF
end

local UNITS = { km = 1000, m = 1, mi = 1609.344, ft = 0.3048 }
local function convert(amount, from, to)
  assert(type(amount) == "number", "amount must be a number, got " .. type(amount))
  local scale = UNITS[from:lower()] or error(("unknown unit %q"):format(from))
  return amount * scale / UNITS[to]
end
function cases.units(n) return convert(n, n % 2 == 0 and "KM" or "Mi", "ft") end

local easing = { linear = function(t) return t end }
for power, name in ipairs { [1] = "quad", [2] = "cubic", [3] = "quart" } do
  easing["in_" .. name] = function(t) return t ^ (power + 1) end
  easing["out_" .. name] = function(t) return 1 - (1 - t) ^ (power + 1) end
end
local FRAMES = { { 0, 0 }, { 10, 5, "in_quad" }, { 20, 2, "out_cubic" }, { 31, 9 } }
function cases.keyframes(n)
  for i = 2, #FRAMES do
    local t0, v0 = table.unpack(FRAMES[i - 1])
    local t1, v1, curve = table.unpack(FRAMES[i])
    if n <= t1 then return v0 + (v1 - v0) * easing[curve or "linear"]((n - t0) / (t1 - t0)) end
  end
  return 0
end

local function stats(...)
  local count, sum = select("#", ...), 0
  for i = 1, count do sum = sum + select(i, ...) end
  return sum / count, math.max(...) - math.min(...)
end
function cases.varargs(n)
  local mean, spread = stats(table.unpack(range(n)))
  return mean + spread
end

local function sorted_pairs(t)
  local keys, i = {}, 0
  for key in pairs(t) do keys[#keys + 1] = key end
  table.sort(keys)
  return function()
    i = i + 1
    return keys[i], t[keys[i]]
  end
end
function cases.by_name(n)
  local total = 0
  for _, price in sorted_pairs { pear = 3, apple = n, fig = 8 } do total = total * 2 + price end
  return total
end

function cases.life(n)
  local cells = { [0] = { [1] = true }, [1] = { [2] = true }, [2] = { [0] = true, true, true } }
  for _ = 1, n % 8 do
    local counts, born = {}, {}
    for y, row in pairs(cells) do
      for x in pairs(row) do
        for dy = -1, 1 do
          counts[y + dy] = counts[y + dy] or {}
          for dx = -1, 1 do counts[y + dy][x + dx] = (counts[y + dy][x + dx] or 0) + 1 end
        end
      end
    end
    for y, row in pairs(counts) do
      for x, count in pairs(row) do
        if count == 3 or count == 4 and cells[y] and cells[y][x] then
          born[y] = born[y] or {}
          born[y][x] = true
        end
      end
    end
    cells = born
  end
  local sum = 0
  for y, row in pairs(cells) do
    for x in pairs(row) do sum = sum + 10 * y + x end
  end
  return sum
end

function cases.event_queue(n)
  local events, clock, served = {}, 0, 0
  local function schedule(delay, action)
    table.insert(events, { time = clock + delay, action = action })
    table.sort(events, function(a, b) return a.time > b.time end)
  end
  local function arrive()
    schedule(1.37, function() served = served + 1 end)
    schedule(0.9 + n / 41, arrive)
  end
  schedule(0, arrive)
  while clock < 20 do
    local event = table.remove(events)
    clock = event.time
    event.action()
  end
  return served
end

local function checked_root(x)
  if x < 0 then return nil, "negative: " .. x end
  return math.sqrt(x)
end
function cases.soft_failure(n)
  local sum = 0
  for k = -2, n do
    local root, problem = checked_root(k)
    if not problem then sum = sum + root end
  end
  return sum
end

return cases
