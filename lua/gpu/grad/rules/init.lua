-- The rules of gpu.grad, by subject. A function that has none here is refused by name.
---@param gpu table the module
return function(gpu)
  require("gpu.grad.rules.memory")
  require("gpu.grad.rules.elementwise")
  require("gpu.grad.rules.launches")
  require("gpu.grad.rules.constructors")
  require("gpu.grad.rules.reductions")
  require("gpu.grad.rules.folds")
  require("gpu.grad.rules.moves")
  require("gpu.grad.rules.products")
  require("gpu.grad.rules.signal")
  require("gpu.grad.rules.cg")
end
