---@meta gpu.core
-- Types of the C part of the module, for the Lua language server. Nothing loads this file.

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
---@alias gpu.Along integer|{dim?: integer, keepdim?: boolean}
---@alias gpu.ScanAlong integer|{dim?: integer, exclusive?: boolean}
---@alias gpu.ReduceOptions integer|{dim?: integer, keepdim?: boolean, associative?: boolean}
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

---@class gpu.Stats
---@field launches integer
---@field compiles integer kernels built from source
---@field disk_hits integer kernels loaded from the disk cache
---@field bytes_uploaded integer
---@field bytes_downloaded integer
---@field allocations integer asked of the driver
---@field reuses integer served by the pool
---@field collections integer full garbage collections that the module has run
---@field collector_steps integer short stretches of the collector's work that it has run
---@field bytes_live integer
---@field bytes_idle integer
---@field bytes_peak integer the most that was live and idle together

---@class gpu.KernelRow
---@field name string the option `name`, or else the file and line
---@field file string
---@field line integer 0 if unknown
---@field device? string an id
---@field calls integer
---@field time number seconds, in all
---@field bytes integer read plus written, in all
---@field bandwidth number in GB/s
---@field note? string why it is slower than it might be, and the option that changes that

---@class gpu.LineRow
---@field cost "translate"|"compile"|"upload"|"download"
---@field file string
---@field line integer 0 if unknown
---@field calls integer translations, builds or transfers
---@field time number seconds, in all
---@field bytes integer
---@field table? string the name of a captured table that the line uploads
---@field note? string why the line translated each of its functions

---Times are in seconds, and rows are sorted by time.
---@class gpu.Report
---@field translate number
---@field compile number
---@field upload number
---@field kernel number
---@field download number
---@field wall number
---@field kernels gpu.KernelRow[]
---@field lines gpu.LineRow[]

---@class gpu.Benchmark: gpu.Report
---@field median number
---@field min number
---@field max number
---@field runs integer

---@class gpu.Device
---@field id string such as "opencl:1"
---@field backend "cuda"|"native"|"opencl"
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

---Each is a number, or up to three with the first varying fastest.
---@class gpu.LaunchSizes
---@field grid integer|integer[] in blocks
---@field block integer|integer[] in threads

---The builds that `gpu.prepare` has started.
---@class gpu.Preparation
local Preparation = {}

---Whether they are done. It does not wait, and raises the error of one that has failed.
---@return boolean
function Preparation:ready() end

---Waits for them, and raises the error of one that has failed.
function Preparation:wait() end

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

---@class gpu.LoadOptions
---@field format? gpu.Format In place of the extension.
---@field dtype? gpu.DType
---@field device? gpu.Device|string
---@field columns? string|integer|(string|integer)[] Of a table, by name or number. One alone gives a vector.
---@field header? boolean|integer Whether a table has one, or how many rows it takes.
---@field skip? integer Lines to leave out above a table.
---@field rows? integer The most rows of a table to read.
---@field delimiter? gpu.Delimiter
---@field decimal? "."|","
---@field missing? string|number|(string|number)[] What else stands for a missing value in a table.
---@field comments? boolean Whether the lines of a table that begin with # are comments.
---@field gaps? boolean Whether a blank line in a single column is a missing value.

---@alias gpu.Format "npy"|"csv"|"tsv"|"txt"|"dat"|"mtx"|"png"|"jpg"|"jpeg"|"pgm"|"ppm"|"pnm"
---@alias gpu.Delimiter ","|";"|"\t"|"|"|":"|" "

---@class gpu.SaveOptions
---@field format? gpu.Format In place of the extension.
---@field header? string[] A name for each column of a table.
---@field delimiter? gpu.Delimiter
---@field decimal? "."|","
---@field colormap? "viridis"|"magma"|"inferno"|"plasma"|"coolwarm"|"gray" Saves a matrix as a picture.
---@field range? [number, number] The values at the two ends of the colour map, or of black and white.
---@field quality? integer Of a JPEG, from 1 to 100.

---Reads a file in the format that its extension names.
---@param path string
---@param options? gpu.LoadOptions
---@return gpu.Array loaded From a Matrix Market file of coordinates, a gpu.Sparse instead.
---@return string[]? names Of the columns, if a table has a header.
function core.load(path, options) end

---Writes a file in the format that its extension names. A failure keeps the old file.
---@param path string
---@param array gpu.Array|gpu.Sparse
---@param options? gpu.SaveOptions
function core.save(path, array, options) end

