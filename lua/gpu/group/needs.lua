-- What the members need of some arrays for one operation, and what they have written. It turns both into moves.
local accumulations = require("gpu.group.accumulations")
local journal = require("gpu.group.journal")
local protect = require("gpu.core").tape.protect

local error, huge, ipairs, next, setmetatable = error, math.huge, ipairs, next, setmetatable
local max, min = math.max, math.min

---@class gpu.Need
---@field storage gpu.Storage
---@field name? string of the array in the script
---@field reads table<integer, gpu.Stretch[]> by member: what must be fresh
---@field rooms table<integer, gpu.Stretch[]> what must only be held
---@field writes table<integer, gpu.Stretch[]>
---@field accumulation? string its kind, if the writes do not replace
---@field remembered table<integer, gpu.Array|false> what the owners have kept for that, by piece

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
    journal.note(storage)
    self[#self + 1] = { storage = storage, reads = {}, rooms = {}, writes = {}, remembered = {} }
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
      local own = storage:vector(member, to[2], to[2] + count)
      local take_in = combine or own.assign
      take_in(own, array)
      array:free()
    end,
  }
end

local function nothing() end

local WORTH_TRIMMING = 2 ^ 20

---Sees to it that each member's window has room for what it needs.
---@param need gpu.Need
---@return table<integer, gpu.Stretch> spans by member, of what is fresh or is read
---@return gpu.Gather? gather if some member reads more than halos
local function make_room(need)
  local storage, spans, windows, gather = need.storage, {}, {}, nil
  local members, margin = storage.members, storage.members.margins[storage.count]
  for member = 1, storage.members.size do
    local all, fresh = {}, storage.fresh[member]
    for _, kind in ipairs({ "reads", "rooms" }) do
      for _, stretch in ipairs(need[kind][member] or {}) do
        all[#all + 1] = stretch
      end
    end
    local span = all[1] and storage:span(member, all)
    windows[member], spans[member] = span and storage:window_for(member, span), need.reads[member] and span
    local grows = spans[member] and span[2] - span[1] > fresh[2] - fresh[1]
    if grows and storage:note_reach(member, span) and not storage.is_small then
      gather = gather or { storage = storage, name = need.name }
    end
  end
  storage:move_windows(windows, gather)
  -- From now on such arrays are made with their halos, so the pools' large blocks without them would only lie idle.
  if members.margins[storage.count] ~= margin and storage.count >= WORTH_TRIMMING then
    members:work(function(member)
      members.devices[member]:trim()
    end)
  end
  return spans, gather
end

---Adds the moves that bring the members what they lack of one array.
---@param need gpu.Need
---@param moves gpu.Move[]
---@param stale {[1]: gpu.Storage, [2]: integer, [3]: gpu.Stretch}[] gets what each member will then have fresh
---@param gathers gpu.Gather[]
local function add_fetches(need, moves, stale, gathers)
  local storage, earlier = need.storage, #moves
  local spans, gather = make_room(need)
  gathers[#gathers + 1] = gather
  for member = 1, storage.members.size do
    local span, fresh = spans[member], storage.fresh[member]
    local function fetch(owner, first, stop, shift)
      add_move(moves, storage, { owner, first - shift }, { member, first }, stop - first)
    end
    if span and span[2] - span[1] > fresh[2] - fresh[1] then
      stale[#stale + 1] = { storage, member, span }
      fresh = fresh[1] < fresh[2] and fresh or { span[2], span[2] }
      storage:each_piece(member, span[1], fresh[1], fetch)
      storage:each_piece(member, fresh[2], span[2], fetch)
    end
  end
  -- A gather counts as fresh only once all ranks have it, so its failure spoils nothing.
  for index = earlier + 1, gather and #moves or 0 do
    moves[index].gather, moves[index].target = gather, nil
  end
end

---@param gathers gpu.Gather[] gets those that have been begun
---@return fun() finish
---@return boolean is_under_way
function Needs:start_moves(gathers)
  local members, moves, stale = self.members, {}, {}
  for _, need in ipairs(self) do
    add_fetches(need, moves, stale, gathers)
  end
  if not stale[1] then
    return nothing, false
  end
  local stamp = members:lineage(self:stamp(), stale[1][3], #stale)
  local finish = members:start(gathers[1] and "gather" or "halos", stamp, moves)
  local function note_fresh()
    for _, entry in ipairs(stale) do
      entry[1].fresh[entry[2]] = entry[3]
    end
  end
  if gathers[1] then
    finish()
    members:agree("gather", stamp)
    note_fresh()
    return nothing, false
  end
  return function()
    finish()
    note_fresh()
  end, true
end

---Starts to bring the members what they lack, and gives the function that finishes that. A gather finishes at once, and
---gives its memory back if it fails.
---@return fun() finish
---@return boolean is_under_way
function Needs:start()
  local gathers = {}
  local ok, finish, is_under_way = protect(self.start_moves, self, gathers)
  if not ok then
    for _, gather in ipairs(gathers) do
      protect(gather.storage.trim, gather.storage)
    end
    -- New parts that will now not be written must not pass for the array's elements.
    for _, need in ipairs(self) do
      if need.storage.is_blank then
        need.storage:free()
      end
    end
    error(finish, 0)
  end
  return finish, is_under_way
end

function Needs:fetch()
  self:start()()
end

---Visits each piece that one member writes and another owns, in one order. Both come with the piece's position there.
---@param need gpu.Need
---@param visit fun(piece: integer, writer: integer[], owner: integer[], count: integer)
local function each_piece_away(need, visit)
  local storage, piece = need.storage, 0
  for member = 1, storage.members.size do
    for _, stretch in ipairs(need.writes[member] or {}) do
      local offset = storage:shift_into(storage.held[member], stretch[1], stretch[2])
      storage:each_piece(member, stretch[1] + offset, stretch[2] + offset, function(owner, first, stop, shift)
        piece = piece + 1
        visit(piece, { member, first }, { owner, first - shift }, stop - first)
      end)
    end
  end
end

---Comes between the fetch and the launches, as that member.
---@param member integer
function Needs:begin_accumulations(member)
  for _, need in ipairs(self) do
    local storage, kind = need.storage, need.accumulation
    if kind then
      each_piece_away(need, function(piece, writer, owner, count)
        if writer[1] == member then
          accumulations.begin_copy(kind, storage:vector(member, writer[2], writer[2] + count))
        elseif owner[1] == member then
          need.remembered[piece] = accumulations.remember(kind, storage:vector(member, owner[2], owner[2] + count))
        end
      end)
    end
  end
end

---@param need gpu.Need
local function outdate(need)
  local first, stop = huge, -huge
  for _, stretches in next, need.writes do
    for _, stretch in ipairs(stretches) do
      first, stop = min(first, stretch[1]), max(stop, stretch[2])
    end
  end
  if first < stop then
    need.storage:outdate(first --[[@as integer]], stop --[[@as integer]])
  end
end

---Sends the owners what other members have written, and outdates all other copies of it.
function Needs:write_back()
  local moves, is_away = {}, false
  for _, need in ipairs(self) do
    each_piece_away(need, function(piece, writer, owner, count)
      local function take_in(own, copy)
        accumulations.take_in(need.accumulation, own, copy, need.remembered[piece])
      end
      is_away = true
      add_move(moves, need.storage, writer, owner, count, need.accumulation and take_in)
    end)
    outdate(need)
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
