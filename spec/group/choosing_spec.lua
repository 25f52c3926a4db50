-- gpu.group, and the environment variables that make a group. A group changes its Lua state, so all are in children.
local child = require("spec.support.child")

local SHOW = 'local gpu = require("gpu") print(gpu.device().backend, gpu.device().size, gpu.stats().bytes_sent)'

local function run(env, source)
  env.OCL_ICD_VENDORS = "/nonexistent"
  return child.run(source or SHOW, { env = env })
end

local function assert_fails(words, result)
  assert.equal(1, result.status)
  assert(result.stderr:find(words, 1, true), result.stderr)
end

describe("gpu.group #native #hosts", function()
  it("names what is wrong with its arguments, on the script's line", function()
    local output = child.output(run(
      {},
      [[local gpu = require("gpu")
      local function try(...) print(select(2, pcall(function(...) gpu.group(...) end, ...))) end
      try()
      try({})
      try("native")
      try({ "native", 2 })
      try({ "nowhere" })
      try({ gpu.group({ "native" }) })
      try({ "native" }, 1)
      try({ "native" }, { copy = 1 })
      try({ "native" }, { copy_below = -1 })
      try({ "native" }, {}, 1)
      local group = gpu.group({ "native", "native" })
      local is_same = group == gpu.group({ "native", "native" })
      print(group.rank, group.size, group.memory == gpu.use("native").memory, is_same)]]
    ))
    local expected = {
      'a list of 1 to 64 devices, "all" or "mpi", got nil',
      "a list of 1 to 64 devices",
      "got the string 'native'",
      "expected a device",
      "no device matches 'nowhere'",
      "a group cannot be a member of another",
      "must be a table",
      "unknown option",
      "the option 'copy_below' must be a whole number from 0 up",
      "too many arguments",
    }
    local next_message = output:gmatch("snippet%.lua:2: ([^\n]*)")
    for _, words in ipairs(expected) do
      assert((next_message() or ""):find(words, 1, true), words .. "\n" .. output)
    end
    assert.matches("\n1\t2\ttrue\ttrue\n$", output)
  end)
end)

describe("LUA_GPU_DEVICE #native", function()
  it("makes a group of a list", function()
    assert.equal("group\t2\t0\n", child.output(run({ LUA_GPU_DEVICE = "native, native:1" })))
  end)

  it("is named in the errors of a list, as is LUA_GPU_COPY_BELOW", function()
    assert_fails("LUA_GPU_DEVICE=native,x asks for: no device matches 'x'", run({ LUA_GPU_DEVICE = "native,x" }))
    assert_fails("a name in its list is empty", run({ LUA_GPU_DEVICE = "native,,native" }))
    local env = { LUA_GPU_DEVICE = "native,native", LUA_GPU_COPY_BELOW = "few" }
    assert_fails("LUA_GPU_COPY_BELOW must be a whole number from 0 up", run(env))
  end)

  it("has the command mark the members", function()
    local env = { LUA_GPU_DEVICE = "native,native", OCL_ICD_VENDORS = "/nonexistent" }
    assert.matches("%* native:1 .*\n%* group:1  2 x ", child.output(child.script("bin/lua-gpu", { env = env })))
  end)
end)

describe("LUA_GPU_DEVICE=all #emulator", function()
  it("makes a group only of several GPUs", function()
    for gpus, expected in pairs({ ["90 80"] = "group\t2\t0\n", ["90"] = "cuda\t1\t0\n", [""] = "native\t1\t0\n" }) do
      assert.equal(expected, child.output(run({ LUA_GPU_DEVICE = "all", EMULATED_DEVICES = gpus })))
    end
  end)
end)
