local add = require("spec.support.misuse.calls.add")

local function double(x)
  return 2 * x
end

add.func("grad", add.given(double))
add.func("checkpoint", add.given(double))
add.func("with_gradient", add.given(double, double))
add.func("constant", function(new)
  return new.vector
end)
