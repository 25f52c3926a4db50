-- What the script calls an array, for a profile or a message. Ranks may find different names, so none decides anything.
local attached = require("gpu.core").groups.attached

local getinfo, getlocal, getupvalue = debug and debug.getinfo, debug and debug.getlocal, debug and debug.getupvalue
local next, type = next, type

local LIBRARY = getinfo and getinfo(1, "S").source:match("^(.*)group[/\\]names%.lua$")
local DEEPEST, MOST_VARIABLES = 100, 255

---@param name any
---@param value any
---@param storage gpu.Storage
---@return boolean
local function is_name_of(name, value, storage)
  return type(name) == "string" and not name:find("^%(") and attached(value) == storage
end

---@param storage gpu.Storage
---@return string? name of a variable that the script's innermost function can see
local function find_variable(storage)
  for level = 1, LIBRARY and DEEPEST or 0 do
    local frame = getinfo(level, "Sf")
    if not frame then
      break
    elseif frame.what ~= "C" and frame.source:sub(1, #LIBRARY) ~= LIBRARY then
      for index = 1, MOST_VARIABLES do
        local name, value = getlocal(level, index)
        if not is_name_of(name, value, storage) then
          name, value = getupvalue(frame.func, index)
        end
        if is_name_of(name, value, storage) then
          return name
        end
      end
      break
    end
  end
  for name, value in next, _G do
    if is_name_of(name, value, storage) then
      return name
    end
  end
  return nil
end

---An array of which some member gets far more than its own part.
---@class gpu.Gather
---@field storage gpu.Storage
---@field name? string if it is known already

---@param gather gpu.Gather
---@return string
return function(gather)
  local storage = gather.storage
  gather.name = gather.name or find_variable(storage) or ("%d x %s"):format(storage.count, storage.dtype)
  return gather.name
end
