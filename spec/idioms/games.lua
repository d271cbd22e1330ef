-- Functions in the styles of Lua libraries for games. Each takes a whole number from 1 up.
local cases = {}

-- A class library of the smallest sort: extend, a constructor through __call, super and is.
do
  local Object = {}
  Object.__index = Object
  function Object.new() end
  function Object:extend()
    local class = {}
    for key, value in pairs(self) do
      if key:find("__") == 1 then class[key] = value end
    end
    class.__index, class.super = class, self
    return setmetatable(class, self)
  end
  function Object:is(class)
    local mt = getmetatable(self)
    while mt do
      if mt == class then return true end
      mt = getmetatable(mt)
    end
    return false
  end
  function Object:__call(...)
    local object = setmetatable({}, self)
    object:new(...)
    return object
  end

  local Shape = Object:extend()
  function Shape:new(x, y) self.x, self.y = x or 0, y or 0 end
  function Shape:moment() return self:area() * (self.x ^ 2 + self.y ^ 2) end
  local Rect = Shape:extend()
  function Rect:new(x, y, w, h)
    Rect.super.new(self, x, y)
    self.w, self.h = w, h or w
  end
  function Rect:area() return self.w * self.h end
  local Square = Rect:extend()
  function Square:new(x, y, side) Square.super.new(self, x, y, side) end
  local Circle = Shape:extend()
  function Circle:new(x, y, r)
    Circle.super.new(self, x, y)
    self.r = r
  end
  function Circle:area() return math.pi * self.r * self.r end

  function cases.shapes(n)
    local shapes = {}
    for i = 1, n % 7 + 2 do
      if (i + n) % 3 == 0 then
        table.insert(shapes, Circle(i, n, 0.5 * i))
      elseif i % 2 == 0 then
        table.insert(shapes, Square(nil, i, n))
      else
        table.insert(shapes, Rect(i, -i, 2, n / 4))
      end
    end
    local total, rects = 0, 0
    for _, shape in ipairs(shapes) do
      total = total + shape:moment()
      if shape:is(Rect) then rects = rects + 1 end
    end
    return total + rects
  end
end

-- A class library with names, initialize, and mixins; objects that change state.
do
  local function class(name, super)
    local klass = {name = name, super = super, static = {}, methods = {}}
    klass.methods.__index = klass.methods
    if super then setmetatable(klass.methods, super.methods) end
    function klass:new(...)
      assert(type(self) == "table", "use 'Class:new', not 'Class.new'")
      local instance = setmetatable({class = self}, self.methods)
      instance:initialize(...)
      return instance
    end
    function klass:include(mixin)
      for key, method in pairs(mixin) do self.methods[key] = method end
    end
    return setmetatable(klass, {__index = klass.methods, __newindex = klass.methods})
  end

  local Body = class "Body"
  function Body:initialize(options)
    options = options or {}
    self.y, self.vy = options.height or 1, 0
    self.bounce = options.bounce or 0.5
    self.state = "falling"
  end
  function Body:update(dt)
    if self.state == "resting" then return end
    self.vy = self.vy - 9.81 * dt
    self.y = self.y + self.vy * dt
    if self.y < 0 then self:land() end
  end
  function Body:land()
    self.y, self.vy = 0, -self.vy * self.bounce
    if self.vy < 0.5 then self.state = "resting" end
  end
  local Ball = class("Ball", Body)
  Ball:include {count = function(self) self.hits = (self.hits or 0) + 1 end}
  function Ball:land()
    Body.land(self)
    self:count()
  end

  function cases.bouncing(n)
    local ball = Ball:new {height = n / 5, bounce = 0.7}
    local t = 0
    while ball.state ~= "resting" and t < 20 do
      ball:update(1 / 60)
      t = t + 1 / 60
    end
    return t + (ball.hits or 0)
  end
end

