-- Puts the tables of a run into docs/performance.md: lua5.4 scripts/bench/publish.lua < RUN.md
-- Each replaces what stands between the comments <!-- NAME --> and <!-- end -->. Rows get the
-- titles of titles.txt and lose their targets. A table that the run lacks is left as it is.
local PAGE = "docs/performance.md"
local HEAD = { "| work | Perilune, ms | peer | its ms | ratio |", "|---|--:|---|--:|--:|" }

local titles, homes, home = {}, {}, nil
for line in io.lines "scripts/bench/titles.txt" do
  local name, title = line:match "^([^#|]-) *| (.*)"
  home = line:match "^%[(.*)%]" or home
  if name then titles[name], homes[name] = title, home end
end

---@type table<string, string[]>
local sections = {}

---@param name string
---@param line string
local function add(name, line)
  sections[name] = sections[name] or {}
  table.insert(sections[name], line)
end

---@param line string of the table of rows
local function add_row(line)
  local name, figures, peer = line:match "^| (.-) (|[^|]*|([^|]*)|[^|]*|[^|]*|)"
  if name == "row" or name == "---" or peer:find "limit" then return end
  if line:find "FAILED" then error("the run has a failure: " .. line, 0) end
  if figures:find "^|  |" then return end -- it was skipped
  local section = homes[name] or error(("titles.txt has no row %s"):format(name), 0)
  if not sections[section] then sections[section] = { table.unpack(HEAD) } end
  add(section, ("| %s %s"):format(titles[name], figures))
end

local section
for line in io.lines() do
  if line:find "^| program | as written" then section = "whole"
  elseif line:find "^| program " then section = "plain"
  elseif line:find "^| row " then section = "rows" end
  if line:find "^## " then add("machine", line:sub(4) .. ".")
  elseif line:find "^NumPy " then add("machine", line .. ".")
  elseif line:find "^|" and section == "rows" then add_row(line)
  elseif line:find "^|" then add(section, line) end
end

local file = assert(io.open(PAGE))
local text = file:read "a":gsub("(<!%-%- (%w+) %-%->\n).-<!%-%- end %-%->", function(open, name)
  return sections[name] and open .. table.concat(sections[name], "\n") .. "\n<!-- end -->"
end)
file:close()
file = assert(io.open(PAGE, "w"))
assert(file:write(text))
assert(file:close())
