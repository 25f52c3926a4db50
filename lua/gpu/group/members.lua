-- The members of a group, and all that passes between them. In one process every member is *local*. Under MPI just one
-- is, and every rank runs the same code on the same bookkeeping, so none has to ask another for anything.
--
-- What fails on one member alone must not make its rank leave the script's path. So `work` puts the error by, and the
-- next agreement raises it on all ranks. Each exchange starts with one.
local blame = require("gpu.blame")
local core = require("gpu.core")
local name_of = require("gpu.group.names")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")

local error, ipairs, next, select, setmetatable = error, ipairs, next, select, setmetatable
local tonumber, tostring, type = tonumber, tostring, type
local exchanges, groups, protect = core.exchanges, core.groups, core.tape.protect

---@class gpu.Members
---@field device gpu.Device the group, as a script sees it
---@field size integer
---@field devices table<integer, gpu.Device> of the local members
---@field locals integer[] their numbers, in order
---@field link? gpu.MpiTransport unless all are local
---@field copy_below integer an array with fewer elements is copied to all
---@field margins table<integer, integer> the halo that arrays of each size have needed, in elements
---@field failure? any an error that is still to be raised
---@field ticket? userdata which reports it if the script ends first
---@field failures integer how many have been
---@field bytes_sent integer by the local members
---@field has_shared_tracked? boolean since gpu.grad began
local Members = {}
Members.__index = Members

