-- Reads the reference in src/reference/, where basics.txt describes the format.
-- It takes a function from a path to that file's text, and returns the list of topics.

local read = ...

local gmatch, match = string.gmatch, string.match

local TOPICS = {
  "basics", "making", "arrays", "views", "elementwise", "functions", "reductions", "scans",
  "sorting", "selecting", "sparse", "numerics", "algebra", "transforms",
  "files", "pictures", "devices", "measuring", "mpi",
}

local GROUPS = {
  computes = "device block_size switch_below",
  translates = "precision capacity fastmath translate",
}

---@class Field an option, a parameter, or a field of a table
---@field name string
---@field type string
---@field optional boolean
---@field text? string
---@field home? Topic the topic that shares it

---@class Call
---@field line string as the source has it
---@field name string
---@field title string the name, with its owner if that is not `pn` or an ordinary array
---@field parameters? Field[] those of a function, with the array of a method first
---@field results? string

---@class Entry
---@field kind "call"|"type"|"subject"|"topic"
---@field names string[]
---@field calls Call[]
---@field text string[] paragraphs
---@field fields Field[]
---@field example string[]
---@field alias? string what a type stands for

---@class Topic: Entry
---@field title string
---@field page string
---@field entries Entry[]

---@param list table
---@param v any
local function add(list, v) list[#list + 1] = v end

---@param kind string
---@param names string
---@return Entry
local function new_entry(kind, names)
  local entry = { kind = kind, names = {}, calls = {}, text = { "" }, fields = {}, example = {} }
  for name in gmatch(names, "%S+") do add(entry.names, name) end
  return entry
end

---@param text string
---@return Field
local function parse_field(text)
  local name, mark, type, meaning = match(text, "^([%w_.]+)(%??):? ?(%S*) ?(.*)")
  return { name = name, type = type, optional = mark == "?" or name == "opts", text = meaning }
end

---@param line string
---@return Call
local function parse_call(line)
  local owner, mark, name, rest = match(line, "^(%w+)([.:])([%w_]+)(.*)")
  local title = (owner == "mpi" or owner == "d") and owner .. mark .. name or name
  local call = { line = line, name = name, title = title, results = match(rest, " %-> (.*)") }
  local list = match(rest, "^(%b())")
  if not list then return call end
  local receiver = owner .. (owner == "d" and ": Distributed" or ": Array")
  call.parameters = { mark == ":" and parse_field(receiver) or nil }
  for text in gmatch(string.sub(list, 2, -2) .. ", ", "(%S.-), ") do
    add(call.parameters, parse_field(text))
  end
  return call
end

---@type Topic[], Topic, Entry
local topics, topic, entry = {}, nil, nil

---@param kind string
---@param names string
local function begin_entry(kind, names)
  entry = new_entry(kind, names)
  add(topic.entries, entry)
end

---@param name string
---@return Field
local function find_shared(name)
  for _, home in ipairs { topic, topics[1] } do
    for _, field in ipairs(home.fields) do
      if field.name == name then return field end
    end
  end
  error("the reference has no shared option " .. name)
end

--- What the first character of a line stands for.
---@type table<string, fun(rest: string)>
local marks = {
  ["#"] = function() end,
  ["="] = function(rest) topic.page, topic.title = match(rest, "(%S+) (.*)") end,
  ["*"] = function(rest) begin_entry("subject", rest) end,
  [">"] = function(rest) add(entry.example, rest) end,
}

marks["@"] = function(rest)
  if entry.kind ~= "call" or entry.text[1] ~= "" then begin_entry("call", "") end
  local call = parse_call(rest)
  add(entry.calls, call)
  if entry.names[#entry.names] ~= call.title then add(entry.names, call.title) end
end

marks["%"] = function(rest)
  begin_entry("type", match(rest, "%S+"))
  entry.alias = match(rest, " = (.*)")
end

marks["-"] = function(rest)
  local field = parse_field(rest)
  field.home = entry == topic and topic or nil
  add(entry.fields, field)
end

marks["+"] = function(rest)
  for name in gmatch(string.gsub(rest, "%S+", GROUPS), "%S+") do
    add(entry.fields, find_shared(name))
  end
end

marks[" "] = function(rest)
  local field = entry.fields[#entry.fields]
  field.text = field.text .. " " .. rest
end

---@param line string
local function parse_line(line)
  local mark, rest = match(line .. " ", "^(.) (.-) ?$")
  local text = entry.text
  if marks[mark] then return marks[mark](rest) end
  if line == "" then return add(text, "") end
  text[#text] = text[#text] .. (text[#text] == "" and "" or " ") .. line
end

for _, name in ipairs(TOPICS) do
  entry = new_entry("topic", name)
  topic = entry --[[@as Topic]]
  topic.entries = {}
  add(topics, topic)
  local source = string.gsub(read("src/reference/" .. name .. ".txt"), "\n+(\n%p )", "%1")
  for line in gmatch(source, "(.-)\n") do parse_line(line) end
end
return topics
