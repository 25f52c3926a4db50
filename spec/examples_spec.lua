local child = require("spec.support.child")
local files = require("spec.support.files")
local ppm = require("examples.ppm")

local function run(example, ...)
  return child.script("examples/" .. example .. ".lua", { arguments = { ... } })
end

local function pixel_of(picture, row, column)
  local first = 3 * ((row - 1) * picture.width + column - 1) + 1
  return { picture.samples:byte(first, first + 2) }
end

describe("examples/mandelbrot.lua", function()
  it("draws the set, and agrees with plain Lua on every pixel", function()
    files.with_folder(function(folder)
      local output = child.output(run("mandelbrot", folder .. "/set.ppm", 64))
      assert.matches("Device: +%S", output)
      assert.matches("Speed%-up: +[%d.]+ times, with 0 pixels differing", output)

      local picture = ppm.read(folder .. "/set.ppm")
      assert.same({ 64, 48 }, { picture.width, picture.height })
      assert.same({ 0, 0, 0 }, pixel_of(picture, 24, 46)) -- The origin.
      assert.same({ 6, 9, 15 }, pixel_of(picture, 1, 1)) -- It escapes in one step.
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

describe("examples/edges.lua", function()
  -- Grey that steps up by a fifth of full brightness after column 20, and by a tenth after row 3.
  local function stepped(maximum)
    local words = { "P3 40 6", maximum }
    for row = 1, 6 do
      for column = 1, 40 do
        local grey = ("%d "):format(maximum / 10 * ((column > 20 and 2 or 0) + (row > 3 and 1 or 0)))
        words[#words + 1] = grey:rep(3)
      end
    end
    return table.concat(words, "\n")
  end

  for _, maximum in ipairs({ 250, 50000 }) do
    it("finds the steps in a picture with samples up to " .. maximum, function()
      files.with_folder(function(folder)
        files.write(folder .. "/in.ppm", stepped(maximum))
        child.output(run("edges", folder .. "/in.ppm", folder .. "/out.ppm"))
        local picture = ppm.read(folder .. "/out.ppm")
        assert.same({ 40, 6 }, { picture.width, picture.height })
        for row = 1, 6 do
          for column = 1, 40 do
            local across, down = (column == 20 or column == 21) and 0.8 or 0, (row == 3 or row == 4) and 0.4 or 0
            local strength = math.floor(255 * math.sqrt(across ^ 2 + down ^ 2) + 0.5)
            assert.same({ strength, strength, strength }, pixel_of(picture, row, column))
          end
        end
      end)
    end)
  end

  it("names a file that it cannot read, without a traceback", function()
    local result = run("edges", "README.md", "/dev/null")
    assert.equal(1, result.status)
    assert.equal("README.md: this is not a PPM picture: it starts with neither P3 nor P6\n", result.stderr)
  end)
end)
