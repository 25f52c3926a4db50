-- Games in LÖVE itself, each on a display of its own. `make test-love` installs both.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")
local sample = require("spec.support.sample")

local ROOT = require("lfs").currentdir()

-- LÖVE would show an error in its window for ever, so a game that has one ends by the timeout.
local function play(command, env, folder)
  env.LUA_GPU_CACHE, env.ALSOFT_DRIVERS, env.XDG_DATA_HOME = "off", "null", folder
  return child.output(child.shell("xvfb-run -a " .. command, { env = env, timeout = 120 }))
end

local function no_device(folder)
  return { LUA_GPU_DEVICE = false, LUA_GPU_CC = "none", OCL_ICD_VENDORS = folder, CUDA_VISIBLE_DEVICES = "" }
end

-- The share of the picture's pixels for which `holds`.
local function share(picture, holds)
  local function channel(index)
    return picture[{ {}, {}, index }]
  end
  return gpu.map(holds, channel(1), channel(2), channel(3)):mean()
end

describe("examples/love", function()
  local function fly(frames, environment_in)
    return files.with_folder(function(folder)
      local path = folder .. "/screen.png"
      local command = ("tools/with-love examples/love --frames %d --screenshot %s"):format(frames, files.quote(path))
      local output = play(command, environment_in(folder), folder)
      local picture = gpu.load(path)
      assert.same({ 540, 960 }, { #picture, #picture[1] })
      -- stylua: ignore start
      assert.is_true(share(picture, function(r, g, b) return b > g and g > r + 40 end) > 0.1) -- Water.
      assert.is_true(share(picture, function(r, g, b) return g > r and g > b + 20 end) > 0.1) -- Grass.
      assert.is_true(share(picture, function(r, g, b) return r + g + b == 765 end) > 0.002) -- Boids.
      -- stylua: ignore end
      return output
    end)
  end

  it("builds nothing after loading, while the camera moves and hawks come and go", function()
    local output = fly(300, function()
      return {}
    end)
    assert.matches(("Engine: %s, with 4000 boids\nBuilds after loading: 0\n"):format(gpu.device()), output, 1, true)
    assert.matches("Frames: median [%d.]+ ms, worst [%d.]+ ms", output)
  end)

  it("falls back on plain Lua with no device", function()
    assert.matches("Engine: plain Lua, with 250 boids", fly(5, no_device), 1, true)
  end)

  it("falls back on plain Lua if its builds fail", function()
    local output = fly(5, function()
      return { LUA_GPU_DEVICE = "native", LUA_GPU_CC = "false" }
    end)
    assert.matches("could not build a kernel.*Engine: plain Lua", output)
  end)
end)

describe("the game of docs/games.md", function()
  local page = files.read("docs/games.md")

  -- It lets the drops run out, clicks, and then holds the blue of one pixel against what Lua makes of it.
  local PLAYER = [[
    local update, frames, builds = love.update, 0, nil
    local function count_builds() return gpu and gpu.stats().compiles or 0 end
    function love.errorhandler(message) print(message); os.exit(1) end
    function love.update(dt)
      local is_loading = job
      update(dt)
      if is_loading then builds = count_builds(); return end
      frames = frames + 1
      if frames == 1 then table.remove(state.drops) end
      if frames == 2 or frames == 3 then love.mousepressed(100 * frames, 70) end
      if frames == 4 then
        local is_right = math.abs(255 * select(3, pixels:getPixel(30, 20)) - shade(21, 31)[3]) < 1.5
        print("Played", gpu and gpu.device().id or "plain Lua", count_builds() - (builds or 0), is_right)
        love.event.quit()
      end
    end
  ]]

  -- Linux's LÖVE and module stand in for those of Windows, under their names.
  local function pack(folder)
    local function shell(command)
      local env = { CHECKOUT = folder .. "/checkout", LOVE = folder .. "/love", ROOT = ROOT }
      return child.output(child.shell("set -e\n" .. command, { folder = folder, env = env }))
    end
    shell([[
      mkdir -p ripples love checkout/build/windows/luajit/gpu
      cp -R "$ROOT/lua" "$ROOT/LICENSE" checkout
      cp "$BUILD/luajit/gpu/core.so" checkout/build/windows/luajit/gpu/core.dll
      cp "$(command -v love)" love/love.exe
      touch love/lua51.dll love/license.txt
    ]])
    files.write(folder .. "/ripples/main.lua", sample.find_all(page, "lua love")[1].source .. PLAYER)
    shell(sample.find_all(page, "sh")[1].source)
    shell("unzip -q ripples-windows.zip -d player && chmod +x player/*/ripples.exe")
    return folder .. "/player/ripples-windows"
  end

  it("plays from its zip with no build after loading, and without a device or the module", function()
    files.with_folder(function(folder)
      local game = pack(folder)
      local function report(env)
        env.LUA_PATH, env.LUA_CPATH = "./none/?.lua", "./none/?.so"
        return play(files.quote(game .. "/ripples.exe"), env, folder):match("Played\t([^\n]*)")
      end
      assert.equal("plain Lua\t0\ttrue", report({}))
      assert(os.rename(game .. "/gpu/core.dll", game .. "/gpu/core.so"))
      assert.equal(gpu.device().id .. "\t0\ttrue", report({}))
      assert.equal("plain Lua\t0\ttrue", report(no_device(folder)))
    end)
  end)
end)
