-- A gpu.program from one source for both back ends.
local gpu = require("gpu")

local OPENCL = [[
#define KERNEL __kernel void
#define GLOBAL __global
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define Z ((int)get_global_id(2))
#define THREAD ((int)get_local_id(0))
]]

local CUDA = [[
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define Z ((int)(blockIdx.z * blockDim.z + threadIdx.z))
#define THREAD ((int)threadIdx.x)
#define restrict __restrict__
]]

return function(source)
  return gpu.program({ opencl = OPENCL .. source, cuda = CUDA .. source })
end
