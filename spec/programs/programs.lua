-- Random programs: making one, comparing the engine with the reference on it, and shrinking it.
-- A program is a list of lines, and its result is the global variables that it leaves.
local arrays = require "spec.programs.arrays"
local forms = require "spec.programs.forms"
local generate = require "spec.support.generate"
local reference = require "spec.programs.algorithms"
local vocabulary = require "spec.programs.words"
require "spec.programs.elementwise"

local programs = {}

local functions = setmetatable({}, { __mode = "v" })

local function generated(seed)
  local f = functions[seed] or assert(load(generate.source(seed), "@generated.lua"))()
  functions[seed] = f
  return f
end

-- A call that raises must change nothing.
local function refused(f) assert(not pcall(f), "it did not raise") end

local function environment(pn)
  local given = { pn = pn, math = math, generated = generated, refused = refused }
  return setmetatable({}, { __index = function(_, name) return assert(given[name], name) end })
end

local function run_line(line, variables) return pcall(assert(load(line, "=line", "t", variables))) end

local Generator = {}
Generator.__index = Generator

function Generator:below(n)
  self.state = self.state * 6364136223846793005 + 1442695040888963407
  return n > 0 and (self.state >> 33) % n or 0
end

function Generator:pick(choices) return choices[self:below(#choices) + 1] end

-- The name of a suitable array, more often a recent one.
function Generator:variable(suits)
  local names = {}
  for _, name in ipairs(self.names) do
    local x = rawget(self.arrays, name)
    if reference.isarray(x) and x.n <= self.most and suits(x) then names[#names + 1] = name end
  end
  return names[1 + math.max(self:below(#names), self:below(#names))]
end

-- $v is a new variable, and $w the last of those.
function Generator:expand(text)
  return (text:gsub("%$([%w_]+)", function(word)
    if word == "x" then return self.name end
    if word == "v" then self.names[#self.names + 1] = "v" .. #self.names + 1 end
    if word == "v" or word == "w" then return self.names[#self.names] end
    local meaning = vocabulary.words[word]
    return self:expand(tostring(type(meaning) == "table" and self:pick(meaning) or meaning(self)))
  end))
end

local DECK = {}
for _, kind in ipairs { "any", "writable", "scalar", "number", "integer", "tuple", "sparse" } do
  for _, form in ipairs(forms[kind]) do
    for _ = 1, form[1] do DECK[#DECK + 1] = { suits = vocabulary.kinds[kind], text = form[2] } end
  end
end

-- A statement is kept if the reference accepts it. One that it refuses may have set its variables.
function Generator:try(lines, text)
  local known = #self.names
  local line = self:expand(text)
  if not run_line(line, self.arrays) then
    for k = #self.names, known + 1, -1 do self.arrays[self.names[k]], self.names[k] = nil, nil end
    return false
  end
  lines[#lines + 1] = line
  return true
end

local SMALL = {
  { 1 }, { 4 }, { 7 }, { 12 }, { 2, 2 }, { 3, 3 }, { 2, 4 }, { 4, 4 }, { 4, 3 }, { 5, 1 }, { 1, 6 }, { 2, 3, 2 },
  { 3, 1, 3 }, { 2, 2, 2, 2 },
}
local EMPTY = { { 0 }, { 0, 3 }, { 2, 0 }, { 2, 0, 2 }, {} }

-- These pass the sizes at which operators are put off, the interpreter takes a second block, and
-- algorithms cut their work into parts.
local MEDIUM = { { 130 }, { 300 }, { 12, 12 }, { 18, 16 }, { 2, 140 }, { 70, 4 }, { 6, 5, 6 } }
local LARGE = { { 1100 }, { 4100 }, { 66, 34 }, { 3, 1030 }, { 1030, 2 }, { 10, 21, 11 } }

local function base_shape(g)
  local die = g:below(1000)
  return g:pick(die < 2 and LARGE or die < 40 and MEDIUM or die < 70 and EMPTY or SMALL)
end

--- Gives the program of a seed and the reference's result. `tally` counts the forms that it has.
function programs.generate(seed, tally)
  local g = setmetatable({ seed = seed, state = seed * 0x9E3779B97F4A7C15, names = {} }, Generator)
  local lines = {}
  g.arrays, g.base = environment(reference), base_shape(g)
  g.most = 4 * arrays.count(g.base) + 16
  g:try(lines, "$v = $fresh")
  g:try(lines, "$v = $fresh")
  for _ = 1, 8 + g:below(16) do
    local form = g:pick(DECK)
    g.name = g:variable(form.suits)
    g.x = g.name and g.arrays[g.name]
    g.shape = g.x and g.x.sizes
    if g.x and g:try(lines, form.text) and tally then tally[form.text] = (tally[form.text] or 0) + 1 end
  end
  return lines, g.arrays
end

local function show(v)
  if type(v) ~= "table" then return tostring(v) end
  return "{" .. table.concat(arrays.list(#v, function(k) return show(v[k]) end), ", ") .. "}"
end

-- Tells apart the zeros, and integers from floats, but not one NaN from another.
local function agree(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b and math.type(a) == math.type(b) and (a ~= 0 or 1 / a == 1 / b) or a ~= a and b ~= b
  end
  for k = 1, math.max(#a, #b) do
    if not agree(a[k], b[k]) then return false end
  end
  return true
end

local function describe(pn, x)
  if not pn.isarray(x) then return x end
  local scheme = pn.issparse(x) and { x:format(), x:nonzeros():totable() } or "dense"
  if pn == reference then return { x.type, x.sizes, scheme, x:totable() } end
  return { x:dtype(), x:shape(), scheme, x:totable { flat = true } }
end

local function results(pn, variables)
  local described = {}
  for name, v in pairs(variables) do described[name] = describe(pn, v) end
  return described
end

local function compare(pn, source, wanted)
  local variables = environment(pn)
  assert(load(source, "=program", "t", variables))()
  local got = results(pn, variables)
  for _, names in ipairs { wanted, got } do
    for name in pairs(names) do
      if not agree(wanted[name], got[name]) then
        error(("%s is\n%s, not\n%s"):format(name, show(got[name]):sub(1, 999), show(wanted[name]):sub(1, 999)), 0)
      end
    end
  end
end

-- Where each kernel must be compiled, the settings of fusion take turns.
local function fusions(pn, seed)
  local all = { "nothing", "everything", "rule" }
  return pn.use() == "cpu" and pn.configure().jit == "never" and all or { all[seed % #all + 1] }
end

-- Says how the engine differs from the reference under some setting of fusion, if it does.
local function difference(pn, seed, lines, variables)
  local testing = debug.getregistry()["perilune.testing"]
  local source, wanted = table.concat(lines, ";\n"), results(reference, variables)
  for _, fusion in ipairs(fusions(pn, seed)) do
    testing.fusion(fusion)
    local ok, message = pcall(compare, pn, source, wanted)
    testing.fusion "rule"
    if not ok then return ("with fusion '%s', %s"):format(fusion, message) end
  end
end

-- A line that has lost its inputs goes too.
local function without(lines, skipped)
  local kept, variables = { table.unpack(lines) }, environment(reference)
  table.remove(kept, skipped)
  for k, line in ipairs(kept) do
    if not run_line(line, variables) then return without(kept, k) end
  end
  return kept, variables
end

-- Drops lines for as long as some difference remains.
local function shrink(pn, seed, lines, found)
  for k = #lines, 1, -1 do
    local fewer, variables = without(lines, k)
    local still = difference(pn, seed, fewer, variables)
    if still then return shrink(pn, seed, fewer, still) end
  end
  return lines, found
end

--- Gives nothing if `pn` agrees with the reference. Otherwise gives a report, and the shrunk program.
function programs.check(pn, seed, tally)
  local lines, variables = programs.generate(seed, tally)
  local found = difference(pn, seed, lines, variables)
  if not found then return nil end
  lines, found = shrink(pn, seed, lines, found)
  return ("seed %d:\n%s\n%s"):format(seed, table.concat(lines, "\n"), found), lines
end

return programs
