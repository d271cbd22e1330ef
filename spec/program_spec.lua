-- The `perilune` program, away from a terminal.

local pn = require "perilune"
local tools = require "spec.support.tools"

describe("the program", function()
  local path = tools.scratch()

  -- Takes a line for the shell, where `perilune` is the program. Gives the status and both streams.
  local function shell(line)
    local build = tools.run("realpath", tools.build):match "[^\n]+"
    local output = tools.run("env", "-C", path(), "PATH=" .. build .. ":" .. os.getenv "PATH", "TERM=xterm",
      "LUA_CPATH_5_4=" .. build .. "/?.so", "PERILUNE_CACHE_DIR=" .. path "kernels",
      "sh", "-c", "{ " .. line .. "; } 2>errors; echo $?")
    local printed, status = output:match "^(.-)(%d+)\n$"
    return tonumber(status), printed, tools.read(path "errors")
  end

  local function fails(wanted, line, ...)
    local status, printed, errors = shell(line)
    assert.same({ wanted, "" }, { status, printed })
    tools.contains(errors, ...)
    return errors
  end

  it("runs code, scripts and its input, with pn loaded", function()
    tools.write(path "s.lua", "#!/usr/bin/env perilune\nprint(n, arg[0], arg[-1], #arg, ...)")
    assert.same({ 0, "55\n", "" }, { shell "perilune -e 'print(pn.range(10):sum())'" })
    assert.same({ 0, "true\n", "" }, { shell [[perilune -e 'print(require "perilune" == pn)']] })
    assert.same({ 0, "2\ts.lua\tn=n+1\t2\t-i\ta b\n", "" }, { shell "perilune -e n=1 -e n=n+1 s.lua -i 'a b'" })
    assert.same({ 0, "3\n", "" }, { shell "echo 'print(#pn.range(3))' | perilune" })
    assert.same({ 0, "a\n", "" }, { shell "echo 'print(...)' | perilune - a" })
    assert.same({ 0, "3\n", "" }, { shell "printf 'local x = 1\\nx +\\n2' | perilune -i" })
  end)

  it("gives its version and its usage", function()
    assert.matches("^Perilune " .. pn.version .. " %(Lua 5%.4", (select(2, shell "perilune --version")))
    local status, usage = shell "perilune --help"
    assert.equal(0, status)
    tools.contains(usage, "usage: perilune", "--device", "cache clear")
  end)

  it("exits with 1 for a failure, 2 for misuse, or as the script says", function()
    tools.write(path "s.lua", "local function f() pn.zeros(-1) end\nf()")
    assert.matches("^perilune: s.lua:1: zeros: [^\n]*\n  at s.lua:2\n$", fails(1, "perilune s.lua"))
    fails(1, "perilune missing.lua", "cannot open missing.lua")
    fails(1, "perilune -e 'x ='", "-e:1:")
    fails(1, "perilune --device abacus -e 'print(1)'", 'unknown device "abacus"')
    fails(1, "PERILUNE_JIT=maybe perilune -e 'print(1)'", "PERILUNE_JIT must be")
    fails(1, "perilune --version >/dev/full", "cannot write")
    for _, misuse in ipairs { "--fast", "-e", "--device", "cache wipe", "devices all", "check all", "-i devices" } do
      fails(2, "perilune " .. misuse, "perilune --help")
    end
    fails(7, "perilune -e 'os.exit(7)'")
  end)

  it("lists the devices, and starts on the one that is named", function()
    local _, listing = shell "perilune devices"
    for _, device in ipairs(pn.devices()) do assert.matches("\n" .. device.id .. " +[%d.]+ GiB  %a+ ", listing) end
    local last = table.remove(pn.devices()).id
    assert.same({ 0, last .. "\n", "" }, { shell("perilune --device " .. last .. " -e 'print(pn.use())'") })
  end)

  it("measures and clears the cache, and leaves other files there", function()
    assert.same({ 0, path "kernels" .. ": 0 kernels, 0.0 MiB\n", "" }, { shell "perilune cache" })
    shell "PERILUNE_JIT=always perilune -e 'pn.range(1000):copy()' && touch kernels/notes"
    tools.contains(select(2, shell "perilune cache"), ": 1 kernel,")
    tools.contains(select(2, shell "perilune cache clear"), "removed 1 kernel,")
    assert.same({ "notes" }, tools.files(path "kernels"))
    tools.contains(select(2, shell "PERILUNE_CACHE_DIR= perilune cache clear"), "is off")
    fails(1, "PERILUNE_CACHE_DIR=kernels/notes perilune cache", "cannot read", "Not a directory")
  end)

  it("lets a C module use Lua and perilune.h", function()
    assert.same({ 0, "false\tsum: interrupted\n", "" },
      { shell [[perilune -e 'require "alarm".now() print(pcall(pn.sum, pn.range(9)))']] })
  end)

  it("draws no progress bar without a terminal", function()
    assert.same({ 0, "false\n", "" }, { shell [[perilune -e 'local alarm = require "alarm"
      alarm.after(1.3, true) print((pcall(pn.sum, pn.range(1e14)))) alarm.finish()']] })
  end)

  it("passes on warnings", function()
    local work = "local finish = pn.clock() + 1 repeat pn.range(3e7):map(math.sin):sum() until pn.clock() > finish"
    local _, _, errors = shell("PERILUNE_CC=no-such-compiler perilune -e '" .. work .. "'")
    tools.contains(errors, "kernels are interpreted")
  end)
end)
