-- Kernels that update a matrix in place, through any of its views. Only the oracle knows which have a race.
local arrays = require("spec.support.fuzz.grammars.arrays")
local grammar = require("spec.support.fuzz.grammar")

return grammar.merge(arrays, {
  program = {
    [=[
local n, pivot, colour = ({@(7|8), @(4|5), @(1|2|3)})[round], ({3, 1, 2})[round], round % 2
local side = 2 * n + 2
local m = gpu.array(filled($pool, 1, side, 1, side), "$dtype")
local p, q, flat = $view, $view, m:reshape({side * side})
local function at(matrix, i, j) return matrix[i] and matrix[i][j] or 0 end
local function visit(i, j)
  @(|if $guard then return end)
  $statement
  @(||$statement)
end
$launch
return m]=],
  },
  launch = {
    { 4, "gpu.each({n, n}, visit)" },
    "gpu.each(n, function(i)\n  for j = @(1|i|pivot), n do visit(@(i, j|j, i)) end\nend)",
    "gpu.each(n * n, function(k) visit(math.floor((k - 1) / n) + 1, (k - 1) % n + 1) end)",
    [=[
gpu.kernel(function()
  local i, j = gpu.global_id(2), gpu.global_id(1)
  if i <= n and j <= n then visit(i, j) end
end):launch({grid = {math.ceil(n / 4), math.ceil(n / 2)}, block = {4, 2}})]=],
  },
  view = {
    { 6, "m" },
    "m:transpose()",
    "m[{{2, side}, {@(1|2), side}}]",
    "m[{{@(1|2), side, 2}}]",
    "m[{{}, {@(1|2), side, 2}}]",
    "m[{{side, 1, -1}}]",
    "m[{{}, {n + 1, side}}]",
  },
  row = { { 6, "i" }, "i + 1", "j", "pivot", "n + 1 - i", "2 * i", "2 * i - 1", "i + n", "i % n + 1" },
  column = { { 6, "j" }, "j + 1", "i", "pivot", "n + 1 - j", "2 * j - colour", "2 * j - (i + colour) % 2", "j + n" },
  offset = { "", "", " - 1", " + 1", " + 2" },
  read = {
    { 3, "at(@(p|q), $ROW$offset, $COLUMN$offset)" },
    { 2, "at(@(p|q), $row, $column)" },
    "$CELL",
    "(flat[($row - 1) * @(side|n) + $column] or 0)",
  },
  cell = { { 5, "p[$ROW][$COLUMN]" }, "flat[($ROW - 1) * @(side|n) + $COLUMN]" },
  guard = {
    { 2, "(i @(+|-) j) % 2 @(==|~=) colour" },
    "@(i|j) % 2 == @(0|colour)",
    { 2, "i @(<|<=|>|==|~=) j" },
    { 2, "@(i|j) @(<|<=|>|==|~=) pivot" },
    "i + j @(==|<|>) n + 1",
    "2 * @(i|j) <= n",
  },
  condition = { { 3, "$guard" }, { 2, "$guard @(and|and|or) $guard" }, "not ($guard)" },
  store = {
    { 4, "$CELL = ($read + $read + i) % 50" },
    "q[$row][$column] = ($read + j) % 50",
    "$CELL, $OTHER = $OTHER, $CELL",
  },
  other = { "@(p|q)[$row][$column]" },
  statement = { "$store", { 3, "if $condition then\n  $store\nend" } },
})
