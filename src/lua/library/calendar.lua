-- Dates are seconds since 1970 in UTC, by the Gregorian calendar at all times.

---@type Library
local lib = ...

local pn, define = lib.pn, lib.define

local DAY = 86400

-- The calendar repeats every 400 years. Years are counted from March, so that a leap day is the
-- last of its year, of its four years, and perhaps of its century. 1 March 0000 is day 0.
local CYCLE, CENTURY, FOUR_YEARS, EPOCH = 146097, 36524, 1461, 719468

local floor, min = math.floor, math.min

--- The fields that os.date gives.
---@param t number
---@return table
local function fields_of(t)
  if not (t > -(1 << 62) and t < 1 << 62) then
    error("a time is NaN or out of range; keep the others with t[t:isfinite()]")
  end
  local seconds = floor(t)
  local days, clock = seconds // DAY, seconds % DAY
  local cycles, left = (days + EPOCH) // CYCLE, (days + EPOCH) % CYCLE
  local centuries = min(left // CENTURY, 3)
  left = left - centuries * CENTURY
  local fours = left // FOUR_YEARS
  left = left % FOUR_YEARS
  local years = min(left // 365, 3)
  left = left - years * 365
  local year = 400 * cycles + 100 * centuries + 4 * fours + years
  local leap = year % 4 == 0 and (year % 100 ~= 0 or year % 400 == 0)
  local month = (5 * left + 2) // 153 -- from March; every five months have 153 days
  local next_year = month >= 10
  return {
    year = next_year and year + 1 or year,
    month = (month + 2) % 12 + 1,
    day = left - (153 * month + 2) // 5 + 1,
    hour = clock // 3600,
    min = clock // 60 % 60,
    sec = clock % 60,
    wday = (days + 4) % 7 + 1,
    yday = next_year and left - 305 or left + (leap and 61 or 60),
  }
end

define("calendar", { "t", out = true }, function(t)
  if math.type(t) then return fields_of(t) end
  t = lib.check.numbers(t, "t")
  if t:dtype() == "bool" then lib.refuse "t must hold seconds, not bool" end
  return pn.map(t, fields_of)
end)
