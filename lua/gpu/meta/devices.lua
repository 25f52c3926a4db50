---@meta _
-- Types of devices and their raw memory, for the Lua language server. Nothing loads this file.

---@class gpu.Core
local core = {}

---@class gpu.Device
---@field id string such as "opencl:1"
---@field backend "cuda"|"native"|"opencl"|"group"
---@field rank integer of this process, from 1; above 1 only in a group of MPI ranks
---@field size integer the members of a group; else 1
---@field language "cuda"|"opencl" of the hand-written code that it takes
---@field name string
---@field kind "gpu"|"cpu"|"other"
---@field memory integer in bytes
---@field float64 boolean
---@field max_block integer
---@field shared_memory integer in bytes
local Device = {}

---Waits for queued work, and raises its error.
function Device:sync() end

---Whether queued work is done. It does not wait.
---@return boolean
function Device:ready() end

---Gives idle pooled memory back to the driver.
function Device:trim() end

---Caps live and idle memory together. `math.huge` lifts the cap.
---@param bytes number
---@overload fun(self: gpu.Device): integer
function Device:limit(bytes) end

---Raw memory, with unspecified contents.
---@param bytes integer
---@return gpu.Buffer
function Device:buffer(bytes) end

---Offsets count bytes from 0.
---@class gpu.Buffer
---@field size integer in bytes
local Buffer = {}

---@param source string|gpu.Pointer may be changed as soon as this returns
---@param offset? integer
---@param bytes? integer
function Buffer:write(source, offset, bytes) end

---@param offset? integer
---@param bytes? integer
---@return string
function Buffer:read(offset, bytes) end

---@param pointer gpu.Pointer
---@param offset integer
---@param bytes integer
function Buffer:read_into(pointer, offset, bytes) end

---A view of the start of the buffer.
---@param shape gpu.Shape
---@param dtype? gpu.DType
---@return gpu.Array
function Buffer:array(shape, dtype) end

function Buffer:free() end

---All devices, best first.
---@return gpu.Device[]
function core.devices() end

---The current device.
---@return gpu.Device
function core.device() end

---@param which gpu.Which
---@return gpu.Device
function core.use(which) end

---Waits for queued work on every device, and raises its error.
function core.sync() end

---Whether the queued work of every device is done. It does not wait.
---@return boolean
function core.ready() end

---Sets or reads whether the module may run Lua's collector before device memory has run out.
---@param is_on? boolean
---@return boolean
function core.auto_collect(is_on) end
