-- gpu.cg, whose work solver.lua does.
local Solver = require("gpu.algorithms.solver")
local core = require("gpu.core")

---Solves A x = b by conjugate gradients, for a symmetric, positive definite A.
---@param A gpu.Sparse|gpu.Array|gpu.Table|gpu.LinearFunction
---@param b gpu.Array|gpu.Table
---@param options? gpu.SolveOptions
---@return gpu.Array? x nil without convergence
---@return gpu.SolveInfo info
local function cg(A, b, options)
  return Solver:new(A, b, options == nil and {} or options):run()
end

return core.public(cg, "gpu.cg(A, b, {x0 =, tolerance =, max_iterations =, precondition =})", 3)
