-- The grammar of a kernel's body, for grammar.lua. A body works on the floats `v` and `t`.
--
-- Its element is at `j`, or at `i` and `j`. `l` is the counter of the nearest loop. It only reads `x` and `y`, which
-- have the launch's shape, the vector `row` and the matrix `grid`. It only accumulates into the vector `bins`.
local kernels = {}

local function block(text)
  return "do\n  " .. text:gsub("\n", "\n  ") .. "\nend"
end

kernels.common = {
  x = { "x" },
  constant = { "@(0.3|0.75|1.25|(-0.6)|2.0)" },
  threshold = { "@(0.137|-0.291|0.523|0)" },
  key = { { 2, "j" }, { 2, "l" }, "(j + l)", "index[j]", "math.floor(3.3 * @(v|t) + 0.41)" },
  number = {
    { 3, "k" },
    { 2, "s" },
    "p.@(rate|inner.gain|taps[2])",
    "p.taps[$key % 4 + 1]",
    "(p.taps[$key] or $constant)",
    "p.bodies[$key % 3 + 1].@(mass|charge)",
    "scales[$key % 3 + 1]",
  },
  atom = { { 3, "v" }, { 3, "t" }, { 5, "$load" }, { 2, "$number" }, "$constant" },
  small = { "math.@(sin|cos|atan)($atom)", "math.sin($atom @(*|+|-) $atom)" },
  positive = { "(0.5 + $atom ^ 2)", "(1.5 + math.sin($atom))", "(0.25 + math.abs($atom))" },
  term = {
    { 4, "$atom" },
    { 5, "$atom * $atom" },
    { 4, "$small" },
    { 2, "$atom / $positive" },
    { 2, "math.@(sqrt|log)($positive)" },
    { 2, "math.@(min|max)($atom, @($atom|$atom|0|$atom, $atom))" },
    { 2, "($condition and $atom or @($atom|$small|0))" },
    "math.exp($small)",
    "math.@(tan|asin|acos)(0.8 * math.sin($atom))",
    "atan2($atom, $atom - 0.05)",
    "$atom ^ @(2|2|3)",
    "$positive ^ @($small|k|0.5|-1|1.5)",
    "(-$atom)",
    "math.abs($atom - $atom)",
    "(($atom + 0.013) % @(0.7|$positive))",
    "(0.1 * math.floor(2.7 * $atom + 0.31) + $atom)",
    "math.fmod($atom + 0.013, @(0.7|$positive))",
    "select(2, math.modf(1.7 * $atom + 0.013))",
    "math.sqrt(math.max($atom, 0))",
    "(holes[j] ~= 0 and $atom / holes[j] or $atom)",
    "apply(@(math.sin|math.max|softened), $atom, $atom)",
  },
  e = { { 2, "$term" }, { 4, "$term @(+|-) $term" }, "$small * $term", "0.5 * ($term + $term - $term)" },
  comparison = {
    { 4, "@(v|t|$load) @(<|>|<=|>=) $threshold" },
    { 2, "@(v|t) @(<|>) @($load|$number|0.5 * $load)" },
    "(j + l) % @(2|3) == 0",
    "count[j] > 2",
  },
  condition = { { 6, "$comparison" }, "($comparison @(and|or) $comparison)", "not ($comparison)" },

  assignment = {
    { 3, "v = $e" },
    { 3, "t = $e" },
    { 3, "v = v @(+|-) $term" },
    { 2, "t = t * $small + $term" },
    "v = v * $atom",
    "v, t = t, @(v|$e)",
    "t = math.@(min|max)(t, $term)",
  },
  guarded = {
    "if v > 0 then\n  t = t + math.@(sqrt|log)(v)\nend",
    "t = t > 0.01 and $atom * math.@(sqrt|log)(t) or $atom",
    "if math.abs(v) < 0.9 then\n  t = t * math.@(asin|acos)(v)\nend",
    block(
      "local mass = @(math.max($atom, 0)|holes[j] * $positive)\n"
        .. "v = mass > 0 and $atom / (mass @(+ mass ^ 0.5|* 3)) or v"
    ),
    block("local square = holes[j] * (v * v + 0.1)\nif square > 0 then\n  t = t + $atom / math.sqrt(square)\nend"),
  },
  accumulation = { block("local at, value = @(1|j|index[j]|$key % w + 1|math.min(j + 1, w)), $term\n$FOLD") },
  fold = {
    { 4, "bins[at] = bins[at] + value" },
    "bins[at] = bins[at] - value",
    { 2, "bins[at] = math.$EXTREME(bins[at], value)" },
    "if value $ORDER bins[at] then bins[at] = value end",
    "gpu.atomic_$ATOMIC(bins, at, value)",
  },
  extreme = { "min", "max" },
  order = { "<", ">" },
  atomic = { "add", "add", "min", "max" },
  effect = { "$assignment" },
  simple = { { 6, "$assignment" }, "$guarded", { 3, "$effect" } },
  branch = {
    { 2, "if $condition then\n  $simple\nend" },
    { 2, "if $condition then\n  $simple\nelse\n  $simple\nend" },
    "if $condition then\n  $simple\nelseif $condition then\n  $simple\n  $simple\nelse\n  $simple\nend",
    "if $condition then\n  $simple\n  if $condition then $exit end\nend",
  },

  range = { { 4, "1, count[j]" }, "1, @(2|3|4)", "-1, 1", "count[j], 1, -1", "1, shift", "j, math.min(j + 2, w)" },
  inner = { { 5, "$simple" }, { 2, "$branch" }, "for l = @($range|1, l) do\n  $simple\nend" },
  loop = {
    { 4, "for l = $range do\n  $inner\nend" },
    { 3, "for l = $range do\n  $inner\n  $inner\nend" },
    { 2, "for l = $range do\n  $inner\n  if $condition then @(break|break|$exit) end\n  $simple\nend" },
    "for l = $range do\n  $simple\n  if $condition then goto continue end\n  $simple\n  ::continue::\nend",
    block(
      "for o = $range do\n  for l = o, count[j] do\n    $simple\n    if $condition then goto done end\n  end\n"
        .. "  $simple\nend\n$simple\n::done::"
    ),
    block("local l = 0\n::again::\nl = l + 1\n$simple\nif l < count[j] and $condition then goto again end"),
    block(
      "local spent = 0\nwhile spent < 1.1 do\n  spent = spent + 0.2 + v * v\n  $inner\nend\nt = t + math.atan(spent)"
    ),
    block("local l = 0\nrepeat\n  l = l + 1\n  $inner\nuntil l >= 4 or $condition"),
    block(
      "local square, root = $positive, 1\nwhile math.abs(root * root - square) > 1e-3 do\n"
        .. "  root = (root + square / root) / 2\nend\nv = v * root"
    ),
    "for l, tap in ipairs(p.taps) do\n  v = v + tap * $load\nend",
    "for _, body in ipairs(p.bodies) do\n  t = t + body.mass / (1 + (v - body.charge) ^ 2)\nend",
    "for l = 1, w do\n  v = v + math.sin(row[l] * @(t|v|$load)) / w\nend",
    "for phase = @(0.25|$small), count[j] * 0.51, @(0.5|$positive) do\n  v = math.sin(v + phase * $atom)\nend",
    block(
      "local least = math.huge\nfor l = 0, count[j] do\n  local gap = $load + 0.01 * l\n"
        .. "  @(if gap < least then least, t = gap, t * gap end|least = math.min(least, gap))\nend\nv = v * least"
    ),
  },

  -- These steps forget nothing, so an error in the first of thousands still shows.
  gentle = {
    { 2, "v = v + dt * $small" },
    { 2, "t = t * (1 + dt * math.sin(@(v|t) * $atom))" },
    { 2, "v, t = v + dt * t, t - dt * math.sin(v) * $atom" },
    "if $comparison then\n  v = v + dt * math.cos(v * t)\nelse\n  t = t - dt * $small\nend",
    "$gentle_effect",
  },
  gentle_effect = { "t = t + dt * v * $atom" },
  long_steps = {
    { 3, "for l = 1, n do\n  $gentle\n  $gentle\nend" },
    "for l = n, 1, -1 do\n  $gentle\n  if l == 7 and $condition then @(break|$exit) end\nend",
    "for o = 1, n do\n  for l = 1, o % 3 do\n    $gentle\n  end\n  $gentle\nend",
    "for _ = 1, @(2|count[j] % 3) do\n  for l = 1, n do\n    $gentle\n  end\n  $assignment\nend",
    "for o = 1, math.floor(math.sqrt(n + 0.5)) do\n  for l = 1, o do\n    $gentle\n  end\nend",
    "local time = 0.001\nwhile time < 1 do\n  time = time + dt * (1.5 + math.sin(v))\n  $gentle\nend\nt = t + time",
  },
  long_loop = { block("local n = $length\nlocal dt = 1 / (n + 1)\n$long_steps") },

  object = {
    block("local at = vec(v, t) + vec($atom, $atom) * ($term)\nv, t = at:dot(vec($atom, 0.5)), at:length()"),
    block(
      "local near, far = vec(v, $atom), vec($atom, t)\nlocal chosen = $condition and near or far\n"
        .. "chosen.x = chosen.y * $term\nv, t = near:dot(far), near.x + far.x"
    ),
    block("local at = vec(v, t)\nfor l = $range do\n  at = at:turned($atom) + vec($atom, 0.1)\nend\nv, t = at.x, at.y"),
    block(
      "local function bump(by)\n  v = v + by * math.cos(t)\nend\nbump($term)\n$simple\nif $condition then bump(v) end"
    ),
    block("local scale = scaler($atom)\n$assignment\nv = scale(v) + ($condition and scale or math.sin)(t)"),
    block(
      "local list = {v, t, $atom}\nfor l = $range do\n  list[$key % 3 + 1] = list[l % 3 + 1] * $small + $atom\nend\n"
        .. "v, t = list[1] - list[2], list[$key % 3 + 1]"
    ),
    block("local list = {v, t + 0.1, $load - 0.1}\ntable.sort(list, ascending)\nv, t = list[2], list[1] * list[3]"),
  },
  private = {
    block(
      "local scratch = gpu.private(@(6|6|40))\nfor l = 1, @(6|4|count[j]) do\n  scratch[l] = $term\nend\n$scratch_use\n"
        .. "for l = 1, 6 do\n  v = v + scratch[l] * @(0.2 * l|math.cos(t + l)|scratch[7 - l])\nend"
    ),
  },
  scratch_use = {
    "for l = 2, 6 do\n  scratch[l] = math.sin(scratch[l - 1]) * $atom + scratch[l]\nend",
    "for l = $range do\n  local at = $key % 6 + 1\n  scratch[at] = scratch[at] @(+|*) $small\nend",
    "t = t * scratch[$key % 6 + 1]\nscratch[$key % 6 + 1] = $term",
    "for l = $range do\n  local to, from = l % 3 + 1, $key % 3 + 4\n"
      .. "  scratch[to], scratch[from] = scratch[from] * t, scratch[to]\nend",
  },

  statement = { { 4, "$simple" }, { 3, "$branch" }, { 4, "$loop" }, { 1.5, "$object" }, "$private" },
  feature = { "$statement" },
  statements = { "$feature", "$statement\n$feature", "$feature\n$statement", "$statement\n$feature\n$statement" },
  body = { "local l = 1\nlocal v, t = $first, $second\n$statements" },
  first = { "$x$at" },
  second = { { 3, "y$at" }, "@(k|s|0|0.5)" },
  result = { "v + t", "v * t", "v - $term", "math.sin(v) + t * $atom" },
  exit = { "return @($term|$term|0.5)" },
}

