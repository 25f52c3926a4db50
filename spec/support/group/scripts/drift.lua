-- Ranks that differ in what matters all raise, and those that differ harmlessly do not. There are at least two.
local checks = require("spec.support.group.scripts.checks")
local gpu = require("gpu")

local same, is_last = checks.same, checks.rank == checks.size
local odd = is_last and 1 or 0

local function new()
  return gpu.array(checks.counting({ 9, 2 }), "float32")
end

-- Harmless

if is_last then
  io.write("")
  local _ = { gpu.clock(), os.clock(), gpu.stats(), tostring(gpu.device()), new().shape, new() + 1 }
  collectgarbage()
  same({ 5 }, gpu.array({ 5 }, { device = checks.plain }):totable())
end

local drawn = {}
for index = 1, 9 do
  drawn[index] = math.random(1000)
end
same(drawn, gpu.array(drawn, "int32"):totable())
checks.holds(#gpu.rand(9, "float32"):totable() == 9)

-- The order of `pairs` differs between processes only by chance, so the last rank also turns it round.
local function names_of(owner)
  local names = {}
  for name in pairs(owner) do
    table.insert(names, is_last and 1 or #names + 1, name)
  end
  return ipairs(names)
end
local arrays = { heat = new(), salt = new() + 1, dye = new() + 2 }
for _, name in names_of(arrays) do
  arrays[name] = (arrays[name] * 2):eval()
end
same({ 36, 38, 40 }, { arrays.heat[9][2], arrays.salt[9][2], arrays.dye[9][2] })

local list = {}
for index = 1, 9 do
  list[index] = {}
  for _, name in names_of({ mass = true, x = true, y = true, z = true }) do
    list[index][name] = index * #name
  end
end
local points = gpu.records(list)
for _, name in names_of(points.fields) do
  points.fields[name]:assign(points.fields[name] * 2)
end
gpu.each(9, function(i)
  local p, q = points[i], points[math.min(i + 1, 9)]
  p.mass = p.mass + q.x + q.y + q.z
end)
same({ 20, 126 }, { points.fields.mass[1], points:totable()[9].mass })

-- Harmful

local function drifts(action)
  checks.raises("drifted apart", action)
  same(18, new()[9][2])
end

drifts(function()
  local _ = is_last and new():totable() or gpu.sync()
end)
drifts(function()
  gpu.zeros(9 + odd):totable()
end)
drifts(function()
  local _ = (new() * (2 + odd))[1][1]
end)
drifts(function()
  local _ = (is_last and new() + 2 or new() * 2)[1][1]
end)
drifts(function()
  gpu.array({ 1, 2, 3, 4, 5 + odd }):totable()
end)
drifts(function()
  local _ = new()[1 + odd][1]
end)
drifts(function()
  local a = new()
  if is_last then
    a[1][1] = 0
  end
  a:totable()
end)
drifts(function()
  local a = new()
  for _ = 1, 2 + odd do
    a:assign(a + a)
  end
  a:totable()
end)

-- Each rank would wait for a neighbour that sends nothing.
drifts(function()
  local a, by = new(), is_last and -1 or 1
  gpu
    .generate({ 9, 2 }, function(i, j)
      return a[math.max(1, math.min(i + by, 9))][j]
    end)
    :totable()
end)

if checks.is_thorough then
  drifts(function()
    local weights = { 1, 2, 3 + odd }
    new()
      :map(function(v)
        return weights[v % 3 + 1]
      end)
      :totable()
  end)
  drifts(function()
    new():map(is_last and math.floor or math.abs):totable()
  end)
  drifts(function()
    local function up(v)
      return v + 1
    end
    local function down(v)
      return v - 1
    end
    local change = is_last and up or down
    new()
      :map(function(v)
        return 2 * change(v)
      end)
      :totable()
  end)
  drifts(function()
    gpu.zeros(9, is_last and "float32" or "int32"):totable()
  end)
  drifts(function()
    local _ = is_last and new():max() or new():min()
  end)
  drifts(function()
    gpu.seed(odd)
    gpu.rand(9, "float32"):totable()
  end)
end
checks.finish()
