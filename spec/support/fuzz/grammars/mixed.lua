-- Kernels whose variables are integers on some paths and floats on others, of any size.
local value = require("spec.support.fuzz.value")

local ON_54, ON_JIT = value.ON_54, value.ON_JIT

return {
  deepest = 4,
  program = {
    [=[
local n = ({37, 16, 3})[round]
local whole = gpu.array(filled({$integer, $integer, $integer, 0, 1, -1, 2, 7}, 1, n), "int64")
local real = gpu.array(filled({$float, $float, $float, 0.5, -2.0, 3.0}, 1, n), "float64")
local big, scale, either = ({$integer, $integer, 3})[round], 0.5 * round, ({$integer, $float, 2})[round]
local kept = gpu.zeros({n}, "float64")
local function pick(condition, a, b)
  if condition then return a end
  return b
end
return gpu.generate({n}, function(i)
  local a, b, c = $start, $start, $start
  $statement
  $statement
  $statement
  return $shown
end)]=],
  },
  integer = {
    { 3, "@(0|0|1|2|3|7|10|(-1)|(-5))" },
    "@(16777217|2147483648|4294967297|9007199254740992)",
    { 2 * ON_54, "@(math.maxinteger|math.mininteger|9007199254740993|(-9007199254740995)|0x7123456789ABCDEF)" },
  },
  float = { { 3, "@(0.0|0.5|1.0|2.0|(-1.5)|0.1|(-3.0))" }, "@((-0.0)|(2 ^ 53)|(2 ^ 63)|1e18|(-2 ^ 63)|math.huge)" },
  certain = { "$integer", "$float", { 2, "whole[i]" }, "real[i]", "i", "(i - 3)", "big", "scale", "either" },
  start = {
    { 3, "i % @(2|3|5) == 0 and @($float|real[i]|scale) or @($integer|whole[i]|big + i)" },
    "pick(real[i] > 0, whole[i], $float)",
    "$integer",
    "$certain",
  },
  variable = { "a", "b", "c" },
  number_leaf = { { 2, "$variable" }, "$certain" },
  number = {
    { 3, "$number_leaf" },
    { 6, "($number @(+|-|*) $number)" },
    "(-$number)",
    "math.abs($number)",
    "($number / $number)",
    { 2, "($number % $divisor)" },
    { 2 * ON_54, "($number // $divisor)" },
    { 0.5, "math.fmod($number, @(3|-7|2.5))" },
    { 2, "math.@(min|max)($number, $number)" },
    { 2, "($condition and $number or $number)" },
    "pick($condition, $number, $number)",
    "math.floor($number % 1000)",
    { 0.3, "math.@(floor|ceil)($variable)" },
    { ON_54, "(math.tointeger($number) or $number)" },
    { 0.3 * ON_54, "($variable @(&|~|\\||>>) @(1|5|255))" },
  },
  divisor = { { 4, "@(2|3|7|(-1)|(-4)|1000003|2.5|(-2.0))" }, "(i % 2 == 0 and 3 or 1.5)", "$number_leaf" },
  condition = {
    { 3, "i % @(2|3|4) == @(0|1)" },
    { 4, "$number @(<|<=|>|>=|==|~=) $number" },
    { 2 * ON_54, 'math.type($number) == "@(integer|float)"' },
    "1 / $variable > 0",
    "whole[$variable] ~= nil",
  },
  assignment = { { 4, "$variable = $number" }, "a, b = b, $number", "c = c @(+|*|-) $number" },
  statement = {
    { 2, "$assignment" },
    { 0.5, "kept[i] = $variable\nc = kept[i]" },
    { 3, "if $condition then\n  $assignment\nend" },
    "if $condition then\n  $assignment\nelse\n  $assignment\nend",
    { 2, "for k = 1, i % @(3|4) do\n  $assignment\n  @(|if $condition then break end|a = a + k)\nend" },
    "for k = i % 2 == 0 and 1 or @(1.0|0.5), 3 do\n  $variable = $number @(+|*) k\nend",
  },
  -- A float result cannot hold every integer, so each variable is shown both as a float and as an integer.
  shown = {
    {
      ON_54,
      "a * 1.0, b * 1.0, c * 1.0, math.tointeger(a) or 0, math.tointeger(b) or 0, math.tointeger(c) or 0,\n"
        .. '  math.type(a) == "integer", math.type(b) == "float", math.type(c) == "integer", $variable % 1000',
    },
    { ON_JIT, "a, b, c" },
  },
}
