local add = require("spec.support.misuse.calls.add")
local gpu = require("gpu")

local func = add.func

func("load from safetensors", function(new)
  local path = new.table_file .. ".safetensors"
  gpu.save(path, { x = new.vector })
  return path, { names = { "x" }, dtype = "float32" }
end)
func("save to npz", function(new)
  return new.table_file .. ".npz", { x = new.vector }, { compress = true }
end)
func("save to safetensors", function(new)
  return new.table_file .. ".safetensors", { x = new.vector }, { metadata = { format = "pt" } }
end)
