---@meta _
-- Types of the C functions under gpu.group.mpi, for the Lua language server. Nothing loads this file.

---Messages that are under way. If it is dropped, they still take their places in the order of messages.
---@class gpu.PendingMessages

---@class gpu.MpiFunctions
local mpi = {}

---Starts MPI, unless it runs already.
---@return integer rank from 1
---@return integer size
---@return string machine
function mpi.open() end

---@param text string
---@return string[]
function mpi.allgather(text) end

---@param sends {[1]: integer, [2]: string}[]
---@param receives {[1]: integer, [2]: integer}[]
---@return gpu.PendingMessages
function mpi.start(sends, receives) end

---@param pending gpu.PendingMessages
---@return string[]
function mpi.finish(pending) end

---@return integer[] cores that this process may run on; none where the system does not tell them
---@return integer limit on how many are busy at once
function mpi.allowed_cores() end

---Limits the native device's threads, unless LUA_GPU_THREADS is set. With less than one core, waits yield at once.
---@param cores number
function mpi.share_cores(cores) end

---@param random function the host's math.random
---@return string? bytes of its generator's state, unless it is some other function
function mpi.random_state(random) end

---Unless it is withdrawn, the error is printed when the script ends, and makes its status nonzero. This needs no MPI.
---@param message string
---@return userdata ticket which must be kept until then
function mpi.put_by(message) end

---@param ticket userdata
function mpi.withdraw(ticket) end
