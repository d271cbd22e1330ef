-- Whole programs that embed Perilune: those of spec/hosts/ and of examples/.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local function absolute(path) return tools.run("realpath", path):match "[^\n]+" end

local hosts = absolute(tools.build) .. "/hosts/"

describe("a host", function()
  local path = tools.scratch()

  local function run(variables, program, ...)
    local words = { "env", "-C", path() }
    for name, value in pairs(variables) do words[#words + 1] = name .. "=" .. value end
    words[#words + 1] = hosts .. program
    return tools.run(table.unpack(table.move({ ... }, 1, select("#", ...), #words + 1, words)))
  end

  it("needs no more than 30 lines, which the manual shows", function()
    local source = tools.read "examples/host.c"
    assert.is_true(select(2, source:gsub("\n", "")) <= 30)
    tools.contains(tools.read "docs/embedding.md", source)
    assert.equal("18.0\nthe last sample is now 4\n", run({}, "host"))
  end)

  it("can be written in C++", function() run({}, "plus") end)

  it("sees no names but those of the header, and brings its own Lua", function()
    local header = tools.read "src/perilune.h" .. "luaopen_perilune_busted( luaopen_perilune_mpi("
    for file, option in pairs { ["perilune.so"] = "-D", ["libperilune.so"] = "-D", ["libperilune.a"] = "-g" } do
      local names = tools.run("nm", option, "--defined-only", tools.build .. "/" .. file)
      tools.contains(names, "perilune_lend_")
      for name in names:gmatch " %a (%a%S*)" do tools.contains(header, name .. "(") end
    end
    assert.not_matches("liblua", tools.run("readelf", "-d", tools.build .. "/perilune.so"))
  end)

  it("needs no Lua library", function() run({}, "guest", "sandbox") end)

  it("needs no compiler", function()
    local bare = { PATH = path(), PERILUNE_CACHE_DIR = "" }
    run(bare, "guest", "threads")
    local output = run(bare, "particles", absolute "examples/particles.lua", 1000000, 3)
    tools.contains(output, "frame 3: mean height 5.4837")
  end)

  it("steers the flock alike while its kernels are compiled and without a compiler", function()
    local function flock(variables)
      local output = run(variables, "flock", absolute "examples/flock.lua", 8)
      return (assert(output:match "frame 8: [%d.]+ ms, mean vx (%S+)", output))
    end
    assert.equal(flock { PERILUNE_JIT = "never" }, flock { PERILUNE_JIT = "auto", PERILUNE_CACHE_DIR = path "cache" })
  end)

  it("closes states with no thread or file left behind", function() run({}, "guest", "cycles", 50) end)

  it("keeps its signal handlers and mask, and may reap or ignore children", function()
    run({}, "guest", "signals", "reap")
    run({}, "guest", "signals", "ignore")
  end)

  it("may fork while a kernel is being compiled", function() run({}, "guest", "fork_compiling") end)

  it("loads a bundle where scripts have no files and no compiler", function() run({}, "guest", "bundle") end)

  it("may change its folder, and remove it", function() run({}, "guest", "folder") end)

  it("may delete a tensor after Lua has unloaded the module", function()
    run({ LUA_CPATH_5_4 = absolute(tools.build) .. "/?.so" }, "loader")
  end)

  it("reloads the particles' script while it runs, and outlives a faulty one", function()
    local function write(height)
      local script = "return function(particles) particles:field('y'):fill(" .. height .. ") end"
      assert(os.rename(tools.write(path "next.lua", script), path "physics.lua"))
    end
    write "1"
    local pipe <close> = assert(io.popen(("'%sparticles' '%s' 10 1800 2>&1"):format(hosts, path "physics.lua")))
    local function await(text)
      for line in pipe:lines() do
        if line:find(text, 1, true) then return end
      end
      error("it never printed " .. text)
    end
    await "height 1.0000"
    write "2.0"
    await "height 2.0000"
    write "("
    await "unexpected symbol"
    write "io.read()"
    await "global 'io'"
    await "height 2.0000"
  end)

  each(function(_, setting)
    local function guest(further, ...) return run(tools.environment(setting, further), "guest", ...) end

    it("runs four states on four threads", function() guest({}, "threads") end)

    if setting.name == "cuda" then
      it("keeps its signal actions through NVRTC", function() guest({}, "signals", "reap") end)
    end

    it("keeps its floating-point mode, which changes no result", function() guest({}, "float") end)

    local it_with_locales = os.execute "test -f /usr/share/i18n/locales/de_DE" and it or pending

    it_with_locales("keeps a locale with a decimal comma, which changes no kernel or file", function()
      tools.run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", path "comma")
      guest({ LOCPATH = path() }, "locale", "comma")
    end)

    it("can fork, and the child has the CPU but no GPU", function()
      tools.contains(guest({}, "fork"), setting.gpu and "fork" or "5")
    end)
  end)
end)
