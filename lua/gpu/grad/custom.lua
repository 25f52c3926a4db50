-- gpu.with_gradient: a function whose rule the script supplies.
local blame = require("gpu.blame")
local core = require("gpu.core")
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local ipairs, select, type, unpack = ipairs, select, type, table.unpack or rawget(_G, "unpack")
local fail, is_array, primitives = blame.fail, core.is_array, core.tape

local constant = tape.constant

local custom = {}

---@param given any
---@param shape? integer[] of the argument, unless that is a number
---@param position integer
function custom.check_given(given, shape, position)
  if type(given) ~= "number" and not is_array(given) then
    local message = "the rule of gpu.with_gradient must give a gradient for all of argument %d, or 0 for none; got %s"
    fail(message, position, core.describe(given))
  end
  local wanted, found = blame.shape_text(shape or { 1 }), is_array(given) and blame.shape_text(given.shape)
  if found and found ~= wanted then
    fail("the rule of gpu.with_gradient gave shape %s for argument %d, which has %s", found, position, wanted)
  end
end

---@param result any
---@param second any
---@param is_tracked boolean the result
---@param is_changed boolean an argument
function custom.check_result(result, second, is_tracked, is_changed)
  if result == nil or second ~= nil then
    fail("the function of gpu.with_gradient must return one value; put several in a table")
  elseif is_tracked then
    fail("the function of gpu.with_gradient uses a tracked value that is not one of its arguments")
  elseif is_changed then
    fail(
      "the function of gpu.with_gradient must not change or free an argument that has floats; return a new array, "
        .. "and declare a hand-written kernel's inputs const"
    )
  end
end

---The function gets copies of what is tracked, and a write to one would not reach the script's array. A write to any
---other array of floats would leave values there that have no gradient. So all their memory is watched.
---@param fn function
---@param arguments any[]
---@param count integer
---@return any
local function run_on_copies(fn, arguments, count)
  local watched = {}
  local copies = trees.map(arguments, function(leaf)
    if not is_array(leaf) or not leaf.dtype:find("float") then
      return tape.plain(leaf)
    elseif leaf.count == 0 then
      return constant(leaf)
    end
    if tape.mark(leaf) then
      leaf = leaf:clone()
      core.hooks.note_made(leaf)
    end
    watched[#watched + 1] = primitives.keep(tape.whole(leaf))
    watched[#watched + 1] = leaf
    return leaf
  end)
  local result, second = record.within(fn, unpack(copies, 1, count))
  local is_changed = false
  for index = 1, #watched, 2 do
    is_changed = is_changed or not primitives.is_unchanged(watched[index])
  end
  custom.check_result(result, second, trees.find(result, tape.mark) ~= nil, is_changed)
  return result
end

---@param fn function
---@param rule function
---@return any
local function derive(fn, rule, ...)
  local arguments, count = { ... }, select("#", ...)
  local inputs = trees.map(arguments, constant)
  local places = trees.map(arguments, function(leaf)
    local place = tape.place(leaf)
    return place and function()
      return place
    end
  end)
  local output = trees.map(run_on_copies(fn, arguments, count), constant)
  local leaves, zeros = {}, {}
  local numbered = trees.map(output, function(leaf)
    leaves[#leaves + 1] = constant(leaf)
    zeros[#leaves] = is_array(leaf) and primitives.locate(leaf) or nil
    return leaf ~= nil and #leaves or nil
  end)
  local tracked = tape.derive_all(leaves, function(gradients)
    local g = trees.map(numbered, function(index)
      local like = zeros[index]
      return constant(gradients[index])
        or like and core.zeros(like.shape, { dtype = like.dtype, device = like.device })
        or 0.0
    end)
    local given = { blame.call(rule, g, output, unpack(inputs, 1, count)) }
    for position = 1, count do
      trees.pair(places[position], given[position], function(get_place, gradient)
        if get_place then
          custom.check_given(gradient, get_place().shape, position)
          tape.add(get_place(), constant(gradient))
        end
      end)
    end
  end)
  return trees.map(numbered, function(index)
    return tracked[index]
  end)
end

---@generic F: function
---@param fn F
---@param rule fun(g: any, result: any, ...): ...
---@return F
custom.with_gradient = blame.public("gpu.with_gradient(fn, rule)", function(fn, rule)
  for _, given in ipairs({ fn or false, rule or false }) do
    if type(given) ~= "function" then
      fail("gpu.with_gradient(fn, rule) needs two functions, got %s", core.describe(given or nil))
    end
  end
  local wrapper = record.wrap(fn, function(_, ...)
    if not trees.find({ ... }, tape.mark) then
      return record.within(fn, ...)
    end
    return derive(fn, rule, ...)
  end)
  record.given_rules[wrapper] = rule
  return wrapper
end)

return custom
