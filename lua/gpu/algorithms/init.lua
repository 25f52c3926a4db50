-- The methods of arrays that plan and launch the library's kernels, by name.
local methods = {}

return methods
