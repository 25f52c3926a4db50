---@meta _
-- Types of gpu.load and gpu.save, for the Lua language server. Nothing loads this file.

---@class gpu.Core
local core = {}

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
---@field names? string[]|fun(name: string): any The entries of a .npz or .safetensors file to load.

---@alias gpu.Format "npy"|"npz"|"safetensors"|"csv"|"tsv"|"txt"|"dat"|"mtx"|"png"|"jpg"|"jpeg"|"pgm"|"ppm"|"pnm"
---@alias gpu.Delimiter ","|";"|"\t"|"|"|":"|" "

---@class gpu.SaveOptions
---@field format? gpu.Format In place of the extension.
---@field header? string[] A name for each column of a table.
---@field delimiter? gpu.Delimiter
---@field decimal? "."|","
---@field colormap? "viridis"|"magma"|"inferno"|"plasma"|"coolwarm"|"gray" Saves a matrix as a picture.
---@field range? [number, number] The values at the two ends of the colour map, or of black and white.
---@field quality? integer Of a JPEG, from 1 to 100.
---@field compress? boolean Whether to deflate the entries of a .npz file.
---@field metadata? table<string, string> Of a .safetensors file.

---Reads a file in the format that its extension names.
---@param path string
---@param options? gpu.LoadOptions
---@return gpu.Array|any loaded Or a gpu.Sparse from a .mtx file, or arrays by name from a .npz or .safetensors file.
---@return string[]|table<string, string>|nil more The names in a table's header, or a .safetensors file's metadata.
function core.load(path, options) end

---Writes a file in the format that its extension names. A failure keeps the old file.
---@param path string
---@param array gpu.Array|gpu.Sparse|table<string, gpu.Array> The last is for a .npz or .safetensors file.
---@param options? gpu.SaveOptions
function core.save(path, array, options) end