-- A vector type that checks its arguments, and steering behaviours over it.
do
  local vector = {}
  vector.__index = vector
  local function new(x, y) return setmetatable({x = x or 0, y = y or 0}, vector) end
  local zero = new(0, 0)
  local function isvector(v) return type(v) == "table" and type(v.x) == "number" and type(v.y) == "number" end
  function vector:clone() return new(self.x, self.y) end
  function vector:unpack() return self.x, self.y end
  function vector.__unm(a) return new(-a.x, -a.y) end
  function vector.__add(a, b)
    assert(isvector(a) and isvector(b), "add: two vectors expected")
    return new(a.x + b.x, a.y + b.y)
  end
  function vector.__sub(a, b) return a + -b end
  function vector.__mul(a, b)
    if type(a) == "number" then
      return new(a * b.x, a * b.y)
    elseif type(b) == "number" then
      return new(b * a.x, b * a.y)
    end
    assert(isvector(a) and isvector(b), "mul: wrong argument types (" .. type(a) .. ", " .. type(b) .. ")")
    return a.x * b.x + a.y * b.y
  end
  function vector.__eq(a, b) return a.x == b.x and a.y == b.y end
  function vector:len() return math.sqrt(self * self) end
  function vector:normalizeInplace()
    local l = self:len()
    if l > 0 then self.x, self.y = self.x / l, self.y / l end
    return self
  end
  function vector:normalized() return self:clone():normalizeInplace() end
  function vector:rotated(phi)
    local c, s = math.cos(phi), math.sin(phi)
    return new(c * self.x - s * self.y, s * self.x + c * self.y)
  end
  function vector:trimmed(most) return self:len() > most and self:normalized() * most or self end
  local Vector = setmetatable({zero = zero}, {__call = function(_, ...) return new(...) end})

  function cases.steering(n)
    local position, velocity, target = Vector(), Vector.zero, Vector(n, 3):rotated(n / 10)
    for _ = 1, 30 do
      local desired = (target - position):normalized() * 2
      if desired == Vector.zero then break end
      velocity = (velocity + (desired - velocity):trimmed(0.3)):trimmed(2)
      position = position + 0.5 * velocity
    end
    local x, y = position:unpack()
    return x - 2 * y
  end
end

-- 4x4 matrices as lists of sixteen, and quaternions.
do
  local mat4, meta = {}, {}
  meta.__index = mat4
  local function new(m)
    m = m or {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
    return setmetatable(m, meta)
  end
  function mat4.identity()
    local m = new()
    for i = 1, 16, 5 do m[i] = 1 end
    return m
  end
  function mat4.translation(t)
    local m = mat4.identity()
    m[13], m[14], m[15] = table.unpack(t)
    return m
  end
  function mat4.from_quaternion(q)
    local x, y, z, w = q.x, q.y, q.z, q.w
    return new {
      1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w), 0,
      2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w), 0,
      2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y), 0,
      0, 0, 0, 1,
    }
  end
  function meta.__mul(a, b)
    local out = #b == 4 and {} or new()
    for column = 0, #b // 4 - 1 do
      for row = 1, 4 do
        local sum = 0
        for k = 0, 3 do sum = sum + a[k * 4 + row] * b[column * 4 + k + 1] end
        out[column * 4 + row] = sum
      end
    end
    return out
  end
  local function from_angle_axis(angle, x, y, z)
    local s = math.sin(angle / 2) / math.sqrt(x * x + y * y + z * z)
    return {x = x * s, y = y * s, z = z * s, w = math.cos(angle / 2)}
  end

  function cases.transforms(n)
    local m = mat4.identity()
    for joint = 1, n % 4 + 1 do
      m = m * mat4.from_quaternion(from_angle_axis(math.rad(n * 7), 1, joint, 0.5)) * mat4.translation {0, 1.5, 0}
    end
    local tip = m * {0, 0, 1, 1}
    return tip[1] + 10 * tip[2] + 100 * tip[3]
  end
end

