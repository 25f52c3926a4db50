-- Makes each allocation run a whole collection, and calls `finalize` from a finalizer in every one. That takes a
-- process whose heap is small.
return function(finalize)
  local function arm()
    local function collected()
      finalize()
      arm()
    end
    local object = _G.newproxy and _G.newproxy(true) or setmetatable({}, { __gc = collected })
    getmetatable(object).__gc = collected
  end
  if _VERSION == "Lua 5.1" then
    collectgarbage("setpause", 0)
    collectgarbage("setstepmul", 0)
  elseif _VERSION == "Lua 5.5" then
    collectgarbage("incremental")
    for name, value in pairs({ pause = 0, stepmul = 0, stepsize = 0 }) do
      collectgarbage("param", name, value)
    end
  else
    collectgarbage("incremental", 4, 1000, 40)
  end
  arm()
end
