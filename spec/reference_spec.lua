-- The reference in src/reference/ against the module, and what is made from it.
local pn = require "perilune"
local tools = require "spec.support.tools"

local topics = dofile "scripts/reference/topics.lua"

local function each_call(topic, f)
  for _, entry in ipairs(topic.entries) do
    for _, call in ipairs(entry.calls) do f(entry, call) end
  end
end

local function sorted_keys(set)
  local keys = {}
  for key in pairs(set) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function lacking(want, got)
  local missing = {}
  for key in pairs(want) do missing[key] = got[key] == nil or nil end
  return table.concat(sorted_keys(missing), ", ")
end

local function examples(topic)
  return table.concat(tools.list(#topic.entries, function(k)
    return "do\n" .. table.concat(topic.entries[k].example, "\n") .. "\nend"
  end), "\n")
end

local function absolute(path) return tools.run("realpath", path):match "[^\n]+" end

describe("the reference", function()
  local path = tools.scratch()

  local function run(script, topic)
    return tools.run("env", "-C", path(), "LUA_CPATH_5_4=" .. absolute(tools.build) .. "/?.so",
      "PERILUNE_DEVICE=cpu", "PERILUNE_JIT=never", os.getenv "LUA" or "lua5.4", absolute(script),
      tools.write(path "examples.lua", examples(topic)), topic.names[1])
  end

  it("has an entry for each name of the module, and for no other", function()
    local described = {}
    for _, topic in ipairs(topics) do
      each_call(topic, function(_, call) described[call.title] = topic.names[1] ~= "mpi" or nil end)
    end
    assert.equal("", lacking(pn, described), "these need an entry in src/reference/")
    assert.equal("", lacking(described, pn), "these do not exist")
  end)

  it("has a file for each topic, and a topic for each file", function()
    assert.equal(#tools.files "src/reference", #topics)
  end)

  for _, topic in ipairs(topics) do
    local is_mpi = topic.names[1] == "mpi" -- spec/mpi/ checks its names and options
    local example = is_mpi and not tools.has_mpi and pending or it

    example("has true examples of " .. topic.names[1], function()
      each_call(topic, function(entry, call)
        assert.matches("[.:]" .. call.name .. "%f[^%w_]", table.concat(entry.example, "\n"))
      end)
      run("spec/support/example.lua", topic)
    end)

    if not is_mpi then
      it("lists just the options that are accepted in " .. topic.names[1], function()
        local accepted, described = {}, {}
        for line in run("spec/support/options.lua", topic):gmatch "[^\n]+" do accepted[line] = true end
        local own = {}
        each_call(topic, function(entry, call)
          own[call.name] = true
          for _, field in ipairs(call.line:find "opts" and entry.fields or {}) do
            described[call.name .. " " .. field.name] = true
          end
        end)
        for line in pairs(accepted) do accepted[line] = own[line:match "%S+"] end
        assert.equal("", lacking(accepted, described), "these need a line in src/reference/")
        assert.equal("", lacking(described, accepted), "these are not accepted")
      end)
    end
  end

  it("is what docs/reference/ holds; if not, run `make reference`", function()
    tools.run("lua5.4", "scripts/reference/pages.lua", path())
    tools.run("diff", "-r", "docs/reference", path())
  end)
end)

describe("pn.help", function()
  it("gives a function's signature, types, options and example", function()
    tools.contains(pn.help "topk", "x:topk(k: integer, opts) -> Array, Array", "smallest", "block_size", "-->")
    tools.contains(pn.help "zeros", "a list of up to 8")
    tools.contains(pn.help "bench", "median", "runs")
  end)

  it("knows every name, and lists them in its index", function()
    local index = pn.help()
    for name in pairs(pn) do assert.matches("%s" .. name .. "%f[%s\0]", index) end
    for _, name in ipairs { "accumulate", "version", "tune" } do tools.contains(pn.help(name), name) end
    assert.equal(index, pn.help "")
  end)

  it("takes a name as people write it, a function or an array", function()
    for _, name in ipairs { "pn.sum", "x:sum", "x:sum()", "sum{dims = 1}", " sum ", pn.sum } do
      assert.equal(pn.help "sum", pn.help(name))
    end
    assert.equal(pn.help "tune", pn.help(pn.tune))
    assert.equal(pn.help "Array", pn.zeros(1):help())
  end)

  it("tells the functions of perilune.mpi from the core's", function()
    tools.contains(pn.help "mpi.load", "each touches only")
    tools.contains(pn.help "d:halo(1)", "periodic")
    assert.equal(pn.help "sum", pn.help "d:sum")
    assert.not_matches("mpi", pn.help "load")
    tools.raises(function() pn.help "halo" end, "try d:halo")
  end)

  it("describes operators, options, types and topics", function()
    tools.contains(pn.help "//", "round down")
    tools.contains(pn.help "[]", "x[mask]")
    tools.contains(pn.help "rev", "descending", "sortperm")
    tools.contains(pn.help "dtype", "x:dtype()", "Option dtype")
    tools.contains(pn.help "Slice", "step")
    tools.contains(pn.help "Sorting", "stable", "searchsortedlast")
  end)

  it("answers the names of other libraries, with code that runs", function()
    tools.contains(pn.help "argsort", "For argsort", "v:sortperm()", pn.help "sortperm")
    tools.contains(pn.help "np.maximum", "x:max(y)")
    tools.contains(pn.help "scipy.signal.fftconvolve", pn.help "convolve")
    tools.contains(pn.help "copyto!", "x:assign(y)")
    assert.equal(pn.help "norm", pn.help "np.linalg.norm")
    tools.raises(function() pn.range(3):clip(0, 1) end, "no method 'clip'", "x:clamp(0, 1)")
    for name, idiom in pairs(dofile "src/lua/foreign.lua") do
      assert.is_nil(pn[name], name)
      local scope = { pn = pn, math = math, x = pn.eye(2), y = pn.eye(2), v = pn.ones(2), w = pn.ones(2) }
      local run = assert(load("return " .. idiom, idiom, "t", scope))
      if not idiom:find '"x%.%l+"' and not idiom:find "imshow" and not idiom:find "plot" then run() end
    end
  end)

  it("suggests what an unknown name may have meant", function()
    local meant = { smu = "sum", cumsun = "cumsum", zero = "zeros", LinSpace = "linspace",
      search = "searchsortedfirst", variance = "var" }
    for typed, name in pairs(meant) do
      tools.raises(function() pn.help(typed) end, "help: there is no entry for '" .. typed, "try " .. name)
    end
    tools.raises(function() pn.help "%[(" end, "pn.help() lists")
    tools.raises(function() pn.help((" x"):rep(1e6)) end, "pn.help() lists")
    tools.raises(function() pn.help(print) end, "not Perilune's")
    tools.raises(function() pn.help(3) end, "must be a string")
  end)

  it("works in a state with no libraries", function()
    local output, ok = tools.lua({}, "-e", [[
      local require, write, G, pcall = require, io.write, _G, pcall
      debug.setmetatable("", nil)
      for name in pairs(G) do G[name] = nil end
      local pn = require "perilune"
      local _, complaint = pcall(pn.help, "smu")
      write(pn.help(), pn.help "sum", pn.help "dims", complaint)]])
    assert.is_true(ok, output)
    tools.contains(output, pn.help(), pn.help "sum", pn.help "dims", "try sum")
  end)
end)
