-- One .npy file for a distributed array. Each rank reads or writes only its own slices.

---@class mpi.Library
local lib = ...

local pn, core, link = lib.pn, lib.core, lib.link
local rank = link.rank

--- A fault of the file on any rank is a result on all. A rank that raised instead, or is somewhere
--- else, has left the call, so it is ended here too.
---@param ok any
---@param message string?
---@return string? fault
local function share_fault(ok, message)
  lib.check(link.agree(lib.call))
  return link.agree(lib.call, not ok and message or nil)
end

---@param path any
---@return string? fault
local function check_path(path)
  lib.library.check.string(path, "the path")
  lib.call = lib.call .. ", with " .. path
  return share_fault(string.lower(string.sub(path, -4)) == ".npy",
    path .. ": only a .npy file can hold a distributed array")
end

---@param x table
---@return boolean
local function is_integer(x) return string.find(tostring(x:dtype()), "^[iu]") ~= nil end

lib.module.load = lib.collective("load", function(path, options)
  local o = lib.library.options(options, { device = "string", dtype = "any" })
  local fault = check_path(path)
  if fault then return nil, fault end
  local x, shape = core.read(path, 0, 0)
  fault = share_fault(x, shape)
  if fault then return nil, fault end
  local cuts = lib.cut_evenly(shape[#shape])
  x, fault = core.read(path, cuts[rank], lib.share(cuts, rank))
  fault = share_fault(x, fault)
  if fault then return nil, fault end
  if o.dtype then
    local converted = x:astype(o.dtype):eval()
    local fits = not (is_integer(x) and is_integer(converted)) or converted:eq(x):all()
    fault = share_fault(fits, path .. ": an integer does not fit " .. tostring(o.dtype))
    if fault then return nil, fault end
    x = converted
  end
  local device = o.device or pn.use()
  return lib.wrap(device == "cpu" and x or x:to(device), cuts)
end)

--- Gives every rank the string of the first.
---@param text string
---@return string
local function announce(text)
  local lengths = lib.tell_all { #text }
  local cuts = lib.cut(function(r) return lengths[r + 1] end)
  return lib.gather(pn.frombytes(text, "u8", #text, { device = "cpu" }), cuts, 1):tobytes()
end

--- The first rank makes a draft, all fill it in, and it takes the file's place only if all could.
---@param d mpi.Array
---@param path string
---@return string? fault
local function save(d, path)
  local part <close>, _, unit = core.readable(d.part)
  local begun = rank == 0 and { core.begin(path, d.type, d.sizes) } or { false, "", 0 }
  local draft <close> = begun[1] --[[@as any]]
  local fault = share_fault(draft or rank > 0, begun[2])
  if fault then return fault end
  local offset = lib.tell_all({ begun[3] })[1] + d.cuts[rank] * lib.slice_size(d.sizes) * unit
  fault = share_fault(core.write(path, announce(begun[2]), offset, part))
  if fault or not draft then return fault or share_fault(true) end
  return share_fault(core.commit(path, draft))
end

lib.method("save", function(d, path, options)
  if options ~= nil then lib.refuse "takes no options" end
  if type(d.type) == "table" then lib.refuse "tuples cannot be saved; save each :field" end
  local fault = check_path(path) or save(d, path)
  if fault then return nil, fault end
  return true
end)
