-- Moving elements between the ranks. They pass through host memory, and what arrives is put on the
-- device of what was sent.

---@class mpi.Library
local lib = ...

local pn, core, link, share = lib.pn, lib.core, lib.link, lib.share
local rank, size = link.rank, link.size

--- By rank: the elements of a buffer to skip, and how many then to take.
---@alias mpi.Spans table<integer, integer[]?>

--- Cuts a buffer, in units of `unit` elements.
---@param cuts mpi.Cuts
---@param unit integer
---@return mpi.Spans
function lib.spans(cuts, unit)
  local spans = {}
  for r = 0, size - 1 do spans[r] = { cuts[r] * unit, share(cuts, r) * unit } end
  return spans
end

--- Tuples go field by field, and complex numbers part by part.
---@param how function link.exchange or link.gather
---@param x table
---@param count integer
---@param receives mpi.Spans
---@param sends mpi.Spans?
---@return table vector
local function transfer(how, x, count, receives, sends)
  local dtype, device = x:dtype(), lib.home(x)
  if type(dtype) == "table" then
    local stored <close>, fields = x:copy(), {}
    for _, key in ipairs(lib.sorted_keys(dtype)) do
      fields[key] = transfer(how, stored:field(key), count, receives, sends)
    end
    return pn.zip(fields)
  end
  if dtype == "c64" or dtype == "c128" then
    local stored <close> = x:copy()
    return pn.complex(transfer(how, stored:real(), count, receives, sends),
      transfer(how, stored:imag(), count, receives, sends))
  end
  local _ <close>, from, unit = core.readable(x)
  local received, to = core.writable(count, dtype)
  lib.check(how(lib.call .. ", sending " .. dtype, unit, from, to, receives, sends))
  return device == "cpu" and received or received:to(device)
end

--- Sends spans of `x`, and receives `count` elements.
---@param x table
---@param sends mpi.Spans
---@param receives mpi.Spans
---@param count integer
---@return table vector
function lib.exchange(x, sends, receives, count)
  return transfer(link.exchange, x, count, receives, sends)
end

--- Joins each rank's `x` on every rank.
---@param x table
---@param cuts mpi.Cuts
---@param unit integer the elements in a slice
---@return table vector
function lib.gather(x, cuts, unit)
  assert(#x == share(cuts, rank) * unit)
  return transfer(link.gather, x, cuts[size] * unit, lib.spans(cuts, unit))
end

--- Gives every rank the lists of integers of all, end to end. They are equally long.
---@param list integer[]
---@return integer[]
function lib.tell_all(list)
  local x = pn.array(list, { dtype = "i64", device = "cpu" })
  return lib.gather(x, lib.cut_evenly(size), #list):totable()
end

--- Brings each rank the slices after `low`, up to `high`, as far as there are any.
---@param d mpi.Array
---@param wanted fun(rank: integer): low: integer, high: integer
---@return table
function lib.fetch(d, wanted)
  local cuts, unit, sends, receives, count = d.cuts, lib.slice_size(d.sizes), {}, {}, 0
  local own_low, own_high = wanted(rank)
  local first, last = cuts[rank + 1], cuts[rank] -- around all that is sent
  for r = 0, size - 1 do
    local low, high = wanted(r)
    low, high = math.max(low, cuts[rank]), math.min(high, cuts[rank + 1])
    if low < high then
      first, last, sends[r] = math.min(first, low), math.max(last, high), { low, high - low }
    end
    local n = math.max(math.min(own_high, cuts[r + 1]) - math.max(own_low, cuts[r]), 0)
    receives[r], count = { count * unit, n * unit }, count + n
  end
  for _, span in pairs(sends) do span[1], span[2] = (span[1] - first) * unit, span[2] * unit end
  local sent = lib.slices(d.part, first - cuts[rank], last - cuts[rank])
  return lib.exchange(sent, sends, receives, count * unit):reshape(lib.resize(d.sizes, count))
end

--- This rank's part of `d` under other cuts.
---@param d mpi.Array
---@param cuts mpi.Cuts
---@return table
function lib.recut(d, cuts)
  if cuts.key == d.cuts.key then return d.part end
  return lib.fetch(d, function(r) return cuts[r], cuts[r + 1] end)
end

--- From some columns of a matrix on each rank, to some whole rows on each.
---@param columns table
---@param cuts mpi.Cuts of the columns
---@param rows mpi.Cuts
---@return table
function lib.to_rows(columns, cuts, rows)
  local width, height = share(cuts, rank), share(rows, rank)
  if width > 1 then
    local blocks = {}
    for r = 0, size - 1 do
      blocks[r + 1] = columns:view({ rows[r] + 1, rows[r + 1] }, {}):reshape(share(rows, r) * width)
    end
    columns = pn.cat(blocks)
  end
  return lib.exchange(columns, lib.spans(rows, width), lib.spans(cuts, height), height * cuts[size])
    :reshape { height, cuts[size] }
end

--- Undoes to_rows.
---@param x table
---@param cuts mpi.Cuts
---@param rows mpi.Cuts
---@return table
function lib.to_columns(x, cuts, rows)
  local width, height, blocks = share(cuts, rank), share(rows, rank), {}
  x = lib.exchange(x, lib.spans(cuts, height), lib.spans(rows, width), rows[size] * width)
  if width <= 1 then return x:reshape { rows[size], width } end
  for r = 0, size - 1 do
    blocks[r + 1] = lib.slices(x, rows[r] * width, rows[r + 1] * width):reshape { -1, width }
  end
  return pn.cat(blocks)
end

--- Runs `step` on each rank that holds a part, in turn, giving it the `count` elements that the one
--- before returned.
---@param cuts mpi.Cuts
---@param count integer
---@param nothing table an empty array of their type
---@param step fun(carry: table?): table
---@return table carry of the last rank, which is empty on the others
---@return integer rank
function lib.relay(cuts, count, nothing, step)
  local carry, last, all = nothing, nil, { 0, count }
  for r = 0, size - 1 do
    if share(cuts, r) > 0 then
      if last then
        carry = lib.exchange(carry, { [r] = rank == last and all or nil },
          { [last] = rank == r and all or nil }, rank == r and count or 0)
      end
      if rank == r then carry = step(last and carry) end
      last = r
    end
  end
  return carry, last or 0
end
