-- Random raw IR on integers, and what it means. "nested" has loops with several exits and back
-- jumps, "pure" the same with no heap, and "tangled" jumps anywhere, into loops too.
local assembler = require "spec.support.assembler"

local flows = {}

local OPERATORS = {
  ADD = function(a, b) return a + b end,
  SUB = function(a, b) return a - b end,
  MUL = function(a, b) return a * b end,
  AND = function(a, b) return a & b end,
  OR = function(a, b) return a | b end,
  XOR = function(a, b) return a ~ b end,
  MIN = math.min,
  MAX = math.max,
  MOD = function(a, b) return b == 0 and 0 or a % b end,
  IDIV = function(a, b) return b == 0 and 0 or a // b end,
  LT = function(a, b) return a < b and 1 or 0 end,
  LE = function(a, b) return a <= b and 1 or 0 end,
  EQ = function(a, b) return a == b and 1 or 0 end,
  NE = function(a, b) return a ~= b and 1 or 0 end,
  WHERE = function(a, b, c) return a ~= 0 and b or c end,
  PEEK = function(heap, i) return heap[i] end,
}

--- Runs the code for one input. Gives nil if it uses a value that was never computed.
function flows.evaluate(code, input)
  local labels, values, pc = {}, {}, 1
  for k, ins in ipairs(code) do
    if ins[1] == "LABEL" then labels[ins[4]] = k end
    if ins[1] == "CONST" then values[k - 1] = ins[4] end
    if ins[1] == "HEAP" then values[k - 1] = {} end
  end
  while true do
    local op, _, _, x, y, z = table.unpack(code[pc])
    local a, b, c = values[x], values[y], values[z]
    if OPERATORS[op] then
      if not a or not b or (z and not c) then return nil end
      values[pc - 1] = c and OPERATORS[op](a, b, c) or OPERATORS[op](a, b)
    elseif op == "INPUT" then values[pc - 1] = input
    elseif op == "SET" then values[x] = b
    elseif op == "POKE" and c then a[b] = c
    elseif op == "JUMP" then pc = labels[x]
    elseif op == "UNLESS" and a == 0 then pc = labels[y]
    elseif op == "OUTPUT" then return a
    end
    if (op == "SET" and not b) or (op == "POKE" and not c) or (op == "UNLESS" and not a) then return nil end
    pc = pc + 1
  end
end

local function attempt(kind, random)
  local a = assembler()
  local input = a.INPUT "i64"
  local fuel, vars, values = a.var(a.int(20)), {}, { input }
  local heap = kind ~= "pure" and a.heap(4)
  local function pick(list) return list[random(#list)] end
  for k = 1, 5 do vars[k] = a.var(random(2) == 1 and input or a.int(random(4) - 1)) end
  for k = 0, heap and 3 or -1 do a.poke(heap, a.int(k), input) end

  local function operand()
    local choice = random(4)
    return choice == 1 and a.int(random(5) - 2) or choice == 2 and pick(values) or pick(vars)
  end

  local function condition()
    local c = a[pick { "LT", "LE", "EQ", "NE" }]("bool", operand(), operand())
    if random(5) == 1 then return a.XOR("bool", c, a.CONST("bool", 1)) end
    return random(5) == 1 and a[pick { "AND", "OR", "EQ" }]("bool", c, condition()) or c
  end

  local function index() return random(2) == 1 and a.int(random(4) - 1) or a.AND("i64", operand(), a.int(3)) end

  local function assignment()
    local choice = random(10)
    if choice <= 3 then return a.set(pick(vars), operand()) end
    if choice == 4 and heap then return a.poke(heap, index(), operand()) end
    local value
    if choice == 5 and heap then value = a.peek(heap, index())
    elseif choice == 5 then value = a.ADD("i64", operand(), input)
    elseif choice == 6 then value = a.WHERE("i64", condition(), operand(), operand())
    elseif choice == 7 and heap then value = a[pick { "MOD", "IDIV" }]("i64", operand(), operand())
    else value = a[pick { "ADD", "ADD", "SUB", "MUL", "XOR", "AND", "OR", "MIN", "MAX" }]("i64", operand(), operand())
    end
    values[#values + 1] = value
    if random(4) > 1 then a.set(pick(vars), value) end
  end

  local function jump_back(head)
    local spent = a.target()
    a.unless(a.AND("bool", a.LT("bool", a.int(0), fuel), condition()), spent)
    a.set(fuel, a.SUB("i64", fuel, a.int(1)))
    a.jump(head)
    a.label(spent)
  end

  local block

  local function counted(depth)
    local step, head, done = pick { 1, 1, 2, -1 }, a.target(), a.target()
    local function bound() return random(2) == 1 and a.int(random(7) - 1) or a.AND("i64", operand(), a.int(7)) end
    local i, limit, shape = a.var(bound()), bound(), random(3)
    local function test(value)
      a.unless(a[pick { "LT", "LE" }]("bool", step > 0 and value or limit, step > 0 and limit or value), done)
    end
    a.label(head, true)
    if shape == 1 then test(i) end
    a.set(pick(vars), a.ADD("i64", pick(vars), i))
    block(depth, { done })
    if shape == 2 then test(i) end
    a.set(i, a.ADD("i64", i, a.int(step)))
    if shape == 3 then test(i) end
    a.jump(head)
    a.label(done)
    a.set(pick(vars), a.XOR("i64", pick(vars), i))
  end

  function block(depth, exits, head)
    local known = #values
    for _ = 1, random(4) do
      local choice, other, join = depth > 0 and random(10) or 10, a.target(), a.target()
      if choice <= 2 then
        a.unless(condition(), other)
        block(depth - 1, exits, head)
        a.jump(random(4) == 1 and exits[random(#exits + 1)] or join)
        a.label(other)
        if choice == 1 then block(depth - 1, exits, head) end
        a.label(join)
      elseif choice == 3 then
        a.label(other, true)
        block(depth - 1, { join, table.unpack(exits) }, other)
        jump_back(other)
        a.label(join)
      elseif choice == 4 then counted(depth - 1)
      elseif choice == 5 and head then jump_back(head)
      else assignment()
      end
    end
    for k = #values, known + 1, -1 do values[k] = nil end
  end

  local function tangle()
    local targets = {}
    for k = 1, 9 do targets[k] = a.target() end
    for k, target in ipairs(targets) do
      a.label(target)
      for _ = 1, random(3) - 1 do assignment() end
      local to = random(#targets)
      if to <= k then jump_back(targets[to])
      elseif random(5) == 1 then a.jump(targets[to])
      else a.unless(condition(), targets[to])
      end
    end
  end

  for _ = 1, 2 do
    if kind == "tangled" then tangle() else block(3, {}) end
  end
  local result = heap and a.peek(heap, index()) or input
  for _, var in ipairs(vars) do result = a.ADD("i64", a.MUL("i64", result, a.int(31)), var) end
  a.result(result)
  return a
end

--- An assembler with code that is valid for the inputs 1 to 70.
function flows.generate(kind, seed)
  local state = seed * 7919
  local function random(n)
    state = state * 6364136223846793005 + 1442695040888963407
    return (state >> 33) % n + 1
  end
  while true do
    local a, v = attempt(kind, random), 1
    while v <= 70 and flows.evaluate(a.code, v) do v = v + 1 end
    if v > 70 then return a end
  end
end

return flows
