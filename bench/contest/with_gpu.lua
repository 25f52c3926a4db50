-- lua-gpu's rows, as a user would write them: plain functions, with no hand-written code.
local formulas = require("bench.formulas")
local gpu = require("gpu")
local unpack = require("bench.system").unpack

local floor = math.floor

---@type table<string, contest.Row>
local rows = {}

---@param fn function
---@return contest.Row row Maps `fn` over the inputs, one for each of its parameters.
local function mapping(fn)
  return function(options, ...)
    local arguments, count = { ... }, debug.getinfo(fn, "u").nparams
    options.out, arguments[count + 1] = { select(count + 1, ...) }, options
    return function()
      return gpu.map(fn, unpack(arguments, 1, count + 1))
    end
  end
end

---@param options table
---@param fn function
---@param ... gpu.Array The outputs.
---@return function
local function generating(options, fn, ...)
  options.out = { ... }
  local shape = options.out[1].shape
  return function()
    return gpu.generate(shape, fn, options)
  end
end

---@param method string
---@param ... any
---@return contest.Row
local function calling(method, ...)
  local arguments = { ... }
  return function(_, values)
    return function()
      return values[method](values, unpack(arguments))
    end
  end
end

local diffusion = 0.1

rows.saxpy = mapping(formulas.saxpy)
rows.blackscholes = mapping(formulas.price)

function rows.mandelbrot(options, counts)
  return generating(options, formulas.escape_counter(#counts), counts)
end

function rows.nbody(options, x, y, z, mass, ...)
  return generating(options, formulas.acceleration_among({ x, y, z, mass }, #x), ...)
end

function rows.stencil2d(options, u, out)
  return generating(options, function(i, j)
    local here = u[i][j]
    if i == 1 or i == #u or j == 1 or j == #u[i] then
      return here
    end
    return here + diffusion * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * here)
  end, out)
end

function rows.stencil3d(options, u, out)
  local n = #u
  return generating(options, function(k, i, j)
    local here = u[k][i][j]
    if k == 1 or k == n or i == 1 or i == n or j == 1 or j == n then
      return here
    end
    local around = u[k - 1][i][j] + u[k + 1][i][j] + u[k][i - 1][j] + u[k][i + 1][j] + u[k][i][j - 1] + u[k][i][j + 1]
    return here + diffusion * (around - 6 * here)
  end, out)
end

function rows.blur(options, image, out)
  local height, width = #image, #image[1]
  return generating(options, function(i, j, channel)
    if i == 1 or i == height or j == 1 or j == width then
      return image[i][j][channel]
    end
    local function across(line)
      return line[j - 1][channel] + 2 * line[j][channel] + line[j + 1][channel]
    end
    return floor((across(image[i - 1]) + 2 * across(image[i]) + across(image[i + 1]) + 8) / 16)
  end, out)
end

function rows.raytracer(options, spheres, out)
  return generating(options, formulas.ray_tracer(spheres, #out), out)
end

function rows.noise(options, order, heights, out)
  return generating(options, formulas.value_noise(order, heights), out)
end

rows.hashing = mapping(require("bench.contest.hash"))

function rows.montecarlo(options, paths)
  local count = paths[1]
  options.lazy = true
  return function()
    return gpu.generate(count, formulas.payoff, options):mean()
  end
end

rows.histogram = calling("histogram", 256, 0, 1)
rows.total = calling("sum")
rows.scan = calling("cumsum")
rows.sort = calling("sort")

rows.copy = mapping(function(value)
  return value
end)

---Ten chains that do not wait for each other, fused in float64 too.
function rows.peak(options, ...)
  options.fast = true
  return mapping(function(a)
    local b, c, d, e, f, g, h, i, j = a + 1, a + 2, a + 3, a + 4, a + 5, a + 6, a + 7, a + 8, a + 9
    for _ = 1, 256 do
      a, b, c, d, e = 0.99 * a + 0.25, 0.99 * b + 0.25, 0.99 * c + 0.25, 0.99 * d + 0.25, 0.99 * e + 0.25
      f, g, h, i, j = 0.99 * f + 0.25, 0.99 * g + 0.25, 0.99 * h + 0.25, 0.99 * i + 0.25, 0.99 * j + 0.25
    end
    return a + b + c + d + e + f + g + h + i + j
  end)(options, ...)
end

return rows
