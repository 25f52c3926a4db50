-- The stages that a program is made of, each with its weight, its grammar and the rank that it needs, if any.
--
-- Beside the names of kernels.lua, a stage has the array `z` to write to, and `$TARGET`, a variable for a new array.
-- If it `may_overlap`, then `z` may share cells with what it reads.
local grammar = require("spec.support.fuzz.grammar")
local kernels = require("spec.support.fuzz.gradients.kernels")

local RETURNING = "\n  $body\n  return $result\nend"

local function stage(weight, program, ...)
  return { weight, grammar.merge({ program = program }, ...) }
end

local MAPPING = {
  first = { "one" },
  second = { "other" },
  operands = { "x, @(y|y|row|k|s|x * y|y[$corner]), $positions" },
}

local EXPRESSIONS = {
  scalar = { { 2, "k" }, "s", "p.rate", "p.taps[3]", "0.75" },
  operand = { { 3, "x" }, { 3, "y" }, "(x * $scalar)", "(y - row)", "($scalar - y)", "$ranked" },
  expression = {
    { 3, "$operand @(+|-|*|*) $operand" },
    { 2, "$operand:@(sin|cos|tanh|abs)() * $operand" },
    "$operand / (1.5 + $operand:sin())",
    "(0.5 + $operand ^ 2):@(sqrt|log)()",
    "$operand:@(minimum|maximum)(@($operand|$scalar))",
    "gpu.where(x:gt(0.05), x:@(sqrt|log)(), $operand)",
    "gpu.where(holes:gt(0), x / holes, y)",
    "$operand * gpu.constant(y)",
    "x - y:mean()",
  },
}

