-- The rules of a:cumsum, and of a:reduce and a:scan with a function that adds a term to the total.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local record = require("gpu.grad.record")
local reductions = require("gpu.algorithms.reductions")
local tape = require("gpu.grad.tape")

local ipairs, type = ipairs, type
local methods, set_mode = core.array_methods, core.tape.set_mode

record.define(methods, "cumsum", function(call, array, along, ...)
  local result = call(array, along, ...)
  local place = common.place(array)
  if not place then
    return result
  end
  along = type(along) == "table" and along or { dim = along }
  local how = { dim = dimensions.check(along.dim or 1, #result.shape), exclusive = along.exclusive }
  local backwards = dimensions.range_along(how.dim, -1, 1, -1)
  return tape.derive(result, function(g)
    tape.add(place, common.shaped(call(g[backwards], how)[backwards], place.shape))
  end)
end)

---@param fn function
---@param zero number
---@return function
local function term_of(fn, zero)
  return function(element)
    return fn(zero, element)
  end
end

---The terms are a map like any other, so their gradient also reaches what the function captures.
---@param fold gpu.Reduction
---@param array gpu.Array
---@param init number|gpu.Tracked
---@return any
local function add_terms(fold, array, init)
  local dtype = fold.is_value and fold.dtype or fold.found.dtype
  local term = term_of(fold.fn, floats[fold.found.dtype] and 0.0 or 0)
  array = fold.found.counts_booleans and core.convert(array, "int64") or array
  return record.within(function()
    local terms = core.map(term, array, { lazy = true, dtype = dtype })
    if fold.name == "scan" then
      return terms:cumsum({ dim = fold.dim, exclusive = fold.exclusive }) + init
    end
    return terms:sum({ dim = fold.dims, keepdim = fold.keepdim }) + init
  end)
end

for _, name in ipairs({ "reduce", "scan" }) do
  record.sees_all[methods[name]] = true
  record.define(methods, name, function(call, array, fn, init, ...)
    -- Only in this mode may the function capture tracked numbers. LuaJIT would take a whole start for an integer.
    set_mode("launching")
    local fold = reductions.begin_fold(name, array, fn, tape.mark(init) and 0.5 or tape.plain(init), ...)
    set_mode("off")
    if fold.operation == "add" then
      return add_terms(fold, array, init)
    elseif tape.mark(array) or tape.mark(init) then
      record.refuse(call, " with a function that does not add a term to the total")
    end
    set_mode("guarding")
    return call(array, fn, tape.plain(init), ...)
  end)
end
