-- The rules of gpu.grad, by subject. A function that has none here is refused by name.
---@param gpu table the module
return function(gpu)
  require("gpu.grad.rules.memory")
  require("gpu.grad.rules.elementwise")
  require("gpu.grad.rules.launches")
  local record = require("gpu.grad.record")
  record.define(gpu, "concat stack", record.enter)
  record.define(require("gpu.core").array_methods, "sum", function(call, array, ...)
    local tape = require("gpu.grad.tape")
    local place = tape.place(array)
    return tape.derive(call(array, ...), function(g)
      tape.add(place, g)
    end)
  end)
end