---@class gpu.FftOptions
---@field dims? integer|integer[] The dimensions to transform. Default: all.

---The discrete Fourier transform, of any length, as NumPy's `fftn`.
---@param re gpu.Array
---@param im? gpu.Array Default: zeros.
---@param options? gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
function core.fft(re, im, options) end

---The inverse of `fft`, which divides by the length.
---@param re gpu.Array
---@param im? gpu.Array Default: zeros.
---@param options? gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
function core.ifft(re, im, options) end

---The transform of a real signal, as NumPy's `rfftn`: `n // 2 + 1` bins along the last of `dims`.
---@param x gpu.Array
---@param options? gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
function core.rfft(x, options) end

---@class gpu.IrfftOptions: gpu.FftOptions
---@field length? integer Of the result along the last of `dims`. Default: `2 * (bins - 1)`.

---The inverse of `rfft`.
---@param re gpu.Array
---@param im? gpu.Array Default: zeros.
---@param options? gpu.IrfftOptions
---@return gpu.Array
function core.irfft(re, im, options) end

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

---@class gpu.Sparse
---@field shape [integer, integer]
---@field dtype gpu.FloatType
---@field device gpu.Device
---@field nonzeros integer
local Sparse = {}

---@param x gpu.Array|gpu.Table a vector or a matrix
---@return gpu.Array
function Sparse:matmul(x) end

function Sparse:free() end

---A matrix with `values[k]` at `rows[k]`, `cols[k]`. Entries of one place add.
---@param shape [integer, integer]
---@param rows gpu.Array|integer[]
---@param cols gpu.Array|integer[]
---@param values gpu.Array|number[]
---@param dtype? gpu.FloatType|{dtype?: gpu.FloatType, device?: gpu.Which}
---@return gpu.Sparse
function core.sparse(shape, rows, cols, values, dtype) end

---@alias gpu.LinearFunction fun(v: gpu.Array): gpu.Array

---@class gpu.SolveOptions
---@field x0? gpu.Array|gpu.Table
---@field tolerance? number relative to the norm of b
---@field max_iterations? integer
---@field precondition? "jacobi"|"amg"|gpu.LinearFunction

---@class gpu.SolveInfo
---@field converged boolean
---@field iterations integer
---@field residual number relative to the norm of b
---@field message string
---@field estimate? gpu.Array the last x, if it is no solution

---@param value any
---@return boolean
function core.is_array(value) end

---Sets the default dtype, or reads it.
---@param dtype gpu.FloatType
---@overload fun(): gpu.FloatType
function core.default_dtype(dtype) end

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

---The counters of the current device.
---@return gpu.Stats
function core.stats() end

---Monotonic wall-clock seconds.
---@return number
function core.clock() end

-- The rest is for the Lua layer and the lua-gpu command, and is not public.

---@return {backend: string, reason: string}[]
function core.missing_backends() end

---Puts a C function in front of `body`. Errors below it blame its caller, even after a tail call.
---@generic F: function
---@param body F
---@param form? string for the message that refuses more arguments than `count`
---@param count? integer
---@return F
function core.public(body, form, count) end

---Raises at the line that called into the module.
---@param message string
function core.fail(message) end

---A wrong value, for a message: "0.5", "the string 'x'", "an array".
---@type fun(value: any): string
core.describe = nil

---Gives the function, or the one that a string spells. `caller` is for the message: "a:filter".
---@type fun(fn: any, caller: string): function
core.check_function = nil

---Gives a whole number as an integer. `what` starts the message: "a dimension".
---@type fun(value: any, what: string): integer
core.check_integer = nil

---Raises for a table with inherited options, which would go unseen.
---@type fun(options: table, caller: string)
core.check_options = nil

---Whether the host's Lua has integers. Otherwise each of its numbers is a double.
---@type boolean
core.has_integers = nil

---Raises unless the value is a live array. It stays pending if it is.
---@type fun(array: any): (device: gpu.Device, dtype: gpu.DType, count: integer, shape: integer[])
core.inspect = nil

---@class gpu.Capacity
---@field is_for_cpu boolean whether work is best spread as for a CPU
---@field widest gpu.FloatType
---@field has_wide_atomics boolean of 64 bits
---@field units integer its cores or multiprocessors; 0 if unknown
---@field block integer the threads of a block: 256, or the largest power of two that the device allows
---@field chains_blocks boolean whether a block may wait for one that started before it

