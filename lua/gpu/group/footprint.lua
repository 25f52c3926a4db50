-- Which rows of each captured array some rows of a launch may use. It runs the code of src/compiler/parts/parts.h on
-- sets of numbers. Booleans are 0 and 1.
local core = require("gpu.core")
local ranges = require("gpu.group.ranges")
local unrecorded = require("gpu.group.rules").unrecorded

local abs, huge, max, min, ipairs = math.abs, math.huge, math.max, math.min, ipairs
local between, combine, ends, floor, ceil = ranges.between, ranges.combine, ranges.ends, ranges.floor, ranges.ceil
local map, single, union = ranges.map, ranges.single, ranges.union

local NOTHING, FALSE, TRUE, EITHER = {}, between(0.0, 0.0), between(1.0, 1.0), between(0.0, 1.0)
local ANY_INTEGER, ANY_FLOAT = between(-huge, huge), between(-huge, huge, true)
local ANY = { bool = EITHER, i32 = ANY_INTEGER, i64 = ANY_INTEGER, f32 = ANY_FLOAT, f64 = ANY_FLOAT, void = NOTHING }
---Beyond these an integer may wrap, or a double lose it.
local LIMITS = { i32 = 2 ^ 31 - 1, i64 = 2 ^ 53 - 1 }

---@param condition gpu.Range
---@return boolean may_hold
---@return boolean may_fail
local function outcomes(condition)
  local low, high = ends(condition)
  return high >= 1, low <= 0
end

---@param may_hold boolean
---@param may_fail? boolean
---@return gpu.Range
local function truth(may_hold, may_fail)
  return may_hold and (may_fail and EITHER or TRUE) or FALSE
end

---Takes an exact result into the node's type.
---@param node gpu.FootprintNode
---@param set gpu.Range
---@return gpu.Range
local function rounded(node, set)
  local size, limit = ranges.size(set), LIMITS[node.type]
  if limit then
    return size <= limit and set or ANY_INTEGER
  elseif size == huge then
    return ANY[node.type]
  end
  return node.type == "f32" and map(set, core.float32) or set
end

---Under the option `fast`, a device may be a few digits off.
---@param set gpu.Range
---@return gpu.Range
local function loosened(set)
  return map(set, function(x)
    return x - abs(x) * 2 ^ -20
  end, function(x)
    return x + abs(x) * 2 ^ -20
  end)
end

---@param set gpu.Range
---@return boolean
local function is_whole(set)
  local low, high = ends(set)
  return low % 1 == 0 and high % 1 == 0
end

---@param set gpu.Range
---@return boolean
local function has_zero(set)
  return ranges.clip(set, 0, 0)[1] ~= nil
end

---@param number number
---@return gpu.Range? set unless it is NaN
local function exactly(number)
  return number == number and between(number, number) or nil
end

local function times(x, y)
  return x * y
end

local function floored_quotient(x, y)
  return floor(x / y)
end

local function negative(x)
  return -x
end

---@type table<string, fun(node: gpu.FootprintNode, a: gpu.Range, b: gpu.Range, c: gpu.Range): gpu.Range?>
local OPERATIONS = {}

function OPERATIONS.constant(node)
  return exactly(node.value)
end

function OPERATIONS.unreachable()
  return NOTHING
end

function OPERATIONS.merge(_, a, path, b)
  return outcomes(path) and union(a, b) or a
end

function OPERATIONS.select(_, condition, a, b)
  local may_hold, may_fail = outcomes(condition)
  return union(may_hold and a or NOTHING, may_fail and b or NOTHING)
end

function OPERATIONS.bounded(_, a, low, high)
  local set = ranges.clip(a, (ends(low)), (select(2, ends(high))))
  return set[1] and set or a
end

function OPERATIONS.add(node, a, b)
  return rounded(
    node,
    combine(a, b, function(x, y)
      return x + y
    end)
  )
end

function OPERATIONS.negate(node, a)
  return rounded(node, map(a, negative))
end

function OPERATIONS.subtract(node, a, b)
  return OPERATIONS.add(node, a, map(b, negative), NOTHING)
end

function OPERATIONS.abs(node, a)
  return not a.nan and rounded(node, ranges.clip(union(a, map(a, negative)), 0, huge)) or nil
end

function OPERATIONS.multiply(node, a, b)
  local product = rounded(node, combine(a, b, times))
  return (is_whole(a) and is_whole(b) or ranges.size(product) == huge) and product or loosened(product)
end

function OPERATIONS.divide(node, a, b)
  local quotient = not has_zero(b) and not LIMITS[node.type] and combine(a, b, function(x, y)
    return x / y
  end)
  return quotient and ranges.size(quotient) < huge and rounded(node, loosened(quotient)) or nil
end

function OPERATIONS.floor_divide(node, a, b)
  local is_exact = not has_zero(b) and ranges.size(a) <= LIMITS.i64
  return is_exact and rounded(node, combine(a, b, floored_quotient)) or nil
end

function OPERATIONS.modulo(node, a, b)
  local is_integer = LIMITS[node.type]
  if ends(b) <= 0 or ranges.size(b) > LIMITS.i64 then
    return nil
  end
  local set = ranges.modulo(a, b, is_integer and 1 or 0)
  set.nan = set.nan and not is_integer
  return rounded(node, set)
end

---This is C's fmod.
function OPERATIONS.remainder(node, a, b)
  return ends(a) >= 0 and OPERATIONS.modulo(node, a, b, NOTHING) or nil
end

---The second operand is the result wherever either is NaN.
for name, pick in pairs({ min = min, max = max }) do
  OPERATIONS[name] = function(_, a, b)
    local set = union(combine(a, b, pick), a.nan and b or NOTHING)
    set.nan = b.nan
    return set
  end
end

