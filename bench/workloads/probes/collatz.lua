local gpu = require("gpu")

local floor = math.floor

---@type bench.Workload
return {
  title = "Collatz steps from each of %d starts",
  sizes = { small = 1003, medium = 200000, large = 4000000 },
  tolerance = 0,
  data = function(n)
    return {}, { gpu.zeros(n, "int32") }
  end,
  prepare = function(_, out)
    return function()
      gpu.generate(#out, function(n)
        local count = 0
        while n ~= 1 do
          n = n % 2 == 0 and floor(n / 2) or 3 * n + 1
          count = count + 1
        end
        return count
      end, { out = out })
    end
  end,
}
