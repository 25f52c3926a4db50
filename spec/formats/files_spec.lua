-- What gpu.load and gpu.save do for every format.
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

local function shell(folder, command)
  return child.output(child.shell(command, { folder = folder }))
end

local function in_folder(name, body)
  it(name, function()
    files.with_folder(body)
  end)
end

describe("loading and saving", function()
  in_folder("go by the extension, in either case", function(folder)
    gpu.save(folder .. "/a.b.NpY", gpu.array({ 1, 2 }))
    assert.same({ 1, 2 }, gpu.load(folder .. "/a.b.NpY"):totable())
    for _, name in ipairs({ "/a", "/a.np", "/a.npyx", "/a.npy/b", "/a." }) do
      fails("extension, which must be one of .npy .csv .tsv", gpu.load, folder .. name)
    end
  end)

  in_folder("go by the option format in place of the extension", function(folder)
    local array = gpu.array({ { 1, 2 } }, "uint8")
    for _, format in ipairs({ "npy", ".CSV", "tsv", "txt", "dat", "mtx", "png", "pnm" }) do
      for _, name in ipairs({ "/a", "/a.jpg" }) do
        gpu.save(folder .. name, array, { format = format })
        assert.same({ { 1, 2 } }, gpu.load(folder .. name, { format = format }):totable())
      end
    end
    gpu.save(folder .. "/a.npy", array, { format = "csv", header = { "x", "y" } })
    assert.equal("x,y\n1,2\n", files.read(folder .. "/a.npy"))
    fails('pass an option such as {format = "csv"}', gpu.save, folder .. "/a", array)
    fails("'skip' does not apply: for a npy file", gpu.load, folder .. "/a", { format = "npy", skip = 1 })
    for _, format in ipairs({ "xlsx", "", "csv\0", true }) do
      fails("'format' must be one of .npy .csv", gpu.load, folder .. "/a.npy", { format = format })
    end
  end)

  it("refuse bad arguments, and options that are unknown or do not apply", function()
    local array = gpu.empty(1)
    fails("gpu.save needs a path first, got an array", gpu.save, array, "a.npy")
    fails("expected an array, got a table", gpu.save, "a.npy", { 1 })
    fails("the path holds a zero byte", gpu.load, "a.npy\0.csv")
    fails("the options of gpu.load must be a table", gpu.load, "a.npy", "float32")
    fails("must be a plain table", gpu.load, "a.npy", setmetatable({}, { __index = { dtype = "int8" } }))
    fails("options go by name", gpu.load, "a.npy", { "float32" })
    fails("unknown option 'dtpye': for a .npy file, gpu.load takes dtype, device", gpu.load, "a.npy", { dtpye = 1 })
    fails("the option 'columns' does not apply", gpu.load, "a.npy", { columns = 1 })
    fails("the option 'skip' does not apply", gpu.save, "a.csv", array, { skip = 1 })
    array:free()
    fails("has been freed", gpu.save, "a.npy", array)
  end)

  in_folder("name the path, and do not wait on a pipe #posix", function(folder)
    local array = gpu.zeros(1)
    shell(folder, "mkdir folder.npy && mkfifo pipe.npy && ln -s loop.npy loop.npy")
    fails("cannot load '" .. folder .. "/a.npy': No such file", gpu.load, folder .. "/a.npy")
    fails("cannot save '" .. folder .. "/none/a.npy': No such file", gpu.save, folder .. "/none/a.npy", array)
    for name, cause in pairs({ folder = "it is a folder", pipe = "not a regular file", loop = "symbolic links" }) do
      fails(cause, gpu.load, folder .. "/" .. name .. ".npy")
      fails(cause, gpu.save, folder .. "/" .. name .. ".npy", array)
    end
  end)

  in_folder("count as transfers, in the statistics and in a profile", function(folder)
    local array = gpu.zeros(100000, "float32")
    for _, path in ipairs({ folder .. "/a.npy", folder .. "/a.csv" }) do
      local before = gpu.stats()
      local report = gpu.profile(function()
        gpu.save(path, array)
        gpu.load(path, { dtype = "float32" })
      end)
      local after = gpu.stats()
      assert.equal(400000, after.bytes_downloaded - before.bytes_downloaded)
      assert.equal(400000, after.bytes_uploaded - before.bytes_uploaded)
      assert.is_true(report.upload > 0 and report.download > 0)
    end
  end)

  in_folder("load onto the device that is asked for #emulator", function(folder)
    files.write(folder .. "/a.csv", "1,2\n")
    local source = [[
      local gpu = require("gpu")
      local other = gpu.devices()[2]
      local array = gpu.load(%q, {device = other.id})
      print(array.device == other, gpu.device() ~= other, array[1][2] == 2)]]
    local result = child.run(source:format(folder .. "/a.csv"), child.SEVERAL_DEVICES)
    assert.equal("true\ttrue\ttrue\n", child.output(result))
  end)

  in_folder("hold no file open and no memory after a failure", function(folder)
    files.write(folder .. "/a.csv", "1\nx\n")
    local source = [[
      local gpu = require("gpu")
      collectgarbage("stop")
      for _ = 1, 300 do
        local _, message = pcall(gpu.load, "a.csv")
        assert(message:find("not a number"), message)
      end
      print(gpu.stats().bytes_live)]]
    files.write(folder .. "/load.lua", source)
    assert.equal("0\n", shell(folder, "ulimit -n 128 && exec " .. host.name .. " load.lua"))
  end)
end)

