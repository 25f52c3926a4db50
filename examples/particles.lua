-- A million particles, moved and splatted onto a canvas with atomics at every frame. Saves the last frame.
--
--   lua examples/particles.lua [OUTPUT [COUNT [FRAMES]]]
package.path = (arg[0]:match(".*/") or "") .. "../?.lua;" .. package.path
local gpu = require("gpu")
local particles = require("examples.kernels.particles")

local path = arg[1] or "particles.ppm"
local count = math.floor(assert(tonumber(arg[2] or 1e6), "the count must be a number"))
local frames = math.floor(assert(tonumber(arg[3] or 300), "the frames must be a number"))

local state, canvas = particles.new(count), gpu.zeros({ 720, 1280 }, "int32")
local started = gpu.clock()
for frame = 1, frames do
  particles.draw(state, canvas, frame)
  if frame % 50 == 0 or frame == frames then
    local in_view = canvas:sum() -- This waits for the device.
    local rate = frame / (gpu.clock() - started)
    print(("Frame %d of %d: %d particles in view, %.0f frames a second"):format(frame, frames, in_view, rate))
  end
end

gpu.save(path, (canvas + 1):log(), { colormap = "inferno" })
print(("Wrote %s, on %s"):format(path, gpu.device().name))
