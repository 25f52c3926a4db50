-- Calls that take each line of some dimensions by itself. Unless the first is among those, each member takes its rows.
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local parts = require("gpu.group.algorithms.parts")
local rules = require("gpu.group.rules")

local rawget, select, type = rawget, select, type
local define, methods = rules.define, core.array_methods

local lines = {}

---Whether a call names dimensions, and the first is not among them.
---@param array gpu.Array
---@param along any a dimension, or options
---@param default? integer
---@param key? string of the option. Default: "dim"
---@return boolean
function lines.spare_first(array, along, default, key)
  if type(along) == "table" then
    along = rawget(along, key or "dim")
  end
  local dims = parts.try(dimensions.check_several, along or default, #array.shape)
  return dims ~= nil and dims[1] > 1
end

---@param names string
---@param place integer of the options, among the arguments after the array
---@param default? integer
local function define_lines(names, place, default)
  parts.define(methods, names, function(call, members, array, ...)
    if lines.spare_first(array, (select(place, ...)), default) then
      return parts.by_rows(call, members, { array }, array, ...)
    end
  end)
end

define_lines("sort argsort", 1, -1)
define_lines("topk", 2, -1)
define_lines("median", 1)

-- A list of quantiles would come ahead of the rows.
parts.define(methods, "quantile", function(call, members, array, q, along, ...)
  if type(q) == "number" and lines.spare_first(array, along) then
    return parts.by_rows(call, members, { array }, array, q, along, ...)
  end
end)

parts.define(methods, "softmax log_softmax", function(call, members, array, along, ...)
  if lines.spare_first(array, along, -1) then
    return parts.by_rows(call, members, { array }, array, along, ...)
  end
  return rules.enter(call, members, array, along, ...)
end)

parts.define(core, "fft ifft irfft", function(call, members, re, im, options, ...)
  local has_rows = im == nil or parts.is_own(members, im) and #im == #re
  if has_rows and lines.spare_first(re, options, nil, "dims") then
    return parts.by_rows(call, members, { re, im }, re, im, options, ...)
  end
end)

parts.define(core, "rfft", function(call, members, array, options, ...)
  if lines.spare_first(array, options, nil, "dims") then
    return parts.by_rows(call, members, { array }, array, options, ...)
  end
end)

parts.define(methods, "searchsorted", function(call, members, sorted, values, ...)
  local has_rows = #sorted.shape > 1
  if parts.is_own(members, values) and not rawequal(sorted, values) and (not has_rows or #sorted == #values) then
    return parts.by_rows(call, members, { values, has_rows and sorted or nil }, sorted, values, ...)
  end
end)

define(methods, "roll pad diag tril triu", rules.enter)

return lines
