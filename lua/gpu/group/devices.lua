-- gpu.group, and the rules of the calls that wait for a device or measure it.
local Members = require("gpu.group.members")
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
  local given = os.getenv("LUA_GPU_COPY_BELOW")
  if options and options.copy_below ~= nil then
    return core.check_integer(options.copy_below, "the option 'copy_below'")
  end
  return given and given ~= "" and core.check_integer(tonumber(given) or given, "LUA_GPU_COPY_BELOW") or COPY_BELOW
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

---One GPU may show under several back ends, so those of the best are taken.
---@return gpu.Device[]
local function all_gpus()
  local list, all = {}, core.devices()
  for _, device in ipairs(all) do
    list[#list + 1] = device.kind == "gpu" and device.backend == all[1].backend and device or nil
  end
  return list[1] and list or { all[1] or find_device("gpu") }
end

---@param which any
---@return gpu.Device[]
local function list_members(which)
  if which == "all" then
    return all_gpus()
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

---@param list gpu.Device[]
---@param copy_below integer
---@return gpu.Members
local function group_of(list, copy_below)
  local names, memory = {}, 0
  for member, device in ipairs(list) do
    names[member], memory = device.id, memory + device.memory
  end
  local key = concat(names, ", ") .. " " .. copy_below
  local name = ("%d x %s"):format(#list, list[1].name)
  made[key] = made[key] or Members.new(groups.new(list[1], name, 1, #list, memory), list, nil, copy_below)
  return made[key]
end

---Lua 5.4 seeds each process's math.random anew, and the ranks must draw the same numbers.
---@param copy_below integer
---@return gpu.Members
local function group_of_ranks(copy_below)
  local link = require("gpu.group.mpi").open()
  local device, memory = link.device, 0
  local said = link:allgather(("%d %d %s %.0f"):format(math.random(0, 2 ^ 31 - 1), copy_below, device.float64, device.memory))
  for rank, text in ipairs(said) do
    if text:match(" .* ") ~= said[1]:match(" .* ") then
      fail("ranks 1 and %d cannot be in one group: they differ in 'copy_below', or only one has float64", rank)
    end
    memory = memory + tonumber(text:match("%d+$"))
  end
  math.randomseed(tonumber(said[1]:match("%d+")) --[[@as integer]])
  local name = ("%d ranks x %s"):format(link.size, device.name)
  return Members.new(groups.new(device, name, link.rank, link.size, memory), { [link.rank] = device }, link, copy_below)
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
  if options and members.copy_below ~= copy_below then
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
---@return boolean
local function is_ready(members)
  local ready = true
  for _, is_so in ipairs(members:share("gpu.ready", "", function(member)
    return members.devices[member]:ready()
  end)) do
    ready = ready and is_so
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
    ready = is_ready(members) and ready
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
      return is_ready(members)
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