---What plans need to know of a device. It never changes.
---@type fun(device: gpu.Device): gpu.Capacity
core.capacity = nil

---How an array lies in memory, or the widest operand of a pending one. `width` is how many of its elements make an
---aligned pack, in `order`. That lists the dimensions from the longest stride to the shortest, if they are not so.
---The last result tells whether it calls a lazy function.
---@type fun(array: gpu.Array): (width: integer, is_pending: boolean, order: integer[]?, has_function: boolean)
core.storage = nil

---Drops the end of a vector of our own in place, and gives it. It keeps all its memory.
---@type fun(vector: gpu.Array, length: integer): gpu.Array
core.shorten = nil

---The default dtype on a device.
---@type fun(device: gpu.Device): gpu.FloatType
core.default_float = nil

---A quicker gpu.empty.
---@type fun(device: gpu.Device, dtype: gpu.DType, shape: integer[]): gpu.Array
core.allocate = nil

---Reshapes a contiguous array in place and gives it, so that it still owns its memory, as a view would not.
---@type fun(array: gpu.Array, shape: integer[]): gpu.Array
core.set_shape = nil

---Stretches an array of our own in place, by NumPy's rules. False if they forbid it.
---@type fun(array: gpu.Array, shape: integer[]): boolean
core.broadcast = nil

---Of two arrays that have been computed. It may be true of views that only interleave.
---@type fun(a: gpu.Array, b: gpu.Array): boolean
core.overlaps = nil

---Uploads the edges of bins for the array's elements, and the numbers by which a kernel guesses an element's bin.
---@type fun(array: gpu.Array, bins: integer, low: number, high: number): (edges: gpu.Array, scale: gpu.Array)
core.bin_edges = nil

---Waits for the only element of an array, and frees the array.
---@type fun(array: gpu.Array): any
core.take = nil

---The array itself if it has that dtype, and else a pending one. The dtype holds its values, or is a float or bool.
---@type fun(array: gpu.Array, dtype: gpu.DType): gpu.Array
core.convert = nil

---Gives an array once it is seen to be on the device, and nil for what is neither an array nor a table. A table is
---uploaded to be summed with data of that dtype, which its floats take if they can.
---@type fun(value: any, device: gpu.Device, dtype?: gpu.DType): gpu.Array?
core.operand = nil

---Describes a launch. It is also the kernel's first argument, and the kernel reads its other fields like captures.
---@class gpu.Job
---@field file string in kernels/lua/
---@field kernel string a function of that file
---@field name string which profiles show
---@field device gpu.Device
---@field float? gpu.DType a float, in which the kernel computes; none leaves that to the arrays
---@field checked? boolean otherwise only the sources and the functions that the kernel invokes are
---@field blocks? integer of a cooperative kernel
---@field threads? integer in each block
---@field shape? integer[] in place of blocks: the kernel also gets each index of this shape
---@field gives? gpu.DType with a shape: the kernel's results are stored in a new array of this dtype
---@field first? integer with sources: their dimensions from `first` to `last` are the middle axis of `element`
---@field last? integer
---@field permutation? integer[] the dimensions of the sources, as `first` and `last` count them
---@field is_small? boolean the sources' dimensions of size 1 count like any other, so that they need no other kernel
---@field again? boolean this is a second pass over the sources, which is no reason to store a pending one
---@field [string] any

---Launches one of the library's kernels. It does not keep the job, which may be changed and run again.
---@param job gpu.Job
---@param ... gpu.Array the sources, which may be pending, are broadcast together, and are read by `library.element`
---@return gpu.Array results if the job `gives` any
function core.job(job, ...) end

---What a fold by a user's function is like. `FoldShape` in src/compiler/front/front.h explains the fields.
---@class gpu.Grouping
---@field grouping "none"|"associative"|"update"|"keyed"
---@field operation? string of an update
---@field dtype gpu.DType of the totals
---@field counts boolean
---@field counts_booleans boolean
---@field leaves_init boolean
---@field takes_nan boolean

---Translates a kernel that calls `library.classify`, and launches nothing.
---@type fun(job: gpu.Job): gpu.Grouping
core.classify = nil

