---@meta gpu.core
-- Types of the C part of the module, for the Lua language server. Nothing loads this file.
-- It has the calls that run a function or make an array, and the other files of this folder add the rest.

---@alias gpu.FloatType "float32"|"float64"
---@alias gpu.DType gpu.FloatType|"float16"|"bfloat16"|"int8"|"int16"|"int32"|"int64"|"uint8"|"uint16"|"uint32"|"bool"
---@alias gpu.Shape integer|integer[]
---@alias gpu.Scalar number|boolean
---A list, or a rectangular nest of lists. As a plain `table`, a constructor would be checked for an array's fields.
---@alias gpu.Table any[]
---A device, or its id, back end or kind.
---@alias gpu.Which gpu.Device|string
---@alias gpu.Placement gpu.DType|{dtype?: gpu.DType, device?: gpu.Which}
---A light userdata, or a LuaJIT pointer, array or struct.
---@alias gpu.Pointer lightuserdata|ffi.cdata*
---A Lua function, a `math` function, or the text of a function expression.
---@alias gpu.Function function|string|gpu.CFunction

---@class gpu.Options
---@field dtype? gpu.DType|gpu.DType[] the type of each result
---@field out? gpu.Array|gpu.Records|(gpu.Array|gpu.Records)[] where to write each result
---@field float? gpu.FloatType the precision of Lua's own numbers in the kernel
---@field device? gpu.Which
---@field lazy? boolean for `map` and `generate`: compute only when used, fused into the user
---@field unchecked? boolean leave out run-time checks
---@field races? "check"|"allow" whether an element may read what another writes
---@field fast? boolean allow reassociation and approximate `math` functions
---@field name? string its name in profiles, and what the entry point is named after

---@alias gpu.Operand gpu.Array|gpu.Scalar|gpu.Table
---A dimension, or options.
---@alias gpu.Along integer|{dim?: integer|integer[], keepdim?: boolean}
---@alias gpu.ScanAlong integer|{dim?: integer, exclusive?: boolean}
---@alias gpu.ReduceOptions integer|{dim?: integer|integer[], keepdim?: boolean, associative?: boolean}
---@alias gpu.ScanOptions integer|{dim?: integer, exclusive?: boolean, associative?: boolean}

---@class gpu.TranslateOptions
---@field target? "opencl"|"cuda"
---@field args? string[] the dtype of each operand, or the type of each argument, such as "float32[][]"
---@field block? integer|integer[] the only block that a cooperative kernel will be launched with
---@field dtype? gpu.DType|gpu.DType[]
---@field float? gpu.FloatType
---@field unchecked? boolean
---@field fast? boolean
---@field name? string

---@alias gpu.PointerRole "failure"|"input"|"output"
---@alias gpu.NumberRole "launch"|"count"|"offset"|"size"|"stride"|"first_key"|"length"|"value"|"identity"|"stream"

---@class gpu.Parameter
---@field name string as in the source
---@field dtype gpu.DType of the number, or of what the pointer points to
---@field role gpu.PointerRole|gpu.NumberRole
---@field of? string the operand, result or captured value that it belongs to
---@field dimension? integer of a size or a stride
---@field bytes? integer of the memory for a failure
---@field messages? string[] what each number in a failure record means, from 0

---The builds that `gpu.prepare` has started.
---@class gpu.Preparation
local Preparation = {}

---Whether they are done. It does not wait, and raises the error of one that has failed.
---@return boolean
function Preparation:ready() end

---Waits for them, and raises the error of one that has failed.
function Preparation:wait() end

---@class gpu.Core
local core = {}

---`a` where the condition is neither false nor 0, else `b`.
---@param condition gpu.Operand
---@param a gpu.Operand
---@param b gpu.Operand
---@return gpu.Array
function core.where(condition, a, b) end

---One result for each element: `fn(value)`, `fn(x, y, ...)` or `fn(value, x, y, ...)`.
---@generic T: table|gpu.Array|gpu.Records
---@param matrix T
---@param fn gpu.Function
---@param options? gpu.Options
---@return T ...
function core.run_on_gpu(matrix, fn, options) end

---`fn` gets one element of each operand. Operands broadcast. A last table with string keys is the options.
---@param fn gpu.Function
---@param ... gpu.Array|gpu.Records|gpu.Table|gpu.Scalar|gpu.Options
---@return gpu.Array ... or gpu.Records, for a returned record
function core.map(fn, ...) end

