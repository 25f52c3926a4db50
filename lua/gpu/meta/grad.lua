---@meta _
-- Types of the C functions under gpu.grad, for the Lua language server. Nothing loads this file.

---Where an array's elements lie in its memory. The gradient of that memory has them in the same places.
---@class gpu.Place
---@field mark integer
---@field room integer the elements of the memory
---@field offset integer
---@field shape integer[]
---@field strides integer[]
---@field is_whole boolean it is all of the memory, in order
---@field dtype gpu.FloatType of the gradient
---@field device gpu.Device

---@alias gpu.TapeMode "off"|"recording"|"entering"|"guarding"|"launching"

---src/bind/core/tape.h explains the modes and the marks.
---@class gpu.TapePrimitives
local primitives = {}

---@param mode gpu.TapeMode
---@return gpu.TapeMode old
function primitives.set_mode(mode) end

---Gives the tables in which kernels look up a tracked number.
---@param values table<any, number>
---@param marks table<any, integer>
function primitives.set_numbers(values, marks) end

---@param last integer Marks up to this one no longer count.
function primitives.forget_marks(last) end

---@return integer
function primitives.new_mark() end

---@param last? integer after which new marks go on
---@return integer old
function primitives.swap_last_mark(last) end

---@param is_checkpoint boolean
---@param saves_nothing boolean
function primitives.set_checkpoint(is_checkpoint, saves_nothing) end

---@param ... number|string|boolean
function primitives.add_to_digest(...) end

---@param digest number
---@return number old
function primitives.swap_digest(digest) end

---The source of kernels' random numbers is a function, or after gpu.seed a string that holds its state.
---@param source? string|function
---@return string|function old
function primitives.swap_random(source) end

---A pcall under which the module's errors still blame the script's line.
---@param fn function
---@return boolean ok
---@return any ...
function primitives.protect(fn, ...) end

---@param metatable table
---@return userdata
function primitives.new_object(metatable) end

---@param value any
---@return integer? mark of an array or a raw buffer
function primitives.mark_of(value) end

---@param array gpu.Array
---@param mark integer
function primitives.set_mark(array, mark) end

---@param array gpu.Array
---@return gpu.Place
function primitives.locate(array) end

---A view of the array's memory.
---@param array gpu.Array
---@param layout {offset: integer, shape: integer[], strides: integer[]}
---@return gpu.Array
function primitives.view(array, layout) end

---Whether it is lazy, or else is no view and fills its memory.
---@param array gpu.Array
---@return boolean
function primitives.owns_memory(array) end

---The present elements of an array that is not lazy, which later writes leave alone. It must not be written.
---@param array gpu.Array
---@return gpu.Array?
function primitives.keep(array) end

---Whether the memory that `keep` was given has been neither written nor freed.
---@param kept gpu.Array
---@return boolean
function primitives.is_unchanged(kept) end

---Runs the collector, if device memory has grown enough for that to be worth while.
function primitives.collect() end

---Launches the adjoint of a recorded launch.
---@param recording userdata
---@param gradients table<integer, gpu.Array> by mark, which it reads and changes
---@param sums gpu.Array[] for the gradients of its numbers
function primitives.go_back(recording, gradients, sums) end

---@param value any
---@return boolean
function primitives.is_freed(value) end
