-- A network with two hidden layers learns to tell three spirals apart, by gradient descent with momentum.
--
--   lua examples/spirals.lua [STEPS [POINTS [PICTURE]]]
local gpu = require("gpu")

local steps = math.floor(assert(tonumber(arg[1] or 1500), "the steps must be a number"))
local points = math.floor(assert(tonumber(arg[2] or 900), "the points must be a number"))
local picture = arg[3]
local ARMS, HIDDEN, RATE, MOMENTUM = 3, 32, 0.2, 0.9

gpu.default_dtype("float32")
gpu.seed(0)

---@return gpu.Array places points x 2
---@return gpu.Array arms
local function make_spirals()
  local x, y, arms = gpu.generate(points, function(i)
    local arm, radius = i % ARMS + 1, 0.1 + 0.9 * math.random()
    local angle = 2 * math.pi * arm / ARMS + 6 * radius + 1.2 * (math.random() - 0.5)
    return radius * math.cos(angle), radius * math.sin(angle), arm
  end)
  return gpu.stack({ x, y }, 2), arms
end

local network, velocity = {}, {}
for index, size in ipairs({ { 2, HIDDEN }, { HIDDEN, HIDDEN }, { HIDDEN, ARMS } }) do
  network[index] = { weights = gpu.randn(size) * math.sqrt(2 / size[1]), biases = gpu.zeros(size[2]) }
  velocity[index] = { weights = 0, biases = 0 }
end

---@param layers {weights: gpu.Array, biases: gpu.Array}[]
---@param values gpu.Array
---@return gpu.Array scores
local function forward(layers, values)
  for index, layer in ipairs(layers) do
    values = (index > 1 and values:tanh() or values):matmul(layer.weights) + layer.biases
  end
  return values
end

local places, arms = make_spirals()
local wanted = arms:reshape({ points, 1 }):eq(gpu.range(1, ARMS)):eval()
local loss_and_gradient = gpu.grad(function(layers)
  return -(forward(layers, places):log_softmax(2) * wanted):sum() / points
end)

local allocations
for step = 1, steps do
  local loss, gradient = loss_and_gradient(network)
  for index, layer in ipairs(network) do
    for name, slope in pairs(gradient[index]) do
      velocity[index][name] = (MOMENTUM * velocity[index][name] - RATE * slope):eval()
      layer[name] = layer[name] + velocity[index][name]
    end
  end
  if step % math.ceil(steps / 10) == 0 then
    print(("Step %5d: loss %.4f"):format(step, loss))
  end
  allocations = step == math.ceil(steps / 2) and gpu.stats().allocations or allocations
end
print(("Driver allocations in the second half: %d"):format(gpu.stats().allocations - allocations))

places, arms = make_spirals()
local accuracy = forward(network, places):argmax(2):eq(arms):mean()
print(("Held-out accuracy: %.1f%%, on %s"):format(100 * accuracy, gpu.device().name))

if picture then
  local SIDE = 256
  local grid = gpu.generate({ SIDE, SIDE, 2 }, function(row, column, axis)
    return (axis == 1 and column or SIDE + 1 - row) * 2.2 / SIDE - 1.1
  end)
  local chances = forward(network, grid:reshape({ SIDE * SIDE, 2 })):softmax(2)
  local image = (0.25 + 0.55 * chances):reshape({ SIDE, SIDE, ARMS })
  local pixels = ((places + 1.1) * (SIDE / 2.2)):round()
  local at = (SIDE - pixels[{ {}, 2 }]) * SIDE + pixels[{ {}, 1 }]
  image:reshape({ SIDE * SIDE, ARMS }):scatter(at, 1)
  gpu.save(picture, image)
end
