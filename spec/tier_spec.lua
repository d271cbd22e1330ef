-- Between the interpreter and compiled code: compiling in the background, and bundles.
local tools = require "spec.support.tools"

local child, contains, raises = tools.child, tools.contains, tools.raises

describe("under auto", function()
  local path = tools.scratch()

  -- The compiler does nothing until the file `go` is there.
  local function gated()
    tools.write(path "cc", '#!/bin/sh\necho $$ >"$HERE/pid"\n'
      .. 'until [ -e "$HERE/go" ]; do sleep 0.01; nice >"$HERE/n"; mv "$HERE/n" "$HERE/nice"; done\nexec cc "$@"\n')
    tools.run("chmod", "+x", path "cc")
    tools.run("mkdir", "-p", path "tmp")
    return { PERILUNE_CC = path "cc", PERILUNE_CACHE_DIR = path "cache", TMPDIR = path "tmp", HERE = path() }
  end

  it("short work goes on while the compiler runs, which is reaped even if the state is idle", function()
    local got, printed = child(gated(), function(pn)
      local here = os.getenv "HERE"
      local function exists(name) return os.execute(("test -e '%s'"):format(name)) end
      local function frame() return pn.range(20000):map(function(v) return math.sin(v) / 3 end):maximum() end
      local first, same = nil, true
      local compiles = pn.profile(function()
        first = frame() -- on a busy machine even this may start the compiler
        repeat
          for _ = 1, 50 do same = same and frame() == first end
        until exists(here .. "/nice")
      end).compiles
      io.open(here .. "/go", "w"):close()
      local process = "/proc/" .. io.open(here .. "/pid"):read "l"
      while exists(process) or not os.execute(("ls '%s'/cache/*.kernel >/dev/null 2>&1"):format(here)) do end
      return { same = same and frame() == first, compiled = compiles > 0 }
    end)
    assert.same({ { same = true, compiled = true }, "", {} }, { got, printed, tools.files(path "tmp") })
    assert.equal(math.min(tonumber(tools.run "nice") + 5, 19), tonumber(tools.read(path "nice")))
  end)

  for how, ending in pairs { closing = "os.exit(true, true)", exiting = "os.exit(true)" } do
    it(how .. " ends the compiler, and leaves no file", function()
      local output, ok = tools.lua(gated(), "-e", [[
        local pn = require "perilune"
        repeat pn.range(20000):map(math.sin):eval() until io.open(os.getenv "HERE" .. "/nice")
      ]] .. ending)
      assert.same({ "", true, {} }, { output, ok, tools.files(path "tmp") })
      assert.is_false((select(2, tools.execute { "test", "-e", "/proc/" .. tools.read(path "pid"):match "%d+" })))
    end)
  end

  it("long loops in a few elements change to compiled code midway, and write only once", function()
    assert.same({ compiles = 3, counts = { 1e8, 1e8 }, ticks = 2e7, sum = 10 * 5e7 },
      (child({ PERILUNE_CACHE_DIR = "" }, function(pn)
        local counts, ticks, sum = pn.zeros(2), pn.zeros(1), nil
        local compiles = pn.profile(function()
          pn.foreach(2, function(i)
            for _ = 1, 1e8 do counts[i] = counts[i] + 1 end
          end)
          pn.foreach(4, function(_)
            for _ = 1, 5e6 do pn.atomic_add(ticks, 1, 1) end
          end, { switch_below = 1 })
          sum = pn.range(4):map(function(v)
            local s = 0
            for k = 1, 1e8 do s = s + v * (k & 1) end
            return s
          end):sum()
        end).compiles
        return { compiles = compiles, counts = counts:totable(), ticks = ticks[1], sum = sum }
      end)))
  end)

  it("a large function is not compiled for work that would end sooner", function()
    assert.equal(0, (child({ PERILUNE_CACHE_DIR = "" }, function(pn)
      local function tree(depth, n)
        if depth == 0 then return "return " .. n * 0.37 end
        return ("if v * %d %% 1 < %f then %s else %s end"):format(depth * 7, n % 17 / 17,
          tree(depth - 1, 2 * n), tree(depth - 1, 2 * n + 1))
      end
      local f = load("return function(v) v = v * 0.001 " .. tree(10, 1) .. " end")()
      return pn.profile(function() pn.range(2e4):map(f):eval() end).compiles
    end)))
  end)
end)

