-- Calls every function and operator with odd arguments: lua5.4 spec/limits/misuse.lua CALLS [SEED]
-- Each call may work or raise, but must come back. With $VERBOSE it prints each call first.
local pn = require "perilune"

local VALUES = {
  "nil", "true", "0", "1", "2", "3", "-1", "0.5", "0 / 0", "math.huge", "-math.huge", "math.maxinteger",
  "math.mininteger", "1e300", "''", "'+'", "'min'", "'f32'", "'u8'", "'cpu'", "'a\\0b'", "'%s%n'", "{}", "{ 1 }",
  "{ 2, 1 }", "{ -1, 1 }", "{ 3, 0 }", "{ 1, 2, 3 }", "{ {}, {} }", "{ { 2, 3 }, 1 }", "{ 1, nil, 3 }",
  "{ math.mininteger, math.maxinteger }", "{ 1, 2, step = math.maxinteger }", "{ 2, 1, step = math.mininteger }",
  "{ { math.maxinteger - 1, math.maxinteger } }", "{ 0, math.maxinteger >> 1 }", "cycle", "trap", "io.stdout",
  "math.abs", "math.max", "print", "function(v) return v end", "function(a, b) return a < b end",
  "function(a, b) return b, a end", "function() end", "function(v) return v // 0 end",
  "pn.im", "'c64'", "'f16'", "'mean'", "'ij,jk->ik'", "'ii->'", "'i,i->i'", "{ a = 1, b = { false } }",
  "function(v) local u = { v } u[#u + 1] = v return u[2] end", "pn.compile(function(v) return v end)",
}

local ARRAYS = {
  "pn.array { 3, 1, 2 }", "pn.array { 0.5, 0 / 0, -1 / 0 }", "pn.array { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }",
  "pn.array { true, false, true }", "pn.array { math.maxinteger, math.mininteger, -1 }", "pn.full({}, 2)",
  "pn.array({ -1, 0, 1 }, { dtype = 'u64' })", "pn.array({ 1, 2, 3 }, { dtype = 'i8' }):view { 3, 1, step = -1 }",
  "pn.range(3)", "pn.range(0)", "pn.zeros { 0, 3 }", "pn.zeros { 0, 1 << 61 }", "pn.zeros { 1 << 61, 0 }:eval()",
  "pn.zeros({ 1 << 30, 0, 1 << 30 }, { dtype = 'bool' })", "pn.indices { 3, 3 }", "pn.full(3, { a = 1, b = { true } })",
  "pn.ones { 1, 1, 1, 1, 1, 1, 1, 2 }", "pn.range(6):reshape { 2, 3 }:copy():transpose():reshape(6)",
  "pn.mapped(pn.range(3), math.sqrt)", "pn.sparse({ 1, 3 }, { 2, 3 }, { 4, 5 })", "pn.sparsevec({ 3 }, { true })",
  "pn.sparse({}, {}, 1.5, { shape = { 0, 3 }, format = 'csc' })", "pn.sparse({}, {}, 1, { shape = { 0, 1 << 61 } })",
  "pn.sparse({ 1 }, { 2 }, 1, { shape = { 3, 3 }, format = 'bsr', block = 3 })", "freed",
  "pn.sparse({ 1, 5 }, { 2, 1 }, 1.5, { shape = { 3, 2, 2 } })",
  "pn.array { { 2, 1, 0 }, { 1, 3, 1 }, { 0, 1, 4.5 } }", "pn.array { 1, pn.im, 0 / 0 }", "pn.eye(3) * pn.im",
  "pn.array({ 1, 2, 65504 }, { dtype = 'f16' })", "pn.ones({ 3, 3, 2 }, { dtype = 'bf16' })", "pn.ones { 3, 3, 0 }",
  "pn.array { 3, 1, 2 }:offset { -1 }", "pn.range(5):copy():windows(3)", "pn.array { 1.5 }:broadcast { 3, 3 }",
  "pn.eye(3):tosparse()", "pn.zeros { 0, 0 }",
}

