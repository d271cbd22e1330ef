-- Dates in tables, and pn.calendar.
local each = require "spec.support.each"
local tools = require "spec.support.tools"

local contains, exactly, flat = tools.contains, tools.exactly, tools.flat

local MARCH_19, DAY = 1710806400.0, 86400 -- of 2024

describe("dates in tables", function()
  local pn = require "perilune"
  local path = tools.scratch()

  local function load(text, options) return pn.load(tools.write(path "t.csv", text), options) end

  local function column(cells, options)
    options = options or {}
    options.dates, options.columns = options.dates or true, { 1 }
    local x, message = load("when;v\n" .. table.concat(cells, ";1\n") .. ";1\n", options)
    return x and flat(x) or message
  end

  it("are not split at their spaces when they are the only column", function()
    for _, header in ipairs { "", "when\n", "time stamp\n" } do
      local x = load(header .. "2024-03-19 10:00:00\n2024-03-19 11:00:00\n", { dates = true })
      exactly({ MARCH_19 + 36000, MARCH_19 + 39600 }, flat(x))
    end
    exactly({ MARCH_19, MARCH_19 + DAY }, flat(load("19 Mar 2024\n20 Mar 2024\n", { dates = true })))
    exactly({ MARCH_19, 10.0 }, flat(load("2024-03-19 10\n", { dates = true })))
  end)

  it("may be mostly gaps, but not in a week that the year lacks", function()
    exactly({ MARCH_19, 0 / 0, 0 / 0 }, column { "2024-03-19", "NaT", "NaT" })
    contains(column { "2020-W53", "2024-W53" }, "line 3", "impossible")
  end)

  it("are read in every spelling", function()
    local time = 14 * 3600 + 5 * 60
    for text, seconds in pairs {
      ["Tue, 19 Mar 2024"] = 0, ["Tuesday 2024-03-19"] = 0,
      ["2024-03-19"] = 0, ["2024/3/19"] = 0, ["2024.03.19"] = 0, ["19.3.2024"] = 0, ["19/03/2024"] = 0,
      ["3-19-2024"] = 0, ["3/19/24"] = 0, ["19 Mar 2024"] = 0, ["19-MAR-2024"] = 0, ["March 19, 2024"] = 0,
      ["2024-W12-2"] = 0, ["2024-W12"] = -DAY, ["2025-W01-1"] = 286 * DAY,
      ["2024-03"] = -18 * DAY, ["Mar 2024"] = -18 * DAY, ["2024-03-18T24:00"] = 0,
      ["2024-03-19T14:05"] = time, ["2024-03-19 14:05:30.25"] = time + 30.25, ["20240319T140500Z"] = time,
      ["2024-03-19T14:05:00+01:30"] = time - 5400, ["2024-03-19 14:05 -0500"] = time + 18000,
      ["2024-03-19 14:05:00 UTC"] = time, ["3/19/2024 2:05 PM"] = time, ["3/19/2024 12:05:00 am"] = 300,
    } do
      exactly({ [text] = { MARCH_19 + seconds } }, { [text] = column { text } })
    end
    exactly({ -1.0, -2208988800.0, 0 / 0, 0 / 0 }, column { "1969-12-31 23:59:59", "1900-01-01", "", "NaT" })
    exactly({ MARCH_19, 0.0 }, column({ "20240319", "1970" }, { dates = { "when" } }))
  end)

  it("take their order from the whole column, or from dayfirst", function()
    exactly({ MARCH_19 - 18 * DAY, MARCH_19 }, column { "01/03/2024", "19/03/2024" })
    exactly({ MARCH_19 - 18 * DAY, MARCH_19 }, column { "03/01/2024", "03/19/2024" })
    exactly({ MARCH_19 - 16 * DAY }, column { "03/03/2024" })
    contains(column { "03/03/2024", "01/03/2024" }, "line 3, column 1", "dayfirst")
    exactly({ MARCH_19 - 18 * DAY }, column({ "01/03/2024" }, { dayfirst = true }))
    exactly({ MARCH_19 - 18 * DAY }, column({ "03/01/2024" }, { dayfirst = false }))
    contains(column { "19/03/2024", "03/19/2024" }, "line 2", "line 3", "dayfirst")
    contains(column { "19/03/24" }, "two digits", "dayfirst")
    exactly({ MARCH_19 }, column({ "19/03/24" }, { dayfirst = true }))
  end)

  it("name the line of one that cannot be", function()
    for _, text in ipairs { "2023-02-29", "2024-13-01", "31/04/2024", "2024-01-01 25:00", "2024-01-01 10:60" } do
      contains(column { "2024-02-29", text }, "line 3, column 1", text, "impossible")
    end
    contains(column({ "19/03/2024" }, { dayfirst = false }), "line 2", "impossible", "dayfirst")
    contains(column { "2024-01-01", "soon", "2024-01-03" }, "line 3", "not a date")
    contains(column({ "2024-01-01" }, { dtype = "f32" }), "f32", "f64")
  end)

  it("are told from a header, and from a header of dates", function()
    exactly({ { 0.0 }, { 1.0 * DAY } }, load("1970-01-01\n1970-01-02\n", { dates = true }))
    local x, names = load("since,2020-01-01\n1970-01-02,5\n1970-01-03,6\n", { dates = true, names = true })
    exactly({ { 1.0 * DAY, 5.0 }, { 2.0 * DAY, 6.0 } }, x)
    assert.equal(2, names.column["2020-01-01"])
    exactly({ { 5.0, 0.0 } }, load("a,b,v\n1970-01-01,1970-01-02,5\n", { dates = "a", columns = "v" }))
  end)

  it("are left out with a warning that names the option, and ignore the time zone", function()
    tools.write(path "t.csv", "when,v\n2024-03-19,1\n")
    local got, printed = tools.child({ FILE = path "t.csv", TZ = "XST8XDT", PERILUNE_DEVICE = "cpu" }, function(child)
      return { #child.load(os.getenv "FILE"), child.load(os.getenv "FILE", { dates = true })[1] }
    end)
    exactly({ 1, MARCH_19 }, got)
    contains(printed, "option dates", "'when'")
    contains(select(2, pn.load(path "t.csv", { columns = "when" })), "option dates")
  end)
end)

each(function(pn)
  describe("calendar", function()
    local function date(seconds)
      local fields = os.date("!*t", math.floor(seconds))
      fields.isdst = nil
      return fields
    end

    it("agrees with os.date", function()
      local times = tools.list(400, function(k) return (k - 250) * 123456789.25 end)
      for _, edge in ipairs { -0.5, 0, 951782400, 951868800, 978307199, 4107542399, 4107542400, -62167219201 } do
        times[#times + 1] = edge + 0.0
      end
      exactly(tools.list(#times, function(k) return date(times[k]) end), pn.calendar(pn.array(times)))
      exactly(date(MARCH_19), pn.calendar(MARCH_19))
    end)

    it("refuses a time that is missing", function()
      tools.raises(function() return pn.calendar(pn.array { 0.0, 0 / 0 }):totable() end, "NaN")
      tools.raises(function() return pn.calendar "2024-03-19" end, "calendar", "t must be")
      tools.raises(function() return pn.calendar(pn.array { true }) end, "calendar", "not bool")
    end)
  end)
end)
