local add = require("spec.support.misuse.calls.add")

local func = add.func

local function positive(new)
  return new.matrix:assign({ { 2, 1 }, { 1, 2 } })
end

-- stylua: ignore start
func("solve", function(new) return new.matrix, new.matrix end)
func("lstsq", function(new) return new.matrix, new.matrix, { rcond = 1e-5 } end)
func("cholesky", function(new) return positive(new), { upper = true } end)
func("qr", function(new) return new.matrix, { mode = "complete" } end)
func("svd", function(new) return new.matrix, { full_matrices = true, compute_uv = true } end)
func("eigh", function(new) return positive(new), { eigvals_only = false } end)
-- stylua: ignore end
