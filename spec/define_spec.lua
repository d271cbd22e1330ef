-- What every function that is written in Lua gets from `define`.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

describe("a defined function", function()
  local pn = require "perilune"
  local m = pn.array { { 1, 2 }, { 3, 4 } }

  local function here(f) return ("define_spec.lua:%d: "):format(debug.getinfo(f, "S").linedefined) end

  it("names itself and the user's line, whoever raises", function()
    local function own() return (m:triu(0.5)) end
    local function inner() return (pn.eye(2, { format = "banded" })) end
    raises(own, here(own) .. "triu: k must be an integer, not 0.5")
    raises(inner, here(inner) .. "eye: unknown format 'banded'")
  end)

  it("checks its arguments and options", function()
    raises(function() pn.triu { { 1 } } end, "make one with pn.array")
    raises(function() pn:triu(m) end, "with a dot")
    raises(function() m:triu(1, {}, 3) end, "too many arguments")
    raises(function() m:triu { k = 1 } end, "unknown option 'k' (it takes block_size, device, out, switch_below)")
    raises(function() m:diff { axis = 0 } end, "'axis'; use dims")
    raises(function() m:pad(1, "edge") end, '{mode = "edge"}')
    raises(function() m:triu { block_size = 0 } end, "block_size")
    raises(function() m:triu { device = "abacus" } end, "triu: ", "abacus")
    raises(function() m:diagm() end, "must be a vector, not of shape 2x2")
    local freed = pn.zeros { 2, 2 }
    freed:free()
    raises(function() freed:triu() end, "triu: the array has been freed")
  end)

  it("does not depend on what a script does to the module", function()
    local triu, where = pn.triu, pn.where
    pn.where = nil
    finally(function() pn.where = where end)
    exactly({ { 1, 2 }, { 0, 4 } }, triu(m))
  end)
end)

each(function(pn, setting)
  it("a defined function writes to out, which may be its input", function()
    local m = pn.array { { 1, 2 }, { 3, 4 } }
    assert.equal(m, m:tril { out = m })
    exactly({ { 1, 0 }, { 3, 4 } }, m)
    raises(function() m:triu { out = pn.zeros(4) } end, "triu: out has shape 4, but the result has shape 2x2")
    raises(function() pn.eye(2, { out = m }) end, "eye: ", "astype")
  end)

  it("a defined function places what lives nowhere, and refuses another device", function()
    local nowhere = pn.range(4):reshape { 2, 2 }
    assert.is_nil(nowhere:triu():device())
    assert.equal(setting.device, nowhere:triu { device = setting.device }:device())
    if setting.gpu then raises(function() pn.ones { 2, 2 }:triu { device = "cpu" } end, "triu: ", ":to") end
  end)
end)
