-- Kernels with the patterns of access that the CPU schedule treats specially. None has a race.
--
-- patterns/program.lua declares the arrays, and gives the rules that depend on their rank and dtypes. $AT picks an
-- element's row, and `j` is its column among `w`.
return {
  deepest = 6,
  offset = { { 3, "@(1|2|3)" }, "@(5|17)", "shift" },
  modulus = { { 4, "w" }, "period", "period", "@(2|3|4|7|8|16|24)" },
  -- A column that is always in range.
  column = {
    { 5, "j" },
    { 2, "w + 1 - j" },
    { 3, "(j @(+|-) $offset - 1) % w + 1" },
    "(j @(+|-) $offset) % period + 1",
    "(@(2|3) * j + shift) % @(w|period) + 1",
    "math.min(j + $offset, !(w|w + 1))",
    "math.max(j - $offset, !(1|0))",
    "math.max(1, math.min(w, j + shift - 2))",
    "j @(== w and 1 or j + 1|> 1 and j - 1 or w)",
    "math.@(floor((j + 1) / 2)|ceil(j / 3))",
    "keys$AT[j] % w + 1",
    "!(j|j + 1|j - 1)",
  },
  channel = { "1", "2", "$STRIDE", "$STRIDE - 1" },
  load = {
    { 5, "@(a|b)$AT[j]" },
    { 5, "@(a|b)$AT[$column]" },
    { 2, "(@(a|b)$AT[j @(+|-) $offset] or @(0|0|1|b$AT[j]))" },
    "(a$AT[(j @(+|-) $offset) % $modulus + 1] or 0)",
    { 2, "flat$AT[$STRIDE * j - !(@(0|1|($STRIDE - 1))|-1)]" },
    "(flat$AT[@(2|3|4|5|8) * @(j|j|(w - j)) @(+|-) $offset] or 0)",
    { 2, "pixels$AT[@(j|j|$column)][$channel]" },
    { 2, "$far_load" },
    "lut[@(keys$AT[j] + 1|1|shift|j % 256 + 1)]",
  },
  constant = { "@(1|2|3|7)", "@(127|128|129|255|256)", "$large_constant" },
  divisor = { { 3, "@(2|3|4|5|7|9|10|16|255|256|-3|-4)" }, "period", "(keys$AT[j] + 1)", "(keys$AT[j] % 5 - 7)", "j" },
  term = {
    { 6, "$load" },
    { 2, "($load @(+|-) $load)" },
    "$load * @($load|2|3|-1|shift)",
    "($load @(+|-) $constant)",
    "math.abs($load - $load)",
    "math.@(min|max)($load, @($load|$constant))",
    "($guard and $load or @($load|0|$constant))",
  },
  value = {
    { 4, "$term" },
    { 3, "$term @(+|-) $term" },
    "$load + 2 * $load + $load",
    { 2, "math.floor(($term + @(0|1|$load)) / $divisor)" },
    "math.ceil(@(math.abs($term)|$term) / $divisor)",
    { 2, "($term) % $divisor" },
    "math.floor(($load * $load + 128) / @(255|256))",
  },
  guard = {
    { 3, "@(a|b)$AT[j] @(<|>|<=|>=|==|~=) @($constant|0|b$AT[j])" },
    "a$AT[j] @(+|-) b$AT[j] @(<|>) $constant",
    "keys$AT[j] @(<|>) @(2|100|250)",
    "j % @(2|3) == 0",
    "j @(> 1|< w|> shift|== w)",
  },
  -- Each leaves a number in `v`.
  computation = {
    { 8, "local v = $value" },
    "local v = $term\nif $guard then\n  v = $value\nend",
    "local v = 0\nfor _, d in ipairs(offsets) do\n  v = v + $neighbour\nend",
    "local v = 0\nfor k = 1, #offsets do\n  local d = offsets[k]\n  v = v + weights[k] * $neighbour\nend",
    "local v = $load\nfor d = -@(1|2|shift), @(1|2) do\n  v = @(v + $neighbour|math.max(v, $neighbour))\nend",
    "local v = 0\nfor c = 1, $STRIDE do\n  v = v + @(c * |)$channel_load\nend",
    { 3, "$scratch\n$scratch_update\n@(|$scratch_update)\n$scratch_result" },
  },
  neighbour = {
    "(a$AT[j + d] or 0)",
    "a$AT[(j + d - 1) % @(w|w|period) + 1]",
    "a$AT[math.min(math.max(j + d, 1), w)]",
    "$far_neighbour",
  },
  channel_load = { "pixels$AT[j][c]", "flat$AT[$STRIDE * (j - 1) + c]" },
  scratch = { "local t = gpu.private(@(4|4|9|40)@(|, '$WIDE'))", "local t = {$load, 0, $load, 1}" },
  slot = { "@(1|2|3|4)", "keys$AT[j] % !(4|50) + 1", "j % 4 + 1" },
  scratch_update = {
    "t[@(1|2|3|4|keys$AT[j] % 4 + 1)] = $term",
    "for d = 1, @(4|3|keys$AT[j] % 5) do\n  t[d] = @(|t[d] + )$neighbour\nend",
    "for d = 1, 3 do\n  local k = (keys$AT[j + d] or 0) % 4 + 1\n  t[k] = t[k] + @(1|$load)\nend",
    "if @($guard|t[1] > t[3]) then\n  t[1], t[3] = t[3], t[1]\nend",
  },
  scratch_result = { "local v = t[$slot] - t[$slot]", "local v = 0\nfor k = 1, 4 do\n  v = v + k * t[k]\nend" },
  channel_cell = { "out_pixels$AT[j][c]", "out_flat$AT[$STRIDE * (j - 1) + c]" },
  store = {
    { 3, "out$AT[@(j|j|w + 1 - j|(j + shift) % w + 1)!(| + 1)] = $FIT" },
    "out$AT[j] = $FIT\nv = out$AT[j] + $load\nout$AT[j] = $FIT",
    "v = v + out$AT[j]\nout$AT[j] = $FIT",
    {
      2,
      "for c = @(1|1|2), $STRIDE@(||, 2) do\n  $CHANNEL_CELL = $FIT\n"
        .. "  v = @(v + 1|$CHANNEL_CELL - c|$channel_load)\nend",
    },
    "for c = 1, $STRIDE do\n  if @($channel_load > 2|c ~= shift) then\n    $CHANNEL_CELL = $FIT\n  end\nend",
    "out_pixels$AT[j][$channel] = $FIT\nv = out_pixels$AT[j][$channel] + 1\nout_pixels$AT[j][$channel] = $FIT",
    "out_flat$AT[$STRIDE * j - !(1|-1)] = $FIT\n@(|v = $term)\nout_flat$AT[$STRIDE * j] = $FIT",
    "out_flat$AT[$STRIDE * (w - j) + @(1|2)] = $FIT",
    "$far_store",
  },
  bin = { { 3, "keys$AT[j] % bins + 1" }, "(keys$AT[j] * 37 + j) % bins + 1", "j % bins + !(1|2)", "1", "bins" },
  -- One kind of accumulation serves the whole program, since two in one array would be a race.
  update = {
    { 3, "sums[k] = sums[k] @(+ 1|+ v % 64|- v % 16|+ keys$AT[j] % 8)" },
    "v = $FIT\nextremes[k] = math.@(min|max)(extremes[k], v)",
    "v = $FIT\nif v @(<|>) extremes[k] then\n  extremes[k] = v\nend",
  },
  accumulation = {
    "local k = $bin\n$UPDATE",
    "for d = 1, @(2|keys$AT[j] % 3) do\n  local k = (j * d) % bins + 1\n  $UPDATE\nend",
  },
  effect = { { 5, "$store" }, { 2, "$accumulation" } },
  guarded_effect = { { 3, "$effect" }, "if $guard then\n  $effect\nend" },
  element = { "$computation\n$guarded_effect" },
  span = {
    { 5, "1, !(w|w + 1)" },
    "2, w - 1",
    "w, 1, -1",
    "1, w, @(2|3)",
    "keys[i][1] % w + 1, w",
    "1, keys[i][1] % (w + 1)",
    "1, math.min(i, w)",
  },
  fold = {
    { 3, "v = v @(+|+|-) $term" },
    { 2, "v = v + a[i][j] * @(b[i][j]|b[1][j]|lut[keys[i][j] + 1])" },
    { 2, "v = math.@(min|max)(v, $term)" },
    "if $guard then\n  v = v + @(1|$load)\nend",
    "local x = $load\nif x @(<|>|>=) v then\n  v, n = x, j\nend",
    "v, n = v + $load, math.max(n, $load)",
    "v = v + $load\nif @(v > $constant|keys[i][j] == 255) then\n  n = j\n  break\nend",
    "v = v + $load\nout[i][j] = $FIT",
  },
  -- Vectors run along a loop only if it goes up by one and is simple enough.
  plain_span = { { 3, "1, w" }, "2, w - 1", "keys[i][1] % 3 + 1, !(w|w + 1)", "1, w - keys[i][1] % 4" },
  plain_load = { { 4, "@(a|b)[i][j]" }, "b[1][j]", "a[i][w + 1 - j]", "flat[i][$STRIDE * j - 1]" },
  plain_term = {
    { 2, "$plain_load" },
    "$plain_load * $plain_load",
    "math.abs($plain_load - $plain_load)",
    "($plain_load > $constant and 1 or 0)",
  },
  plain_fold = {
    { 3, "v = v @(+|+|-) $plain_term" },
    { 2, "v = math.@(min|max)(v, $plain_term)" },
    "if $plain_load @(<|>) $constant then\n  v = v + @(1|$plain_load)\nend",
    "local x = $plain_load\nif x @(<|>) v then\n  v = x\nend",
    "v, n = v + $plain_term, math.@(min|max)(n, $plain_load)",
    "n = n + $plain_load\nlocal v = $plain_term\nout[i][j] = $FIT",
  },
  row = {
    {
      9,
      "local v, n = @(0|0|5|a[i][1]), 0\nfor j = $plain_span do\n  $plain_fold\nend\ntotals[i] = v + n\n"
        .. "@(|for j = $plain_span do\n  local v = $plain_load - v\n  out[i][j] = $FIT\nend)",
    },
    {
      5,
      "local v, n = @(0|0|5|a[i][1]), 0\nfor j = $span do\n  $fold\nend\ntotals[i] = v + n\n"
        .. "@(||for j = 1, w do\n  local v = a[i][j] - v\n  out[i][j] = $FIT\nend)",
    },
    {
      2,
      "local v = 0\nfor k = starts[i], starts[i + 1] - !(1|0) do\n"
        .. "  v = @(v + entries[k]|v + entries[k] * lut[k % 256 + 1]|math.max(v, entries[k]))\nend\ntotals[i] = v",
    },
    { 2, "for j = $span do\n  $element\nend" },
    -- In some rounds `twin` is `out`, so the loop changes what it loads.
    { 2, "for j = $span do\n  local v = twin[i][@(1|w|period|math.max(j - 1, 1))] + $load\n  out[i][j] = $FIT\nend" },
  },
}