return {
  stage(3, { "$TARGET = gpu.generate($shape, function($indices)" .. RETURNING .. ")" }),
  stage(2, { "$TARGET = gpu.run_on_gpu(x, function(one, $indices)" .. RETURNING .. ")" }, { first = { "one" } }),
  stage(2, { "$TARGET = gpu.map(function(one, other, $indices)" .. RETURNING .. ", $operands)" }, MAPPING),
  stage(3, {
    "gpu.generate($shape, function($indices)" .. RETURNING .. ", {out = z})",
    "gpu.run_on_gpu(x, function(_, $indices)" .. RETURNING .. ", {out = z})",
    "gpu.map(function(one, other)\n  return one * math.sin(other + k)\nend, @(z, x|x, z|x, y), {out = z})",
  }, { may_overlap = true }),
  stage(1, {
    "local first, second = gpu.generate($shape, function($indices)\n  $body\n  return v, $result\nend)\n"
      .. "$TARGET = @(first|second|first * second)",
  }, { exit = { "return $term, t" } }),
  stage(0.5, {
    "$TARGET = gpu.generate(w, function(j)\n  $body\n  return {v, $result}\nend)@([{{}, 2}]|:transpose():sum(1))",
  }, { exit = { "return {$term, t}" }, rank = 1 }),
  stage(0.5, { "s = gpu.generate($shape, function($indices)" .. RETURNING .. ", {lazy = true}):mean()" }),

  stage(5, {
    { 3, "gpu.each($shape, function($indices)\n  $body\n  $OWN = $result\nend)" },
    "gpu.each($shape, function($indices)\n  $body\n  if $condition then $OWN = $result end\nend)",
    "gpu.each($shape, function($indices)\n  $body\n  $store\n  $assignment\n  $OWN = $OWN * v + t\nend)",
  }, kernels.storing),
  stage(
    4,
    {
      "gpu.each($shape, function($indices)\n  $body\n  v = $result\n  $last\nend)",
    },
    kernels.accumulating,
    {
      exit = { "return" },
      last = { "local at, value = @(1|j|index[j]|index[j]|j % w + 1), v\n$FOLD" },
    }
  ),
  stage(
    1,
    { "gpu.each($shape, function($indices)\n  $body\n  $accumulation\n  $OWN = $result\nend)" },
    kernels.storing
  ),
  stage(1, { "$TARGET = gpu.generate($shape, function($indices)" .. RETURNING .. ")" }, kernels.accumulating),

  -- An element reaches its cell through two views.
  stage(1, {
    "local mirror = z[{{w, 1, -1}}]\ngpu.each(w, function(j)\n  $body\n  $store\n  $cell = $cell * v + t\nend)",
  }, kernels.storing, { rank = 1, cell = { "z[j]", "mirror[w + 1 - j]" } }),
  -- An element uses several cells of its row, of which any two may be the same.
  stage(1, {
    "gpu.each(h, function(i)\n  local j = (i + 1) % w + 1\n  $body\n  $store\n  $cell = $cell * v + t\nend)",
  }, kernels.storing, { rank = 2, cell = { "z[i][j]", "z[i][1]", "z[i][index[j]]", "z[i][l % w + 1]" } }),
  -- Each element has a row to itself.
  stage(
    2,
    {
      "gpu.each(h, function(i)\n  local carried = 0\n  for j = @(1, w|1, w|w, 1, -1) do\n    $body\n"
        .. "    z[i][j] = math.sin(v + carried) + 0.5 * $neighbour\n"
        .. "    carried = @(0.5 * math.sin(t)|z[i][j]|0)\n  end\nend)",
    },
    kernels.storing,
    {
      rank = 2,
      own = { "z[i][j]", "z[i][j]", "z[i][order[j]]" },
      neighbour = { "(z[i][j @(-|-|+) 1] or 0)", "z[i][index[j]]" },
      load = { { 3, "$read" }, "$neighbour" },
    }
  ),
  stage(0.5, {
    "gpu.each(h, function(i)\n  z[i] = @(x[i]|x[i % h + 1]|row|k * x[i][1])\n  z[i][w] = z[i][1] * y[i][w]\nend)",
  }, { rank = 2 }),
  -- Each half of a red-black sweep reads what the other writes.
  stage(1, {
    "for colour = 0, 1 do\n  gpu.each(w, function(j)\n    if j % 2 == colour then\n      $body\n"
      .. "      z[j] = $result + 0.5 * (z[j - 1] or 0)\n    end\n  end)\nend",
  }, kernels.storing, { rank = 1, own = { "z[j]" }, load = { { 2, "$read" }, "(z[j @(-|+) 1] or 0)", "z[j]" } }),
  -- A history, which gains a row with each launch or with each step of a kernel's loop.
  stage(2, {
    "local history = gpu.zeros({4, w})\nhistory[1] = x\nfor step = 1, 3 do\n  gpu.each(w, function(j)\n    $body\n"
      .. "    history[step + 1][j] = math.sin($result)\n  end)\nend\n$TARGET = history@([4]|:sum(1))",
  }, { rank = 1, x = { "history[step]" }, exit = { "return" } }),
  stage(1, {
    "local history = gpu.zeros({6, w})\nhistory[1] = x\ngpu.each(w, function(j)\n  for step = 1, @(5|count[j]) do\n"
      .. "    $body\n    history[step + 1][j] = math.sin($result)\n  end\nend)\n$TARGET = history:sum(1)",
  }, { rank = 1, first = { "history[step][j]" }, exit = { "return" } }),
  stage(1.5, {
    "gpu.each(w, function(j)\n  local particle = particles[j]\n  $body\n"
      .. "  particle.at, particle.speed = particle.at + 0.1 * v, @(t|particle.speed * t)\nend)",
  }, kernels.storing, { rank = 1, own = { "particle.@(at|speed)" }, writes = "particles" }),

  -- The rest launch no function of the program's.
  expressions = {
    { 3, grammar.merge(EXPRESSIONS, { program = { "$TARGET = $expression" } }) },
    { 2, grammar.merge(EXPRESSIONS, { program = { "z:assign($expression)" }, may_overlap = true }) },
    { 2, grammar.merge(EXPRESSIONS, { program = { "s = ($expression):@(mean|mean|max)()" } }) },
    {
      3,
      grammar.merge(EXPRESSIONS, {
        may_overlap = true,
        program = {
          "z:fill($scalar)",
          "z:assign(@(x|row))",
          "z$origin = x$origin * $scalar",
          "s = (k * x$origin + s):@(sin|cos|tanh)()",
          "s = s * k - p.rate / (1 + k ^ 2)",
          "if gpu.constant(x$origin) > 0.1 then s = s * k end",
          "if k < p.rate then z:fill(0.5) end",
        },
      }),
    },
  },
  ranks = {
    {
      origin = { "[1]" },
      corner = { "{{1, 1}}" },
      positions = { "columns" },
      ranked = { "x:gather(index)", "(x:cumsum() / w)", "grid:@(sum|max)(1)" },
    },
    {
      origin = { "[1][w]" },
      corner = { "{{}, {1, 1}}", "{{h, h}}" },
      positions = { "rows, columns" },
      ranked = { "(x * y[{{}, {1, 1}}])", "(x - y:sum(1) / h)" },
    },
  },
}
