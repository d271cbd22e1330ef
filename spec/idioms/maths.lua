-- Functions in the styles of Lua libraries for mathematics. Each takes a whole number from 1 up.
local cases = {}

-- Root finders that take functions and options, and fail with nil and a message.
do
  local defaults = {tolerance = 1e-12, iterations = 60}
  local function bisect(f, a, b, options)
    options = setmetatable(options or {}, {__index = defaults})
    local fa, fb = f(a), f(b)
    if fa * fb > 0 then return nil, "the root is not bracketed" end
    for _ = 1, options.iterations do
      local middle = (a + b) / 2
      local fm = f(middle)
      if fm == 0 or b - a < options.tolerance then return middle end
      if (fm < 0) == (fa < 0) then a, fa = middle, fm else b = middle end
    end
    return nil, string.format("no convergence after %d iterations", options.iterations)
  end
  local function derivative(f, h)
    h = h or 1e-6
    return function(x) return (f(x + h) - f(x - h)) / (2 * h) end
  end
  local function newton(f, x, df)
    df = df or derivative(f)
    repeat
      local step = f(x) / df(x)
      x = x - step
    until math.abs(step) < 1e-10
    return x
  end

  function cases.roots(n)
    local calls = 0
    local function f(x)
      calls = calls + 1
      return x * x * x - x - n
    end
    local root, why = bisect(f, 0, 2.5, {tolerance = 1e-9})
    if why then root = newton(f, n) end
    return root + calls
  end
end

-- Adaptive Simpson quadrature, nested for a double integral.
do
  local function integrate(f, a, b, eps)
    local function simpson(l, r, fl, fr)
      local m = (l + r) / 2
      local fm = f(m)
      return m, fm, (r - l) / 6 * (fl + 4 * fm + fr)
    end
    local function refine(l, r, fl, fr, m, fm, whole, tolerance, depth)
      local lm, flm, left = simpson(l, m, fl, fm)
      local rm, frm, right = simpson(m, r, fm, fr)
      local delta = left + right - whole
      if depth <= 0 or math.abs(delta) <= 15 * tolerance then return left + right + delta / 15 end
      return refine(l, m, fl, fm, lm, flm, left, tolerance / 2, depth - 1)
        + refine(m, r, fm, fr, rm, frm, right, tolerance / 2, depth - 1)
    end
    local fa, fb = f(a), f(b)
    local m, fm, whole = simpson(a, b, fa, fb)
    return refine(a, b, fa, fb, m, fm, whole, eps or 1e-4, 12)
  end

  function cases.quadrature(n)
    return integrate(function(x)
      return integrate(function(y) return 1 / (1 + x * x + y * y) end, 0, x)
    end, 0, n / 8)
  end
end

-- Runge-Kutta steps on a state of any length, with a functional helper or two.
do
  local function map(t, f, ...)
    local result = {}
    for k, v in ipairs(t) do result[k] = f(v, k, ...) end
    return result
  end
  local function shifted(y, dy, h) return map(y, function(v, i) return v + h * dy[i] end) end
  local function rk4(f, t, y, h)
    local k1 = f(t, y)
    local k2 = f(t + h / 2, shifted(y, k1, h / 2))
    local k3 = f(t + h / 2, shifted(y, k2, h / 2))
    local k4 = f(t + h, shifted(y, k3, h))
    return map(y, function(v, i) return v + h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) end)
  end
  local function lorenz(sigma, rho, beta)
    return function(_, state)
      local x, y, z = table.unpack(state)
      return {sigma * (y - x), x * (rho - z) - y, x * y - beta * z}
    end
  end

  function cases.ode(n)
    local f, y = lorenz(10, n, 8 / 3), {1, 1, 1}
    for t = 0, 2, 0.01 do y = rk4(f, t, y, 0.01) end
    return y[3]
  end
end

