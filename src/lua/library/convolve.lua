-- Convolution. Every mode is a box within the full convolution, which is the same whichever
-- operand is called the kernel. So the smaller one is, and the other is padded with zeros until
-- each result is the sum of a whole window of it.
--
-- The direct method makes those sums. The Fourier method is overlap-save: it multiplies the spectra
-- of overlapping blocks by the kernel's, and keeps the results that did not wrap round. The cheaper
-- is chosen from the shapes, the device and, for integers, the number of their bits.

---@type Library
local lib = ...

local pn, define, refuse = lib.pn, lib.define, lib.refuse
local common, strided = lib.need "common", lib.private.strided

local MAX_DIMS = 8
local SHORT_RUN = 8 -- results in a column that are too few to compute side by side
local UNROLLED, MOST_UNROLLED = 8, 9 -- taps of a column that one term of the reduction takes
local LEAST_UNROLLED_WORK = 1 << 18

-- Costs, in terms of the direct sum of floats on the CPU.
local TRANSFORM_COST = 4 -- for each point of a block, and each bit of the block's size
local PASS_BITS = 6 -- the passes between the transforms cost as much as this many bits
local FOURIER_START = 1 << 19
local INTEGER_COST = 2
local GPU_DISCOUNT = 64 -- the direct sum runs there, but transforms run on the host

