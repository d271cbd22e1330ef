-- Arrays as text: a heading, then a grid for each page (each index of dimensions 3 and up).
-- Only the corners that are shown are computed, each by one read.

local pn = ...

local concat, format, match, rep = table.concat, string.format, string.match, string.rep

---@alias Dtype string|table
---@alias Span integer[] first and last

---@class Limit
---@field whole integer a dimension of up to this size is shown whole
---@field edge integer of a longer one, this many indices at each end

---@type table<string, Limit>
local LIMITS = {
  rows = { whole = 20, edge = 5 },
  paged_rows = { whole = 8, edge = 3 },
  wide_columns = { whole = 20, edge = 3 }, -- if they fit the line
  columns = { whole = 8, edge = 3 },
  tuple_columns = { whole = 4, edge = 2 },
  pages = { whole = 4, edge = 1 },
}

local FLOAT_FORMATS = { f16 = "%.5g", bf16 = "%.4g", f32 = "%.6g", f64 = "%.8g" }
local COMPLEX_FORMATS = { c64 = FLOAT_FORMATS.f32, c128 = FLOAT_FORMATS.f64 }

---@param v number
---@param form string
---@return string
local function show_float(v, form)
  if v ~= v then return "nan" end
  local text = format(form, v)
  return match(text, "^%-?%d+$") and text .. ".0" or text
end

---@param v any
---@param dtype string
---@return string
local function show_scalar(v, dtype)
  if FLOAT_FORMATS[dtype] then return show_float(v, FLOAT_FORMATS[dtype]) end
  if COMPLEX_FORMATS[dtype] then
    local im = show_float(v.im, COMPLEX_FORMATS[dtype])
    return show_float(v.re, COMPLEX_FORMATS[dtype]) .. (match(im, "^%-") and "" or "+") .. im .. "i"
  end
  return dtype == "u64" and format("%u", v) or tostring(v)
end

