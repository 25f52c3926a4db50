-- Answers as bench/peers/serve.py does, with the product of two saved matrices. A process has one LUA_GPU_BLAS.
local gpu = require("gpu")

local a, b = gpu.load(arg[1] .. "/a.npy"), gpu.load(arg[1] .. "/b.npy")
io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local started = gpu.clock()
  local product = a:matmul(b)
  gpu.sync()
  local seconds = gpu.clock() - started
  print(("%.9g %.9g"):format(seconds, product:sum()))
  product:free()
end
