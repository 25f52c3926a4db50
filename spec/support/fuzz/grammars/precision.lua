-- Kernels that mix float32 data with Lua's numbers and with float64 data.
--
-- The rules are named for the precision of their values. The comments in their text say where precision_oracle.lua
-- rounds, and mean nothing to a kernel.
local function with_comments(rules)
  for _, items in pairs(rules) do
    for index, item in ipairs(type(items) == "table" and items or {}) do
      local weight, text = 1, item
      if type(item) == "table" then
        weight, text = item[1], item[2]
      end
      items[index] = { weight, (text:gsub("<(%l+)>%(", "--[[%1]](")) }
    end
  end
  return rules
end

return with_comments({
  deepest = 5,
  program = {
    [=[
local n = ({37, 16, 3})[round]
local x = gpu.array(filled({0.1, 0.5, -2.25, 3, 0.3, 7.7, -0.001, 100.5, 0}, 1, n), "float32")
local y = gpu.array(filled({1, 2, -3, 0.25, 1.5, 12, 16777216}, 1, n), "float32")
local z = gpu.array(filled({0.1, 1 / 3, -2.7, 1e9 + 0.5, 4}, 1, n), "float64")
local counts = gpu.array(filled({0, 1, 5, -3, 1000, 16777217, 2147483647}, 1, n), "int32")
local taps = filled({0.1, 0.25, -0.7, 1e6 + 0.1}, 1, 3)
local gain, epoch, steps, huge = 0.1 * round, 1.7e9 + round / 8, round + 2, 1e200 * round
local function blend(a, b) return a + b end
local function kernel(i)
  local s, t, d, e, w = x[i], y[i], i / 7 + 0.01, epoch + i, z[i]
  $statement
  $statement
  $statement
  return <sum>(s + $rounded), t, d + $double, e, $wide, $compared
end
$launch]=],
  },
  launch = {
    { 3, "-- dtypes: float32 float32 float64 float64 float64 bool\nreturn gpu.generate({n}, kernel)" },
    "-- dtypes: float64 float64 float64 float64 float64 bool\n"
      .. 'return gpu.generate({n}, kernel, {dtype = {"float64", "float64", "float64", "float64", "float64", "bool"}})',
    "-- dtypes: float32 float64 float32 float32 float32 bool\n"
      .. 'return gpu.generate({n}, kernel, {dtype = {"float32", "float64", "float32", "float32", "float32", "bool"}})',
  },
  single_leaf = { "x[i]", "y[i]", { 2, "s" }, { 2, "t" }, "x[n + 1 - i]" },
  single = {
    { 3, "$single_leaf" },
    { 4, "<sum>($single @(+|-) $rounded)" },
    "<sum>($rounded @(+|-) $single)",
    "<sum>(blend($single, $rounded))",
    { 3, "<product>($single * $rounded)" },
    "<sum>($single / @(3|<sum>(0.7)|steps|<sum>(math.abs($single) + 1)))",
    "<sum>(math.sqrt(math.abs($single)))",
    "(-$single_leaf)",
    "math.@(min|max)($single, $joined)",
    "($condition and $single or $joined)",
    "(x[i @(+|-) 1] or @(0|<sum>(0.1)))",
    "<sum>(math.floor($single) + <sum>($settled))",
    "<sum>(@(x|y)[i] + <sum>($integer_leaf))",
  },
  -- What meets a float32 in an operation, and what shares a variable with one. Integers are small here, since two of
  -- them may meet, and are then not rounded.
  rounded = { { 3, "$single" }, { 2, "<sum>($settled)" }, "<near>($double)", "gpu.float32($wide)", "@(2|3|1|i|steps)" },
  joined = { { 2, "$single" }, { 2, "<sum>($settled)" }, "<near>($double * i)", "@(0|1|i)" },
  -- A double that is no product or quotient, and so is rounded just once.
  settled = { "$constant", { 2, "(e - epoch + $constant)" }, "(taps[i % 3 + 1] - 0.05)", "($double + i + 0.3)" },
  constant = { "0.1", "0.3", "0.5", "gain", "(gain / 3)", "(epoch - 1.7e9)", "taps[2]" },
  double_leaf = { { 2, "d" }, "e", "$constant", "(i * 0.1)", "taps[i % 3 + 1]", "epoch" },
  double = {
    { 3, "$double_leaf" },
    { 3, "($double @(+|-|*) @($double|$integer))" },
    "blend($double, $integer)",
    "($integer / @(3|7|steps) + 0.01)",
    "($double + 1e9 - 1e9)",
    "(e % 1.5)",
    "math.sqrt(math.abs($double))",
    "($condition and $double or $double)",
  },
  integer_leaf = { { 2, "i" }, "counts[i]", "steps", "(16777216 + i)" },
  integer = { { 3, "$integer_leaf" }, "($integer_leaf @(+|-) $integer)", "(i * 1000003)", "math.floor($double)" },
  wide_leaf = { "w", "z[i]", "gpu.float64($single_leaf)" },
  wide = {
    { 2, "$wide_leaf" },
    { 3, "($wide @(+|-|*) @($single|$single|$double))" },
    "($single @(+|*) $wide)",
    "(i % 5 < 2 and $wide or $single_leaf)",
    "($single * huge / huge)",
  },
  condition = {
    { 2, "i % @(2|3) == 0" },
    { 2, "$single_leaf @(<|<=|>|==|~=) @($single|<sum>($settled)|<sum>($constant))" },
    "$single_leaf @(<|>=|==) $integer_leaf",
    "$single_leaf @(<|==|>) $wide_leaf",
    "d @(<|>) $double",
  },
  -- The compiler knows that no float32 equals this integer, so as a branch it would take an arm's precision away.
  compared = { { 4, "$condition" }, "$single_leaf @(<|>=|==) 16777217" },
  statement = {
    { 2, "@(s|t) = $single" },
    "@(d|e) = $double + i + 0.25",
    "w = $wide",
    { 0.3, "if i == @(2|7|20) then\n  s = <sum>(s + <narrowed>(d + i * 1e38))\nend" },
    { 2, "if $condition then\n  @(s|t) = $joined\nend" },
    "if $condition then\n  d = d + $double\nelse\n  s = $single\nend",
    "for k = 1, @(3|steps|i % 4) do\n  s = <sum>(s + $rounded)\n  d = d + k * 0.1\nend",
    "do\n  local total = @(0|0.0|<sum>(0.1))\n  for k = 1, @(3|steps) do\n"
      .. "    total = <sum>(total + <product>((x[i + k] or 0) * <sum>(taps[k % 3 + 1])))\n  end\n  t = total\nend",
  },
})