---@param device gpu.Device
---@param devices table<integer, gpu.Device>
---@param link? gpu.MpiTransport
---@param copy_below integer
---@return gpu.Members
function Members.new(device, devices, link, copy_below)
  local locals = {}
  for member = 1, device.size do
    locals[#locals + 1] = devices[member] and member
  end
  local self = { device = device, size = device.size, devices = devices, locals = locals, link = link }
  self.copy_below, self.margins, self.failures, self.bytes_sent = copy_below, {}, 0, 0
  return setmetatable(self, Members)
end

---What an array's elements have come from. Ranks whose lineages differ would mix their data.
---@param ... any numbers, strings and tables of them
---@return string
function Members:lineage(...)
  return self.link and groups.digest(...) or ""
end

---@param message any
---@param gather gpu.Gather
---@return any
local function blame_gather(message, gather)
  local cause = type(message) == "string" and (message:match("out of device memory.*") or message:match("not enough.*"))
  if not cause then
    return message
  end
  local form = "this line gathers the array '%s' from the members of its group, and that does not fit: %s"
  return (select(2, protect(blame.fail, form, name_of(gather), cause)))
end

---Calls `body` as that member, if it is local.
---@param member integer
---@param body fun(member: integer, ...)
---@return boolean ok
function Members:work_as(member, body, ...)
  return self:work_for(nil, member, body, ...)
end

---The same, where a lack of memory is due to a gather.
---@param gather? gpu.Gather
---@param member integer
---@param body fun(member: integer, ...)
---@return boolean ok
function Members:work_for(gather, member, body, ...)
  if not self.devices[member] then
    return true
  end
  local current = groups.swap_current(self.devices[member])
  local ok, message = protect(body, member, ...)
  groups.swap_current(current)
  groups.set_origin(0)
  groups.set_order("none")
  groups.set_stand_ins(nil)
  if not ok and self.failure == nil then
    self.failure = gather and blame_gather(message, gather) or message or "nil"
    self.ticket = core.mpi.put_by(tostring(self.failure))
  end
  return ok
end

---Calls `body` as each local member. One that fails loses its part of what was being written.
---@param body fun(member: integer)
---@param written? gpu.Storage[]
function Members:work(body, written)
  for _, member in ipairs(self.locals) do
    for _, storage in ipairs(not self:work_as(member, body) and written or {}) do
      storage.parts[member] = nil
    end
  end
end

-- Agreements

---One error is raised for all the members whose kernels have failed.
---@param message any
function Members:raise(message)
  if self.ticket then
    core.mpi.withdraw(self.ticket)
  end
  self.failure, self.ticket, self.failures = nil, nil, self.failures + 1
  for _, member in ipairs(self.locals) do
    protect(self.devices[member].sync, self.devices[member])
  end
  error(message, 0)
end

---With no other rank to keep in step with, an error need not wait.
function Members:raise_at_once()
  if not self.link and self.failure ~= nil then
    self:raise(self.failure)
  end
end

---@param action string
---@param other integer a rank that is elsewhere than the first
function Members:raise_drift(action, other)
  local places = self.link:allgather(groups.where() .. action)
  local how = ("rank 1 is at %s, and rank %d at %s"):format(places[1], other, places[other])
  if places[1] == places[other] then
    how = ("ranks 1 and %d have come here with different numbers, shapes or arrays (%s)"):format(other, action)
      .. ". All must use the same seeds, tables and paths, and make the same writes"
  end
  self:raise(select(2, protect(blame.fail, "the ranks have drifted apart: %s", how)))
end

local STAMP_BYTES, WELL, FAILED = 8, "+", "!"

---Waits until all ranks are here, with the same stamp, and raises the first error of any.
---@param action string for a message
---@param stamp string
---@param text? string
---@return string[] texts by rank; only under MPI
function Members:agree(action, stamp, text)
  if not self.link then
    self:raise_at_once()
    return {}
  end
  local status = self.failure == nil and WELL .. (text or "") or FAILED .. tostring(self.failure)
  local texts, other = self.link:allgather(groups.digest(action, stamp) .. status), nil
  for rank, said in ipairs(texts) do
    if said:sub(STAMP_BYTES + 1, STAMP_BYTES + 1) == FAILED then
      self:raise(rank == self.link.rank and self.failure or said:sub(STAMP_BYTES + 2))
    end
    other = other or said:sub(1, STAMP_BYTES) ~= texts[1]:sub(1, STAMP_BYTES) and rank
  end
  if other then
    self:raise_drift(action, other)
  end
  for rank, said in ipairs(texts) do
    texts[rank] = said:sub(STAMP_BYTES + 2)
  end
  return texts
end

local PLAIN, TRACKED = "p", "t"

---The gradient of a shared number is the sum of those of its copies.
---@param own any
---@param values any[]
---@param member integer
---@param stamp string
function Members:track_shared(own, values, member, stamp)
  local source, place = tape.place(own), {}
  values[member], place.mark = tape.new_number(values[member])
  self.has_shared_tracked = true
  tape.push(function()
    local sum = 0.0
    for _, text in ipairs(self:agree("a gradient", stamp, groups.encode(tape.take(place) or 0.0))) do
      sum = sum + groups.decode(text)
    end
    tape.add(member == self.link.rank and source or nil, sum)
  end)
end

---Gives all ranks a value from each member: nil, a boolean, a string, or a number, which may be tracked. Like any read,
---it raises the errors of earlier kernels, even those of a member that has nothing to give.
---@param action string
---@param stamp string
---@param value_of fun(member: integer): any
---@return any[] values by member
function Members:share(action, stamp, value_of)
  local values = {}
  self:work(function(member)
    self.devices[member]:sync()
    values[member] = value_of(member)
  end)
  local own = self.link and values[self.link.rank]
  local text = self.link and (tape.mark(own) and TRACKED or PLAIN) .. groups.encode(tape.plain(own))
  for member, said in ipairs(self:agree(action, stamp, text)) do
    values[member] = groups.decode(said:sub(2))
    if said:sub(1, 1) == TRACKED then
      self:track_shared(own, values, member, stamp)
    end
  end
  return values
end

-- Exchanges

local BYTES = { float64 = 8, int64 = 8, float32 = 4, int32 = 4, uint32 = 4, int8 = 1, uint8 = 1, bool = 1 }

---Elements that go from one member to another, which may be the same. All ranks list their moves in one order.
---@class gpu.Move
---@field from integer
---@field to integer
---@field shape integer[]
---@field dtype gpu.DType
---@field take fun(): gpu.Array is called as the sender
---@field give fun(member: integer, array: gpu.Array) is called as the receiver, with a new array
---@field target? gpu.Storage that `give` writes to, and that is spoiled if it fails
---@field gather? gpu.Gather that it is a part of

---@param move gpu.Move
---@return integer
local function bytes_of(move)
  local bytes = BYTES[move.dtype] or 2
  for _, size in ipairs(move.shape) do
    bytes = bytes * size
  end
  return bytes
end

---Sends the gradients of what has arrived back to where it came from.
---@param moves gpu.Move[]
---@param places table<gpu.Move, gpu.Place> of what was sent or has arrived
---@param stamp string
function Members:exchange_gradients(moves, places, stamp)
  local returns = {}
  for _, move in ipairs(moves) do
    local place, dtype = places[move], move.dtype == "float64" and "float64" or "float32"
    returns[#returns + 1] = {
      from = move.to,
      to = move.from,
      shape = move.shape,
      dtype = dtype,
      take = function()
        return tape.take(place) or core.zeros(move.shape, dtype)
      end,
      give = function(_, g)
        tape.add(place, g)
      end,
    }
  end
  self:start("a gradient", stamp, returns, true)()
end

local NO_GATHER = {}

---Gives the open profiles a row for each gathered array and one for the rest, with the bytes that arrive here.
---@param mark string?
---@param action string
---@param moves gpu.Move[]
---@param calls integer 0 until they have finished
function Members:profile(mark, action, moves, calls)
  if not mark then
    return
  end
  local gathers, bytes = {}, {}
  for _, move in ipairs(moves) do
    local gather, arrives = move.gather or NO_GATHER, self.devices[move.to] and move.from ~= move.to
    if not bytes[gather] then
      gathers[#gathers + 1], bytes[gather] = gather, 0
    end
    bytes[gather] = bytes[gather] + (arrives and calls * bytes_of(move) or 0)
  end
  local rest = (action == "halos" or action == "gather") and "halos" or "exchange"
  for _, gather in ipairs(gathers) do
    local name = gather ~= NO_GATHER and name_of(gather) or nil
    exchanges.record(mark, name and "gather" or rest, name, calls, bytes[gather])
  end
end

---A sum over a rank's messages, in which those of all ranks cancel if each one that is awaited is also sent.
---@param moves gpu.Move[]
---@return string
function Members:balance(moves)
  local sum, counts = 0, {}
  for _, move in ipairs(moves) do
    local sign = (self.devices[move.from] and 1 or 0) - (self.devices[move.to] and 1 or 0)
    local pair = move.from * self.size + move.to
    counts[pair] = (counts[pair] or 0) + 1
    local a, b, c, d = groups.digest(pair, counts[pair], bytes_of(move)):byte(1, 4)
    sum = sum + sign * (((a * 256 + b) * 256 + c) * 256 + d)
  end
  return ("%.0f"):format(sum)
end

---Agrees on an exchange. A rank that waited for a message which none sends would hang.
---@param action string
---@param stamp string
---@param moves gpu.Move[]
---@param is_tracked boolean something that this rank sends is
---@return boolean is_tracked on any rank
function Members:agree_on_moves(action, stamp, moves, is_tracked)
  local text, sum = self.link and (is_tracked and TRACKED or PLAIN) .. self:balance(moves), 0
  for _, said in ipairs(self:agree(action, stamp, text)) do
    is_tracked, sum = is_tracked or said:sub(1, 1) == TRACKED, sum + tonumber(said:sub(2))
  end
  if sum ~= 0 then
    self:raise_drift(action, self.size)
  end
  return is_tracked
end

---@param self gpu.Members
---@param move gpu.Move
---@return boolean
local function crosses_ranks(self, move)
  return not self.devices[move.to] ~= not self.devices[move.from]
end

---@param moves gpu.Move[]
---@param places table<gpu.Move, gpu.Place>
---@param stamp string
function Members:track_moves(moves, places, stamp)
  local tracked = {}
  for _, move in ipairs(moves) do
    tracked[#tracked + 1] = crosses_ranks(self, move) and move.dtype:find("float") and move or nil
  end
  self.has_shared_tracked = true
  tape.push(function()
    self:exchange_gradients(tracked, places, stamp)
  end)
end

---The step that sends its gradient back is on the tape already, so tape.track would drop that gradient too early.
---@param array gpu.Array
---@return gpu.Place
local function track_arrival(array)
  core.tape.set_mark(array, core.tape.new_mark())
  return core.tape.locate(array)
end

---Starts the moves, and gives the function that finishes them.
---@param action string what they are for: "halos", "gather" for that and any halos, or other words for a message
---@param stamp string
---@param moves gpu.Move[] It may leave out those that involve no local member.
---@param is_way_back? boolean
---@return fun()
function Members:start(action, stamp, moves, is_way_back)
  local arrived, sends, receives, places, mark = {}, {}, {}, {}, exchanges.mark()
  local function take(_, move)
    local source = move.take()
    if self.devices[move.to] then
      arrived[move] = source:to(self.devices[move.to])
      return
    end
    places[move] = not is_way_back and tape.place(source) or nil
    sends[#sends + 1] = { move.to, (places[move] and rules.constant(source) or source):tobytes() }
  end
  local sent = 0
  for _, move in ipairs(moves) do
    self:work_for(move.gather, move.from, take, move)
    if self.devices[move.from] then
      sent = sent + (move.from == move.to and 0 or bytes_of(move))
    elseif self.devices[move.to] then
      receives[#receives + 1] = { move.from, bytes_of(move) }
    end
  end
  local is_tracked = self:agree_on_moves(action, stamp, moves, next(places) ~= nil)
  local pending = self.link and self.link:start(sends, receives)
  self.bytes_sent = self.bytes_sent + sent
  self:profile(mark, action, moves, 0)
  return function()
    mark = exchanges.mark()
    local texts, count = pending and self.link:finish(pending) or {}, 0
    if is_tracked then
      self:track_moves(moves, places, stamp)
    end
    local function give(member, move)
      local array = arrived[move]
      if not self.devices[move.from] then
        count = count + 1
        array, texts[count] = rules.unrecorded(core.frombytes, texts[count], move.shape, move.dtype), nil
        places[move] = is_tracked and move.dtype:find("float") and track_arrival(array) or nil
      end
      move.give(member, array)
    end
    for _, move in ipairs(moves) do
      if not self:work_for(move.gather, move.to, give, move) and move.target then
        move.target.parts[move.to] = nil
      end
    end
    self:profile(mark, action, moves, 1)
  end
end

return Members
