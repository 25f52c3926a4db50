-- Kernels that read and write views of one memory at any indices. Only the oracle knows which have a race.
local arrays = require("spec.support.fuzz.grammars.arrays")
local grammar = require("spec.support.fuzz.grammar")

return grammar.merge(arrays, {
  program = {
    {
      3,
      [=[
local n = $sizes
$memory
gpu.each(n, function(i)
  local v = i % 7
  $statements
  results[i] = v % 50
end)
return a, results]=],
    },
    {
      2,
      [=[
local size, blocks = @(2|3|8|20|32|64), $blocks
local n = size * blocks
$memory
gpu.kernel(function(p, q)
  local t, i, tile = gpu.thread_id(), gpu.global_id(), gpu.shared(2 * size + 2, "$DTYPE")
  local v = i % 7
  $step
  $step
  $step
  @(|$step)
  results[i] = v % 50
end):launch({grid = {blocks}, block = {size}}, p, q)
return a, results]=],
    },
  },
  memory = {
    [=[
local shift, parity = ({@(0|n|1), @(0|n), @(0|n|2)})[round], round % 2
$indices
local a, results = gpu.array(filled($pool, 1, 6 * n + 6), "$DTYPE"), gpu.full(n, 0, "int32")
local p, q = $view, $view
local function get(array, k) return array[k] or 0 end
local function put(array, k, item) array[k] = item % 50 end]=],
  },
  view = {
    { 4, "a" },
    "a[{{1, 6 * n + 6, 2}}]",
    "a[{{2, 6 * n + 6, 2}}]",
    "a[{{6 * n + 6, 1, -1}}]",
    "a[{{@(2|n + 1|3 * n + 4), 6 * n + 6}}]",
    "a:reshape({2, 3 * n + 3})[@(1|2)]",
    "a:reshape({3 * n + 3, 2})[{{}, @(1|2)}]",
  },
  array = { "p", "q" },
  index = { { 3, "$OWN" }, { 2, "$own" }, "$OWN + @(1|n|shift)", "$common" },
  own = {
    { 3, "i" },
    "2 * i",
    "2 * i - 1",
    "2 * i + parity",
    "n + i",
    "n + 1 - i",
    "2 * n + 1 - i",
    "order[i]",
    "i + shift",
    "(i + @(1|3|shift)) % n + 1",
    "i * 7 % n + 1",
    "i + 1",
    { 3, "@(2|3) * i @(- 1|+ 0|+ 1|+ 2)" },
    "@(2|3) * (n - i) + @(1|2|3)",
    "math.floor((i - 1) / 4) * 8 + (i - 1) % 4 + @(1|3|5)",
    "(i % 2 == 0 and i - 1 or i + 1)",
  },
  common = { "1", "n", "2 * n + 2", "keys[i]", "math.ceil(i / 2)", "math.max(i - 1, 1)", "math.min(i + 1, n)" },
  guard = {
    "i % 2 == @(0|1|parity)",
    "i % @(3|4) @(==|~=|<) @(1|2)",
    "(i + shift) % 2 == 0",
    "i == @(1|n|2)",
    "i @(<=|>) n / 2",
    "keys[i] == 2",
    "v > 3",
    "shift > 0",
    "get($array, $index) > 5",
  },
  read = { { 3, "($array[$index] or 0)" }, "get($array, $index)" },
  access = {
    { 3, "$array[$index] = (v + $read) % 50" },
    "$array[$index] = v % 50",
    "put($array, $index, $read + 1)",
    { 2, "v = v + $read" },
    "v = $guard and $read or v",
    "$ARRAY[$INDEX] = $ARRAY[$INDEX] + 1",
    "$ARRAY[$INDEX] = math.max($ARRAY[$INDEX], v % 50)",
    "$ARRAY[$INDEX], q[$OWN] = q[$OWN], $ARRAY[$INDEX]",
  },
  statement = {
    { 5, "$access" },
    { 3, "if $guard then\n  $access\nend" },
    "if $guard then\n  $access\nelse\n  $access\nend",
    "do\n  local k = $index\n  if $guard then k = $index end\n  $array[k] = (get($array, k) + 2) % 50\nend",
    "do\n  local k = i\n  while k <= 2 * n do\n    p[k] = (p[k] + get(q, k)) % 50\n"
      .. "    k = @(k + n|k * 2|k + n + 1)\n  end\nend",
    "for k = 0, @(1|2|keys[i] % 3) do\n  $array[$looped] = (v + get($array, $looped)) % 50\nend",
  },
  looped = { { 2, "$LOOP" }, "$loop" },
  loop = { "3 * i - k", "i + k * n", "i + k", "2 * i + k" },
  statements = { "$statement\n$statement", "$statement\n$statement\n$statement", "$array[$index] = (v + $read) % 50" },
  slot = { { 3, "t" }, "size + 1 - t", "t + size", "2 * t", "2 * t - 1", "t % size + 1", "1", "t + 1" },
  shared_access = {
    { 3, "tile[$slot] = (v + t) % 50" },
    { 3, "v = v + tile[$slot]" },
    { 2, "tile[$slot] = (tile[$slot] + v) % 50" },
    "tile[$SLOT] = math.max(tile[$SLOT], v % 50)",
  },
  work = {
    { 4, "$shared_access" },
    "if t @(==|<=|>) @(1|2|size / 2) then\n  $shared_access\nend",
    { 3, "$statement" },
  },
  step = {
    { 5, "$work\n!(gpu.barrier()|)" },
    { 2, "$work" },
    "for _ = 1, @(2|round) do\n  $work\n  gpu.barrier()\n  $work\n  !(gpu.barrier()|)\nend",
    "$work\nif @(parity == 1|gpu.block_id() > 1|shift >= 0) then\n  gpu.barrier()\nend",
  },
})
