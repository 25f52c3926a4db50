local gpu = require("gpu")

local sqrt = math.sqrt

-- x, y, z, radius and brightness. The first is the floor.
local SPHERES = {
  { 0, -101, 4, 100, 0.5 },
  { 0, 0, 4, 1, 0.9 },
  { -2.1, -0.2, 4.5, 0.8, 0.7 },
  { 2.2, -0.1, 5, 0.9, 0.6 },
  { -0.9, -0.7, 2.4, 0.3, 0.8 },
  { 1.0, -0.6, 2.6, 0.4, 0.4 },
  { 0.5, 1.8, 6, 0.7, 0.3 },
  { -2.5, 1.5, 7, 1.1, 0.5 },
}

---@param size integer
---@param spheres any A table or an array.
---@return fun(row: integer, column: integer): number
local function ray_tracer(size, spheres)
  local pixel, lift, lx, ly, lz = 2 / size, 0.01, -0.48, 0.8, -0.36

  local function nearest(ox, oy, oz, dx, dy, dz)
    local distance, hit = 1e9, nil
    for index = 1, #spheres do
      local sphere = spheres[index]
      local x, y, z = sphere[1] - ox, sphere[2] - oy, sphere[3] - oz
      local along = x * dx + y * dy + z * dz
      local square = along * along - (x * x + y * y + z * z) + sphere[4] * sphere[4]
      if square > 0 then
        local entry = along - sqrt(square)
        if entry > 0 and entry < distance then
          distance, hit = entry, index
        end
      end
    end
    return hit, distance
  end

  return function(row, column)
    local x, y = column * pixel - 1, 1 - row * pixel
    local length = sqrt(x * x + y * y + 1)
    local ox, oy, oz, dx, dy, dz = 0.0, 0.0, 0.0, x / length, y / length, 1 / length
    local light, weight = 0.0, 1.0
    for _ = 1, 3 do
      local hit, distance = nearest(ox, oy, oz, dx, dy, dz)
      if not hit then
        return light + weight * (0.5 + 0.3 * dy)
      end
      local sphere = spheres[hit]
      local px, py, pz, radius = ox + distance * dx, oy + distance * dy, oz + distance * dz, sphere[4]
      local nx, ny, nz = (px - sphere[1]) / radius, (py - sphere[2]) / radius, (pz - sphere[3]) / radius
      ox, oy, oz = px + lift * nx, py + lift * ny, pz + lift * nz
      local facing = nx * lx + ny * ly + nz * lz
      if facing > 0 and not nearest(ox, oy, oz, lx, ly, lz) then
        light = light + weight * sphere[5] * facing
      end
      local turn = 2 * (dx * nx + dy * ny + dz * nz)
      dx, dy, dz, weight = dx - turn * nx, dy - turn * ny, dz - turn * nz, 0.5 * weight
    end
    return light
  end
end

---@type bench.Workload
return {
  title = "8 spheres, shadows and 3 bounces, %d x %d",
  sizes = { small = 32, medium = 1024, large = 4096 },
  dtypes = { "float32", "float64" },
  tolerance = 0.01,
  outliers = 0.01,
  element = ray_tracer,
  data = function(n)
    return { gpu.array(SPHERES) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, spheres, out)
    local trace = ray_tracer(n, spheres)
    return function()
      gpu.generate({ n, n }, trace, { out = out })
    end
  end,
}
