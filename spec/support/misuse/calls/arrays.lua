local add = require("spec.support.misuse.calls.add")

local func, given, method = add.func, add.given, add.method

-- stylua: ignore start
method("array", "permute", function() return { 2, 1 } end, "matrix")
add.calls["array:squeeze"] = function(new) return new.vector.squeeze, new.vector:unsqueeze(1), { 1 } end
method("array", "unsqueeze", given(-1))
method("array", "diagonal", given(1), "matrix")
method("array", "broadcast_to", function() return { 2, 4 } end)
method("array", "softmax", given(1))
method("array", "log_softmax", function() return { dim = 1 } end)
method("array", "logsumexp", function() return { dim = { 1, 2 }, keepdim = true } end, "matrix")
method("array", "var", function() return { dim = { 1 }, keepdim = true, correction = 0.5 } end, "matrix")
method("array", "sort along a dimension", function() return { dim = 1 } end, "matrix")
method("array", "gather along a dimension", function(new) return new.indices, 1 end)
method("array", "scatter along a dimension", function(new)
  return new.indices, new.vector, { dim = 1, reduce = "max" }
end)
method("array", "roll", function() return { 1, -1 }, { dim = { 1, 2 } } end, "matrix")
method("array", "roll by one shift", given(1, 1))
method("array", "pad", function() return { { 1, 2 } }, { value = 1.5 } end)
method("array", "pad by reflection", function() return 1, { mode = "reflect" } end)
for name in ("diag tril triu"):gmatch("%S+") do
  method("array", name, given(1), "matrix")
end
method("array", "nonzero")
add.calls["array:__index by a mask"] = function(new)
  return getmetatable(new.vector).__index, new.vector, new.booleans
end
add.calls["array:__newindex by a mask"] = function(new)
  return getmetatable(new.vector).__newindex, new.vector, new.booleans, 1.5
end
method("array", "topk", function() return 2, { dim = 1, largest = false } end)
method("array", "searchsorted", function(new) return new.vector, { side = "right" } end)
method("array", "unique", function() return { return_inverse = true, return_counts = true } end)
method("array", "median", given(1))
method("array", "quantile", function() return { 0.25 }, { dim = 1, interpolation = "nearest" } end)
for name in ("isclose allclose"):gmatch("%S+") do
  method("array", name, function(new) return new.vector, { rtol = 0.5, atol = 0.5, equal_nan = true } end)
end
func("randint", function() return 1, 6, { 4 }, { dtype = "int32" } end)
func("randperm", given(4, "int32"))
-- stylua: ignore end
