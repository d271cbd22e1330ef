-- The examples of linear algebra and transforms, run as a user runs them.
local tools = require "spec.support.tools"

describe("the example", function()
  local function run(...) return (tools.lua({ PERILUNE_DEVICE = "cpu" }, ...)) end

  it("spectrum.lua finds both periods", function()
    local output = run "examples/spectrum.lua"
    tools.contains(output, "period 364 days, amplitude 2.0")
    tools.contains(output, "period 7 days, amplitude 0.5")
  end)

  it("components.lua finds two factors, and reads a table", function()
    assert.is_true(tonumber(run "examples/components.lua":match "component 3: +([%d.]+)") < 2)
    tools.contains(run("examples/components.lua", "examples/stones.csv"), "component 1")
    tools.contains(run("examples/components.lua", "missing.csv"), "missing.csv")
  end)

  it("spectral.lua is right to rounding", function()
    assert.is_true(tonumber(run("examples/spectral.lua", "64"):match "error (%S+)") < 1e-13)
  end)
end)
