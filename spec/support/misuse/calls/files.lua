local add = require("spec.support.misuse.calls.add")
local gpu = require("gpu")

local func = add.func

for _, format in ipairs({ "npz", "safetensors" }) do
  func("load from " .. format, function(new)
    local path = new.table_file .. "." .. format
    gpu.save(path, { x = new.vector })
    return path, { names = { "x" }, dtype = "float32" }
  end)
end
func("save to npz", function(new)
  return new.table_file .. ".npz", { x = new.vector }, { compress = true }
end)
func("save to safetensors", function(new)
  return new.table_file .. ".safetensors", { x = new.vector }, { metadata = { format = "pt" } }
end)
