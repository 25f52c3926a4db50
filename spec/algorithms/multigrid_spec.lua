local gpu = require("gpu")
local systems = require("spec.support.algorithms.systems")

describe("multigrid on a matrix that is its own coarsest level #schedules", function()
  it("solves at once, though the inverse has far longer rows #doubles", function()
    for _, side in ipairs({ 3, 9, 12 }) do
      local system, b = systems.grid(side), gpu.linspace(1, 2, side * side, "float64")
      local x, info = gpu.cg(system:sparse(), b, { precondition = "amg", max_iterations = 1 })
      assert(x, info.message)
      assert.is_true(system:residual(x, b) < 1e-8)
    end
  end)
end)
