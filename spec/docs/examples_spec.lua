local child = require("spec.support.child")
local emulator = require("spec.support.cuda.emulator")
local files = require("spec.support.files")
local gpu = require("gpu")
local pictures = require("spec.support.formats.pictures")

local function run(example, ...)
  return child.script("examples/" .. example .. ".lua", { arguments = { ... } })
end

describe("examples/mandelbrot.lua", function()
  it("draws the set without libpng, and agrees with plain Lua on every pixel #doubles", function()
    files.with_folder(function(folder)
      local options = { arguments = { folder .. "/set.ppm", 64 }, env = pictures.hide_libraries(folder) }
      local output = child.output(child.script("examples/mandelbrot.lua", options))
      assert.matches("Device: +%S", output)
      assert.matches("Speed%-up: +[%d.]+ times, with 0 pixels differing", output)

      local picture = gpu.load(folder .. "/set.ppm"):totable()
      assert.same({ 48, 64 }, { #picture, #picture[1] })
      assert.same({ 0, 0, 0 }, picture[24][46]) -- The origin.
      assert.same({ 6, 9, 15 }, picture[1][1]) -- It escapes in one step.
    end)
  end)
end)

describe("examples/heat.lua", function()
  local function simulate(size, steps)
    local function plate(temperature)
      local rows = {}
      for i = 0, size + 1 do
        rows[i] = {}
        for j = 0, size + 1 do
          rows[i][j] = math.min(i, j) >= 1 and math.max(i, j) <= size and temperature(i, j) or 0
        end
      end
      return rows
    end
    local u = plate(function(i, j)
      return i == j and (i == size / 3 and size ^ 2 or i == size * 2 / 3 and size ^ 2 / 2) or 1
    end)
    for _ = 1, steps do
      u = plate(function(i, j)
        return 0.2 * (u[i][j] + u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1])
      end)
    end
    local total, hottest = 0, 0
    plate(function(i, j)
      total, hottest = total + u[i][j], math.max(hottest, u[i][j])
    end)
    return total, hottest
  end

  it("agrees with the same scheme in plain Lua", function()
    local total, hottest = child.output(run("heat", 39, 60)):match("Total heat (%S+), hottest point (%S+)")
    local expected_total, expected_hottest = simulate(39, 60)
    assert.near(expected_total, tonumber(total), 1e-4 * expected_total)
    assert.near(expected_hottest, tonumber(hottest), 1e-4 * expected_hottest)
  end)
end)

describe("examples/cavity.lua", function()
  it("comes near the published velocities on a coarse grid, and draws the vortex where it belongs", function()
    files.with_folder(function(folder)
      local output = child.output(run("cavity", folder .. "/cavity.ppm", emulator.is_in_use and 8 or 32))
      local u, v = output:match("t =  1: .*u on the centre line is within (%S+).*v on the centre line is within (%S+)")
      assert.is_true(math.max(tonumber(u), tonumber(v)) < (emulator.is_in_use and 0.08 or 0.012))
      -- Slow fluid has little green. Ghia, Ghia and Shin have the centre at x = 0.6172, y = 0.7344.
      local picture = gpu.load(folder .. "/cavity.ppm")
      local side = #picture
      local function green(x, y)
        return picture[{ math.ceil((1 - y) * side), math.ceil(x * side), 2 }]
      end
      assert.is_true(green(0.6172, 0.7344) < green(0.6172, 0.99) / 2)
    end)
  end)
end)

describe("examples/edges.lua", function()
  -- Grey that steps up by a fifth of full brightness after column 20, and by a fifteenth after row 3.
  local function stepped(white, channels)
    return pictures.rows(6, 40, function(row, column)
      local grey = white / 15 * ((column > 20 and 3 or 0) + (row > 3 and 1 or 0))
      return channels == 3 and { grey, grey, grey } or grey
    end)
  end

  for _, case in ipairs({ { "in.ppm", "uint8", 255, 3 }, { "in.png", "uint16", 65535, 1 } }) do
    it(("finds the steps in %s, of %s"):format(case[1], case[2]), function()
      files.with_folder(function(folder)
        gpu.save(folder .. "/" .. case[1], gpu.array(stepped(case[3], case[4]), case[2]))
        child.output(run("edges", folder .. "/" .. case[1], folder .. "/out.png"))
        local expected = pictures.rows(6, 40, function(row, column)
          local across, down = (column == 20 or column == 21) and 4 / 5 or 0, (row == 3 or row == 4) and 4 / 15 or 0
          return math.floor(255 * math.sqrt(across ^ 2 + down ^ 2) + 0.5)
        end)
        assert.same(expected, gpu.load(folder .. "/out.png"):totable())
      end)
    end)
  end

  it("shows an edge from black to white as white", function()
    files.with_folder(function(folder)
      gpu.save(folder .. "/in.png", gpu.array({ { 0, 0, 255, 255 }, { 0, 0, 255, 255 } }, "uint8"))
      child.output(run("edges", folder .. "/in.png", folder .. "/out.png"))
      assert.same({ { 0, 255, 255, 0 }, { 0, 255, 255, 0 } }, gpu.load(folder .. "/out.png"):totable())
    end)
  end)

  it("names a file that it cannot read, without a traceback", function()
    local result = run("edges", "absent.png", "out.png")
    assert.equal(1, result.status)
    assert.matches("^[^\n]*cannot load 'absent.png': No such file or directory\n$", result.stderr)
  end)
end)

describe("examples/path_tracer.lua", function()
  it("shows the sky, a red sphere, and the sky again in glass and in metal", function()
    files.with_folder(function(folder)
      child.output(run("path_tracer", folder .. "/spheres.ppm", 48, 8))
      local picture = gpu.load(folder .. "/spheres.ppm"):totable()
      local sky, matte, glass, metal = picture[1][1], picture[11][12], picture[15][24], picture[8][36]
      assert.same({ 27, 48, 255 }, { #picture, #picture[1], sky[3] })
      assert.is_true(matte[1] > 1.5 * matte[2] and matte[1] > 1.5 * matte[3])
      assert.is_true(glass[3] > 230)
      assert.is_true(metal[3] > 160 and metal[3] < 200) -- It keeps half of the blue.
    end)
  end)
end)

describe("examples/fluid.lua", function()
  local function height_after(steps)
    return files.with_folder(function(folder)
      return tonumber(child.output(run("fluid", folder .. "/fluid.ppm", 32, steps)):match("height is (%S+)%."))
    end)
  end

  it("falls freely, and is then held by the floor #long", function()
    local time = 60 * 0.025 / 32
    assert.near(time + 9.8 * time ^ 2 / 2, height_after(0) - height_after(60), 0.002)
    assert.near(0.2, height_after(330), 0.08)
  end)
end)

-- Each checks itself against plain Lua. No size here is a multiple of a block.
describe("the cooperative example", function()
  local cases = {
    { "matmul", { 19, 37, 21 }, "19 x 37 times 37 x 21 agrees with plain Lua.*GFLOP/s" },
    { "convolution", { 11, 45 }, "pull agrees with plain Lua[^\n]*GB/s\npush agrees with plain Lua[^\n]*GB/s" },
    { "prefix_sum", { 777 }, "777 numbers agree with plain Lua.*GB/s" },
    { "histogram", { 9001 }, "9001 bytes agrees with plain Lua.*GB/s" },
  }
  for _, case in ipairs(cases) do
    it(("examples/%s.lua agrees with plain Lua"):format(case[1]), function()
      assert.matches(case[3], child.output(child.script("examples/" .. case[1] .. ".lua", { arguments = case[2] })))
    end)
  end
end)
