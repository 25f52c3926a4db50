local add = require("spec.support.misuse.calls.add")
local gpu = require("gpu")

local func, given, method = add.func, add.given, add.method

local function double(v)
  return 2 * v
end

local function plus(a, b)
  return a + b
end

local function placement()
  return { dtype = "float32", device = gpu.device() }
end

local function options(new, more)
  more.out, more.dtype, more.float, more.device = new.vector, "float32", "float32", gpu.device()
  more.unchecked, more.fast, more.name = false, false, "name"
  return more
end

local function sizes()
  return { grid = { 1 }, block = { 4 } }
end

local function a_vector(new)
  return new.vector
end

-- stylua: ignore start
func("run_on_gpu", function(new) return new.vector, double, options(new, {}) end)
func("run_on_gpu of a table", function() return { { 1.5, 2.5 }, { 3.5, 4.5 } }, double end)
func("map", function(new) return plus, new.vector, new.vector, options(new, {}) end)
func("map lazily", function(new) return plus, new.vector, 1.5, { lazy = true } end)
func("generate", function(new) return { 4 }, double, options(new, {}) end)
func("each", function() return { 4 }, function() end, { name = "name" } end)
func("prepare", function(new) return gpu.map, plus, new.vector, new.vector, options(new, {}) end)
func("auto_collect", given(true))
func("where", function(new) return new.vector:gt(1), new.vector, new.vector end)
func("translate", function() return double, { target = "cuda", args = { "float32" }, dtype = "float32" } end)
func("translate a kernel", function() return function() end, { target = "opencl", args = {}, block = { 4 } } end)
func("program", function() return { opencl = "", cuda = "" } end)
func("kernel", function() return double, { float = "float32", device = gpu.device(), name = "name" } end)
func("cfunction", function() return { params = { "float32 x" }, returns = "float32", body = "return x;" } end)
func("seed", given(0))
func("array", function() return { { 1.5, 2.5 }, { 3.5, 4.5 } }, placement() end)
func("full", function() return { 2, 2 }, 1.5, placement() end)
func("frombytes", function() return "12345678", { 2 }, placement() end)
func("range", function() return 0.5, 4.5, 1.5, placement() end)
func("linspace", function() return 0.5, 1.5, 4, placement() end)
func("eye", function() return 2, placement() end)
func("is_array", a_vector)
func("default_dtype", given("float64"))
func("use", function() return gpu.device() end)
func("group", function() return { gpu.device(), gpu.device() }, { copy_below = 0 } end)
func("profile", function() return function() end end)
func("bench", function() return function() end, { runs = 1 } end)
func("sparse", function(new) return { 4, 4 }, { 1, 2, 3, 4 }, new.indices, new.vector, placement() end)
func("cg", function(new)
  return new.sparse, new.vector, { x0 = new.vector, tolerance = 1e-3, max_iterations = 9, precondition = "jacobi" }
end)
func("load", function(new)
  return new.table_file, { dtype = "float32", device = gpu.device(), columns = { 1 }, header = false, skip = 0,
    rows = 2, delimiter = ",", decimal = "." }
end)
func("save", function(new)
  return new.table_file, new.matrix, { header = { "x", "y" }, delimiter = ";", decimal = "," }
end)
func("save a picture", function(new)
  return new.picture_file, new.matrix, { colormap = "viridis", range = { 0.5, 4.5 } }
end)
func("atomic_cas", function(new) return new.vector, 1, 1.5, 2.5 end)
func("private", function() return { 2 }, "float32" end)
for name in ("empty zeros ones rand randn"):gmatch("%S+") do
  func(name, function() return { 4 }, placement() end)
end
func("records", function() return { {} } end)
for name in ("concat stack"):gmatch("%S+") do
  func(name, function(new) return { new.vector, new.vector }, 1 end)
end
for name in ("fft ifft"):gmatch("%S+") do
  func(name, function(new) return new.vector, new.vector, { dims = { 1 } } end)
end
func("rfft", function(new) return new.vector, { dims = { 1 } } end)
func("irfft", function(new) return new.vector, new.vector, { dims = { 1 }, length = 5 } end)
for name in ("atomic_add atomic_min atomic_max atomic_exchange"):gmatch("%S+") do
  func(name, function(new) return new.vector, 1, 2.5 end)
