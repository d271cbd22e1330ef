-- Generated functions must do what plain Lua does. spec/stress/generated.lua tries many more.
local differ = require "spec.support.differ"
local each = require "spec.support.each"

each(function(pn, setting)
  local function try(seeds, size, brief)
    local returned = 0
    for first = 1, seeds, size do
      local batch = { first = first, count = size, brief = brief }
      local found, count = differ.check(pn, batch)
      assert.is_nil(found, differ.source(batch))
      returned = returned + count
    end
    assert.is_true(returned > seeds * differ.CALLS / 2)
  end

  it("generated functions agree with Lua", function()
    try(setting.gpu and 6 or setting.jit == "never" and 400 or 20, 1, false)
  end)

  it("brief ones agree with it in batches", function()
    try(setting.gpu and 8 or setting.jit == "never" and 400 or 24, 8, true)
  end)
end)