-- Easing functions made from one another, and found by name.
do
  local easing = {linear = function(p) return p end}
  local bases = {
    quad = function(p) return p * p end,
    expo = function(p) return 2 ^ (10 * (p - 1)) end,
    sine = function(p) return 1 - math.cos(p * math.pi / 2) end,
    back = function(p, s)
      s = s or 1.70158
      return p * p * ((s + 1) * p - s)
    end,
  }
  local function out(f) return function(p, ...) return 1 - f(1 - p, ...) end end
  local function chain(f, g)
    return function(p, ...) return (p < 0.5 and f(2 * p, ...) or 1 + g(2 * p - 1, ...)) * 0.5 end
  end
  for name, f in pairs(bases) do
    easing[name .. "in"], easing[name .. "out"], easing[name .. "inout"] = f, out(f), chain(f, out(f))
  end
  local function tween(subject, target, p, how)
    local f = type(how) == "function" and how or easing[how or "linear"]
    if not f then error("unknown easing " .. tostring(how)) end
    for key, goal in pairs(target) do subject[key] = subject[key] + (goal - subject[key]) * f(p) end
  end
  local order = {"linear", "quadin", "expoout", "sineinout", "backinout", "backout"}

  function cases.easing(n)
    local sprite = {x = 0, y = 10, alpha = 1}
    tween(sprite, {x = 100, alpha = 0}, n % 11 / 10, order[n % #order + 1])
    tween(sprite, {y = -5}, 0.25)
    return sprite.x + sprite.y + sprite.alpha
  end
end

-- Gradient noise over a permutation table that starts at 0, in octaves.
do
  local noise = {p = {}}
  for i = 0, 255 do
    noise.p[i] = (i * 167 + 13) % 256
    noise.p[i + 256] = noise.p[i]
  end
  noise.gradients = {
    [0] = function(x, y) return x + y end,
    function(x, y) return -x + y end,
    function(x, y) return x - y end,
    function(x, y) return -x - y end,
  }
  function noise:grad(hash, x, y) return self.gradients[hash & 3](x, y) end
  function noise.fade(t) return t * t * t * (t * (t * 6 - 15) + 10) end
  function noise.lerp(t, a, b) return a + t * (b - a) end
  function noise:at(x, y)
    y = y or 0
    local xi, yi = math.floor(x) & 255, math.floor(y) & 255
    x, y = x - math.floor(x), y - math.floor(y)
    local u, v, p = self.fade(x), self.fade(y), self.p
    local a, b = p[xi] + yi, p[xi + 1] + yi
    return self.lerp(v, self.lerp(u, self:grad(p[a], x, y), self:grad(p[b], x - 1, y)),
      self.lerp(u, self:grad(p[a + 1], x, y - 1), self:grad(p[b + 1], x - 1, y - 1)))
  end

  function cases.noise(n)
    local total, frequency, amplitude, most = 0, 1, 1, 0
    for _ = 1, 4 do
      total = total + noise:at(n * 0.37 * frequency, n * -0.11 * frequency) * amplitude
      most, amplitude, frequency = most + amplitude, amplitude * 0.5, frequency * 2
    end
    return total / most
  end
end

-- Colours: from hexadecimal text, to HSL and back.
do
  local function from_hex(hex)
    hex = hex:gsub("#", "")
    return tonumber(hex:sub(1, 2), 16) / 255, tonumber(hex:sub(3, 4), 16) / 255, tonumber(hex:sub(5, 6), 16) / 255
  end
  local function to_hsl(r, g, b)
    local max, min = math.max(r, g, b), math.min(r, g, b)
    local h, s
    local l = (max + min) / 2
    if max == min then return 0, 0, l end
    local d = max - min
    s = l > 0.5 and d / (2 - max - min) or d / (max + min)
    if max == r then
      h = (g - b) / d + (g < b and 6 or 0)
    elseif max == g then
      h = (b - r) / d + 2
    elseif max == b then
      h = (r - g) / d + 4
    end
    return h / 6, s, l
  end
  local function to_rgb(h, s, l)
    if s == 0 then return l, l, l end
    local function channel(p, q, t)
      if t < 0 then t = t + 1 end
      if t > 1 then t = t - 1 end
      if t < 1 / 6 then return p + (q - p) * 6 * t end
      if t < 1 / 2 then return q end
      if t < 2 / 3 then return p + (q - p) * (2 / 3 - t) * 6 end
      return p
    end
    local q = l < 0.5 and l * (1 + s) or l + s - l * s
    local p = 2 * l - q
    return channel(p, q, h + 1 / 3), channel(p, q, h), channel(p, q, h - 1 / 3)
  end

  function cases.colour(n)
    local h, s, l = to_hsl(from_hex "#3a7bd5")
    local packed = 0
    for _, c in ipairs {to_rgb((h + n / 24) % 1, s, l)} do packed = packed << 8 | math.floor(c * 255 + 0.5) end
    return packed
  end
end

-- Curves: de Casteljau's recursion on lists of points, and the length of the result.
do
  local function lerp(a, b, t) return {x = a.x + (b.x - a.x) * t, y = a.y + (b.y - a.y) * t} end
  local function bezier(points, t)
    if #points == 1 then return points[1] end
    local fewer = {}
    for i = 1, #points - 1 do fewer[#fewer + 1] = lerp(points[i], points[i + 1], t) end
    return bezier(fewer, t)
  end
  local function samples(points, count)
    local i = -1
    return function()
      i = i + 1
      if i <= count then return i, bezier(points, i / count) end
    end
  end

  function cases.spline(n)
    local points = {{x = 0, y = 0}, {x = 1, y = n}, {x = n / 2, y = -1}, {x = 4, y = 0}}
    local length, previous = 0, nil
    for _, point in samples(points, 16) do
      if previous then length = length + math.sqrt((point.x - previous.x) ^ 2 + (point.y - previous.y) ^ 2) end
      previous = point
    end
    return length
  end
end

-- A* on a grid, with a binary heap that takes a comparison and nodes that know their parents.
do
  local Heap = {}
  Heap.__index = Heap
  function Heap.new(before)
    return setmetatable({items = {}, size = 0, before = before or function(a, b) return a < b end}, Heap)
  end
  function Heap:empty() return self.size == 0 end
  function Heap:push(item)
    self.size = self.size + 1
    local items, i = self.items, self.size
    items[i] = item
    while i > 1 do
      local parent = math.floor(i / 2)
      if not self.before(items[i], items[parent]) then break end
      items[i], items[parent] = items[parent], items[i]
      i = parent
    end
  end
  function Heap:pop()
    local items = self.items
    local top = items[1]
    items[1] = items[self.size]
    items[self.size] = nil
    self.size = self.size - 1
    local i = 1
    while 2 * i <= self.size do
      local child = 2 * i
      if child < self.size and self.before(items[child + 1], items[child]) then child = child + 1 end
      if not self.before(items[child], items[i]) then break end
      items[i], items[child] = items[child], items[i]
      i = child
    end
    return top
  end
  local map = {
    {0, 0, 0, 0, 1, 0},
    {1, 1, 1, 0, 1, 0},
    {0, 0, 0, 0, 0, 0},
    {0, 1, 1, 1, 1, 1},
    {0, 0, 0, 0, 1, 0},
  }
  local steps = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}}
  local function walkable(x, y) return map[y] and map[y][x] == 0 end

  function cases.pathfinding(n)
    local gx, gy = n % 6 + 1, n % 5 + 1
    local open, closed = Heap.new(function(a, b) return a.f < b.f end), {}
    open:push {x = 1, y = 1, g = 0, f = 0}
    while not open:empty() do
      local node = open:pop()
      if node.x == gx and node.y == gy then
        local length = 0
        while node.parent do node, length = node.parent, length + 1 end
        return length
      end
      closed[node.y] = closed[node.y] or {}
      closed[node.y][node.x] = true
      for _, step in ipairs(steps) do
        local x, y = node.x + step[1], node.y + step[2]
        if walkable(x, y) and not (closed[y] and closed[y][x]) then
          local g = node.g + 1
          open:push {x = x, y = y, g = g, f = g + math.abs(gx - x) + math.abs(gy - y), parent = node}
        end
      end
    end
    return -1
  end
