-- What the grammars about races share. Values stay small and whole, so that every dtype holds them exactly.
return {
  dtype = { { 3, "float64" }, { 3, "float32" }, { 2, "int32" }, "int64", "uint32", "int16", "uint16", "int8", "uint8" },
  word = { "float64", "float32", "int32", "int64", "uint32" },
  pool = { "{0, 1, 2, 3, 5, 7, 8, 11, 13, 17, 20}" },
  sizes = { "({@(37|67|40), @(16|32|64), @(1|2|3|5|17)})[round]" },
  threads = { "@(2|4|8|16|32|64|64|128)" },
  blocks = { "({@(2|3), 1, @(2|4)})[round]" },
  -- `order` is a permutation of 1 to n, and `keys` has repeats.
  indices = {
    [[
local order, keys = {}, filled({1, 2, 3, 4, 5}, 1, n)
for k = 1, n do
  state = state * 48271 % 2147483647
  local other = state % k + 1
  order[k] = order[other]
  order[other] = k
end
@(|order = gpu.array(order, "@(int32|int64|uint16|float64)"))
@(|keys = gpu.array(keys, "@(int32|uint8|int64|float32)"))]],
  },
}
