-- A flock over a landscape, for LÖVE 11. Hawks come and go, a click adds one, and the arrow keys move the camera.
-- docs/games.md explains it.
local make_rules = require("rules")
local make_trial = require("trial")
local vec = require("vec")

local WIDTH, HEIGHT = love.graphics.getDimensions()

local engine, world, jobs, trial, pixels, image, vertices, mesh
local loaded, time = 0, 0

---@param x number
---@param y number
---@return flock.Bird
local function bird(x, y)
  local angle = 2 * math.pi * love.math.random()
  return { at = vec(x, y), speed = vec(math.cos(angle), math.sin(angle)) * 80 }
end

---@param name string of an engine's module
local function start(name)
  engine = require(name)
  local count = engine.boid_count
  world =
    { width = WIDTH, height = HEIGHT, cell = engine.cell, sight = 150 / count ^ 0.25, camera = vec(0, 0), boids = {} }
  for index = 1, count do
    world.boids[index] = bird(WIDTH * love.math.random(), HEIGHT * love.math.random())
  end
  -- A kernel is built for the state that it is shown. One for a hawk also serves for none, and one for fractions also
  -- for whole numbers.
  world.hawks, world.dt = { bird(0.5, 0.5) }, 1 / 60
  jobs = engine.load(world, make_rules(world, engine.byte))
  world.hawks = {}

  pixels = love.image.newImageData(WIDTH / world.cell, HEIGHT / world.cell)
  image = love.graphics.newImage(pixels)
  vertices = love.data.newByteData(count * 6 * 4)
  mesh = love.graphics.newMesh({ { "VertexPosition", "float", 2 } }, 3 * count, "triangles", "stream")
end

-- The module may be missing, find no device, or fail to build on this one.
---@param task function
local function try_device(task)
  local has_worked, problem = pcall(task)
  if not has_worked then
    print(problem)
    loaded = 0
    start("on_host")
  end
end

local function count_loaded()
  loaded = 0
  for _, job in ipairs(jobs) do
    loaded = loaded + (job:ready() and 1 or 0)
  end
end

---@param arguments string[]
function love.load(arguments)
  trial = make_trial(arguments)
  try_device(function()
    start("on_device")
  end)
end

---@param x number
---@param y number
function love.mousepressed(x, y)
  table.insert(world.hawks, bird(x, y))
end

---@param negative string
---@param positive string
---@return number
local function axis(negative, positive)
  return (love.keyboard.isDown(positive) and 1 or 0) - (love.keyboard.isDown(negative) and 1 or 0)
end

---@param dt number
local function play(dt)
  if math.floor((time + dt) / 2) > math.floor(time / 2) then
    table.insert(world.hawks, bird(WIDTH / 2, HEIGHT / 2))
  end
  time, world.dt = time + dt, dt
  world.camera = world.camera + vec(30 + 300 * axis("left", "right"), 300 * axis("up", "down")) * dt
  for index = #world.hawks, 1, -1 do
    local hawk = world.hawks[index]
    hawk.at = hawk.at + hawk.speed * (4 * dt)
    if hawk.at.x < 0 or hawk.at.x > WIDTH or hawk.at.y < 0 or hawk.at.y > HEIGHT then
      table.remove(world.hawks, index)
    end
  end
  engine.step(pixels, vertices)
  world.boids, world.next_boids = world.next_boids, world.boids
end

---@param dt number
function love.update(dt)
  if loaded < #jobs then
    try_device(count_loaded)
    if loaded < #jobs then
      return
    end
  end
  local began, builds = love.timer.getTime(), engine.builds()
  play(trial and 1 / 60 or math.min(dt, 1 / 20))
  if trial then
    trial.builds = trial.builds or builds
    trial:note(engine, love.timer.getTime() - began, dt)
  end
  image:replacePixels(pixels)
  mesh:setVertices(vertices)
end

function love.draw()
  love.graphics.setColor(1, 1, 1)
  if loaded < #jobs then
    love.graphics.rectangle("line", WIDTH / 4, HEIGHT / 2, WIDTH / 2, 16)
    love.graphics.rectangle("fill", WIDTH / 4, HEIGHT / 2, WIDTH / 2 * loaded / #jobs, 16)
    return
  end
  love.graphics.draw(image, 0, 0, 0, world.cell)
  love.graphics.draw(mesh)
  local caption = ("%d boids on %s, %d frames a second"):format(engine.boid_count, engine.name, love.timer.getFPS())
  love.graphics.setColor(0, 0, 0, 0.7)
  love.graphics.rectangle("fill", 0, 0, love.graphics.getFont():getWidth(caption) + 16, 30)
  love.graphics.setColor(1, 1, 1)
  love.graphics.print(caption, 8, 8)
  love.graphics.setColor(0.8, 0.1, 0.1)
  for _, hawk in ipairs(world.hawks) do
    love.graphics.circle("fill", hawk.at.x, hawk.at.y, 7)
  end
end
