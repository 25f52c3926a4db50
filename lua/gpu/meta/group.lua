---@meta _
-- Types of the C functions under groups, for the Lua language server. Nothing loads this file.

---One step of a footprint. Its list has the places of its operands; src/compiler/parts/parts.h has the operations.
---@class gpu.FootprintNode
---@field op string
---@field type "void"|"bool"|"i32"|"i64"|"f32"|"f64"
---@field value number a constant, an index's dimension, the capture of a table that is read, or whether it is exact
---@field [integer] integer

---@class gpu.Footprint
---@field [integer] gpu.FootprintNode
---@field rows {capture: integer, row: integer, path: integer, writes: boolean}[] one for each access
---@field serial integer which no other footprint has

---An array that a function captures, or that a cooperative kernel is given.
---@class gpu.SurveyedArray
---@field array gpu.Array
---@field name string
---@field path string bytes that stand for the way to it
---@field capture integer
---@field operand integer which that way starts from; 0 for the function
---@field reads boolean
---@field stores boolean
---@field adds boolean atomically, as do the next three
---@field lowers boolean
---@field raises boolean
---@field swaps boolean or uses what an atomic gives
---@field is_checked boolean for races, as the kernel runs
---@field may_collide boolean several elements may store to one cell

---What a launch on a group would do.
---@class gpu.Survey
---@field device gpu.Device
---@field shape integer[]
---@field operand_count integer
---@field footprint gpu.Footprint
---@field inputs number[] in order: a parameter's value, or the least and the greatest number of a table
---@field arrays gpu.SurveyedArray[]
---@field results gpu.Array[] the outs, or else new arrays with no parts
---@field stream string of its random numbers
---@field digest string of the captured numbers and strings
---@field prints boolean
---@field may_race boolean an option has turned the check off

---src/bind/core/group.h explains the modes and the orders.
---@class gpu.GroupPrimitives
local primitives = {}

---A device with no memory, which can do what `like` can.
---@param like gpu.Device
---@param name string
---@param rank integer
---@param size integer
---@param memory integer
---@return gpu.Device
function primitives.new(like, name, rank, size, memory) end

---@param mode "off"|"on"|"passing"
---@return "off"|"on"|"passing" old
function primitives.set_mode(mode) end

---Says what the next launch is for. A survey gives a gpu.Survey ahead of the results, or nothing for another device.
---@param order "none"|"survey"|"part"
---@param stream? string for a part
function primitives.set_order(order, stream) end

---Sets the row of the whole at which launches start, for their indices and their errors.
---@param row integer from 0
---@return integer row that it was
function primitives.set_origin(row) end

---A launch adds `false` for each array of a group that its function captures, and that has none.
---@param stand_ins? table<gpu.Array|integer, gpu.Array|false> for captured arrays, and in order for a part's new arrays
function primitives.set_stand_ins(stand_ins) end

---Neither looks for a device.
---@param device? gpu.Device
---@return gpu.Device? old
function primitives.swap_current(device) end

---Makes kernels that capture the view take it for some rows of a larger array.
---@param view gpu.Array
---@param first integer from 0
---@param whole integer the rows of that
---@param is_cyclic boolean
---@return gpu.Array view
function primitives.set_window(view, first, whole, is_cyclic) end

---@param array gpu.Array
---@param storage gpu.Storage
---@return gpu.Array array
function primitives.attach(array, storage) end

---@param value any
---@return gpu.Storage storage or nil, unless the value is a live array of a group
function primitives.attached(value) end

---Eight bytes that are the same in every process. Of anything but a number, a string or a table, only the type counts.
---@param ... any
---@return string
function primitives.digest(...) end

---@param value nil|boolean|number|string
---@return string
function primitives.encode(value) end

---@param text string
---@return any
function primitives.decode(text) end

---The script's file and line, as an error would start.
---@return string
function primitives.where() end
