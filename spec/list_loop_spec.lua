-- Compiled programs over plain tables: what leaves their loops, and that they still mean the same.
local each = require "spec.support.each"
local snapshot = require "spec.support.snapshot"
local sweeps = require "spec.support.sweeps"
local tools = require "spec.support.tools"

local exactly, list, raises = tools.exactly, tools.list, tools.raises

local SEEDS = tonumber(os.getenv "PERILUNE_SEEDS") or 3

local function halves(count) return list(count, function(i) return i / 2 end) end

each(function(pn, setting)
  if setting.name ~= "always" then return end

  local agrees = snapshot.checker(pn)

  -- The IR of the first loop that keeps no check.
  local function fast_loop(f, ...)
    return assert(pn.explain(pn.compile(f), ...):match "loop, [^\n]*no checks\n(.-)JUMP")
  end

  local function count(text, pattern) return select(2, text:gsub(pattern, "")) end

  describe("a loop over lists", function()
    it("agrees with Lua on generated programs", function()
      local returned = 0
      for seed = 1, SEEDS do
        local found, calls = sweeps.check(pn, seed)
        assert.is_nil(found, sweeps.source(seed))
        returned = returned + calls
      end
      assert.is_true(returned > SEEDS * sweeps.CALLS / 4)
    end)

    it("reads and writes only the numbers of rows that it has tested", function()
      local loop = fast_loop(function(rows, r, n)
        for j = 1, n do rows[r][j] = rows[r][j] - rows[r][1 + j] * rows[1][j] end
      end, { halves(40), halves(40) }, 2, 30)
      assert.same({ 3, 1, 0 }, { count(loop, "PEEK"), count(loop, "POKE"), count(loop, "CALL") })
    end)

    it("looks for a key once, to read it and to write it", function()
      local function tally(t, keys, n)
        for i = 1, n do t[keys[i]] = t[keys[i]] + 1 end
        return t
      end
      local code = pn.explain(pn.compile(tally), { 0, 0 }, { 1, 2 }, 2)
      assert.same({ true, false }, { code:find "= CALL #1 " ~= nil, code:find "= CALL #2 " ~= nil })
      agrees(function(compile) return compile(tally)({ 0, [700] = 5 }, { 700, 1, 700 }, 3) end)
    end)

    it("compares integers with floats exactly, where an entry may be either", function()
      agrees(function(compile)
        local big = 1 << 53
        return compile(function(t)
          local orders = {}
          for _, a in ipairs(t) do
            for _, b in ipairs(t) do
              orders[#orders + 1] = (a < b and 1 or 0) + (a <= b and 2 or 0) + (a == b and 4 or 0)
            end
          end
          return orders
        end) {
          0, -0.0, 0.5, big - 1, big, big + 1, big + 0.0, -big - 1, -big + 0.0, math.maxinteger, math.maxinteger - 1,
          2 ^ 63, math.mininteger, -2 ^ 63, math.huge, 0 / 0,
        }
      end)
    end)

    it("raises at the entry that is missing, and has written those before it", function()
      local double = pn.compile(function(t, n) for i = 1, n do t[i] = 2 * t[i] end end)
      local t = halves(100)
      t[70] = nil
      raises(function() double(t, 100) end, "list_loop_spec.lua", "nil")
      assert.same({ 69.0, 35.5 }, { t[69], t[71] })
    end)

    it("has no collector, if its tables are made before it", function()
      local g = pn.compile(function(n)
        local t = {}
        for i = 1, n do t[i] = i end
        return t
      end)
      assert.is_nil(pn.explain(g, 3):match "IR:.*\nC:":find "CALL #17")
      exactly(list(3000, function(i) return i end), g(3000))
    end)

    it("follows a list's length as it is pushed and popped", function()
      agrees(function(compile)
        return compile(function(t, rounds)
          local lengths = {}
          for round = 1, rounds do
            for _ = 1, round % 19 do t[#t + 1] = #t end
            for _ = 1, math.min(round % 17, #t) do t[#t] = nil end
            lengths[round] = #t
          end
          return t, lengths
        end)({ 1, 2, 3 }, 300)
      end)
    end)

    it("takes and gives back lists with holes, fields and far keys", function()
      agrees(function(compile)
        local t = { 1.5, 2, true, false, 5, nil, 7, name = "kept", [0] = 0, [-3] = 1, [900] = 2 }
        return t, compile(function(u, k)
          u[k], u[k + 4], u[k + 898], u[k + 6] = nil, u[k + 1], nil, u[k - 1]
          return { u[k + 2], nil, u[k - 2], [k * 50] = u[k - 5] }
        end)(t, 2)
      end)
    end)
  end)

  it("a long program is cut into parts, which may leave its loops, return or raise", function()
    local lines = { "return function(t, n, stop)", "local sum = 0", "for round = 1, 3 do" }
    for k = 1, 12 do
      lines[#lines + 1] = ("for i = 1, n do t[i] = t[i] * 0.5 + t[i + 1] / %d sum = sum + t[i] end"):format(k)
      lines[#lines + 1] = ("if stop == %d * round then %s end"):format(k, k % 2 == 0 and "break" or "return sum, round")
    end
    local f = assert(load(table.concat(lines, "\n") .. " end return sum end", "@long.lua"))()
    local g = pn.compile(f)
    assert.is_true(count(pn.explain(g, halves(40), 30, 0), "FUNCTION part") > 1)
    for stop = 0, 36 do exactly({ f(halves(40), 30, stop) }, { g(halves(40), 30, stop) }) end
    raises(function() g(halves(40), 40, 0) end, "long.lua:4:")
  end)

  describe("a rounded float", function()
    it("is an integer in the code", function()
      local loop = fast_loop(function(t, x, n)
        local by = math.floor(x)
        for i = 1, n do t[i] = t[i] + by end
      end, list(40, function(i) return i end), 2.5, 40)
      assert.is_nil(loop:find "f64")
    end)

    it("stays a float if no integer holds it, and nothing is done twice", function()
      agrees(function(compile)
        local calls, log = 0, {}
        local g = compile(function(x)
          calls = calls + 1
          log[calls] = math.random(1000)
          return math.floor(x), math.ceil(-x)
        end)
        math.randomseed(5)
        return { g(2.5) }, { g(1e300) }, { g(-0.5) }, { g(2 ^ 63) }, { g(0 / 0) }, calls, log, math.random(0)
      end)
    end)

    it("does not repeat a write to an array", function()
      local x = pn.zeros(1):eval()
      local g = pn.compile(function(v)
        x[1] = x[1] + 1
        return math.floor(v)
      end)
      exactly({ math.huge, 1.0 }, { g(math.huge), x[1] })
    end)

    it("is that of the float quotient, for an integer of any size", function()
      agrees(function(compile)
        local g, results = compile(function(n) return { math.floor(n / 3), math.floor(n / 2) } end), {}
        for k, n in ipairs { 7, -7, (1 << 52) - 1, -1 << 52, (1 << 60) + 5, math.mininteger } do results[k] = g(n) end
        return results
      end)
    end)

    it("is not taken for an error whose message is short", function()
      local g = pn.compile(function(x, bare) if math.floor(x) > 1 then error(bare and "" or "%", 0) end end)
      assert.same({ false, "%" }, { pcall(g, 2.5, false) })
      assert.same({ false, "" }, { pcall(g, 2.5, true) })
    end)
  end)
end)
