-- The programs in examples/, run as a user runs them.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

describe("examples", function()
  local path = tools.scratch()

  it("explain their arguments, and report a file that cannot be read", function()
    local function fails(text, ...)
      local output, ok = tools.lua({}, ...)
      assert.is_false(ok)
      tools.contains(output, text)
      assert.not_matches("traceback", output)
    end
    fails("usage", "examples/sines.lua", "many")
    fails("usage", "examples/softclip.lua")
    fails("config.json", "examples/search.lua", path(), "lines.txt", "query")
    fails("missing.npy", "examples/softclip.lua", path "missing.npy", path "out.npy")
    tools.write(path "wide.mtx", "%%MatrixMarket matrix coordinate real general\n1 2 0\n")
    for _, example in ipairs { "examples/cg.lua", "examples/pagerank.lua" } do
      fails("usage", example, "0")
      fails("missing.mtx", example, path "missing.mtx")
      fails("square", example, path "wide.mtx")
    end
    tools.write(path "negative.mtx", "%%MatrixMarket matrix array real general\n1 1\n-1\n")
    fails("positive definite", "examples/cg.lua", path "negative.mtx")
  end)

  it("search.lua finds a line again, whatever its accents and the others of its batch", function()
    local pn, weights, seed = require "perilune", {}, 0
    local function add(name, ...)
      seed = seed + 1
      weights[name] = pn.randn({ ... }, { seed = seed, dtype = "f32" }) / 2
    end
    for _, name in ipairs { "word", "position", "token_type" } do
      add("embeddings." .. name .. "_embeddings.weight", 9, 6)
    end
    for _, name in ipairs { "embeddings.LayerNorm", "attention.output.LayerNorm", "output.LayerNorm",
      "attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense",
      "intermediate.dense", "output.dense" } do
      name = name:find "^embeddings" and name or "encoder.layer.0." .. name
      add(name .. ".weight", 6, not name:find "Norm" and 6 or nil)
      add(name .. ".bias", 6)
    end
    assert(pn.save(weights, path "model.safetensors"))
    tools.write(path "vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\ncafe\n##s\ntea\n,\nand\n")
    tools.write(path "config.json", [[{"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2,
      "layer_norm_eps": 1e-12, "max_position_embeddings": 8}]])
    tools.write(path "lines.txt", "tea, cafes\n\nCAFÉS,tea\nmilk\n" .. ("tea and "):rep(9) .. "\n")
    local output, ok = tools.lua({ PERILUNE_DEVICE = "cpu", PERILUNE_JIT = "never" },
      "examples/search.lua", path(), path "lines.txt", "cafes , tea")
    assert.is_true(ok, output)
    assert.matches("^1.0000  CAFÉS,tea\n0%.[^\n]*\n[^\n]*\n[^\n]*\n$", output)
    local tokenise = dofile "examples/bert/wordpiece.lua" (path "vocab.txt", 8)
    assert.same({ 3, 5, 6, 8, 2, 4 }, tokenise "CAFÉS, teapot")
  end)

  it("align.lua finds the cheapest alignment", function()
    local output = tools.lua({ PERILUNE_DEVICE = "cpu" }, "examples/align.lua", "kitten", "sitting")
    assert.equal("kitten-\nsitting\ncost 8\n", output)
  end)

  it("route.lua finds the same cost both ways", function()
    local output = tools.lua({ PERILUNE_DEVICE = "cpu" }, "examples/route.lua", "2")
    local cost = 1.5 + 1.5 + math.sin(1 / 9) * math.cos(1 / 7)
    local plain, compiled = output:match "cost (%S+).*cost (%S+)"
    assert.near(cost, tonumber(plain), 1e-14)
    assert.equal(plain, compiled)
  end)

  it("tune.lua tries every combination, and the best gives the answer", function()
    local output = tools.lua({ PERILUNE_DEVICE = "cpu" }, "examples/tune.lua", "30000")
    assert.equal(6, select(2, output:gsub("block_size[^\n]* us\n", "")))
    assert.near(10000, tonumber(output:match "sum of squares (%S+)"), 300)
  end)

  it("cg.lua and pagerank.lua make matrices of their own", function()
    local output = tools.lua({ PERILUNE_DEVICE = "cpu" }, "examples/cg.lua", "20")
    tools.contains(output, "400 unknowns, 1920 entries")
    assert.near(0, tonumber(output:match "largest error (%S+)"), 1e-6)
    output = tools.lua({ PERILUNE_DEVICE = "cpu" }, "examples/pagerank.lua", "1000")
    assert.equal("1", output:match "page (%d+)")
  end)

  each(function(pn, setting)
    local function run(...)
      local output, ok = tools.lua(tools.environment(setting), ...)
      assert.is_true(ok, output)
      return output
    end

    it("sines.lua gives the sum, and labels its estimate", function()
      local output, n = run("examples/sines.lua", "1e5"), 1e5
      local sum = math.sin(n / 2) * math.sin((n + 1) / 2) / math.sin(0.5)
      assert.near(sum, tonumber(output:match "%-%-> (%S+)"), 1e-9)
      tools.contains(output, setting.device, "extrapolated")
    end)

    it("cg.lua solves the system in a file", function()
      local banner = "%%MatrixMarket matrix coordinate integer symmetric\n"
      tools.write(path "a.mtx", banner .. "3 3 5\n1 1 4\n2 1 1\n2 2 3\n3 2 -1\n3 3 9\n")
      local output = run("examples/cg.lua", path "a.mtx")
      tools.contains(output, "7 entries", setting.device, "3 iterations")
      assert.near(0, tonumber(output:match "largest error (%S+)"), 1e-12)
    end)

    -- With one link, the first page has only its half of what is spread: r = (1 - 0.85 r) / 2.
    it("pagerank.lua ranks the graph in a file", function()
      tools.write(path "a.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n")
      local output = run("examples/pagerank.lua", path "a.mtx")
      assert.equal("2", output:match "page (%d+)")
      assert.near(1 / 2.85, tonumber(output:match "page 1 +(%S+)"), 1e-8)
    end)

    -- The set's area is 1.507, and points that escape late add a little.
    it("mandelbrot.lua saves the set, which is black", function()
      local output = run("examples/mandelbrot.lua", path "set.png", "101")
      assert.near(1.53, tonumber(output:match "about (%S+)"), 0.08)
      local image = assert(pn.load(path "set.png"))
      assert.same({ 101, 101, 3 }, image:shape())
      assert.same({ 0, true }, { image(51, 70, 3), image(1, 1, 3) > 0 })
    end)

    it("pathtracer.lua shows its progress, and saves what plain Lua would draw", function()
      local width, samples = 16, 20
      tools.contains(run("examples/pathtracer.lua", path "scene.png", width, samples), "20 of 20 samples")
      local image, sample = assert(pn.load(path "scene.png")), loadfile "examples/pathtracer.lua" "pathtracer"
      assert.same({ width // 2, width, 3 }, image:shape())
      local function level(row, column, key)
        local sum = 0
        for _ = 1, samples do sum = sum + sample(row, column, width)[key] end
        return 255 * math.min(sum / samples, 1) ^ (1 / 2.2)
      end
      for channel, key in ipairs { "x", "y", "z" } do
        local function drawn(i, j) return level(i, j, key) end
        local plain = pn.tabulate({ 8, 16 }, drawn, { translate = false, seed = 1 })
        local errors = image:view({}, {}, channel) - plain
        assert.near(0, errors:view(1, {}):abs():maximum(), 8) -- the sky has little noise
        assert.near(0, errors:mean(), 10)
        for left = 1, width, 4 do assert.near(0, errors:view({}, { left, left + 3 }):mean(), 20) end
      end
    end)

    -- Four such plates, turned, add up to one that is hot all over.
    it("heat.lua settles at a quarter of the edge's temperature", function()
      tools.contains(run("examples/heat.lua", "6", "400"), "Temperature", "mean 25.0000")
    end)

    it("option.lua agrees with the formula, within its error", function()
      local output = run("examples/option.lua", "1e5")
      local price, margin = output:match "simulated (%S+) %+%- (%S+)"
      tools.contains(output, "Black-Scholes 7.1281")
      assert.near(0.04, tonumber(margin), 0.005)
      assert.near(7.1281, tonumber(price), 4 * tonumber(margin))
    end)

    it("kmeans.lua finds the three kinds of stone", function()
      local output, found = run("examples/kmeans.lua", "examples/stones.csv"), {}
      tools.contains(output, "35 of 36 rows", "length\twidth\tweight")
      for size, weight in output:gmatch "\n(%d+)\t%S+\t%S+\t(%S+)" do
        found[#found + 1] = { tonumber(weight), tonumber(size) }
      end
      table.sort(found, function(a, b) return a[1] < b[1] end)
      for k, kind in ipairs { { 6, 12 }, { 31, 11 }, { 52, 12 } } do
        assert.near(kind[1], found[k][1], 2)
        assert.equal(kind[2], found[k][2])
      end
    end)

    it("nbody.lua keeps the energy", function()
      local before, after = run("examples/nbody.lua", "40", "50"):match "from (%S+) to (%S+)"
      assert.near(1, tonumber(after) / tonumber(before), 1e-4)
    end)

    it("blur.lua spreads a line into a bell, and keeps flat areas", function()
      local image = pn.full({ 5, 21, 3 }, 200, { dtype = "u8" })
      image[{ {}, {}, 1 }], image[{ {}, {}, 2 }] = 0, 0
      image[{ {}, 11, 1 }] = 255
      assert(image:save(path "in.png"))
      run("examples/blur.lua", path "in.png", path "out.png", "1")
      local blurred = assert(pn.load(path "out.png"))
      assert.same({ 0, 1, 14, 62, 102, 62, 14, 1, 0 }, blurred:view(1, { 7, 15 }, 1):totable())
      assert.is_true(blurred:view({}, {}, { 2, 3 }):equal(image:view({}, {}, { 2, 3 })))
    end)

    it("life.lua follows the R-pentomino", function()
      tools.contains(run("examples/life.lua", "8", "16"), "Generation 8", "\n18 alive")
    end)

    it("softclip.lua saves the mean of each clipped column", function()
      assert(pn.array { { 1.0, -5.0 }, { 4.0, 0.0 } }:save(path "in.npy"))
      run("examples/softclip.lua", path "in.npy", path "out.npy", "2")
      local means = assert(pn.load(path "out.npy"))
      assert.same({ 1, 2 }, means:shape())
      assert.near((1 + 2 + math.log(3)) / 2, means[1], 1e-14)
      assert.near(-(2 + math.log(4)) / 2, means[2], 1e-14)
    end)
  end)
end)
