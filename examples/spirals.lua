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

local layers = {}
for index, size in ipairs({ { 2, HIDDEN }, { HIDDEN, HIDDEN }, { HIDDEN, ARMS } }) do
  layers[index] = {
    weights = { value = gpu.randn(size) * math.sqrt(2 / size[1]), velocity = gpu.zeros(size) },
    biases = { value = gpu.zeros(size[2]), velocity = gpu.zeros(size[2]) },
  }
end

---Each layer keeps its input, which the gradient needs.
---@param values gpu.Array
---@return gpu.Array scores
local function forward(values)
  for index, layer in ipairs(layers) do
    layer.input = index > 1 and values:tanh() or values
    values = layer.input:matmul(layer.weights.value) + layer.biases.value
  end
  return values
end

---@param parameter {value: gpu.Array, velocity: gpu.Array}
---@param gradient gpu.Array
local function descend(parameter, gradient)
  parameter.velocity = (MOMENTUM * parameter.velocity - RATE * gradient):eval()
  parameter.value = (parameter.value + parameter.velocity):eval()
end

---@param slope gpu.Array of the loss, by the scores
local function backward(slope)
  for index = #layers, 1, -1 do
    local layer = layers[index]
    local by_weights, by_biases = layer.input:transpose():matmul(slope), slope:sum(1)
    slope = index > 1 and slope:matmul(layer.weights.value:transpose()) * (1 - layer.input ^ 2) or slope
    descend(layer.weights, by_weights)
    descend(layer.biases, by_biases)
  end
end

local places, arms = make_spirals()
local wanted = arms:reshape({ points, 1 }):eq(gpu.range(1, ARMS)):eval()
local ROWS = { dim = 2, keepdim = true }
local allocations
for step = 1, steps do
  local scores = forward(places):eval()
  local odds = (scores - scores:max(ROWS)):exp():eval()
  local chances = odds / odds:sum(ROWS)
  backward(((chances - wanted) / points):eval())
  if step % math.ceil(steps / 10) == 0 then
    print(("Step %5d: loss %.4f"):format(step, -(chances * wanted):sum(2):log():mean()))
  end
  allocations = step == math.ceil(steps / 2) and gpu.stats().allocations or allocations
end
print(("Driver allocations in the second half: %d"):format(gpu.stats().allocations - allocations))

places, arms = make_spirals()
print(("Held-out accuracy: %.1f%%, on %s"):format(100 * forward(places):argmax(2):eq(arms):mean(), gpu.device().name))

if picture then
  local SIDE = 256
  local grid = gpu.generate({ SIDE, SIDE, 2 }, function(row, column, axis)
    return (axis == 1 and column or SIDE + 1 - row) * 2.2 / SIDE - 1.1
  end)
  local odds = forward(grid:reshape({ SIDE * SIDE, 2 })):exp()
  local image = (0.25 + 0.55 * odds / odds:sum(ROWS)):reshape({ SIDE, SIDE, ARMS })
  local pixels = ((places + 1.1) * (SIDE / 2.2)):round()
  local at = (SIDE - pixels[{ {}, 2 }]) * SIDE + pixels[{ {}, 1 }]
  image:reshape({ SIDE * SIDE, ARMS }):scatter(at, 1)
  gpu.save(picture, image)
end
