local example = require("bench.workloads.example")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "examples/path_tracer.lua, %d pixels wide with 16 samples",
  sizes = { small = 64, medium = 384, large = 1920 },
  tolerance = 0.03,
  returns = true,
  target = { peer = "Taichi", speed = 1.5 },
  check = function(_, results)
    local sky, ground = results[1][1]:mean(1), results[1][#results[1]]:mean(1)
    assert(sky[3] > 250 and sky[1] < sky[2] and ground[3] < 0.9 * sky[3], "the sky is not blue above a darker ground")
  end,
  digest = function(image)
    return example.block_means(image, 4)
  end,
  data = function(n)
    return {}, { gpu.zeros({ math.floor(n * 9 / 16), n, 3 }, "uint8") }
  end,
  prepare = function(n)
    return example.load("path_tracer", n, 16)
  end,
}
