-- Accumulations into cells that other members own. Each member works on a copy of those, which the owner then takes in.
-- A sum's copy starts from nothing, and that of a minimum or maximum from the cell's value. So does that of
-- `stores`, where several members store into one row, each into cells of its own.
local core = require("gpu.core")

local accumulations = {}

accumulations.KINDS = { adds = true, lowers = true, raises = true }

local function add(own, other)
  return own + other
end

-- Under some spellings a NaN replaces any value, and gives way to whatever follows. Either way, a copy that is NaN
-- where the cell was not, or the reverse, has been changed, and some order of the updates would end with its value.
local function lower(own, other, was_nan)
  if (own ~= own) ~= (other ~= other) then
    return (other ~= other) ~= was_nan and other or own
  end
  return other < own and other or own
end

local function raise(own, other, was_nan)
  if (own ~= own) ~= (other ~= other) then
    return (other ~= other) ~= was_nan and other or own
  end
  return other > own and other or own
end

---Readies a member's copy of some cells, ahead of its launch.
---@param kind string
---@param copy gpu.Array
function accumulations.begin_copy(kind, copy)
  if kind == "adds" then
    copy:fill(copy.dtype:find("float") and -0.0 or 0)
  end
end

---What the owner of some cells must remember of them from before its launch.
---@param kind string
---@param own gpu.Array
---@return gpu.Array|false
function accumulations.remember(kind, own)
  if kind == "stores" then
    return own:clone()
  end
  return kind ~= "adds" and own.dtype:find("float") ~= nil and own:isnan():eval()
end

---A store of the value that a cell had is lost, which makes no difference. The reciprocals tell 0 from -0.
---@param new gpu.Array
---@param old gpu.Array
---@return gpu.Array
local function has_changed(new, old)
  if not new.dtype:find("float") then
    return new:ne(old)
  end
  local are_nan = new:isnan():logical_and(old:isnan())
  return new:ne(old):logical_or((1 / new):ne(1 / old)):logical_and(are_nan:logical_not())
end

---@param kind string
---@param own gpu.Array
---@param copy gpu.Array
---@param remembered gpu.Array|false
function accumulations.take_in(kind, own, copy, remembered)
  local options = { out = own, name = "accumulate" }
  if kind == "adds" then
    core.map(add, own, copy, options)
  elseif kind == "stores" then
    -- A lazy result that read `own` would have all of its part copied for the write.
    local before = own:clone()
    own:assign(core.where(has_changed(copy, remembered --[[@as gpu.Array]]), copy, before))
    before:free()
  else
    core.map(kind == "lowers" and lower or raise, own, copy, remembered, options)
  end
end

return accumulations