-- Polynomials with operators, called like functions; Chebyshev's by their recurrence.
do
  local Poly = {}
  Poly.__index = Poly
  local function poly(...) return setmetatable({...}, Poly) end
  local function coerce(p) return getmetatable(p) == Poly and p or poly(p) end
  function Poly.__add(a, b)
    a, b = coerce(a), coerce(b)
    local c = poly()
    for i = 1, math.max(#a, #b) do c[i] = (a[i] or 0) + (b[i] or 0) end
    return c
  end
  function Poly.__mul(a, b)
    a, b = coerce(a), coerce(b)
    local c = poly()
    for i, u in ipairs(a) do
      for j, v in ipairs(b) do c[i + j - 1] = (c[i + j - 1] or 0) + u * v end
    end
    return c
  end
  function Poly.__sub(a, b) return a + -1 * b end
  function Poly:__call(x)
    local y = 0
    for i = #self, 1, -1 do y = y * x + self[i] end
    return y
  end
  function Poly:derivative()
    local d = poly(table.unpack(self))
    table.remove(d, 1)
    for i = 1, #d do d[i] = d[i] * i end
    return d
  end
  local X = poly(0, 1)

  function cases.polynomials(n)
    local previous, current = poly(1), X
    for _ = 2, n % 9 + 1 do previous, current = current, 2 * X * current - previous end
    return current(0.3) + current:derivative()(2)
  end
end

-- Big numbers as lists of digits in base 10^7.
do
  local BASE <const> = 10000000
  local big = {}
  big.__index = big
  function big.new(value)
    local self = setmetatable({sign = value < 0 and "-" or "+", digits = {}}, big)
    value = math.abs(value)
    repeat
      table.insert(self.digits, value % BASE)
      value = value // BASE
    until value == 0
    return self
  end
  function big.__mul(a, b)
    if math.type(b) == "integer" then b = big.new(b) end
    local c = big.new(0)
    c.sign = a.sign == b.sign and "+" or "-"
    for i = 1, #a.digits + #b.digits do c.digits[i] = 0 end
    for i = 1, #a.digits do
      local carry = 0
      for j = 1, #b.digits do
        local t = c.digits[i + j - 1] + a.digits[i] * b.digits[j] + carry
        c.digits[i + j - 1], carry = t % BASE, t // BASE
      end
      c.digits[i + #b.digits] = carry
    end
    while #c.digits > 1 and c.digits[#c.digits] == 0 do c.digits[#c.digits] = nil end
    return c
  end
  function big:digit_sum()
    local sum = 0
    for _, limb in ipairs(self.digits) do
      while limb > 0 do sum, limb = sum + limb % 10, limb // 10 end
    end
    return self.sign == "-" and -sum or sum
  end

  function cases.bignum(n)
    local product = big.new(1)
    for k = 2, 3 * n do product = product * -k end
    return product:digit_sum()
  end
end

-- Hashes: a table-driven CRC-32 and FNV-1a, over a key's text and then a number's bytes.
do
  local crc_table = {}
  for i = 0, 255 do
    local c = i
    for _ = 1, 8 do c = c & 1 == 1 and 0xEDB88320 ~ (c >> 1) or c >> 1 end
    crc_table[i] = c
  end
  local function crc32(bytes)
    local crc = 0xFFFFFFFF
    for i = 1, #bytes do crc = crc_table[(crc ~ bytes[i]) & 0xFF] ~ (crc >> 8) end
    return ~crc & 0xFFFFFFFF
  end
  local function fnv1a(text, hash)
    hash = hash or 0xcbf29ce484222325
    for i = 1, #text do hash = (hash ~ text:byte(i)) * 0x100000001b3 end
    return hash
  end

  function cases.hashes(n)
    local hash, bytes = fnv1a("player", fnv1a "level") + n, {}
    for shift = 0, 56, 8 do bytes[#bytes + 1] = hash >> shift & 0xFF end
    return crc32(bytes)
  end
end

-- Random generators: xoshiro seeded by splitmix, normal deviates with a spare, and a shuffle.
do
  local function rotl(x, k) return (x << k) | (x >> (64 - k)) end
  local function splitmix(state)
    return function()
      state = state + 0x9e3779b97f4a7c15
      local z = (state ~ (state >> 30)) * 0xbf58476d1ce4e5b9
      z = (z ~ (z >> 27)) * 0x94d049bb133111eb
      return z ~ (z >> 31)
    end
  end
  local Random = {}
  function Random:new(seed)
    local draw = splitmix(seed)
    self.__index = self
    return setmetatable({s = {draw(), draw(), draw(), draw()}}, self)
  end
  function Random:bits()
    local s = self.s
    local result, t = rotl(s[2] * 5, 7) * 9, s[2] << 17
    s[3], s[4] = s[3] ~ s[1], s[4] ~ s[2]
    s[2], s[1] = s[2] ~ s[3], s[1] ~ s[4]
    s[3], s[4] = s[3] ~ t, rotl(s[4], 45)
    return result
  end
  function Random:random(low, high)
    local u = (self:bits() >> 11) * 2.0 ^ -53
    if not low then return u end
    if not high then low, high = 1, low end
    return low + math.floor(u * (high - low + 1))
  end
  function Random:normal()
    if self.spare then
      local z = self.spare
      self.spare = nil
      return z
    end
    local u, v, s
    repeat
      u, v = 2 * self:random() - 1, 2 * self:random() - 1
      s = u * u + v * v
    until s < 1 and s ~= 0
    s = math.sqrt(-2 * math.log(s) / s)
    self.spare = v * s
    return u * s
  end

  function cases.generators(n)
    local rng, deck = Random:new(n), {}
    for i = 1, 10 do deck[i] = i end
    for i = #deck, 2, -1 do
      local j = rng:random(i)
      deck[i], deck[j] = deck[j], deck[i]
    end
    local sum = 0
    for i = 1, 5 do sum = sum + deck[i] * rng:normal() end
    return sum
  end
end

-- Statistics of a table: mean, deviation, median, and the mode by counting.
do
  local stats = {}
  function stats.mean(t)
    local sum, count = 0, 0
    for _, v in pairs(t) do
      if type(v) == "number" then sum, count = sum + v, count + 1 end
    end
    return sum / count
  end
  function stats.deviation(t)
    local m, sum = stats.mean(t), 0
    for _, v in pairs(t) do sum = sum + (v - m) ^ 2 end
    return math.sqrt(sum / (#t - 1))
  end
  function stats.median(t)
    local sorted = table.move(t, 1, #t, 1, {})
    table.sort(sorted)
    if math.fmod(#sorted, 2) == 0 then return (sorted[#sorted / 2] + sorted[#sorted / 2 + 1]) / 2 end
    return sorted[math.ceil(#sorted / 2)]
  end
  function stats.mode(t)
    local counts, best, most = {}, nil, -math.huge
    for _, v in ipairs(t) do counts[v] = (counts[v] or 0) + 1 end
    for v, count in pairs(counts) do
      if count > most or count == most and v < best then best, most = v, count end
    end
    return best
  end

  function cases.statistics(n)
    local data = {}
    for i = 1, 5 + n % 6 do data[i] = (i * i + n) % 7 - 2 end
    return stats.mean(data) + stats.deviation(data) + 10 * stats.median(data) + 100 * stats.mode(data)
  end
end

-- Matrices as lists of rows: elimination with pivoting, for a least-squares parabola.
do
  local matrix = {}
  matrix.__index = matrix
  setmetatable(matrix, {__call = function(_, rows, columns, value)
    local m = {}
    for i = 1, rows do
      m[i] = {}
      for j = 1, columns do m[i][j] = type(value) == "function" and value(i, j) or value or 0 end
    end
    return setmetatable(m, matrix)
  end})
  function matrix:size() return #self, #self[1] end
  function matrix:transpose()
    local rows, columns = self:size()
    return matrix(columns, rows, function(i, j) return self[j][i] end)
  end
  function matrix.__mul(a, b)
    assert(#a[1] == #b, "matrix sizes do not agree")
    return matrix(#a, select(2, b:size()), function(i, j)
      local sum = 0
      for k = 1, #b do sum = sum + a[i][k] * b[k][j] end
      return sum
    end)
  end
  function matrix.solve(a, b)
    local n = #a
    for k = 1, n do
      local pivot = k
      for i = k + 1, n do
        if math.abs(a[i][k]) > math.abs(a[pivot][k]) then pivot = i end
      end
      if a[pivot][k] == 0 then error(("singular at column %d"):format(k), 2) end
      a[k], a[pivot], b[k], b[pivot] = a[pivot], a[k], b[pivot], b[k]
      for i = 1, n do
        if i == k then goto continue end
        local factor = a[i][k] / a[k][k]
        for j = k, n do a[i][j] = a[i][j] - factor * a[k][j] end
        b[i][1] = b[i][1] - factor * b[k][1]
        ::continue::
      end
    end
    return matrix(n, 1, function(i) return b[i][1] / a[i][i] end)
  end

  function cases.matrices(n)
    local count = 5 + n % 3
    local a = matrix(count, 3, function(i, j) return i ^ (j - 1) end)
    local y = matrix(count, 1, function(i) return math.sqrt(i + n) end)
    local at = a:transpose()
    return (at * a):solve(at * y)[2][1]
  end
end

-- Fractions in lowest terms, and Bernoulli's numbers with a memo.
do
  local function gcd(a, b) return b == 0 and math.abs(a) or gcd(b, a % b) end
  local Fraction = {}
  local function fraction(p, q)
    q = q or 1
    assert(q ~= 0, "division by zero")
    local g = gcd(p, q) * (q < 0 and -1 or 1)
    return setmetatable({p = p // g, q = q // g}, Fraction)
  end
  Fraction.__add = function(a, b) return fraction(a.p * b.q + b.p * a.q, a.q * b.q) end
  Fraction.__mul = function(a, b) return fraction(a.p * b.p, a.q * b.q) end
  Fraction.__lt = function(a, b) return a.p * b.q < b.p * a.q end
  Fraction.__index = function(self, key)
    if key == "value" then return self.p / self.q end
  end
  local function memoize(f)
    local cache = {}
    return function(k)
      if cache[k] == nil then cache[k] = f(k) end
      return cache[k]
    end
  end
  local function choose(m, k)
    if k == 0 then return 1 end
    return choose(m - 1, k - 1) * m // k
  end

  function cases.fractions(n)
    local bernoulli
    bernoulli = memoize(function(m)
      if m == 0 then return fraction(1) end
      local sum = fraction(0)
      for k = 0, m - 1 do sum = sum + fraction(choose(m + 1, k)) * bernoulli(k) end
      return sum * fraction(-1, m + 1)
    end)
    local b = bernoulli(n % 13)
    return b < fraction(0) and b.value or b.value + b.q
  end
end

return cases