-- A result of the Fourier method errs by under a half while the product of the operands' norms has
-- at most this many bits (by Percival's bound, for transforms of up to 2^30 points).
local EXACT_BITS = 43

--- The part of the full convolution that is wanted.
---@class Window
---@field skipped integer[] results before it, along each dimension
---@field shape integer[]

---@param shape integer[]
---@return integer[] strides of a packed array
local function strides_of(shape)
  local strides, stride = {}, 1
  for d, size in ipairs(shape) do strides[d], stride = stride, stride * size end
  return strides
end

--- A packed copy of the elements that the results read, with zeros where there are none.
---@param x table
---@param kernel table
---@param box Window
---@param lengths integer[]? longer sizes, to fill with more zeros
---@return table x
---@return boolean # whether zeros were added
local function surround(x, kernel, box, lengths)
  local from, to, shape = {}, {}, {}
  for d, size in ipairs(box.shape) do
    local first, last = box.skipped[d] + 2 - kernel:size(d), box.skipped[d] + size
    from[d] = { math.max(first, 1), math.min(last, x:size(d)) }
    to[d] = { from[d][1] - first + 1, from[d][2] - first + 1 }
    shape[d] = lengths and lengths[d] or last - first + 1
  end
  local part <close> = x[from]
  local y = pn.zeros(shape, { dtype = x:dtype(), device = x:device() }):eval()
  y[to] = part
  return y, #y > #part
end

---@class SummedAxis of the view that is summed
---@field d integer
---@field size integer
---@field is_tap boolean it runs within a window

---@param shape integer[] of the result
---@param taps integer[] of the weights
---@return SummedAxis[]
local function list_axes(shape, taps)
  local axes, taps_first = {}, shape[1] < SHORT_RUN
  for _, is_tap in ipairs { taps_first, not taps_first } do
    for d, size in ipairs(is_tap and taps or shape) do
      if size > 1 then axes[#axes + 1] = { d = d, size = size, is_tap = is_tap } end
    end
  end
  return axes
end

---@class Direct the direct method's work
---@field x table packed
---@field inside table? like `x`: where it holds no padding
---@field shape integer[] of the result
---@field unrolls boolean

--- Sums each window times the weights, as one fused reduction over a view that has the results'
--- dimensions and the window's. A term takes `group` taps of a column, as those add in registers.
---@param job Direct
---@param axes SummedAxis[]
---@param weights table
---@param offset integer of the first window
---@param group integer
---@return table
local function reduce_windows(job, axes, weights, offset, group)
  local steps, sizes, strides, laid, dims = strides_of(job.x:shape()), {}, {}, {}, {}
  for k, axis in ipairs(axes) do
    sizes[k], laid[k] = axis.size, axis.is_tap and axis.size or 1
    strides[k] = axis.is_tap and axis.d == 1 and group or steps[axis.d]
    if axis.is_tap then dims[#dims + 1] = k end
  end
  local terms
  for i = 1, group do
    local own = common.along(weights, 1, { i, -1, step = group }):reshape(laid)
    local term = strided(job.x, sizes, strides, offset + i - 1) * own
    if job.inside then
      term = pn.where(strided(job.inside, sizes, strides, offset + i - 1), term, 0)
    end
    terms = terms and terms + term or term
  end
  return terms:sum { dims = dims }:reshape(job.shape)
end

--- Cuts the weights until a view can have their dimensions, and their columns are whole groups.
---@param job Direct
---@param weights table
---@param offset integer
---@return table
local function sum_windows(job, weights, offset)
  local taps = weights:shape()
  local group = not job.unrolls and 1 or taps[1] <= MOST_UNROLLED and taps[1] or UNROLLED
  local d, cut = 1, taps[1] // group * group
  taps[1] = taps[1] // group
  local axes = list_axes(job.shape, taps)
  if cut == weights:size(1) then
    if #axes <= MAX_DIMS then return reduce_windows(job, axes, weights:copy(), offset, group) end
    for _, axis in ipairs(axes) do d = axis.is_tap and axis.d or d end
    cut = weights:size(d) // 2
  end
  local rest = offset + cut * strides_of(job.x:shape())[d]
  return (sum_windows(job, common.along(weights, d, { 1, cut }), offset)
    + sum_windows(job, common.along(weights, d, { cut + 1, -1 }), rest)):eval()
end

---@param x table
---@param kernel table
---@param box Window
---@return table
local function direct(x, kernel, box)
  local surrounded <close>, padded = surround(x, kernel, box)
  local job = { x = surrounded, shape = box.shape,
    unrolls = box.shape[1] >= SHORT_RUN and #surrounded * (#kernel + 0.0) >= LEAST_UNROLLED_WORK }
  -- A zero of the padding times an infinite weight must not make a NaN.
  if padded and not common.is_integral(kernel) and not kernel:isfinite():all() then
    job.inside = surround(lib.place(x:eachindex(), x:device()):gt(0), kernel, box)
  end
  return sum_windows(job, kernel:reverse(), 0)
end

--- The least size from `n` up that has no prime factor but 2, 3 and 5.
---@param n integer
---@return integer
local function smooth_size(n)
  local best = math.maxinteger
  for _, size in ipairs { 1, 3, 5, 9, 15, 25, 27, 45, 75, 135 } do
    while size < n do size = size * 2 end
    best = math.min(best, size)
  end
  return best
end

--- How the Fourier method cuts the padded operand.
---@class Blocks
---@field sizes integer[] of a block
---@field hops integer[] the results that a block gives
---@field counts integer[] of blocks
---@field dims integer[] those that are transformed
---@field points number in one transform
---@field cost number

---@param results integer along one dimension
---@param taps integer
---@param may_cut boolean
---@return integer size of a block
local function block_size(results, taps, may_cut)
  local function cost(size)
    return -(-results // (size - taps + 1)) * size * (math.log(size, 2) + PASS_BITS)
  end
  local whole = smooth_size(results + taps - 1)
  local best, size = whole, 64
  while may_cut and size < whole do
    if size >= 2 * taps and cost(size) < cost(best) then best = size end
    size = size * 2
  end
  return best
end

--- Each dimension that is cut adds one to the view of the blocks.
---@param kernel table
---@param shape integer[] of the result
---@return Blocks
local function plan_blocks(kernel, shape)
  local b = { sizes = {}, hops = {}, counts = {}, dims = {}, points = 1.0 }
  local rank, total = #shape, 1.0
  for d, results in ipairs(shape) do
    local taps = kernel:size(d)
    b.sizes[d] = taps == 1 and results or block_size(results, taps, rank < MAX_DIMS)
    b.hops[d] = math.min(b.sizes[d] - taps + 1, results)
    b.counts[d] = -(-results // b.hops[d])
    if b.counts[d] > 1 then rank = rank + 1 end
    if taps > 1 then b.dims[#b.dims + 1], b.points = d, b.points * b.sizes[d] end
    total = total * b.counts[d] * b.sizes[d]
  end
  -- The kernel's own transform is half as much again as that of a single block.
  b.cost = FOURIER_START
    + TRANSFORM_COST * (total + b.points / 2) * (math.log(b.points, 2) + PASS_BITS)
  return b
end

--- A view of a packed array that has the dimensions of a block, and then those of its place.
---@param x table
---@param sizes integer[]
---@param b Blocks
---@return table
local function view_blocks(x, sizes, b)
  local shape, strides = { table.unpack(sizes) }, strides_of(x:shape())
  for d, count in ipairs(b.counts) do
    if count > 1 then shape[#shape + 1], strides[#strides + 1] = count, strides[d] * b.hops[d] end
  end
  return strided(x, shape, strides, 0)
end

---@param x table floats or complex numbers
---@param kernel table
---@param box Window
---@param b Blocks
---@return table
local function fourier(x, kernel, box, b)
  local lengths, room, widths, kept, wanted = {}, {}, {}, {}, {}
  for d, size in ipairs(b.sizes) do
    local taps = kernel:size(d)
    lengths[d], room[d] = (b.counts[d] - 1) * b.hops[d] + size, b.counts[d] * b.hops[d]
    widths[d] = { 0, taps > 1 and size - taps or 0 }
    kept[d], wanted[d] = { taps, taps + b.hops[d] - 1 }, { 1, box.shape[d] }
  end
  local o, is_complex = { dims = b.dims }, common.is_complex(x)
  local transform = is_complex and pn.fft or pn.rfft
  local surrounded <close> = surround(x, kernel, box, lengths)
  local blocks <close> = view_blocks(surrounded, b.sizes, b)
  local spectra <close> = transform(blocks, o)
  local products <close> = spectra * transform(kernel:pad(widths), o)
  local circular <close> = is_complex and products:ifft(o) or products:irfft(b.sizes[b.dims[1]], o)
  for d = #kept + 1, circular:ndims() do kept[d] = {} end
  local result = pn.zeros(room, { dtype = x:dtype(), device = circular:device() })
  view_blocks(result, b.hops, b):assign(circular[kept])
  return result[wanted]
end

---@param x table of i64
---@return integer
local function bits_of(x)
  local low, high = x:extrema()
  return math.max(1, math.ceil(math.log(math.max(-(low + 0.0), high + 0.0, 1), 2)))
end

--- Integers as sums of limbs, each short enough for the Fourier method to be exact.
---@class Limbs
---@field bits integer in each
---@field count integer

---@param x table
---@param kernel table
---@param b Blocks
---@return Limbs of_x
---@return Limbs of_kernel
local function plan_limbs(x, kernel, b)
  local budget = EXACT_BITS - math.ceil(math.log(b.points * #kernel, 2) / 2)
  local x_bits, kernel_bits = bits_of(x), bits_of(kernel)
  local own = math.max(1, math.min(kernel_bits, math.max(budget // 2, budget - x_bits)))
  local other = math.max(1, budget - own)
  return { bits = other, count = -(-x_bits // other) },
    { bits = own, count = -(-kernel_bits // own) }
end

--- Limb `i`, from 0. The last has the sign.
---@param x table
---@param limbs Limbs
---@param i integer
---@return table
local function limb(x, limbs, i)
  if i > 0 then x = x // (1 << i * limbs.bits) end
  return (i < limbs.count - 1 and x & (1 << limbs.bits) - 1 or x):astype "f64"
end

--- Like the direct sum, this wraps at 64 bits.
---@param x table of i64
---@param kernel table
---@param box Window
---@param b Blocks
---@param allowance number the cost to stay under
---@return table?
local function fourier_exactly(x, kernel, box, b, allowance)
  local of_x, of_kernel = plan_limbs(x, kernel, b)
  if of_x.count * of_kernel.count * b.cost >= allowance then return nil end
  local total
  for i = 0, of_x.count - 1 do
    for j = 0, math.min(of_kernel.count - 1, (63 - i * of_x.bits) // of_kernel.bits) do
      local part = fourier(limb(x, of_x, i), limb(kernel, of_kernel, j), box, b)
      part = part:round():astype "i64" << i * of_x.bits + j * of_kernel.bits
      total = (total and total + part or part):eval()
    end
  end
  return total
end

--- A transform would spread a NaN, an infinity or an overflow over a whole block. So a result that
--- is not all finite is left to the direct method.
---@param x table
---@param kernel table
---@param box Window
---@return table? # nil if the direct method is to be used
local function try_fourier(x, kernel, box)
  local device, is_integral = x:device() or kernel:device() or pn.use(), common.is_integral(x)
  local allowance = #kernel * (is_integral and INTEGER_COST or 1.0)
  for _, size in ipairs(box.shape) do allowance = allowance * size end
  if device ~= "cpu" then allowance = allowance / GPU_DISCOUNT end
  if allowance <= FOURIER_START then return nil end
  local b = plan_blocks(kernel, box.shape)
  if b.cost >= allowance then return nil end
  if not is_integral then
    local result = fourier(x, kernel, box, b)
    return result:isfinite():all() and result or nil
  end
  if common.widest_float(device) ~= "f64" then return nil end
  local result = fourier_exactly(common.as(x, "i64"), common.as(kernel, "i64"), box, b, allowance)
  return result and common.as(result, x:dtype())
end

--- Dimensions of size 1 at the end make no difference.
---@param x table
---@param k table
---@return table k with the rank of `x`
local function match_rank(x, k)
  local shape = {}
  for d = 1, math.max(x:ndims(), k:ndims()) do
    if d > math.min(x:ndims(), k:ndims()) and x:size(d) * k:size(d) ~= 1 then
      refuse("shapes %s and %s must have as many dimensions; give the kernel sizes of 1 with "
        .. ":reshape", lib.spell(x:shape()), lib.spell(k:shape()))
    end
    shape[d] = d <= x:ndims() and k:size(d) or nil
  end
  return k:reshape(shape)
end

---@param x table
---@param k table
---@param mode string
---@return Window
local function find_box(x, k, mode)
  local skipped, shape, x_larger, k_larger = {}, {}, false, false
  for d = 1, x:ndims() do
    local n, m = x:size(d), k:size(d)
    x_larger, k_larger = x_larger or n > m, k_larger or m > n
    if mode == "full" then skipped[d], shape[d] = 0, n + m - 1
    elseif mode == "same" then skipped[d], shape[d] = (m - 1) // 2, n
    else skipped[d], shape[d] = math.min(n, m) - 1, math.abs(n - m) + 1 end
  end
  if mode == "valid" and x_larger and k_larger then
    refuse('with mode "valid" one operand must cover the other, but the shapes are %s and %s',
      lib.spell(x:shape()), lib.spell(k:shape()))
  end
  return { skipped = skipped, shape = shape }
end

---@param x table
---@param k table
---@param o table
---@return table
local function convolve(x, k, o)
  if #x == 0 or #k == 0 then refuse "an operand is empty" end
  if x:ndims() == 0 then refuse "x must have at least one dimension" end
  if o.boundary ~= "constant" and o.mode ~= "same" then
    refuse 'boundary goes only with mode = "same"'
  end
  local dtype = common.promoted(x, k)
  if common.is_integral(x) and common.is_integral(k) then dtype = dtype == "u64" and dtype or "i64"
  else dtype = common.floats(pn.range(0):astype(dtype)):dtype() end
  x = common.as(common.dense(x), dtype)
  k = common.as(match_rank(x, k), dtype)
  if o.boundary ~= "constant" then
    local widths = {}
    for d = 1, x:ndims() do widths[d] = { k:size(d) // 2, (k:size(d) - 1) // 2 } end
    x, o.mode = x:pad(widths, { mode = o.boundary }), "valid"
  end
  local box = find_box(x, k, o.mode)
  if #k > #x then x, k = k, x end
  return try_fourier(x, k, box) or direct(x, k, box)
end

local SIGNATURE = { "x: numbers", "k: numbers", mode = { "full", "same", "valid" },
  boundary = { "constant", "edge", "reflect", "wrap" }, out = true }

define("convolve", SIGNATURE, function(x, k, o) return convolve(x, common.dense(k), o) end)

define("correlate", SIGNATURE, function(x, k, o)
  k = common.dense(k):reverse()
  return convolve(x, common.is_complex(k) and k:conj() or k, o)
end)