---The parts of a sparse matrix. Those that are optional are added when they are first needed.
---@class gpu.Matrix
---@field height integer
---@field width integer
---@field count integer of entries
---@field dtype gpu.FloatType
---@field starts gpu.Array of each row's entries, from 0
---@field columns gpu.Array from 0
---@field values gpu.Array
---@field pieces? gpu.Array with the next, of long rows on a GPU, as in src/algorithms/sparse/pieces.h
---@field longest_whole? integer
---@field product? gpu.Job of A:matmul
---@field transposed? gpu.Matrix for gradients
---@field annuls_constants? boolean whether each row adds up to 0
---@field bands? gpu.Array with the next two, a second form, as in src/algorithms/sparse/bands.h
---@field band_values? gpu.Array
---@field reach? integer
---@field levels? {[integer]: gpu.Level, inverse: gpu.Matrix} of multigrid, and what solves the coarsest

---@class gpu.Level
---@field matrix? gpu.Matrix absent from the finest
---@field weights gpu.Array of the smoother
---@field restriction gpu.Matrix
---@field prolongation gpu.Matrix

---@type fun(fields: gpu.Fields, shape: integer[]): gpu.Records
core.wrap_records = nil

---Raises unless the value is gpu.records.
---@type fun(records: any): (fields: gpu.Fields, shape: integer[])
core.unwrap_records = nil

---The sizes of a nest of lists that ends in records. It is empty for any other table.
---@type fun(list: table): integer[]
core.records_shape = nil

---@type table<string, function>
core.records_metatable = {}

---The id of the type of an FFI struct or array, and nil for any other value.
---@type fun(value: any): integer?
core.aggregate_id = nil

---The type and the keys of an FFI struct or array; or else nil, and why records cannot hold it.
---@type fun(value: ffi.cdata*): (ctype: ffi.ctype*?, keys: any)
core.aggregate_keys = nil

core.sparse_methods = Sparse

---@type fun(value: any): boolean
core.is_sparse = nil

---Raises unless the value is a live sparse matrix.
---@type fun(matrix: any): gpu.Matrix
core.sparse_parts = nil

---Refuses a square matrix that is plainly unfit for gpu.cg, and gives the reciprocals of its diagonal: for a dense one,
---as that dtype. A sparse one is inspected only once, and gets its bands then.
---@type fun(matrix: gpu.Sparse|gpu.Array, dtype: gpu.FloatType): gpu.Array
core.jacobi_weights = nil

---Gives a matrix its levels, unless it has them.
---@type fun(matrix: gpu.Sparse)
core.set_up_multigrid = nil

---Contiguous elements of that dtype: a view, or else a temporary. Either may be freed.
---@type fun(array: gpu.Array, dtype: gpu.DType): gpu.Array
core.pack = nil

---Whether the array is computed, contiguous and of that dtype.
---@type fun(array: gpu.Array, dtype: gpu.DType): boolean
core.is_packed = nil

---Waits for a matrix, and adds up the first `width` elements of each row on the host.
---@type fun(array: gpu.Array, width: integer): number[]
core.read_sums = nil

---Overwrites a whole array of floats with one upload.
---@type fun(array: gpu.Array, numbers: number[])
core.write_floats = nil

---Three digits, whatever the locale.
---@type fun(number: number): string
core.short_text = nil

---Calls a script's function from below a public one. Its errors keep their own lines, and their traceback.
---@type fun(fn: function, argument: any): any
core.call_script = nil

---Opens a profile.
---@return userdata recording
function core.profile_start() end

---Closes it, and gives the fields of its report.
---@param recording userdata
---@return table
function core.profile_finish(recording) end

---@param recording userdata
---@return string
function core.profile_text(recording) end

---@param recording userdata
---@param path string
function core.profile_save(recording, path) end

---@param seconds number
---@return string
function core.time_text(seconds) end

---Takes the calling file's folder for that of the Lua layer.
function core.locate_library() end

---Gives the IR after each pass of a launch on a device that is only described. See spec/support/passes.lua.
---@param fn gpu.Function
---@param options table as for gpu.translate
---@param shape integer|integer[]
---@param target table<string, boolean|integer> fields of a Target
---@return { pass: string, listing: string }[]
function core.list_passes(fn, options, shape, target) end

---An array without memory, for such a function to capture.
---@param shape integer|integer[]
---@param dtype string
---@return gpu.Array
function core.sample_array(shape, dtype) end

---@type table<string, function>
core.array_methods = {}

---What the C part calls in the Lua layer.
---@type table<string, function>
core.hooks = {}

---@type gpu.TapePrimitives
core.tape = nil

---@type table<string, function>
core.array_metatable = {}

return core
