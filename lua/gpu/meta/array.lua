---@meta _
-- Types of arrays, for the Lua language server. Nothing loads this file.

---@class gpu.Array
---@field shape integer[]
---@field dtype gpu.DType
---@field device gpu.Device
---@field count integer
---@field [integer] any a row or an element; nil outside the array
---@field [table] any a view or an element
---@operator len: integer
---@operator add(gpu.Operand): gpu.Array
---@operator sub(gpu.Operand): gpu.Array
---@operator mul(gpu.Operand): gpu.Array
---@operator div(gpu.Operand): gpu.Array
---@operator mod(gpu.Operand): gpu.Array
---@operator pow(gpu.Operand): gpu.Array
---@operator idiv(gpu.Operand): gpu.Array
---@operator band(gpu.Operand): gpu.Array
---@operator bor(gpu.Operand): gpu.Array
---@operator bxor(gpu.Operand): gpu.Array
---@operator shl(gpu.Operand): gpu.Array
---@operator shr(gpu.Operand): gpu.Array
---@operator unm: gpu.Array
---@operator bnot: gpu.Array
local Array = {}

---@return table
function Array:totable() end

---The elements in row-major order, in the host's byte order.
---@return string
function Array:tobytes() end

---@param pointer gpu.Pointer
---@param bytes integer the room at the pointer
function Array:read_into(pointer, bytes) end

---Overwrites the elements with those at the pointer, whose memory is free for reuse on return.
---@param pointer gpu.Pointer
---@param bytes integer how many there are at the pointer
---@return gpu.Array self
function Array:write_from(pointer, bytes) end

---A view with two dimensions swapped, or all of them reversed.
---@param first? integer
---@param second? integer
---@return gpu.Array
function Array:transpose(first, second) end

---A view if strides can express it, else a copy.
---@param shape gpu.Shape
---@return gpu.Array
function Array:reshape(shape) end

---Broadcasts `source` into this array. They may overlap.
---@param source gpu.Scalar|gpu.Table|gpu.Array
---@return gpu.Array self
function Array:assign(source) end

---@param value gpu.Scalar
---@return gpu.Array self
function Array:fill(value) end

---@return gpu.Array
function Array:clone() end

---@class gpu.SortOptions
---@field descending? boolean

---A copy with each row of the last dimension in order. Ties keep their order, and NaN comes last.
---@param options? gpu.SortOptions
---@return gpu.Array
function Array:sort(options) end

---For each element of `a:sort(options)`, its position in its row of `a`, from 1, as int64.
---@param options? gpu.SortOptions
---@return gpu.Array
function Array:argsort(options) end

---A copy, converted as by `gpu.uint8` and its kin.
---@param dtype gpu.DType
---@return gpu.Array
function Array:astype(dtype) end

---A copy on the given device.
---@param device gpu.Which
---@return gpu.Array
function Array:to(device) end

---@param fn gpu.Function
---@param options? gpu.Options
---@return gpu.Array ...
function Array:map(fn, options) end

---Computes a lazy array now.
---@return gpu.Array self
function Array:eval() end

---@return gpu.Array
function Array:abs() end

---@return gpu.Array
function Array:sqrt() end

---@return gpu.Array
function Array:exp() end

---@return gpu.Array
function Array:sin() end

---@return gpu.Array
function Array:cos() end

---@return gpu.Array
function Array:tan() end

---@return gpu.Array
function Array:tanh() end

---@return gpu.Array
function Array:floor() end

---@return gpu.Array
function Array:ceil() end

---Takes a half to the even neighbour.
---@return gpu.Array
function Array:round() end

---The nearest integers from 0 to 255, as `uint8`. A NaN gives 0.
---@return gpu.Array
function Array:saturate_uint8() end

---@return gpu.Array
function Array:logical_not() end

---@param other gpu.Operand
---@return gpu.Array
function Array:minimum(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:maximum(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:lt(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:le(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:gt(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:ge(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:eq(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:ne(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:logical_and(other) end

---@param other gpu.Operand
---@return gpu.Array
function Array:logical_or(other) end

---@param low gpu.Operand
---@param high gpu.Operand
---@return gpu.Array
function Array:clamp(low, high) end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:sum() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:prod() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:min() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:max() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:mean() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:std() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:norm() end

---@return integer
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:argmin() end

---@return integer
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:argmax() end

---@return boolean
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:any() end

---@return boolean
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:all() end

---The sum of the products.
---@param other gpu.Array|gpu.Table
---@return number
---@overload fun(self: gpu.Array, other: gpu.Array|gpu.Table, along: gpu.Along): gpu.Array
function Array:dot(other) end

---The matrix product. A vector is a row on the left and a column on the right; two give a number.
---@param other gpu.Array|gpu.Table
---@param options? {tf32?: boolean} With `tf32`, cuBLAS may round float32 factors to 11 significant bits.
---@return gpu.Array|any
function Array:matmul(other, options) end

---@class gpu.ConvolveOptions
---@field border? "zero"|"clamp"|"wrap" What lies beyond the edges. Default: zero.

---The weights have one or two dimensions. A further last dimension of the array holds channels.
---@param weights gpu.Array|gpu.Table
---@param options? gpu.ConvolveOptions
---@return gpu.Array
function Array:convolve(weights, options) end

---A left fold from `init`, in parallel where `fn` allows.
---@param fn gpu.Function
---@param init gpu.Scalar
---@return gpu.Scalar
---@overload fun(self: gpu.Array, fn: gpu.Function, init: gpu.Scalar, along: gpu.ReduceOptions): gpu.Array|gpu.Scalar
function Array:reduce(fn, init) end

---With no dimension, a vector of all the elements.
---@param along? gpu.ScanAlong
---@return gpu.Array
function Array:cumsum(along) end

---A left fold from `init`, in parallel where `fn` allows.
---@param fn gpu.Function
---@param init gpu.Scalar
---@param along? gpu.ScanOptions
---@return gpu.Array
function Array:scan(fn, init, along) end

---A vector of the elements for which `fn` gives a true value.
---@param fn gpu.Function
---@return gpu.Array
function Array:filter(fn) end

---The rows at these indices.
---@param indices gpu.Array|gpu.Table
---@return gpu.Array
function Array:gather(indices) end

---Writes or adds to the rows at these indices.
---@param indices gpu.Array|gpu.Table
---@param values gpu.Operand
---@param how? "add"
---@return gpu.Array self
function Array:scatter(indices, values, how) end

---@param bins integer
---@param low number
---@param high number
---@return gpu.Array counts
function Array:histogram(bins, low, high) end

---The memory of a contiguous array.
---@return gpu.Buffer buffer
---@return integer offset in bytes
function Array:buffer() end

---Returns the memory now, and ends the array's views. On a view, ends only that view.
function Array:free() end
