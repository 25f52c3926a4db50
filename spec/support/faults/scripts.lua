-- Short scripts that between them reach every part of the module. `run` gets a scratch folder, and gives `answer`.
-- Unless a script `opens`, the module and the device are open before anything fails.
local function float32s(gpu, values)
  return gpu.array(values, "float32")
end

local BYTES = ("seven.."):rep(200000)

local SCALE = {
  opencl = [[typedef float real;
    kernel void scale(global real *a, real by) { a[get_global_id(0)] *= by; }]],
  cuda = 'extern "C" __global__ void scale(float *a, float by) { a[threadIdx.x] *= by; }',
}

return {
  {
    name = "opening",
    opens = true,
    answer = "true 2",
    run = function()
      local gpu = require("gpu")
      local a = gpu.array({ 1, 2 })
      return ("%s %d"):format(a.dtype == gpu.default_dtype(), gpu.map(math.max, a, a:clone())[2])
    end,
  },
  {
    name = "a one-liner",
    answer = 14,
    run = function()
      local weights, sqrt = { 1, 2, 3, 4 }, math.sqrt
      return require("gpu").run_on_gpu({ { 1, 4 }, { 9, 16 } }, function(v, i, j)
        return sqrt(v) * weights[i + j] - i
      end)[2][2]
    end,
  },
  {
    name = "a prepared kernel over a list that changes",
    answer = "2.5 0.5",
    run = function()
      local gpu, items = require("gpu"), { { kind = "a", size = 1.5 }, { kind = "b", size = 0.5 } }
      local function total()
        local sum = 0.5
        for k = 1, #items do
          sum = sum + (items[k].kind == "c" and 9 or items[k].size)
        end
        return sum
      end
      gpu.prepare(gpu.generate, 1, total):wait()
      local full = gpu.generate(1, total)
      repeat
      until gpu.ready()
      items = {}
      return full[1] .. " " .. gpu.generate(1, total)[1]
    end,
  },
  {
    name = "a kernel that fails",
    answer = true,
    run = function()
      local gpu, fn = require("gpu"), "function(v) assert(v > 0, 'negative'); return v end"
      gpu.run_on_gpu({ 1, 1 }, fn)
      local ok, message = pcall(gpu.run_on_gpu, { 1, -1 }, fn)
      return not ok and message:find("negative at element [2]", 1, true) ~= nil or error(message, 0)
    end,
  },
  {
    name = "views and buffers",
    answer = "{{1, 7, 5},\n {2, 7, 6}} 56",
    run = function()
      local gpu = require("gpu")
      local a = gpu.array({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, "uint8")
      a[2]:fill(7)
      local raw = gpu.device():buffer(8)
      raw:write("12345678")
      local text = tostring(gpu.concat({ a[{ { 1, 2 } }], a[{ { 3, 3 } }] }):transpose():clone()):match("{{.*}}")
      gpu.device():trim()
      return text .. " " .. raw:read(4, 2)
    end,
  },
  {
    name = "large transfers",
    answer = true,
    run = function()
      local gpu = require("gpu")
      return gpu.frombytes(BYTES, #BYTES, "uint8"):clone():tobytes() == BYTES
    end,
  },
  {
    name = "expressions",
    answer = 42,
    run = function()
      local gpu, offsets = require("gpu"), { 1, 2, 3 }
      local a = float32s(gpu, { 1, 2, 3 })
      local b = a * 2 + gpu.generate(3, function(i)
        return offsets[i] * a[i] * 2
      end, { lazy = true })
      a[1] = 2
      return b:sum() + a[1]
    end,
  },
  {
    name = "algorithms",
    answer = 9,
    run = function()
      local a = require("gpu").array({ 3, 1, 2 }, "int32")
      local sums = a:sort():cumsum()
      return sums:gather(a)[1] + a:filter("function(v) return v > 2 end")[1]
    end,
  },
  {
    name = "products and transforms",
    answer = 64 + 10 + 3,
    run = function()
      local gpu = require("gpu")
      local square, a = gpu.ones({ 64, 64 }, "float32"), float32s(gpu, { 1, 2, 3, 4 })
      return square:matmul(square)[3][4] + gpu.fft(a)[1] + a:convolve({ 1, 1, 1 })[1]
    end,
  },
  {
    name = "a sparse system",
    answer = "2.00",
    run = function()
      local gpu = require("gpu")
      local matrix = gpu.sparse({ 3, 3 }, { 1, 2, 3, 1, 2 }, { 1, 2, 3, 2, 1 }, { 2, 2, 2, -1, -1 }, "float32")
      return ("%.2f"):format(gpu.cg(matrix, float32s(gpu, { 0, 3, 6 }), { precondition = "amg" })[2])
    end,
  },
  {
    name = "a cooperative kernel",
    answer = 5,
    run = function()
      local gpu = require("gpu")
      local plus = gpu.cfunction({ params = { "float32 x" }, returns = "float32", body = "return x + 1;" })
      local a = float32s(gpu, { 1, 2, 3, 4 })
      local reverse = gpu.kernel(function(array)
        local tile, t = gpu.shared(4, "float32"), gpu.thread_id()
        tile[t] = plus(array[t])
        gpu.barrier()
        array[t] = tile[5 - t]
      end)
      reverse:launch({ grid = 1, block = 4 }, a)
      return a[1]
    end,
  },
  {
    name = "a hand-written kernel",
    answer = 3,
    run = function()
      local gpu = require("gpu")
      local a, program = gpu.ones({ 2, 256 }, "float32"), gpu.program(SCALE)
      local function scale(by_type)
        program:kernel("scale", { "float32[]", by_type }):launch({ grid = 1, block = 4 }, a[2], 3)
      end
      scale("float32")
      local ok, message = pcall(scale, "int32")
      return not ok and (message:find("is declared as int32", 1, true) or error(message, 0)) and a[2][4]
    end,
  },
  {
    name = "translating",
    needs_no_device = true,
    answer = true,
    run = function()
      local source, entry = require("gpu").translate(math.sin, { target = "cuda", args = { "float32" } })
      return source:find(entry, 1, true) ~= nil and source:find("sin", 1, true) ~= nil
    end,
  },
  {
    name = "files",
    answer = 4 * 4 + 9,
    run = function(folder)
      local gpu, sum = require("gpu"), 0
      local a = gpu.array({ { 1, 2 }, { 3, 4 } }, "uint8")
      for _, extension in ipairs({ "npy", "csv", "pgm", "mtx" }) do
        gpu.save(folder .. "/a." .. extension, a)
        sum = sum + gpu.load(folder .. "/a." .. extension)[2][2]
      end
      gpu.save(folder .. "/large.npy", gpu.full(300000, 9, "uint8"))
      gpu.save(folder .. "/painted.ppm", a, { colormap = "viridis" })
      return sum + gpu.load(folder .. "/large.npy")[300000]
    end,
  },
  {
    name = "archives",
    answer = 2 * (3 + 2),
    run = function(folder)
      local gpu, sum = require("gpu"), 0
      local a = gpu.array({ { 1, 2 }, { 3, 4 } }, "uint8")
      for extension, options in pairs({ npz = { compress = true }, safetensors = { metadata = { a = "b" } } }) do
        gpu.save(folder .. "/a." .. extension, { a = a, turned = a:transpose(), other = a }, options)
        local loaded = gpu.load(folder .. "/a." .. extension, { names = { "a", "turned" } })
        sum = sum + loaded.a[2][1] + loaded.turned[2][1]
      end
      return sum
    end,
  },
  {
    name = "pictures",
    answer = 3 * 128,
    run = function(folder)
      local gpu, sum = require("gpu"), 0
      for _, extension in ipairs({ "png", "jpg", "ppm" }) do
        gpu.save(folder .. "/a." .. extension, gpu.full({ 8, 8, 3 }, 128, "uint8"))
        sum = sum + gpu.load(folder .. "/a." .. extension)[{ 2, 2, 2 }]
      end
      return sum
    end,
  },
  {
    name = "a profile",
    answer = "1 4",
    run = function(folder)
      local gpu, squares = require("gpu"), nil
      local report = gpu.profile(function()
        squares = gpu.run_on_gpu({ 1, 2 }, "function(v) return v * v end")
      end)
      report:save(folder .. "/trace.json")
      return tostring(report):find("kernel") and ("%d %d"):format(#report.kernels, squares[2])
    end,
  },
}
