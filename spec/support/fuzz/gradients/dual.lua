-- Dual numbers, each a value and its slope along one direction. Plain numbers mix with them as constants.
--
-- They also judge the run: one that comes near a kink, grows large or takes long is ended by `dual.reject`, since
-- rounding could then decide its derivative.
local dual = {}

local LARGEST, MARGIN, MOST_STEPS = 1e6, 1e-8, 4e5

local Dual = {}
Dual.__index = Dual

local abs, atan2, huge = math.abs, rawget(math, "atan2") or math.atan, math.huge
local steps = 0

function dual.reject(reason)
  error({ reason = reason })
end

-- Gives the number of operations since the last call.
function dual.take_steps()
  local taken = steps
  steps = 0
  return taken
end

local function count_step()
  steps = steps + 1
  return steps > MOST_STEPS and dual.reject("it takes too long")
end

-- Infinities and NaN pass, since gpu.where computes them on the side that it drops.
local function new(value, slope)
  count_step()
  local size = abs(value) + abs(slope)
  if size > LARGEST and size < huge then
    dual.reject("a number grows large")
  end
  return setmetatable({ value = value, slope = slope }, Dual)
end
dual.new = new

function dual.is(x)
  return getmetatable(x) == Dual
end

local function parts(x)
  if type(x) == "number" then
    return x, 0
  end
  return x.value, x.slope
end
dual.parts = parts

local function is_near(a, b)
  return abs(a - b) <= MARGIN * (1 + math.min(abs(a), abs(b)))
end

-- Makes a function of duals from one of numbers, and one that gives its two partial derivatives.
local function binary(compute, partials, event)
  return function(a, b)
    local is_a_plain, is_b_plain = type(a) == "number", type(b) == "number"
    if is_a_plain and is_b_plain then
      return compute(a, b)
    elseif not is_b_plain and getmetatable(b) ~= Dual then
      return getmetatable(b)[event](a, b)
    end
    local x, y = is_a_plain and a or a.value, is_b_plain and b or b.value
    local by_x, by_y = partials(x, y)
    return new(compute(x, y), (is_a_plain and 0 or by_x * a.slope) + (is_b_plain and 0 or by_y * b.slope))
  end
end

local function unary(compute, derivative)
  return function(a)
    return type(a) == "number" and compute(a) or new(compute(a.value), derivative(a.value) * a.slope)
  end
end

local function floor(a)
  local x = parts(a)
  local nearest = math.floor(x + 0.5)
  if is_near(x, nearest) and (x ~= nearest or dual.is(a)) then
    dual.reject("a number is nearly whole")
  end
  return math.floor(x)
end

-- stylua: ignore
local OPERATORS = {
  __add = { function(x, y) return x + y end, function() return 1, 1 end },
  __sub = { function(x, y) return x - y end, function() return 1, -1 end },
  __mul = { function(x, y) return x * y end, function(x, y) return y, x end },
  __div = { function(x, y) return x / y end, function(x, y) return 1 / y, -x / (y * y) end },
  __pow = { function(x, y) return x ^ y end, function(x, y) return y * x ^ (y - 1), x ^ y * math.log(x) end },
  __mod = { function(x, y) return x % y end, function(x, y) return 1, -floor(new(x / y, 0)) end },
}
dual.operators = {}
for event, rule in pairs(OPERATORS) do
  Dual[event], dual.operators[event] = binary(rule[1], rule[2], event), rule[1]
end

function Dual.__unm(a)
  return new(-a.value, -a.slope)
end

-- A tie is safe only where no rounding has led to it.
function dual.less(a, b)
  count_step()
  local x, x_slope = parts(a)
  local y, y_slope = parts(b)
  local is_safe_tie = rawequal(a, b) or (x == 0 and y == 0 and x_slope == y_slope)
  if is_near(x, y) and not is_safe_tie then
    dual.reject("a comparison is nearly a tie")
  end
  return x < y
end

-- A tie between equal slopes is no kink: either may be chosen, but the gradient must count once.
local function extreme(sign)
  return function(best, ...)
    for _, other in ipairs({ ... }) do
      local x, x_slope = parts(best)
      local y, y_slope = parts(other)
      if is_near(x, y) and abs(x_slope - y_slope) > 1e-13 then
        dual.reject("an extreme is nearly a tie")
      end
      best = sign * y > sign * x and other or best
    end
    return best
  end
end

local function tanh(x)
  return 1 - 2 / (math.exp(2 * x) + 1)
end

-- stylua: ignore
local functions = {
  sin = unary(math.sin, math.cos),
  cos = unary(math.cos, function(x) return -math.sin(x) end),
  tan = unary(math.tan, function(x) return 1 / math.cos(x) ^ 2 end),
  asin = unary(math.asin, function(x) return 1 / math.sqrt(1 - x * x) end),
  acos = unary(math.acos, function(x) return -1 / math.sqrt(1 - x * x) end),
  atan = unary(math.atan, function(x) return 1 / (1 + x * x) end),
  tanh = unary(tanh, function(x) return 1 - tanh(x) ^ 2 end),
  exp = unary(math.exp, math.exp),
  log = unary(math.log, function(x) return 1 / x end),
  sqrt = unary(math.sqrt, function(x) return 0.5 / math.sqrt(x) end),
  atan2 = binary(atan2, function(y, x) return x / (x * x + y * y), -y / (x * x + y * y) end),
  floor = floor,
  min = extreme(-1),
  max = extreme(1),
}

function functions.abs(a)
  return functions.max(a, -a)
end

function functions.modf(a)
  local whole = parts(a) < 0 and -floor(-a) or floor(a)
  return whole, a - whole
end

function functions.fmod(a, b)
  return a - functions.modf(a / b) * b
end

-- What stands for the library `math`. Its functions are methods too, as those of a tracked scalar are.
dual.math = setmetatable({ huge = huge }, { __index = functions })
for name, implementation in pairs(functions) do
  Dual[name] = implementation
end

return dual
