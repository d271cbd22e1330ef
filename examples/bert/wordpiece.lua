-- BERT's uncased tokeniser. Text is folded to small letters with no accents, and cut at spaces and
-- punctuation. Each word is then spelt with the longest pieces that the vocabulary has.
-- Lua has no Unicode tables, so only Latin, Greek and Cyrillic letters are folded.

local LONGEST_WORD = 100

local FOLDS = {
  a = "ÀÁÂÃÄÅàáâãäåĀāĂăĄą", c = "ÇçĆćĈĉĊċČč", d = "Ďď", e = "ÈÉÊËèéêëĒēĔĕĖėĘęĚě", g = "ĜĝĞğĠġĢģ",
  h = "Ĥĥ", i = "ÌÍÎÏìíîïĨĩĪīĬĭĮįİ", j = "Ĵĵ", k = "Ķķ", l = "ĹĺĻļĽľ", n = "ÑñŃńŅņŇň",
  o = "ÒÓÔÕÖòóôõöŌōŎŏŐő", r = "ŔŕŖŗŘř", s = "ŚśŜŝŞşŠšȘș", t = "ŢţŤťȚț", w = "Ŵŵ", y = "ÝýÿŶŷŸ",
  u = "ÙÚÛÜùúûüŨũŪūŬŭŮůŰűŲų", z = "ŹźŻżŽž", ["æ"] = "Æ", ["ð"] = "Ð", ["ø"] = "Ø", ["þ"] = "Þ",
  ["đ"] = "Đ", ["ł"] = "Ł", ["œ"] = "Œ", ["е"] = "Ёё", ["и"] = "Йй", ["α"] = "Άά", ["ε"] = "Έέ",
  ["η"] = "Ήή", ["ι"] = "Ίίϊΐ", ["ο"] = "Όό", ["υ"] = "Ύύϋ", ["ω"] = "Ώώ",
  [" "] = "\u{a0}\u{2009}\u{202f}\u{3000}", [""] = "\u{ad}\u{200b}\u{feff}",
}

local folded = {}
for code = 0x391, 0x3a9 do folded[utf8.char(code)] = utf8.char(code + 32) end
for code = 0x410, 0x42f do folded[utf8.char(code)] = utf8.char(code + 32) end
for code = 0x300, 0x36f do folded[utf8.char(code)] = "" end
for plain, characters in pairs(FOLDS) do
  for character in characters:gmatch(utf8.charpattern) do folded[character] = plain end
end

--- Punctuation and Chinese characters are words of their own.
---@param character string
---@return string?
local function fold(character)
  local code = utf8.codepoint(character)
  local alone = code >= 0x2010 and code <= 0x2027 or code >= 0x3001 and code <= 0x3011
    or code >= 0x3400 and code <= 0x9fff or ("¡§«¶·»¿！（），：；？"):find(character, 1, true)
  return alone and " " .. character .. " " or folded[character]
end

---@param word string
---@param numbers table<string, integer> of the vocabulary's pieces
---@return integer[]? pieces
local function spell(word, numbers)
  local pieces, first = {}, 1
  if utf8.len(word) > LONGEST_WORD then return nil end
  while first <= #word do
    local prefix, last = first > 1 and "##" or "", #word
    while last >= first and not numbers[prefix .. word:sub(first, last)] do last = last - 1 end
    if last < first then return nil end
    pieces[#pieces + 1], first = numbers[prefix .. word:sub(first, last)], last + 1
  end
  return pieces
end

---@param path string of the vocabulary, which has a piece on each line
---@param most integer tokens in a text; the rest is dropped
---@return fun(text: string): integer[] tokens which count from 1
return function(path, most)
  local numbers, count = {}, 0
  for piece in io.lines(path) do
    count = count + 1
    numbers[piece:gsub("\r$", "")] = count
  end
  return function(text)
    local tokens = { numbers["[CLS]"] }
    text = text:lower():gsub("%p", " %0 "):gsub("[\xc2-\xf4][\x80-\xbf]+", fold)
    for word in text:gmatch "%S+" do
      local pieces = spell(word, numbers) or { numbers["[UNK]"] }
      table.move(pieces, 1, math.min(#pieces, most - 1 - #tokens), #tokens + 1, tokens)
    end
    tokens[#tokens + 1] = numbers["[SEP]"]
    return tokens
  end
end
