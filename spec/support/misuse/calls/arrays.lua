local add = require("spec.support.misuse.calls.add")

local given, method = add.given, add.method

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
-- stylua: ignore end
