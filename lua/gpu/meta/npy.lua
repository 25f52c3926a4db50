---@meta _
-- Types of the C functions that load and save a .npy file in parts, for the Lua language server. Nothing loads this
-- file. Their options and errors are those of gpu.load and gpu.save.

---@class gpu.NpyParts
local npy = {}

---Reads only the header, and gives what gpu.load would make. For a file of another format it gives nil.
---@param path string
---@param options? gpu.LoadOptions
---@return integer[]? shape
---@return gpu.DType dtype
function npy.describe(path, options) end

---Reads and holds only those rows, on `options.device` or else the current one. `last` is `first - 1` for none.
---@param path string
---@param options gpu.LoadOptions?
---@param first integer
---@param last integer
---@return gpu.Array
function npy.load_rows(path, options, first, last) end

---Makes a draft beside the file, whose rows are all zero, and gives its path. For another format it gives nil.
---@param path string
---@param options gpu.SaveOptions?
---@param shape integer[] of the whole
---@param dtype gpu.DType
---@return string? draft
function npy.begin(path, options, shape, dtype) end

---Writes rows into the draft, and waits for the disk. Several processes may do so at once.
---@param path string for messages
---@param draft string
---@param first integer
---@param rows gpu.Array
function npy.write_rows(path, draft, first, rows) end

---Puts the draft in the file's place, once every process has written its rows. If that fails, it removes the draft.
---@param path string
---@param draft string
function npy.commit(path, draft) end

---@param draft string
function npy.discard(draft) end
