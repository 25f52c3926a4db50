-- What the members need of some arrays for one operation, and what they have written. It turns both into moves.
local protect = require("gpu.core").tape.protect

local error, ipairs, max, min, next, setmetatable = error, ipairs, math.max, math.min, next, setmetatable

---@class gpu.Need
---@field storage gpu.Storage
---@field name? string of the array in the script
---@field reads table<integer, gpu.Stretch[]> by member: what must be fresh
---@field rooms table<integer, gpu.Stretch[]> what must only be held
---@field writes table<integer, gpu.Stretch[]>
---@field combine? fun(own: gpu.Array, other: gpu.Array) takes in another member's writes, if they do not replace

---@class gpu.Needs
---@field members gpu.Members
---@field [integer] gpu.Need in an order that all ranks share
---@field by_storage table<gpu.Storage, gpu.Need>
local Needs = {}
Needs.__index = Needs

---@param members gpu.Members
---@return gpu.Needs
function Needs.new(members)
  return setmetatable({ members = members, by_storage = {} }, Needs)
end

---@param storage gpu.Storage
---@return gpu.Need
function Needs:of(storage)
  if not self.by_storage[storage] then
    self[#self + 1] = { storage = storage, reads = {}, rooms = {}, writes = {} }
    self.by_storage[storage] = self[#self]
  end
  return self.by_storage[storage]
end

---@param storage gpu.Storage
---@param kind "reads"|"rooms"|"writes"
---@param member integer
---@param first integer
---@param stop integer
function Needs:add(storage, kind, member, first, stop)
  local lists = self:of(storage)[kind]
  if first < stop then
    lists[member] = lists[member] or {}
    lists[member][#lists[member] + 1] = { first, stop }
  end
end

---@return string
function Needs:stamp()
  local lineages = {}
  for index, need in ipairs(self) do
    lineages[index] = need.storage.lineage
  end
  return self.members:lineage(lineages)
end

---@return gpu.Storage[]
function Needs:written()
  local list = {}
  for _, need in ipairs(self) do
    list[#list + 1] = next(need.writes) and need.storage or nil
  end
  return list
end

---Adds the move of a piece, between the window of the member that has it or wants it and that of its owner.
---@param moves gpu.Move[]
---@param storage gpu.Storage
---@param from integer[] the member, and the piece's first position there
---@param to integer[]
---@param count integer
---@param combine? fun(own: gpu.Array, other: gpu.Array)
local function add_move(moves, storage, from, to, count, combine)
  local devices = storage.members.devices
  if not devices[from[1]] and not devices[to[1]] then
    return
  end
  moves[#moves + 1] = {
    from = from[1],
    to = to[1],
    shape = { count },
    dtype = storage.dtype,
    target = storage,
    take = function()
      return storage:vector(from[1], from[2], from[2] + count)
    end,
    give = function(member, array)
      local own = storage:vector(member, to[2], to[2] + count);
      (combine or own.assign)(own, array)
      array:free()
    end,
  }
end

local function nothing() end

---@param need gpu.Need
---@param member integer
---@return gpu.Stretch span of what is fresh or is read, which the window now has room for
local function make_room(need, member)
  local storage, all = need.storage, {}
  for _, kind in ipairs({ "reads", "rooms" }) do
    for _, stretch in ipairs(need[kind][member] or {}) do
      all[#all + 1] = stretch
    end
  end
  local span = storage:span(member, all)
  storage:make_room(member, span)
  return need.reads[member] and span or storage.fresh[member]
end

---Starts to bring the members what they lack, and gives the function that finishes that.
---@return fun() finish
---@return boolean is_under_way
function Needs:start()
  local moves, spans, gathered, is_stale = {}, {}, nil, false
  for _, need in ipairs(self) do
    local storage = need.storage
    for member = 1, self.members.size do
      local span = (need.reads[member] or need.rooms[member]) and make_room(need, member)
      local fresh = storage.fresh[member]
      local function fetch(owner, first, stop, shift)
        add_move(moves, storage, { owner, first - shift }, { member, first }, stop - first)
      end
      if span and span[2] - span[1] > fresh[2] - fresh[1] then
        is_stale, spans[#spans + 1] = true, { storage, member, span }
        gathered = storage:note_reach(member, span) and not storage.is_small and need or gathered
        fresh = fresh[1] < fresh[2] and fresh or { span[2], span[2] }
        storage:each_piece(member, span[1], fresh[1], fetch)
        storage:each_piece(member, fresh[2], span[2], fetch)
      end
    end
  end
  if not is_stale then
    return nothing, false
  end
  local action = not gathered and "halos" or gathered.name and ("gather '%s'"):format(gathered.name) or "gather"
  local finish = self.members:start(action, self.members:lineage(self:stamp(), #spans), moves)
  return function()
    finish()
    for _, entry in ipairs(spans) do
      entry[1].fresh[entry[2]] = entry[3]
    end
  end,
    true
end

function Needs:fetch()
  self:start()()
end

---@param stretches gpu.Stretch[]
---@return integer first
---@return integer stop
function Needs.hull(stretches)
  local first, stop = stretches[1][1], stretches[1][2]
  for _, stretch in ipairs(stretches) do
    first, stop = min(first, stretch[1]), max(stop, stretch[2])
  end
  return first, stop
end

---Sends the owners what other members have written, and outdates all other copies of it.
function Needs:write_back()
  local moves, is_away = {}, false
  for _, need in ipairs(self) do
    local storage, all = need.storage, {}
    for member = 1, self.members.size do
      for _, stretch in ipairs(need.writes[member] or {}) do
        local offset = storage:shift_into(storage.held[member], stretch[1], stretch[2])
        all[#all + 1] = stretch
        storage:each_piece(member, stretch[1] + offset, stretch[2] + offset, function(owner, first, stop, shift)
          is_away = true
          add_move(moves, storage, { member, first }, { owner, first - shift }, stop - first, need.combine)
        end)
      end
    end
    if all[1] then
      storage:outdate(Needs.hull(all))
    end
  end
  if not is_away then
    return
  end
  -- If the pieces cannot be sent, their owners must not pass the old elements off as the new.
  local ok, finish = protect(self.members.start, self.members, "writes", self:stamp(), moves)
  if not ok then
    for _, storage in ipairs(self:written()) do
      storage.parts = {}
    end
    error(finish, 0)
  end
  finish()
end

return Needs