---`fn` gets the indices of each element.
---@param shape gpu.Shape
---@param fn gpu.Function
---@param options? gpu.Options
---@return gpu.Array ... or gpu.Records, for a returned record
function core.generate(shape, fn, options) end

---A parallel `for`: `fn` gets the indices, and writes to captured arrays.
---@param shape gpu.Shape
---@param fn gpu.Function
---@param options? gpu.Options
function core.each(shape, fn, options) end

---Builds the kernels of a call in the background, and runs nothing.
---@param call function `gpu.each`, `gpu.generate`, `gpu.map`, `gpu.run_on_gpu`, `a.map`, `a.assign` or `kernel.launch`
---@param ... any its arguments
---@return gpu.Preparation job
function core.prepare(call, ...) end

---The source of a kernel, without a device: a map if `fn` returns values, and else a cooperative one.
---@param fn gpu.Function
---@param options gpu.TranslateOptions
---@return string source
---@return string entry
---@return gpu.Parameter[] parameters
---@return integer shared_bytes the dynamic shared memory that a CUDA launch must supply
function core.translate(fn, options) end

---Restarts the random numbers of kernels, which until the first call follow the host's `math.random`.
---@param seed integer
function core.seed(seed) end

---Truncates, then wraps. NaN and values beyond 64 bits give 0.
---@alias gpu.IntegerCast fun(value: gpu.Scalar): integer

core.int8 = nil ---@type gpu.IntegerCast
core.int16 = nil ---@type gpu.IntegerCast
core.int32 = nil ---@type gpu.IntegerCast
core.int64 = nil ---@type gpu.IntegerCast
core.uint8 = nil ---@type gpu.IntegerCast
core.uint16 = nil ---@type gpu.IntegerCast
core.uint32 = nil ---@type gpu.IntegerCast
core.saturate_uint8 = nil ---@type gpu.IntegerCast
core.float16 = nil ---@type fun(value: gpu.Scalar): number
core.bfloat16 = nil ---@type fun(value: gpu.Scalar): number
core.float32 = nil ---@type fun(value: gpu.Scalar): number
core.float64 = nil ---@type fun(value: gpu.Scalar): number
core.bool = nil ---@type fun(value: gpu.Scalar): boolean

---@alias gpu.Elementary (fun(x: number): number)|(fun(x: gpu.Array): gpu.Array)
---@alias gpu.NumberTest (fun(x: number): boolean)|(fun(x: gpu.Array): gpu.Array)

core.erf = nil ---@type gpu.Elementary
core.log1p = nil ---@type gpu.Elementary
core.expm1 = nil ---@type gpu.Elementary
core.sign = nil ---@type gpu.Elementary
core.isnan = nil ---@type gpu.NumberTest
core.isinf = nil ---@type gpu.NumberTest
core.isfinite = nil ---@type gpu.NumberTest

---@param source gpu.Table|gpu.Array the elements, or an array to copy
---@param options? gpu.Placement
---@return gpu.Array
function core.array(source, options) end

---With unspecified contents.
---@param shape gpu.Shape
---@param options? gpu.Placement
---@return gpu.Array
function core.empty(shape, options) end

---@param shape gpu.Shape
---@param options? gpu.Placement
---@return gpu.Array
function core.zeros(shape, options) end

---@param shape gpu.Shape
---@param options? gpu.Placement
---@return gpu.Array
function core.ones(shape, options) end

---@param shape gpu.Shape
---@param value gpu.Scalar
---@param options? gpu.Placement
---@return gpu.Array
function core.full(shape, value, options) end

---@param bytes string
---@param shape gpu.Shape
---@param options? gpu.Placement
---@return gpu.Array
function core.frombytes(bytes, shape, options) end

---A list of records on the device.
---@class gpu.Records
---@field fields gpu.Fields
---@field shape integer[]
---@field [integer] any a record, in a kernel alone
---@operator len: integer
local Records = {}

---A new list of the records, with their metatables.
---@return table[]
function Records:totable() end

function Records:free() end

---@param value any
---@return boolean
function core.is_array(value) end

---Sets the default dtype, or reads it.
---@param dtype gpu.FloatType
---@overload fun(): gpu.FloatType
function core.default_dtype(dtype) end

return core