end

-- Geometry: a convex hull by the monotone chain, its area, and whether it holds a point.
do
  local function cross(o, a, b) return (a[1] - o[1]) * (b[2] - o[2]) - (a[2] - o[2]) * (b[1] - o[1]) end
  local function hull(points)
    table.sort(points, function(a, b) return a[1] == b[1] and a[2] < b[2] or a[1] < b[1] end)
    local h = {}
    for _, p in ipairs(points) do
      while #h >= 2 and cross(h[#h - 1], h[#h], p) <= 0 do table.remove(h) end
      table.insert(h, p)
    end
    local lower = #h + 1
    for i = #points - 1, 1, -1 do
      while #h >= lower and cross(h[#h - 1], h[#h], points[i]) <= 0 do table.remove(h, #h) end
      table.insert(h, points[i])
    end
    table.remove(h)
    return h
  end
  local function contains(polygon, x, y)
    local inside, j = false, #polygon
    for i = 1, #polygon do
      local xi, yi = table.unpack(polygon[i])
      local xj, yj = table.unpack(polygon[j])
      if (yi > y) ~= (yj > y) and x < (xj - xi) * (y - yi) / (yj - yi) + xi then inside = not inside end
      j = i
    end
    return inside
  end

  function cases.hull(n)
    local points = {}
    for i = 1, 12 do points[i] = {(i * i * n) % 17, (i * 5 + n) % 13} end
    local h, area = hull(points), 0
    for i, p in ipairs(h) do
      local q = h[i % #h + 1]
      area = area + p[1] * q[2] - q[1] * p[2]
    end
    return contains(h, 4.5, 3.5) and area / 2 or -area / 2
  end
end

return cases
