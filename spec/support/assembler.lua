-- IR written by hand. `a.ADD("i64", x, y)` adds an instruction and gives its number.
local testing = debug.getregistry()["perilune.testing"]

return function()
  local code, messages = {}, {}
  local a = { code = code }
  local function add(name, dtype, n, ...)
    code[#code + 1] = { name, dtype, n, ... }
    return #code - 1
  end
  local function type_of(value) return code[value + 1][2] end

  function a.int(v) return add("CONST", "i64", 0, v) end
  function a.target() return add("TARGET", "bool", 0) end
  function a.label(target, is_head) add("LABEL", "bool", is_head and 1 or 0, target) end
  function a.jump(target) add("JUMP", "bool", 0, target) end
  function a.unless(condition, target) add("UNLESS", "bool", 0, condition, target) end
  function a.set(var, value) add("SET", type_of(var), 0, var, value) end
  function a.heap(length) return add("HEAP", "i64", 0, 0, length) end
  function a.peek(heap, index, dtype) return add("PEEK", dtype or "i64", 0, heap, index) end
  function a.poke(heap, index, value) add("POKE", type_of(value), 0, heap, index, value) end
  function a.call(routine, heap, x, y) return add("CALL", "i64", routine, heap, x, y) end

  function a.var(initial)
    local var = add("VAR", type_of(initial), 0)
    a.set(var, initial)
    return var
  end

  function a.check(condition, message, ...)
    for k, value in ipairs { ... } do add("DETAIL", type_of(value), k - 1, value) end
    messages[#messages + 1] = message
    add("CHECK", "bool", #messages, condition)
  end

  --- Adds `body(i)` for i from 0 to before `count`.
  function a.loop(count, body)
    local i, head, done = a.var(a.int(0)), a.target(), a.target()
    a.label(head, true)
    a.unless(a.LT("bool", i, count), done)
    body(i)
    a.set(i, a.ADD("i64", i, a.int(1)))
    a.jump(head)
    a.label(done)
  end

  --- Lets an operator be fused or regrouped, as `fastmath` does.
  function a.relax(value)
    code[value + 1][3] = 1
    return value
  end

  function a.result(value) add("OUTPUT", type_of(value), 0, value) end

  function a.map(x, optimise) return testing.assemble(x, code, messages, optimise) end

  return setmetatable(a, {
    __index = function(_, name)
      return function(dtype, ...) return add(name, dtype, 0, ...) end
    end,
  })
end
