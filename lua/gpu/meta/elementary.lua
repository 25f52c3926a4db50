---@meta _
-- Types of the elementary methods of arrays, for the Lua language server. Nothing loads this file.

---@class gpu.Array
local Array = {}

---@return gpu.Array
function Array:asin() end

---@return gpu.Array
function Array:acos() end

---@return gpu.Array
function Array:sinh() end

---@return gpu.Array
function Array:cosh() end

---@return gpu.Array
function Array:log2() end

---@return gpu.Array
function Array:log10() end

---@return gpu.Array
function Array:deg() end

---@return gpu.Array
function Array:rad() end

---@return gpu.Array
function Array:trunc() end

---@return gpu.Array
function Array:erf() end

---@return gpu.Array
function Array:log1p() end

---@return gpu.Array
function Array:expm1() end

---@return gpu.Array
function Array:isnan() end

---@return gpu.Array
function Array:isinf() end

---@return gpu.Array
function Array:isfinite() end

---@return gpu.Array
function Array:sign() end

---@param base? gpu.Operand
---@return gpu.Array
function Array:log(base) end

---With `x`, the angle of the point whose other coordinate is this array.
---@param x? gpu.Operand
---@return gpu.Array
function Array:atan(x) end

---@param x gpu.Operand
---@return gpu.Array
function Array:atan2(x) end

---@param exponent gpu.Operand
---@return gpu.Array
function Array:pow(exponent) end

---The remainder that has this array's sign.
---@param divisor gpu.Operand
---@return gpu.Array
function Array:fmod(divisor) end

---@param exponent gpu.Operand
---@return gpu.Array
function Array:ldexp(exponent) end

---@return gpu.Array whole
---@return gpu.Array fraction
function Array:modf() end

---@return gpu.Array mantissa
---@return gpu.Array exponent of `int32`
function Array:frexp() end
