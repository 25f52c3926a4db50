-- gpu.grad and its kin. tape.lua has the way back, record.lua finds the rule of each call, and rules/ has those rules.
local blame = require("gpu.blame")
local core = require("gpu.core")
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, select, type, unpack = error, select, type, table.unpack or rawget(_G, "unpack")
local fail, is_array, primitives = blame.fail, core.is_array, core.tape

---@param value any
---@return number
local function seed(value)
  if is_array(value) and value.count == 1 then
    value = record.within(value.sum, value)
  end
  if type(tape.plain(value)) ~= "number" then
    local found = is_array(value) and "an array of shape " .. blame.shape_text(value.shape) or core.describe(value)
    fail("the function of gpu.grad must return one number, such as a:sum(); got %s", found)
  end
  tape.add(tape.place(value), 1.0)
  return tape.plain(value)
end

---@param place gpu.Place|{mark: integer}
---@return gpu.Array|number
local function gradient_at(place)
  local g = tape.take(place)
  if not place.shape then
    return g or 0.0
  elseif not g then
    return core.zeros(place.shape, { dtype = place.dtype, device = place.device })
  end
  return primitives.owns_memory(g) and g:eval() or g:clone()
end

---The function gets copies, so that it may overwrite them, and so that two arguments never share a gradient.
---@param fn function
---@param arguments {n: integer}
---@return number value
---@return table gradients
local function differentiate(fn, arguments)
  local places = {}
  local copies = trees.map({ unpack(arguments, 1, arguments.n) }, function(leaf)
    if type(tape.plain(leaf)) == "number" then
      leaf = tape.new_number(tape.plain(leaf))
    elseif is_array(leaf) and leaf.dtype:find("float") then
      leaf = tape.copy(leaf)
      primitives.set_mark(leaf, primitives.new_mark())
    end
    if leaf ~= nil then
      places[leaf] = tape.place(leaf)
    end
    return leaf
  end)
  -- The function may change its tables.
  local outline = trees.map(copies, function(leaf)
    local place = places[leaf]
    return place and function()
      return place
    end
  end)
  places = {}
  local value = seed((record.within(fn, unpack(copies, 1, arguments.n))))
  -- A kernel that has failed must not be followed back.
  core.sync()
  tape.go_back()
  local gradients = trees.map(outline, function(get_place)
    return gradient_at(get_place())
  end)
  core.sync()
  return value, gradients
end

---@param fn function
local function grad(fn, ...)
  if tape.is_open then
    fail("gpu.grad has no rule for gpu.grad, so it gives no second derivatives")
  end
  local arguments = { n = select("#", ...), ... }
  tape.reset(true)
  local ok, value, gradients = primitives.protect(differentiate, fn, arguments)
  tape.reset(false)
  if not ok then
    error(value, 0)
  end
  return value, unpack(gradients, 1, arguments.n)
end

local gradients =
  { with_gradient = require("gpu.grad.custom").with_gradient, checkpoint = require("gpu.grad.checkpoint") }

---Gives a function that returns the value of `fn`, and then its gradient by each argument.
---@param fn function
---@return fun(...): number, ...
gradients.grad = blame.public("gpu.grad(fn)", function(fn)
  if type(fn) ~= "function" then
    fail("gpu.grad needs a function, got %s", core.describe(fn))
  end
  local differentiated = core.public(function(...)
    return grad(fn, ...)
  end)
  record.rules[differentiated], record.differentiated[differentiated] = record.pass, fn
  return differentiated
end)

---The value, through which no gradient flows.
---@generic T
---@param value T
---@return T
gradients.constant = blame.public("gpu.constant(x)", function(value)
  return trees.map(value, tape.constant)
end)

record.define(gradients, "grad constant with_gradient checkpoint", record.pass)

---@param gpu table the module, whose functions the rules are for
return function(gpu)
  record.learn_names(core.array_metatable, "the array operation ")
  record.learn_names(core.sparse_methods, "a sparse matrix's ")
  record.learn_names(core.array_methods, "a:")
  record.learn_names(gpu, "gpu.")
  require("gpu.grad.rules")
  return gradients
end
