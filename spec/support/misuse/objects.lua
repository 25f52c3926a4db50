-- objects(folder, pointer) gives a table that makes a new object each time that one of its fields is read.
local files = require("spec.support.files")
local gpu = require("gpu")

local ADD = {
  opencl = "kernel void add(global float *a, global const float *b, int n) { a[0] = b[0] + n; }",
  cuda = 'extern "C" __global__ void add(float *a, const float *b, int n) { a[0] = b[0] + n; }',
}

local function add(a, b, n)
  a[1] = b[1] + n
end

local function vector(device)
  return gpu.array({ 1, 2, 3, 4 }, { dtype = "float32", device = device })
end

local function sparse(device)
  return gpu.sparse({ 4, 4 }, { 1, 2, 3, 4 }, { 1, 2, 3, 4 }, { 1, 2, 3, 4 }, { dtype = "float32", device = device })
end

local function freed(object)
  object:free()
  return object
end

local function other_device()
  return gpu.devices()[gpu.devices()[1] == gpu.device() and 2 or 1]
end

return function(folder, pointer)
  -- stylua: ignore
  local makers = {
    vector = vector,
    sparse = sparse,
    device = gpu.device,
    matrix = function() return vector():reshape({ 2, 2 }) end,
    indices = function() return gpu.array({ 1, 2, 3, 4 }, "int32") end,
    buffer = function() return gpu.device():buffer(16) end,
    kernel = function() return gpu.kernel(add) end,
    program = function() return gpu.program(ADD) end,
    entry = function() return gpu.program(ADD):kernel("add", { "float32[]", "const float32[]", "int32" }) end,
    cfunction = function()
      return gpu.cfunction({ params = { "float32 x" }, returns = "float32", body = "return x;" })
    end,
    job = function() return gpu.prepare(gpu.map, math.abs, vector()) end,
    report = function() return gpu.profile(function() end) end,
    pointer = function() return pointer end,
    picture_file = function() return folder .. "/picture.ppm" end,
    table_file = function()
      files.write(folder .. "/table.csv", "1,2\n3,4\n")
      return folder .. "/table.csv"
    end,

    freed_array = function() return freed(vector()) end,
    freed_buffer = function() return freed(gpu.device():buffer(16)) end,
    freed_sparse = function() return freed(sparse()) end,
    freed_view = function()
      local array = vector()
      return array[{ {} }], array:free()
    end,
    empty_array = function() return gpu.empty({ 0 }, "float32") end,
    empty_rows = function() return gpu.empty({ 2 ^ 40, 0 }, "float32") end,
    booleans = function() return gpu.array({ true, false, true, true }) end,
    pending = function() return vector() * 2 end,
    huge_pending = function() return gpu.generate(2 ^ 50, math.abs, { lazy = true, dtype = "float32" }) end,
    foreign_device = other_device,
    foreign_array = function() return vector(other_device()) end,
    foreign_pending = function() return vector(other_device()) * 2 end,
    foreign_sparse = function() return sparse(other_device()) end,
    foreign_buffer = function() return other_device():buffer(16) end,
  }
  return setmetatable({}, {
    __index = function(_, name)
      return (assert(makers[name], name)())
    end,
  })
end