---@param tuple table
---@return string[]
local function field_names(tuple)
  local names = {}
  for key in pairs(tuple) do
    if type(key) == "string" then names[#names + 1] = key end
  end
  table.sort(names)
  return names
end

--- A scalar, or a tuple in the form of its constructor.
---@param v any
---@param dtype Dtype
---@param leaf fun(v: any, dtype: string): string
---@return string
local function show(v, dtype, leaf)
  if type(dtype) == "string" then return leaf(v, dtype) end
  local fields = {}
  for k, field in ipairs(dtype) do fields[k] = show(v[k], field, leaf) end
  for _, name in ipairs(field_names(dtype)) do
    local key = match(name, "^[%a_][%w_]*$") or format("[%q]", name)
    fields[#fields + 1] = key .. " = " .. show(v[name], dtype[name], leaf)
  end
  return "{" .. concat(fields, ", ") .. "}"
end

---@param x userdata
---@return string
local function heading(x)
  local shape, dtype, device = pn.shape(x), pn.dtype(x), pn.device(x)
  local size = #shape == 0 and "0-d" or concat(shape, "x") .. (#shape == 1 and "-element" or "")
  local place = device and " on " .. device or ""
  local kind = pn.issparse(x) and format("sparse array (%s, %d stored)", pn.format(x), pn.nnz(x))
  return format("%s %s %s%s", size, show(dtype, dtype, tostring), kind or "array", place)
end

--- The one or two runs of indices that are shown of `n`.
---@param n integer
---@param limit Limit
---@return Span[]
local function spans(n, limit)
  if n <= limit.whole then return { { 1, n } } end
  return { { 1, limit.edge }, { n - limit.edge + 1, n } }
end

--- Pads a column's cells to one width, with the units digits of numbers in line.
---@param cells string[]
local function align(cells)
  local heads, left, right = {}, 0, 0
  for i, cell in ipairs(cells) do
    heads[i] = match(cell, "^{") and 1 or #(match(cell, "^%-?%d+") or cell)
    left, right = math.max(left, heads[i]), math.max(right, #cell - heads[i])
  end
  for i, cell in ipairs(cells) do
    cells[i] = rep(" ", left - heads[i]) .. cell .. rep(" ", right - #cell + heads[i])
  end
end

--- The cells of a run of columns, with a mark where rows are left out.
---@param x userdata
---@param rows Span[]
---@param columns Span
---@param page integer[]
---@return string[][]
local function read_columns(x, rows, columns, page)
  local dtype, result = pn.dtype(x), {}
  for part, span in ipairs(rows) do
    local corner = pn.ndims(x) == 1 and pn.view(x, span)
      or pn.view(x, span, columns, table.unpack(page))
    local values, height = pn.totable(corner, { flat = true }), span[2] - span[1] + 1
    for j = 1, columns[2] - columns[1] + 1 do
      local cells = result[j] or {}
      if part > 1 then cells[#cells + 1] = ":" end
      for i = 1, height do
        cells[#cells + 1] = show(values[(j - 1) * height + i], dtype, show_scalar)
      end
      result[j] = cells
    end
  end
  return result
end

---@param x userdata
---@param page integer[]
---@param across Limit
---@return string[] lines all of one length
local function make_grid(x, page, across)
  local rows = spans(pn.size(x, 1), #page > 0 and LIMITS.paged_rows or LIMITS.rows)
  local grid = {}
  for part, columns in ipairs(spans(pn.size(x, 2), across)) do
    for j, cells in ipairs(read_columns(x, rows, columns, page)) do
      local gap = part > 1 and j == 1 and "  ...  " or "  "
      align(cells)
      for i, cell in ipairs(cells) do grid[i] = (grid[i] or "") .. gap .. cell end
    end
  end
  return grid
end

---@param lines string[]
---@param x userdata
---@param page integer[]
---@param width integer of a line
local function add_grid(lines, x, page, width)
  local across = type(pn.dtype(x)) == "table" and LIMITS.tuple_columns or LIMITS.columns
  local count = pn.size(x, 2)
  local grid = count > across.whole and count <= LIMITS.wide_columns.whole
    and make_grid(x, page, LIMITS.wide_columns)
  if not grid or #grid[1] > width then grid = make_grid(x, page, across) end
  for _, line in ipairs(grid) do lines[#lines + 1] = match(line, "^.*%S") end
end

--- The indices in dimensions 3 and up of the page with this number.
---@param shape integer[]
---@param number integer
---@return integer[]
local function page_indices(shape, number)
  local page, rest = {}, number - 1
  for d = 3, #shape do
    page[d - 2], rest = rest % shape[d] + 1, rest // shape[d]
  end
  return page
end

---@param lines string[]
---@param x userdata
---@param width integer
local function add_pages(lines, x, width)
  local shape = pn.shape(x)
  for part, span in ipairs(spans(#x // (shape[1] * shape[2]), LIMITS.pages)) do
    if part > 1 then lines[#lines + 1] = "..." end
    for number = span[1], span[2] do
      local page = page_indices(shape, number)
      lines[#lines + 1] = format("[:, :, %s]", concat(page, ", "))
      add_grid(lines, x, page, width)
    end
  end
end

--- A stored entry's indices, as they would be given to read it.
---@param shape integer[]
---@param row integer which counts on through a batch
---@param column integer?
---@return string
local function show_place(shape, row, column)
  local page = page_indices(shape, (row - 1) // shape[1] + 1)
  return "(" .. concat({ (row - 1) % shape[1] + 1, column, table.unpack(page) }, ", ") .. ")"
end

--- A sparse array is a list of its stored entries.
---@param lines string[]
---@param x userdata
local function add_entries(lines, x)
  local shape, parts, shown = pn.shape(x), { pn.findnz(x) }, spans(pn.nnz(x), LIMITS.rows)
  local values = read_columns(table.remove(parts), shown, { 1, 1 }, {})[1]
  local places, width = {}, 0
  for part, span in ipairs(shown) do
    local rows = pn.totable(pn.view(parts[1], span))
    local columns = parts[2] and pn.totable(pn.view(parts[2], span)) or {}
    if part > 1 then places[#places + 1] = "" end
    for k, row in ipairs(rows) do
      places[#places + 1] = show_place(shape, row, columns[k])
      width = math.max(width, #places[#places])
    end
  end
  align(values)
  for k, place in ipairs(places) do
    lines[#lines + 1] = match("  " .. place .. rep(" ", width + 2 - #place) .. values[k], "^.*%S")
  end
end

---@param x userdata
---@param width integer of a line
---@return string
return function(x, width)
  local lines, rank = { heading(x) }, pn.ndims(x)
  if #x == 0 then return lines[1] end
  if pn.issparse(x) then
    add_entries(lines, x)
  elseif rank == 0 then
    lines[2] = "  " .. show(pn.totable(x), pn.dtype(x), show_scalar)
  elseif rank <= 2 then
    add_grid(lines, x, {}, width)
  else
    add_pages(lines, x, width)
  end
  return concat(lines, "\n")
end