local OPTIONS = {
  "dims", "dims", "dims", "out", "out", "init", "dtype", "shape", "rev", "by", "lt", "exclusive", "associative",
  "block_size", "switch_below", "block", "p", "seed", "linear", "counts", "flat", "precision", "rtol", "format",
  "skipnan", "weights", "mode", "boundary", "value", "step", "kind", "vectors", "maxiter", "restart", "x0", "atol",
  "precondition", "capacity", "fastmath", "translate", "corrected", "inverse", "dates", "errors", "extent",
}

-- These are about the process, or may take as long as their arguments say.
local SPARED = {
  configure = true, use = true, bench = true, tune = true, save = true, savekernels = true, foreach = true,
}

local LIKELY = {
  dims = { 1, 2, 3 }, format = { "'csc'", "'coo'", "'vector'" }, mode = { "'same'", "'valid'", "'wrap'", "'edge'" },
  boundary = { "'reflect'", "'wrap'" }, kind = { "'positive'", "'upper'" }, skipnan = { "true" },
}

local FORMS = { "(%s)[%s]", "local x = %s x[%s] = %s", "(%s)(%s, %s)", "tostring(%s)", "-(%s)", "~(%s)", "#(%s)" }
for operator in ("+ - * / // %% ^ & | ~ << >> < .."):gmatch "%S+" do
  FORMS[#FORMS + 1] = "(%s) " .. operator .. " (%s)"
end

local names = {}
for name, f in pairs(pn) do
  if type(f) == "function" and not SPARED[name] then names[#names + 1] = name end
end
table.sort(names)

local env = setmetatable({ pn = pn, cycle = {}, freed = pn.ones(3) }, { __index = _G })
env.cycle[1], env.trap = env.cycle, setmetatable({}, { __index = error, __len = error, __pairs = error })
env.freed:free()

local function pick(choices) return choices[math.random(#choices)] end
local function value(arrays) return pick(math.random(10) <= arrays and ARRAYS or VALUES) end

local function option()
  local name = pick(OPTIONS)
  local likely = LIKELY[name]
  local arrays = (name == "out" or name == "weights" or name == "x0") and 9 or 1
  return name .. " = " .. (likely and math.random(4) > 1 and pick(likely) or value(arrays))
end

local function statement()
  if math.random(6) == 1 then
    local form = pick(FORMS)
    return ((form:find "^local" and "" or "return ") .. form):format(value(9), value(5), value(5))
  end
  local arguments = { value(7) }
  for k = 2, pick { 1, 1, 2, 2, 3, 4 } do arguments[k] = value(4) end
  if math.random(2) == 1 then arguments[#arguments + 1] = "{ " .. option() .. pick { "", ", " .. option() } .. " }" end
  return ("return pn.%s(%s)"):format(pick(names), table.concat(arguments, ", "))
end

-- Half of a program's operands come as arguments. With no compiler it is only translated, by `explain`.
local function as_program(source)
  local operands = {}
  for _, operand in ipairs(ARRAYS) do
    local first, last = source:find(operand, 1, true)
    if first and math.random(2) == 1 then
      operands[#operands + 1] = operand
      source = ("%sa%d%s"):format(source:sub(1, first - 1), #operands, source:sub(last + 1))
    end
  end
  local form = pn.configure().jit == "never" and "return pn.explain(%s, %s)" or "return (%s)(%s)"
  operands[#operands + 1] = "nil"
  return form:format("pn.compile(function(a1, a2, a3, a4) " .. source .. " end)", table.concat(operands, ", "))
end

local function use(x)
  if pn.isarray(x) then return tostring(x), #x < 1000 and x:totable { flat = true } end
end

pn.configure { memory_limit = 64 << 20 }
math.randomseed(tonumber(arg[2] or 1))
local count, worked = tonumber(arg[1]), 0
for _ = 1, count do
  local source = statement()
  if math.random(8) == 1 then source = as_program(source) end
  if os.getenv "VERBOSE" then io.stderr:write(source, "\n") end
  local ok, result = pcall(assert(load(source, "=call", "t", env)))
  if ok and pcall(use, result) then worked = worked + 1 end
end
print(("%d calls came back, and %d of them worked"):format(count, worked))
