-- The contenders, how each is started, and which of them HOSTS and PEERS choose.
local setting = require("bench.setting")
local system = require("bench.system")

local lineup = {}

---@class bench.Entrant
---@field key string What PEERS calls it.
---@field name string If two share one, the faster counts in each row.
---@field role "ours"|"variant"|"peer" A variant is lua-gpu under other settings, so it is never the fastest peer.
---@field command? string Starts a process that serves every row.
---@field build? fun(row: bench.Trial, program: string): string? A command that builds one for this row, if it has it.
---@field lua? string A command that runs a script, if it takes part in the runtime's rows.
---@field rows? string The groups and names of workloads that it is asked for. Default: all.
---@field where? "cpu"|"gpu"|"named" When it takes part without being named. Default: always.
---@field is_chosen? boolean
---@field process? bench.Process
---@field version? string
---@field is_missing? boolean

local HOST_NAMES = { ["lua5.4"] = "Lua 5.4", ["lua5.5"] = "Lua 5.5", luajit = "LuaJIT" }
local HOSTS = system.words("HOSTS") or { "lua5.4", "luajit" }
local CONDA = "build/peers/conda"
local CONTEST = "tuned library patterns"

-- Two of OpenMP's threads that wake on one core spin against each other for milliseconds.
lineup.PINNED = "env OMP_PROC_BIND=${OMP_PROC_BIND:-true} "

local KIND = setting.is_cpu and "cpu" or "gpu"

---Runs the Python that has the most peers.
lineup.python = ("env BENCH_DEVICE=%s BENCH_KIND=%s %s"):format(
  system.quote((setting.baseline_device or setting.device).name),
  KIND,
  system.words("PYTHON") and system.quote(os.getenv("PYTHON") or "") .. " -B"
    or system.exists("build/peers/bin/python") and "build/peers/bin/python -B"
    or "tools/python"
)

---@type bench.Entrant[]
lineup.everyone = {}

---@param key string
---@param name string
---@param role "ours"|"variant"|"peer"
---@param fields table The entrant's others.
---@return bench.Entrant
local function enter(key, name, role, fields)
  fields.key, fields.name, fields.role = key, name, role
  table.insert(lineup.everyone, fields)
  return fields
end

---@param host string
---@param variables? string
---@return string
local function lua(host, variables)
  return ("env %s tools/with-host %s"):format(variables or "", system.quote(host))
end

---@param host string
---@param arguments string
---@param variables? string
---@return string
local function lua_server(host, arguments, variables)
  return ("%s bench/peers/server.lua %s"):format(lua(host, variables), arguments)
end

---@param module string
---@return string
local function python_server(module)
  return ("%s bench/peers/python/server.py %s"):format(lineup.python, module)
end

---@param row bench.Trial
---@return string
local function macros(row)
  return ("-DN=%d -DBENCH_REAL=%s"):format(row.size, row.dtype == "float64" and "double" or "float")
end

---@param row bench.Trial
---@param program string
---@param sources string
---@return string
local function build_server(row, program, sources)
  local command = "${CC:-cc} -O3 -march=native -fopenmp -fno-math-errno -fno-trapping-math %s %s"
    .. " bench/peers/compiled/server.c %s -o %s -lmvec -lm"
  return command:format(setting.is_fast and "-ffast-math" or "", macros(row), sources, program)
end

---@param row bench.Trial
---@param program string
---@return string?
local function build_twin(row, program)
  local source = ("bench/workloads/%s.c"):format(row.id)
  return system.exists(source) and "${CC:-cc} --version | head -n 1 && " .. build_server(row, program, source) or nil
end

---@param target string?
---@return fun(row: bench.Trial, program: string): string?
local function ispc_builder(target)
  return function(row, program)
    local source = ("bench/peers/ispc/%s.ispc"):format(row.name)
    local options = ("-O3 --pic --woff --target=%s %s"):format(target, setting.is_fast and "--opt=fast-math" or "")
    local compile = ("%s/bin/ispc %s %s %s -o %s.o"):format(CONDA, options, macros(row), source, program)
    local link = build_server(row, program, program .. ".o bench/peers/compiled/tasks.c")
    local version = ("test -x %s/bin/ispc && %s/bin/ispc --version | head -n 1"):format(CONDA, CONDA)
    return target and system.exists(source) and table.concat({ version, compile, link }, " && ") or nil
  end
end

---@param row bench.Trial
---@param program string
---@return string
local function build_vqsort(row, program)
  local version = ("test -e %s/include/hwy && basename %s/conda-meta/libhwy-*.json .json"):format(CONDA, CONDA)
  local sources = 'bench/peers/compiled/vqsort.cpp -I@/include -L@/lib -Wl,-rpath,"$PWD"/@/lib -lhwy_contrib -lhwy'
  return version .. " && " .. build_server(row, program, (sources:gsub("@", CONDA)))
end

---@return string? target ISPC's, with gangs of twice the processor's width. They hide latency and suit narrow types.
local function wide_target()
  local flags = select(2, system.try("grep -m 1 ^flags /proc/cpuinfo"))
  return flags:find(" avx512bw") and "avx512skx-i16x32" or flags:find(" avx2") and "avx2-i32x16" or nil
end

for _, host in ipairs(HOSTS) do
  enter(host, HOST_NAMES[host] or host, "ours", { command = lua_server(host, "gpu"), lua = lua(host) })
