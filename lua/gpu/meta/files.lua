---@meta _
-- The options of files with several arrays, for the Lua language server. Nothing loads this file.

---@class gpu.LoadOptions
---@field names? string[]|fun(name: string): any The entries of a .npz or .safetensors file to load.

---@class gpu.SaveOptions
---@field compress? boolean Whether to deflate the entries of a .npz file.
---@field metadata? table<string, string> Of a .safetensors file.
