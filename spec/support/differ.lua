-- Comparing the functions of generate.lua, in a map, with plain Lua.
local generate = require "spec.support.generate"

local differ = { CALLS = #generate.integers * #generate.floats, source = generate.batch_source }

-- Tells apart the zeros, and integers from floats, but not one NaN from another.
local function same(a, b)
  if a ~= a then return b ~= b end
  return a == b and math.type(a) == math.type(b) and (a ~= 0 or 1 / a == 1 / b)
end

local function spell(results)
  return ("%q %q %q"):format(results[1], results[2], results[3])
end

-- Splits the calls, with all pairs of corner values, into those that Lua computes and those where it raises.
local function in_lua(f, count)
  local good, bad = { which = {}, i = {}, x = {}, results = {} }, {}
  for which = 1, count do
    for _, i in ipairs(generate.integers) do
      for _, x in ipairs(generate.floats) do
        local ok, a, b, c = pcall(f, which, i, x)
        if ok then
          local n = #good.results + 1
          good.which[n], good.i[n], good.x[n], good.results[n] = which, i, x, { a, b, c }
        else
          bad[#bad + 1] = { which = which, i = i, x = x, message = a }
        end
      end
    end
  end
  return good, bad
end

-- The part of Lua's message that ours must hold. Lua may give a stale line for a division by zero.
local function gist(message)
  return message:find "attempt to perform" and "division by zero" or message
end

--- Describes the first difference in a batch; or else gives nil, and how many of its calls returned.
function differ.check(pn, batch)
  local f = assert(load(differ.source(batch), "@generated.lua"))()
  local good, bad = in_lua(f, batch.count)
  -- Blocks this long let the CPU take elements through their loops together.
  local function run(which, i, x)
    local whole = { dtype = "i64" }
    return pn.map(pn.array(which, whole), pn.array(i, whole), pn.array(x), f):copy { block_size = 64 }:totable()
  end
  local function report(which, i, x, got, want)
    return ("seed %d: f(%q, %q) gave %s, not %s"):format(batch.first + which - 1, i, x, got, want)
  end
  local ok, results = true, {}
  if #good.results > 0 then ok, results = pcall(run, good.which, good.i, good.x) end
  if not ok then return ("the batch from seed %d raised: %s"):format(batch.first, results) end
  for k, want in ipairs(good.results) do
    local got = results[k]
    if not (same(got[1], want[1]) and same(got[2], want[2]) and got[3] == want[3]) then
      return report(good.which[k], good.i[k], good.x[k], spell(got), spell(want))
    end
  end
  -- One element alone would get a kernel of its own.
  for k = 1, #bad, 40 do
    local call = bad[k]
    local returned, message = pcall(run, { call.which, call.which }, { call.i, call.i }, { call.x, call.x })
    if returned or not message:find(gist(call.message), 1, true) then
      return report(call.which, call.i, call.x, returned and "a result" or message, call.message)
    end
  end
  return nil, #good.results
end

return differ
