-- Each stated limit is reached, and input past it is refused, under caps on memory and processor time.
local cases = require "spec.limits.cases"
local tools = require "spec.support.tools"

-- An instrumented build is slow, and AddressSanitizer reserves terabytes of addresses.
local INSTRUMENTED = os.getenv "PERILUNE_SPEC_INSTRUMENTED"

describe("under caps on memory and time,", function()
  local path = tools.scratch()

  local function capped(mebibytes, ...)
    local words = INSTRUMENTED and { "prlimit", "--cpu=20" } or { "prlimit", "--cpu=3", "--as=" .. (mebibytes << 20) }
    for _, word in ipairs {
      "env", "LUA_CPATH_5_4=" .. tools.build .. "/?.so", "FOLDER=" .. path(), "PERILUNE_JIT=never",
      "PERILUNE_THREADS=1", "OPENBLAS_NUM_THREADS=1", os.getenv "LUA" or "lua5.4", ...,
    } do words[#words + 1] = word end
    return tools.run(table.unpack(words))
  end

  for k, case in ipairs(cases) do
    it(("the limit on %s holds %s"):format(case.row, case.what or ""), function()
      local page = tools.read(("docs/%s.md"):format(case.page or "limits"))
      assert(page:find("\n| " .. case.row, 1, true), "the manual does not state it")
      local output = capped(512, "-e", ([[
        local case = dofile "spec/limits/cases.lua"[%d]
        for _, n in ipairs(case.past) do print((select(2, pcall(case.try, n)))) end
        case.try(case.most)]]):format(k))
      local refusals = 0
      for line in output:gmatch "[^\n]+" do
        tools.contains(line, case.says)
        refusals = refusals + 1
      end
      assert.equal(#case.past, refusals)
    end)
  end

  if not INSTRUMENTED then
    -- OpenBLAS would try for ever to map its buffers.
    it("a product works without the BLAS's buffers, and a solve says that it lacks them", function()
      local output = capped(256, "-e", [[
        local pn = require "perilune"
        local a, most = pn.eye(200):copy(), pn.ones(64 << 20, { dtype = "u8" }):eval()
        print(a:matmul(a):sum(), pcall(a.inv, a))
        most:free()
        print(a:inv():sum())]])
      assert.matches("^200.0\tfalse\t[^\n]*OpenBLAS needs[^\n]*\n200.0\n$", output)
    end)

    for _, extension in ipairs { "h5", "ogg" } do
      it(("the library for .%s files does not crash as memory runs out"):format(extension), function()
        local refusals = capped(128, "spec/limits/squeeze.lua", path("file." .. extension))
        assert.is_true(tonumber(refusals) > 0)
      end)
    end
  end

  it("every call with odd arguments comes back", function()
    for seed = 1, 2 do
      local output = capped(512, "spec/limits/misuse.lua", 5000, seed)
      assert.is_true(tonumber(output:match "5000 calls came back, and (%d+) of them worked") > 500)
    end
  end)
end)
