-- On a GPU, a thread of a large launch takes several neighbours, and moves up to 16 bytes at a time. With
-- LUA_GPU_LAUNCH=large it does so at any size.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local machine_code = require("spec.support.cuda.machine_code")

local floor, error = math.floor, error

local function tabulate(fn, count, ...)
  local list = {}
  for i = 1, count do
    if ... then
      list[i] = tabulate(function(...)
        return fn(i, ...)
      end, ...)
    else
      list[i] = fn(i)
    end
  end
  return list
end

local function scattered(i, j, k)
  return (i * 37 + (j or 0) * 101 + (k or 0) * 59) % 251
end

describe("neighbouring elements #schedules #large", function()
  for dtype, values in pairs({
    int8 = { -128, 127, -1 },
    uint8 = { 255, 128, 0 },
    int16 = { -32768, 32767, -1 },
    uint16 = { 65535, 32768, 0 },
    uint32 = { 4294967295, 2147483648, 0 },
    int64 = { -9007199254740991, 4294967296, -1 },
    float32 = { -0.5, math.huge, 3 },
    bool = { true, false, true },
  }) do
    it("keep every bit of " .. dtype .. ", from any start, and leave the rest alone", function()
      local function value_at(i)
        return values[i % 3 + 1]
      end
      local source = gpu.array(tabulate(value_at, 70), dtype)
      for _, case in ipairs({ { 0, 0, 64 }, { 16, 1, 37 }, { 3, 16, 49 }, { 2, 2, 1 } }) do
        local from, to, count = case[1], case[2], case[3]
        local target = gpu.full(70, values[2], dtype)
        gpu.map(function(value)
          return value
        end, source[{ { from + 1, from + count } }], { out = target[{ { to + 1, to + count } }] })
        local expected = tabulate(function(i)
          return value_at(i > to and i <= to + count and i - to + from or 1)
        end, 70)
        assert.same(expected, target:totable())
      end
    end)
  end

  it("each read a private array that nothing stores into", function()
    local a, private = gpu.array(tabulate(scattered, 40), "float32"), gpu.private
    local sums = gpu.generate(40, function(i)
      return private(40, "float32")[i] + a[i]
    end)
    assert.same(a:totable(), sums:totable())
  end)

  it("give a stencil's borders in rows of any width, order and alignment", function()
    local function stencil_of(u)
      return function(i, j)
        local above, below = u[i - 1] and u[i - 1][j] or 1000, u[i + 1] and u[i + 1][j + 1] or 2000
        return above + 2 * below + 3 * (u[i][j - 2] or 3000) + 5 * (u[i][j + 5] or 4000) + u[i][j]
      end
    end
    local whole = gpu.array(tabulate(scattered, 5, 24), "float32")
    for _, key in ipairs({
      { {}, {} },
      { { 2, 4 }, { 5, 12 } },
      { { 5, 1, -1 }, {} },
      { {}, { 2, 22 } },
      { {}, { 1, 1 } },
    }) do
      for _, u in ipairs({ whole[key], whole[key]:clone() }) do
        local expected = tabulate(stencil_of(u:totable()), u.shape[1], u.shape[2])
        assert.same(expected, gpu.generate(u.shape, stencil_of(u), { dtype = "float32" }):totable())
      end
    end
  end)

  it("follow a captured shift, and a step", function()
    local list = tabulate(scattered, 80)
    local function picker(values, shift)
      return function(i)
        return (values[i + shift] or -1) + 256 * values[2 * i - 1]
      end
    end
    local array = gpu.array(list, "int16")
    for _, shift in ipairs({ 0, 8, 3, -4, 50, -100 }) do
      assert.same(
        tabulate(picker(list, shift), 40),
        gpu.generate(40, picker(array, shift), { dtype = "int32" }):totable()
      )
    end
  end)

  it("are found in pictures whose pixels lie 3 or 4 bytes apart", function()
    local function mixer(image)
      return function(i, j, channel)
        local left = image[i][j - 1] and image[i][j - 1][channel] or 0
        return channel == 2 and image[i][j][3] or floor((left + image[i][j][channel]) / 2)
      end
    end
    local function grey(image)
      return function(i, j)
        return floor((image[i][j][1] + image[i][j][2] * 2 + image[i][j][3]) / 4)
      end
    end
    local rgba = gpu.array(tabulate(scattered, 3, 32, 4), "uint8")
    local rgb = rgba[{ {}, {}, { 1, 3 } }]
    for _, image in ipairs({ rgb:clone(), rgb, rgb[{ {}, { 1, 17 } }]:clone() }) do
      local pixels, width = image:totable(), image.shape[2]
      local mixed = gpu.generate(image.shape, mixer(image), { dtype = "uint8" })
      assert.same(tabulate(mixer(pixels), 3, width, 3), mixed:totable())
      assert.same(
        tabulate(grey(pixels), 3, width),
        gpu.generate({ 3, width }, grey(image), { dtype = "uint8" }):totable()
      )
    end
  end)

  it("are updated in place, in a view that leaves a channel out", function()
    local rgba = gpu.array(tabulate(scattered, 2, 18, 4), "uint8")
    local rgb = rgba[{ {}, {}, { 1, 3 } }]
    gpu.run_on_gpu(rgb, function(value, _, _, channel)
      return value + channel
    end, { out = rgb })
    local expected = tabulate(function(i, j, channel)
      return scattered(i, j, channel) + channel % 4
    end, 2, 18, 4)
    assert.same(expected, rgba:totable())
  end)

  it("name the one that fails, and none past the end of a row", function()
    local values = gpu.ones({ 2, 8 }, "float32")
    local function run(width)
      return gpu.run_on_gpu(values[{ {}, { 1, width } }], function(value, i, j)
        if value ~= 1 then
          error("not one")
        end
        return i + j
      end)[2][width]
    end
    for width = 5, 7 do
      values:fill(1)
      values[1][width + 1] = 0
      assert.equal(2 + width, run(width))
      assert.matches("not one.*at element %[1%]%[" .. width + 1 .. "%]", select(2, pcall(run, 8)))
    end
  end)
end)

