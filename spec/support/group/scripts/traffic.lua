-- What the members hold and send, and how a profile shows that. There are at least two.
local checks = require("spec.support.group.scripts.checks")
local gpu = require("gpu")

local same, holds, size, rank = checks.same, checks.holds, checks.size, checks.rank
local height, width = 48 * size, 64
local row_bytes = 4 * width
local bytes = height * row_bytes
-- This process has all the members or one, and those at the ends have one neighbour.
local share = checks.has_ranks and 1 / size or 1
local borders = not checks.has_ranks and 2 * (size - 1) or (rank == 1 or rank == size) and 1 or 2

local function sent_by(action)
  local before = gpu.stats().bytes_sent
  action()
  return gpu.stats().bytes_sent - before
end

local function exchanges_of(action)
  local report, found = gpu.profile(action), {}
  for _, row in ipairs(report.lines) do
    if row.cost == "halos" or row.cost == "gather" then
      found[#found + 1] = { row.cost, row.array or "", row.line, row.calls, row.bytes }
    end
  end
  return found, tostring(report)
end

local function here()
  return debug.getinfo(2, "l").currentline
end

local u, wall = gpu.ones({ height, width }, "float32"), gpu.ones({ height, width }, "float32")
same(2 * bytes * share, gpu.stats().bytes_live)

local function smooth(i, j)
  local above, below = math.max(i - 1, 1), math.min(i + 1, height)
  return (u[above][j] * wall[above][j] + u[below][j] * wall[below][j]) / 2
end
local step_line = here() + 2
local function step()
  u = gpu.generate({ height, width }, smooth)
end
same(2 * borders * row_bytes, sent_by(step))
same(borders * row_bytes, sent_by(step))
same({ { "halos", "", step_line, 1, borders * row_bytes } }, (exchanges_of(step)))
same({}, (exchanges_of(function()
  return u:totable(), u:tobytes(), u[height][1]
end)))

local function mirror(i, j)
  return wall[i * i % height + 1][j]
end
local line = here() + 2
local found, text = exchanges_of(function()
  gpu.generate({ height, width }, mirror)
end)
same({ { "gather", "wall", line, 1, (size - 1) * bytes * share - borders * row_bytes } }, found)
holds(text:find("gather +%S*traffic.lua:" .. line .. " %(wall%)"), text)

line = here() + 2
found = exchanges_of(function()
  gpu.save(checks.path("u.csv"), u)
end)
same({ { "gather", "u", line, 1, rank == 1 and bytes - bytes / size or 0 } }, found)

-- The last rank alone has too little room, with its arrays and a few halos.
wall:free()
wall = gpu.full({ height, width }, 3, "float32")
collectgarbage()
collectgarbage()
local limit, live = checks.group:limit(), gpu.stats().bytes_live
local room = os.getenv("LUA_GPU_DEVICE") == "all" and size or 1
for _, spare in ipairs({ 0.6, (checks.has_ranks or size == 2) and 0.9 or 1.1 }) do
  if rank == size or not checks.has_ranks then
    checks.group:limit(math.floor(live / room + spare * bytes))
  end
  checks.raises("gathers the array 'wall'", function()
    gpu.generate({ size, 1 }, function(i, j)
      return wall[(i * 7919 + math.floor(wall[1][1])) % height + 1][j]
    end)
  end)
  checks.group:limit(limit)
  same({ 3, 3 }, { wall[1][1], wall[height][width] })
  collectgarbage()
  holds(gpu.stats().bytes_live <= live, { gpu.stats().bytes_live, live })
end
if rank == 1 then
  checks.group:limit(math.floor(live / room + 0.6 * bytes))
end
checks.raises("gathers the array 'wall'", function()
  gpu.save(checks.path("wall.csv"), wall)
end)

-- No member needs room for all of a .npy file.
checks.group:limit(math.floor(live / room + 3.1 * bytes * share / room))
gpu.save(checks.path("wall.npy"), wall:transpose())
same(3, gpu.load((checks.path("wall.npy")))[width][height])
checks.group:limit(limit)
same(3, gpu.generate({ height, width }, mirror)[height][1])

local device = checks.plain
same(device.kind == "cpu" and device.memory or room * device.memory, checks.group.memory)
if checks.has_ranks and device.kind == "cpu" then
  holds(limit <= device.memory / size, limit)
end
gpu.use(device)
same(0, gpu.stats().bytes_sent)
checks.finish()
