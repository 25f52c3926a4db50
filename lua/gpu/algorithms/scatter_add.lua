-- The launches of a:scatter with "add" on a GPU. kernels/lua/scatter_add.lua says how they give the same on each run.
local core = require("gpu.core")
local floats = require("gpu.floats")
local plan = require("gpu.algorithms.plan")

local ceil, floor, ipairs, max = math.ceil, math.floor, ipairs, math.max

local DIGITS = { float32 = 24, float64 = 53 }
local SPARE_DIGITS = 3 -- One is for a scale that is too great by one.
local WORD_BITS = 62 -- An int64 holds any sum that is less than 2 to this power.
local HASHES = 2 ^ 53

local ONE_SIGN = { bool = true, uint8 = true, uint16 = true, uint32 = true }

---An accumulation checks each partial sum, in whatever order they come. With values of both signs, one could leave a
---narrow or unsigned dtype although the total fits, as when a count of 0 gets a 1 and a -1.
---@param move gpu.MoveJob
---@return boolean
local function adds_directly(move)
  if move.dtype == "int64" then
    return plan.capacities[move.device].has_wide_atomics
  end
  return not floats[move.dtype] and (move.dtype == "int32" or move.is_one_value or ONE_SIGN[move.given] or false)
end

---Each value loses the bits below its cell's last word. There are words enough that all the items together could lose
---no more than a quarter of the last digit of the cell's greatest value. There are at least two, which keep a small
---value beside large ones that cancel; the second costs an atomic only where a value reaches into it.
---@param items integer
---@param float gpu.DType
---@return integer bits of a value that go to each word
---@return integer words
local function plan_words(items, float)
  local item_bits = 0
  while 2 ^ item_bits < items do
    item_bits = item_bits + 1
  end
  local bits = WORD_BITS - item_bits
  return bits, max(2, ceil((DIGITS[float] + SPARE_DIGITS + item_bits) / bits))
end

---@param move gpu.MoveJob
---@param dtype gpu.DType
---@param count integer
---@return gpu.Array
local function zeros(move, dtype, count)
  return core.zeros(count, { dtype = dtype, device = move.device })
end

---Gives each row that is picked one of its items, so that the scratch memory need not grow with the target.
---@param move gpu.MoveJob
local function find_keepers(move)
  local dtype = move.items < 2 ^ 31 and "int32" or "int64"
  move.claims, move.has_company = zeros(move, dtype, 2 * move.items), zeros(move, "bool", move.items)
  move.stride = floor(HASHES / #move.claims) + 1
  move.kernel, move.shape, move.gives = "find_keepers", { move.items }, dtype
  move.keepers, move.gives = core.job(move), nil
  move.claims:free()
end

---@param move gpu.MoveJob
---@param sums gpu.DType
---@param ... gpu.Array the values, unless the move has an amount
local function add_in_words(move, sums, ...)
  local each_element, rows = move.shape, move.height
  ---@cast each_element -nil
  if rows > move.items and rows * move.columns > max(2 * move.items, plan.SMALL_WORK) then
    find_keepers(move)
    rows = move.items
  end
  move.cells, move.word_count = rows * move.columns, 1
  if floats[sums] then
    move.bits, move.word_count = plan_words(move.items, sums)
    move.float, move.scales = sums, zeros(move, "int32", move.cells)
  end
  local dtype, count = "int64", move.word_count * move.cells
  if not plan.capacities[move.device].has_wide_atomics then
    dtype, count, move.in_halves = "int32", 2 * count, "yes"
  end
  move.words = move.keepers and core.allocate(move.device, dtype, { count }) or zeros(move, dtype, count)

  move.kernel, move.shape = "prepare", each_element
  if move.float or move.keepers then
    core.job(move, ...)
  end
  move.kernel = "add_words"
  core.job(move, ...)
  -- Only a total in the target's own float is sure to fit it.
  move.kernel, move.shape, move.checked = "add_totals", { rows, each_element[2] }, move.float ~= move.dtype
  core.job(move, ...)
  for _, name in ipairs({ "words", "scales", "keepers", "has_company" }) do
    if move[name] then
      move[name]:free()
    end
  end
end

---@param move gpu.MoveJob with its target, and a vector of indices
---@param sums gpu.DType in which the values are added
---@param ... gpu.Array the values, of the shape that is picked, unless the move has an amount
return function(move, sums, ...)
  move.file, move.backend = "scatter_add", move.device.backend
  if not adds_directly(move) then
    return add_in_words(move, sums, ...)
  end
  move.kernel, move.common, move.checked = "add_directly", { target = move.target }, true
  core.job(move, ...)
end
