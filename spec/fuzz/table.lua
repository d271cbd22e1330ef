-- Two bytes choose the extension and the options, and the rest is a table file. What loads must
-- come back the same from a save, with no option to help.
local pn = require "perilune"
local common = dofile "spec/fuzz/common.lua"

local EXTENSIONS = { ".csv", ".tsv", ".txt" }

local OPTIONS = {
  {}, { delimiter = ";" }, { delimiter = " " }, { delimiter = ",", decimal = "." }, { decimal = "," },
  { header = true }, { header = false }, { header = 2 }, { footer = 1 }, { footer = 0 },
  { columns = { 2, 1, 2 } }, { columns = { "a", "B" } }, { categories = { 1 } },
  { categories = { "a" }, dtype = "u8" }, { dtype = "i64" }, { dtype = "f32" }, { dtype = "bool" },
  { dates = true }, { dates = { 1 }, dayfirst = true }, { missing = { "x", -1 } },
}

local SAVES = { {}, { delimiter = ";" }, { decimal = "," }, { delimiter = "|" } }

local seeds = {
  'a,b,c\n"x ""y""\n",1.5,-2e3\nz,NA,"1,234.5"\n',
  "\xef\xbb\xbfsep=;\r\nReport\r\n\r\na;b;\r\n(kg);(m);\r\n1,5;1.234,5;\r\n2;\xe2\x88\x923;\r\n;;\r\nTotal;3,5;\r\n",
  "# a b\n1 2D3 # note\n-----\n inf\tnan\n\nSource: none\n",
  '"a"\t"b"\n"1"\t$12\t5 kg\n"2"\t#N/A\t7 kg\n',
  ",2020,2021\n'=x,1,0\ny,18446744073709551615,0.1234567890123456789\n",
  "\xff\xfe" .. ("a|b\n1|2\n"):gsub(".", "%0\0"),
  "a,b,c\n#1 x,5%,?\ny,-6 %,9007199254740993\n",
}
for k, text in ipairs(seeds) do seeds[k] = string.char(k, 0) .. text end
seeds[#seeds + 1] = "\0\17a;b\n2024-03-09T14:05:30.25+01:00;19/3/2024\nMarch 9, 2024 2:05 PM;9 Mar 24\n"
common.seed(seeds)

local function save_and_load(x, names, extension, options)
  local path = common.fresh("out" .. extension)
  options.names = names
  assert(x:save(path, options))
  local y, again = assert(pn.load(path, { dtype = x:dtype(), names = true }))
  common.same_bits(x, y)
  for j, name in ipairs(names or {}) do
    assert(again[j] == name or name:find "^%s" or name:find "%s$", "a name has changed, and not by trimming")
  end
end

return function(bytes)
  if #bytes < 2 then return end
  local first, second = bytes:byte(1, 2)
  local options, extension = OPTIONS[second % #OPTIONS + 1], EXTENSIONS[first % #EXTENSIONS + 1]
  options.names = true
  local x, names = common.load("in" .. extension, bytes:sub(3), options)
  if not x then return end
  assert(#names == x:size(2), "the names are not one to a column")
  names.categories = nil -- labels would not load with no option
  if #x == 0 or table.concat(names):find "\0" then return end
  save_and_load(x, first < 128 and names or nil, extension, SAVES[first // 16 % #SAVES + 1])
end
