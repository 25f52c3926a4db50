-- The tape of gpu.grad: the steps of the way back, and the gradients that they hand to each other.
--
-- An array's gradient belongs to its memory, so views need no rule, and a write to any of them is a step like any
-- other. A rule finds the *place* of each tracked argument, keeps what it will need, and says how to go back:
--
--     local x_place, kept = tape.place(x), tape.keep(x)
--     return tape.derive(square(x), function(g)
--       tape.add(x_place, 2 * g * kept)
--     end)
--
-- A gradient stays lazy for as long as it is used whole, so the steps of an expression fuse on the way back too.
local core = require("gpu.core")
local is_same_shape = require("gpu.algorithms.plan").is_same_shape

local concat, ipairs, next, setmetatable, type = table.concat, ipairs, next, setmetatable, type
local primitives, is_array = core.tape, core.is_array
local locate, mark_of, new_mark, view = primitives.locate, primitives.mark_of, primitives.new_mark, primitives.view

---A number that depends on the arguments of gpu.grad.
---@class gpu.Tracked
---@operator add(number|gpu.Tracked): gpu.Tracked
---@operator sub(number|gpu.Tracked): gpu.Tracked
---@operator mul(number|gpu.Tracked): gpu.Tracked
---@operator div(number|gpu.Tracked): gpu.Tracked
---@operator pow(number|gpu.Tracked): gpu.Tracked
---@operator unm: gpu.Tracked

---The gradients of some numbers, which kernels add up on the device.
---@class gpu.Pool
---@field marks integer[]
---@field key string
---@field sums? gpu.Array

local tape = {
  is_open = false,
  saves_nothing = false,
  ---By mark. Each is lazy or owns its memory, and no two are one object.
  ---@type table<integer, gpu.Array>
  arrays = {},
  ---@type fun(): gpu.Tracked
  new_object = nil,
}

local values, marks = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" })
primitives.set_numbers(values, marks)

local steps, numbers, pools, pools_by_mark, first_mark = {}, {}, {}, {}, 0
local last_label = -1
---The arrays that are or have been a gradient on the tape, and so must not become another's.
local held = setmetatable({}, { __mode = "k" })

---@param is_open boolean
function tape.reset(is_open)
  local last_mark = math.max(primitives.swap_last_mark(), 1 - last_label)
  primitives.forget_marks(last_mark)
  primitives.set_checkpoint(false, false)
  steps, numbers, pools, pools_by_mark, first_mark = {}, {}, {}, {}, last_mark
  tape.is_open, tape.saves_nothing, tape.arrays = is_open, false, {}
end

