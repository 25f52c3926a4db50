local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a sparse matrix of %d uneven rows times a vector",
  sizes = { small = 1000, medium = 250000, large = 5000000 },
  dtypes = { "float64" },
  tolerance = 1e-10,
  data = function(n)
    local noise = common.noise({ n }, 11)
    -- Half the rows have at most 4 entries, and the longest have 64.
    local first = gpu
      .generate(n + 1, function(row)
        return row == 1 and 1 or 1 + math.floor((noise[row - 1] ^ 2) ^ 2 * 64)
      end)
      :cumsum()
    local count = first[n + 1] - 1
    local gaps, columns = common.noise({ count }, 12), gpu.zeros(count, "int32")
    gpu.each(n, function(row)
      local column = row
      for k = first[row], first[row + 1] - 1 do
        columns[k] = (column - 1) % n + 1
        column = column + 1 + math.floor(gaps[k] * 200)
      end
    end)
    return { first:astype("int32"), columns, common.noise({ count }, 13), common.noise({ n }, 14) }, { gpu.zeros(n) }
  end,
  prepare = function(n, first, columns, values, x, y)
    local matrix = { first = first, columns = columns, values = values }
    return function()
      gpu.generate(n, function(row)
        local sum = 0
        for k = matrix.first[row], matrix.first[row + 1] - 1 do
          sum = sum + matrix.values[k] * x[matrix.columns[k]]
        end
        return sum
      end, { out = y })
    end
  end,
}
