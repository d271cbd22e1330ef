-- What keeps a script from a GPU, and from outliving its host's wish to stop it.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local child, contains = tools.child, tools.contains

it("a halt stops even a small write", function()
  local got = child({ PERILUNE_JIT = "never" }, function(pn)
    local alarm, x = require("spec.support.stopping").alarm, pn.zeros(4)
    alarm.halt()
    alarm.now()
    local filled, assigned = pcall(x.fill, x, 2), pcall(function() x[{ { 1, 2 } }] = 3 end)
    alarm.cancel()
    return { filled, assigned, x:sum() }
  end)
  assert.same({ false, false, 0 }, got)
end)

it("a host that allows no process is spared the one that reads HDF5", function()
  local got = child({ PERILUNE_JIT = "never" }, function(pn)
    local stem = os.tmpname()
    assert(pn.ones(2):save(stem .. ".h5", { name = "x" }))
    require("host").limit("compiler", 0)
    local _, message = pn.load(stem .. ".h5")
    os.remove(stem .. ".h5")
    os.remove(stem)
    return { message }
  end)
  contains(got[1], "child process")
end)

it("a halt outlives pcall, until it is cancelled", function()
  local got = child({ PERILUNE_JIT = "never" }, function(pn)
    local alarm, x, got = require("spec.support.stopping").alarm, pn.range(1e5), {}
    alarm.halt()
    alarm.now()
    for k = 1, 3 do got[k] = select(2, pcall(x.sum, x)) end
    got.cancelled, got.again = alarm.cancel(), alarm.cancel()
    got.sum = x:sum()
    return got
  end)
  local stopped = "sum: interrupted"
  assert.same({ stopped, stopped, stopped, cancelled = true, again = false, sum = 5000050000 }, got)
end)

each(function(_, setting)
  if not setting.gpu then return end

  it("a limit on devices keeps scripts on the CPU, and loads no driver", function()
    local got = child(tools.environment(setting), function(pn)
      require("host").limit("devices", 0)
      return {
        default = pn.zeros(1):device(),
        auto = pn.zeros(1, { device = "auto" }):device(),
        listed = #pn.devices(),
        named = select(2, pcall(pn.use, os.getenv "PERILUNE_DEVICE")),
        best = select(2, pcall(pn.zeros, 1, { device = "gpu" })),
        maps = io.open "/proc/self/maps":read "a",
      }
    end)
    assert.same({ "cpu", "cpu", 1 }, { got.default, got.auto, got.listed })
    contains(got.named, "only the CPU", setting.device)
    contains(got.best, "only the CPU")
    for _, driver in ipairs { "libOpenCL", "libcuda", "mock%.so" } do assert.is_nil(got.maps:find(driver)) end
  end)

  it("with no compiler a GPU runs no new kernel, and its arrays can be read", function()
    local got = child(tools.environment(setting), function(pn)
      local x = pn.array { 1, 2 }
      require("host").limit("compiler", 0)
      return {
        message = select(2, pcall(x.sum, x)),
        sum = x:to "cpu":sum(),
        auto = pn.zeros(1, { device = "auto" }):device(),
      }
    end)
    contains(got.message, "no compiler", setting.device)
    assert.same({ 3, "cpu" }, { got.sum, got.auto })
  end)
end)
