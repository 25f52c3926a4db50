-- LuaJIT's loops over FFI arrays, on one core. They compute in doubles, and have no sort.
local ffi = require("ffi")
local formulas = require("bench.formulas")
local gpu = require("gpu")
local unpack = require("bench.system").unpack
local hash = require("bench.contest.hash")
local rshift = require("bit").rshift

local TYPES = { float32 = "float", float64 = "double", int32 = "int32_t", uint32 = "uint32_t", uint8 = "uint8_t" }

---@type table<string, contest.Row>
local rows = {}

---@param name string
---@param outputs integer How many of the last arrays are results. With none, `loops` returns a number.
---@param loops fun(size: integer, ...: any): number? Gets the first size of the last array, and the arrays, from 1.
local function define(name, outputs, loops)
  rows[name] = function(_, ...)
    require("jit").flush() -- Traces of another dtype would slow the same function.
    local arrays, copies, readers = { ... }, {}, {}
    for index, array in ipairs(arrays) do
      local bytes, dtype, shape = array:tobytes(), array.dtype, array.shape
      local copy = ffi.new(TYPES[dtype] .. "[?]", array.count + 1)
      ffi.copy(copy + 1, bytes, #bytes)
      local length = #bytes
      copies[index] = copy
      readers[#readers + 1] = index > #arrays - outputs
          and function()
            local buffer = gpu.device():buffer(length)
            buffer:write(copy + 1, 0, length)
            return buffer:array(shape, dtype)
          end
        or nil
    end
    local size = #arrays[#arrays]
    return function()
      return loops(size, unpack(copies)) or readers[1], unpack(readers, 2)
    end
  end
end

---@param size integer
---@param out any
---@param pixel fun(row: integer, column: integer): number
local function draw(size, out, pixel)
  for row = 1, size do
    for column = 1, size do
      out[(row - 1) * size + column] = pixel(row, column)
    end
  end
end

define("saxpy", 1, function(size, x, y, z)
  for i = 1, size do
    z[i] = formulas.saxpy(x[i], y[i])
  end
end)

define("blackscholes", 2, function(size, spot, strike, years, calls, puts)
  for i = 1, size do
    calls[i], puts[i] = formulas.price(spot[i], strike[i], years[i])
  end
end)

define("mandelbrot", 1, function(size, counts)
  draw(size, counts, formulas.escape_counter(size))
end)

define("nbody", 3, function(size, x, y, z, mass, ax, ay, az)
  local acceleration = formulas.acceleration_among({ x, y, z, mass }, size)
  for i = 1, size do
    ax[i], ay[i], az[i] = acceleration(i)
  end
end)

define("stencil2d", 1, function(size, u, out)
  for row = 1, size - 2 do
    for at = row * size + 2, row * size + size - 1 do
      out[at] = u[at] + 0.1 * (u[at - size] + u[at + size] + u[at - 1] + u[at + 1] - 4 * u[at])
    end
  end
end)

define("stencil3d", 1, function(size, u, out)
  local plane = size * size
  for layer = 1, size - 2 do
    for row = layer * size + 1, layer * size + size - 2 do
      for at = row * size + 2, row * size + size - 1 do
        local around = u[at - plane] + u[at + plane] + u[at - size] + u[at + size] + u[at - 1] + u[at + 1]
        out[at] = u[at] + 0.1 * (around - 6 * u[at])
      end
    end
  end
end)

define("blur", 1, function(size, image, out)
  local line = 3 * size
  local function across(at)
    return image[at - 3] + 2 * image[at] + image[at + 3]
  end
  for row = 1, size - 2 do
    for at = row * line + 4, row * line + line - 3 do
      out[at] = rshift(across(at - line) + 2 * across(at) + across(at + line) + 8, 4)
    end
  end
end)

define("raytracer", 1, function(size, flat, out)
  local spheres = {}
  for at = 0, 35, 5 do
    spheres[#spheres + 1] = { flat[at + 1], flat[at + 2], flat[at + 3], flat[at + 4], flat[at + 5] }
  end
  draw(size, out, formulas.ray_tracer(spheres, size))
end)

define("noise", 1, function(size, order, heights, out)
  draw(size, out, formulas.value_noise(order, heights))
end)

define("hashing", 1, function(size, keys, out)
  for i = 1, size do
    out[i] = hash(keys[i])
  end
end)

define("montecarlo", 0, function(_, paths)
  local sum = 0
  for _ = 1, paths[1] do
    sum = sum + formulas.payoff()
  end
  return sum / paths[1]
end)

define("total", 0, function(size, values)
  local sum = 0
  for i = 1, size do
    sum = sum + values[i]
  end
  return sum
end)

define("count into", 1, function(_, length, values, counts)
  ffi.fill(counts, ffi.sizeof(counts) --[[@as integer]])
  for i = 1, length[1] do
    local value = values[i]
    if value >= 0 and value <= 1 then
      local bin = math.min(math.floor(value * 256), 255) + 1
      counts[bin] = counts[bin] + 1
    end
  end
end)

function rows.histogram(options, values)
  return rows["count into"](options, gpu.full(1, #values, "int32"), values, gpu.zeros(256, "int32"))
end

define("scan into", 1, function(size, values, out)
  local sum = 0
  for i = 1, size do
    sum = sum + values[i]
    out[i] = sum
  end
end)

function rows.scan(options, values)
  return rows["scan into"](options, values, values)
end

return rows
