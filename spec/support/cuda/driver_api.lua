-- CUDA's driver API and NVRTC through LuaJIT's FFI, so that specs of the emulator owe nothing to the module.
local ffi = require("ffi")

ffi.cdef([[
  typedef unsigned long long Address;
  typedef void *Handle;
  int fork(void);
  int waitpid(int, int *, int);

  int cuInit(unsigned);
  int cuDeviceGetCount(int *);
  int cuDevicePrimaryCtxRetain(Handle *, int);
  int cuDevicePrimaryCtxRelease_v2(int);
  int cuCtxSetCurrent(Handle);
  int cuCtxSynchronize(void);
  int cuMemAlloc(Address *, size_t);
  int cuMemAlloc_v2(Address *, size_t);
  int cuMemFree_v2(Address);
  int cuMemHostAlloc(Handle *, size_t, unsigned);
  int cuMemFreeHost(Handle);
  int cuMemcpyHtoD_v2(Address, const void *, size_t);
  int cuMemcpyDtoH_v2(void *, Address, size_t);
  int cuMemcpyHtoDAsync_v2(Address, const void *, size_t, Handle);
  int cuMemcpyDtoDAsync_v2(Address, Address, size_t, Handle);
  int cuMemsetD16Async(Address, unsigned short, size_t, Handle);
  int cuMemsetD32Async(Address, unsigned, size_t, Handle);
  int cuStreamCreate(Handle *, unsigned);
  int cuStreamSynchronize(Handle);
  int cuStreamDestroy_v2(Handle);
  int cuEventCreate(Handle *, unsigned);
  int cuEventRecord(Handle, Handle);
  int cuEventSynchronize(Handle);
  int cuEventElapsedTime(float *, Handle, Handle);
  int cuModuleLoadData(Handle *, const void *);
  int cuModuleUnload(Handle);
  int cuModuleGetFunction(Handle *, Handle, const char *);
  int cuFuncGetAttribute(int *, int, Handle);
  int cuFuncSetAttribute(Handle, int, int);
  int cuFuncGetParamInfo(Handle, size_t, size_t *, size_t *);
  int cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void **,
                     void **);

  int nvrtcCreateProgram(Handle *, const char *, const char *, int, void *, void *);
  int nvrtcDestroyProgram(Handle *);
  int nvrtcCompileProgram(Handle, int, const char **);
  int nvrtcGetProgramLogSize(Handle, size_t *);
  int nvrtcGetProgramLog(Handle, char *);
  int nvrtcGetPTXSize(Handle, size_t *);
  int nvrtcGetPTX(Handle, char *);
  int nvrtcGetCUBINSize(Handle, size_t *);
  int nvrtcGetCUBIN(Handle, char *);
]])

local api = { cuda = ffi.load("libcuda.so.1") }
local cuda, nvrtc = api.cuda, ffi.load(os.getenv("LUA_GPU_NVRTC"))

function api.expect(expected, actual)
  if actual ~= expected then
    error(("expected %s, got %s"):format(tostring(expected), tostring(actual)), 2)
  end
end

function api.ok(status)
  return api.expect(0, status)
end

-- Calls a function whose first parameter receives a value of that type, and gives the value.
function api.get(type_name, action, ...)
  local result = ffi.new(type_name .. "[1]")
  api.ok(action(result, ...))
  return result[0]
end

-- Makes a device's context current.
function api.start(device)
  api.ok(cuda.cuInit(0))
  api.ok(cuda.cuCtxSetCurrent(api.get("Handle", cuda.cuDevicePrimaryCtxRetain, device or 0)))
end

function api.allocate(size)
  return api.get("Address", cuda.cuMemAlloc_v2, size)
end

function api.read(type_name, address, count)
  local values = ffi.new(type_name .. "[?]", count)
  api.ok(cuda.cuMemcpyDtoH_v2(values, address, ffi.sizeof(values)))
  return values
end

