-- Random statements on large arrays, as source text, so that their temporaries are real ones. Each
-- program must end as it does when every result is copied at once.
local pn = require "perilune"

local SIDE, STATEMENTS = 96, 120

local function generate(random)
  local function pick(list) return list[random(#list)] end
  local function variable() return pick { "a", "b", "c", "kept[1]", "kept[2]" } end

  -- A key that selects this many rows and columns.
  local function place(rows, columns)
    local i, j = random(SIDE - rows + 1), random(SIDE - columns + 1)
    return ("[{ { %d, %d }, { %d, %d } }]"):format(i, i + rows - 1, j, j + columns - 1)
  end

  local function expression(rows, columns, depth)
    if depth == 0 then return variable() .. place(rows, columns) end
    local x, y = expression(rows, columns, depth - 1), expression(rows, columns, random(0, depth - 1))
    local form = pick { "%s + %s", "%s - %s * 0.5", "pn.max(%s, %s)", "mean(%s, %s)", "(%s):abs() - %s" }
    return ("<" .. form .. ">"):format(x, y)
  end

  local lines = {}
  for k = 1, STATEMENTS do
    local rows, columns = pick { 1, 3, 40, SIDE - 2, SIDE }, pick { 1, 3, SIDE - 2, SIDE }
    local part, whole = expression(rows, columns, random(0, 2)), expression(SIDE, SIDE, random(2))
    lines[k] = pick {
      ("%s%s = %s"):format(variable(), place(rows, columns), part),
      ("%s%s:assign(%s)"):format(variable(), place(rows, columns), part),
      ("do local t = <%s + 1>; %s%s = t; seen[#seen + 1] = t end"):format(part, variable(), place(rows, columns)),
      ("%s[%d] = %d"):format(variable(), random(SIDE * SIDE), k),
      ("%s = <%s * 0.25>"):format(variable(), whole),
      ("seen[#seen + 1] = <%s * 2>"):format(pick { part, whole }),
      ("sums[#sums + 1] = #seen > 0 and seen[%d %% #seen + 1]:sum()"):format(random(100)),
      ("%s[<%s:gt(0.7)>] = 0.1"):format(variable(), variable()),
      ("%s[pn.randint(5, 1, %d, { seed = %d })] = %d"):format(variable(), SIDE * SIDE, k, k),
      ("%s:scatter(pn.array { %d, 7, 7 }, pn.range(3), '+')"):format(variable(), random(SIDE * SIDE)),
      ("%s:transpose()[{ pn.array { %d, 2 }, { -1, 1, step = -9 } }] = %d"):format(variable(), random(SIDE), k),
      ("seen[#seen] = #seen > 0 and %s or nil"):format(expression(1, 1, 1)),
    }
    if random(40) == 1 then lines[k] = "collectgarbage()" end
  end
  return [[
    local pn = ...
    local function fresh(seed) return pn.rand({ ]] .. SIDE .. ", " .. SIDE .. [[ }, { seed = seed }):copy() end
    local function mean(x, y) return <<x + y> / 2> end
    local a, b, c, kept, seen, sums = fresh(1), fresh(2), fresh(3), { fresh(4), fresh(5) }, {}, {}
    ]] .. table.concat(lines, ";\n") .. [[;
    for _, x in ipairs { a, b, c, kept[1], kept[2], table.unpack(seen) } do sums[#sums + 1] = x:tobytes() end
    return sums]]
end

-- Each value is in angle brackets.
local function run(program, closing)
  local source = program:gsub(" > ", " gt "):gsub("<", "("):gsub(">", closing):gsub(" gt ", " > ")
  return assert(load(source))(pn)
end

describe("statements on arrays that values still read", function()
  it("give what copies would", function()
    local settings = pn.configure()
    finally(function() pn.configure(settings) end)
    pn.configure { jit = "never" }
    for seed = 1, 12 do
      math.randomseed(seed)
      local program = generate(math.random)
      local want, got = run(program, "):copy()"), run(program, ")")
      for k = 1, #want do assert.is_true(want[k] == got[k], ("seed %d, result %d"):format(seed, k)) end
    end
  end)
end)