describe("a bundle", function()
  local folder
  local WORK = [[
    local pn, scale = require "perilune", math.tointeger(...)
    local x = pn.range(300):map(function(v)
      local s = 0.0
      for k = 1, v * scale do s = s + math.sin(k) end
      return s
    end)
    print(("%a"):format(x:eval()[300]))
  ]]

  local function path(name) return folder .. "/" .. name end

  -- Gives all that the work prints, with a warning if it took long and was interpreted.
  local function run(variables, bundle, scale)
    variables.PERILUNE_CC, variables.PERILUNE_CACHE_DIR = path "no-cc", ""
    local loading = bundle and ("assert(require 'perilune'.loadkernels(%q))"):format(path(bundle)) or ""
    return (tools.lua(variables, "-W", "-e", loading, path "work.lua", scale))
  end

  local function save(name, options)
    local output, ok = tools.lua({ PERILUNE_JIT = "never" }, "-e",
      ("loadfile(%q)(1) print(assert(require 'perilune'.savekernels(%q, %s)))")
        :format(path "work.lua", path(name), options))
    assert.is_true(ok, output)
    return tonumber(output:match "(%d+)\n$")
  end

  setup(function()
    folder = tools.run("mktemp", "-d"):match "[^\n]+"
    tools.write(path "work.lua", WORK)
    assert.equal(1, save("all", "nil"))
  end)

  teardown(function() tools.run("rm", "-r", folder) end)

  it("runs with no compiler and no warning, and gives the interpreter's bits at each width", function()
    for _, bits in ipairs { 0, 256, 512 } do
      local interpreted = run({ PERILUNE_VECTOR_BITS = bits }, nil, 400)
      contains(interpreted, "interpreted")
      assert.equal(interpreted:match "%S+\n$", run({ PERILUNE_VECTOR_BITS = bits }, "all", 400))
    end
  end)

  it("is used under never", function()
    local maps = tools.lua({ PERILUNE_JIT = "never" }, "-e", ("require 'perilune'.loadkernels(%q) loadfile(%q)(1)"
      .. "print(io.open('/proc/self/maps'):read 'a')"):format(path "all", path "work.lua"))
    contains(maps, "perilune-kernel")
  end)

  it("for the least instruction set runs on a better one, with the same bits", function()
    if tools.run("uname", "-m") ~= "x86_64\n" then return pending "this is no x86-64" end
    save("least", '{ targets = { "x86-64" } }')
    assert.equal(run({}, "all", 400), run({}, "least", 400))
    save("wide", '{ targets = { "avx512" } }')
    contains(run({ PERILUNE_VECTOR_BITS = 256 }, "wide", 1), "no code that this processor can run")
  end)

  it("warns of long work that it lacks, with its line", function()
    contains(tools.lua({ PERILUNE_CC = path "no-cc", PERILUNE_CACHE_DIR = "" }, "-W", "-e",
      ("local pn = require 'perilune' pn.loadkernels(%q)\npn.range(1e8):map(math.cos):sum()"):format(path "all")),
      "(command line):2:", "in no bundle")
  end)

  it("is refused whole if it is cut, altered, foreign or no bundle", function()
    local pn, bytes = require "perilune", tools.read(path "all")
    local middle = #bytes // 2
    for text, says in pairs {
      [""] = "not a bundle",
      ["print 'a Lua file of some length'"] = "not a bundle",
      [bytes:sub(1, 20)] = "damaged",
      [bytes:sub(1, -2)] = "damaged",
      [bytes:sub(1, middle - 1) .. string.char(bytes:byte(middle) ~ 1) .. bytes:sub(middle + 1)] = "damaged",
      [bytes:sub(1, 16) .. "9" .. bytes:sub(18)] = "another version",
    } do
      local loaded, message = pn.loadkernels(tools.write(path "bad", text))
      assert.is_nil(loaded)
      contains(message, path "bad", says)
    end
    raises(function() pn.savekernels(path "none", { targets = { "z80" } }) end, "z80")
    raises(function() pn.savekernels(path "none", { targets = {} }) end, "targets")
  end)

  it("can be C, for a host to link, and the program makes it in one command", function()
    local output = tools.run(tools.build .. "/perilune", "bundle", path "kernels.c", path "work.lua", 1)
    contains(output, "kernels.c: 1 kernel\n")
    tools.write(path "dump.c", '#include <stdio.h>\n#include "kernels.c"\n'
      .. "int main(void) { return fwrite(perilune_kernels, perilune_kernels_size, 1, stdout) != 1; }\n")
    tools.run("cc", "-Wall", "-Werror", path "dump.c", "-o", path "dump")
    tools.write(path "linked", tools.run(path "dump"))
    assert.equal(run({}, "all", 400), run({}, "linked", 400))
  end)
end)
