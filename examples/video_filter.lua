-- Filters raw RGB frames from standard input to standard output: a blur, then edges. For a webcam on Linux:
--
--   ffmpeg -loglevel error -f v4l2 -i /dev/video0 -s 1280x720 -f rawvideo -pix_fmt rgb24 - |
--     lua examples/video_filter.lua 1280 720 |
--     ffplay -loglevel error -f rawvideo -pixel_format rgb24 -video_size 1280x720 -
package.path = (arg[0]:match(".*/") or "") .. "../?.lua;" .. package.path
local filter = require("examples.kernels.video_filter")
local gpu = require("gpu")

local width, height = math.floor(tonumber(arg[1]) or 0), math.floor(tonumber(arg[2]) or 0)
if width < 1 or height < 1 then
  io.stderr:write("usage: lua video_filter.lua WIDTH HEIGHT <INPUT >OUTPUT\n")
  os.exit(2)
end

local frames, size, started = 0, 3 * width * height, gpu.clock()
local function show_progress()
  io.stderr:write(("%d frames, %.0f a second\n"):format(frames, frames / (gpu.clock() - started)))
end

for frame in io.stdin:lines(size) do
  if #frame < size then
    io.stderr:write(("The input ends %d bytes into a frame. Is it %d x %d?\n"):format(#frame, width, height))
    os.exit(1)
  end
  assert(io.stdout:write(filter(frame, height, width)))
  assert(io.stdout:flush())
  frames = frames + 1
  if frames % 100 == 0 then
    show_progress()
  end
end
show_progress()
