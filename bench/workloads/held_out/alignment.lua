local common = require("bench.workloads.common")
local gpu = require("gpu")

local MATCH, MISMATCH, GAP = 2, -1, -2

---@type bench.Workload
return {
  title = "Smith-Waterman scores of %d reads of 50 bases against a gene of 100",
  sizes = { small = 37, medium = 3000, large = 90000 },
  tolerance = 0,
  data = function(n)
    local function base(v)
      return math.floor(v * 4)
    end
    local reads = common.noise({ n, 50 }, 47):map(base, { dtype = "uint8" })
    local gene = common.noise({ 100 }, 48):map(base, { dtype = "uint8" })
    return { reads, gene }, { gpu.zeros(n, "int32") }
  end,
  prepare = function(n, reads, gene, scores)
    return function()
      gpu.generate(n, function(r)
        local read, above, best = reads[r], gpu.private(#gene, "int32"), 0
        for i = 1, #read do
          local diagonal, left = 0, 0
          for j = 1, #gene do
            local pair = read[i] == gene[j] and MATCH or MISMATCH
            local score = math.max(0, diagonal + pair, above[j] + GAP, left + GAP)
            diagonal, left = above[j], score
            above[j] = score
            best = math.max(best, score)
          end
        end
        return best
      end, { out = scores })
    end
  end,
}
