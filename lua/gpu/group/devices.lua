-- gpu.group, and the rules of the calls that wait for a device or measure it.
local Members = require("gpu.group.members")
local all_gpus = require("gpu.group.gpus")
local blame = require("gpu.blame")
local core = require("gpu.core")
local rules = require("gpu.group.rules")

local concat, ipairs, next, type = table.concat, ipairs, next, type
local fail, groups = blame.fail, core.groups

-- A halo of such an array would take longer to send than all of it to compute.
local COPY_BELOW = 4096
local MOST_MEMBERS = 64

local devices = {}

---The groups that there are, by their members and options.
local made = {}

---@param options any
---@return integer
local function read_copy_below(options)
  if options ~= nil then
    core.check_options(options, "gpu.group")
  end
  for key in next, options or {} do
    if key ~= "copy_below" then
      fail("unknown option %s for gpu.group, which has 'copy_below'", core.describe(key))
    end
  end
  local count, origin = options and options.copy_below, "the option 'copy_below'"
  if count == nil then
    local given = os and os.getenv and os.getenv("LUA_GPU_COPY_BELOW") or ""
    count, origin = given == "" and COPY_BELOW or tonumber(given) or given, "LUA_GPU_COPY_BELOW"
  end
  if type(count) ~= "number" or not (count >= 0 and count <= 2 ^ 53) or count % 1 ~= 0 then
    fail("%s must be a whole number from 0 up, got %s", origin, core.describe(count))
  end
  return math.floor(count --[[@as number]])
end

---@param which any
---@return gpu.Device
local function find_device(which)
  local current = groups.swap_current(nil)
  local ok, found = core.tape.protect(core.use, which)
  groups.swap_current(current)
  if not ok then
    error(found, 0)
  elseif found.backend == "group" then
    fail("a group cannot be a member of another")
  end
  return found
end

---@param which any
---@return gpu.Device[]
local function list_members(which)
  if which == "all" then
    local list = all_gpus()
    return list[1] and list or { find_device("gpu") }
  elseif type(which) ~= "table" or #which == 0 or #which > MOST_MEMBERS then
    fail('gpu.group needs a list of 1 to %d devices, "all" or "mpi", got %s', MOST_MEMBERS, core.describe(which))
  end
  local list = {}
  for member = 1, #which do
    list[member] = find_device(which[member])
    if list[member].float64 ~= list[1].float64 then
      fail("%s and %s cannot be in one group, since only one has float64", list[1].id, list[member].id)
    end
  end
  return list
end

---What tells a device's memory from the others of its machine. All CPU devices have the same.
---@param device gpu.Device
---@return string
local function bank_of(device)
  return device.kind == "cpu" and "host" or device.id
end

---@param banks string[] by member
---@param sizes number[] of their devices' memories
---@return number bytes in all, with each bank counted once
local function add_up_memory(banks, sizes)
  local largest, sum = {}, 0
  for member, bank in ipairs(banks) do
    local counted = largest[bank] or 0
    largest[bank] = math.max(counted, sizes[member])
    sum = sum + largest[bank] - counted
  end
  return sum
end