end
for name in ("float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 bool saturate_uint8"):gmatch("%S+") do
  func(name, given(1.5))
end
for name in ("devices device sync ready stats clock"):gmatch("%S+") do
  func(name)
end

for name in ([[totable tobytes clone eval buffer free abs sqrt exp log sin cos tan tanh floor ceil round logical_not
  saturate_uint8 __len __tostring __unm __close __gc]]):gmatch("%S+") do
  method("array", name)
end
for name in ([[minimum maximum lt le gt ge eq ne logical_and logical_or dot assign
  __add __sub __mul __div __mod __pow __idiv]]):gmatch("%S+") do
  method("array", name, a_vector)
end
for name in ("__band __bor __bxor __shl __shr"):gmatch("%S+") do
  method("array", name, function(new) return new.indices end, "indices")
end
for name in ("sum prod min max mean std norm argmin argmax any all"):gmatch("%S+") do
  method("array", name, function() return { dim = 1, keepdim = true } end, "matrix")
end
for name in ("sort argsort"):gmatch("%S+") do
  method("array", name, function() return { descending = true } end)
end
method("array", "__bnot", nil, "indices")
method("array", "__index", function() return { { 1, 2, 1 }, 1 } end, "matrix")
method("array", "__newindex", function() return { { 1, 2, 1 }, 1 }, 5.5 end, "matrix")
method("array", "read_into", function(new) return new.pointer, 16 end)
method("array", "write_from", function(new) return new.pointer, 16 end)
method("array", "transpose", given(1, 2), "matrix")
method("array", "reshape", function() return { 2, 2 } end)
method("array", "fill", given(1.5))
method("array", "astype", given("int32"))
method("array", "to", function() return gpu.device() end)
method("array", "map", function(new) return double, options(new, {}) end)
method("array", "clamp", function(new) return new.vector, 3.5 end)
method("array", "convolve", function(new) return new.vector, { border = "wrap" } end)
method("array", "reduce", function() return plus, 0.5, 1 end)
method("array", "cumsum", given(1))
method("array", "scan", function() return plus, 0.5, { dim = 1, exclusive = true } end)
method("array", "filter", function() return function(v) return v > 2 end end)
method("array", "gather", function(new) return new.indices end)
method("array", "scatter", function(new) return new.indices, new.vector, "add" end)
method("array", "histogram", given(2, 0.5, 4.5))

method("device", "sync")
method("device", "trim")
method("device", "limit", given(2 ^ 26))
method("device", "buffer", given(16))
method("buffer", "write", given("1234", 4, 4))
method("buffer", "write from a pointer", function(new) return new.pointer, 4, 4 end)
method("buffer", "read", given(4, 4))
method("buffer", "read_into", function(new) return new.pointer, 4, 4 end)
method("buffer", "array", function() return { 2 }, "float32" end)
method("array", "matmul", function(new) return new.vector, { tf32 = true } end)
method("sparse", "matmul", a_vector)
for class, names in pairs({ buffer = "free __tostring __close __gc", sparse = "free __tostring __close",
  job = "ready wait __gc", device = "ready __tostring", program = "__gc",
  entry = "__tostring __gc", report = "__tostring" }) do
  for name in names:gmatch("%S+") do
    method(class, name)
  end
end
method("buffer", "__index", given("size"))
method("sparse", "__index", given("shape"))
method("device", "__index", given("name"))
method("kernel", "launch", function(new) return sizes(), new.vector, new.vector, 2.5 end)
method("program", "kernel", function() return "add", { "float32[]", "const float32[]", "int32" } end)
method("entry", "launch", function(new) return sizes(), new.vector, new.vector, 2 end)
method("report", "save", function(new) return new.table_file end)

-- These have no right call on the host.
local COOPERATIVE = "thread_id block_id global_id block_size grid_size shared barrier block_reduce block_scan"
for name in COOPERATIVE:gmatch("%S+") do
  func(name, given(1))
end
method("array", "__lt", a_vector)
method("array", "__le", a_vector)
method("cfunction", "__call", given(1.5))
-- stylua: ignore end
