local common = require("bench.workloads.common")
local gm = require("gpu.math")
local gpu = require("gpu")

local vec3 = gm.vec3

---@param row gpu.Array
---@return table
local function vector(row)
  return vec3(row[1], row[2], row[3])
end

---@type bench.Workload
return {
  title = "deferred shading of %d x %d pixels by 24 point lights",
  sizes = { small = 37, medium = 500, large = 2600 },
  data = function(n)
    local positions = gpu.generate({ n, n }, function(i, j)
      local x, y = 10 * j / n, 10 * i / n
      return { x, y, 0.3 * math.sin(2 * x) * math.cos(3 * y) }
    end)
    local normals = gpu.generate({ n, n }, function(i, j)
      local x, y = 10 * j / n, 10 * i / n
      local up = vec3(-0.6 * math.cos(2 * x) * math.cos(3 * y), 0.9 * math.sin(2 * x) * math.sin(3 * y), 1):normalize()
      return { up.x, up.y, up.z }
    end)
    local random = common.noise({ 24, 7 }, 55)
    local lights = gpu.generate(24, function(k)
      local r = random[k]
      return { 10 * r[1], 10 * r[2], 0.8 + r[3], r[4], r[5], r[6], 2.5 + 2 * r[7] }
    end)
    return { positions, normals, common.noise({ n, n, 3 }, 56), lights }, { gpu.zeros({ n, n, 3 }) }
  end,
  prepare = function(n, positions, normals, albedos, light_rows, picture)
    local eye, lights = vec3(5, 5, 12), {}
    for k, r in ipairs(light_rows:totable()) do
      lights[k] = { position = vec3(r[1], r[2], r[3]), colour = vec3(r[4], r[5], r[6]), radius = r[7] }
    end
    return function()
      gpu.generate({ n, n }, function(i, j)
        local position, normal, albedo = vector(positions[i][j]), vector(normals[i][j]), vector(albedos[i][j])
        local view = (eye - position):normalize()
        local colour = albedo * 0.05
        for _, light in ipairs(lights) do
          local offset = light.position - position
          local distance = offset:length()
          if distance < light.radius then
            local direction = offset / distance
            local diffuse = math.max(normal:dot(direction), 0)
            local shine = math.max(normal:dot((direction + view):normalize()), 0) ^ 32
            local falloff = (1 - distance / light.radius) ^ 2
            colour = colour + light.colour * (albedo + shine) * (diffuse * falloff)
          end
        end
        return { colour.x, colour.y, colour.z }
      end, { out = picture })
    end
  end,
}
