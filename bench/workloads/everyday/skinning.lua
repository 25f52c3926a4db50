local common = require("bench.workloads.common")
local gm = require("gpu.math")
local gpu = require("gpu")

local BONES = 60

---@type bench.Workload
return {
  title = "%d vertices, each skinned by 4 matrices of 4 x 4",
  sizes = { small = 1000, medium = 600000, large = 15000000 },
  data = function(n)
    local joints = common.noise({ n, 4 }, 30):map(function(v)
      return 1 + math.floor(v * BONES)
    end, { dtype = "uint8" })
    local noise = common.noise({ n, 2 }, 31)
    local weights = gpu.generate(n, function(i)
      local a, b = noise[i][1] / 2, noise[i][2] / 2
      return { a, 0.5 - a, b, 0.5 - b }
    end)
    return { common.noise({ BONES, 4, 4 }, 32), common.noise({ n, 3 }, 33), joints, weights }, { gpu.zeros({ n, 3 }) }
  end,
  prepare = function(n, matrices, rest, joints, weights, posed)
    local bones = {}
    for b, rows in ipairs(matrices:totable()) do
      bones[b] = gm.mat4(rows)
    end
    return function()
      gpu.generate(n, function(i)
        local vertex = gm.vec4(rest[i][1], rest[i][2], rest[i][3], 1)
        local sum = gm.vec4(0)
        for k = 1, 4 do
          sum = sum + bones[joints[i][k]] * vertex * weights[i][k]
        end
        return { sum.x, sum.y, sum.z }
      end, { out = posed })
    end
  end,
}
