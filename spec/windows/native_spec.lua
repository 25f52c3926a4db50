local child = require("spec.support.child")
local files = require("spec.support.files")
local windows = require("spec.windows.support.windows")

local SQUARES = [[
  print(select(2, pcall(function() return gpu.generate(99, function(i) return i * i end)[99] == 9801 end)))
]]

describe("the compiler on Windows #native", function()
  it("gets each argument as it was given, and no window", function()
    files.with_folder(function(folder)
      local sources = "spec/windows/c/arguments.c src/os/windows/command.c src/os/windows/environment.c"
        .. " src/os/windows/wide.c src/base/error.c"
      windows.shell("x86_64-w64-mingw32-gcc -Isrc -municode " .. sources .. " -o %s", folder .. "/arguments.exe")
      local output = windows.shell("cd %s && %s ./arguments.exe", folder, windows.BUILD .. "/bin/run")
      assert.equal("10 of 10, no window; its exit status is 3", output)
    end)
  end)

  it("may be named by a path with any characters", function()
    files.with_folder(function(folder)
      local place = folder .. "/" .. windows.FOREIGN .. " & %TMP%"
      windows.shell("mkdir %s && cp %s %s", place, windows.COMPILERS .. "/clang.exe", place)
      local variables = { PATH = false, LUA_GPU_CC = windows.path(place .. "/clang"), LUA_GPU_CACHE = "off" }
      assert.equal("true\n", windows.run(variables, SQUARES))
    end)
  end)

  it("is neither a batch file nor one in the current folder", function()
    files.with_folder(function(folder)
      windows.shell("mkdir %s && cp %s %s", folder .. "/bin", windows.COMPILERS .. "/gcc.exe", folder)
      files.write(folder .. "/bin/gcc.bat", "exit 0")
      local variables = { PATH = ".;" .. windows.path(folder .. "/bin"), LUA_GPU_CC = false, LUA_GPU_CACHE = "off" }
      assert.matches("no C compiler was found.*MSYS2", windows.run(variables, SQUARES, { folder = folder }))
    end)
  end)
end)

describe("a native kernel on Windows #native", function()
  it("may take a megabyte of stack, and leaves the main thread a thread or a fiber as it was", function()
    local source = [[
      local kernel = gpu.kernel(function(out)
        local cells, i = gpu.private(4096, "int32"), gpu.thread_id(1)
        for j = 1, 4096 do cells[j] = i + j end
        gpu.barrier()
        out[i] = cells[4097 - i]
      end)
      local function is_right()
        local out = gpu.zeros(60, "int32")
        kernel:launch({grid = 1, block = 60}, out)
        return out[60] == 4097
      end
      print(is_right(), wine.is_fiber())
      assert(wine.become_fiber())
      print(is_right(), wine.is_fiber())
    ]]
    assert.equal("true\tfalse\ntrue\ttrue\n", windows.run({}, source))
  end)

  it("has the system's sine and power for large arguments, and so has the host's share of a launch", function()
    local source = [[
      local x, y = 1e22, 8388609
      local function f(v) return math.sin(v * x), math.sin(x) * v, 1.0000002 ^ y * v end
      local each, once, power = gpu.ones(1):map(f)
      print(("%.13f %.13f %.11f"):format(each[1], once[1], power[1]))
    ]]
    assert.equal("-0.8522008497672 -0.8522008497672 5.35334517221\n", windows.run({}, source))
  end)

  it("passes wide vectors on a stack that is not aligned for them", function()
    local source = [[
      local x = gpu.generate(1000, function(i) return i / 7 end, {dtype = "float64"})
      local function f(v) return math.sin(v) ^ 3 + math.fmod(v, 3) + math.tan(v / 200) + math.exp(-v) end
      local worst = 0
      for i, v in ipairs(x:map(f):totable()) do worst = math.max(worst, math.abs(v - f(i / 7))) end
      print(worst < 1e-13)
    ]]
    for _, instructions in ipairs({ "sse2", "avx2", "avx512" }) do
      assert.equal("true\n", windows.run({ LUA_GPU_CPU = instructions }, source))
    end
  end)
end)

describe("the end of a process on Windows #native", function()
  local FAILS = "local a = gpu.zeros(3); gpu.each(9, function(i) a[i + 5] = 1 end); "

  it("reports an error that nothing has collected", function()
    for _, ending in ipairs({ "", "os.exit(0)" }) do
      local result = child.run("local gpu = require('gpu'); " .. FAILS .. ending)
      assert.equal(1, result.status)
      assert.matches("lua-gpu: uncollected error", result.stderr, 1, true)
    end
  end)

  it("waits for no thread that the system has ended", function()
    for _, device in ipairs({ "native", "opencl" }) do
      local source = "gpu.use(%q); a = gpu.generate(2000000, function(i) return i * i end); print(a[2] == 4)\n"
      assert.equal("true\n", windows.run({}, source:format(device) .. "wine.exit_and_close()", { timeout = 60 }))
    end
  end)

  it("does not come with Ctrl-C, which stops a kernel", function()
    files.with_folder(function(folder)
      files.write(
        folder .. "/spin.lua",
        [[
          local gpu = require("gpu")
          local function spin(v) while v > 0 do v = v / 2 + 1 end return v end
          local function run(value) return gpu.full(9, value, "float64"):map(spin)[1] end
          run(0)
          local _, message = pcall(function() io.open("ready", "w"):close(); run(1) end)
          print(message:match("interrupted!$"), run(0) == 0)
        ]]
      )
      local command = "(until [ -e ready ]; do sleep 0.1; done; sleep 0.5; kill -INT $$) & exec %s spin.lua"
      local result = child.shell(command:format(require("spec.support.host").name), { folder = folder, timeout = 60 })
      assert.equal("interrupted!\ttrue\n", child.output(result))
    end)
  end)
end)
