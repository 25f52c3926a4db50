local gpu = require("gpu")
local measure = require("bench.measure")
local opencl = require("bench.opencl")
local report = require("bench.report")
local throughput = require("bench.throughput")

local COUNT, LAUNCHES = 64, 2000

local SOURCE = [[
kernel void affine(global const float *x, global float *y, float a, float b, float c) {
    size_t i = get_global_id(0);
    y[i] = (a * x[i] + b) * c;
}]]

local inputs = throughput.noise(COUNT, 0, 8, 3)

---@param results number[] What the last of the launches gave.
local function check(results)
  for index, x in ipairs(inputs) do
    local expected = ((LAUNCHES + 0.5) * x + 0.25) * 1.5
    assert(math.abs(results[index] / expected - 1) < 1e-6, "a launch gave a wrong result")
  end
end

---@param name string
---@param options? table
---@return bench.Contender
local function ours(name, options)
  local x, y = gpu.array(inputs, "float32"), nil
  return {
    name = name,
    run = function()
      local started = gpu.clock()
      for launch = 1, LAUNCHES do
        local a, b, c = launch + 0.5, 0.25, 1.5
        y = gpu.run_on_gpu(x, function(v)
          return (a * v + b) * c
        end, options)
      end
      gpu.sync()
      return (gpu.clock() - started) / LAUNCHES
    end,
    check = function()
      check(assert(y):totable())
    end,
  }
end

---A loop in C that sets no arguments.
---@return bench.Contender
local function bare_enqueue()
  local kernel, x, y = opencl.kernel(SOURCE, "affine"), opencl.buffer(COUNT, inputs), opencl.buffer(COUNT)
  return {
    name = "clEnqueueNDRangeKernel alone",
    run = function()
      opencl.bind(kernel, "bbfff", x, y, LAUNCHES + 0.5, 0.25, 1.5)
      local started = gpu.clock()
      opencl.enqueue(kernel, { COUNT }, { COUNT }, LAUNCHES)
      opencl.finish()
      return (gpu.clock() - started) / LAUNCHES
    end,
    check = function()
      check(opencl.read(y))
    end,
  }
end

local function run()
  local into, bare = ours("lua-gpu, into an array", { out = gpu.empty(COUNT, "float32") }), bare_enqueue()
  local contenders = { into, ours("lua-gpu, making an array"), bare }
  measure.race(contenders, 101)
  report.times(contenders)
  local extra = (into.median - bare.median) * 1e6
  report.target("at most 3 us above a bare enqueue", ("%+.2f us"):format(extra), extra <= 3)
end

---@type bench.Row
return { title = "one launch with a fresh closure and three captures, among 2,000 queued", run = run }
