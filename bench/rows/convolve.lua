local gpu = require("gpu")
local measure = require("bench.measure")
local python = require("bench.python")
local reference = require("examples.kernels.convolution")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local SIDE = setting.size({ small = 24, medium = 2048 })
local TAPS = 7

---@param image gpu.Array
---@param weights gpu.Array
---@param peer bench.Peer?
local function race(image, weights, peer)
  local ours = {
    name = "a:convolve",
    run = function()
      image:convolve(weights):free()
      gpu.sync()
    end,
    check = function()
      assert((image:convolve(weights) - reference.pull(image, weights)):abs():max() < 1e-4, "a:convolve is wrong")
    end,
  }
  local theirs = peer
    and peer.contender("scipy.ndimage.convolve", "convolve", function(sum)
      assert(math.abs(sum / image:convolve(weights):sum() - 1) < 1e-5, "SciPy gives something else")
    end)
  measure.race({ ours, theirs })
  report.times({ ours, theirs })
  if theirs then
    local speed = theirs.median / ours.median
    report.timed_target("5 times SciPy's speed", ("%.2f"):format(speed), speed >= 5)
  end
end

---@type bench.Row
return function()
  report.heading("convolve", ("a:convolve of %d x %d pixels with %d x %d weights"):format(SIDE, SIDE, TAPS, TAPS))
  local image, weights = gpu.rand({ SIDE, SIDE }, "float32"), gpu.rand({ TAPS, TAPS }, "float32")
  local version = python.version("scipy")
  if not version then
    return race(image, weights)
  end
  print("  SciPy " .. version .. ", on one core")
  system.with_folder(function(folder)
    local paths = { folder .. "/image.npy", folder .. "/weights.npy" }
    gpu.save(paths[1], image)
    gpu.save(paths[2], weights)
    python.with_peer("convolve", paths, function(peer)
      race(image, weights, peer)
    end)
  end)
end
