-- The IR's own forms, on every back end.
local each = require "spec.support.each"
local tools = require "spec.support.tools"
local assembler = require "spec.support.assembler"
local flows = require "spec.support.flows"

local exactly, list, raises = tools.exactly, tools.list, tools.raises

each(function(pn, setting)
  describe("a heap", function()
    -- Element v fills the last v % 7 words of one heap and tags of another, and then sums them.
    local function sums(length)
      local a = assembler()
      local v, words, tags = a.INPUT "i64", a.heap(length), a.heap(length)
      local count, last = a.MOD("i64", v, a.int(7)), a.int(length - 1)
      a.loop(count, function(i)
        local at = a.SUB("i64", last, i)
        a.poke(words, at, a.ADD("i64", v, i))
        a.poke(tags, at, a.WRAP("u8", i))
        a.poke(tags, at, a.int(-1))
      end)
      local sum = a.var(a.int(0))
      a.loop(count, function(i)
        local at = a.SUB("i64", last, i)
        a.set(sum, a.ADD("i64", sum, a.SUB("i64", a.peek(words, at), a.WRAP("i64", a.peek(tags, at, "u8")))))
      end)
      a.result(sum)
      return a
    end

    for _, length in ipairs { 6, 100000 } do
      it(("of %d words is private to each element"):format(length), function()
        local a = sums(length)
        exactly(list(700, function(v) return v * (v % 7) end), a.map(pn.range(700)))
        exactly(91 * 2 + 7 * 21, a.map(pn.range(14)):sum())
      end)
    end

    it("holds a table that grows", function()
      local NEW, INSERT, BORDER = 0, 2, 3
      local a = assembler()
      local v, heap, zero = a.INPUT "i64", a.heap(1000), a.int(0)
      for register, value in ipairs { 7, 1000, 1000, 7, 7, 100 } do a.poke(heap, a.int(register), a.int(value)) end
      a.poke(heap, zero, a.CONST("u8", 0))
      local table = a.call(NEW, heap, a.int(5), zero)
      for field = 1, 4 do a.poke(heap, a.ADD("i64", table, a.int(field)), zero) end
      a.loop(v, function(i)
        a.poke(heap, a.call(INSERT, heap, table, a.ADD("i64", i, a.int(1))), a.CONST("u8", 2))
      end)
      a.result(a.call(BORDER, heap, table, zero))
      exactly(list(90, function(i) return i end), a.map(pn.range(90)))
    end)

    it("is refused past 256 MiB", function()
      raises(function() sums(15 << 20).map(pn.range(3)) end, "270 MiB", "at most 256 MiB")
    end)
  end)

  describe("a check", function()
    it("gives the values of one failing element", function()
      local a = assembler()
      local v = a.INPUT "i64"
      local half = a.MUL("f64", a.TO_F64("f64", v), a.CONST("f64", 0.5))
      local small, no = a.LT("bool", v, a.int(1000)), a.LT("bool", v, a.int(0))
      a.check(small, "%d|%5s|%-6.2f|%#x|%s|%s|%?%d%?%i|%s|100%%|%c", v, half, v, v, small,
        a.TO_F32("f32", v), no, v, a.LT("bool", a.int(0), v), a.WRAP("i8", v), half, a.int(65))
      a.result(a.SIN("f64", half))
      local message = raises(function() a.map(pn.range(5000)):sum() end)
      local n = math.tointeger(message:match "(%d+)|")
      assert.is_true(n >= 1000)
      local want = ("%d|%5s|%-6.2f|%#x|false|%s|%d|%s|100%%|A"):format(n, n / 2, n, n, n + 0.0,
        (n + 128) % 256 - 128, n / 2)
      assert.equal(want, message:sub(-#want))
      assert.equal(999, #a.map(pn.range(999)):totable())
    end)

    it("of an index gives the index, the dimension and the bounds", function()
      local A = pn.zeros { 3, 4 }
      local function read(v) return A(2, v // 100) end
      local function write(i) A[i * i] = 1 end
      local x = pn.array(list(600, function(i) return i == 517 and -700 or 100 end))
      raises(function() x:map(read):sum() end, "for 'A': -7 is not in 1..4, in dimension 2")
      raises(function() pn.foreach(4, write) end, "for 'A': 16 is not in 1..12")
      local function pick(p, q) return p + q + A[q // 10] // 1 | 0 end
      raises(function() x:reduce(pick, { init = 0 }) end, "is not in 1..12")
    end)

    it("keeps a percent sign in a message and in a file's name", function()
      local f = load("return function(v) assert(v < 3, '5%d of 100%') return v end", "@a%s.lua")()
      raises(function() pn.range(3):map(f):sum() end, "a%s.lua:1:", "5%d of 100%")
    end)
  end)

  describe("flow", function()
    local trials = tonumber(os.getenv "PERILUNE_SPEC_FLOWS") or (setting.name == "never" and 150 or 4)
    for _, kind in ipairs { "nested", "tangled", "pure" } do
      it(("that is %s at random gives what its raw IR means"):format(kind), function()
        for seed = 1, trials do
          local a = flows.generate(kind, seed)
          local want = list(70, function(v) return flows.evaluate(a.code, v) end)
          assert.same(want, a.map(pn.range(70), seed % 2 == 0):totable(), "seed " .. seed)
        end
      end)
    end

    it("may have a loop that never goes round", function()
      local always = true
      local function f(v)
        for k = 1, 100 do
          if always then return v + k end
        end
        return 0
      end
      exactly(list(300, f), pn.range(300):copy():map(f))
    end)
  end)
end)

describe("the optimiser", function()
  local pn = require "perilune"

  local function optimised(a)
    return pn.explain(a.map(pn.range(9):copy(), true)):match "IR of one element:\n(.-)\nkernel for"
  end

  local function count(text, word) return select(2, text:gsub(word, "")) end

  it("sees through copies and constants that go round nested loops", function()
    local a = assembler()
    local v = a.INPUT "i64"
    local copy, tag, sum = a.var(v), a.var(a.int(1)), a.var(a.int(0))
    a.loop(v, function()
      local inner, unused = a.var(copy), a.heap(4)
      a.loop(v, function(i)
        local same = a.target()
        a.unless(a.NE("bool", tag, a.int(1)), same)
        a.set(tag, a.int(2))
        a.set(inner, i)
        a.label(same)
        a.poke(unused, a.int(0), i)
        a.set(sum, a.ADD("i64", a.ADD("i64", sum, a.MUL("i64", inner, i)), a.MUL("i64", i, v)))
      end)
      a.set(copy, inner)
    end)
    a.result(sum)
    local text = optimised(a)
    assert.same({ 3, 1, 2, 0 }, { count(text, "VAR"), count(text, "MUL"), count(text, "UNLESS"), count(text, "HEAP") })
    assert.equal(2, count(text, "loop, v%d+ by 1 to v%d+, no checks"))
  end)

  it("makes a select of a small diamond, and bypasses the test of a tag", function()
    local function diamond(op)
      local a = assembler()
      local v = a.INPUT "i64"
      local tag, x = a.VAR "i64", a.VAR "i64"
      local function branch(condition, yes, no)
        local other, join = a.target(), a.target()
        a.unless(condition, other)
        yes()
        a.jump(join)
        a.label(other)
        no()
        a.label(join)
      end
      local function assign(kind, value)
        a.set(tag, a.int(kind))
        a.set(x, value)
      end
      branch(a.LT("bool", v, a.int(5)), function() assign(1, v) end,
        function() assign(2, a[op]("i64", a.int(9), v)) end)
      branch(a.EQ("bool", tag, a.int(1)), function() assign(3, a.NEG("i64", x)) end, function() end)
      a.result(x)
      return optimised(a)
    end
    assert.same({ 0, 0 }, { count(diamond "SUB", "VAR"), count(diamond "SUB", "UNLESS") })
    assert.same({ 0, 1 }, { count(diamond "IDIV", "EQ"), count(diamond "IDIV", "UNLESS") })
  end)

  it("checks an index once", function()
    local A = pn.range(9):copy()
    local text = pn.explain(A:map(function(v) return A[v] * A[v] end))
    assert.same({ 1, 1 }, { count(text, "CHECK #"), count(text, "LOAD #") })
  end)

  it("refuses IR that breaks a rule, and shows where", function()
    local a = assembler()
    local v = a.INPUT "i64"
    a.result(a.ADD("i64", v, a.CONST("f64", 1)))
    raises(function() optimised(a) end, "the types do not agree", "v2: i64 = ADD v0, v1")
    a = assembler()
    v = a.INPUT "i64"
    a.jump(a.target())
    a.result(v)
    raises(function() optimised(a) end, "a jump has no LABEL")
  end)
end)
