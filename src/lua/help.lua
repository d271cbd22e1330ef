-- The text of pn.help. It takes the topics of reference.lua and the idioms of foreign.lua, and
-- returns a function of a name.

---@type Topic[], table<string, string>
local topics, idioms = ...

local concat, find, format, lower = table.concat, string.find, string.format, string.lower
local gmatch, match, rep = string.gmatch, string.match, string.rep

local WIDTH, MOST_SUGGESTIONS = 80, 6

---@type Entry[], table<string, Entry>
local entries, named = {}, {}
for _, topic in ipairs(topics) do
  table.move(topic.entries, 1, #topic.entries, #entries + 1, entries)
end
for _, entry in ipairs(entries) do
  for _, name in ipairs(entry.names) do named[name] = entry end
end

--- Fills lines with the words of a text, all as far in as the head is long.
---@param head string
---@param text string
---@return string
local function wrap(head, text)
  local lines = { head }
  for word in gmatch(text, "%S+") do
    local line = lines[#lines]
    if #line == #head then lines[#lines] = line .. word
    elseif #line + 1 + #word <= WIDTH then lines[#lines] = line .. " " .. word
    else lines[#lines + 1] = rep(" ", #head) .. word end
  end
  return concat(lines, "\n")
end

---@param name string
---@return string
local function label(name) return format("  %-13s ", name) end

---@generic T
---@param list T[]
---@param show fun(item: T): string?
---@param separator string
---@return string
local function join(list, show, separator)
  local texts = {}
  for _, item in ipairs(list) do texts[#texts + 1] = show(item) end
  return concat(texts, separator)
end

---@param title string
---@param body string
---@return string
local function section(title, body)
  return body == "" and "" or format("\n\n%s\n%s", title, body)
end

---@param fields Field[]
---@return string
local function show_fields(fields)
  return join(fields, function(field) return wrap(label(field.name), field.text) end, "\n")
end

---@param entry Entry|Topic
---@return string
local function show_heading(entry)
  if entry.kind ~= "call" then return entry.title or entry.names[1] end
  return join(entry.calls, function(call) return call.line end, "\n")
end

--- Explains the types that the calls name, but for the arrays.
---@param entry Entry
---@return string
local function show_types(entry)
  local heading = show_heading(entry)
  return join(entry.kind == "call" and entries or {}, function(type)
    local name = type.names[1]
    if type.kind ~= "type" or not (type.alias or type.fields[1]) then return nil end
    if not find(heading, "%W" .. name .. "%f[%W]") then return nil end
    return section(name, type.alias and wrap("  ", type.text[1]) or show_fields(type.fields))
  end, "")
end

---@param topic Topic
---@return string
local function show_names(topic)
  return wrap("  ", join(topic.entries, function(entry)
    if entry.kind == "type" then return nil end
    return entry.kind == "call" and concat(entry.names, " ") or entry.names[1]
  end, " "))
end

---@param text string
---@return string?
local function show_paragraph(text) return text ~= "" and "\n\n" .. wrap("  ", text) or nil end

---@param entry Entry|Topic
---@return string
local function show_entry(entry)
  return concat {
    show_heading(entry),
    join(entry.text, show_paragraph, ""),
    show_types(entry),
    section(entry.kind == "type" and "Fields" or "Options", show_fields(entry.fields)),
    section("Example", join(entry.example, function(line) return "  " .. line end, "\n")),
    section("Names", entry.entries and show_names(entry --[[@as Topic]]) or ""),
  }
end

---@return string
local function show_index()
  return wrap("", 'pn.help "sum" describes a function, an option or a topic. ' .. topics[1].text[1])
    .. join(topics, function(topic) return section(topic.title, show_names(topic)) end, "")
end

--- Each meaning of an option, with the functions that give it that meaning.
---@param name string
---@return string?
local function show_option(name)
  local meanings, takers = {}, {}
  for _, entry in ipairs(entries) do
    for _, field in ipairs(entry.kind == "call" and entry.fields or {}) do
      if field.name == name then
        if not takers[field] then meanings[#meanings + 1] = field end
        takers[field] = (takers[field] or "") .. " " .. concat(entry.names, " ")
      end
    end
  end
  return meanings[1] and join(meanings, function(field)
    return format("Option %s: %s\n%s\n%s", name, field.type, wrap("  ", field.text),
      wrap("  in ", takers[field]))
  end, "\n\n")
end

---@param name string
---@return Topic?
local function find_topic(name)
  for _, topic in ipairs(topics) do
    if lower(topic.title) == lower(name) or topic.names[1] == lower(name) then return topic end
  end
end

--- Whether one slip turns `a` into `b`: a letter added, dropped or changed, or two exchanged.
---@param a string
---@param b string
---@return boolean
local function is_slip(a, b)
  local k, sub = 1, string.sub
  while k <= #a and sub(a, k, k) == sub(b, k, k) do k = k + 1 end
  return sub(a, k + 1) == sub(b, k + 1) or sub(a, k + 1) == sub(b, k) or sub(a, k) == sub(b, k + 1)
    or string.reverse(sub(a, k, k + 1)) .. sub(a, k + 2) == sub(b, k)
end

--- Tests of whether an entry's name is what was meant by a word, the likeliest first.
---@type (fun(word: string, name: string, entry: Entry): any)[]
local GUESSES = {
  function(word, name) return word == name end,
  function(word, name) return #word > 2 and is_slip(word, name) end,
  function(word, name) return #word > 2 and find(name, word, 1, true) end,
  function(word, name, entry)
    return #word > 2 and name == entry.names[1] and find(lower(concat(entry.text)), word, 1, true)
  end,
}

---@param word string
---@return string[]
local function suggest(word)
  local names = {}
  for _, guess in ipairs(GUESSES) do
    if names[1] then break end
    for _, entry in ipairs(entries) do
      for _, name in ipairs(entry.names) do
        if #names < MOST_SUGGESTIONS and guess(word, lower(name), entry) then
          names[#names + 1] = name
        end
      end
    end
  end
  return names
end

--- How another library's function is written here, and the entry for the last call in that.
---@param name string
---@param idiom string
---@return string
local function show_idiom(name, idiom)
  local entry = named[find(idiom, "^%a?[#[]") and "indexing" or "operators"]
  for called in gmatch(idiom, "[.:](%a[%w_]*)") do entry = named[called] or entry end
  return format("For %s, write it like this:\n  %s\n\n%s", name, idiom, show_entry(entry))
end

-- Under these, a name is another library's even if Perilune has it too.
local NUMPY = { np = true, numpy = true }

---@param given string? such as "sum", "pn.sum", "x:sum()" or "np.linalg.norm"
---@return string? text
---@return string? complaint
return function(given)
  local name = given and (match(given, "^%s*[%w_.]*[.:]([%w_]+)")
    or match(given, "^%s*@?([%w_]+)[({!]") or match(given, "%S.*%f[%s\0]"))
  if not name then return show_index() end
  local qualified = given and match(given, "[%w_]+[.:][%w_]+")
  local theirs = NUMPY[match(qualified or "", "^%w+")] and idioms["np." .. name]
  if theirs then return show_idiom("np." .. name, theirs) end
  local entry = named[qualified] or named[name] or find_topic(name)
  local texts = { entry and show_entry(entry) }
  texts[#texts + 1] = show_option(name)
  local idiom = not entry and idioms[lower(name)]
  if idiom then table.insert(texts, 1, show_idiom(name, idiom)) end
  if texts[1] then return concat(texts, "\n\n") end
  local names = concat(suggest(lower(name)), ", ")
  return nil, format("there is no entry for '%s'; %spn.help() lists them all", name,
    names ~= "" and "try " .. names .. ". " or "")
end
