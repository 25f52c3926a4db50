---@meta _
-- Types of the Fourier transforms, for the Lua language server. Nothing loads this file.

---@class gpu.Core
local core = {}

---@class gpu.FftOptions
---@field dims? integer|integer[] The dimensions to transform. Default: all.

---The discrete Fourier transform, of any length, as NumPy's `fftn`.
---@param re gpu.Array
---@param im? gpu.Array Default: zeros.
---@param options? gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
function core.fft(re, im, options) end

---The inverse of `fft`, which divides by the length.
---@param re gpu.Array
---@param im? gpu.Array Default: zeros.
---@param options? gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
function core.ifft(re, im, options) end

---The transform of a real signal, as NumPy's `rfftn`: `n // 2 + 1` bins along the last of `dims`.
---@param x gpu.Array
---@param options? gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
function core.rfft(x, options) end

---@class gpu.IrfftOptions: gpu.FftOptions
---@field length? integer Of the result along the last of `dims`. Default: `2 * (bins - 1)`.

---The inverse of `rfft`.
---@param re gpu.Array
---@param im? gpu.Array Default: zeros.
---@param options? gpu.IrfftOptions
---@return gpu.Array
function core.irfft(re, im, options) end
