-- The memory of a group's array and all its views, as one vector of elements that is cut among the members.
--
-- Each member *owns* a stretch, which it always has up to date. It *holds* a window around that, of which some is
-- *fresh*:
--
--     held    [ . . . . . . . . . . . . . . )
--     fresh       [ . . . . . . . . . . )
--     owned           [ . . . . . . )
--
-- A halo, a copy of a small array and a gathered array are all just fresh elements that others own. A window may go on
-- past either end of the vector with the elements of the other end, but holds none twice. Positions count from 0, and a
-- stretch goes from `first` up to but without `stop`.
local blame = require("gpu.blame")
local core = require("gpu.core")
local journal = require("gpu.group.journal")

local floor, ipairs, max, min, setmetatable = math.floor, ipairs, math.max, math.min, setmetatable
local primitives, set_origin = core.tape, core.groups.set_origin

---@alias gpu.Stretch integer[] {first, stop}, which nothing changes

---@class gpu.Storage
---@field members gpu.Members
---@field dtype gpu.DType
---@field count integer
---@field is_small boolean
---@field lineage string
---@field cuts integer[] member k owns from `cuts[k - 1]` to `cuts[k]`
---@field held gpu.Stretch[] by member
---@field fresh gpu.Stretch[]
---@field parts table<integer, gpu.Array> the local members' windows, which fill their memory and may be lazy
---@field origins table<integer, integer> the row at which a lazy part starts, for the errors of computing it
---@field serial integer
---@field writes integer how many operations have written to it
---@field failures integer of the group, when the parts were made
---@field is_blank? boolean it has new parts for a write that has not begun
local Storage = {}
Storage.__index = Storage

---It has no parts yet.
---@param members gpu.Members
---@param dtype gpu.DType
---@param cuts integer[]
---@param lineage string
---@return gpu.Storage
function Storage.new(members, dtype, cuts, lineage)
  local count, held, fresh = cuts[members.size], {}, {}
  for member = 1, members.size do
    held[member] = { cuts[member - 1], cuts[member] }
    fresh[member] = held[member]
  end
  local self = { members = members, dtype = dtype, count = count, cuts = cuts, held = held, fresh = fresh }
  self.is_small, self.lineage, self.parts, self.failures = count < members.copy_below, lineage, {}, members.failures
  journal.last_serial = journal.last_serial + 1
  self.serial, self.writes, self.origins = journal.last_serial, 0, {}
  return setmetatable(self, Storage)
end

---@param lineage string of the elements from now on
function Storage:note_write(lineage)
  self.lineage, self.writes, self.is_blank = lineage, self.writes + 1, nil
end

---@param part gpu.Array
local function release(part)
  if not journal.needs(part) then
    part:free()
  end
end

---Makes each window all of the vector, ahead of making the parts.
function Storage:hold_all()
  local all = { 0, self.count }
  for member = 1, self.members.size do
    self.held[member], self.fresh[member] = all, all
  end
end

---@param member integer
---@param stretch gpu.Stretch
---@return gpu.Array
function Storage:allocate(member, stretch)
  return core.allocate(self.members.devices[member], self.dtype, { stretch[2] - stretch[1] })
end

---Makes the parts, with room for the halos that arrays of this size have needed. A stencil's result then needs no copy.
function Storage:allocate_all()
  local margin = self.members.margins[self.count] or 0
  for member, held in ipairs(self.held) do
    local size = held[2] - held[1]
    if size > 0 and margin > 0 and size + 2 * margin < self.count then
      self.held[member] = { held[1] - margin, held[2] + margin }
    end
  end
  self.failures = self.members.failures
  self.members:work(function(member)
    self.parts[member] = self:allocate(member, self.held[member])
  end, { self })
end

---Makes new parts for a write to all elements, which so mends a spoiled array and computes no lazy one.
function Storage:renew()
  journal.note(self)
  for member = 1, self.members.size do
    self.held[member] = self.is_small and { 0, self.count } or { self.cuts[member - 1], self.cuts[member] }
    self.fresh[member] = self.held[member]
  end
  self:free()
  self:allocate_all()
end

---@param value any
function Storage:fill(value)
  self:renew()
  self.members:work(function(member)
    self:part(member):fill(value)
  end, { self })
  for member, held in ipairs(self.held) do
    self.fresh[member] = held
  end
end

function Storage:free()
  journal.note(self)
  for member, part in next, self.parts do
    release(part)
    self.parts[member] = nil
  end
end

---@param member integer
---@return gpu.Array
function Storage:part(member)
  journal.note(self)
  return self.parts[member] or blame.fail("this array is spoiled: member %d of its group failed to write it", member)
end

---What to add to the positions of a stretch to find it in another.
---@param outer gpu.Stretch
---@param first integer
---@param stop integer
---@return integer? shift unless it is not all there
function Storage:shift_into(outer, first, stop)
  local shift = first < outer[1] and self.count or stop > outer[2] and -self.count or 0
  return first + shift >= outer[1] and stop + shift <= outer[2] and shift or nil
end

---@param member integer
---@param offset integer a position in the window
---@param shape integer[]
---@param strides integer[]
---@return gpu.Array
function Storage:view(member, offset, shape, strides)
  local layout = { offset = offset - self.held[member][1], shape = shape, strides = strides }
  -- A view computes a lazy part.
  local origin = set_origin(self.origins[member] or 0)
  local view = primitives.view(self:part(member), layout)
  set_origin(origin)
  return view
end

