-- tools/check-gpu from end to end, on the emulator, with a spec file of its own and one benchmark.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

local ADDS = 'it("adds", function() assert.equal(2, require("gpu").ones(1):map("function(v) return v + 1 end")[1]) end)'

-- Gives the status and the report.
local function check(spec, env)
  return host.unpack(files.with_folder(function(folder)
    files.write(folder .. "/own_spec.lua", spec)
    local all = { HOSTS = host.name, DEVICES = "cuda:1", ROWS = "saxpy", SPECS = folder .. "/own_spec.lua" }
    all.REPORT, all.OCL_ICD_VENDORS = folder .. "/report", folder
    for name, value in pairs(env or {}) do
      all[name] = value
    end
    local status = child.shell("tools/check-gpu", { env = all }).status
    return { status, files.read(folder .. "/report/report.txt") }
  end))
end

local function assert_says(report, ...)
  for _, text in ipairs({ ... }) do
    assert.matches(text, report, 1, true)
  end
  assert.matches("NO GPU WAS CHECKED", report)
  assert.not_matches("real GPU", report)
end

describe("make check-gpu #emulator", function()
  it("reports hosts, devices, versions, totals and figures, and calls the emulator no GPU", function()
    local status, report = check(ADDS, { HOSTS = "lua-that-is-absent " .. host.name })
    assert_says(report, "Result: passed", "lua-that-is-absent: absent", "(emulated, not a GPU): CUDA ", "; NVRTC ")
    assert_says(report, ("cuda:1 (emulated), %s: 1 passed, 0 failed"):format(host.name), "saxpy: ", "GB/s")
    assert.equal(0, status)
  end)

  it("runs nothing where it finds no GPU", function()
    local status, report = check(ADDS, { DEVICES = false })
    assert_says(report, "no GPU was found")
    assert.not_matches("passed", report)
    assert.equal(2, status)
  end)

  it("shows a spec and a benchmark that fail", function()
    local status, report = check(ADDS .. ' it("breaks", function() error("on purpose") end)', { ROWS = "unheard" })
    assert_says(report, "Result: FAILED", "1 passed, 1 failed", "on purpose", "There is no row 'unheard'")
    assert.equal(1, status)
  end)

  it("finds a spec file by its name alone, and refuses at once a name that matches none", function()
    local status, report = check(ADDS, { SPECS = "queue_spec.lua" })
    assert.matches(" [1-9]%d* passed, 0 failed", report)
    assert.equal(0, status)
    files.with_folder(function(folder)
      local result = child.shell("tools/check-gpu", { env = { SPECS = "queue_spec.lua absent.lua", REPORT = folder } })
      assert.equal("SPECS names absent.lua, and there is no such spec file.\n", result.stderr)
      assert.same({ 2, {} }, { result.status, files.list(folder) })
    end)
  end)

  it("says what did not fit its budget", function()
    local status, report = check(ADDS, { BUDGET = "0" })
    assert_says(report, "Result: incomplete", "the build for " .. host.name)
    assert.equal(3, status)
  end)
end)
