-- each(function(pn, setting) ... end) declares the same specs once for each device and jit setting.
-- $PERILUNE_SPEC_SETTINGS picks settings by name, such as "never,opencl".

local busted = require "busted"
local pn = require "perilune"

debug.getregistry()["perilune.testing"].verify(true) -- check the IR after every pass

local SETTINGS = {
  { name = "never", device = "cpu", jit = "never", gpu = false },
  { name = "always", device = "cpu", jit = "always", gpu = false },
  { name = "opencl", device = "opencl:0", jit = "auto", gpu = true },
  { name = "cuda", device = "cuda:0", jit = "auto", gpu = true },
}

local function find(name)
  for _, setting in ipairs(SETTINGS) do
    if setting.name == name then return setting end
  end
  error(("PERILUNE_SPEC_SETTINGS: '%s' is not never, always, opencl or cuda"):format(name))
end

local function chosen()
  local settings = {}
  for name in (os.getenv "PERILUNE_SPEC_SETTINGS" or ""):gmatch "[^,%s]+" do
    settings[#settings + 1] = find(name)
  end
  return #settings > 0 and settings or SETTINGS
end

-- A device that is listed but does not open is not absent: its specs fail.
local function present(setting)
  if not setting.gpu then return true end
  for _, device in ipairs(pn.devices()) do
    if device.id == setting.device then return true end
  end
  return false
end

local function declare(setting, body)
  local device, jit
  busted.before_each(function()
    jit = pn.configure().jit
    device = pn.use(setting.device)
    pn.configure { jit = setting.jit }
  end)
  busted.after_each(function()
    pn.use(device)
    pn.configure { jit = jit }
  end)
  body(pn, setting)
end

return function(body)
  for _, setting in ipairs(chosen()) do
    busted.describe("#" .. setting.name, function()
      if present(setting) then return declare(setting, body) end
      busted.pending("skipped: there is no " .. setting.device)
    end)
  end
end
