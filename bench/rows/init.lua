---The names of the rows, each a module in this folder, in the order in which they run.
---@type string[]
return {
  "mandelbrot",
  "nbody",
  "blackscholes",
  "saxpy",
  "heat",
  "steps",
  "matmul",
  "convolution",
  "sort",
  "fft",
  "frames",
  "launch",
  "allocation",
  "translate",
  "cache",
  "tables",
  "reductions",
  "files",
}
