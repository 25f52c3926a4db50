local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "bilinear demosaicing of a Bayer picture of %d x %d",
  -- The pattern repeats every two pixels, so the sizes are even.
  sizes = { small = 70, medium = 2500, large = 9000 },
  tolerance = 0,
  data = function(n)
    local raw = common.noise({ n, n }, 24):map(function(v)
      return math.floor(v * 4096)
    end, { dtype = "uint16" })
    return { raw }, { gpu.zeros({ n, n, 3 }, "uint16") }
  end,
  prepare = function(n, raw, rgb)
    ---A mirrored neighbour has the colour that the missing one would have.
    ---@param i integer
    ---@return integer
    local function mirror(i)
      return i < 1 and 2 or i > n and n - 1 or i
    end

    return function()
      gpu.generate({ n, n }, function(y, x)
        ---@param dy integer
        ---@param dx integer
        ---@return integer
        local function at(dy, dx)
          return raw[mirror(y + dy)][mirror(x + dx)]
        end
        local here = at(0, 0)
        local red_row, red_column = y % 2 == 1, x % 2 == 1
        if red_row == red_column then
          local green = math.floor((at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)) / 4)
          local corners = math.floor((at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)) / 4)
          return red_row and { here, green, corners } or { corners, green, here }
        end
        local across = math.floor((at(0, -1) + at(0, 1)) / 2)
        local upright = math.floor((at(-1, 0) + at(1, 0)) / 2)
        return red_row and { across, here, upright } or { upright, here, across }
      end, { out = rgb })
    end
  end,
}
