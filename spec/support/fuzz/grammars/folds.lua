-- Reductions and scans with any function. Most are not associative, and some only look as if they were.
local value = require("spec.support.fuzz.value")

return {
  deepest = 4,
  program = {
    {
      3,
      [=[
local n = ({@(300|1100|5000), @(33|64|257), @(1|2|7)})[round]
$function
local a = @($vector|$vector|gpu.array(filled({1, 2, -3, 4, 9, 0.5, -7, @(0 / 0|1 / 0|-1 / 0)}, 1, n), "float64"))
return @(a:reduce(fold, $initial)|a:scan(fold, $initial)|a:scan(fold, $initial, {exclusive = true}))]=],
    },
    {
      2,
      [=[
local rows, columns = ({3, 70, 1})[round], ({130, 5, 9})[round]
$function
local m = gpu.array(filled($pool, 1, rows, 1, columns), "$dtype")@(||:transpose())
return m:@(reduce|scan)(fold, $initial, {dim = @(1|2)})]=],
    },
    {
      3,
      [=[
local size = @(1|2|7|32|33|64|100)
local n = size * round
$function
local a, results = $vector, gpu.zeros({n}, "float64")
gpu.kernel(function()
  local i = gpu.global_id()
  results[i] = gpu.@(block_reduce|block_scan)(a[i], fold)
end):launch({grid = {round}, block = {size}})
return results]=],
    },
  },
  dtype = { { 2, "float64" }, "int32", "int64", "int8" },
  pool = { "{0, 1, 2, 3, -1, -4, 7, 12, 5}", "{1, 2, 3, 9}", "{1, -1, 1, 1, -1}" },
  vector = { 'gpu.array(filled($pool, 1, n), "$dtype")' },
  initial = { { 3, "0" }, "1", "-3", "100", "0.5" },
  ["function"] = { "local limit = round + 2\nlocal function fold(s, v)\n  $body\nend" },
  body = {
    { 5, "return $next" },
    { 2, "if $condition then return $next end\nreturn $next" },
    "if $condition then s = $next end\nreturn @(s|$next)",
    "for _ = 1, @(2|v % 3) do s = $next end\nreturn s",
  },
  term = {
    { 4, "v" },
    "v * v",
    "math.abs(v)",
    "1",
    "v * limit",
    "(v > 2 and 1 or 0)",
    "v % 3",
    "v / 4",
    "(v - limit)",
  },
  next = {
    { 4, "s @(+|-) $term" },
    { 2, "$term @(+|-) s" },
    "s + $term + $term",
    { 2, "math.@(min|max)(s, $term)" },
    "math.@(min|max)($term, s) @(+ 1|- v|+ v)",
    "math.max(s + $term, 0)",
    "math.max(math.abs(s), math.abs(v))",
    "(s * @(2|3|31|v) + $term) % @(7|1009)",
    "(s + v) % @(10|limit)",
    "s * (v > 0 and 1 or -1)",
    "(s + v) / 2",
    "s * 0.5 + $term",
    "math.abs(s - v)",
    "($condition and $term or s)",
    "($condition and s + $term or $term)",
    "@(s|v|-s)",
    "s * 31 + v",
    { 2, "(@(s|v|math.abs(v)|v % 3) @(<|<=|>|>=) @(s|v|math.abs(s)|s % 3) and @(s or v|v or s))" },
    "(@(s|v) @(~=|>) 0 and @(s or v|v or s))",
    { value.ON_54, "math.floor(s) @(~|&|\\|) math.floor($term)" },
    { value.ON_JIT, "bit.@(bxor|band|bor)(math.floor(s), math.floor($term))" },
  },
  condition = { "v @(>|<|==|~=) @(0|2|limit)", "v @(>|<|>=) s", "s @(>|<) @(10|0|limit)", "$term > s", "s % 2 == 0" },
}
