local common = require("bench.workloads.common")
local gm = require("gpu.math")
local gpu = require("gpu")

local vec3 = gm.vec3

-- The camera looks along z, and the normals point inwards.
local frustum = {
  { normal = vec3(0, 0, 1), offset = -1 },
  { normal = vec3(0, 0, -1), offset = 90 },
  { normal = vec3(0.6, 0, 0.8), offset = 0 },
  { normal = vec3(-0.6, 0, 0.8), offset = 0 },
  { normal = vec3(0, 0.8, 0.6), offset = 0 },
  { normal = vec3(0, -0.8, 0.6), offset = 0 },
}

---@type bench.Workload
return {
  title = "frustum culling of %d records with bounding spheres",
  sizes = { small = 1000, medium = 4000000, large = 40000000 },
  tolerance = 0,
  outliers = 1e-4,
  data = function(n)
    local centres, radii = common.noise({ 3, n }, 34) * 256 - 128, common.noise({ n }, 35) * 4
    return { centres:eval(), radii:eval() }, { gpu.zeros(n, "uint8") }
  end,
  prepare = function(n, centres, radii, visible)
    local objects = gpu.generate(n, function(i)
      return { centre = vec3(centres[1][i], centres[2][i], centres[3][i]), radius = radii[i] }
    end)
    return function()
      gpu.map(function(object)
        for _, plane in ipairs(frustum) do
          if plane.normal:dot(object.centre) + plane.offset < -object.radius then
            return 0
          end
        end
        return 1
      end, objects, { out = visible })
    end
  end,
}
