local filter = require("examples.kernels.video_filter")
local gpu = require("gpu")
local measure = require("bench.measure")
local particles = require("examples.kernels.particles")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local floor, max, min = math.floor, math.max, math.min

local HEIGHT, WIDTH = setting.size({ small = 18, medium = 720 }), setting.size({ small = 32, medium = 1280 })
local PARTICLES = setting.size({ small = 500, medium = 1000000 })
local LOOPS = system.is_jit and "LuaJIT FFI loops" or "plain Lua loops"

---@param element string A C type.
---@param count integer
---@return table zeros From 0.
local function storage(element, count)
  if system.is_jit then
    return require("ffi").new(element .. "[?]", count)
  end
  local list = {}
  for index = 0, count - 1 do
    list[index] = 0
  end
  return list
end

---@param from table
---@param to table
local function blur_across(from, to)
  for first = 0, (HEIGHT - 1) * WIDTH, WIDTH do
    local last = first + WIDTH - 1
    for at = first, last do
      local near = from[max(at - 1, first)] + from[min(at + 1, last)]
      to[at] = (6 * from[at] + 4 * near + from[max(at - 2, first)] + from[min(at + 2, last)]) / 16
    end
  end
end

---@param row integer
---@param rows integer
---@return integer offset To the row that many away, or to the last one that way.
local function offset_to(row, rows)
  return (max(0, min(HEIGHT - 1, row + rows)) - row) * WIDTH
end

---@param from table
---@param to table
local function blur_down(from, to)
  for row = 0, HEIGHT - 1 do
    local up2, up, down, down2 = offset_to(row, -2), offset_to(row, -1), offset_to(row, 1), offset_to(row, 2)
    for at = row * WIDTH, (row + 1) * WIDTH - 1 do
      to[at] = (6 * from[at] + 4 * (from[at + up] + from[at + down]) + from[at + up2] + from[at + down2]) / 16
    end
  end
end

---@param soft table
---@param rgb table
local function find_edges(soft, rgb)
  for row = 0, HEIGHT - 1 do
    local up, down, first, last = offset_to(row, -1), offset_to(row, 1), row * WIDTH, (row + 1) * WIDTH - 1
    for at = first, last do
      local left, right = max(at - 1, first), min(at + 1, last)
      local falling, rising = soft[right + down] - soft[left + up], soft[right + up] - soft[left + down]
      local x = falling + rising + 2 * (soft[right] - soft[left])
      local y = falling - rising + 2 * (soft[at + down] - soft[at + up])
      local level = floor(min(255, 1.5 * math.sqrt(x * x + y * y)))
      rgb[3 * at], rgb[3 * at + 1], rgb[3 * at + 2] = level, level, level
    end
  end
end

---@return bench.Contender[]
local function video()
  local pixels = HEIGHT * WIDTH
  local frame, filtered = (gpu.rand(3 * pixels, "float32") * 255):astype("uint8"):tobytes(), ""
  local input, output = storage("uint8_t", #frame), storage("uint8_t", #frame)
  local grey, streaked = storage("float", pixels), storage("float", pixels)
  for index = 1, #frame do
    input[index - 1] = frame:byte(index)
  end
  local function ours()
    filtered = filter(frame, HEIGHT, WIDTH)
  end
  local function loops()
    for at = 0, pixels - 1 do
      grey[at] = 0.299 * input[3 * at] + 0.587 * input[3 * at + 1] + 0.114 * input[3 * at + 2]
    end
    blur_across(grey, streaked)
    blur_down(streaked, grey)
    find_edges(grey, output)
  end
  -- Beside the tables of plain Lua, the pool grows for some dozens of frames.
  for _ = 1, setting.is_small and 0 or 100 do
    ours()
  end
  local function check()
    for index = 1, #frame do
      assert(math.abs(filtered:byte(index) - output[index - 1]) <= 1, "the filtered frames differ")
    end
  end
  return { { name = "lua-gpu, from a string to a string", run = ours }, { name = LOOPS, run = loops, check = check } }
end

---@return bench.Contender[]
local function dust()
  local state, canvas, plain = particles.new(PARTICLES), gpu.zeros({ HEIGHT, WIDTH }, "int32"), {}
  for part, array in ipairs(state) do
    plain[part] = storage("float", PARTICLES)
    for index, value in ipairs(array:totable()) do
      plain[part][index - 1] = value
    end
  end
  local hits, move = storage("int32_t", HEIGHT * WIDTH), particles.mover(1)
  local function ours()
    particles.draw(state, canvas, 1)
    gpu.sync()
  end
  local function loops()
    local x, y, vx, vy = plain[1], plain[2], plain[3], plain[4]
    for at = 0, HEIGHT * WIDTH - 1 do
      hits[at] = 0
    end
    for i = 0, PARTICLES - 1 do
      x[i], y[i], vx[i], vy[i] = move(x[i], y[i], vx[i], vy[i])
      local row, column, is_in_view = particles.pixel(x[i], y[i], HEIGHT, WIDTH)
      if is_in_view then
        local at = (row - 1) * WIDTH + column - 1
        hits[at] = hits[at] + 1
      end
    end
  end
  local function check()
    local differences = 0
    for index, count in ipairs(canvas:reshape(HEIGHT * WIDTH):totable()) do
      differences = differences + math.abs(count - hits[index - 1])
    end
    -- Rounding takes a few particles over the edge of a pixel.
    assert(differences <= 2 + PARTICLES / 1000, "the canvases differ")
  end
  return { { name = "lua-gpu", run = ours }, { name = LOOPS, run = loops, check = check } }
end

---@param title string
---@param contenders bench.Contender[]
local function compare(title, contenders)
  measure.race(contenders)
  report.times(contenders)
  local ours, loops = contenders[1].median, contenders[2].median
  print(("  %s: %.0f frames a second, %.1f times %s"):format(title, 1 / ours, loops / ours, LOOPS))
end

---@type bench.Row
return function()
  report.heading("frames", ("the video filter and the particle toy, at %d x %d"):format(WIDTH, HEIGHT))
  compare("video filter", video())
  compare(PARTICLES .. " particles", dust())
end
