local each = require "spec.support.each"
local pn = require "perilune"
local tools = require "spec.support.tools"

local exactly, raises = tools.exactly, tools.raises

local REAL = "coordinate real general"

-- The lines of a file are given with "/" between them.
local function text(kind, lines)
  return "%%MatrixMarket matrix " .. kind .. "\n" .. lines:gsub("/", "\n") .. "\n"
end

describe("a Matrix Market file", function()
  local path = tools.scratch()

  local function load(bytes) return pn.load(tools.write(path "m.mtx", bytes), { device = "cpu" }) end

  local function reads(want, bytes)
    local x = assert(load(bytes))
    exactly(want, pn.issparse(x) and x:todense() or x)
    return x
  end

  local function refused(bytes, line, ...)
    local x, message = load(bytes)
    assert.is_nil(x)
    tools.contains(message, ("m.mtx: line %d: "):format(line), ...)
  end

  it("of coordinates is CSR, with repeats added and zeros kept", function()
    local x = reads({ { 0.0, 0.0, 1.5 }, { -2.0, 0.0, 0.0 } }, text(REAL, "2 3 4/2 1 -2/1 3 1/1 1 0/1 3 .5"))
    assert.same({ "csr", 3 }, { x:format(), x:nnz() })
    assert.equal(0, reads({ { 0.0, 0.0 } }, text(REAL, "1 2 0")):nnz())
  end)

  it("of an array is dense, and goes down the columns", function()
    assert.is_false(pn.issparse(reads({ { 1, 3, 5 }, { 2, 4, 6 } }, text("array integer general", "2 3/1/2/3/4/5/6"))))
    assert.same({ 0, 1 << 60 }, load(text("array real general", "0 " .. (1 << 60))):shape())
  end)

  it("is mirrored from either triangle", function()
    local want = { { 5, 7 }, { 7, 0 } }
    reads(want, text("coordinate integer symmetric", "2 2 2/1 1 5/2 1 7"))
    reads(want, text("coordinate integer symmetric", "2 2 2/1 2 7/1 1 5"))
    reads(want, text("array integer symmetric", "2 2/5/7/0"))
    reads({ { 0.0, 1.0 }, { 1.0, 1.0 } }, text("coordinate pattern symmetric", "2 2 2/2 1/2 2"))
    reads({ { 0.0, -2.5 }, { 2.5, 0.0 } }, text("coordinate real skew-symmetric", "2 2 1/2 1 2.5"))
    reads({ { 0, -1, -2 }, { 1, 0, -3 }, { 2, 3, 0 } }, text("array integer skew-symmetric", "3 3/1/2/3"))
  end)

  it("reads the same however it was saved", function()
    local clean = text(REAL, "% a note/2 2 2/1 2 0.25/2 1 -30")
    for _, bytes in ipairs {
      (clean:gsub("\n", "\r\n")), (clean:gsub("\n", "\r")), "\u{feff}" .. clean, "\n" .. clean, clean:sub(2),
      clean:sub(1, -2), clean:upper(), (clean:gsub(" ", " \t")), (clean:gsub("\n", " \n\n  ")),
      (clean:gsub("0.25", "+25D-2 %% caf\xe9\n%% more")), (clean:gsub("\n2 1 ", "\n2.0 1e0 ")),
      (clean:gsub(" ", "\u{a0}")),
    } do
      reads({ { 0.0, 0.25 }, { -30.0, 0.0 } }, bytes)
    end
  end)

  it("is refused if its banner or sizes are wrong", function()
    refused("", 1, "empty")
    refused("2 2 0\n", 1, "%%MatrixMarket")
    refused("\x1f\x8b\8\0", 1, "mtx.gz")
    refused("\xff\xfe%\0%\0", 1, "UTF-16")
    refused(text("coordinate quaternion general", "1 1 0"), 1, "'complex'")
    refused(text("coordinate real", "1 1 0"), 1, "'general'")
    refused(text("array pattern general", "1 1"), 1, "pattern")
    refused(text(REAL, "% nothing"), 1, "before its size line")
    refused(text(REAL, "%/2 2"), 3, "number of entries")
    refused(text(REAL, "2 -2 0"), 2, "columns", "'-2'")
    refused(text(REAL, "9999999999 9999999999 0"), 2, "elements")
    refused(text("array real symmetric", "2 3"), 2, "square")
  end)

  it("is refused at the entry that is wrong", function()
    refused(text(REAL, "2 2 2/1 1 1//3 1 1"), 5, "row 3", "1..2")
    refused(text(REAL, "2 2 1/1 0 1"):gsub("\n", "\r\n"), 3, "column 0")
    refused(text(REAL, "2 2 1/1 1"), 3, "a number", "end of the line")
    refused(text(REAL, "2 2 1/1 1 1,5"), 3, "'1,5'", "decimal point")
    refused(text(REAL, "2 2 1/1 1 1\0002"), 3, "'1?2'")
    refused(text(REAL, "2 2 1/1 1 1 2"), 3, "'2'")
    refused(text("array integer general", "1 1/1.5"), 3, "integer")
    refused(text("array integer general", "1 1/9223372036854775808"), 3, "64 bits")
    refused(text("coordinate real symmetric", "2 2 2/2 1 1/1 2 1"), 4, "line 3", "one triangle")
    refused(text("coordinate real skew-symmetric", "2 2 1/1 1 4"), 3, "diagonal")
  end)

  it("allocates nothing if its count is false", function()
    local report = pn.profile(function()
      refused(text(REAL, "2 2 3/1 1 1/2 2 1"), 4, "2 of the 3", "line 2")
      refused(text(REAL, "2 2 1/1 1 1/2 2 1"), 4, "more than the 1")
      refused(text(REAL, "9 9 9000000000000000000/1 1 1"), 3, "1 of the 9000000000000000000")
      refused(text("array real general", "1000000 1000000/1"), 3, "1 of the 1000000000000")
    end)
    assert.equal(0, report.allocations)
  end)

  it("is written plainly", function()
    local function written(x)
      assert.is_true(x:save(path "m.MTX"))
      return tools.read(path "m.MTX")
    end
    local cpu = { device = "cpu" }
    assert.equal(text(REAL, "2 2 2/1 2 0.1/2 1 -3"), written(pn.array({ { 0, 0.1 }, { -3, 0 } }, cpu):tosparse()))
    assert.equal(text("array integer general", "2 1/1/0"), written(pn.array({ true, false }, cpu)))
    assert.equal(text("coordinate integer general", "3 1 1/2 1 7"), written(pn.array({ 0, 7, 0 }, cpu):tosparse()))
  end)

  it("keeps every value", function()
    for dtype, values in pairs {
      f64 = { 1 / 3, -0.0, 5e-324, 1.7976931348623157e308, -math.huge, 0 / 0 },
      f32 = { 0.1, 1e-40 },
      i64 = { math.mininteger, math.maxinteger },
      u64 = { -1, 0 },
    } do
      local x = pn.array({ values }, { dtype = dtype, device = "cpu" })
      assert(x:save(path "m.mtx"))
      local back = assert(pn.load(path "m.mtx", { device = "cpu" }))
      assert.equal(dtype == "f32" and "f64" or dtype, back:dtype())
      exactly(x:totable(), back)
    end
  end)

  it("reports a path that is missing, and refuses more dimensions", function()
    tools.contains(select(2, pn.load(path "absent.mtx")), "absent.mtx: No such file")
    tools.contains(select(2, pn.range(2):save(path "no/m.mtx", { device = "cpu" })), "m.mtx: No such file")
    raises(function() pn.zeros { 2, 2, 2 }:save(path "m.mtx") end, "2x2x2", ".npy")
    assert.same({}, tools.files(path()))
  end)

  it("has decimal points where the host has commas", function()
    tools.write(path "commas", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    tools.write(path "ascii", "<code_set_name> ASCII\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n")
    tools.run("sh", "-c", 'cd "$0" && localedef -c -f ./ascii -i ./commas ./xx; test -f xx/LC_NUMERIC', path())
    local found = tools.child({ LOCPATH = path(), PERILUNE_DEVICE = "cpu" }, function(child)
      local file, csv = os.getenv "LOCPATH" .. "/m.mtx", os.getenv "LOCPATH" .. "/m.csv"
      assert(os.setlocale("xx", "numeric"))
      assert(child.array { 1 / 4 }:save(file))
      assert(child.array { 1 / 3 }:save(csv) and assert(child.load(csv))[1] == 1 / 3)
      return { assert(child.load(file))[1] == 1 / 4, ("%.2f"):format(1 / 4) }
    end)
    assert.same({ true, "0,25" }, found)
    assert.equal(text("array real general", "1 1/0.25"), tools.read(path "m.mtx"))
  end)

  each(function(_, setting)
    it("goes to and from a device, for every format", function()
      local rows = { { 0, 2, 0, 0 }, { 5, 0, 0, -1 } }
      for _, scheme in ipairs { {}, { format = "csc" }, { format = "coo" }, { format = "bsr", block = 2 } } do
        local s = pn.array(rows, { device = "cpu" }):tosparse(scheme):to(setting.device)
        assert(s:save(path "m.mtx"))
        local back = assert(pn.load(path "m.mtx", { dtype = "i16" }))
        assert.same({ setting.device, "csr", "i16" }, { back:device(), back:format(), back:dtype() })
        assert.equal(s:nnz(), back:nnz())
        exactly(rows, back:to "cpu":todense())
      end
      assert(pn.array(rows):save(path "m.mtx"))
      exactly(rows, pn.load(path "m.mtx"))
    end)
  end)
end)
