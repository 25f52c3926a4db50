local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local process = require("spec.support.process")
local fails = require("spec.support.fails")

describe("devices #backends", function()
  it("describe themselves", function()
    local device = gpu.device()
    assert.equal(({ cuda = "cuda", opencl = "opencl", native = "opencl" })[device.backend], device.language)
    assert.matches("^" .. device.backend .. ":[1-9]%d*$", device.id)
    assert.equal(gpu.devices()[1].backend .. ":1", gpu.devices()[1].id)
    assert.is_true(({ gpu = true, cpu = true, other = true })[device.kind])
    assert.is_true(#device.name > 0 and device.memory > 0 and device.max_block > 0 and device.shared_memory > 0)
    assert.is_boolean(device.float64)
    assert.equal(("%s (%s)"):format(device.id, device.name), tostring(device))
  end)

  it("are chosen by object, id, back end or kind", function()
    local original, best = gpu.device(), gpu.devices()[1]
    finally(function()
      gpu.use(original)
    end)
    for _, which in ipairs({ best, best.id, best.backend, best.kind }) do
      assert.equal(best, gpu.use(which))
      assert.equal(best, gpu.zeros(1, { device = which }).device)
    end
    assert.matches(best.id, fails("no device matches 'opencl:99'", gpu.use, "opencl:99"), 1, true)
    fails("expected a device", gpu.use, 1)
  end)

  it("are checked against LUA_GPU_DEVICE at the first use", function()
    local result =
      child.run('local gpu = require("gpu"); print("loaded"); gpu.zeros(1)', { env = { LUA_GPU_DEVICE = "tpu" } })
    assert.equal("loaded\n", result.stdout)
    assert.matches("no device matches 'tpu', which LUA_GPU_DEVICE asks for", result.stderr, 1, true)
  end)

  it("say what to install when there is none #posix", function()
    local result =
      child.without_devices(child.run, 'local gpu = require("gpu"); gpu.sync(); print(#gpu.devices()); gpu.zeros(1)')
    assert.same({ 1, "0\n" }, { result.status, result.stdout })
    assert.matches("no device was found.*native: .*Debian: gcc.*opencl: .*pocl%-opencl%-icd", result.stderr)
  end)

  it("without doubles default to float32, and refuse float64", function()
    local source = [[
      local gpu = require("gpu")
      print(gpu.device().float64, gpu.default_dtype(), gpu.ones(1).dtype, pcall(gpu.zeros, 1, "float64"))
    ]]
    local output = child.output(child.run(source, { env = { LUA_GPU_FLOAT64 = "off" } }))
    assert.matches("^false\tfloat32\tfloat32\tfalse\t.*does not support float64", output)
  end)
end)

describe("the module #backends", function()
  it("loads no driver until a device is needed #posix", function()
    local source = [[
      local function has_driver()
        local maps = io.open("/proc/self/maps"):read("*a")
        return (maps:find("libOpenCL") or maps:find("libcuda") or maps:find("nvrtc")) ~= nil
      end
      local gpu = require("gpu")
      gpu.default_dtype("float32"); gpu.sync(); gpu.clock()
      print(has_driver(), #gpu.devices() > 0, has_driver())
    ]]
    assert.equal("false\ttrue\ttrue\n", child.output(child.run(source)))
  end)

  it("knows its arrays after being required again", function()
    local source = [[
      local a = require("gpu").ones(1)
      package.loaded.gpu, package.loaded["gpu.core"] = nil, nil
      print(require("gpu").is_array(a))
    ]]
    assert.equal("true\n", child.output(child.run(source)))
  end)

  it("refuses another version of Lua", function()
    local result = child.run('_VERSION = "Lua 5.3"; require("gpu")')
    assert.matches("needs Lua 5.4, Lua 5.5 or LuaJIT 2.1, and this is Lua 5.3", result.stderr, 1, true)
  end)

  it("has a definition for editors of every name that it exports", function()
    local definitions = files.read_all("lua/gpu/meta")
    for name in pairs(require("gpu.core")) do
      assert.is_truthy(definitions:find("core%." .. name .. "%f[^%w_]"), name)
    end
    for name in pairs(require("gpu.core").array_methods) do
      assert.is_truthy(definitions:find("function Array:" .. name .. "(", 1, true), name)
    end
  end)

  it("has a clock that goes forwards", function()
    local start = gpu.clock()
    gpu.ones(10):totable()
    assert.is_true(gpu.clock() > start)
  end)
end)

describe("the lua-gpu command #backends", function()
  it("lists the devices and marks the current one", function()
    local device = gpu.device()
    assert.matches(("* %s  %s\n"):format(device.id, device.name), child.output(child.script("bin/lua-gpu")), 1, true)
  end)

  it("says why a back end is missing #posix", function()
    local result = child.without_devices(child.script, "bin/lua-gpu")
    assert.equal(1, result.status)
    assert.matches("native: no C compiler.*opencl: .*no platform.*Install", result.stdout)
  end)

  it("refuses arguments", function()
    local result = child.script("bin/lua-gpu", { arguments = { "--list" } })
    assert.equal(2, result.status)
    assert.matches("unknown argument '--list'\nusage:", result.stderr, 1, true)
  end)
end)

describe("raw buffers #backends", function()
  it("are written and read at byte offsets", function()
    local buffer = gpu.device():buffer(8)
    buffer:write("abcdefgh")
    buffer:write("XYZ", 2, 2)
    assert.same(
      { 8, "abXYefgh", "fgh", "bX", "" },
      { buffer.size, buffer:read(), buffer:read(5), buffer:read(1, 2), buffer:read(8) }
    )
  end)

  it("share memory with arrays", function()
    local buffer = gpu.device():buffer(6)
    local m = buffer:array({ 2, 3 }, "uint8"):fill(65)
    local same, offset = m[2]:buffer()
    same:write("B", offset)
    assert.same({ 3, "AAABAA", 66 }, { offset, buffer:read(), m[2][1] })
    fails("only a contiguous array", m.buffer, m:transpose())
    fails("takes 8 bytes, and the buffer has 6", buffer.array, buffer, 2, "int32")
    buffer:free()
    fails("has been freed", m.totable, m)
    fails("has been freed", same.read, same)
  end)

  it("refuse ranges outside either side", function()
    local buffer = gpu.device():buffer(4)
    fails("5 bytes at offset 0 do not fit in a buffer of 4 bytes", buffer.write, buffer, "12345")
    fails("do not fit", buffer.read, buffer, 5)
    fails("do not fit", buffer.read, buffer, 1, 2 ^ 62)
    fails("the host's memory has 2", buffer.write, buffer, "12", 0, 3)
    fails("must not be negative", buffer.read, buffer, -1)
    fails("expected a pointer", buffer.read_into, buffer, "text", 0, 4)
    fails("expected a buffer", buffer.read, gpu.zeros(1))
  end)

  it("keep the bytes that a pointer had at the time of the write #posix", function()
    local source = [[
      local gpu = require("gpu")
      local pointer = native("push_scratch")
      for _, size in ipairs({ 16, 1000000 }) do
        local buffer, backlog = gpu.device():buffer(size), gpu.empty(2 ^ 21)
        local old, new = gpu.full(size, 1, "uint8"), gpu.full(size, 2, "uint8")
        old:read_into(pointer, size)
        for _ = 1, 10 do backlog:fill(0) end
        buffer:write(pointer, 0, size)
        new:buffer():read_into(pointer, 0, size)
        print(buffer:read() == ("\1"):rep(size), (pcall(buffer.write, buffer, pointer)))
      end
    ]]
    assert.equal("true\tfalse\ntrue\tfalse\n", child.output(process.run_with_native(source)))
  end)

  if host.is_jit then
    local ffi = require("ffi")

    it("take FFI arrays, pointers and structs", function()
      local values, buffer = ffi.new("float[4]", 1, 2, 3, 4), gpu.device():buffer(16)
      gpu.empty(2 ^ 21):fill(0):fill(1)
      buffer:write(values)
      values[0] = 9
      buffer:write(values + 3, 4, 4)
      local a, pair = buffer:array(4, "float32"), ffi.new("struct { float x, y; }")
      assert.same({ 1, 4, 3, 4 }, a:totable())
      a[{ { 3, 1, -2 } }]:read_into(pair, 8)
      assert.same({ 3, 1 }, { pair.x, pair.y })
    end)

    it("fill an array, a row and a view with strides in one call each", function()
      local pixels, image = ffi.new("uint8_t[6]", 1, 2, 3, 4, 5, 6), gpu.zeros({ 2, 3 }, "uint8")
      assert.equal(image, image:write_from(pixels, 6))
      local doubled = image * 2
      image[2]:write_from(pixels, 6)
      pixels[0] = 9
      assert.same({ { 1, 2, 3 }, { 1, 2, 3 } }, image:totable())
      image:transpose():write_from(ffi.cast("void *", pixels), 6)
      assert.same({ { 9, 3, 5 }, { 2, 4, 6 } }, image:totable())
      assert.same({ { 2, 4, 6 }, { 8, 10, 12 } }, doubled:totable())
      assert.same({ 9, 2 }, gpu.zeros(2, "uint8"):clamp(1, 5):write_from(pixels, 2):totable())
    end)

    it("refuse to fill an array from too few bytes, and leave it as it was", function()
      local a = gpu.ones(4, "float32")
      fails("the array has 16 bytes, and there are only 8", a.write_from, a, ffi.new("float[2]"), 16)
      fails("there are only 15", a.write_from, a, ffi.new("float[4]"), 15)
      fails("null pointer", a.write_from, a, ffi.new("float *"), 16)
      assert.same({ 1, 1, 1, 1 }, a:totable())
    end)

    it("refuse cdata that is too small, or points nowhere", function()
      local a = gpu.zeros(4, "float32")
      fails("there is room for 8", a.read_into, a, ffi.new("float[?]", 2), 16)
      fails("there is room for 15", a.read_into, a, ffi.new("float[4]"), 15)
      fails("null pointer", a.read_into, a, ffi.new("float *"), 16)
      fails("not a pointer", a.read_into, a, ffi.new("int64_t", 1), 16)
      fails("not a pointer", a.read_into, a, ffi.typeof("float[4]"), 16)
    end)
  end
end)
