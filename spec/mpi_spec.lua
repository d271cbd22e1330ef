-- perilune.mpi under mpirun: whole jobs, and the specs of spec/mpi/, which every rank runs.
-- $PERILUNE_SPEC_RANKS lists the sizes of job for those.
local each = require "spec.support.each"
local mpirun = require "spec.support.mpirun"
local pn = require "perilune"
local tools = require "spec.support.tools"

local PROGRAM, LUA = tools.build .. "/perilune", os.getenv "LUA" or "lua5.4"

describe("the core", function()
  local path = tools.scratch()

  it("needs no MPI, and says so when perilune.mpi has not been built", function()
    assert.not_matches("libmpi", tools.run("ldd", tools.build .. "/perilune.so", PROGRAM))
    tools.run("cp", tools.build .. "/perilune.so", path())
    local output, ok = tools.lua({}, "-e", ("package.cpath = %q require 'perilune.mpi'"):format(path "?.so"))
    assert.is_false(ok)
    tools.contains(output, "perilune.mpi was not built")
  end)
end)

if not tools.has_mpi then return pending "skipped: perilune.mpi has not been built" end

local function succeed(...)
  local output, ok = mpirun.run(...)
  assert.is_true(ok, output)
  return output
end

it("perilune.mpi keeps to the thread that a host's MPI allows", function()
  local output = succeed(1, { LUA_CPATH_5_4 = tools.build .. "/?.so" }, tools.build .. "/hosts/funneled")
  tools.contains(output, "only the thread that started MPI", "main: opened")
end)

local function script(code) return "-e", 'mpi = require "perilune.mpi" ' .. code end

-- Compiling is slow, so the other settings run only what is tagged.
each(function(_, setting)
  for ranks in (os.getenv "PERILUNE_SPEC_RANKS" or setting.name == "never" and "2" or ""):gmatch "%d+" do
    it(("passes spec/mpi/ on %d ranks"):format(ranks), function()
      local output = succeed(ranks, { PERILUNE_SPEC_SETTINGS = setting.name }, LUA, "scripts/busted.lua",
        "--pattern=_ranks", "--output=plainTerminal", setting.name == "never" and "spec/mpi" or "--tags=small")
      local _, passed = output:gsub("[1-9]%d* successes / 0 failures / 0 errors / 0 pending", "")
      assert.equal(tonumber(ranks), passed, output)
    end)
  end
end)

describe("a job", function()
  it("is one rank without mpirun, and the program finds the module", function()
    local code = "print(mpi.rank(), mpi.size(), mpi.distribute(pn.range(10)):sum())"
    assert.equal("0\t1\t55\n", tools.run("env", "-u", "LUA_CPATH", "-u", "LUA_CPATH_5_4", PROGRAM, script(code)))
  end)

  it("raises on the other ranks when one has left the script", function()
    for _, leave in ipairs { "error 'gone'", "os.exit(0)" } do
      local output, ok = mpirun.run(3, {}, PROGRAM, script("if mpi.rank() == 1 then " .. leave .. " end " ..
        "for _ = 1, 2 do print(pcall(mpi.barrier)) end"))
      assert.equal(leave == "os.exit(0)", ok, output)
      assert.equal(4, select(2, output:gsub("rank 0 is in barrier, and rank 1 has ended", "")), output)
    end
  end)

  it("ends when one rank has failed and the others make no more calls", function()
    local output, ok = mpirun.run(2, {}, PROGRAM, script "assert(mpi.rank() == 0, 'gone') while true do end")
    assert.is_false(ok)
    tools.contains(output, "gone", "rank 1 has failed")
  end)

  it("gives each rank its own GPU, in turn", function()
    local mock = tools.run("realpath", tools.build .. "/mock.so"):match "[^\n]+"
    local variables = { PERILUNE_CUDA_LIBRARY = mock, PERILUNE_NVRTC_LIBRARY = mock, MOCK_DEVICES = 2 }
    local output = succeed(3, variables, PROGRAM, "--device", "gpu", script [[
      local function on(name) return pn.zeros(0, { device = name }):device() end
      io.write(("%d %s %s %s %s\n"):format(mpi.rank(), pn.use(), on "auto", on "cuda", on "cuda:0"))]])
    tools.contains(output, "0 cuda:0 cuda:0 cuda:0 cuda:0", "1 cuda:1 cuda:1 cuda:1 cuda:0",
      "2 cuda:0 cuda:0 cuda:0 cuda:0")
  end)

  it("shares out the cores, unless the threads have been chosen", function()
    local code = "print(pn.configure().threads)"
    local all = tonumber(tools.run("env", "PERILUNE_THREADS=", PROGRAM, "-e", code))
    assert.equal((math.max(all // 2, 1) .. "\n"):rep(2), succeed(2, { PERILUNE_THREADS = "" }, PROGRAM, script(code)))
    assert.equal((all .. "\n"):rep(2), succeed(2, { PERILUNE_THREADS = all }, PROGRAM, script(code)))
  end)
end)

describe("examples/mpi/", function()
  local path = tools.scratch()

  it("sines.lua gives the sum", function()
    local output, n = succeed(3, {}, PROGRAM, "examples/mpi/sines.lua", "1e5"), 1e5
    assert.near(math.sin(n / 2) * math.sin((n + 1) / 2) / math.sin(0.5), tonumber(output:match "sum (%S+),"), 1e-9)
  end)

  it("heat.lua follows the exact solution, also with empty parts", function()
    for _, side in ipairs { 2, 20 } do
      local output = succeed(3, {}, PROGRAM, "examples/mpi/heat.lua", side, 5)
      assert.near(0, tonumber(output:match "largest error (%S+)"), 1e-14)
    end
  end)

  it("sort.lua sorts a file", function()
    local keys = pn.randint(1000, 1, 3, { device = "cpu" })
    assert(keys:save(path "in.npy"))
    tools.contains(succeed(3, {}, PROGRAM, "examples/mpi/sort.lua", path "in.npy", path "out.npy"), "333 to 334")
    assert.is_true(pn.equal(keys:sort(), pn.load(path "out.npy", { device = "cpu" })))
  end)
end)