-- The CUBIN, or the PTX for a virtual architecture; or nil and the log.
function api.compile(source, ...)
  local options = { "--generate-line-info", ... }
  options[2] = options[2] or "-arch=sm_90"
  local program = api.get("Handle", nvrtc.nvrtcCreateProgram, source, "test.cu", 0, nil, nil)
  local function fetch(what)
    local size = ffi.new("size_t[1]")
    api.ok(nvrtc["nvrtcGet" .. what .. "Size"](program, size))
    local bytes = ffi.new("char[?]", size[0] + 1)
    api.ok(nvrtc["nvrtcGet" .. what](program, bytes))
    return ffi.string(bytes, size[0])
  end
  local status = nvrtc.nvrtcCompileProgram(program, #options, ffi.new("const char *[?]", #options, options))
  local image, log = status == 0 and fetch(options[2]:find("compute_") and "PTX" or "CUBIN") or nil, fetch("ProgramLog")
  api.ok(nvrtc.nvrtcDestroyProgram(ffi.new("Handle[1]", program)))
  return image, log
end

function api.load_status(image)
  return cuda.cuModuleLoadData(ffi.new("Handle[1]"), image)
end

-- The kernel called `test`, and its module.
function api.load(image)
  local module = api.get("Handle", cuda.cuModuleLoadData, image)
  return api.get("Handle", cuda.cuModuleGetFunction, module, "test"), module
end

-- A kernel with that body, whose parameters are `int *out` and `int one`.
function api.kernel(body, prefix)
  return api.load(
    assert(api.compile(('%s extern "C" __global__ void test(int *out, int one) { %s }'):format(prefix or "", body)))
  )
end

-- Gives the status. The shape has `grid`, `block`, `shared` and `stream`, all optional.
function api.launch(kernel, out, shape)
  shape = shape or {}
  local function sizes(value)
    value = type(value) == "table" and value or { value }
    return { value[1] or 1, value[2] or 1, value[3] or 1 }
  end
  local grid, block = sizes(shape.grid), sizes(shape.block)
  local values = ffi.new("Address[2]", out, 1)
  local parameters = ffi.new("void *[2]", values, values + 1)
  -- stylua: ignore
  local status = cuda.cuLaunchKernel(kernel, grid[1], grid[2], grid[3], block[1], block[2], block[3], shape.shared or 0,
    shape.stream, parameters, nil)
  values[0] = 0 -- The driver has its own copy by now.
  return status
end

-- Runs a body on 4,096 zeroed ints. Gives the status of the wait, and the ints.
function api.run(body, shape, prefix)
  local out = api.allocate(4 * 4096)
  api.ok(cuda.cuMemsetD32Async(out, 0, 4096, nil))
  api.ok(api.launch(api.kernel(body, prefix), out, shape))
  local status = cuda.cuCtxSynchronize()
  return status, status == 0 and api.read("int", out, 4096) or nil
end

-- Runs lines of PTX on one thread, with %a, %b and %c holding those 64 bits, and gives the bits of %d.
function api.evaluate(lines, a, b, c)
  local kernel, module = api.load(([[
    .version 7.0
    .target sm_80
    .address_size 64
    .visible .entry test(.param .u64 out, .param .u32 one) {
      .reg .b64 %%a, %%b, %%c, %%d, %%t, %%u, %%out;
      .reg .pred %%p, %%q;
      ld.param.u64 %%out, [out];
      mov.b64 %%a, 0x%s; mov.b64 %%b, 0x%s; mov.b64 %%c, 0x%s;
      %s;
      st.global.u64 [%%out], %%d;
    }
  ]]):format(a or 0, b or 0, c or 0, lines))
  local out = api.allocate(8)
  api.ok(api.launch(kernel, out))
  local bits = api.read("uint64_t", out, 1)[0]
  api.ok(cuda.cuModuleUnload(module))
  return bit.tohex(bits, -16)
end

return api
