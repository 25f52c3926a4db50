-- The ways to give a script a group. Each runs it in new processes, and gives what ranks.command does.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")
local ranks = require("spec.support.group.ranks")

local setups = {}

local function with_env(options, env)
  local all = { timeout = 120, env = { LUA_GPU_COPY_BELOW = "0" } }
  for key, value in pairs(options or {}) do
    all[key] = key == "env" and all.env or value
  end
  for _, variables in ipairs({ env, options and options.env or {} }) do
    for name, value in pairs(variables) do
      all.env[name] = value
    end
  end
  all.arguments = all.args
  return all
end

local function in_one_process(title, size, find_env)
  local setup = { title = title, size = size }
  function setup.run(script, options)
    local result = (script:find("^%S+%.lua$") and child.script or child.run)(script, with_env(options, find_env()))
    result.outputs, result.errors = { result.stdout }, { result.stderr }
    return result
  end
  return setup
end

-- The current device, so many times.
function setups.members(count)
  return in_one_process(count .. " members of one device", count, function()
    return { LUA_GPU_DEVICE = require("gpu").device().id:rep(count, ",") }
  end)
end

function setups.gpus(count)
  return in_one_process(count .. " emulated GPUs #emulator", count, function()
    return { LUA_GPU_DEVICE = "all", EMULATED_DEVICES = ("90"):rep(count, " ") }
  end)
end

function setups.ranks(mpi, count)
  local title = ("%d rank%s of %s #mpi #posix"):format(count, count == 1 and "" or "s", mpi)
  local setup = { title = title, size = count, mpi = mpi }
  function setup.run(script, options)
    -- PoCL is slow to start, and only hand-written programs need it.
    local env = { LUA_GPU_DEVICE = "mpi", OCL_ICD_VENDORS = not script:find("fallback") and "/nonexistent" or nil }
    return ranks.run(mpi, count, script, with_env(options, env))
  end
  return setup
end

-- Runs a file of scripts/ in a scratch folder, and demands that every process passes all of its checks.
function setups.check(setup, name, ...)
  local args = { ... }
  files.with_folder(function(folder)
    local result =
      setup.run(("spec/support/group/scripts/%s.lua"):format(name), { args = { folder, host.unpack(args) } })
    assert(result.status == 0 and result.stderr == "", result.status .. "\n" .. result.stdout .. result.stderr)
    for _, output in ipairs(result.outputs) do
      assert(output:find("^passed [1-9]%d*\n$"), output)
    end
  end)
end

return setups
