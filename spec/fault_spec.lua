-- Failure at every step. Each case ends in the right answer or a clear error, and the next call works.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local child, contains = tools.child, tools.contains

-- For each setting: the kinds of fault, the calls, and the stride between the steps that fail.
local SWEEPS = {
  never = {
    { "host", "usual" }, { "lua", "usual" }, { "system", "usual" }, { "interrupt", "usual", 20 },
    { "host", "long", 60 }, { "lua", "long", 600 }, { "system", "long", 4 }, { "interrupt", "long", 600 },
  },
  always = {
    { "host", "brief" }, { "system", "brief" },
    { "host", "programs", 10 }, { "lua", "programs", 30 }, { "interrupt", "programs", 30 },
  },
  opencl = { { "device", "brief" } },
  cuda = { { "host", "brief" }, { "device", "brief" }, { "driver", "brief" } },
}

each(function(_, setting)
  local path = tools.scratch()

  for _, sweep in ipairs(SWEEPS[setting.name]) do
    local kind, scope, stride = table.unpack(sweep)
    it(("%s faults in the %s calls are survived, with no leak and no array changed"):format(kind, scope), function()
      -- It counts leaks itself, and knows of the finalizers that Lua had no memory to call.
      local further = { STRIDE = stride, LSAN_OPTIONS = kind == "lua" and "detect_leaks=0" or nil }
      local output, ok = tools.lua(tools.environment(setting, further), "spec/faults/run.lua", path(), scope, kind)
      assert.is_true(ok, output)
      assert.is_true(tonumber(output:match "(%d+) raised, 0 mishandled") > 0)
    end)
  end
end)

-- $PREPARE is run first, with the module that injects faults.
local function squares()
  local faults = require "faults"
  assert(load(os.getenv "PREPARE" or "", "=prepare", "t", { faults = faults }))()
  package.loaded.perilune = nil
  local pn, sum = require "perilune", nil
  local profile = pn.profile(function() sum = pn.range(1000):map(function(v) return v * v end):eval()[1000] end)
  return { sum, profile.compiles }
end

