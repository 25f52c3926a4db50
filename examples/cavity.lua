-- A lid slides over a square of fluid at a Reynolds number of 100, until the flow is steady. Each step moves the fluid,
-- and then solves for the pressure that keeps it from piling up anywhere.
--
--   lua examples/cavity.lua [PICTURE [CELLS]]
local gpu = require("gpu")

local picture = arg[1] or "cavity.png"
local n = 2 * math.ceil(assert(tonumber(arg[2] or 64), "the cells must be a number") / 2)
local h, viscosity = 1 / n, 1 / 100
local dt = 0.9 * math.min(h * h / (4 * viscosity), 2 * viscosity) -- The limits of the explicit step.

-- Row 1 is under the lid. Each cell has a pressure, and the velocities cross its sides: u rightwards and v downwards.
local u, v, pressure = gpu.zeros({ n, n + 1 }), gpu.zeros({ n + 1, n }), gpu.zeros({ n, n })

-- Each side between two cells adds its four entries, and those of one place add up.
local rows, cols, values = {}, {}, {}
local function connect(a, b)
  for _, entry in ipairs({ { a, a, 1 }, { b, b, 1 }, { a, b, -1 }, { b, a, -1 } }) do
    rows[#rows + 1], cols[#cols + 1], values[#values + 1] = entry[1], entry[2], entry[3]
  end
end
for line = 0, n - 1 do
  for at = 1, n - 1 do
    connect(line * n + at, line * n + at + 1)
    connect((at - 1) * n + line + 1, at * n + line + 1)
  end
end
local laplacian = gpu.sparse({ n * n, n * n }, rows, cols, values)

-- Carries and diffuses the velocity `a` along rows, given `b` along columns. Transposed, the same serves for v.
local function move(a, b, lid)
  return gpu.run_on_gpu(a, function(here, i, j)
    if j == 1 or j == n + 1 then
      return 0
    end
    -- Beyond a wall, a mirrored value gives the fluid the wall's speed.
    local up, down = a[i - 1] and a[i - 1][j] or 2 * lid - here, a[i + 1] and a[i + 1][j] or -here
    local left, right = a[i][j - 1], a[i][j + 1]
    local outflow = (here + right) ^ 2 - (here + left) ^ 2
    outflow = outflow + (here + down) * (b[i + 1][j - 1] + b[i + 1][j]) - (here + up) * (b[i][j - 1] + b[i][j])
    return here + dt * (viscosity * (up + down + left + right - 4 * here) / h ^ 2 - outflow / (4 * h))
  end)
end

local time, reported, change = 0, 0, math.huge
while change > 1e-3 do
  local new_u, new_v = move(u, v, 1), move(v:transpose(), u:transpose(), 0):transpose()
  local inflow = gpu.generate({ n, n }, function(i, j)
    return new_u[i][j] - new_u[i][j + 1] + new_v[i][j] - new_v[i + 1][j]
  end)
  local solution, info = gpu.cg(laplacian, inflow, { x0 = pressure, precondition = "amg", tolerance = 1e-5 })
  pressure = assert(solution, info.message)
  gpu.each({ n, n - 1 }, function(line, at)
    new_u[line][at + 1] = new_u[line][at + 1] + pressure[line][at] - pressure[line][at + 1]
    new_v[at + 1][line] = new_v[at + 1][line] + pressure[at][line] - pressure[at + 1][line]
  end)
  time = time + dt
  if time >= reported + 1 then
    reported, change = time, (new_u - u):abs():max() / dt
    print(("t = %2.0f: the flow changes by %.1e a unit of time"):format(time, change))
    io.stdout:flush()
  end
  u, v = new_u, new_v
end

-- From Ghia, Ghia and Shin, J. Comput. Phys. 48 (1982), tables I and II: {position, velocity}, with y upwards.
-- stylua: ignore
local published = {
  u = { { 0.0547, -0.03717 }, { 0.0625, -0.04192 }, { 0.0703, -0.04775 }, { 0.1016, -0.06434 }, { 0.1719, -0.10150 },
        { 0.2813, -0.15662 }, { 0.4531, -0.21090 }, { 0.5000, -0.20581 }, { 0.6172, -0.13641 }, { 0.7344, 0.00332 },
        { 0.8516, 0.23151 }, { 0.9531, 0.68717 }, { 0.9609, 0.73722 }, { 0.9688, 0.78871 }, { 0.9766, 0.84123 } },
  v = { { 0.0625, 0.09233 }, { 0.0703, 0.10091 }, { 0.0781, 0.10890 }, { 0.0938, 0.12317 }, { 0.1563, 0.16077 },
        { 0.2266, 0.17507 }, { 0.2344, 0.17527 }, { 0.5000, 0.05454 }, { 0.8047, -0.24533 }, { 0.8594, -0.22445 },
        { 0.9063, -0.16914 }, { 0.9453, -0.10313 }, { 0.9531, -0.08864 }, { 0.9609, -0.07391 }, { 0.9688, -0.05906 } },
}

-- `line` has a value for the middle of each cell, and `far` is the speed of the wall at its end.
local function compare(name, line, far)
  line[0], line[n + 1] = -line[1], 2 * far - line[n]
  local worst = 0
  for _, point in ipairs(published[name]) do
    local cell, part = math.modf(point[1] * n + 0.5)
    worst = math.max(worst, math.abs((1 - part) * line[cell] + part * line[cell + 1] - point[2]))
  end
  print(("%s on the centre line is within %.4f of the published values"):format(name, worst))
end
compare("u", u[{ { n, 1, -1 }, n / 2 + 1 }]:totable(), 1)
compare("v", (-v):totable()[n / 2 + 1], 0)

-- The picture shows the speed, with dark streamlines: the levels of the flow that passes above each corner of a cell.
local stream = gpu.concat({ gpu.zeros({ 1, n + 1 }), u:cumsum(1) * h })
local shades = gpu.generate({ 8 * n, 8 * n }, function(row, column)
  local function sample(field, y, x)
    y, x = math.min(math.max(y, 1), #field - 1e-3), math.min(math.max(x, 1), #field[1] - 1e-3)
    local i, j = math.floor(y), math.floor(x)
    local upper = field[i][j] + (x - j) * (field[i][j + 1] - field[i][j])
    local lower = field[i + 1][j] + (x - j) * (field[i + 1][j + 1] - field[i + 1][j])
    return upper + (y - i) * (lower - upper)
  end
  local y, x = (row - 0.5) / 8 + 1, (column - 0.5) / 8 + 1
  local speed = math.sqrt(sample(u, y - 0.5, x) ^ 2 + sample(v, y, x - 0.5) ^ 2)
  local level = 40 * math.sqrt(math.abs(sample(stream, y, x)))
  return math.sqrt(speed) * (level % 1 < 0.85 and 1 or 0.5)
end)
gpu.save(picture, shades, { colormap = "viridis", range = { 0, 1 } })
print("Saved " .. picture)