---@param list gpu.Device[]
---@param copy_below integer
---@return gpu.Members
local function group_of(list, copy_below)
  local names, banks, sizes = {}, {}, {}
  for member, device in ipairs(list) do
    names[member], banks[member], sizes[member] = device.id, bank_of(device), device.memory
  end
  local key, memory = concat(names, ", ") .. " " .. copy_below, add_up_memory(banks, sizes)
  local name = ("%d x %s"):format(#list, list[1].name)
  made[key] = made[key] or Members.new(groups.new(list[1], name, 1, #list, memory), list, nil, copy_below)
  return made[key]
end

---Lua 5.4 seeds each process's math.random anew, and the ranks must draw the same numbers. Where they would do so
---anyway, as after the script's own seed, they keep those that one process would get.
---@param link gpu.MpiTransport
local function align_random_numbers(link)
  local states = link:allgather(core.mpi.random_state(math.random) or "")
  for _, state in ipairs(states) do
    if state == "" or state ~= states[1] then
      local seed = link:allgather(("%d"):format(math.random(0, 2 ^ 31 - 1)))[1]
      math.randomseed(tonumber(seed) --[[@as integer]])
      return
    end
  end
end

---The system ends a process that takes more of the host's memory than there is, so each rank gets a share as its limit.
---@param link gpu.MpiTransport
---@return number bytes of all the ranks
local function share_memory(link)
  local device, sizes, users = link.device, {}, 0
  local banks = link:allgather((device.kind == "cpu" and link.machine or link.machine .. link.gpus) .. bank_of(device))
  for rank, text in ipairs(link:allgather(("%.0f"):format(device.memory))) do
    sizes[rank], users = tonumber(text), users + (banks[rank] == banks[link.rank] and 1 or 0)
  end
  if device.kind == "cpu" then
    device:limit(math.min(device:limit(), math.floor(device.memory / users)))
  end
  return add_up_memory(banks, sizes)
end

---@param copy_below integer
---@return gpu.Members
local function group_of_ranks(copy_below)
  local link = require("gpu.group.mpi").open()
  local device = link.device
  local said = link:allgather(("%d %s"):format(copy_below, tostring(device.float64)))
  for rank, text in ipairs(said) do
    if text ~= said[1] then
      fail("ranks 1 and %d cannot be in one group: they differ in 'copy_below', or only one has float64", rank)
    end
  end
  align_random_numbers(link)
  local name = ("%d ranks x %s"):format(link.size, device.name)
  local group = groups.new(device, name, link.rank, link.size, share_memory(link))
  return Members.new(group, { [link.rank] = device }, link, copy_below)
end

---@param which any
---@param options any
---@return gpu.Device
function devices.new(which, options)
  local copy_below = read_copy_below(options)
  if which == "mpi" then
    made.mpi = made.mpi or group_of_ranks(copy_below)
  end
  local members = which == "mpi" and made.mpi or group_of(list_members(which), copy_below)
  if options and options.copy_below and members.copy_below ~= copy_below then
    fail("the group of ranks has been made already, with another 'copy_below'")
  elseif not rules.groups[members.device] then
    rules.groups[members.device], rules.groups[members.device.id], rules.all[#rules.all + 1] = members, members, members
    devices.define(members.device)
  end
  return members.device
end

---@param members gpu.Members
---@param action string
local function sync(members, action)
  members:work(function(member)
    members.devices[member]:sync()
  end)
  members:agree(action, "")
end

---A script may branch on the answer, so all ranks get the same.
---@param members gpu.Members
---@param ready boolean whether all else of this rank is
---@return boolean
local function is_ready(members, ready)
  members:work(function(member)
    ready = members.devices[member]:ready() and ready
  end)
  for _, said in ipairs(members:agree("gpu.ready", "", tostring(ready))) do
    ready = ready and said == "true"
  end
  return ready
end

---Each local device once.
---@param members gpu.Members
---@return gpu.Device[]
local function distinct(members)
  local list = {}
  for _, member in ipairs(members.locals) do
    local device = members.devices[member]
    list[#list + 1], list[device] = not list[device] and device or nil, true
  end
  return list
end

rules.define(core, "sync", function(call, _, ...)
  for _, members in ipairs(rules.all) do
    sync(members, "gpu.sync")
  end
  return call(...)
end, true)

rules.define(core, "ready", function(call, _, ...)
  local ready = call(...)
  for _, members in ipairs(rules.all) do
    ready = is_ready(members, ready)
  end
  return ready
end, true)

rules.define(core, "stats", function(call, members, ...)
  local totals = call(...)
  for name in next, totals do
    totals[name] = 0
  end
  for _, device in ipairs(distinct(members)) do
    groups.swap_current(device)
    for name, count in next, call() do
      totals[name] = totals[name] + count
    end
  end
  groups.swap_current(members.device)
  totals.bytes_sent = members.bytes_sent
  return totals
end)

---A device's methods can only be reached through one.
---@param device gpu.Device
function devices.define(device)
  rules.define(device, "sync ready", function(call, members, ...)
    call(...)
    if call == device.ready then
      return is_ready(members, true)
    end
    sync(members, "gpu.sync")
  end)
  rules.define(device, "trim limit", function(call, members, _, ...)
    local least
    for _, member in ipairs(distinct(members)) do
      local bytes = call(member, ...)
      least = bytes and math.min(bytes, least or bytes)
    end
    return least
  end)
  rules.names[device.buffer] = "device:buffer"
  rules.define(device, "buffer", function(call)
    rules.refuse(call, "take the buffer from one device")
  end)
end

return devices
