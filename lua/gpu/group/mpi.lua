-- MPI as a transport of bytes between the ranks of a job, and each rank's share of its machine.
local core = require("gpu.core")

local native = core.mpi

---@class gpu.MpiTransport
---@field rank integer from 1
---@field size integer
---@field local_rank integer from 1, among the ranks of this machine
---@field local_size integer
---@field machine string its name
---@field gpus string the scheduler's list of those that this rank may see
---@field device gpu.Device the one that this rank should use
local Transport = {}
Transport.__index = Transport

---Gives each rank's text, by rank. Up to 120 bytes from each take one collective. It raises if a rank has ended.
---@param text string
---@return string[]
function Transport.allgather(_, text)
  return native.allgather(text)
end

---Posts messages without waiting. Those between two ranks match in order.
---@param sends {[1]: integer, [2]: string}[] each has a rank, and the bytes for it
---@param receives {[1]: integer, [2]: integer}[] each has a rank, and the number of bytes from it
---@return gpu.PendingMessages
function Transport.start(_, sends, receives)
  return native.start(sends, receives)
end

---Waits for all those messages, and gives the ones that were received, in order.
---@param pending gpu.PendingMessages
---@return string[]
function Transport.finish(_, pending)
  return native.finish(pending)
end

---What a rank may use of its machine.
---@class gpu.MpiSeat
---@field rank integer
---@field gpus string the scheduler's list of those that it may see
---@field cores string the numbers of the cores that it may run on, with spaces between

---@param machine string
---@param gpus string
---@param cores integer[]
---@return gpu.MpiSeat[] seats of the ranks on this machine
local function gather_seats(machine, gpus, cores)
  local seats = {}
  for rank, text in ipairs(native.allgather(machine .. "\0" .. gpus .. "\0" .. table.concat(cores, " "))) do
    local first = assert(text:find("\0", 1, true))
    local second = assert(text:find("\0", first + 1, true))
    if text:sub(1, first - 1) == machine then
      seats[#seats + 1] = { rank = rank, gpus = text:sub(first + 1, second - 1), cores = text:sub(second + 1) }
    end
  end
  return seats
end

---Each core is divided among the ranks that may run on it, which suits ranks that are bound and ranks that are not.
---@param seats gpu.MpiSeat[]
---@param cores integer[] this rank's; none where the system does not tell them
---@param limit integer on the cores that are busy at once. One below their number is a quota, which all ranks share.
---@return number
local function share_of_cores(seats, cores, limit)
  local users, share = {}, 0
  for _, seat in ipairs(seats) do
    for core_number in seat.cores:gmatch("%d+") do
      users[core_number] = (users[core_number] or 0) + 1
    end
  end
  for _, core_number in ipairs(cores) do
    share = share + 1 / users[tostring(core_number)]
  end
  -- Thirds may add up to a little less than a whole.
  share = share + 1e-9
  if #cores == 0 then
    return limit / #seats
  end
  return limit < #cores and math.min(share, limit / #seats) or share
end

---@param turn integer from 1, among the ranks that see the same GPUs
---@return gpu.Device
local function choose_device(turn)
  local devices, gpus = core.devices(), {}
  local best = devices[1] or error("this rank has found no device", 0)
  for _, device in ipairs(devices) do
    if device.kind == "gpu" and device.backend == best.backend then
      gpus[#gpus + 1] = device
    end
  end
  return #gpus > 0 and gpus[(turn - 1) % #gpus + 1] or best
end

---@type gpu.MpiTransport?
local transport

local mpi = {}

---Joins the job. The first call is a collective, and later ones give the same object.
---@return gpu.MpiTransport
function mpi.open()
  if not transport then
    local rank, size, machine = native.open()
    local cores, limit = native.allowed_cores()
    local gpus = (os.getenv("CUDA_VISIBLE_DEVICES") or "") .. ";" .. (os.getenv("ROCR_VISIBLE_DEVICES") or "")
    local seats = gather_seats(machine, gpus, cores)
    local local_rank, turn = 0, 0
    for _, seat in ipairs(seats) do
      if seat.rank <= rank then
        local_rank, turn = local_rank + 1, turn + (seat.gpus == gpus and 1 or 0)
      end
    end
    native.share_cores(share_of_cores(seats, cores, limit))
    local self = { rank = rank, size = size, local_rank = local_rank, local_size = #seats }
    self.machine, self.gpus, self.device = machine, gpus, choose_device(turn)
    transport = setmetatable(self, Transport)
  end
  return transport
end

return mpi
