-- Loops on one core: over FFI arrays on LuaJIT, and over tables on Lua 5.4. They compute in doubles.
local catalogue = require("bench.runner.catalogue")
local gpu = require("gpu")
local system = require("bench.system")

local floor = math.floor

local TYPES = { float32 = "float", float64 = "double", int32 = "int32_t", uint32 = "uint32_t", uint8 = "uint8_t" }

---Each gets the size, the workload's `element`, and its arrays as flat lists from 1.
---@type table<string, fun(size: integer, element: function, ...: any)>
local rows = {}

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

function rows.saxpy(size, element, x, y, z)
  for i = 1, size do
    z[i] = element(x[i], y[i])
  end
end

function rows.blackscholes(size, element, spot, strike, years, calls, puts)
  for i = 1, size do
    calls[i], puts[i] = element(spot[i], strike[i], years[i])
  end
end

function rows.mandelbrot(size, element, counts)
  draw(size, counts, element(size))
end

function rows.nbody(size, element, x, y, z, mass, ax, ay, az)
  local acceleration = element(size, x, y, z, mass)
  for i = 1, size do
    ax[i], ay[i], az[i] = acceleration(i)
  end
end

function rows.stencil2d(size, _, u, out)
  for row = 1, size - 2 do
    for at = row * size + 2, row * size + size - 1 do
      out[at] = u[at] + 0.1 * (u[at - size] + u[at + size] + u[at - 1] + u[at + 1] - 4 * u[at])
    end
  end
end

function rows.stencil3d(size, _, u, out)
  local plane = size * size
  for layer = 1, size - 2 do
    for row = layer * size + 1, layer * size + size - 2 do
      for at = row * size + 2, row * size + size - 1 do
        local around = u[at - plane] + u[at + plane] + u[at - size] + u[at + size] + u[at - 1] + u[at + 1]
        out[at] = u[at] + 0.1 * (around - 6 * u[at])
      end
    end
  end
end

function rows.blur(size, _, image, out)
  local line = 3 * size
  local function across(at)
    return image[at - 3] + 2 * image[at] + image[at + 3]
  end
  for row = 1, size - 2 do
    for at = row * line + 4, row * line + line - 3 do
      out[at] = floor((across(at - line) + 2 * across(at) + across(at + line) + 8) / 16)
    end
  end
end

function rows.raytracer(size, element, flat, out)
  local spheres = {}
  for at = 0, 35, 5 do
    spheres[#spheres + 1] = { flat[at + 1], flat[at + 2], flat[at + 3], flat[at + 4], flat[at + 5] }
  end
  draw(size, out, element(size, spheres))
end

function rows.noise(size, element, order, heights, out)
  draw(size, out, element(order, heights))
end

function rows.hashing(size, element, keys, out)
  for i = 1, size do
    out[i] = element(keys[i])
  end
end

function rows.montecarlo(size, element, _, out)
  local sum = 0
  for _ = 1, size do
    sum = sum + element()
  end
  out[1] = sum / size
end

function rows.total(size, _, values, out)
  local sum = 0
  for i = 1, size do
    sum = sum + values[i]
  end
  out[1] = sum
end

function rows.histogram(size, _, values, counts)
  for bin = 1, 256 do
    counts[bin] = 0
  end
  for i = 1, size do
    local value = values[i]
    if value >= 0 and value <= 1 then
      local bin = math.min(floor(value * 256), 255) + 1
      counts[bin] = counts[bin] + 1
    end
  end
end

function rows.scan(size, _, values, out)
  local sum = 0
  for i = 1, size do
    sum = sum + values[i]
    out[i] = sum
  end
end

---@param array gpu.Array
---@return any list, fun(): gpu.Array read
local function list_of(array)
  local shape, dtype = array.shape, array.dtype
  if not system.is_jit then
    local list = array:reshape(array.count):totable()
    return list, function()
      return gpu.array(list, dtype)
    end
  end
  local ffi, bytes = require("ffi"), array:tobytes()
  local list, length = ffi.new(TYPES[dtype] .. "[?]", array.count + 1), #bytes
  ffi.copy(list + 1, bytes, length)
  return list, function()
    return gpu.frombytes(ffi.string(list + 1, length), shape, dtype)
  end
end

---@param id string
---@param size integer
---@param inputs gpu.Array[]
---@param outputs gpu.Array[]
---@return bench.Work?
local function prepare(id, size, inputs, outputs)
  local loops, element, lists, readers = rows[id:match("[^/]+$")], catalogue.workload(id).element, {}, {}
  if not loops then
    return nil
  end
  if system.is_jit then
    require("jit").flush() -- Traces of another dtype would slow the same function.
  end
  for index, array in ipairs(system.joined(inputs, outputs)) do
    lists[index], readers[index] = list_of(array)
  end
  local function run()
    loops(size, element --[[@as function]], system.unpack(lists))
  end
  local function results()
    run()
    local arrays = {}
    for index = 1, #outputs do
      arrays[index] = readers[#inputs + index]()
    end
    return arrays
  end
  return { run = run, results = results }
end

---@return bench.Server
return function()
  gpu.use("native")
  return { version = system.version, wait = gpu.sync, prepare = prepare }
end
