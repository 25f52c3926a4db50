-- What a LuaJIT cdata points to. The C API cannot tell a pointer from an array.

---@param cdata ffi.cdata*
---@return ffi.cdata*? pointer a `void *`; nil if the cdata is not a pointer, an array or a struct
---@return integer? bytes for an array or a struct
return function(cdata)
  local ffi = require("ffi")
  local ctype = ffi.typeof(cdata)
  local name = tostring(ctype)
  if tostring(cdata) == name then -- A ctype is a cdata too.
    return nil
  end
  local is_array = name:find("%]>$") and not name:find("%(%*[^()]*%)[^()]*>$")
  if is_array or (name:find("struct ") or name:find("union ")) and not name:find("*", 1, true) then
    return ffi.cast("void *", cdata), ffi.sizeof(cdata)
  end
  if name:find("*", 1, true) and not name:find("%)>$") then
    return ffi.cast("void *", cdata)
  end
  return nil
end
