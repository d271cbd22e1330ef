-- The ticks of an axis of dates, which are seconds since 1970 in UTC.

local pn = ...

local floor, format = math.floor, string.format

local MINUTE, HOUR, DAY = 60, 3600, 86400
local MONTH = 365.2425 * DAY / 12
local MONDAY = 4 * DAY -- the first of 1970

-- Each that is less than a day divides it, so midnight always has a tick.
local SECONDS = {
  1, 2, 5, 10, 15, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
  HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY,
}
local MONTHS = { 1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12000, 24000, 60000 }

-- The years 0 to 9999.
local FIRST, LAST = -62167219200, 253402300800

local dates = {}

---@param t number
---@return string
local function spell_day(t)
  local c = pn.calendar(t)
  return format("%04d-%02d-%02d", c.year, c.month, c.day)
end

--- The middle of a month is near enough to find its first day.
---@param month integer counted from the first of the year 0
---@return integer
local function start_of(month)
  local middle = floor((month - 12 * 1970 + 0.5) * MONTH) // DAY * DAY
  return middle - (pn.calendar(middle).day - 1) * DAY
end

---@param a Axis
---@param step integer
---@return number[] values
---@return string[] labels
local function by_months(a, step)
  local first, values, labels = pn.calendar(a.low), {}, {}
  for month = (12 * first.year + first.month - 1) // step * step, math.huge, step do
    local t = start_of(month)
    if t > a.high then break end
    if t >= a.low then
      values[#values + 1] = t
      labels[#values] = format(step < 12 and "%04d-%02d" or "%04d", month // 12, month % 12 + 1)
    end
  end
  return values, labels
end

---@param a Axis
---@param step integer
---@return number[] values
---@return string[] labels
local function by_seconds(a, step)
  local values, labels = {}, {}
  for t = MONDAY + math.ceil((a.low - MONDAY) / step) * step, a.high, step do
    local form = step < MINUTE and "%02d:%02d:%02d" or "%02d:%02d"
    values[#values + 1] = t
    labels[#values] = t % DAY == 0 and spell_day(t)
      or format(form, t % DAY // HOUR, t % HOUR // MINUTE, t % MINUTE)
  end
  return values, labels
end

--- About `most` round times, or more if that would leave fewer than two.
---@param a Axis
---@param most integer
---@return number[]? values or nil, if the axis is too short or too long for dates
---@return string[]? labels
function dates.marks(a, most)
  if a.low < FIRST or a.high > LAST then return nil end
  for k = #SECONDS + #MONTHS, 1, -1 do
    local months = MONTHS[k - #SECONDS]
    local finer = SECONDS[k - 1] or (MONTHS[k - 1 - #SECONDS] or 0) * MONTH
    if k == 1 or (a.high - a.low) / finer > most then
      local values, labels = (months and by_months or by_seconds)(a, months or SECONDS[k])
      if #values >= 2 then return values, labels end
    end
  end
end

--- The day, if no tick will show it.
---@param a Axis
---@return string?
function dates.note(a)
  local within_day = a.low % DAY > 0 and a.low // DAY == a.high // DAY
  return within_day and a.low >= FIRST and a.high <= LAST and spell_day(a.low) .. " UTC" or nil
end

return dates
