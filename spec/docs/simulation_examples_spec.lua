local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local particles = require("examples.kernels.particles")
local random = require("spec.support.random")

describe("examples/particles.lua", function()
  it("lights the pixels that the same steps reach in plain Lua", function()
    local count, frames = 300, 51
    files.with_folder(function(folder)
      local options = { arguments = { folder .. "/dust.ppm", count, frames } }
      local output = child.output(child.script("examples/particles.lua", options))
      assert.matches("^Frame 50 of 51: 300 particles in view[^\n]*\nFrame 51 of 51: 300 particles in view", output)

      local picture, lit = gpu.load(folder .. "/dust.ppm"), 0
      local bytes = picture:tobytes()
      assert.same({ 720, 1280, 3 }, picture.shape)
      for index = 1, count do
        local x, y, vx, vy = particles.start(index, count)
        for frame = 1, frames do
          x, y, vx, vy = particles.mover(frame)(x, y, vx, vy)
        end
        local row, column = particles.pixel(x, y, 720, 1280)
        lit = lit + (bytes:byte(3 * ((row - 1) * 1280 + column) - 2) > 100 and 1 or 0)
      end
      -- Float32 takes a few over the edge of a pixel.
      assert.is_true(lit >= count - 3, lit .. " are lit")
      assert.is_true(select(2, bytes:gsub("[\101-\255]", "")) <= 3 * count)
    end)
  end)
end)

describe("examples/video_filter.lua", function()
  local WIDTH, HEIGHT = 37, 9

  local function run(input)
    return files.with_folder(function(folder)
      files.write(folder .. "/in", input)
      local command = "%s examples/video_filter.lua %d %d <%s"
      return child.shell(command:format(host.name, WIDTH, HEIGHT, files.quote(folder .. "/in")))
    end)
  end

  -- A function of the row and column, whose border repeats, under a square of weights.
  local function weighted(image, down, across)
    return function(row, column)
      local sum, reach = 0, (#down + 1) / 2
      for i, vertical in ipairs(down) do
        for j, horizontal in ipairs(across) do
          local y, x = math.min(row + i - reach, HEIGHT), math.min(column + j - reach, WIDTH)
          sum = sum + vertical * horizontal * image(math.max(y, 1), math.max(x, 1))
        end
      end
      return sum
    end
  end

  it("blurs each frame and finds its edges, and reports one that is cut short", function()
    local generator, size, bytes = random.new(1), 3 * WIDTH * HEIGHT, {}
    for index = 1, 2 * size do
      bytes[index] = string.char(generator:integer(0, 255))
    end
    local input = table.concat(bytes)
    local result = run(input .. "extra")
    assert.same({ 1, 2 * size }, { result.status, #result.stdout })
    assert.matches("ends 5 bytes into a frame", result.stderr, 1, true)

    local binomial = { 1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16 }
    for before = 0, size, size do
      local function place(row, column)
        return before + 3 * ((row - 1) * WIDTH + column) - 2
      end
      local soft = weighted(function(row, column)
        local red, green, blue = input:byte(place(row, column), place(row, column) + 2)
        return 0.299 * red + 0.587 * green + 0.114 * blue
      end, binomial, binomial)
      local across, down = weighted(soft, { 1, 2, 1 }, { -1, 0, 1 }), weighted(soft, { -1, 0, 1 }, { 1, 2, 1 })
      for row = 1, HEIGHT do
        for column = 1, WIDTH do
          local level = math.min(255, 1.5 * math.sqrt(across(row, column) ^ 2 + down(row, column) ^ 2))
          for channel = 0, 2 do
            assert.near(level - 0.5, result.stdout:byte(place(row, column) + channel), 0.501)
          end
        end
      end
    end
  end)

  it("ends quietly with its input", function()
    local result = run("")
    assert.same({ 0, "", "0 frames, 0 a second\n" }, { result.status, result.stdout, result.stderr })
  end)
end)

describe("examples/monte_carlo.lua", function()
  it("comes within its error of the closed form, and stores no paths", function()
    local paths = gpu.device().backend ~= "cuda" and 2e6 or 2e4
    local output = child.output(child.script("examples/monte_carlo.lua", { arguments = { paths } }))
    local price, deviation = output:match("Simulated: +(%S+), with a standard error of (%S+)")
    assert.matches("Closed form: 5.8711", output, 1, true)
    assert.near(5.8711, tonumber(price), 4 * tonumber(deviation))
    assert.is_true(tonumber(deviation) < 20 / math.sqrt(paths))
    -- The payoffs of one batch would take a fifth of this many bytes.
    assert.is_true(tonumber(output:match("(%d+) bytes of memory")) < paths / 10)
  end)
end)

describe("examples/fit.lua", function()
  local function parameters(output, label)
    local east, south, diffusion, growth =
      output:match(label .. " +current (%S+) east and (%S+) south, diffusion (%S+), growth (%S+)")
    return { tonumber(east), tonumber(south), tonumber(diffusion), tonumber(growth) }
  end

  it("recovers each parameter within 1% through 500 steps #heavy", function()
    local output = child.output(child.script("examples/fit.lua", { arguments = { 20, 24 } }))
    assert.matches("Iteration +1: misfit.*Iteration +20: misfit.*20 gradients through 500 steps", output)
    local fitted = parameters(output, "Fitted:")
    for index, truth in ipairs({ 0.3, 0.2, 0.004, 2.5 }) do
      assert.near(truth, fitted[index], 0.01 * truth)
    end
  end)

  it("lowers the misfit within the few steps that an emulator has time for", function()
    local output = child.output(child.script("examples/fit.lua", { arguments = { 8, 12, 20 } }))
    local first, last = output:match("Iteration +1: misfit (%S+),.*Iteration +8: misfit (%S+),")
    assert.is_true(tonumber(last) < tonumber(first) / 4, output)
  end)
end)

describe("examples/spirals.lua", function()
  it("learns the spirals, and takes no memory from the driver after warming up #heavy", function()
    files.with_folder(function(folder)
      local options = { arguments = { 400, 600, folder .. "/arms.ppm" } }
      local output = child.output(child.script("examples/spirals.lua", options))
      assert.matches("Step +40: loss.*Step +400: loss.*Driver allocations in the second half: 0\n", output)
      assert.is_true(tonumber(output:match("Held%-out accuracy: ([%d.]+)%%")) > 95)

      -- Each arm has its own colour where its formula puts it. The white of a point may lie on a few.
      local picture, right = gpu.load(folder .. "/arms.ppm"):totable(), 0
      for arm = 1, 3 do
        for tenths = 3, 9 do
          local radius = tenths / 10
          local angle = 2 * math.pi * arm / 3 + 6 * radius
          local row, column = 1.1 - radius * math.sin(angle), 1.1 + radius * math.cos(angle)
          local pixel = picture[math.ceil(row * 256 / 2.2)][math.ceil(column * 256 / 2.2)]
          right = right + (pixel[arm] > pixel[arm % 3 + 1] and pixel[arm] > pixel[(arm + 1) % 3 + 1] and 1 or 0)
        end
      end
      assert.is_true(right >= 18, right .. " of 21")
    end)
  end)

  it("lowers the loss within the few steps that an emulator has time for", function()
    local output = child.output(child.script("examples/spirals.lua", { arguments = { 10, 30 } }))
    local first, last = output:match("Step +1: loss (%S+).*Step +10: loss (%S+)")
    assert.is_true(tonumber(last) < tonumber(first), output)
  end)
end)