describe("a large launch #emulator", function()
  -- The emulated GPU is small, so these count as large.
  local LARGE = [[
    local gpu = require("gpu")
    local function grid(dtype, ...) return gpu.zeros({160, 160, ...}, dtype) end
  ]]

  local function code_of(statement)
    return files.with_folder(function(folder)
      child.output(child.run(LARGE .. statement, { env = { LUA_GPU_DUMP = folder, LUA_GPU_CACHE = "off" } }))
      return machine_code.of_source(files.read(files.list(folder)[1]))
    end)
  end

  it("moves 16 bytes at a time through the read-only cache, with registers for every thread", function()
    for _, statement in ipairs({
      [[local scale = 2.5
        gpu.map(function(x, y) return scale * x + y end, grid("float32"), grid("float32"), {out = grid("float32")})]],
      [[local u, rate = grid("float32"), 0.1
        gpu.generate(u.shape, function(i, j)
          local here = u[i][j]
          if i == 1 or i == #u or j == 1 or j == #u[i] then return here end
          return here + rate * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * here)
        end, {out = grid("float32")})]],
    }) do
      local compiled = code_of(statement)
      assert.matches("ld.global.nc.v4", compiled.ptx, 1, true)
      assert.matches("st.global.v4", compiled.ptx, 1, true)
      assert.same({ 0, 0, true }, { compiled.spills, compiled.stack, compiled.registers <= 32 })
    end
  end)

  it(
    "does not get the kernel of a small one, under a forced schedule too, unless every launch is to be large",
    function()
      local source = LARGE
        .. [[
      for _, count in ipairs({100, 200, 30000, 40001, 300}) do
        assert(gpu.generate(count, function(i) return i end)[count] == count)
        io.write(gpu.stats().compiles, " ")
      end]]
      local function compiles(schedule, size)
        local env = { LUA_GPU_CACHE = "off", LUA_GPU_LAUNCH = size }
        return child.output(child.run(source, { schedule = schedule, env = env }))
      end
      assert.equal("1 1 2 2 2 ", compiles(nil, false))
      assert.equal("1 1 2 2 2 ", compiles("gpu", false))
      assert.equal("1 1 1 1 1 ", compiles("gpu", "large"))
      assert.matches("LUA_GPU_LAUNCH must be large", child.run(source, { env = { LUA_GPU_LAUNCH = "huge" } }).stderr)
    end
  )
end)
