-- Makes the group that LUA_GPU_DEVICE asks for the current device.
local core = require("gpu.core")

---@param gpu table the module
---@param wanted string "all", "mpi", or names with commas between them
local function use_group(gpu, wanted)
  ---@type (gpu.Device|string)[]
  local list = {}
  if wanted == "all" then
    list = require("gpu.group.gpus")()
    -- With no device at all, the first call that needs one says why, as it always does.
    if not list[2] then
      return list[1] and core.use(list[1])
    end
  end
  for name in (wanted:find(",") and wanted .. "," or ""):gmatch("%s*(.-)%s*,") do
    list[#list + 1] = name ~= "" and name or error("a name in its list is empty", 0)
  end
  return core.use(gpu.group(wanted == "mpi" and wanted or list))
end

---@param gpu table
---@param wanted string
return function(gpu, wanted)
  local ok, message = pcall(use_group, gpu, wanted)
  if not ok then
    local cause = tostring(message):gsub("^[^\n]-%.lua:%d+: ", "", 1)
    error(("cannot make the group that LUA_GPU_DEVICE=%s asks for: %s"):format(wanted, cause), 0)
  end
end
