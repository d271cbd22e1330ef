-- Tables: .csv, .tsv, .txt and .dat.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local contains, exactly, raises = tools.contains, tools.exactly, tools.raises

local NAN, INF = 0 / 0, math.huge

local function floats(rows)
  return tools.list(#rows, function(i) return tools.list(#rows[i], function(j) return rows[i][j] * 1.0 end) end)
end

local function utf16(text, order)
  return (("\u{feff}" .. text):gsub(utf8.charpattern, function(c)
    local n = utf8.codepoint(c) - 0x10000
    return n < 0 and (order .. "I2"):pack(n + 0x10000) or (order .. "I2I2"):pack(0xd800 | n >> 10, 0xdc00 | n & 1023)
  end))
end

describe("tables", function()
  local pn = require "perilune"
  local path = tools.scratch()

  -- The option `as` gives the extension.
  local function load(text, options)
    local given = { names = true }
    for key, value in pairs(options or {}) do given[key] = value end
    given.as = nil
    local x, names = pn.load(tools.write(path("t." .. (options and options.as or "csv")), text), given)
    if x then names.column = nil end
    return x, names
  end

  local function reads(want, text, options)
    local x, names = assert(load(text, options))
    exactly(x:dtype() == "f64" and floats(want) or want, x)
    return names
  end

  local function refuses(text, options, ...)
    local x, message = load(text, options)
    assert.is_nil(x, text)
    contains(message, path "t.", ...)
  end

  local function saved(x, name, options)
    assert.is_true(x:save(path(name), options))
    return tools.read(path(name))
  end

  describe("as people save them", function()
    local CLEAN = "site,mass,depth\nNorth Bay,1234.5,-2\nHill,0.25,30\nWest End,7,1500\n"
    local EUROPEAN = CLEAN:gsub(",", ";"):gsub("%.", ",")
    local function rows(text) return text:match "\n(.*)" end

    local forms = {
      ["clean"] = CLEAN,
      ["with no last line feed"] = CLEAN:sub(1, -2),
      ["with CRLF"] = CLEAN:gsub("\n", "\r\n"),
      ["with CR"] = CLEAN:gsub("\n", "\r"),
      ["with CR CR LF"] = CLEAN:gsub("\n", "\r\r\n"),
      ["with a byte order mark"] = "\u{feff}" .. CLEAN,
      ["in UTF-16, little-endian"] = utf16(CLEAN:gsub(",", "\t"), "<"),
      ["in UTF-16, big-endian"] = utf16(CLEAN, ">"),
      ["in Latin-1"] = CLEAN:gsub("Hill", "H\xfcgel"),
      ["with semicolons"] = CLEAN:gsub(",", ";"),
      ["with decimal commas"] = EUROPEAN,
      ["with quoted decimal commas"] = CLEAN:gsub("(%d+)%.(%d+)", '"%1,%2"'),
      ["with tabs"] = CLEAN:gsub(",", "\t"),
      ["with a sep= line"] = "sep=^\n" .. CLEAN:gsub(",", "^"),
      ["in aligned columns"] = CLEAN:gsub("%u%l+ %a+", '"%0"'):gsub(",", "   "),
      ["as Markdown"] = "|site|mass|depth|\n|---|--:|--:|\n" .. rows(CLEAN):gsub(",", " | "):gsub("[^\n]+", "| %0 |"),
      ["in a fence"] = "```csv\n" .. CLEAN .. "```\n",
      ["with every cell quoted"] = CLEAN:gsub("[^,\n]+", '"%0"'),
      ["with a delimiter, a quote and a line in a cell"] = CLEAN:gsub("Hill", '"Hill, ""East""\n# 2"'),
      ["with spaces around cells"] = CLEAN:gsub(",", " , "):gsub("\n", "\u{a0}\n "),
      ["with trailing separators"] = CLEAN:gsub("\n", ",,\n"),
      ["with trailing separators on the rows alone"] = "site,mass,depth\n" .. rows(CLEAN):gsub("\n", ",\n"),
      ["with an empty first column"] = CLEAN:gsub("[^\n]+", ",%0"),
      ["with empty rows"] = "\n,,\n" .. CLEAN:gsub("\n", "\n,,\n\n"),
      ["with comments"] = "# one, two\n" .. CLEAN:gsub("\n", '\n%% one, "two, 3\n'),
      ["with the header in a comment"] = "# A survey\n# " .. CLEAN,
      ["with titles"] = "Survey of 2024\nSamples,3\n\n" .. CLEAN,
      ["with a spreadsheet's titles"] = "Survey;;\n;;\n" .. EUROPEAN,
      ["with units"] = "site,mass,depth\n,kg,m\n" .. rows(CLEAN),
      ["with a footer"] = CLEAN .. "\nSource: the harbour\n",
      ["with thousands"] = CLEAN:gsub("1234.5", '"1,234.5"'):gsub("1500", '"1,500"'),
      ["with points for thousands"] = EUROPEAN:gsub("1234", "1.234"):gsub("1500", "1.500"),
      ["with spaces for thousands"] = EUROPEAN:gsub("1234", "1\u{202f}234"):gsub("1500", "1 500"),
      ["with other spellings"] = CLEAN:gsub("%-2", "\u{2212}2."):gsub("0%.25", "+.25"):gsub("1500", "1.5D+03"),
      ["with row names, as R writes them"] = '"mass","depth"\n' .. rows(CLEAN),
    }

    for name, text in pairs(forms) do
      it(name, function()
        for _, extension in ipairs { "csv", "TXT" } do
          local names = reads({ { 1234.5, -2 }, { 0.25, 30 }, { 7, 1500 } }, text, { as = extension })
          assert.same({ "mass", "depth" }, names)
        end
      end)
    end
  end)

  it("lose no row and no digit to a spreadsheet's habits", function()
    contains(select(2, load "a,v\n1,1\n########,2\n3,3\n"), "line 3", "########")
    exactly({ { 1.0, 2.0 } }, (load "########,\na,v\n1,2\n"))
    contains(select(2, load("id,v\n1,5\n#2,6\n3,7\n", { categories = { "id" } })), "line 3", "a comment or a row")
    contains(select(2, load "n,a\nx,1\ny,2\nTotal,3\nAverage,1.5\n"), "line 4", "footer = 2")
    local x, names = load "sample,Na\nA,2\nB,4\n"
    assert.same({ 2, { "Na" } }, { #x, names })
    local ids = load "id\n18446744073709551615\n18446744073709551614\n"
    assert.same({ "u64", -1, -2 }, { ids:dtype(), ids[1], ids[2] })
    contains(select(2, load "id\n18446744073709551615\n-1\n"), "would be rounded", "dtype")
  end)

  it("have no header, one row, one column or no rows", function()
    assert.same({ "1", "2" }, reads({ { 1, 2 }, { 3, 4 } }, " 1\t 2 # note\n3 4\n", { as = "dat" }))
    reads({ { 1, 5, 3 } }, "1,5,3")
    reads({ { 1 }, { 2 } }, "1\n2\n")
    assert.same({ "mass" }, reads({ { 1 }, { 2 } }, 'Report\n""\nmass\n1\n2\n'))
    local x, names = load("a b\n", { as = "txt" })
    assert.same({ { 0, 2 }, { "a", "b" } }, { x:shape(), names })
    assert.equal(1, select("#", pn.load(path "t.txt")))
  end)

  it("give NaN for what is missing", function()
    reads({ { NAN, 1 }, { NAN, NAN }, { -INF, NAN }, { 2, INF } }, "a,b\n,1\nNA,nan\n-Inf,n/a\n2,infinity\n")
    reads({ { NAN, 1 }, { 2, 3 } }, "a,b\n#N/A,1\n2,3\n")
    reads({ { 1, NAN, 3 }, { 4, 5, 6 } }, "1\t\t3\n4\t5\t6\n", { as = "txt" })
    reads({ { 1 }, { NAN }, { 3 } }, 'a\n1\n""\n3\n')
  end)

  it("take punctuation among numbers, and what the option missing lists, for gaps", function()
    reads({ { NAN, NAN, 1 }, { NAN, NAN, 2 }, { 3, NAN, 3 }, { 4, 5, 4 } }, "a,b,c\n?,-,1\n.,--,2\n3,***,3\n4,5,4\n")
    reads({ { NAN, 1 }, { NAN, NAN }, { -99.5, NAN } }, "x;y\nx;1\n-99,990;-9\n-99,5;-9,0\n",
      { missing = { "x", -99.99, "-9" }, header = 1 })
    local names = reads({ { 1 }, { NAN }, { 2 } }, "none\n-\nnone\n?\n",
      { categories = 1, missing = "none", header = 1 })
    assert.same({ none = { "-", "?" } }, names.categories)
  end)

  it("keep a row that begins like a comment, if it fits", function()
    reads({ { 5 }, { 70 }, { 21 }, { NAN } }, "item,value\n#1 seed,5\nweight,70\n# a, b\n% fat,21\n#2,\n")
    reads({ { 1 }, { 2 } }, "colour,v\n#ff0000,1\n#00ff00,2\n")
    reads({ { 25 }, { 30 } }, "#4,25,red\nB2,30,blue\n")
    reads({ { 1, 2 }, { 5, 6 } }, "a,b\n1,2\n#3,4\n5,6\n")
    assert.same({ "v" }, reads({ { 1 } }, "#k,v\nx,1\n"))
  end)

  it("leave a number in a text cell as text", function()
    for _, as in ipairs { "csv", "tsv", "txt" } do
      for _, text in ipairs { "ship,berth\nHeron,Quay 14\nTern,Quay 3\n", "ship\tberth\nHeron\tQuay 14\n" } do
        refuses(text, { as = as }, "no column holds numbers")
      end
    end
    refuses("berth\nQuay 14\nQuay 3\n", nil, "no column holds numbers")
    reads({ { 1 }, { 2 }, { 3 } }, "boat,dose,v\nTern,5 mg,1\n420,>6m,2\nSkua,7 mg,3\n")
    reads({ { 12 }, { 14 } }, "Smith,J 12\nDoe,K 14\n", { as = "txt" })
  end)

  it("find the header above the row names of R and pandas", function()
    assert.same({ "1" }, reads({ { 1 }, { 2 } }, '"","kind"\n"1","x"\n"2","y"\n'))
    reads({ { 0 }, { 1 } }, ",kind\n0,x\n1,y\n")
    assert.same({ "1", "16.5" }, reads({ { 9.4, 3 }, { 9.5, 4 } }, '"","16.5"\n"9.4",3\n"9.5",4\n'))
  end)

  it("read prices and percentages as the numbers written", function()
    reads({ { 14, 2350, 1.5 }, { -8.5, -940, NAN }, { 21, -0.5, 7 } },
      'a,b,c\n14%,"$2,350",1.5 €\n-8.5 %,-$940,\n21%,$-.5,7\u{a0}€\n')
    assert.same({ "25%", "50%" }, reads({ { 1, 2 } }, "q,25%,50%\nx,1,2\n"))
    refuses("a\n$5\n€6\n", nil, "line 3, column 1", "currency")
    refuses("a\n5\n6%\n7\n", nil, "line 3, column 1", "percent")
  end)

  it("load integers that f64 would round as i64", function()
    assert.equal("i64", load("a,b\n-9007199254740993,4\n"):dtype())
    reads({ { math.maxinteger, 1 } }, "a,b,c\n9223372036854775807,x,0.5\n", { columns = 1, categories = 2 })
    reads({ { 2 ^ 53 + 2, 1e30 } }, "9007199254740994,1" .. ("0"):rep(30))
    refuses("a,id\n,9007199254740993\n1,2\n", nil, "line 2, column 2 ('id')", "dtype")
  end)

  it("round each number as Lua does", function()
    math.randomseed(8)
    local texts = tools.list(3000, function(k)
      local digits = tools.list(k % 24 + 1, function() return math.random(0, 9) end)
      table.insert(digits, math.random(#digits + 1), ".")
      return table.concat(digits) .. "e" .. (k % 5 == 0 and math.random(-330, 280) or math.random(-25, 25))
    end)
    for _, last in ipairs { "49", "5", "51" } do texts[#texts + 1] = "4503599627370496." .. last end
    exactly(tools.list(#texts, function(k) return tonumber(texts[k]) end), tools.flat(load(table.concat(texts, "\n"))))
  end)

  it("read the same wherever a piece of the file ends", function()
    local tail = '"a\r\n""\u{1f600}",12.5\r\nb,-3\r\n'
    for cut = 0, #tail do
      local function filled(size) return "k,v\r\n# " .. ("x"):rep(size - 9 - cut) .. "\r\n" .. tail end
      for _, text in ipairs { filled(65536), utf16(filled(2047), "<") } do
        local names = reads({ { 1, 12.5 }, { 2, -3 } }, text, { categories = { 1 } })
        assert.same({ 'a\r\n"\u{1f600}', "b" }, names.categories.k)
      end
      refuses(filled(65536) .. "c,x\r\n", nil, "line 6, column 2")
    end
  end)

  it("refuse what is ambiguous, and name the option that settles it", function()
    for _, case in ipairs {
      { "a;b\n1,234;2\n", "decimal", { decimal = "," }, { { 1.234, 2 } } },
      { 'a,b\n"1,234",2\n', "decimal", { decimal = "." }, { { 1234, 2 } } },
      { "a;b\n1.234;2\n", "decimal", { decimal = "," }, { { 1234, 2 } } },
      { "a\n1,234\n", "delimiter", { delimiter = ";", decimal = "." }, { { 1234 } } },
      { "a\n1,5\n", "delimiter", { decimal = "," }, { { 1.5 } } },
      { "x,1\n2,3\n", "header = true", { header = true }, { { 2, 3 } } },
      { "ward,2019\nEast,31\n", "header = true", { header = true }, { { 31 } } },
      { ",kind\n7,x\n", "header = true", { header = true }, { { 7 } } },
      { "id,v\n9007199254740993,0.5\n", "dtype", { dtype = "f64" }, { { 2 ^ 53, 0.5 } } },
      { "a,b\n1,2\n3,n.d.\n", "missing", { missing = { "n.d." } }, { { 1, 2 }, { 3, NAN } } },
      { "a,b\n/,/\n1,2\n", "header = 2", { header = 2 }, { { 1, 2 } } },
      { "k,v\nx,2\nTotal,2\n", "footer = 1", { footer = 1 }, { { 2 } } },
      { "k,v\nx,2\nTotal,2\n", "footer = 0", { footer = 0 }, { { 2 }, { 2 } } },
    } do
      refuses(case[1], nil, "line ", case[2])
      reads(case[4], case[1], case[3])
    end
    refuses("a;b\n1,5;2.5\n", nil, "decimal comma", "decimal point")
    refuses("a;b\n1,5;2\n", { decimal = "." }, "line 2, column 1", 'decimal = "."')
  end)

  it("judge a column by all its rows", function()
    local many = ("1,234;x\n"):rep(3000)
    assert.equal(1.234, load("a;b\n" .. many .. "0,5;x\n")[1])
    assert.same({ 3001, 1 }, load("a;b\n" .. many .. "0,5;7\n"):shape())
    refuses("a;b\n" .. many .. ("0,5;7\n"):rep(3000), nil, "line 2, column 2", "'x'")
  end)

  it("refuse a word among numbers, with its line and column", function()
    for _, word in ipairs { "oops", "#DIV/0!", "1.2.3", "12 kg", "??", "zwölf" } do
      for line = 2, 4 do
        local rows = { "größe,b", "1,2", "3,4", "5,6" }
        rows[line] = word .. ",9"
        refuses(table.concat(rows, "\n"), nil, ("line %d, column 1 ('größe'): '%s'"):format(line, word))
      end
    end
    refuses("k,a,b\nAl,absent,absent\nBo,1,2\n", nil, "line 2, column 2")
    refuses("a,b\n1,2\na,b\n3,4\n", nil, "line 3, column 1")
    refuses("a\n1\n\27[0m\xff\xc2\x9b\n", nil, "'?[0m???'")
  end)

  it("refuse a column of dressed numbers, and do not drop it", function()
    for _, form in ipairs { "(%d)", "USD %d", "%d-", "'%d", "<%d", ",%d" } do
      local text = ("a;b\n" .. form .. ";1\n" .. form .. ";2\n"):format(5, 6)
      refuses(text, nil, "line 2, column 1", "not a plain number")
      reads({ { 1 }, { 2 } }, text, { columns = { "b" } })
    end
  end)

  it("refuse a file that is ragged, cut short, empty or not text", function()
    refuses("a,b\n1,2\n3\n4,5\n", nil, "line 3: the row has 1 cell")
    refuses("a,b\n1,2\n3,4,5\n6,7\n", nil, "line 3: the row has 3 cells")
    refuses("a,b,c\n1,2\n3,4\n", nil, "line 2", "header on line 1")
    refuses("a,b,c\n1,2,3\n4,5", nil, "line 3: the row has 2 cells")
    refuses("k,v\nx,2\ny,3\nz", nil, "line 4")
    refuses('a,b\n1,2\n3,"4\n5,6\n', nil, "line 3", "never closed")
    refuses("a,b\n1,2\n\0\0\0", nil, "line 3")
    refuses(utf16("a,b\n1,2\n", "<"):sub(1, -2), nil, "cut short")
    refuses("", nil, "empty")
    refuses("a,b\nx,y\n", nil, "no column holds numbers")
    refuses("PK\3\4", nil, "export it as CSV")
    refuses("\x1f\x8b\8\0", nil, "csv.gz")
    refuses("1\0,\0002\0", nil, "UTF-16")
    contains(select(2, pn.load(path "absent.csv")), "absent.csv", "No such file")
    tools.run("mkdir", path "folder.csv")
    contains(select(2, pn.load(path "folder.csv")), "folder.csv", "directory")
  end)

  it("warn of all that they leave out", function()
    tools.write(path "a.csv", "Report\n\nsite,mass,note\nx,1,\n#2,five,\n,,\ny,2,\n\nSource: us\n")
    tools.write(path "b.csv", "# note\na,b,\n1,2,\n#3,4,\n")
    local _, printed = tools.child({ FOLDER = path(), PERILUNE_DEVICE = "cpu" }, function(child)
      for _, name in ipairs { "/a.csv", "/b.csv", "/a.csv" } do assert(child.load(os.getenv "FOLDER" .. name)) end
      return true
    end)
    contains(printed, "above line 4", "footer from line 9", "line 5 as a comment", "empty rows, from line 6",
      "'site', 'note'")
    assert.equal(2, select(2, printed:gsub("a%.csv: left out", "")))
    assert.not_matches("b.csv", printed, 1, true)
  end)

  it("choose columns by name or number", function()
    local text = "id,Mass,note,mass2\n1,2,x,3\n"
    assert.same({ "mass2", "id", "Mass" }, reads({ { 3, 1, 2 } }, text, { columns = { "mass2", 1, "mass" } }))
    refuses(text, { columns = { "mas" } }, "no column 'mas' among 'id', 'Mass'")
    refuses(text, { columns = { 5 } }, "no column 5")
    refuses(text, { columns = { "note" } }, "line 2, column 3", "categories")
    assert.same({ id = 2, mass2 = 1 },
      select(2, pn.load(path "t.csv", { columns = { 4, 1, 1 }, names = true })).column)
    refuses("a,a\n1,2\n", { columns = { "a" } }, "2 columns are named")
    refuses("1,2,3\n", { columns = { "a" } }, "no header")
  end)

  it("code categories as they first appear", function()
    local text = "kind,v\ndog,1\ncat,2\n,3\ndog,4\n"
    assert.same({ "kind", "v", categories = { kind = { "dog", "cat" } } },
      reads({ { 1, 1 }, { 2, 2 }, { NAN, 3 }, { 1, 4 } }, text, { categories = { "kind" } }))
    reads({ { 1 }, { 2 }, { 1 } }, "b\na\nb\n", { categories = { 1 }, header = false })
    refuses("b\na\nb\n", { categories = { 1 } }, "header")
    local many = "k\n" .. table.concat(tools.list(600, function(i) return "w" .. i % 300 end), "\n")
    exactly(tools.list(600, function(i) return (i - 1) % 300 + 1.0 end), tools.flat(load(many, { categories = "k" })))
    refuses(many, { categories = { "k" }, dtype = "u8" }, "line 257", "u8")
  end)

  it("load another type exactly, or refuse the cell", function()
    reads({ { (1 << 53) + 1, math.mininteger, 3000 } }, "9007199254740993,-9223372036854775808,3e3", { dtype = "i64" })
    for _, cell in ipairs { "256", "-1", "1.5", "", "NaN" } do
      refuses("a,b\n1,2\n3," .. cell, { dtype = "u8" }, "line 3, column 2", "does not fit u8")
    end
    refuses("1e39", { dtype = "f32" }, "does not fit f32")
    refuses("1e309", nil, "does not fit f64")
  end)

  it("check their options", function()
    for option, values in pairs {
      delimiter = { "", ",,", "-", '"', 1 }, decimal = { ";" }, header = { -1, "yes" }, footer = { 1.5 },
      columns = { {}, { 0 }, { true }, print }, categories = { { {} } },
      missing = { { true }, print }, dates = { { 0 } }, dayfirst = { 1 },
    } do
      for _, value in ipairs(values) do raises(function() load("1,2", { [option] = value }) end, option) end
    end
    raises(function() pn.load(path "t.npy", { header = true }) end, "header")
    raises(function() pn.ones(2):save(path "t.csv", { names = { "a", "b" } }) end, "not 2 for 1")
    raises(function() pn.ones { 1, 1, 1 }:save(path "t.csv") end, "matrix")
  end)

  it("are saved with the delimiter of the extension", function()
    local x = pn.array { { 1, 0.1 }, { -2.5, 1.234 } }
    assert.equal("a,b\n1,0.1\n-2.5,1.234\n", saved(x, "t.csv", { names = { "a", "b" } }))
    assert.equal("1\t0.1\n-2.5\t1.234\n", saved(x, "t.tsv"))
    assert.equal("1 0.1\n-2.5 1.234\n", saved(x:tosparse(), "t.dat"))
    assert.equal("1;0,1\n-2,5;1,2340\n", saved(x, "t.csv", { decimal = "," }))
    assert.equal("1\n0\n", saved(pn.array { true, false }, "t.txt"))
  end)

  it("read back the bits that were saved, in every type and form", function()
    local bytes = pn.randint(2400, 0, 255, { dtype = "u8", seed = 3 }):tobytes()
    local edges = pn.array { -0.0, 5e-324, 1.7976931348623157e308, INF, -INF, 1.234, 123456, 0.1 }
    local arrays = { edges:reshape { 8, 1 }, edges:reshape { 4, 2 }, pn.array { { 1.234, 5.678 } } }
    for k = 2, #tools.DTYPES do
      local x = pn.frombytes(bytes, tools.DTYPES[k], { 100, 3 * 8 // (tools.DTYPES[k]:sub(2) // 8) })
      arrays[#arrays + 1] = x:dtype():find "f" and pn.where(x:isnan(), 0, x) or x
    end
    for _, x in ipairs(arrays) do
      for name, options in pairs { ["t.csv"] = {}, ["t.txt"] = {}, ["u.csv"] = { decimal = "," } } do
        saved(x, name, options)
        local back = assert(pn.load(path(name), { dtype = x:dtype() }))
        assert.same({ x:shape(), x:tobytes() }, { back:shape(), back:tobytes() })
      end
    end
    saved(pn.array { { NAN, NAN }, { 1, NAN } }, "t.csv")
    exactly({ { NAN, NAN }, { 1.0, NAN } }, pn.load(path "t.csv"))
  end)

  it("read back their names, and none of those is a formula", function()
    for _, name in ipairs {
      "=1+1", "+a", "-a", "@a", "'=a", 'a,=b;"=c', "a\n=b", "2024", "2,5", "'2,5", "# n", "NA", "\u{feff}a",
    } do
      for _, file in ipairs { "t.csv", "t.tsv", "t.txt" } do
        local text = saved(pn.ones { 1, 2 }, file, { names = { name, name } })
        assert.not_matches('[\n,;\t]"*[=+@-]', "\n" .. text)
        assert.same({ name, name }, { table.unpack((select(2, pn.load(path(file), { names = true })))) })
      end
    end
  end)

  it("are saved with the labels that they were loaded with", function()
    local options = { categories = { "k" } }
    local x, names = load('k,v\ncat,1\n"NA",2\nNA,3\n=1+1,4\n"a,""b""",5\n#7,6\n', options)
    assert.same({ "cat", "NA", "=1+1", 'a,"b"', "#7" }, names.categories.k)
    local text = saved(x, "u.csv", { names = names })
    assert.equal('k,v\ncat,1\n"NA",2\nNA,3\n"\'=1+1",4\n"a,""b""",5\n"#7",6\n', text)
    assert.same(names, reads(x:totable(), text, options))
    contains(select(2, (x * 2):save(path "u.csv", { names = names })), "row 4, column 1", "5 labels")
    assert.equal(text, tools.read(path "u.csv"))
  end)

  it("leave the old file when the write stops half way", function()
    tools.write(path "t.csv", "old")
    local code = ("print(require 'perilune'.zeros(1e5):save(%q))"):format(path "t.csv")
    contains(tools.run("env", "LUA_CPATH_5_4=" .. tools.build .. "/?.so", "PERILUNE_JIT=never",
      "sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "${LUA:-lua5.4}" -e "$0"', code), "nil", "t.csv", "too large")
    assert.equal("old", tools.read(path "t.csv"))
    assert.same({ "t.csv" }, tools.files(path()))
  end)

  each(function(_, setting)
    it("go to and from a device", function()
      local x = assert(load("a,b\n1,2\n3,4\n", { dtype = "f32" }))
      assert.equal(setting.device, x:device())
      assert.equal("2,6\n4,8\n", saved((x * 2):transpose(), "t.csv"))
    end)
  end)
end)
