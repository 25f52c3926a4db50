local gpu = require("gpu")
local measure = require("bench.measure")
local python = require("bench.python")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local SIDE = setting.size({ small = 16, medium = 1024 })

---@class bench.Transform
---@field title string
---@field shape integer[]
---@field is_real? boolean
---@field target? number As a share of the speed of scipy.fft, on one thread as it is by default.

---@type bench.Transform[]
local TRANSFORMS = {
  { title = "complex", shape = { SIDE, SIDE }, target = 0.7 },
  { title = "real", shape = { SIDE, SIDE }, is_real = true, target = 0.7 },
  { title = "complex", shape = { SIDE * SIDE } },
  { title = "complex, of a prime length", shape = { setting.size({ small = 67, medium = 100003 }) } },
}

---@param re gpu.Array
---@param im gpu.Array?
---@return bench.Contender
local function ours(re, im)
  return {
    name = "gpu.fft",
    run = function()
      local new_re, new_im = gpu.fft(re, im)
      gpu.sync()
      new_re:free()
      new_im:free()
    end,
    check = function()
      local back = gpu.ifft(gpu.fft(re, im))
      assert((back - re):norm() < 1e-6 * re:norm(), "the inverse does not give the signal back")
    end,
  }
end

---@param transform bench.Transform
---@param has_scipy boolean
local function compare(transform, has_scipy)
  print(("  %s, %s"):format(table.concat(transform.shape, " x "), transform.title))
  local re = gpu.rand(transform.shape, "float32")
  local im = not transform.is_real and gpu.rand(transform.shape, "float32") or nil
  local contenders = { ours(re, im) }
  if not has_scipy then
    measure.race(contenders)
    return report.times(contenders)
  end
  system.with_folder(function(folder)
    local arrays = { re = re, im = im or gpu.zeros(transform.shape, "float32") }
    arrays.our_re, arrays.our_im = gpu.fft(re, im)
    for name, array in pairs(arrays) do
      gpu.save(("%s/%s.npy"):format(folder, name), array)
    end
    python.with_peer("fft", { folder }, function(peer)
      assert(select(2, peer.call("error")) < 1e-6, "gpu.fft and SciPy disagree")
      contenders[2] = peer.contender("scipy.fft", "one")
      contenders[3] = peer.contender("scipy.fft, with a worker for each core", "all")
      measure.race(contenders)
    end)
  end)
  report.times(contenders)
  if transform.target then
    local speed, wanted = contenders[2].median / contenders[1].median, "%g times the speed of scipy.fft"
    report.timed_target(wanted:format(transform.target), ("%.2f"):format(speed), speed >= transform.target)
  end
end

---@type bench.Row
return function()
  report.heading("fft", "Fourier transforms of float32")
  local version = python.version("scipy")
  if version then
    print("  SciPy " .. version)
  end
  for _, transform in ipairs(TRANSFORMS) do
    compare(transform, version ~= nil)
  end
end
