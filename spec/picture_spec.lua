-- plot, imshow and spy.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local NAN, BLUE, ORANGE = 0 / 0, { 0x2F, 0x7E, 0xD8 }, { 0xF0, 0x8A, 0x1C }

-- What a call prints, without colour in case the specs run on a terminal.
local function shown(f, ...)
  local real, text = _G.print, nil
  _G.print = function(line) text = line end
  local ok, problem = pcall(f, ...)
  _G.print = real
  assert(ok, problem)
  return (text:gsub("\27%[[%d;]*m", ""))
end

-- The rows inside the frame, each a list of characters.
local function inside(text)
  local rows = {}
  for line in text:gsub("┤", "│"):gmatch "[^\n]+" do
    local row = line:match "│(.*)│"
    if row then
      rows[#rows + 1] = {}
      for character in row:gmatch(utf8.charpattern) do table.insert(rows[#rows], character) end
    end
  end
  return rows
end

-- The places, from 0 to 1, of the characters in a row that are not blank.
local function marked(row)
  local places = {}
  for k, character in ipairs(row) do
    if character ~= " " then places[#places + 1] = (k - 0.5) / #row end
  end
  return places
end

local function small(options)
  options.width, options.height = options.width or 60, options.height or 15
  return options
end

describe("pictures", function()
  local pn = require "perilune"
  local path = tools.scratch()

  -- Where a picture has exactly this colour.
  local function having(image, c)
    return image:eq(pn.array(c, { shape = { 1, 1, 3 } })):all { dims = 3 }:dropdims(3)
  end

  local function picture(f, ...)
    local options = select(-1, ...)
    options.file = path "out.png"
    assert.is_true(f(...))
    return assert(pn.load(options.file))
  end

  it("draws a line with its title, labels, ticks and legend", function()
    local options = { title = "T", xlabel = "x", ylabel = "y", legend = "rise", width = 30, height = 11 }
    assert.equal([[
               T
y
  ┌──────────────────────────┐
2 ┤                    ⣀⡠⠤⠔⠒⠉│
  │             ⢀⣀⠤⠔⠒⠊⠉      │
  │      ⣀⡀⠤⠔⠒⠊⠉⠁            │
0 ┤⣀⠤⠔⠒⠊⠉                    │
  └┬────────────┬───────────┬┘
   1            2           3
               x
   ── rise]], shown(pn.plot, { 0, 1, 2 }, options))
  end)

  it("takes series as columns, as a list of arrays or of lists, and as methods", function()
    local want = shown(pn.plot, pn.array { { 1, 6 }, { 2, 4 }, { 3, 5 } })
    assert.equal(want, shown(pn.plot, { pn.range(3), pn.array { 6, 4, 5 } }))
    assert.equal(want, shown(pn.plot, { { 1, 2, 3 }, { 6, 4, 5 } }))
    assert.equal(shown(pn.plot, { 1, 2, 3 }), shown(function() pn.range(3):transpose():plot() end))
    assert.equal(shown(pn.plot, { 1, 0 }), shown(pn.plot, pn.array { true, false }))
    assert.equal(shown(pn.plot, { 0, 2 ^ 64 }), shown(pn.plot, pn.array({ 0, -1 }, { dtype = "u64" })))
  end)

  it("gives each name a level bar and its value, and ratios point away from 1", function()
    local text = shown(pn.plot, { "slow", "fast", "unknown" }, { 0.1, 100, NAN }, { log = "y", width = 60 })
    local rows = inside(text)
    assert.matches("slow ┤[^\n]*│ 0.1\n +fast ┤[^\n]*│ 100\nunknown ┤ +│\n", text)
    local slow, fast = marked(rows[1]), marked(rows[2])
    assert.near(slow[#slow], fast[1], 0.04)
    assert.near(2, #fast / #slow, 0.15)
    local names = {}
    for k = 1, 30 do names[k] = "row " .. k end
    local image = picture(pn.plot, names, pn.range(30), { width = 400 })
    local covered = having(image, BLUE):any { dims = 2 }:reshape(-1)
    assert.equal(30, (covered:view { 2, -1 } & ~covered:view { 1, -2 }):count())
    tools.raises(function() picture(pn.plot, names, pn.range(30), { height = 200 }) end, "no room")
  end)

  it("leaves gaps for NaN and infinities, and says so", function()
    local text = shown(pn.plot, { 1, 1, NAN, 1, 1 / 0, 1, 1 }, small {})
    tools.contains(text, "2 of 7 left out")
    local runs = 0
    for _, row in ipairs(inside(text)) do runs = runs + select(2, table.concat(row):gsub("[^ ]+", "")) end
    assert.equal(3, runs)
    tools.contains(shown(pn.plot, { 1, 0, -1, 1e-8 }, { log = "y" }), "2 of 4 left out", "1e-8")
  end)

  it("gives honest axes to empty, constant and extreme data", function()
    tools.contains(shown(pn.plot, pn.zeros(0)), "no data")
    tools.contains(shown(pn.imshow, pn.zeros { 0, 3 }), "no data")
    tools.contains(shown(pn.spy, pn.zeros { 2, 3 }), "2x3, 0 stored")
    tools.contains(shown(pn.plot, { NAN }), "1 of 1 left out")
    tools.contains(shown(pn.plot, { 5, 5 }, small {}), "5.0 ┤")
    tools.contains(shown(pn.plot, { -1e308, 1e308 }, small {}), "-1e308 ┤")
    tools.contains(shown(pn.plot, { 123456.7, 123456.9 }, small {}), "123456.8 ┤")
    for _, v in ipairs { { 0 }, { 5e-324, 1e-323 }, { 1, 1 + 2 ^ -52 }, { 0x1.fffffffffffffp1023 } } do
      for _, kind in ipairs { "line", "points", "bars" } do
        assert.not_matches("[ni][an][nf]", shown(pn.plot, v, v, { kind = kind }))
      end
      assert.not_matches("[ni][an][nf]", shown(pn.imshow, v))
    end
  end)

  it("clips to the limits, and fits y to what xlim leaves", function()
    local text = shown(pn.plot, { 1, 2, 3, 1e6 }, small { xlim = { 1, 3 } })
    tools.contains(text, "\n3 ┤")
    local rows = inside(shown(pn.plot, { -1, 3 }, small { ylim = { 0, 1 } }))
    assert.near(0.5, marked(rows[1])[1], 0.05)
    assert.near(0.25, marked(rows[#rows])[1], 0.05)
  end)

  it("keeps to its size, and lets no text steer the terminal", function()
    local long = ("é"):rep(300)
    local options = { title = long, xlabel = long, ylabel = long, legend = long, width = 40, height = 12 }
    local text = shown(pn.plot, pn.range(1e3) * 1e3, options)
    assert.equal(11, select(2, text:gsub("\n", "")))
    for line in text:gmatch "[^\n]+" do assert.is_true(utf8.len(line) <= 40, line) end
    tools.contains(shown(pn.plot, { 1 }, { title = "a\27[2J\nb" }), "a [2J b")
  end)

  it("uses colour on a terminal only, and not under NO_COLOR", function()
    local script = tools.write(path "draw.lua", [[
      local pn = require "perilune"
      pn.plot({ { 1, 2 }, { 2, 1 } }, { legend = { "up", "down" } })
      pn.imshow { { 0, 1 }, { 0 / 0, 1 / 0 } }]])
    local function on_terminal(variable)
      return tools.run("env", "TERM=xterm", "COLORTERM=", "NO_COLOR=", variable, "DRAW=" .. script,
        "LUA=" .. (os.getenv "LUA" or "lua5.4"), "LUA_CPATH_5_4=" .. tools.build .. "/?.so", "SHELL=/bin/sh",
        "sh", "-c", [[script -qec 'stty cols 50 rows 20; "$LUA" "$DRAW"' /dev/null </dev/null]])
    end
    tools.contains(on_terminal "COLORTERM=truecolor", "\27[38;2;47;126;216m", "▀")
    tools.contains(on_terminal "TERM=xterm-256color", "\27[38;5;")
    for _, text in ipairs { on_terminal "NO_COLOR=1", on_terminal "TERM=dumb", (tools.lua({}, script)) } do
      assert.not_matches("\27", text)
      tools.contains(text, "** up   oo down", "????@@@@", "2 of 4 NaN or infinite")
    end
    assert.equal(49, utf8.len(on_terminal "NO_COLOR=1":match "[^\r\n]+"))
  end)

  it("works with no libraries at all", function()
    local _, printed = tools.child({}, function(module)
      local globals, next, meta = _G, next, getmetatable ""
      local function draw() module.plot({ 1, 2 }, { title = "bare" }) end
      local saved, methods = {}, meta.__index
      for name, v in next, globals do saved[name], globals[name] = v, nil end
      meta.__index = nil
      draw()
      meta.__index = methods
      for name, v in next, saved do globals[name] = v end
    end)
    tools.contains(printed, "bare", "┤")
  end)

  it("writes a PNG in which bars have their heights and colours", function()
    local image = picture(pn.plot, { { 1, 0 }, { 0, 3 } }, { kind = "bars", width = 400, height = 300 })
    assert.same({ 300, 400, 3 }, image:shape())
    local function height(c) return having(image:view({ 45, -1 }, {}, {}), c):count { dims = 1 }:maximum() end
    assert.near(3, height(ORANGE) / height(BLUE), 0.1)
    assert.is_true(having(image:view({ 1, 35 }, {}, {}), ORANGE):any(), "the legend is missing")
  end)

  it("writes each text into the PNG", function()
    local function drawn(option, text)
      return picture(pn.plot, { 1, 2 }, { [option] = text, width = 240, height = 160 })
    end
    for _, option in ipairs { "title", "xlabel", "ylabel", "legend" } do
      assert.is_false(pn.equal(drawn(option, "b"), drawn(option, "d")), option)
    end
  end)

  it("shows a matrix through its scale, and an image in its own colours", function()
    local image = picture(pn.imshow, { { 0, 1 }, { NAN, -1 / 0 } }, { colormap = "gray", width = 300 })
    local quarter = having(image, { 0xFF, 0x5C, 0xD6 }):count()
    assert.is_true(quarter > 5000)
    assert.near(2, having(image, { 0, 0, 0 }):count() / quarter, 0.1)
    image = picture(pn.imshow, { { 5 } }, { colormap = "gray", clim = { 0, 10 }, width = 300 })
    assert.is_true(having(image, { 128, 128, 128 }):count() > 20000)
    image = picture(pn.imshow, pn.array({ { ORANGE, BLUE } }, { dtype = "u8" }), { width = 300 })
    assert.near(1, having(image, ORANGE):count() / having(image, BLUE):count(), 0.02)
  end)

  it("labels an axis of dates at round times", function()
    local start = 1709164800 -- 2024-02-29
    for seconds, labels in pairs {
      [40] = "2024-02-29 00:00:15 00:00:30", [86400] = "2024-02-29 12:00 2024-03-01",
      [4 * 86400] = "2024-02-29 2024-03-02 2024-03-04", [1e7] = "2024-03 2024-04 2024-05 2024-06",
      [1e9] = "2030 2040 2050", [1e13] = "0 2e12 4e12 6e12 8e12 1e13",
    } do
      local text = shown(pn.plot, { start, start + seconds }, { 1, 2 }, small { dates = true, width = 56 })
      assert.equal(labels, (text:match "┘\n *([^\n]*)":gsub(" +", " ")))
    end
    tools.contains(shown(pn.plot, { start + 60, start + 600 }, { 1, 2 }, small { dates = true }), "2024-02-29 UTC")
    tools.raises(function() pn.plot({ 1 }, { dates = true, log = "x" }) end, "logarithmic")
  end)

  it("draws error bars, which the axis makes room for", function()
    local function lengths(x, y, errors)
      local image = picture(pn.plot, x, y, { kind = "points", errors = errors, width = 300, height = 300 })
      local blue = (image:view({}, {}, 3) - image:view({}, {}, 1):astype "i16"):gt(60):count { dims = 1 }
      return blue:view({}, { 1, 160 }):maximum(), blue:view({}, { 170, -1 }):maximum()
    end
    local short, long = lengths({ 1, 2 }, { 5, 5 }, { 10, 30 })
    assert.near(3, long / short, 0.15)
    assert.is_true(lengths({ 1, 2 }, { 5, 5 }, { NAN, 30 }) < 10)
    local x = pn.range(3000)
    short, long = lengths(x, pn.zeros(3000), pn.where(x:gt(2000), 30, 10))
    assert.near(3, long / short, 0.15)
    tools.contains(shown(pn.plot, { 0, 1 }, small { errors = 100 }), "-100 ┤")
    tools.raises(function() pn.plot({ 1, 2 }, { errors = { 1, 2, 3 } }) end, "3 values")
    tools.raises(function() pn.plot({ 1, 2 }, { errors = -1 }) end, "negative")
  end)

  it("gives a matrix the coordinates of its extent", function()
    local text = shown(pn.imshow, { { 1, 2 } }, small { extent = { 30, 10, -500, 500 } })
    assert.matches("500 ┤.*%-500 ┤.*┘\n *30 .* 10$", text)
    tools.raises(function() pn.imshow({ { 1 } }, { extent = { 0, 0, 1, 2 } }) end, "left, right, bottom, top")
  end)

  it("writes an SVG whose text stays text", function()
    local title = "</text><script>&amp; 日本 \xff\u{ffff}"
    assert.is_true(pn.plot({ 1, 2.5, 2 }, { title = title, file = path "a.SVG", width = 400 }))
    local svg = tools.read(path "a.SVG")
    tools.contains(svg, 'width="400" height="250"', ">&lt;/text&gt;&lt;script&gt;&amp;amp; 日本 \u{fffd}\u{fffd}</text>")
    assert.matches('stroke="#2F7ED8" stroke%-width="1.7" d="M[%d.]+ [%d.]+L[%d.]+ [%d.]+L[%d.]+ [%d.]+"', svg)
    tools.contains(select(2, pn.spy({ { 1 } }, { file = path "absent/a.svg" })), "absent/a.svg")
  end)

  it("embeds the cells of a matrix in an SVG", function()
    assert.is_true(pn.imshow(pn.array({ { ORANGE, BLUE } }, { dtype = "u8" }), { file = path "a.svg", width = 240 }))
    tools.write(path "cells", tools.read(path "a.svg"):match 'base64,([^"]*)')
    local cells = pn.load(tools.write(path "cells.png", tools.run("base64", "-d", path "cells")))
    assert.same({ ORANGE, BLUE }, { cells:view(1, 1, {}):totable(), cells:view(-1, -1, {}):totable() })
  end)

  it("reports a file that cannot be written, as save does", function()
    local ok, message = pn.plot({ 1 }, { file = path "absent/a.png", width = 240 })
    assert.is_nil(ok)
    tools.contains(message, "absent/a.png")
  end)

  it("names what is wrong with a call", function()
    local function refuses(text, f, ...)
      local arguments = table.pack(...)
      local message = tools.raises(function() f(table.unpack(arguments, 1, arguments.n)) end, text)
      assert.matches("^spec/picture_spec.lua:%d+: %l+: ", message)
      assert.not_matches("perilune:", message)
    end
    local x = pn.range(3)
    refuses("write plot(y, options)", pn.plot)
    refuses("argument 2 is a string", pn.plot, x, "r-")
    refuses("for several series", pn.plot, x, x, x)
    refuses("x has 3 values, but y has 4", pn.plot, x, pn.range(4))
    refuses("unknown option 'color' (it takes dates, device", pn.plot, x, { color = "red" })
    refuses('"line", "points" or "bars"', pn.plot, x, { kind = "scatter" })
    refuses("2 names for 1 series", pn.plot, x, { legend = { "a", "b" } })
    refuses("ends in .png", pn.plot, x, { file = "a.pdf" })
    refuses("characters from 30", pn.plot, x, { width = 1e9 })
    refuses("the lower first", pn.plot, x, { ylim = { 1, 1 } })
    refuses("must be positive", pn.plot, x, { ylim = { 0, 1 }, log = "y" })
    refuses(":transpose()", pn.plot, pn.zeros { 2, 100 })
    refuses("name 2 is a number", pn.plot, { "a", 2 }, { 1, 2 })
    refuses("the values are y", pn.plot, { "a" }, { 1 }, { log = "x" })
    refuses(":field", pn.plot, pn.zip(x, x))
    refuses("not shape 2x2x5", pn.imshow, pn.zeros { 2, 2, 5 })
    refuses("use spy", pn.imshow, pn.sparse({ 1e5 }, { 1e5 }, 1))
    refuses("unknown option 'kind'", pn.spy, x, { kind = "line" })
  end)

  it("stores nothing as large as a source that it draws", function()
    local line, matrix = pn.mapped(pn.range(4e5), math.sin), pn.range(4e5):reshape { 500, 800 }
    assert.is_true(pn.profile(function() shown(pn.plot, line) end).bytes < 1e6)
    assert.is_true(pn.profile(function() shown(pn.imshow, matrix) end).bytes < 1e5)
  end)

  it("draws a long series as it draws the same shape in few points", function()
    local function sketch(n, kind, x, y)
      local t = pn.linspace(0, 2 * math.pi, n)
      local image = picture(pn.plot, x(t), y(t), { kind = kind, width = 300, height = 200 })
      return (image:view({}, {}, 3):astype "i32" - image:view({}, {}, 1)):gt(80)
    end
    for _, case in ipairs { { "line", pn.abs }, { "line", pn.cos }, { "bars", pn.abs } } do
      local few, many = sketch(2000, case[1], case[2], pn.sin), sketch(2e4, case[1], case[2], pn.sin)
      assert.is_true((few & many):count() > 0.5 * (few | many):count(), case[1])
    end
  end)

  each(function(_, setting)
    it("keeps the spikes and gaps of a long line", function()
      local y = pn.zeros(2e4)
      y[5000], y[15000], y[{ { 9000, 11000 } }] = 1, -1, NAN
      local rows = inside(shown(pn.plot, y, small {}))
      assert.same({ 1, 1 }, { #marked(rows[1]), #marked(rows[#rows]) })
      assert.near(0.25, marked(rows[1])[1], 0.02)
      assert.near(0.75, marked(rows[#rows])[1], 0.02)
      for _, row in ipairs(rows) do assert.equal(" ", row[#row // 2]) end
    end)

    it("keeps an outlier among many points, and a jump of a wandering line", function()
      local x, y = pn.zeros(5000), pn.zeros(5000)
      x[77], y[77] = 1, 1
      local rows = inside(shown(pn.plot, x, y, small { kind = "points" }))
      assert.same({ 1, 0, 1 }, { #marked(rows[1]), #marked(rows[6]), #marked(rows[#rows]) })
      rows = inside(shown(pn.plot, x, y, small {}))
      assert.near(0.5, marked(rows[6])[1], 0.06)
    end)

    it("keeps the spikes of a large matrix", function()
      local m = pn.zeros { 150, 300 }
      m[{ 1, 300 }], m[{ 150, 1 }], m[{ 70, 70 }] = 1, -1, NAN
      local image = picture(pn.imshow, m, { colormap = "signed", width = 240 }):to "cpu"
      local function count(c)
        local total = 0
        local pixels, plane = tools.flat(image), #image // 3
        for k = 1, plane do
          if pixels[k] == c[1] and pixels[k + plane] == c[2] and pixels[k + 2 * plane] == c[3] then
            total = total + 1
          end
        end
        return total
      end
      assert.same({ 1, 1, 0 }, { count { 0x9C, 0x14, 0x27 }, count { 0x1B, 0x3F, 0x8B }, count { 0xFF, 0x5C, 0xD6 } })
    end)

    it("shows each stored entry of a huge sparse matrix", function()
      local s = pn.sparse({ 1, 1000 }, { 1e12, 1 }, 1.0)
      assert.equal(setting.device, s:device())
      local text = shown(pn.spy, s, small {})
      local rows = inside(text)
      tools.contains(text, "1000x1000000000000, 2 stored")
      assert.same({ "⠈", "⡀" }, { rows[1][#rows[1]], rows[#rows][1] })
      assert.same({ 1, 0, 1 }, { #marked(rows[1]), #marked(rows[2]), #marked(rows[#rows]) })
    end)
  end)
end)
