-- The rules of gpu.grad, by subject. A function that has none here is refused by name.
---@param gpu table the module
return function(gpu)
  require("gpu.grad.rules.memory")
  require("gpu.grad.rules.elementwise")
  require("gpu.grad.rules.launches")
  require("gpu.grad.rules.reductions")
  require("gpu.grad.rules.products")
  require("gpu.grad.record").define(gpu, "concat stack", require("gpu.grad.record").enter)
end