-- What depends on the rank of the launch.
kernels.ranks = {
  {
    at = { "[j]" },
    shape = { "w" },
    indices = { "j" },
    length = { "lengths[j]" },
    own = { { 4, "z[j]" }, "z[w + 1 - j]", "z[order[j]]", "z[j % w + 1]" },
    read = {
      { 4, "@($x|y)[j]" },
      { 3, "($x[j @(-|+) @(1|1|2|shift)] or @(0|0|0.25|y[j]))" },
      { 2, "$x[@(math.max(j - 1, 1)|math.min(j + 1, w)|math.min(j + shift, w))]" },
      { 2, "$x[@(j % w + 1|(j - 2) % w + 1|(j + l) % w + 1)]" },
      { 2, "($x[j + l] or 0)" },
      { 2, "@($x|y)[@(index[j]|order[j]|$key % w + 1)]" },
      "y[@(1|w|w + 1 - j|math.floor((j + 1) / 2))]",
      "grid[@(1|l % h + 1)][@(j|index[j])]",
      "fixed[j]",
    },
  },
  {
    at = { "[i][j]" },
    shape = { "{h, w}" },
    indices = { "i, j" },
    length = { "i == 1 and lengths[j] or count[j]" },
    own = { { 4, "z[i][j]" }, "z[h + 1 - i][j]", "z[i][order[j]]" },
    read = {
      { 4, "@($x|y)[i][j]" },
      { 2, "($x[i][j @(-|+) @(1|1|shift|l)] or 0)" },
      { 2, "@(($x[i - 1] and $x[i - 1][j] or 0)|($x[i + 1] and $x[i + 1][j @(+ 1|- 1|+ l)] or y[i][j]))" },
      { 2, "$x[@(i|math.max(i - 1, 1)|math.min(i + 1, h))][@(j|math.max(j - 1, 1)|math.min(j + 1, w))]" },
      { 2, "$x[@(i|i % h + 1|(i + l) % h + 1)][@(j % w + 1|(j - 2) % w + 1|j)]" },
      "y[@(i|index[j] % h + 1)][@(index[j]|$key % w + 1)]",
      "y@([1][j]|[i][1]|[h][w]|[h + 1 - i][j])",
      "row[@(j|j|(i + j) % w + 1)]",
      "fixed[j]",
    },
  },
}

-- What a kernel adds if it has a cell of `z` to itself.
kernels.storing = {
  cell = { "$OWN" },
  load = { { 3, "$read" }, "$cell" },
  exit = { "return" },
  store = {
    { 3, "$cell = $e" },
    { 2, "$cell = $cell @(+|-|*) $term" },
    "$cell = math.max($cell, $term)",
    "$cell = $constant",
  },
  effect = {
    { 4, "$store" },
    "v, $cell = $cell, v",
    block("local old = $cell\n@($store|$assignment)\n$cell = @(old + $term|old * $term|math.min(old, $term))"),
    "if $condition then $store end",
  },
  gentle_effect = { "$cell = $cell + dt * math.sin($cell * $atom)" },
}

-- What a kernel adds if it accumulates.
kernels.accumulating = {
  effect = { "$accumulation" },
  gentle_effect = { block("local at, value = (j + l) % w + 1, dt * v * $atom\n$FOLD") },
}

return kernels