describe("a save", function()
  in_folder("that runs out of room keeps the old file, and leaves nothing else #posix", function(folder)
    local source = [[
      local gpu = require("gpu")
      local array = gpu.frombytes(("\1"):rep(3000000), 3000000, "uint8")
      print(pcall(gpu.save, "data/a.npy", array))
      print(pcall(gpu.save, "data/a.csv", array))]]
    files.write(folder .. "/save.lua", source)
    shell(folder, "mkdir data && echo old >data/a.npy")
    local output = shell(folder, "ulimit -f 2000 && exec " .. host.name .. " save.lua")
    assert.matches("a.npy': File too large\n.*a.csv': File too large\n", output)
    assert.equal("a.npy\nold\n", shell(folder, "ls -A data && cat data/a.npy"))
  end)

  in_folder("of a failed kernel's result raises the kernel's error, and keeps the old file", function(folder)
    local error = error
    files.write(folder .. "/a.npy", "old")
    local spoiled = gpu.generate(4, function(i)
      return i < 3 and i or error("too far")
    end)
    fails("too far", gpu.save, folder .. "/a.npy", spoiled)
    fails("spoiled", gpu.save, folder .. "/a.npy", spoiled)
    assert.equal("a.npy\nold", shell(folder, "ls -A && cat a.npy"))
  end)

  in_folder("keeps the old file's permissions, and gives a new one the usual #posix", function(folder)
    shell(folder, "touch usual old.npy && chmod 640 old.npy")
    gpu.save(folder .. "/old.npy", gpu.zeros(1))
    gpu.save(folder .. "/new.npy", gpu.zeros(1))
    assert.equal("640\n", shell(folder, "stat -c %a old.npy"))
    assert.equal(shell(folder, "stat -c %a usual"), shell(folder, "stat -c %a new.npy"))
  end)

  in_folder("replaces a read-only file only if writing to it is allowed #posix", function(folder)
    shell(folder, "echo 1 >a.csv && chmod 444 a.csv")
    local may_write = child.shell("test -w a.csv", { folder = folder }).status == 0
    assert.equal(may_write, (pcall(gpu.save, folder .. "/a.csv", gpu.array({ 2 }, "int8"))))
    assert.equal(may_write and "2\n" or "1\n", files.read(folder .. "/a.csv"))
  end)

  in_folder("goes through symbolic links, even to a file that is not there yet #posix", function(folder)
    shell(folder, "mkdir real && ln -s target real/link && ln -s real/link a.csv")
    for value = 1, 2 do
      gpu.save(folder .. "/a.csv", gpu.array({ value }, "int8"))
      assert.equal(value .. "\n", shell(folder, "test -L a.csv && test -L real/link && cat real/target"))
    end
  end)

  in_folder("takes a name as long as the file system does", function(folder)
    local path = folder .. "/" .. ("n"):rep(251) .. ".npy"
    gpu.save(path, gpu.zeros(1))
    assert.same({ path }, files.list(folder))
  end)
end)
