local common = require("bench.workloads.common")
local gpu = require("gpu")

local SIDE = 1000

---Twice the signed area of the triangle from `a` to `b` to the point.
---@param a gpu.Array
---@param b gpu.Array
---@param x number
---@param y number
---@return number
local function edge(a, b, x, y)
  return (b[1] - a[1]) * (y - a[2]) - (b[2] - a[2]) * (x - a[1])
end

---@type bench.Workload
return {
  title = "%d small triangles, drawn into a depth buffer of 1000 x 1000",
  sizes = { small = 203, medium = 60000, large = 1800000 },
  data = function(n)
    local centres, corners = common.noise({ n, 2 }, 61), common.noise({ n, 3, 3 }, 62)
    -- Corners snap to sixteenths of a pixel, as in hardware, so no rounding decides which pixels are covered.
    local triangles = gpu.generate({ n, 3 }, function(t, k)
      local r = corners[t][k]
      local x, y = SIDE * centres[t][1] + 24 * (r[1] - 0.5), SIDE * centres[t][2] + 24 * (r[2] - 0.5)
      return { math.floor(16 * x) / 16, math.floor(16 * y) / 16, r[3] }
    end)
    return { triangles }, { gpu.zeros({ SIDE, SIDE }) }
  end,
  prepare = function(_, triangles, depth)
    return function()
      depth:fill(1)
      gpu.each(#triangles, function(t)
        local a, b, c = triangles[t][1], triangles[t][2], triangles[t][3]
        local area = edge(a, b, c[1], c[2])
        if area <= 0 then
          return
        end
        local left = math.max(math.ceil(math.min(a[1], b[1], c[1])), 1)
        local right = math.min(math.floor(math.max(a[1], b[1], c[1])), SIDE)
        local top = math.max(math.ceil(math.min(a[2], b[2], c[2])), 1)
        local bottom = math.min(math.floor(math.max(a[2], b[2], c[2])), SIDE)
        for y = top, bottom do
          for x = left, right do
            local u, v, w = edge(b, c, x, y), edge(c, a, x, y), edge(a, b, x, y)
            if u >= 0 and v >= 0 and w >= 0 then
              local z = (u * a[3] + v * b[3] + w * c[3]) / area
              if z < depth[y][x] then
                depth[y][x] = z
              end
            end
          end
        end
      end)
    end
  end,
}
