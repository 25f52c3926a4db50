---@meta _
-- Types of the C functions that are not public, for the Lua language server. Nothing loads this file.

---@class gpu.Core
local core = {}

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

---@type gpu.GroupPrimitives
core.groups = nil

---@type table<string, function>
core.array_metatable = {}

---@type gpu.MpiFunctions
core.mpi = nil

---@type gpu.NpyParts
core.npy = nil
