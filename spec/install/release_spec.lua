-- What needs no build of the whole module. rock_spec.lua installs it.
local child = require("spec.support.child")
local files = require("spec.support.files")

local function make_rock(folder, env)
  return child.shell("make --silent rock BUILD=" .. files.quote(folder), { env = env })
end

describe("make rock #nodevice", function()
  it("makes a numbered release that LuaRocks lints, and packs with the same contents", function()
    files.with_folder(function(folder)
      child.output(make_rock(folder, { ROCK_VERSION = "3.14.1", ROCK_URL = false }))
      local function output(command)
        return child.output(child.shell(command, { folder = folder }))
      end
      output("luarocks lint lua-gpu-3.14.1-1.rockspec")
      output("mkdir packed && cd packed && luarocks pack ../lua-gpu-3.14.1-1.rockspec")
      local contents = "unzip -p %s/lua-gpu-3.14.1-1.src.rock | md5sum"
      assert.equal(output(contents:format("packed")), output(contents:format(".")))
      assert.equal("lua-gpu-3.14.1\n", output("tar -tzf lua-gpu-3.14.1.tar.gz | cut -d/ -f1 | uniq"))
    end)
  end)

  it("gives the archive the address that it is told", function()
    files.with_folder(function(folder)
      child.output(make_rock(folder, { ROCK_VERSION = "2", ROCK_URL = "file:///a&b/%20c/" }))
      local rockspec = {}
      assert(load(files.read(folder .. "/lua-gpu-2-1.rockspec"), "=rockspec", "t", rockspec))()
      assert.same({ "2-1", "file:///a&b/%20c/lua-gpu-2.tar.gz" }, { rockspec.version, rockspec.source.url })
    end)
  end)

  it("refuses a version or an address that LuaRocks would not read", function()
    for _, env in ipairs({ { ROCK_VERSION = "v1" }, { ROCK_URL = "releases" }, { ROCK_URL = 'file:///"' } }) do
      files.with_folder(function(folder)
        assert.matches(next(env) .. " m", make_rock(folder, env).stderr)
        assert.same({}, files.list(folder))
      end)
    end
  end)
end)

describe("the rockspec #nodevice", function()
  -- Runs `luarocks make` on a project of one C file, whose name nothing lists.
  local function make_with(source, check)
    files.with_folder(function(scratch)
      local folder = scratch .. "/it's a checkout"
      local copy = "mkdir -p $to/src/base $to/src/new && cp -R *.rockspec bin docs examples kernels lua tools $to"
        .. " && cp src/base/embedded.h $to/src/base"
      child.output(child.shell((copy:gsub("%$to", files.quote(folder)))))
      files.write(folder .. "/src/new/a file.c", source)
      local command = "luarocks --lua-version 5.4 --tree '../a tree' make CFLAGS=\"-fPIC '-DWORDS=two words'\""
      check(child.shell(command, { folder = folder }), scratch .. "/a tree/lib/lua/5.4/gpu/core.so")
    end)
  end

  it("finds a new source by itself, and keeps paths and flags that have spaces", function()
    local source = "#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\nconst char text[] = TEXT(WORDS);\n"
    make_with(source, function(result, library)
      child.output(result)
      assert.matches("two words", files.read(library), 1, true)
    end)
  end)

  it("stops at a source that does not compile, with the compiler's message", function()
    make_with("#error out of order\n", function(result, library)
      assert.equal(1, result.status)
      assert.matches("out of order.*could not compile src/new/a file.c", result.stderr)
      assert.is_nil(io.open(library))
    end)
  end)
end)
