local files = require("spec.support.files")
local host = require("spec.support.host")
local windows = require("spec.windows.support.windows")

local LIBRARIES = windows.LIBRARIES .. "/Library/bin"

local function copy_png(folder, name)
  windows.shell("mkdir -p %s && cp %s %s", folder, LIBRARIES .. "/zlib.dll", folder)
  windows.shell("cp %s %s", LIBRARIES .. "/libpng16.dll", folder .. "/" .. (name or "libpng16.dll"))
end

local function save_png(folder)
  return ("gpu.use('opencl'); print(select(2, pcall(gpu.save, %q, gpu.zeros({2, 2}, 'uint8'))) or 'saved')"):format(
    folder .. "/a.png"
  )
end

describe("the module's DLL #native", function()
  local function headers()
    return windows.shell("x86_64-w64-mingw32-objdump -p %s", windows.MODULE)
  end

  it("needs only the system's DLLs and its host's", function()
    local needed = {}
    for name in headers():gmatch("DLL Name: (%S+)") do
      needed[#needed + 1] = name:lower()
    end
    table.sort(needed)
    assert.same({ "advapi32.dll", "kernel32.dll", host.is_jit and "lua51.dll" or "lua54.dll", "msvcrt.dll" }, needed)
  end)

  it("exports one function", function()
    local names = headers():match("%[Ordinal/Name Pointer%] Table\n(.-)\n\n")
    assert.equal("luaopen_gpu_core", (names:gsub("%s*%[[ %d]+%] ", "")))
  end)
end)

describe("a library on Windows #native", function()
  it("is found beside the module, under MSYS2's name too", function()
    files.with_folder(function(folder)
      local options = windows.with_module_in(folder)
      copy_png(folder .. "/gpu", "libpng16-16.dll")
      assert.equal("saved\n", windows.run({ PATH = false }, save_png(folder), options))
    end)
  end)

  it("is found in any folder of PATH", function()
    files.with_folder(function(folder)
      local place = folder .. "/" .. windows.FOREIGN
      copy_png(place)
      local list = ([[C:\none;;"%s";C:\windows]]):format(windows.path(place))
      assert.equal("saved\n", windows.run({ PATH = list }, save_png(folder)))
    end)
  end)

  it("is never taken from the current folder", function()
    files.with_folder(function(folder)
      copy_png(folder)
      local message = windows.run({ PATH = ".;;\\" .. folder }, save_png(folder), { folder = folder })
      assert.matches("libpng16.dll: it is not beside the program or the module, or in PATH", message, 1, true)
      assert.matches("MSYS2", message, 1, true)
    end)
  end)

  it("does not take its own libraries from the current folder", function()
    files.with_folder(function(folder)
      copy_png(folder .. "/bin")
      windows.shell("mv %s %s", folder .. "/bin/zlib.dll", folder)
      local message = windows.run({ PATH = windows.path(folder .. "/bin") }, save_png(folder), { folder = folder })
      assert.matches("libpng16.dll: a DLL that it needs is not beside it", message, 1, true)
    end)
  end)

  it("is an error if it is no DLL", function()
    files.with_folder(function(folder)
      files.write(folder .. "/libpng16.dll", ("text"):rep(100))
      local message = windows.run({ PATH = windows.path(folder) }, save_png(folder))
      assert.matches("libpng16.dll: it is not built for this kind of Windows", message, 1, true)
    end)
  end)

  it("serves JPEG and CBLAS", function()
    files.with_folder(function(folder)
      local source = [[
        gpu.save("a.jpg", gpu.full({8, 8}, 100, "uint8"))
        local a = gpu.full({300, 300}, 2, "float32")
        print(gpu.load("a.jpg")[3][3], a:matmul(a)[7][9] == 1200, wine.loaded_from("openblas.dll") ~= nil)
      ]]
      assert.equal("100\ttrue\ttrue\n", windows.run({ LUA_GPU_BLAS = "cblas" }, source, { folder = folder }))
    end)
  end)

  it("serves OpenCL", function()
    local source = "gpu.use('opencl'); print(gpu.generate(100, function(i) return i * i end)[100] == 10000)"
    assert.equal("true\n", windows.run({}, source))
  end)
end)
