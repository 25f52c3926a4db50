-- Runs a script on several ranks of this machine, under one of the MPIs that tools/setup installs. The ranks talk
-- through shared memory. Specs that use this are tagged #mpi.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

local ranks = {}

ranks.MPIS = { "mpich", "openmpi" }

ranks.LAUNCHERS = {
  mpich = "env UCX_TLS=self,sm mpiexec.hydra -launcher fork -hosts 127.0.0.1",
  openmpi = "orterun --allow-run-as-root --oversubscribe --mca plm isolated --mca pml ob1 --mca btl self,vader",
}

-- Each rank writes to files of its own, and then becomes the command, so the launcher sees that command's end.
local RANK = [[
export RANK=$((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} + 1))
folder=$1
shift
exec "$@" >"$folder/$RANK.out" 2>"$folder/$RANK.err"
]]

local function read_if_there(path)
  local ok, text = pcall(files.read, path)
  return ok and text or ""
end

-- Runs a command, which is a list of words, on `count` ranks. It gives what child.shell does, with all the ranks'
-- output in turn and then the launcher's. `outputs` and `errors` have each rank's standard output and error. The
-- variable RANK tells each its number, from 1. Options are those of child.shell, and:
--   flags   more options for the launcher, as text
--   merged  true to leave the ranks' output to the launcher, as a user does
function ranks.command(mpi, count, command, options)
  options = options or {}
  return files.with_folder(function(folder)
    files.write(folder .. "/rank.sh", options.merged and RANK:gsub(' >"[^\n]*', "") or RANK)
    local words = { "exec", assert(ranks.LAUNCHERS[mpi], "unknown MPI"), options.flags or "", "-n", count }
    words[#words + 1] = ("sh %s %s"):format(files.quote(folder .. "/rank.sh"), files.quote(folder))
    for _, word in ipairs(command) do
      words[#words + 1] = files.quote(word)
    end
    local result = child.shell(table.concat(words, " "), options)
    result.outputs, result.errors = {}, {}
    for rank = 1, count do
      result.outputs[rank] = read_if_there(("%s/%d.out"):format(folder, rank))
      result.errors[rank] = read_if_there(("%s/%d.err"):format(folder, rank))
    end
    result.stdout = table.concat(result.outputs) .. result.stdout
    result.stderr = table.concat(result.errors) .. result.stderr
    assert(options.misuses or not result.stderr:find("emulated CUDA:", 1, true), result.stderr)
    return result
  end)
end

-- Runs a script on this host: a path that ends in .lua, or else source, as snippet.lua. `options.args` has its words.
function ranks.run(mpi, count, script, options)
  if script:find("^%S+%.lua$") then
    return ranks.command(mpi, count, { host.name, script, host.unpack(options and options.args or {}) }, options)
  end
  return files.with_folder(function(folder)
    files.write(folder .. "/snippet.lua", script)
    return ranks.run(mpi, count, folder .. "/snippet.lua", options)
  end)
end

return ranks