describe("the disk cache", function()
  local path = tools.scratch()
  local COMPILED, CACHED = { 1000000, 1 }, { 1000000, 0 }

  local function variables(further)
    further = further or {}
    further.PERILUNE_CACHE_DIR, further.TMPDIR = path "cache", path()
    return tools.environment({ device = "cpu", jit = "always" }, further)
  end

  local function run(prepare) return (child(variables { PREPARE = prepare }, squares)) end
  local function entry() return path("cache/" .. tools.files(path "cache")[1]) end

  it("is read but not written when it is read-only", function()
    tools.run("mkdir", "-m", "500", path "cache")
    assert.same({ COMPILED, {} }, { run "faults.obey_permissions()", tools.files(path "cache") })
    tools.run("chmod", "700", path "cache")
    assert.same(COMPILED, run())
    tools.run("chmod", "500", path "cache")
    assert.same(CACHED, run "faults.obey_permissions()")
    tools.run("chmod", "700", path "cache")
  end)

  it("is neither read nor written when it is someone else's", function()
    assert.same({ COMPILED, {} }, { run "faults.pose_as_stranger()", tools.files(path "cache") })
    assert.same({ COMPILED, COMPILED, CACHED }, { run(), run "faults.pose_as_stranger()", run() })
  end)

  it("does not run an entry that is cut, altered, another key's, or no file", function()
    run()
    local file = entry()
    local good = tools.read(file)
    child(variables(), function(pn) return (pn.range(1000) + 1):eval()[1] end)
    local names = tools.files(path "cache")
    local other = path("cache/" .. names[file:find(names[1], 1, true) and 2 or 1])
    local function flip(at) return good:sub(1, at - 1) .. string.char(good:byte(at) ~ 1) .. good:sub(at + 1) end
    for _, bad in ipairs { good:sub(1, -2), good:sub(1, 16), good .. "x", flip(1), flip(#good), tools.read(other) } do
      tools.write(file, bad)
      assert.same(COMPILED, run())
    end
    tools.run("rm", file)
    tools.run("mkfifo", file)
    assert.same({ COMPILED, CACHED }, { run(), run() })
  end)

  -- Gives whether step n was reached, and failed.
  local function strike(kind, n)
    local output, ok = tools.lua(variables(), "-e", ([[
      local faults, pn = require "faults", require "perilune"
      local x = pn.range(1000):map(function(v) return v * v end)
      local struck, ok, y = faults.try(%q, %d, %d, function() return x:copy() end)
      assert(not ok or y[1000] == 1000000)
      print(struck, ok or y)]]):format(kind, n, n))
    assert.is_true(ok or kind == "kill" and not output:find "traceback", output)
    return not output:find "^false\ttrue", output
  end

  it("is left sound by a full disk, or any other failed system call, while it is filled", function()
    local spared = 0
    for n = 1, math.huge do
      local struck, output = strike("system", n)
      if not struck then break end
      assert.is_true(#tools.files(path()) <= 1, "a temporary folder was left")
      if output:find "true\ttrue" then spared = spared + 1 else assert.matches("cannot %a+", output) end
      tools.run("find", path(), "-name", ".perilune-*", "-exec", "false", "{}", "+")
      tools.run("rm", "-rf", path "cache")
    end
    assert.is_true(spared >= 5)
  end)

  it("is left sound by a process that is killed at any step, whose draft can be cleared", function()
    local drafts = 0
    for n = 1, math.huge do
      if not strike("kill", n) then break end
      if tools.run("find", path(), "-path", "*/cache/*") ~= "" then
        drafts = drafts + 1
        assert.same({ COMPILED, CACHED }, { run(), run() })
        tools.run("env", "PERILUNE_CACHE_DIR=" .. path "cache", tools.build .. "/perilune", "cache", "clear")
        assert.same({}, tools.files(path "cache"))
      end
    end
    assert.is_true(drafts > 0)
  end)

  it("serves 16 processes that start at once while it is empty", function()
    local script = tools.write(path "job.lua", [[
      local pn = require "perilune"
      print(pn.range(1000):map(function(v) return v * v end):eval()[1000])]])
    local output = tools.lua(variables(), "-e", ([[
      local jobs = {}
      for k = 1, 16 do jobs[k] = io.popen((os.getenv "LUA" or "lua5.4") .. " %s 2>&1") end
      for _, job in ipairs(jobs) do io.write(job:read "a") end]]):format(script))
    assert.same({ ("1000000\n"):rep(16), 1, CACHED }, { output, #tools.files(path "cache"), run() })
  end)
end)

describe("a compiler", function()
  local path = tools.scratch()

  -- The engine's clock runs 500 times too fast, so that its patience is soon at an end.
  local function work()
    require "faults".hurry(tonumber(os.getenv "HASTE"))
    package.loaded.perilune = nil
    local pn, got = require "perilune", {}
    local function compiles(f) return pn.profile(function() got.ok, got.result = pcall(f) end).compiles end
    local function is_compiling()
      local names <close> = io.popen 'ls "$TMPDIR"'
      return names:read "a" ~= ""
    end
    local function sums()
      local x = pn.range(3e6)
      return (x % 2):sum() + (x % 3):maximum() + (x & 7):minimum()
    end
    -- Under auto the work does not wait, and goes on until every failure has been seen.
    while (is_compiling() and 1 or 0) + compiles(sums) > 0 and got.ok do end
    local result = got.result
    got.compiles = compiles(function() return (pn.range(3e6) % 5):prod() end)
    got.result = result
    pn.configure { jit = "never" }
    got.after = pn.range(100):sum()
    return got
  end

  local function with(script, jit, haste)
    tools.run("chmod", "+x", tools.write(path "cc", "#!/bin/sh\n" .. script .. "\n"))
    tools.run("mkdir", "-p", path "tmp")
    local got, printed = child({
      PERILUNE_CC = path "cc", PERILUNE_JIT = jit, PERILUNE_CACHE_DIR = path "cache", TMPDIR = path "tmp",
      HASTE = haste or 500,
    }, work)
    assert.same({ 5050, {} }, { got.after, tools.files(path "tmp") })
    return got, printed
  end

  local OUTPUT = 'for out; do :; done; '

  for _, case in ipairs {
    { "crashes", "kill -SEGV $$", "failed" },
    { "hangs", "sleep 60", "did not finish", hangs = true },
    { "hangs with its output closed", "exec sleep 60 >&- 2>&-", "did not finish", hangs = true },
    { "prints for ever", "yes", "did not finish", hangs = true },
    { "makes nothing", "true", "made no kernel" },
    { "cuts its library short", 'cc "$@"; ' .. OUTPUT .. 'truncate -s 5000 "$out"', "no whole library" },
    { "makes no library", OUTPUT .. 'echo nonsense >"$out"', "cannot load" },
  } do
    it(("that %s raises under always, and is done without under auto"):format(case[1]), function()
      contains(with(case[2], "always", not case.hangs and 1).result, case[3])
      local got, printed = with(case[2], "auto", not case.hangs and 100)
      assert.equal(1500002, got.result)
      contains(printed, "interpreted")
      assert.is_true(not case.hangs or got.compiles == 0, "it was run again")
    end)
  end

  it("is done without where the limit on a file's size is too low for it", function()
    local output = tools.run("sh", "-c", 'ulimit -f 4; exec "$@"', "sh", "env", "PERILUNE_CACHE_DIR=",
      "LUA_CPATH_5_4=" .. tools.build .. "/?.so", os.getenv "LUA" or "lua5.4", "-W", "-e",
      'print(require "perilune".range(1e8):map(function(v) return v * v & 1 end):sum())')
    contains(output, "50000000", "interpreted", "File too large")
  end)

  it("that leaves a server running is not waited for", function()
    assert.equal(1500002, with('sleep 25 >&2 & exec cc "$@"', "always", 5).result)
  end)
end)

describe("a process that is killed at any step of a save", function()
  local path = tools.scratch()

  for _, extension in ipairs { "npy", "mtx", "png" } do
    it(("leaves the old .%s file or the new one"):format(extension), function()
      local pn, file = require "perilune", path("array." .. extension)
      local old = pn.array({ { 1, 2 }, { 3, 4 } }, { dtype = "u8" })
      assert(old:save(file))
      local before, kills = tools.read(file), 0
      while not select(2, tools.lua({ PERILUNE_JIT = "never" }, "-e", ([[
        local faults, pn = require "faults", require "perilune"
        local x = pn.randint({ 90, 90 }, 0, 255, { dtype = "u8" })
        assert(select(3, faults.try("kill", %d, math.maxinteger, function() return x:save %q end)))
      ]]):format(kills + 1, file))) do
        kills = kills + 1
        assert.is_true(tools.read(file) == before and kills < 1000)
      end
      assert.same({ true, 8100 }, { kills >= 4, #assert(pn.load(file)) })
    end)
  end
end)
