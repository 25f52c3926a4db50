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
<<<<<<< HEAD
  "frames",
=======
  "product",
  "convolve",
>>>>>>> 769aeb4 (Add matmul and convolve)
  "launch",
  "allocation",
  "translate",
  "cache",
  "tables",
  "reductions",
  "files",
  "cg",
}
