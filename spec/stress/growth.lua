-- Below the limits, ten times the size must cost about ten times as much: lua5.4 spec/stress/growth.lua FOLDER [TEXT]
-- It prints the processor time and the peak memory of each job at its usual size and at ten times that.
local pn = require "perilune"

local folder = arg[1]

local function list(n, f)
  local t = {}
  for k = 1, n do t[k] = f(k) end
  return t
end

local function joined(n, form, separator)
  return table.concat(list(n, function(k) return (form:gsub("@", k)) end), separator)
end

local function loading(extension, text, options)
  local path = folder .. "/growth" .. extension
  assert(io.open(path, "w")):write(text):close()
  return function() assert(pn.load(path, options)) end
end

local function archive(extension)
  return function(n)
    local arrays, path = {}, folder .. "/growth" .. extension
    for k = 1, n do arrays["layer" .. k] = pn.range(4):copy() end
    return function() assert(pn.save(arrays, path) and pn.load(path)) end
  end
end

local function translating(text, ...)
  local arguments = { ... }
  return function() pn.explain(pn.compile(assert(load(text))), table.unpack(arguments)) end
end

local function calling(text, ...)
  pn.configure { jit = "always" }
  local program, arguments = pn.compile(assert(load(text))), { ... }
  program(...)
  return function() program(table.unpack(arguments)) end
end

local function records(n) return list(n, function(k) return { id = k, at = { x = k / 2, y = 1.5 } } end) end

-- Each has a name, the usual size, and a function from a size to the job.
local JOBS = {
  { "columns of a table", 5000, function(n)
    return loading(".csv", joined(n, "c@", ",") .. ("\n" .. joined(n, "@.5", ",")):rep(10), { names = true })
  end },
  { "columns chosen by name", 2000, function(n)
    local names = list(n, function(k) return "c" .. k end)
    return loading(".csv", joined(n, "c@", ",") .. ("\n" .. joined(n, "@.5", ",")):rep(10), { columns = names })
  end },
  { "rows with dates and labels", 50000, function(n)
    return loading(".csv", "day,kind,v\n" .. joined(n, "2024-03-01,k@,@.5", "\n"), { categories = { "kind" } })
  end },
  { "arrays in .npz", 1000, archive ".npz" },
  { "arrays in .safetensors", 1000, archive ".safetensors" },
  { "arrays in .h5", 1000, archive ".h5" },
  { "records made an array", 50000, function(n)
    local rows = records(n)
    return function() pn.array(rows):totable() end
  end },
  { "records captured by a kernel", 20000, function(n)
    local rows = records(n)
    return function() pn.tabulate(n, function(i) return rows[i].at.x end):sum() end
  end },
  { "records through a program", 20000, function(n)
    return calling("for _, r in ipairs(...) do r.at.x = r.at.x + r.id end return ...", records(n))
  end },
  { "objects made by a program", 50000, function(n)
    return calling("local u for k = 1, ... do u = { v = k, next = u } end return u", n)
  end },
  { "arrays held by a program", 2000, function(n)
    return calling("local n, x = ... local u = {} for k = 1, n do u[k] = x:reverse() end return #u", n, pn.ones(3))
  end },
  { "statements on numbers", 200, function(n)
    return translating("local a, b = ... " .. joined(n, "if a > @ then a = a - b end", " ") .. " return a", 1.5, 2.5)
  end },
  { "statements on lists", 30, function(n)
    return translating("local u, i = ... " .. joined(n, "u[i + @] = u[i] + 1", " "), { 1 }, 1)
  end },
  { "statements on elements", 100, function(n)
    return translating("local x, i = ... " .. joined(n, "x[i + @] = x[i] + 1", " "), pn.ones(9), 1)
  end },
  { "statements on arrays", 10, function(n)
    return translating("local x, y = ... " .. joined(n, "x:assign(x * 0.5 + y)", " "), pn.ones(9), pn.ones(9))
  end },
  { "loops in a program", 20, function(n)
    return translating("local x = ... " .. joined(n, "for i = 1, #x do x[i] = x[i] + @ end", " "), pn.ones(9))
  end },
  { "groups", 50000, function(n)
    return function() pn.groupby(pn.range(n) * 1e6 % 1000003, pn.range(n), "median") end
  end },
  { "a convolution", 20000, function(n) return function() pn.convolve(pn.rand(n), pn.rand(n)) end end },
  { "a batch of matrices", 1000, function(n) return function() pn.rand { 6, 6, n }:svd() end end },
  { "arrays stacked", 500, function(n)
    return function() pn.stack(list(n, function() return pn.rand(3) end)):sum() end
  end },
}

local function kibibytes(field)
  local status <close> = assert(io.open "/proc/self/status")
  return tonumber(status:read "a":match(field .. ":%s*(%d+)"))
end

local function measure(job)
  collectgarbage()
  assert(io.open("/proc/self/clear_refs", "w")):write "5":close() -- starts the peak afresh
  local resident, start = kibibytes "VmRSS", os.clock()
  job()
  return os.clock() - start, (kibibytes "VmHWM" - resident) / 1024
end

for _, job in ipairs(JOBS) do
  local name, n, make = table.unpack(job)
  if name:find(arg[2] or "", 1, true) then
    pn.configure { jit = "never", threads = 1 }
    make(n)() -- loads libraries
    local time, memory = measure(make(n))
    local ok, later, more = pcall(measure, make(10 * n))
    print(("%-30s %6d  %.3f s %4.0f MiB  "):format(name, n, time, memory)
      .. (ok and ("x10: %.3f s %4.0f MiB  (%.0f times)"):format(later, more, later / time) or later))
  end
end
