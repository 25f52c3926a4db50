local gpu = require("gpu")

---The heat equation as a user first writes it: a new closure and a new array at every step.
---@param u gpu.Array
---@param rate number
---@param steps integer
---@return gpu.Array
return function(u, rate, steps)
  for _ = 1, steps do
    u = gpu.run_on_gpu(u, function(v, i, j)
      local up, down = u[i - 1] and u[i - 1][j] or 0, u[i + 1] and u[i + 1][j] or 0
      return v + rate * (up + down + (u[i][j - 1] or 0) + (u[i][j + 1] or 0) - 4 * v)
    end)
  end
  return u
end
