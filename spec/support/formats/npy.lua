-- The bytes of .npy files, made without lua-gpu.
local npy = {}

-- `dictionary` is the header's text, and `data` what follows it.
function npy.with_header(dictionary, data, version)
  local length = string.char(#dictionary % 256, math.floor(#dictionary / 256))
  return "\147NUMPY"
    .. string.char(version or 1, 0)
    .. length
    .. (version and version > 1 and "\0\0" or "")
    .. dictionary
    .. (data or "")
end

-- npy.file("<i2", "(2, 3)", data)
function npy.file(descr, shape, data, is_fortran_order, version)
  local dictionary = "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n"
  return npy.with_header(dictionary:format(descr, is_fortran_order and "True" or "False", shape), data, version)
end

return npy
