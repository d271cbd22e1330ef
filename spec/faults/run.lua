-- Fails each step of each call in turn: lua5.4 spec/faults/run.lua FOLDER all|GROUP|NUMBER KIND...
-- The kinds are host, lua, system, device, driver and interrupt. It runs on $PERILUNE_DEVICE under $PERILUNE_JIT.
-- With $STRIDE, each step that fails is up to so many after the last, at random.
local faults = require "faults"
local calls = require "spec.faults.calls"

local folder, scope, stride = arg[1], arg[2], tonumber(os.getenv "STRIDE" or 1)
local trial = string.dump(assert(loadfile "spec/faults/trial.lua"))

-- What a message must hold, for each kind.
local CAUSES = {
  host = { "memory" },
  lua = { "memory" },
  device = { "memory" },
  interrupt = { "interrupted" },
  driver = { "cuda", "CUDA", "opencl", "NVRTC" },
  system = { "Read-only", "open files", "memory", "No space", "quota", "Input/output", "unavailable", "cannot load" },
}

local function names_cause(kind, message)
  for _, cause in ipairs(CAUSES[kind]) do
    if message:find(cause, 1, true) then return true end
  end
end

-- Says what went wrong, if anything did. `right` is what the call gives when nothing fails.
local function judge(kind, right, ran, struck, message, between, results, after)
  if not ran then return "the next call failed: " .. struck end
  if message and not names_cause(kind, message) then return "an unclear error: " .. message end
  if message and between ~= right.before and not right.in_part then
    return "an array changed, though it raised " .. message
  end
  if results ~= right.results then return "the results are " .. results:sub(1, 200) end
  if after ~= right.after then return "the arrays end as " .. after:sub(1, 200) end
  if faults.held() ~= right.held then return ("a leak: %s, not %s"):format(faults.held(), right.held) end
end

local function learn(source)
  local _, before, results, after = assert(faults.run(trial, source, folder))
  return { before = before, results = results, after = after, held = faults.held(), in_part = source:find "in part" }
end

local injected, raised, wrong = 0, 0, 0

-- The fault comes at step n alone, or lasts from there on.
local function sweep(source, kind, lasting)
  local right = learn(source)
  local n = 0
  repeat
    n = n + math.random(stride)
    local lost = faults.lost()
    local ran, struck, message, between, results, after =
      faults.run(trial, source, folder, kind, n, lasting and math.maxinteger or n)
    if faults.lost() > lost then right.held = faults.held() end -- what Lua did not finalize stays
    local complaint = judge(kind, right, ran, struck, message, between, results, after)
    if complaint then
      wrong = wrong + 1
      return print(("%s\n  %s fault %s step %d: %s"):format(source, kind, lasting and "from" or "at", n, complaint))
    end
    injected, raised = injected + (struck and 1 or 0), raised + (message and 1 or 0)
  until not struck
end

math.randomseed(1)
local group = calls[scope] or scope == "all" and { 1 } or { tonumber(scope), tonumber(scope) }
for k = group[1], group[2] or #calls do
  for _, kind in ipairs { table.unpack(arg, 3) } do
    if kind ~= "interrupt" or not calls[k]:find "require" then sweep(calls[k], kind, false) end
    if kind ~= "interrupt" then sweep(calls[k], kind, true) end
  end
end
print(("%d faults injected, %d raised, %d mishandled"):format(injected, raised, wrong))
os.exit(wrong == 0, true)
