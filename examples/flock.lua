-- The behaviour of flock.c. Change it while that runs.
-- A bird heeds those within one cell of a grid, so it need look in only nine cells.
local pn = ...

local SIDE = 64
local RADIUS, SPEED, DT = 1 / SIDE, 0.1, 1 / 60
local COHESION, ALIGNMENT, SEPARATION = 8.0, 2.0, 1e-5

---@return integer column from 0
---@return integer row
local function cell_of(bird) return math.floor(bird.x * SIDE), math.floor(bird.y * SIDE) end

local function cell_number(column, row) return column % SIDE + row % SIDE * SIDE + 1 end

--- The shorter way across a sky whose edges join.
local function gap(from, to) return to - from - math.floor(to - from + 0.5) end

---@param birds table the host's structs
---@param frame integer
return function(birds, frame)
  -- Sorted by cell, the birds of cell c run from first[c] to before first[c + 1].
  local cells = birds:map(function(bird) return cell_number(cell_of(bird)) end):eval()
  local order = cells:sortperm()
  local sorted = birds[order]:eval()
  local first = cells[order]:eval():searchsortedfirst(pn.range(SIDE * SIDE + 1)):eval()

  -- A hawk comes and goes, and the wind gets up. A flag that flips, and an integer that becomes a
  -- float, may each call for a new kernel.
  local hawk, wind = frame // 60 % 2 == 1, frame < 90 and 0 or 0.02

  local function steer(bird)
    local column, row = cell_of(bird)
    local count, ax, ay = 0, 0.0, 0.0
    for near = 0, 8 do
      local cell = cell_number(column + near % 3 - 1, row + near // 3 - 1)
      for k = first[cell], first[cell + 1] - 1 do
        local other = sorted[k]
        local dx, dy = gap(bird.x, other.x), gap(bird.y, other.y)
        local square = dx * dx + dy * dy
        if square > 0 and square < RADIUS * RADIUS then
          local pull = COHESION - SEPARATION * SIDE / square
          count = count + 1
          ax = ax + pull * dx + ALIGNMENT * (other.vx - bird.vx)
          ay = ay + pull * dy + ALIGNMENT * (other.vy - bird.vy)
        end
      end
    end
    return ax / math.max(count, 1) + wind, ay / math.max(count, 1)
  end

  birds:map(function(bird)
    local ax, ay = steer(bird)
    if hawk then ax, ay = ax + gap(0.5, bird.x) / 4, ay + gap(0.5, bird.y) / 4 end
    local vx, vy = bird.vx + ax * DT, bird.vy + ay * DT
    local scale = SPEED / math.max(math.sqrt(vx * vx + vy * vy), 1e-9)
    bird.vx, bird.vy = vx * scale, vy * scale
    bird.x, bird.y = (bird.x + bird.vx * DT) % 1, (bird.y + bird.vy * DT) % 1
    return bird
  end, { out = birds })
end
