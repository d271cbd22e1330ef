-- What many specs need: exact comparison, expected errors, scratch files and child processes.

local assert = require "luassert"
local busted = require "busted"
local difference = require("spec.support.snapshot").difference

local tools = {}

tools.build = os.getenv "PERILUNE_BUILD" or "build"

--- Whether perilune.mpi has been built.
tools.has_mpi = package.searchpath("perilune_mpi", tools.build .. "/?.so") ~= nil

tools.DTYPES = { "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64" }

--- Compares Lua values, or the nested rows of an array, to the bit.
function tools.exactly(want, got)
  if type(got) == "userdata" then got = got:totable() end
  local found = difference(want, got)
  if found then error("the result" .. found, 2) end
end

function tools.flat(x) return x:totable { flat = true } end

function tools.list(n, f)
  local t = {}
  for i = 1, n do t[i] = f(i) end
  return t
end

function tools.contains(text, ...)
  for _, part in ipairs { ... } do assert.matches(part, text, 1, true) end
end

--- `f` must raise on purpose, with each of the texts in its message, which is returned.
function tools.raises(f, ...)
  local ok, message = pcall(f)
  assert.is_false(ok, "expected an error")
  assert.not_matches("attempt to [%a ]+ a nil", message)
  tools.contains(message, ...)
  return message
end

function tools.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function tools.write(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  return path
end

local function quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

-- Gives what the command printed on both streams, and whether it succeeded.
local function execute(words)
  local quoted = tools.list(#words, function(k) return quote(words[k]) end)
  local pipe = assert(io.popen(table.concat(quoted, " ") .. " 2>&1"))
  local output = pipe:read "a"
  return output, pipe:close() == true
end

tools.execute = execute

--- Runs a program that must succeed.
function tools.run(...)
  local output, ok = execute { ... }
  assert.is_true(ok, output)
  return output
end

--- The names in a folder, hidden ones included.
function tools.files(folder)
  local names = {}
  for name in tools.run("ls", "-A", folder):gmatch "[^\n]+" do names[#names + 1] = name end
  return names
end

--- Gives each spec of the present block an empty folder. Returns a function from a name to its
--- path there.
function tools.scratch()
  local folder
  busted.before_each(function() folder = tools.run("mktemp", "-d"):match "[^\n]+" end)
  busted.after_each(function() tools.run("rm", "-r", folder) end)
  return function(name) return name and folder .. "/" .. name or folder end
end

--- Runs a fresh interpreter with further environment variables. Gives its output and its success.
function tools.lua(variables, ...)
  local words = { "env", "LUA_CPATH_5_4=" .. tools.build .. "/?.so" }
  for name, value in pairs(variables) do words[#words + 1] = name .. "=" .. value end
  words[#words + 1] = os.getenv "LUA" or "lua5.4"
  return execute(table.move({ ... }, 1, select("#", ...), #words + 1, words))
end

local CHILD = [[
local function show(v)
  if type(v) ~= "table" then return ("%%q"):format(v) end
  local fields = {}
  for key, field in pairs(v) do fields[#fields + 1] = "[" .. show(key) .. "]=" .. show(field) end
  return "{" .. table.concat(fields, ",") .. "}"
end
local result = load(%s)(require "perilune")
io.write("\0", show(result))]]

--- Calls `f(pn)` in a fresh process, and gives its result and all that it printed. `f` takes no
--- upvalues along, and its result holds only plain data.
function tools.child(variables, f)
  local code = string.dump(f):gsub(".", function(c) return "\\" .. c:byte() end)
  assert.is_true(debug.getupvalue(f, 2) == nil and (debug.getupvalue(f, 1) or "_ENV") == "_ENV")
  local output, ok = tools.lua(variables, "-W", "-e", CHILD:format('"' .. code .. '"'))
  assert.is_true(ok, output)
  local printed, result = output:match "^(.*)\0(.*)$"
  return assert(load("return " .. result))(), printed
end

--- The variables that start a child in a setting of each.lua.
function tools.environment(setting, further)
  local variables = { PERILUNE_DEVICE = setting.device, PERILUNE_JIT = setting.jit }
  for name, value in pairs(further or {}) do variables[name] = value end
  return variables
end

return tools
