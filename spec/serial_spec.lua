-- With translate = false, an op or an lt runs in plain Lua, and gives what it would have given.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

each(function(pn, setting)
  describe("a function of two elements, untranslated", function()
    local calls = 0

    -- `call(f, options)` must give the same both ways. Counting calls is what no kernel can do.
    local function agrees(f, options, call)
      local want, before = call(f, options), calls
      options.translate = false
      local got = call(function(a, b)
        calls = calls + 1
        return f(a, b)
      end, options)
      assert.is_true(calls > before)
      if not pn.isarray(want) then return exactly(want, got) end
      assert.same({ want:dtype(), setting.device }, { got:dtype(), got:device() })
      exactly(want:totable(), got)
    end

    local function matrix(dtype) return pn.array({ { 3, 1, 4 }, { 1, 5, 1 } }, { dtype = dtype }) end
    local function halve(a, b) return a / 2 + b end
    local function add(a, b) return a + b end

    it("reduces, folds and scans", function()
      local x = matrix "u8"
      agrees(add, { dims = 2, init = pn.array { 250, 0 } }, function(f, o) return x:reduce(f, o) end)
      agrees(halve, {}, function(f, o) return x:fold(f, 8, o) end)
      agrees(halve, { dims = 2 }, function(f, o) return matrix("f32"):accumulate(f, o) end)
      agrees(function(s, v) return { n = s.n + v } end, { init = { n = 1 }, exclusive = true },
        function(f, o) return x:accumulate(f, o) end)
      agrees(add, {}, function(f, o) return (select(2, pn.groupby(pn.array { 7, 2, 7 }, x:transpose(), f, o))) end)
    end)

    it("sorts stably, and searches", function()
      local x = matrix "i64"
      local function coarse(a, b) return a // 2 < b // 2 end
      local function with(name, ...)
        local arguments = { ... }
        return function(f, o)
          o.lt = f
          return pn[name](arguments[1], arguments[2] or o, arguments[2] and o)
        end
      end
      agrees(coarse, { dims = 2, rev = true }, with("sortperm", x))
      agrees(coarse, { dims = 1 }, with("issorted", x))
      agrees(coarse, {}, with("searchsortedlast", pn.range(5), x))
      agrees(coarse, {}, with("searchsortedfirst", pn.range(5), 3))
    end)

    it("has the same errors", function()
      local o = { translate = false }
      exactly(5.0, pn.zeros(0):fold(add, 5.0, o))
      raises(function() pn.zeros(0):reduce(add, o) end, "reduce: ", "give init")
      raises(function() pn.ones(2):reduce(function() end, o) end, "returned nil")
      raises(function() pn.ones(2):sort { lt = add, translate = false } end, "lt must return a boolean")
    end)

    it("updates an array by its offset axes", function()
      local v = pn.array { 10, 20 }:offset(0)
      pn.foreach(v, function(i) pn.atomic_add(v, i, i + 1) end, { translate = false })
      exactly({ 11, 22 }, v:offset())
    end)
  end)
end)
