---@meta _
-- Types of cooperative and hand-written kernels, for the Lua language server. Nothing loads this file.

---@class gpu.Core
local core = {}

---Each is a number, or up to three with the first varying fastest.
---@class gpu.LaunchSizes
---@field grid integer|integer[] in blocks
---@field block integer|integer[] in threads

---@class gpu.KernelOptions
---@field float? gpu.FloatType the precision of Lua's own numbers in the kernel
---@field device? gpu.Which
---@field unchecked? boolean leave out run-time checks
---@field races? "check"|"allow" whether an element may read what another writes
---@field associative? boolean the functions of `block_reduce` and `block_scan` may be regrouped
---@field fast? boolean allow reassociation
---@field name? string its name in profiles

---@class gpu.Kernel
local Kernel = {}

---@param sizes gpu.LaunchSizes
---@param ... gpu.Array|gpu.Scalar one for each parameter of the function
function Kernel:launch(sizes, ...) end

---@class gpu.CFunctionDefinition
---@field params? string[] such as "float32 x"
---@field returns? gpu.DType
---@field body? string statements that are right in both OpenCL C and CUDA C++
---@field opencl? string instead of `body`
---@field cuda? string instead of `body`

---@class gpu.CFunction
---@overload fun(...: gpu.Scalar): any

---@class gpu.ProgramKernel
local ProgramKernel = {}

---@param sizes gpu.LaunchSizes
---@param ... gpu.Array|gpu.Buffer|gpu.Scalar one for each declared type
function ProgramKernel:launch(sizes, ...) end

---@class gpu.Program
local Program = {}

---@param name string
---@param types string[] one for each parameter, such as "int32", "float32[]" or "const float32[]"
---@return gpu.ProgramKernel
function Program:kernel(name, types) end

---A function whose threads work together, in blocks that each launch chooses.
---@param fn function|string
---@param options? gpu.KernelOptions
---@return gpu.Kernel
function core.kernel(fn, options) end

---Along axis 1, 2 or 3 of a cooperative kernel; the default is 1.
---@alias gpu.Id fun(axis?: integer): integer

core.thread_id = nil ---@type gpu.Id
core.block_id = nil ---@type gpu.Id
core.global_id = nil ---@type gpu.Id
core.block_size = nil ---@type gpu.Id
core.grid_size = nil ---@type gpu.Id

---Waits for all the threads of the block, and makes their writes visible to each other.
function core.barrier() end

---A zeroed array that belongs to one block, or to one thread. The default dtype is the kernel's float type.
---@alias gpu.LocalArray fun(shape: gpu.Shape, dtype?: gpu.DType): gpu.Array

core.shared = nil ---@type gpu.LocalArray
core.private = nil ---@type gpu.LocalArray

---Combines the values of all the block's threads with an associative function.
---@generic T
---@param value T
---@param combine fun(left: T, right: T): T
---@return T
function core.block_reduce(value, combine) end

---The same, for the threads up to and including this one.
---@generic T
---@param value T
---@param combine fun(left: T, right: T): T
---@return T
function core.block_scan(value, combine) end

---Updates `array[index]` in one step, and returns its old value.
---@alias gpu.Atomic fun(array: gpu.Array, index: integer, value: number): number

core.atomic_add = nil ---@type gpu.Atomic
core.atomic_min = nil ---@type gpu.Atomic
core.atomic_max = nil ---@type gpu.Atomic
core.atomic_exchange = nil ---@type gpu.Atomic
core.atomic_cas = nil ---@type fun(array: gpu.Array, index: integer, old: number, new: number): number

---A function in the device's own language, for kernels to call.
---@param definition gpu.CFunctionDefinition
---@return gpu.CFunction
function core.cfunction(definition) end

---Hand-written kernels, compiled at their first launch on each device.
---@param sources {opencl?: string, cuda?: string}
---@return gpu.Program
function core.program(sources) end
