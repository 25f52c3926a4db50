-- Holds a kernel against the host's interpreter, on each of the inputs.
local assert = require("luassert")
local gpu = require("gpu")

return function(inputs, kernel)
  local expected = {}
  for index, input in ipairs(inputs) do
    expected[index] = kernel(input)
  end
  assert.same(expected, gpu.run_on_gpu(inputs, kernel))
end
