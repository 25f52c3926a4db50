---@meta _
-- Types of arrays, for the Lua language server. Nothing loads this file.

---@class gpu.Array
---@field shape integer[]
---@field dtype gpu.DType
---@field device gpu.Device
---@field count integer
---@field [integer] any a row or an element; nil outside the array
---@field [table] any a view or an element
---@field [gpu.Array] any a copy of what a mask of booleans picks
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

---A view if strides can express it, else a copy. One size may be -1.
---@param shape gpu.Shape
---@return gpu.Array
function Array:reshape(shape) end

---A view whose dimension `i` is this array's `order[i]`.
---@param order integer[]
---@return gpu.Array
function Array:permute(order) end

---A view without these dimensions of size 1, or without all such.
---@param dim? integer|integer[]
---@return gpu.Array
function Array:squeeze(dim) end

---A view in which dimension `dim` is new, and has size 1.
---@param dim integer
---@return gpu.Array
function Array:unsqueeze(dim) end

---A view of a diagonal of the last two dimensions. A positive offset lies above the main one.
---@param offset? integer
---@return gpu.Array
function Array:diagonal(offset) end

---A lazy array that repeats this one.
---@param shape gpu.Shape
---@return gpu.Array
function Array:broadcast_to(shape) end

---A matrix with this vector on a diagonal, or a copy of this matrix's diagonal.
---@param offset? integer
---@return gpu.Array
function Array:diag(offset) end

---Each matrix with zeros above a diagonal.
---@param offset? integer
---@return gpu.Array
function Array:tril(offset) end

---Each matrix with zeros below a diagonal.
---@param offset? integer
---@return gpu.Array
function Array:triu(offset) end

---A copy with the elements moved on in a circle. With no dimension, they move in row-major order.
---@param shift integer|integer[]
---@param dim? integer|integer[]|{dim: integer|integer[]}
---@return gpu.Array
function Array:roll(shift, dim) end

---@class gpu.PadOptions
---@field mode? "constant"|"edge"|"reflect"|"symmetric"|"wrap"
---@field value? gpu.Scalar for the mode "constant"

---@param widths integer|integer[]|integer[][] one for all sides, or {before, after} for each dimension
---@param options? gpu.PadOptions
---@return gpu.Array
function Array:pad(widths, options) end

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
---@field dim? integer Default: the last.
---@field descending? boolean

---A copy with each line of a dimension in order. Ties keep their order, and NaN comes last.
---@param options? integer|gpu.SortOptions
---@return gpu.Array
function Array:sort(options) end

---For each element of `a:sort(options)`, its position in its line of `a`, from 1, as int64.
---@param options? integer|gpu.SortOptions
---@return gpu.Array
function Array:argsort(options) end

---The `k` greatest of each line, from the greatest on. NaN counts as the greatest.
---@param k integer
---@param options? integer|{dim?: integer, largest?: boolean}
---@return gpu.Array values
---@return gpu.Array positions
function Array:topk(k, options) end

---The distinct values in order, and then whichever of the inverse and the counts are asked for.
---@param options? {return_inverse?: boolean, return_counts?: boolean}
---@return gpu.Array values
---@return gpu.Array ...
function Array:unique(options) end

---For each dimension, the indices of the elements that are neither false nor 0.
---@return gpu.Array ...
function Array:nonzero() end

---The positions at which these values would be inserted to keep this array in order.
---@param values gpu.Array|gpu.Table
---@param options? {side?: "left"|"right"}
---@return gpu.Array
---@overload fun(self: gpu.Array, value: gpu.Scalar, options?: {side?: "left"|"right"}): integer
function Array:searchsorted(values, options) end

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

---@alias gpu.SpreadAlong integer|{dim?: integer|integer[], keepdim?: boolean, correction?: number}

---@return number
---@overload fun(self: gpu.Array, along: gpu.SpreadAlong): gpu.Array|any
function Array:var() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.SpreadAlong): gpu.Array|any
function Array:std() end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:median() end

---@class gpu.QuantileOptions
---@field dim? integer|integer[]
---@field keepdim? boolean
---@field interpolation? "linear"|"lower"|"higher"|"nearest"|"midpoint"

---A list of quantiles gives the result a first dimension for them.
---@param q number|number[]|gpu.Array from 0 to 1
---@param along? integer|gpu.QuantileOptions
---@return gpu.Array|any
function Array:quantile(q, along) end

---@return number
---@overload fun(self: gpu.Array, along: gpu.Along): gpu.Array
function Array:logsumexp() end

---@param dim? integer|{dim?: integer} Default: the last.
---@return gpu.Array
function Array:softmax(dim) end

---@param dim? integer|{dim?: integer} Default: the last.
---@return gpu.Array
function Array:log_softmax(dim) end

---@class gpu.CloseOptions
---@field rtol? number Default: 1e-5.
---@field atol? number Default: 1e-8.
---@field equal_nan? boolean

---Whether `|self - other| <= atol + rtol * |other|`, for each element.
---@param other gpu.Operand
---@param options? gpu.CloseOptions
---@return gpu.Array
function Array:isclose(other, options) end

---@param other gpu.Operand
---@param options? gpu.CloseOptions
---@return boolean
function Array:allclose(other, options) end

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

---The rows at these indices. With a dimension, an element of its line for each index.
---@param indices gpu.Array|gpu.Table
---@param dim? integer|{dim?: integer}
---@return gpu.Array
function Array:gather(indices, dim) end

---Writes to, or combines with, what `a:gather` would read.
---@param indices gpu.Array|gpu.Table
---@param values gpu.Operand
---@param how? "add"|"min"|"max"|integer|{dim?: integer, reduce?: "add"|"min"|"max"}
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
