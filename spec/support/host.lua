-- What differs between the hosts, as specs need it.
local host = {}

host.is_jit = rawget(_G, "jit") ~= nil

-- The interpreter's command, which is also its folder under build/.
host.name = host.is_jit and "luajit" or "lua" .. _VERSION:match("%d.*")

host.is_5_5 = host.name == "lua5.5"

-- Whether a case of spec/cases is for this host.
function host.has_case(case)
  return case.except ~= host.name and (not case.only or case.only == (host.is_jit and "jit" or "lua"))
end

host.unpack = table.unpack or unpack

-- Busted gives specs an environment with an __index function, which kernels refuse. Modules have the plain one.
host.globals = _G

-- Runs `source` as a chunk with the plain globals, and returns its results. Messages call it `name`.
function host.evaluate(source, name, ...)
  return assert(load(source, "=" .. (name or "case"), "t", host.globals))(...)
end

-- Collects until nothing unreachable is left, or until `is_enough`, if it is given, says so.
function host.collect(is_enough)
  -- An object with a finalizer, and what it refers to, outlives one cycle.
  for _ = 1, 3 do
    if is_enough and is_enough() then
      return
    end
    if host.is_jit then
      jit.flush() -- Traces keep the closures that they specialised on alive.
    end
    collectgarbage()
  end
end

return host