function OPERATIONS.floor(_, a)
  return map(a, floor)
end

function OPERATIONS.ceil(_, a)
  return map(a, ceil)
end

function OPERATIONS.convert(node, a)
  return node.type == "f32" and map(a, core.float32) or a
end

function OPERATIONS.narrow(node, a)
  return ranges.size(a) < huge and rounded(node, loosened(a)) or nil
end

function OPERATIONS.truncate(node, a)
  local set = map(a, function(x)
    return x < 0 and ceil(x) or floor(x)
  end)
  set.nan = nil
  -- The value tells whether a check has ruled NaN out.
  return rounded(node, a.nan and node.value == 0 and union(set, FALSE) or set)
end

function OPERATIONS.to_bit(_, a)
  return not a.nan and ranges.size(a) < LIMITS.i32 and map(a, floor, ceil) or nil
end

OPERATIONS.wrap = OPERATIONS.to_bit

function OPERATIONS.shift_left(node, a, b)
  local count = single(b)
  return count and rounded(node, combine(a, between(2 ^ count, 2 ^ count), times))
end

function OPERATIONS.shift_right(node, a, b)
  local count = ends(a) >= 0 and single(b)
  return count and OPERATIONS.floor_divide(node, a, between(2 ^ count, 2 ^ count), NOTHING) or nil
end

OPERATIONS["and"] = function(node, a, b)
  if node.type == "bool" then
    return truth(outcomes(a) and outcomes(b), select(2, outcomes(a)) or select(2, outcomes(b)))
  end
  local mask, other = single(b) or single(a), single(b) and a or b
  if not mask or mask < 0 or mask > LIMITS.i64 then
    return nil
  end
  local period = 2 ^ floor(math.log(mask + 1.5) / math.log(2))
  return period == mask + 1 and OPERATIONS.modulo(node, other, between(period, period), NOTHING) or between(0.0, mask)
end

OPERATIONS["or"] = function(node, a, b)
  local may_fail = select(2, outcomes(a)) and select(2, outcomes(b))
  return node.type == "bool" and truth(outcomes(a) or outcomes(b), may_fail) or nil
end

OPERATIONS["not"] = function(node, a)
  local may_hold, may_fail = outcomes(a)
  return node.type == "bool" and truth(may_fail, may_hold) or nil
end

---Doubles cannot tell large integers apart.
---@param test fun(a: gpu.Range, b: gpu.Range): boolean, boolean
local function comparison(test)
  return function(_, a, b)
    local may_hold, may_fail = test(a, b)
    local is_rough = ranges.size(a) > LIMITS.i64 and ranges.size(b) > LIMITS.i64
    return truth(may_hold or is_rough, may_fail or is_rough or a.nan or b.nan)
  end
end

OPERATIONS.less = comparison(function(a, b)
  return ends(a) < select(2, ends(b)), select(2, ends(a)) >= ends(b)
end)

OPERATIONS.less_equal = comparison(function(a, b)
  return ends(a) <= select(2, ends(b)), select(2, ends(a)) > ends(b)
end)

OPERATIONS.equal = comparison(function(a, b)
  return ranges.clip(a, ends(b))[1] ~= nil, not single(a) or single(a) ~= single(b)
end)

OPERATIONS.inside = comparison(function(a, size)
  local low, high = ends(a)
  return ranges.clip(a, 0, select(2, ends(size)) - 1)[1] ~= nil, low < 0 or high >= ends(size)
end)

---@class gpu.RowsUsed
---@field all gpu.Range
---@field written gpu.Range

---@param survey gpu.Survey
---@param first integer
---@param stop integer
---@return table<integer, gpu.RowsUsed>
local function evaluate(survey, first, stop)
  local values, inputs, used = {}, 0, {}
  for place, node in ipairs(survey.footprint) do
    local operation, set = OPERATIONS[node.op:lower()], nil
    if node.op == "PARAMETER" then
      inputs = inputs + 1
      set = exactly(survey.inputs[inputs])
    elseif node.op == "LOAD" and node.value > 0 then
      local low, high = survey.inputs[inputs + 1], survey.inputs[inputs + 2]
      inputs, set = inputs + 2, low <= high and rounded(node, between(low, high)) or nil
    elseif node.op == "INDEX" then
      set = node.value == 0 and between(first + 0.0, stop - 1.0) or between(0.0, survey.shape[node.value + 1] - 1.0)
    elseif operation then
      set = operation(node, values[node[1]], values[node[2]], values[node[3]])
    end
    values[place] = set or ANY[node.type]
  end
  for _, access in ipairs(survey.footprint.rows) do
    local rows = used[access.capture] or { all = NOTHING, written = NOTHING }
    if outcomes(values[access.path]) then
      rows.all = union(rows.all, values[access.row])
      rows.written = access.writes and union(rows.written, values[access.row]) or rows.written
    end
    used[access.capture] = rows
  end
  return used
end

-- The C side only keeps a footprint while this does, and with it the answers for its latest numbers.
local MOST_KEPT = 256
local answers, answer_count = {}, 0

---Gives a function that takes rows of the launch, from 0 and up to but without `stop`, to what they use, by capture.
---@param survey gpu.Survey
---@return fun(first: integer, stop: integer): table<integer, gpu.RowsUsed>
return function(survey)
  local key = core.groups.digest(survey.footprint.serial, survey.inputs, survey.shape)
  local known = answers[key]
  if not known then
    answer_count = answer_count % MOST_KEPT + 1
    answers = answer_count == 1 and {} or answers
    known = { footprint = survey.footprint }
    answers[key] = known
  end
  return function(first, stop)
    known[first] = known[first] or {}
    known[first][stop] = known[first][stop] or unrecorded(evaluate, survey, first, stop)
    return known[first][stop]
  end
end
