local common = require("bench.workloads.common")
local gpu = require("gpu")

local DT, GRAVITY = 1 / 60, 9.8
local magnet = { x = 0.5, y = 0.75, strength = 2 }

---@type bench.Workload
return {
  title = "a step of %d sparks, uploaded from a Lua list of records",
  sizes = { small = 500, medium = 300000, large = 3000000 },
  dtypes = { "float64" },
  tolerance = 1e-10,
  data = function(n)
    -- An eighth of the sparks have burnt out.
    local state = common.noise({ n, 5 }, 37) - 0.125
    return { state:eval() }, { gpu.zeros({ n, 5 }) }
  end,
  prepare = function(n, state, out)
    local sparks = {}
    for i, row in ipairs(state:totable()) do
      sparks[i] = { x = row[1], y = row[2], vx = row[3], vy = row[4], life = row[5] }
    end
    return function()
      gpu.generate(n, function(i)
        local spark = sparks[i]
        if spark.life <= 0 then
          return { 0, 0, spark.vx, 3, 1 }
        end
        local dx, dy = magnet.x - spark.x, magnet.y - spark.y
        local squared = dx * dx + dy * dy + 0.01
        local pull = magnet.strength / (squared * math.sqrt(squared))
        local vx, vy = spark.vx + pull * dx * DT, spark.vy + (pull * dy - GRAVITY) * DT
        return { spark.x + vx * DT, spark.y + vy * DT, vx, vy, spark.life - DT }
      end, { out = out })
    end
  end,
}