---@param step fun()
function tape.push(step)
  if not tape.saves_nothing then
    steps[#steps + 1] = step
  end
end

---A checkpoint's step pushes others, which are then the next.
function tape.go_back()
  while steps[1] do
    local step = steps[#steps]
    steps[#steps] = nil
    step()
  end
end

-- Values

---@param value any
---@return integer? mark if it is tracked
function tape.mark(value)
  local mark = marks[value] or mark_of(value)
  return mark and mark > first_mark and mark or nil
end

---Takes a tracked number to a plain one, and leaves any other value.
---@param value any
---@return any
function tape.plain(value)
  return values[value] or value
end

---@param value any
---@return boolean
function tape.is_number_object(value)
  return values[value] ~= nil
end

---@param value any
---@return gpu.Place|{mark: integer}|nil place if it is tracked; a number's has only the mark
function tape.place(value)
  local mark = tape.mark(value)
  return mark and (values[value] and { mark = mark } or locate(value))
end

---An odd, negative mark, for an array that is not tracked.
---@return integer
function tape.new_label()
  last_label = math.min(last_label, -first_mark - 1) - 2
  return last_label
end

---A lazy copy, which is not tracked, and which later writes leave alone.
---@param array gpu.Array
---@return gpu.Array
function tape.copy(array)
  return array:broadcast_to(array.shape)
end

---@param array gpu.Array
---@return gpu.Array view of all its memory, which `keep` never copies
function tape.whole(array)
  return view(array, { offset = 0, shape = { locate(array:eval()).room }, strides = { 1 } })
end

---@param value any
---@return any untracked
function tape.constant(value)
  return is_array(value) and tape.copy(value) or tape.plain(value)
end

---What a value is now, for use on the way back. An array is not copied unless it is overwritten, and must only be read.
---@param value any
---@return any
function tape.keep(value)
  if not is_array(value) then
    return tape.plain(value)
  end
  return tape.saves_nothing and value or primitives.keep(value) or tape.copy(value)
end

---@param value number
---@return gpu.Tracked
---@return integer mark
function tape.new_number(value)
  local number, mark = tape.new_object(), new_mark()
  values[number], marks[number] = value * 1.0, mark
  return number, mark
end

---Tracks the array's memory from now on. Its gradient is dropped after the step that is pushed next.
---@param array gpu.Array
---@return gpu.Place
function tape.track(array)
  if not tape.mark(array) then
    local mark = new_mark()
    primitives.set_mark(array, mark)
    tape.push(function()
      tape.arrays[mark] = nil
    end)
  end
  return locate(array)
end

-- The gradients of numbers

---@param list integer[] marks, where 0 stands for a number that is not tracked
---@param dtype gpu.FloatType
---@param device gpu.Device
---@return gpu.Array sums in which a kernel adds to their gradients
function tape.pool(list, dtype, device)
  local key = device.id .. dtype .. concat(list, " ")
  if not pools[key] then
    local pool = { marks = list, key = key, sums = core.zeros(#list, { dtype = dtype, device = device }) }
    pools[key] = pool
    for _, mark in ipairs(list) do
      local own = pools_by_mark[mark] or {}
      own[#own + 1], pools_by_mark[mark] = pool, own
    end
  end
  return pools[key].sums
end

---The way back reaches a number after all its uses, so no kernel will add to its pools again.
---@param mark integer
---@return number?
local function take_number(mark)
  for _, pool in ipairs(pools_by_mark[mark] or {}) do
    for index, sum in ipairs(pool.sums and pool.sums:totable() or {}) do
      numbers[pool.marks[index]] = (numbers[pool.marks[index]] or 0.0) + sum
    end
    pools[pool.key], pool.sums = nil, nil
  end
  local sum = numbers[mark]
  numbers[mark], pools_by_mark[mark] = nil, nil
  return sum
end

-- The gradients of arrays

---Undoes broadcasting. The result has the place's dtype, and broadcasts to its shape.
---@param g gpu.Array
---@param place gpu.Place
---@return gpu.Array
local function summed_for(g, place)
  local shape, wanted, dims = g.shape, place.shape, {}
  local extra = #shape - #wanted
  for dimension, size in ipairs(shape) do
    dims[#dims + 1] = size ~= 1 and (wanted[dimension - extra] or 1) == 1 and dimension or nil
  end
  g = dims[1] and g:sum({ dim = dims, keepdim = true }) or g
  if extra > 0 then
    local kept = {}
    for dimension = 1, #wanted do
      kept[dimension] = wanted[dimension] == 1 and 1 or shape[dimension + extra]
    end
    g = g:reshape(kept)
  end
  return core.convert(g, place.dtype)
end

local function plus(a, b)
  return a + b
end

---Adds to the gradient of a tracked value, if there is a place.
---@param place gpu.Place|{mark: integer}|nil
---@param g any a number, or an array in the value's shape or one that it was broadcast to. The tape may take it over.
function tape.add(place, g)
  if not place then
    return
  elseif not place.shape then
    numbers[place.mark] = (numbers[place.mark] or 0.0) + (type(g) == "number" and g or g:sum())
    return
  end
  ---@cast place gpu.Place
  local total = tape.arrays[place.mark]
  g = type(g) == "number" and g or summed_for(g, place)
  if not total and place.is_whole then
    g = type(g) == "number" and core.full(1, g, { dtype = place.dtype, device = place.device }) or g
    local may_take = not held[g] and primitives.owns_memory(g) and is_same_shape(g.shape, place.shape)
    total = may_take and g or g:broadcast_to(place.shape)
  elseif place.is_whole and is_same_shape(total.shape, place.shape) then
    total = core.convert(total + g, place.dtype)
  else
    total = total or core.zeros(place.room, { dtype = place.dtype, device = place.device })
    local part = view(total, place)
    core.map(plus, part, g, { out = part, float = place.dtype, name = "gradient" })
    part:free()
  end
  tape.arrays[place.mark], held[total] = total, true
end

---Gives the gradient of what was written to a place, and leaves zeros there for what it replaced.
---@param place gpu.Place|{mark: integer}
---@return any g nil if nothing depends on it
function tape.take(place)
  if not place.shape then
    return take_number(place.mark)
  end
  ---@cast place gpu.Place
  local total = tape.arrays[place.mark]
  if not total then
    return nil
  elseif place.is_whole then
    tape.arrays[place.mark], held[total] = nil, true
    return is_same_shape(total.shape, place.shape) and total or view(total, place)
  end
  local part = view(total, place)
  local g = part:clone()
  part:fill(0):free()
  return g
end

---@param result any
---@return any result
---@return gpu.Place|{mark: integer}|nil place unless it can have no gradient
local function track_result(result)
  if type(result) == "number" then
    local number, mark = tape.new_number(result)
    return number, { mark = mark }
  end
  return result, is_array(result) and result.dtype:find("float") and tape.track(result) or nil
end

---Tracks a new number or array. `backward` gets its gradient, unless it has none, and must not write to that.
---@generic T
---@param result T
---@param backward fun(g: any)
---@return T
function tape.derive(result, backward)
  local tracked, place = track_result(result)
  if place then
    tape.push(function()
      local g = tape.take(place)
      if g then
        backward(g)
      end
    end)
  end
  return tracked
end

---The same for a list of results. The list of their gradients has holes for those that have none.
---@param results any[] whose numbers it replaces
---@param backward fun(gradients: any[])
---@return any[] results
function tape.derive_all(results, backward)
  local places = {}
  for index, result in next, results do
    results[index], places[index] = track_result(result)
  end
  tape.push(function()
    local gradients = {}
    for index, place in next, places do
      gradients[index] = tape.take(place)
    end
    if next(gradients) then
      backward(gradients)
    end
  end)
  return results
end

return tape
