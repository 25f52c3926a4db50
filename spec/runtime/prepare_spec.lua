local child = require("spec.support.child")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local watched_compiler = require("spec.support.compiler.watched_compiler")

-- Prepares a call, which must launch nothing. Then makes it, which must need no new kernel, and gives its result.
local function after_preparing(call, ...)
  assert.equal(
    0,
    counts.launches(function(...)
      local job = gpu.prepare(call, ...)
      job:wait()
      assert.is_true(job:ready())
    end, ...)
  )
  local arguments, result = { ... }, nil
  local report = gpu.profile(function()
    assert.equal(
      0,
      counts.builds(function()
        result = call((table.unpack or unpack)(arguments))
      end)
    )
  end)
  assert.equal(0, counts.translations(report))
  return result
end

describe("gpu.prepare #backends", function()
  it("builds what each kind of call needs, and runs none of it", function()
    local a, hits = gpu.array({ 1, 2, 3 }, "float32"), gpu.zeros(3, "int32")
    -- stylua: ignore start
    assert.same({ 12, 24 }, after_preparing(gpu.run_on_gpu, { 1, 2 }, function(v) return v * 12 end))
    assert.same({ 14, 15, 16 }, after_preparing(gpu.map, function(v, k) return v + k end, a, 13):totable())
    assert.same({ -13, -12, -11 }, after_preparing(a.map, a, function(v) return v - 14 end):totable())
    assert.same({ 15, 30 }, after_preparing(gpu.generate, 2, function(i) return i * 15 end):totable())
    after_preparing(gpu.each, 3, function(i) hits[i] = hits[i] + 16 end)
    local kernel = gpu.kernel(function(cells) cells[gpu.global_id(1)] = cells[gpu.global_id(1)] + 17 end)
    -- stylua: ignore end
    after_preparing(kernel.launch, kernel, { grid = 1, block = 3 }, hits)
    assert.same({ 33, 33, 33 }, hits:totable())
  end)

  it("builds an expression with the call that uses it", function()
    local a, pixels = gpu.array({ 0.25, 2 }, "float32"), gpu.zeros(2, "uint8")
    assert.same({ 64, 255 }, after_preparing(pixels.assign, pixels, (a * 255):saturate_uint8()):totable())
    assert.same({ 3, 3 }, after_preparing(pixels.assign, pixels, 3):totable())
    local function halved(v)
      return v / 2 + 18
    end
    assert.same({ 18.25, 20 }, after_preparing(gpu.map, halved, a * 2):totable())
  end)

  it("builds what an out needs that overlaps the operands, or is records of other dtypes", function()
    local a = gpu.array({ 1, 2, 3 }, "float32")
    local function mirrored(i)
      return a[4 - i] + 19
    end
    assert.same({ 22, 21, 20 }, after_preparing(gpu.generate, 3, mirrored, { out = a }):totable())
    local balls = gpu.records({ { x = 1, hits = 0 } }, { x = "float32", hits = "int16" })
    local function moved(ball)
      return { x = ball.x + 20.5, hits = ball.hits + 1 }
    end
    assert.same({ { x = 21.5, hits = 1 } }, after_preparing(gpu.map, moved, balls, { out = balls }):totable())
  end)

  for _, float in ipairs({ "float64", "float32" }) do
    it(
      "also serves fractions that turn whole, and zeros that turn into fractions, in " .. float .. " #doubles #hosts",
      function()
        local state, floor = { camera = 0, zoom = 1.5, marks = { { x = 0.5 } } }, math.floor
        local function shade(i)
          local sum = floor((i + state.camera) / 4) + (i * state.zoom) % 7
          for k = 1, #state.marks do
            sum = sum + (i - state.marks[k].x) % 5
          end
          return sum
        end
        local options = { out = gpu.zeros(40, "float64"), float = float }
        gpu.prepare(gpu.generate, 40, shade, options):wait()
        local report = gpu.profile(function()
          assert.equal(
            0,
            counts.builds(function()
              for _, change in ipairs({
                { "zoom", 2.5 },
                { "marks", { { x = 3 } } },
                { "zoom", 2 },
                { "camera", 0.5 },
                { "marks", {} },
                { "camera", 9 },
              }) do
                state[change[1]] = change[2]
                assert.equal(shade(39), gpu.generate(40, shade, options)[39])
              end
              gpu.prepare(gpu.generate, 40, shade, options):wait()
            end)
          )
        end)
        assert.equal(0, counts.translations(report))
      end
    )
  end

  it("also serves numbers that reach 0 together, and a list that empties under a remainder #hosts", function()
    local state = { ambient = 0.25, flash = 0.5, emitters = { 0.5, 1.5 } }
    local function light(i)
      local sum = state.ambient
      if #state.emitters > 0 then
        sum = sum + state.emitters[i % #state.emitters + 1]
      end
      return sum + state.flash
    end
    local options = { out = gpu.zeros(40, "float32"), float = "float32" }
    gpu.prepare(gpu.generate, 40, light, options):wait()
    assert.equal(
      0,
      counts.builds(function()
        for _, change in ipairs({ { "flash", 0 }, { "ambient", 0 }, { "emitters", {} }, { "flash", 0.25 } }) do
          state[change[1]] = change[2]
          assert.equal(light(39), gpu.generate(40, light, options)[39])
        end
      end)
    )
  end)

  it("draws no random numbers", function()
    local random = math.random
    local function draw()
      return random() + 21
    end
    gpu.seed(5)
    gpu.prepare(gpu.generate, 2, draw):wait()
    local first = gpu.generate(2, draw):totable()
    gpu.seed(5)
    assert.same(first, gpu.generate(2, draw):totable())
  end)

  it("lets a call come before its job is done, or after that has been dropped", function()
    local function shifted(i)
      return i + 22
    end
    local function dropped(i)
      return i + 23
    end
    local job = gpu.prepare(gpu.generate, 2, shifted)
    gpu.prepare(gpu.generate, 2, dropped)
    collectgarbage()
    assert.same({ 23, 24 }, gpu.generate(2, shifted):totable())
    assert.is_true(job:ready())
    assert.same({ 24, 25 }, gpu.generate(2, dropped):totable())
  end)

  it("is ready in the end if it is only ever asked", function()
    local job = gpu.prepare(gpu.generate, 2, "function(i) return i + 24 end")
    repeat
    until job:ready()
    assert.equal(0, counts.builds(gpu.generate, 2, "function(i) return i + 24 end"))
  end)

  it("raises at once what the call would have raised", function()
    fails("cannot call", gpu.prepare, gpu.each, 2, "function() io.write('x') end")
    fails("unknown option 'outt'", gpu.prepare, gpu.generate, 2, math.abs, { outt = 1 })
    fails("a lazy call builds no kernel", gpu.prepare, gpu.generate, 2, math.abs, { lazy = true })
    fails("gpu.prepare takes gpu.each", gpu.prepare, function() end)
    fails("gpu.prepare takes gpu.each", gpu.prepare, gpu.fft, gpu.ones(4))
    fails("call it as job:ready()", gpu.prepare(gpu.generate, 0, math.abs).ready)
  end)

  it("ends cleanly when the script does, with builds under way", function()
    for _, ending in ipairs({ "", "os.exit(0)" }) do
      local result = child.run([[
        local gpu = require("gpu")
        for k = 1, 6 do gpu.prepare(gpu.generate, 4, ("function(i) return i * %d + 25 end"):format(k)) end
      ]] .. ending, { env = { LUA_GPU_CACHE = "off", POCL_KERNEL_CACHE = "0" } })
      assert.same({ 0, "" }, { result.status, result.stderr })
    end
  end)
end)

describe("builds in the background #nodevice #posix", function()
  local START = [[
    local function scaled(k) return ("function(i) return i * %d end"):format(k) end
    local function compilers()
      local list = io.popen("ls " .. FOLDER .. "/running")
      local text = list:read("*a")
      list:close()
      return select(2, text:gsub("\n", ""))
    end
  ]]

  it("run several at once, while the script launches ready kernels and builds others", function()
    local result = watched_compiler.run(START .. [[
      gpu.generate(2, scaled(1))
      local cores = require("gpu.core").capacity(gpu.device()).units
      local room, jobs = math.min(cores > 2 and cores - 1 or cores, 6), {}
      wish("hold")
      for k = 1, 6 do jobs[k] = gpu.prepare(gpu.generate, 2, scaled(k + 1)) end
      repeat until compilers() == room
      print(gpu.generate(2, scaled(1))[2] == 2, jobs[1]:ready(), compilers() == room)
      wish("")
      print(gpu.generate(2, scaled(7))[2] == 14)
      for _, job in ipairs(jobs) do job:wait() end
      print(gpu.stats().compiles)
    ]])
    assert.equal("true\tfalse\ttrue\ntrue\n7\n", child.output(result))
  end)

  it("keep a failure for the job, and leave the call to try again", function()
    local result = watched_compiler.run(START .. [[
      wish("fail")
      local job = gpu.prepare(gpu.generate, 2, scaled(3))
      print(select(2, pcall(job.wait, job)):match("not today"))
      wish("")
      print(select(2, pcall(job.ready, job)):match("not today"), gpu.generate(2, scaled(3))[2] == 6)
    ]])
    assert.equal("not today\nnot today\ttrue\n", child.output(result))
  end)
end)

describe("gpu.ready #backends", function()
  it("becomes true with no wait, and leaves a kernel's error to the next one", function()
    gpu.sync()
    assert.is_true(gpu.ready())
    local failing = gpu.generate(4, "function(i) assert(i < 4, 'too far'); return i end")
    repeat
    until gpu.ready()
    assert.is_true(gpu.device():ready())
    fails("too far", failing.totable, failing)
    assert.is_true(gpu.ready())
  end)

  it("is false while work is queued #emulator", function()
    local a = gpu.ones(4)
    gpu.sync()
    a:map(math.abs)
    assert.is_false(gpu.ready())
  end)
end)