---@param member integer
---@param first integer a position in the window
---@param stop integer
---@return gpu.Array
function Storage:vector(member, first, stop)
  return self:view(member, first, { stop - first }, { 1 })
end

---@param member integer
---@param window gpu.Stretch
---@return integer first of what is fresh, and lies in that window too
---@return integer stop
function Storage:kept_in(member, window)
  local fresh = self.fresh[member]
  local first, stop = max(fresh[1], window[1]), min(fresh[2], window[2])
  return first < stop and first or window[1], first < stop and stop or window[1]
end

---Gives members other windows, with what was fresh in both. If any lacks the memory, all raise and keep the old.
---@param windows table<integer, gpu.Stretch> by member
---@param gather? gpu.Gather that they are for
function Storage:move_windows(windows, gather)
  if next(windows) == nil then
    return
  end
  local members, parts = self.members, {}
  local function copy(member)
    local old, held, window = self:part(member), self.held[member], windows[member]
    local first, stop = self:kept_in(member, window)
    parts[member] = self:allocate(member, window)
    if first < stop then
      -- All of a lazy part is computed straight into its new place.
      set_origin(self.origins[member] or 0)
      local source = first == held[1] and stop == held[2] and old or self:vector(member, first, stop)
      parts[member][{ { first - window[1] + 1, stop - window[1] } }]:reshape(source.shape):assign(source)
    end
  end
  for _, member in ipairs(members.locals) do
    if windows[member] then
      members:work_for(gather, member, copy)
    end
  end
  local stamp = members:lineage(self.lineage, windows)
  local ok, message = primitives.protect(members.agree, members, gather and "gather" or "halos", stamp)
  for member, part in next, parts do
    if ok then
      self.parts[member], part = part, self.parts[member]
    end
    release(part)
  end
  if not ok then
    error(message, 0)
  end
  for member, window in next, windows do
    self.held[member], self.fresh[member] = window, { self:kept_in(member, window) }
  end
end

---The least stretch that has what is fresh, and these too.
---@param member integer
---@param stretches gpu.Stretch[]
---@return gpu.Stretch
function Storage:span(member, stretches)
  local first, stop, count = self.fresh[member][1], self.fresh[member][2], self.count
  for _, stretch in ipairs(stretches) do
    local low, high = stretch[1], stretch[2]
    if first == stop then
      first, stop = low, high
    elseif not self:shift_into({ first, stop }, low, high) then
      local shift = low + high > first + stop and -count or count
      local is_nearer = max(stop, high + shift) - min(first, low + shift) < max(stop, high) - min(first, low)
      shift = is_nearer and shift or 0
      first, stop = min(first, low + shift), max(stop, high + shift)
    end
  end
  return stop - first >= count and { 0, count } or { first, stop }
end

---@param member integer
---@param span gpu.Stretch
---@return gpu.Stretch? window that has room for the span, unless the member's own has
function Storage:window_for(member, span)
  local held = self.held[member]
  if span[1] >= span[2] or span[1] >= held[1] and span[2] <= held[2] then
    return nil
  end
  local first, stop = min(held[1], span[1]), max(held[2], span[2])
  return held[1] < held[2] and stop - first < self.count and { first, stop } or span
end

---Whether a span goes so far beyond a member's own that it is no halo. If it is one, new arrays get room for it.
---@param member integer
---@param span gpu.Stretch
---@return boolean
function Storage:note_reach(member, span)
  local members, first, stop = self.members, self.cuts[member - 1], self.cuts[member]
  local reach = max(first - span[1], span[2] - stop)
  if reach > self.count / members.size / 2 then
    return true
  elseif reach > (members.margins[self.count] or 0) then
    -- A whole number of cache lines keeps the member's own elements aligned.
    members.margins[self.count] = floor((reach + 63) / 64) * 64
  end
  return false
end

---Visits each piece of a stretch of a window that another member owns. Its positions there are less by `shift`.
---@param member integer
---@param first integer
---@param stop integer
---@param visit fun(owner: integer, first: integer, stop: integer, shift: integer)
function Storage:each_piece(member, first, stop, visit)
  local cuts, count, size = self.cuts, self.count, self.members.size
  while first < stop do
    local shift = first < 0 and -count or first >= count and count or 0
    local low, high = 1, size
    while low < high do
      local middle = floor((low + high) / 2)
      low, high = cuts[middle] > first - shift and low or middle + 1, cuts[middle] > first - shift and middle or high
    end
    local last = min(stop, cuts[low] + shift)
    if low ~= member then
      visit(low, first, last, shift)
    end
    first = last
  end
end

---Notes a write that has reached the owners, and no other member.
---@param first integer
---@param stop integer
function Storage:outdate(first, stop)
  for member, fresh in ipairs(self.fresh) do
    local own_first, own_stop = self.cuts[member - 1], self.cuts[member]
    local low, high = fresh[1], fresh[2]
    for shift = -self.count, self.count, max(self.count, 1) do
      low = first + shift < own_first and max(low, min(stop + shift, own_first)) or low
      high = stop + shift > own_stop and min(high, max(first + shift, own_stop)) or high
    end
    self.fresh[member] = own_first < own_stop and { low, high } or { own_first, own_first }
  end
end

---Gives back the memory of all but the members' own elements.
function Storage:trim()
  local windows = {}
  for member, held in ipairs(self.held) do
    local first, stop = self.cuts[member - 1], self.cuts[member]
    if held[1] ~= first or held[2] ~= stop then
      windows[member] = { first, stop }
    end
  end
  self:move_windows(windows)
end

return Storage
