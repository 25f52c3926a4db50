-- Well-known kernels that work in place, each with the mistakes that people make in it.
local arrays = require("spec.support.fuzz.grammars.arrays")
local grammar = require("spec.support.fuzz.grammar")

local ELEMENTWISE = {
  [=[
-- A red-black sweep.
local a = $vector
for colour = 0, 1 do
  gpu.each(n, function(i)
    if !(@(i % 2 == colour|(i + colour) % 2 == 0|i % 2 ~= colour)|i % 3 ~= colour|i > colour) then
      a[i] = ((a[i - !(1|2)] or 0) + (a[i + !(@(1|3)|2|4)] or 0) + @(a[i]|1)) % 50
    end
  end)
end
return a]=],
  [=[
-- A red-black sweep of a grid.
local m = $matrix
for colour = 0, 1 do
  gpu.each({rows, n}, function(i, j)
    if !((i + j)|i|j|(i * n + j)) % 2 == colour and i > 1 and i < rows then
      m[i][j] = (m[i - 1][j] + m[i + 1][j] + (m[i][j - 1] or 0) + (m[!(i|i - 1)][j + 1] or 0)) % 50
    end
  end)
end
return m]=],
  [=[
-- Only the cells of one colour are launched.
local a = $vector
for colour = 0, 1 do
  gpu.each(math.floor(n / 2), function(h)
    local i = !(2 * h - colour|h + colour)
    a[i] = ((a[i - 1] or 0) + (a[i + !(1|2)] or 0)) % 50
  end)
end
return a]=],
  [=[
-- An update through a permutation.
$indices
local a, b = $vector, $vector
gpu.each(n, function(i)
  local k = !(order[i]|math.min(keys[i], n))
  a[k] = (a[!(k|i|order[k])] * 3 + !(b|a)[i]) % 50
end)
return a]=],
  [=[
-- Elimination, modulo a prime.
local m = $matrix
for pivot = 1, math.min(rows, n) do
  gpu.each({rows, n}, function(i, j)
    if !(@(i > pivot|i ~= pivot)|i >= pivot) and !(j > pivot|j >= pivot) then
      m[i][j] = (m[i][j] @(+|-) m[i][pivot] * m[pivot][j]) % 47
    end
  end)
end
return m]=],
  [=[
-- Elimination, with a row for each element.
local m = $matrix
for pivot = 1, math.min(rows, n) do
  gpu.each(rows, function(i)
    if !(i == pivot|i < pivot) then return end
    local row, factor = m[i], m[!(i|rows + 1 - i)][pivot]
    for j = pivot, n do
      row[j] = (row[j] - factor * m[pivot][j]) % 47
    end
  end)
end
return m]=],
  [=[
-- A reversal by swaps.
local a = $vector
gpu.each(!(math.floor(n / 2)|n|math.min(n, math.floor(n / 2) + 1)), function(i)
  local other = @(n|#a) + !(1|0) - i
  @(a[i], a[other] = a[other], a[i]|local kept = a[i]
  a[i] = a[other]
  a[other] = kept)
end)
return a]=],
  [=[
-- A transposition in place.
local side = n % 11 + 1
local m = gpu.array(filled($pool, 1, side, 1, side), "$DTYPE")
gpu.each({side, side}, function(i, j)
  if !(@(i < j|j <= i)|i ~= j|i + j > side) then
    m[i][j], m[j][i] = m[j][i], m[i][j]
  end
end)
return m]=],
  [=[
-- Passes of an odd-even sort.
local a = $vector
for pass = 1, 4 do
  gpu.each(n, function(i)
    if !(i % 2 == pass % 2|i > pass) and i < n and a[i] > a[i + 1] then
      a[i], a[i + 1] = a[i + 1], a[i]
    end
  end)
end
return a]=],
  [=[
-- Butterflies.
local a = $vector
for _, span in ipairs({1, 2, 4}) do
  gpu.each(n, function(i)
    local low = math.floor((i - 1) / span) * !(2 * span|span) + (i - 1) % span + 1
    local high = low + span
    if high <= n then
      local x, y = a[low], a[high]
      a[low], a[high] = (x + y) % 50, (x - y) % 50
    end
  end)
end
return a]=],
  [=[
-- Flat indices.
local a = gpu.array(filled($pool, 1, rows * n), "$DTYPE")
gpu.each({rows, n}, function(i, j)
  local k = @((i - 1) * !(n|(n - 1)|1) + j|i + (j - 1) * !(rows|(rows - 1)))
  a[k] = (a[k] * 2 + (a[!(k|k + 1|k - n|j)] or 0) + i) % 50
end)
return a]=],
  [=[
-- Running totals within chunks.
local a, chunk = $vector, @(4|round + 2)
gpu.each(math.ceil(n / chunk), function(c)
  for k = (c - 1) * chunk + !(2|1), math.min(n, c * chunk + !(0|1)) do
    a[k] = ((a[k - 1] or 0) + a[k]) % 50
  end
end)
return a]=],
  [=[
-- A strided loop.
local a, workers = $vector, @(8|round + 3)
gpu.each(workers, function(w)
  for k = w, n, !(workers|workers - 1|1) do
    a[k] = (a[k] * 3 + (a[k - !(workers|1)] or 0)) % 50
  end
end)
return a]=],
  [=[
-- A tree of sums, one level a launch.
local a, live = $vector, n
while live > 1 do
  local half = math.ceil(live / 2)
  gpu.each(live - half, function(i)
    a[i] = @(math.max(a[i], a[i + !(half|half - 1|1)])|(a[i] + a[i + !(half|half - 1|1)]) % 50)
  end)
  live = half
end
return a]=],
  [=[
-- A wavefront.
local m = $matrix
for diagonal = 2, rows + n do
  gpu.each(rows, function(i)
    local j = diagonal - !(i|1)
    if i > 1 and j > 1 and j <= n then
      m[i][j] = (math.max(m[i - 1][j], m[i][j - 1]) + m[i - 1][j !(- 1|+ 1)]) % 50
    end
  end)
end
return m]=],
  [=[
-- Interleaved views.
local a = gpu.array(filled($pool, 1, 2 * n + 2), "$DTYPE")
local odd, even = a[{{1, 2 * n, 2}}], a[{{!(2, 2 * n, 2|3, 2 * n + 1, 2|2, n + 1|2 * n - 1, 1, -2)}}]
gpu.each(n, function(i)
  odd[i] = (even[i] + (even[i @(+|-) 1] or 0) + odd[!(i|1)]) % 50
end)
return a]=],
  [=[
-- Columns and rows of one matrix.
local m = $matrix
local source, target = @(m[1], m[!(2|1)]|m[{{}, 1}], m:transpose()[!(n|1)]|m[{1, {n, 1, -1}}], m[!(rows|1)])
gpu.each(#target, function(i)
  target[i] = (source[i] + (source[i + 1] or 0)) % 50
end)
return m]=],
  [=[
-- A flat view beside its matrix.
local m = $matrix
local flat = m:reshape({rows * n})
gpu.each({rows, n}, function(i, j)
  m[i][j] = (flat[!((i - 1) * n + j|(j - 1) * rows + i|j)] + j) % 50
end)
return m]=],
  [=[
-- Two buffers that change places.
local a, b = $vector, $vector
for _ = 1, 3 do
  gpu.each(n, function(i)
    b[i] = ((!(a|b)[i - 1] or 0) + (a[i + 1] or 0)) % 50
  end)
  a, b = !(b, a|b, b)
end
return a, b]=],
  [=[
-- Borders are filled from the inside.
local m = $matrix
gpu.each({rows, n}, function(i, j)
  if i == 1 or i == rows then
    m[i][j] = m[i == 1 and !(2|rows) or rows - 1][j]
  !(|else m[i][j] = 1)
  end
end)
return m]=],
  [=[
-- Flags that many set.
$indices
local a, seen = $vector, gpu.full(5, 0, "$dtype")
gpu.each(n, function(i)
  if !(a[i] > 2|seen[keys[i]] == 0) then
    seen[keys[i]] = @(1|i % 50)
  end
  a[i] = !(1|seen[1])
end)
return a, seen]=],
}

local COOPERATIVE = {
  [=[
-- A tree of sums.
tile[t] = a[g] % 2
$barrier
local span = math.floor(size / 2)
while span >= 1 do
  if t <= span then
    @(tile[t] = tile[t] + tile[t + span]|tile[t] = math.max(tile[t], tile[t + span]))
  end
  $barrier
  span = math.floor(span / 2)
end
@(b[g] = tile[1]|if t == 1 then b[gpu.block_id()] = tile[1] end)]=],
  [=[
-- A tree with interleaved addresses.
tile[t] = a[g]
local span = 1
while span < size do
  $barrier
  if (t - 1) % !((2 * span)|span) == 0 and t + span <= size then
    tile[t] = (tile[t] + tile[t + span]) % 50
  end
  span = span * 2
end
$barrier
b[g] = tile[1]]=],
  [=[
-- A scan.
tile[t] = a[g]
local span = 1
while span < size do
  $barrier
  local before = tile[t - span] or 0
  $barrier
  tile[t] = (tile[t] + before) % 50
  span = span * 2
end
b[g] = tile[!(t|size)]]=],
  [=[
-- A scan between two rows.
local pair, from = gpu.shared({2, size}, "$DTYPE"), 1
pair[1][t] = a[g]
for level = 0, 2 do
  $barrier
  pair[!(3 - from|from)][t] = (pair[from][t] + (pair[from][t - level - 1] or 0)) % 50
  from = 3 - from
end
b[g] = pair[from][t]]=],
  [=[
-- A reversal within each block.
tile[t] = a[g]
$barrier
a[g] = tile[size + 1 - t]]=],
  [=[
-- A rotation in the device's memory.
local first = g - t
local next_one = a[!(first + t % size + 1|g % n + 1)]
$barrier
a[g] = next_one]=],
  [=[
-- A stencil with a halo.
local wide = gpu.shared(size + 2, "$DTYPE")
wide[t + 1] = a[g]
if t == 1 then
  wide[1], wide[size + 2] = a[g - 1] or 0, a[g + size] or 0
end
$barrier
!(b|a)[g] = (wide[t] + wide[t + 1] + wide[t + 2]) % 50]=],
  [=[
-- A grid-stride loop.
for k = !(g|t), #long, !(size * gpu.grid_size()|size) do
  long[k] = (long[k] * 3 + a[g]) % 50
end]=],
  [=[
-- A tile is filled again on each pass.
local sum = 0
for pass = 0, gpu.grid_size() - 1 do
  tile[t] = a[pass * size + t]
  $barrier
  for k = 1, math.min(size, 5) do
    sum = sum + tile[k] * t
  end
  $barrier
end
!(b|a)[g] = sum % 50]=],
  [=[
-- One thread tells the others.
if t == @(1|size) then
  !(tile[1]|b[1]) = a[g]
end
$barrier
a[g] = (a[g] + tile[1] + b[1]) % 50]=],
  [=[
-- Any thread may raise a flag.
if a[g] > 10 then tile[1] = 1 end
$barrier
b[g] = tile[1]]=],
  [=[
-- A histogram for each block.
local bins = gpu.shared(2, "int32")
local k = a[g] % 2 + 1
@(bins[k] = bins[k] + 1|gpu.atomic_add(bins, k, 1))
$barrier
if t <= 2 then
  local count = bins[t] % 7
  @(b[t] = b[t] + count|b[t] = math.max(b[t], count))
end
!(|a[g] = b[1])]=],
  [=[
-- A reduction is no barrier.
tile[t] = a[g]
local most = gpu.block_reduce(a[g], math.max)
$barrier
b[g] = (tile[t % size + 1] + most) % 50]=],
  [=[
-- Passes of an odd-even sort.
tile[t] = a[g]
for pass = 1, 4 do
  $barrier
  if !(t % 2 == pass % 2|t > 0) and t < size and tile[t] > tile[t + 1] then
    tile[t], tile[t + 1] = tile[t + 1], tile[t]
  end
end
$barrier
a[g] = tile[t]]=],
}

return grammar.merge(arrays, {
  program = { { 5, "local n, rows = $sizes, 3 + round\n$elementwise" }, { 3, "$blockwise" }, { 0.3, "$tiled" } },
  vector = { 'gpu.array(filled($pool, 1, n), "$DTYPE")' },
  matrix = { 'gpu.array(filled($pool, 1, rows, 1, n), "$DTYPE")' },
  elementwise = ELEMENTWISE,
  cooperative = COOPERATIVE,
  barrier = { "!(gpu.barrier()|)" },
  blockwise = {
    [=[
local size, blocks = $threads, $blocks
local n = size * blocks
local a, b, long = $vector, $vector, gpu.array(filled($pool, 1, 3 * n + 1), "$DTYPE")
gpu.kernel(function(a, b)
  local t, g = gpu.thread_id(), @(gpu.global_id()|(gpu.block_id() - 1) * gpu.block_size() + gpu.thread_id())
  local tile = gpu.shared(@(size|gpu.block_size()), "$DTYPE")
  $cooperative
end):launch({grid = {blocks}, block = {size}}, a, b)
return a, b, long]=],
  },
  tiled = {
    [=[
-- A transposition in tiles.
local side, blocks = @(2|4|8), $blocks
local n = side * blocks
local rows = n
local from, to = $matrix, $matrix
gpu.kernel(function(from, to)
  local tile = gpu.shared({side, side @(|+ 1)}, "$DTYPE")
  local x, y = gpu.thread_id(1), gpu.thread_id(2)
  tile[y][x] = from[gpu.global_id(2)][gpu.global_id(1)]
  $barrier
  to[(gpu.block_id(1) - 1) * side + y][(gpu.block_id(2) - 1) * side + x] = tile[x][y]
end):launch({grid = {blocks, blocks}, block = {side, side}}, from, !(to|from))
return to]=],
  },
})
