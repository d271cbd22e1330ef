-- Finding many elements in one sorted vector. A guide table cuts the vector's range into equal
-- cells, and says where each cell begins in it. So a search takes only as many steps as the fullest
-- cell needs, with no branch. To look for equals, both sides are first hashed, which fills the
-- cells evenly.

---@type Library
local lib = ...

local pn = lib.pn
local common, bisect, take = lib.need "common", lib.private.bisect, lib.private.take

local lookup = {}

local CELLS_EACH = 4 -- for each element of the vector
local MOST_CELL_BITS = 24
local LEAST_GUIDED = 1 << 12 -- elements to find, below which a table is not worth making
local MIXER = 0x9E3779B97F4A7C15 -- 2^64 over the golden ratio, made odd

--- The index of the last edge that is not above each element, or 1.
---@param x table
---@param edges table ascending, and stored
---@param cell_of (fun(v: table, bits: integer): table)? from 1 to 2^bits; it never falls as v rises
---@return table
local function search(x, edges, cell_of)
  if not cell_of or #x < LEAST_GUIDED or #x < #edges // 4 then
    return bisect(x, edges, pn.range(1):view(1), #edges)
  end
  local bits = math.min(math.ceil(math.log(#edges * CELLS_EACH, 2)), MOST_CELL_BITS)
  local dtype = #edges < 1 << 31 and "i32" or "i64"
  local counts = pn.zeros(1 << bits, { dtype = dtype, device = edges:device() })
    :scatter(cell_of(edges, bits), 1, "+")
  -- A search starts at the last edge of the cells before, or earlier if it would pass the end.
  local span = math.min(counts:maximum() + 1, #edges)
  local starts = counts:cumsum { exclusive = true, dtype = dtype }:clamp(1, #edges - span + 1)
  return bisect(x, edges, take(starts:astype(dtype):eval(), cell_of(x, bits)), span)
end

--- For each element, one more than the number of knots that are not above it. A NaN gives 1.
---@param x table floats
---@param knots table finite floats in ascending order
---@return table
function lookup.intervals(x, knots)
  local edges = pn.cat { -math.huge, knots }
  if #x < LEAST_GUIDED then return search(x, edges) end
  local low, width = knots[1], knots[#knots] - knots[1]
  local dtype = common.promoted(x, knots)
  return search(x, edges, function(v, bits)
    -- Scaling may give a NaN only for the lowest knot, or for all alike. That takes the first cell.
    local cells = 1 << bits
    local scaled = ((common.as(v, dtype) - low) * (cells / width)):min(cells - 1)
    return pn.where(scaled:gt(0), scaled, 0):astype "i32" + 1
  end)
end

--- Whether `places` takes these elements: integers, booleans, f32 or f64.
---@param x table
---@return boolean
function lookup.takes(x)
  return common.is_integral(x) or x:dtype() == "f32" or x:dtype() == "f64"
end

---@param x table floats
---@return table
function lookup.is_negative_zero(x) return x:eq(0) & (1 / x):lt(0) end

--- Those elements of a vector that another type has too, as sorting compares them.
---@param x table
---@param dtype string
---@return table
function lookup.exactly_as(x, dtype)
  if x:dtype() == dtype then return x end
  local y = x:astype(dtype)
  local kept = y:eq(x)
  if common.is_integral(x) then return y[kept] end
  return y[common.is_integral(y) and kept & ~lookup.is_negative_zero(x) or kept | x:isnan()]
end

--- An i64 that is the same for two elements of a type just when sorting takes them as equal.
---@param x table
---@return table
local function hash(x)
  if not common.is_integral(x) then
    x = pn.where(x:isnan(), 0 / 0, x):reinterpret(x:dtype() == "f32" and "u32" or "i64")
  end
  x = common.as(x, "i64")
  return (x ~ x >> 32) * MIXER
end

---@param hashes table
---@param bits integer
---@return table
local function top_bits(hashes, bits) return ((hashes ~ math.mininteger) >> 64 - bits) + 1 end

--- A value: the index of each element among distinct ones of its type, or 0.
---@param x table
---@param distinct table a vector
---@return table
function lookup.places(x, distinct)
  if #distinct == 0 then return lib.place(x:eachindex(), x:device()) * 0 end
  local hashes, places = pn.sort_by_key(hash(distinct), pn.range(#distinct))
  local wanted = hash(x)
  local nearest = take(pn.zip(hashes, places):eval(), search(wanted, hashes, top_bits))
  return pn.where(nearest:field(1):eq(wanted), nearest:field(2), 0)
end

return lookup
