local files = require("spec.support.files")
local gpu = require("gpu")
local windows = require("spec.windows.support.windows")

local FOREIGN = windows.FOREIGN

local function names_in(folder)
  return windows.shell("ls -A %s", folder)
end

describe("a file on Windows #native", function()
  local function bytes()
    return gpu.array({ 10, 13, 10, 26, 0, 255 }, "uint8")
  end

  it("has a name in UTF-8, and keeps every byte", function()
    files.with_folder(function(folder)
      local path = windows.path(folder .. "/" .. FOREIGN .. ".npy")
      gpu.save(path, gpu.zeros(3))
      gpu.save(path, bytes())
      assert.equal(FOREIGN .. ".npy\n", names_in(folder))
      assert.equal("\n\r\n\26\0\255", windows.shell("tail -c 6 %s/*", folder))
      assert.same(bytes():totable(), gpu.load(path):totable())
    end)
  end)

  it("may have a long path, with slashes and dots", function()
    files.with_folder(function(folder)
      local deep = folder .. ("/" .. ("é"):rep(100)):rep(4)
      windows.shell("mkdir -p %s", deep)
      gpu.save(deep .. "/none/../a.npy", bytes())
      assert.equal("a.npy\n", names_in(deep))
      assert.same(bytes():totable(), gpu.load("\\\\?\\" .. windows.path(deep .. "/a.npy")):totable())
    end)
  end)

  it("is refused if its name is not UTF-8, or is a device's", function()
    files.with_folder(function(folder)
      assert.matches("its name is not UTF-8", select(2, pcall(gpu.save, folder .. "/\233.npy", bytes())), 1, true)
      assert.matches("not a regular file", select(2, pcall(gpu.save, "NUL", bytes(), { format = "npy" })), 1, true)
      assert.equal("", names_in(folder))
    end)
  end)

  it("has a size of 64 bits", function()
    files.with_folder(function(folder)
      local path = folder .. "/a.npy"
      gpu.save(path, bytes())
      windows.shell("truncate -s +4G %s", path)
      assert.matches("4294967302", select(2, pcall(gpu.load, path)), 1, true)
    end)
  end)

  it("stays whole if another program has it open", function()
    files.with_folder(function(folder)
      gpu.save(folder .. "/a.csv", gpu.array({ 1, 2 }, "int32"))
      local source = "assert(wine.hold_open('a.csv')); print(pcall(gpu.save, 'a.csv', gpu.zeros(5)))"
      assert.matches("^false.*it is open elsewhere", windows.run({}, source, { folder = folder }))
      assert.same({ "a.csv\n", "1\n2\n" }, { names_in(folder), files.read(folder .. "/a.csv") })
    end)
  end)

  it("stays whole if it is read-only", function()
    files.with_folder(function(folder)
      files.write(folder .. "/a.csv", "1\n")
      windows.shell("chmod a-w %s", folder .. "/a.csv")
      assert.matches("Permission denied", select(2, pcall(gpu.save, folder .. "/a.csv", bytes())), 1, true)
      assert.same({ "a.csv\n", "1\n" }, { names_in(folder), files.read(folder .. "/a.csv") })
    end)
  end)
end)

describe("the cache on Windows #native", function()
  local KERNEL = "local a = gpu.generate(9, load('return function(i) return 3 * i end', '=kernel')()); "
  local SOURCE = KERNEL .. "print(a[9] == 27, gpu.stats().compiles)"

  it("is in the user's local data, serves without a compiler, and is not trusted if others may write it", function()
    files.with_folder(function(folder)
      local data = folder .. "/" .. FOREIGN .. "/AppData/Local"
      local variables = { LUA_GPU_CACHE = false, LOCALAPPDATA = windows.path(data) }
      assert.equal("true\t1\n", windows.run(variables, SOURCE))
      assert.matches("^%x+%.kernel%-%x+\n$", names_in(data .. "/lua-gpu"))
      variables.PATH = false
      assert.equal("true\t0\n", windows.run(variables, SOURCE))
      windows.shell("chmod a+w %s/*", data .. "/lua-gpu")
      variables.PATH = nil
      assert.equal("true\t1\n", windows.run(variables, SOURCE))
    end)
  end)

  it("loses the DLLs that an earlier process had loaded when it exited", function()
    files.with_folder(function(folder)
      windows.run({ LUA_GPU_CACHE = folder }, KERNEL .. "os.exit(0)")
      assert.matches("lua%-gpu%-build%-%x+%.loaded", names_in(folder))
      windows.run({ LUA_GPU_CACHE = folder }, SOURCE)
      assert.matches("^%x+%.kernel%-%x+\n$", names_in(folder))
    end)
  end)

  it("may have a path that is too long for a compiler, which then works in TEMP", function()
    files.with_folder(function(folder)
      local deep, temporary = folder .. ("/" .. ("c"):rep(100)):rep(3), folder .. "/" .. FOREIGN
      windows.shell("mkdir %s", temporary)
      assert.equal("true\t1\n", windows.run({ LUA_GPU_CACHE = deep, TEMP = temporary }, SOURCE))
      assert.matches("^%x+%.kernel%-%x+\n$", names_in(deep))
      assert.equal("", names_in(temporary))
    end)
  end)
end)
