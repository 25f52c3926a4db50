-- The bookkeeping that a checkpoint's function started from. Its second run must make the same calls on the members,
-- and those depend on where the windows lie and on which halos are fresh. The tape sees to the elements themselves.
local ipairs, next, setmetatable = ipairs, next, setmetatable

local FIELDS = { "held", "fresh", "parts" }

---@class gpu.Journal
---@field last_serial integer of the storages that are older
---@field states table<table, table<string, table>> the old fields of each storage, and each group's margins

local journal = { last_serial = 0 }

---@type gpu.Journal[]
local open = {}
---The storages and the parts that a second run will need.
local needed = {}

---@param fields table
---@return table
local function copy_of(fields)
  local copy = {}
  for key, value in next, fields do
    copy[key] = value
  end
  return copy
end

---@param groups gpu.Members[]
---@return gpu.Journal
function journal.open(groups)
  local states = {}
  for _, members in ipairs(groups) do
    states[members] = { margins = copy_of(members.margins) }
  end
  open[#open + 1] = { last_serial = journal.last_serial, states = states }
  return open[#open]
end

function journal.close()
  open[#open] = nil
end

---Comes before any use of a storage's windows or parts.
---@param storage gpu.Storage
function journal.note(storage)
  for _, entry in ipairs(open) do
    if storage.serial <= entry.last_serial and not entry.states[storage] then
      entry.states[storage], needed[storage] = {}, true
      for _, field in ipairs(FIELDS) do
        entry.states[storage][field] = copy_of(storage[field])
      end
      for _, part in next, storage.parts do
        needed[part] = true
      end
    end
  end
end

---@param value gpu.Storage|gpu.Array a part
---@return boolean is_needed so it must be left to the collector
function journal.needs(value)
  return needed[value] or false
end

---Exchanges the old bookkeeping for the present, so a second call undoes the first.
---@param entry gpu.Journal
function journal.swap(entry)
  for owner, state in next, entry.states do
    for field, value in next, state do
      state[field], owner[field] = owner[field], value
    end
  end
end

---Comes when the tape ends.
function journal.release()
  needed = setmetatable({}, { __mode = "k" })
end

journal.release()

return journal