end
for _, compiler in ipairs({ "gcc", "clang" }) do
  local variables = "LUA_GPU_DEVICE=native LUA_GPU_CC=" .. compiler
  local command = lua_server(HOSTS[1], "gpu", variables)
  enter(
    compiler,
    "native, " .. compiler,
    "ours",
    { command = command, lua = lua(HOSTS[1], variables), where = "named" }
  )
end
for _, host in ipairs(HOSTS) do
  enter("unchecked", (HOST_NAMES[host] or host) .. ", unchecked", "variant", {
    command = lua_server(host, "gpu unchecked"),
    rows = "tuned handwritten examples probes everyday held_out",
  })
end
-- Which of the two gets a shape rests on counted passes, and these show whether that was right.
for _, choice in ipairs({ "off", "cufft" }) do
  enter("fft-" .. choice, "lua-gpu, FFT=" .. choice, "variant", {
    command = lua_server(HOSTS[1], "gpu", "LUA_GPU_FFT=" .. choice),
    rows = "fft rfft",
    where = "named",
  })
end
enter("pocl", "lua-gpu on PoCL", "variant", {
  command = lua_server(HOSTS[1], "gpu", "LUA_GPU_DEVICE=opencl"),
  lua = lua(HOSTS[1], "LUA_GPU_DEVICE=opencl"),
  where = "named",
})
enter("no-blas", "lua-gpu with no BLAS", "variant", {
  command = lua_server(HOSTS[1], "gpu", "LUA_GPU_BLAS=off"),
  rows = "product",
})
enter("clblast", "CLBlast", "peer", {
  command = lua_server(HOSTS[1], "gpu", "LUA_GPU_DEVICE=opencl LUA_GPU_BLAS=clblast"),
  rows = "product",
  where = "named",
})

---Its results are the reference, so it runs even where it is not timed.
lineup.twin = enter("c", "OpenMP C", "peer", { build = build_twin, where = "cpu" })
enter("ispc", "ISPC", "peer", { build = ispc_builder("host"), rows = CONTEST, where = "cpu" })
enter("ispc", "ISPC", "peer", { build = ispc_builder(wide_target()), rows = CONTEST, where = "cpu" })
enter("vqsort", "vqsort", "peer", { build = build_vqsort, rows = "sort", where = "cpu" })
enter("halide", "Halide", "peer", { command = python_server("halide"), rows = CONTEST, where = "cpu" })
enter("numba", "Numba", "peer", {
  command = setting.is_cpu and lineup.PINNED .. python_server("numba") or python_server("numba_cuda"),
  rows = CONTEST,
})
enter("taichi", "Taichi", "peer", { command = python_server("taichi"), rows = CONTEST .. " examples" })
-- It has no workload, and is started by bench/rows/gradients.lua.
enter("warp", "Warp", "peer", { rows = "" })
enter("drjit", "Dr.Jit", "peer", { command = python_server("drjit"), rows = CONTEST })
enter("jax", "JAX", "peer", { command = python_server("jax"), rows = CONTEST })
enter("numpy", "NumPy", "peer", { command = python_server("numpy"), rows = CONTEST, where = "cpu" })
-- On some processors NumPy sorts several times faster without AVX-512.
enter("numpy", "NumPy", "peer", {
  command = "NPY_DISABLE_CPU_FEATURES='X86_V4 AVX512_ICL AVX512_SPR' " .. python_server("numpy"),
  rows = "sort argsort",
  where = "cpu",
})
enter("pyopencl", "PyOpenCL", "peer", { command = python_server("pyopencl"), rows = CONTEST })
enter("cupy", "CuPy", "peer", { command = python_server("cupy"), rows = CONTEST, where = "gpu" })
-- Its pool of compilers would still be starting while the first rows are timed.
enter("torch", "PyTorch", "peer", {
  command = "TORCHINDUCTOR_COMPILE_THREADS=1 " .. python_server("torch"),
  rows = CONTEST,
  where = "gpu",
})
enter("cub", "CUB", "peer", {
  command = '"${BUILD:-build}/cub/server"',
  rows = "copy total greatest scan histogram sort argsort byte_sum selection",
  where = "gpu",
})
-- Only CUDA has twins of ordinary workloads.
enter("hand-written", "hand-written", "peer", {
  command = lua_server(HOSTS[1], "kernels hand-written"),
  rows = "tuned handwritten" .. (setting.device.backend == "cuda" and " probes everyday held_out" or ""),
})
enter("hand-tuned", "hand-tuned", "peer", {
  command = lua_server(HOSTS[1], "kernels hand-tuned"),
  rows = "tuned handwritten copy",
})
enter("ffi", "LuaJIT FFI", "peer", { command = lua_server("luajit", "loops"), rows = CONTEST, where = "cpu" })
enter("plain", "plain Lua 5.4", "peer", { command = lua_server("lua5.4", "loops"), rows = CONTEST, where = "named" })

local named, keys = system.words("PEERS"), " none "
for _, entrant in ipairs(lineup.everyone) do
  keys = system.has_word(keys, entrant.key) and keys or keys .. entrant.key .. " "
  entrant.is_chosen = entrant.role == "ours" and not entrant.where
    or named and system.has_word(table.concat(named, " "), entrant.key)
    or not named and (entrant.where or KIND) == KIND
end
for _, key in ipairs(named or {}) do
  if not system.has_word(keys, key) then
    system.refuse(("There is no peer '%s'. There are:%s"):format(key, keys))
  end
end

---@param key string
---@return boolean
function lineup.is_chosen(key)
  for _, entrant in ipairs(lineup.everyone) do
    if entrant.key == key and entrant.is_chosen then
      return true
    end
  end
  return false
end

return lineup
