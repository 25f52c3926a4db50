-- Kernels in which many elements add to one cell, or keep the least or the greatest there, in plain Lua.
local arrays = require("spec.support.fuzz.grammars.arrays")
local grammar = require("spec.support.fuzz.grammar")

-- Each target has one operation, since two would be a race.
local function target(name)
  local cell, kind = "$" .. name:upper() .. "_CELL", name .. "_kind"
  local function forms(text)
    return (text:gsub("T", cell))
  end
  local function statement(text)
    return forms(
      "!("
        .. text
        .. "|T = (T + v) % 50|T = math.max(T - 1, v)|"
        .. text
        .. "\nresults[i] = T|T = T + 1\nT = math.max(T, w))"
    )
  end
  return {
    [name .. "_cell"] = {
      { 4, name .. "[$key]" },
      name .. "_grid[i % 2 + 1][$key]",
      name .. "_row[$key]",
    },
    [name] = { "$" .. kind:upper() },
    [kind] = {
      { 3, statement("@(T = T + v|T = T + v|T = T - v|T = v + T|T = T + 1|T = T + v * 2 - 1|T = T + x[i] % 3)") },
      statement("@(T = (T or 0) + v|T = plus(T, v)|do local old = T; T = old - v end)"),
      statement("T = w @(<|>) T and w or T"),
      statement("@(T = math.min(T, w)|T = math.min(w, T)|T = math.min(T, x[i] + 45))"),
      statement("@(T = math.max(T, w)|T = math.max(w, T)|T = math.max(T, x[i] + 55))"),
      statement("@(if w > T then T = w end|if T < w then T = w end)"),
      statement("@(if w < T then T = w end|if T > w then T = w end)"),
    },
    [name .. "_arrays"] = {
      (([[
local N, N_grid = gpu.full(6, 60, "$dtype"), gpu.full({2, 6}, 60, "$dtype")
local N_row = @(N_grid[2]|N[{{6, 1, -1}}]|N_grid:reshape({6, 2})[{{}, 1}])]]):gsub("N", name)),
    },
  }
end

return grammar.merge(arrays, target("first"), target("second"), {
  program = {
    {
      3,
      [=[
local n = $sizes
$data
local function visit(i)
  $body
end
@(gpu.each(n, visit)|gpu.each(n, visit)|gpu.each({2, math.floor(n / 2)}, function(i, j) visit(2 * j + 1 - i) end))
return first, first_grid, second, second_grid, tally, results]=],
    },
    {
      2,
      [=[
local size, blocks = @(1|3|8|20|32), $blocks
local n = size * blocks
$data
gpu.kernel(function()
  local i, t = gpu.global_id(), gpu.thread_id()
  @(|local second = gpu.shared(6, "$dtype")
  for k = t, 6, size do second[k] = 60 end
  gpu.barrier())
  $body
  @(|gpu.barrier()
  if blocks == 1 then results[i] = second[t % 6 + 1] end)
end):launch({grid = {blocks}, block = {size}})
return first, first_grid, second, second_grid, tally, results]=],
    },
  },
  data = {
    [=[
$indices
local x, results = gpu.array(filled($pool, 1, n), "$dtype"), gpu.full(n, 0, "float64")
local slot, tally = round + 1, gpu.full(6, 60, "$word")
local function plus(a, b) return a + b end
$first_arrays
$second_arrays]=],
  },
  body = {
    [=[
local v, w = $small, $small * 7 + 50
local k = @(keys[i]|i % 6 + 1|x[i] % 5 + 1)
$placed_first
$placed_second
@(||$atomic)]=],
  },
  small = {
    "x[i] % 4",
    "i % 3",
    "(x[i] > 5 and 1 or 2)",
    "math.floor(x[i] / 8)",
    "(x[i] % 3 - 1)",
    "x[i] % 4 / 2",
    "round",
  },
  key = { { 3, "k" }, "keys[i]", "1", "slot", "i % 5 + 1", "math.floor(x[i] / 4) + 1", "7 - k" },
  placed_first = {
    { 3, "$first" },
    "if $guard then\n  $first\nend",
    "for _ = 1, @(2|i % 3) do\n  $first\nend",
    "if $guard then\n  $first\nelse\n  v = 1\n  $first\nend",
    "$first\n$first",
  },
  placed_second = { "", "$second", "if $guard then\n  $second\nend", "for k = 1, keys[i] do\n  $second\nend" },
  atomic = {
    "gpu.atomic_add(tally, $key, v)\n@(|tally[k] = tally[k] + 1)",
    "gpu.atomic_@(min|max)(tally, $key, w)\n!(|results[i] = tally[k]|tally[k] = 1)",
  },
  guard = { "x[i] > 4", "i % 3 ~= 0", "keys[i] == 2", "round ~= 2" },
})
