---@meta
-- What each Lua file of this folder gets as its argument. Its functions are translated like a user's, but unchecked,
-- and with Lua 5.4's integers on both hosts. On LuaJIT a whole literal or captured number is still an integer.

---@class kernels.Builtins
---@field library kernels.Library
---@field gpu gpu
---@field math mathlib
---@field _G {error: fun(message: string), assert: fun(condition: any, message: string)}
---@field require fun(name: string): any another file of this folder

---@alias kernels.Element any a number or a boolean

---@class kernels.Library
local library = {}

---An element of each array that the job reads. Positions count from 0, and must be inside.
---@param outer integer
---@param along integer
---@param inner integer
---@return kernels.Element ...
function library.element(outer, along, inner) end

---@param axis 1|2|3
---@return integer size of that axis of `element`
function library.extent(axis) end

---Calls a user's function, by the host's rules and with checks.
---@param dtype gpu.DType? what the result has to fit
---@param fn function
---@param ... kernels.Element
---@return kernels.Element
function library.invoke(dtype, fn, ...) end

---NaN if either is. Of booleans, `and`.
---@param a kernels.Element
---@param b kernels.Element
---@return kernels.Element
function library.minimum(a, b) end

---@param a kernels.Element
---@param b kernels.Element
---@return kernels.Element
function library.maximum(a, b) end

---`condition and a or b`, with no branch.
---@param condition boolean
---@param a kernels.Element
---@param b kernels.Element
---@return kernels.Element
function library.choose(condition, a, b) end

---@param dtype gpu.DType
---@return kernels.Element
function library.lowest(dtype) end

---@param dtype gpu.DType
---@return kernels.Element
function library.highest(dtype) end

---Promises that an integer lies in a range, which lets the compiler narrow it.
---@param value integer
---@param low integer
---@param high integer
---@return integer value
function library.between(value, low, high) end

---Toward zero, in 32 bits. 0 for whatever does not fit.
---@param value number
---@return integer
function library.truncate(value) end

---Fails unless a user's index is one of 1 to `size`, even in an unchecked kernel.
---@param index number
---@param size integer
---@return integer index
function library.position(index, size) end

---`a // b`, which LuaJIT cannot spell.
---@param a integer
---@param b integer
---@return integer
function library.quotient(a, b) end

---`a & b`.
---@param a integer
---@param b integer
---@return integer
function library.band(a, b) end

---`a | b`.
---@param a integer
---@param b integer
---@return integer
function library.bor(a, b) end

---`a ~ b`.
---@param a integer
---@param b integer
---@return integer
function library.bxor(a, b) end

---Leaves with the kernel what a fold by `job.fn` from `job.init` is like.
---@param job {fn: function, init: kernels.Element}
---@param elements gpu.DType
---@param associative? string set if the user vouches for that
function library.classify(job, elements, associative) end

---Inside `invoke`: checks that a value fits the dtype, and blames the user's function if it does not.
---@param dtype gpu.DType
---@param fn function
---@param value kernels.Element
---@return kernels.Element
function library.as_result(dtype, fn, value) end

---Gives a profile something to say of the kernel.
---@param text string
function library.note(text) end
