-- A path tracer. Its materials are classes, and its spheres are found through a tree of boxes.
--
--   lua examples/path_tracer.lua [OUTPUT [WIDTH [SAMPLES]]]
local gm = require("gpu.math")
local gpu = require("gpu")

local vec3, random = gm.vec3, math.random
local path, width = arg[1] or "spheres.png", math.floor(assert(tonumber(arg[2] or 800), "the width must be a number"))
local samples = math.floor(assert(tonumber(arg[3] or 64), "the samples must be a number"))
local height = math.floor(width * 9 / 16)

local function any_direction()
  local z, angle = 2 * random() - 1, 2 * math.pi * random()
  local across = math.sqrt(1 - z * z)
  return vec3(across * math.cos(angle), across * math.sin(angle), z)
end

-- Materials. `scatter` gives the direction in which a ray goes on, or nothing if it is absorbed.

local function class()
  local Class = {}
  Class.__index = Class
  return Class
end
local Matte, Metal, Glass = class(), class(), class()

function Matte.scatter(_, _, normal)
  return normal + any_direction() * 0.999
end

function Metal:scatter(direction, normal)
  local out = direction:reflect(normal) + any_direction() * self.roughness
  return out:dot(normal) > 0 and out
end

function Glass:scatter(direction, normal)
  local ratio, cosine = 1 / self.index, -direction:dot(normal)
  if cosine < 0 then
    normal, ratio, cosine = -normal, self.index, -cosine
  end
  local under_root, head_on = 1 - ratio ^ 2 * (1 - cosine ^ 2), ((1 - ratio) / (1 + ratio)) ^ 2
  if under_root < 0 or random() < head_on + (1 - head_on) * (1 - cosine) ^ 5 then
    return direction:reflect(normal)
  end
  return direction * ratio + normal * (ratio * cosine - math.sqrt(under_root))
end

-- The scene

local Sphere = class()

function Sphere:distance(origin, direction)
  local to_centre = self.centre - origin
  local along = to_centre:dot(direction)
  local aside = to_centre - direction * along
  local under_root = self.radius ^ 2 - aside:dot(aside)
  if under_root > 0 then
    local near, far = along - math.sqrt(under_root), along + math.sqrt(under_root)
    return near > 1e-3 and near or far > 1e-3 and far
  end
end

local spheres = {}
local function add(centre, radius, Material, material)
  spheres[#spheres + 1] =
    setmetatable({ centre = centre, radius = radius, material = setmetatable(material, Material) }, Sphere)
end
add(vec3(0, -200, 0), 200, Matte, { colour = vec3(0.5, 0.5, 0.45) })
add(vec3(-2.1, 1, -0.6), 1, Matte, { colour = vec3(0.7, 0.15, 0.1) })
add(vec3(0, 1, 0), 1, Glass, { colour = vec3(1, 1, 1), index = 1.5 })
add(vec3(2.1, 1, -0.6), 1, Metal, { colour = vec3(0.8, 0.7, 0.5), roughness = 0.02 })
for k = 1, 150 do
  local angle, reach = 2.39996 * k, 3 + 0.45 * math.sqrt(k)
  local centre = vec3(reach * math.cos(angle), 0.25 - reach ^ 2 / 400, reach * math.sin(angle))
  local colour = vec3(math.sin(k), math.sin(k + 2), math.sin(k + 4)) * 0.4 + 0.5
  add(
    centre,
    0.25,
    k % 7 == 0 and Glass or k % 3 == 0 and Metal or Matte,
    { colour = colour, index = 1.5, roughness = 0.2 }
  )
end

-- The tree is a list. Each box comes ahead of those inside it and knows where they end, so a walk needs no stack.

local boxes = {}
local function enclose(list)
  local box = { low = vec3(math.huge), high = vec3(-math.huge), sphere = #list == 1 and list[1] or nil }
  boxes[#boxes + 1] = box
  for _, sphere in ipairs(list) do
    box.low, box.high = box.low:min(sphere.centre - sphere.radius), box.high:max(sphere.centre + sphere.radius)
  end
  if #list > 1 then
    local size, halves = box.high - box.low, { {}, {} }
    local axis = size.x > size.z and "x" or "z"
    table.sort(list, function(a, b)
      return a.centre[axis] < b.centre[axis]
    end)
    for i, sphere in ipairs(list) do
      table.insert(halves[i <= #list / 2 and 1 or 2], sphere)
    end
    enclose(halves[1])
    enclose(halves[2])
  end
  box.after = #boxes + 1
end
enclose({ table.remove(spheres, 1) })
enclose(spheres)

local function first_hit(origin, direction)
  local nearest, found, place, inverse = math.huge, nil, 1, 1 / direction
  while boxes[place] do
    local box = boxes[place]
    local a, b = (box.low - origin) * inverse, (box.high - origin) * inverse
    local enter, leave = a:min(b), a:max(b)
    local is_crossed = math.max(enter.x, enter.y, enter.z, 0) <= math.min(leave.x, leave.y, leave.z, nearest)
    local distance = is_crossed and box.sphere and box.sphere:distance(origin, direction)
    if distance and distance < nearest then
      nearest, found = distance, box.sphere
    end
    place = is_crossed and place + 1 or box.after
  end
  return found, nearest
end

local function trace(origin, direction)
  local tint = vec3(1, 1, 1)
  for _ = 1, 12 do
    local sphere, distance = first_hit(origin, direction)
    if not sphere then
      return tint * vec3(1, 1, 1):lerp(vec3(0.4, 0.6, 1), (direction.y + 1) / 2)
    end
    origin = origin + direction * distance
    local out = sphere.material:scatter(direction, (origin - sphere.centre) / sphere.radius)
    if not out then
      break
    end
    tint, direction = tint * sphere.material.colour, out:normalize()
  end
  return vec3(0, 0, 0)
end

local eye = vec3(0, 2.6, 10)
local forward = (vec3(0, 0.6, 0) - eye):normalize()
local right = forward:cross(vec3(0, 1, 0)):normalize()
local down = forward:cross(right)

local function pixel(row, column)
  local light = vec3(0, 0, 0)
  for _ = 1, samples do
    local across, below = (column - random() - width / 2) / width, (row - random() - height / 2) / width
    light = light + trace(eye, (forward * 1.15 + right * across + down * below):normalize())
  end
  local function level(v)
    return math.floor(255 * math.sqrt(math.min(v / samples, 1)) + 0.5)
  end
  return { level(light.x), level(light.y), level(light.z) }
end

gpu.seed(1)
gpu.save(path, gpu.generate({ height, width }, pixel, { dtype = "uint8", float = "float32" }))
print(("Wrote %s, on %s"):format(path, gpu.device().name))
