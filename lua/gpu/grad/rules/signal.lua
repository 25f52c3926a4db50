-- The rules of a:convolve and of the Fourier transforms.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local lift = require("gpu.grad.rules.memory").lift
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")

local floor, ipairs, max, min, next, type = math.floor, ipairs, math.max, math.min, next, type
local define, range_along = record.define, dimensions.range_along

-- Convolution

local PAD_MODES = { zero = "constant", clamp = "edge", wrap = "wrap" }

---How far the weights reach beyond each edge.
---@param sizes integer[] of the weights
---@param rank integer of the picture
---@param is_flipped boolean
---@return integer[][] widths for a:pad
local function reach(sizes, rank, is_flipped)
  local widths = {}
  for dim = 1, rank do
    local size = sizes[dim] or 1
    local after = floor(size / 2)
    widths[dim] = is_flipped and { after, size - 1 - after } or { size - 1 - after, after }
  end
  return widths
end

---Adds what lies beyond the edges along one dimension to the elements that it stands for.
---@param padded gpu.Array
---@param dim integer
---@param before integer
---@param size integer of the picture
---@param border "clamp"|"wrap"
local function fold_in(padded, dim, before, size, border)
  local sources, targets, shape = {}, {}, padded.shape
  for _, ends in ipairs({ { -before, -1 }, { size, shape[dim] - before - 1 } }) do
    for offset = ends[1], ends[2] do
      sources[#sources + 1] = before + 1 + offset
      targets[#sources] = before + 1 + (border == "wrap" and offset % size or max(0, min(offset, size - 1)))
    end
  end
  for other = 1, #shape do
    shape[other] = other == dim and #sources or 1
  end
  local placement = { dtype = "int64", device = padded.device }
  local outside = padded:gather(core.array(sources, placement):reshape(shape), dim)
  padded:scatter(core.array(targets, placement):reshape(shape), outside, { dim = dim, reduce = "add" })
end

---@param g gpu.Array
---@param weights gpu.Array
---@param border string
---@return gpu.Array
local function by_picture(g, weights, border)
  local sizes, shape, backwards, is_centred = weights.shape, g.shape, {}, true
  for dim, size in ipairs(sizes) do
    backwards[dim], is_centred = { -1, 1, -1 }, is_centred and size % 2 == 1
  end
  if is_centred and border ~= "clamp" then
    return g:convolve(weights[backwards], { border = border })
  end
  local padded, inside = g:pad(reach(sizes, #shape, true)):convolve(weights[backwards]), {}
  for dim, widths in ipairs(reach(sizes, #sizes, false)) do
    inside[dim] = { widths[1] + 1, widths[1] + shape[dim] }
    if border ~= "zero" and sizes[dim] > 1 then
      fold_in(padded, dim, widths[1], shape[dim], border)
    end
  end
  return padded[inside]
end

---Each weight has met one window of the padded picture. One view has all the windows, so nothing is stored for them.
---@param g gpu.Array
---@param picture gpu.Array
---@param sizes integer[] of the weights
---@param border string
---@return gpu.Array
local function by_weights(g, picture, sizes, border)
  local shape, rank = g.shape, #sizes
  local padded = picture:pad(reach(sizes, #shape, false), { mode = PAD_MODES[border] })
  local strides, windows, lines = core.tape.locate(padded).strides, { offset = 0, shape = {}, strides = {} }, {}
  -- The channels are part of each row.
  shape[rank], shape[rank + 1] = shape[rank] * (shape[rank + 1] or 1), nil
  for dim = 1, rank do
    windows.offset, lines[dim] = windows.offset + (sizes[dim] - 1) * strides[dim], rank + dim
    windows.shape[dim], windows.shape[rank + dim] = sizes[dim], shape[dim]
    windows.strides[dim], windows.strides[rank + dim] = -strides[dim], dim < rank and strides[dim] or 1
  end
  local terms = common.lazily(g.dtype, common.scale, g:reshape(shape), core.tape.view(padded, windows))
  return terms:sum({ dim = lines })
end

define(core.array_methods, "convolve", function(call, picture, weights, options, ...)
  weights = core.is_array(picture) and lift(weights, picture) or weights
  local result = call(picture, weights, options, ...)
  local picture_place, weights_place = common.place(picture), common.place(weights)
  if result.count == 0 or not picture_place and not weights_place then
    return result
  end
  local border = options and options.border or "zero"
  local kept_picture, kept_weights = weights_place and tape.keep(picture), picture_place and tape.keep(weights)
  return tape.derive(result, function(g)
    tape.add(picture_place, picture_place and by_picture(g, kept_weights, border))
    tape.add(weights_place, weights_place and by_weights(g, kept_picture, weights_place.shape, border))
  end)
end)

-- Fourier transforms. The way back through each is the opposite transform, scaled.

---@param options any which the call has accepted
---@param shape integer[] of the signal
---@return integer[] dims of which a real transform halves the last
---@return number count of the elements in each transform
local function read_dims(options, shape)
  local given, dims, count = options and options.dims, {}, 1.0
  given = type(given) == "number" and { given } or given
  for place = 1, #(given or shape) do
    dims[place] = given and dimensions.check(given[place], #shape) or place
    count = count * shape[dims[place]]
  end
  return dims, count
end

---@param re gpu.Array
---@param im gpu.Array
---@param backward fun(re: gpu.Array, im: gpu.Array)
---@return gpu.Array re
---@return gpu.Array im
local function derive_spectrum(re, im, backward)
  tape.derive_all({ re, im }, function(gradients)
    local _, some = next(gradients)
    local zeros = not (gradients[1] and gradients[2])
      and core.zeros(some.shape, { dtype = some.dtype, device = some.device })
    backward(gradients[1] or zeros, gradients[2] or zeros)
  end)
  return re, im
end

for name, opposite in next, { fft = core.ifft, ifft = core.fft } do
  define(core, name, function(call, re, im, options, ...)
    local result_re, result_im = call(re, im, options, ...)
    if re.count == 0 then
      return result_re, result_im
    end
    local re_place, im_place, dims, count = tape.place(re), tape.place(im), read_dims(options, re.shape)
    local factor = name == "fft" and count or 1 / count
    return derive_spectrum(result_re, result_im, function(g_re, g_im)
      g_re, g_im = opposite(g_re, g_im, { dims = dims })
      tape.add(re_place, g_re * factor)
      tape.add(im_place, g_im * factor)
    end)
  end)
end

---How many bins of the whole spectrum each bin of a real signal stands for.
---@param like gpu.Array the spectrum
---@param dim integer that is halved
---@param length integer of the signal
---@return gpu.Array which broadcasts against it
local function multiplicities(like, dim, length)
  local shape = like.shape
  for other = 1, #shape do
    shape[other] = other == dim and shape[dim] or 1
  end
  local counts = core.full(shape[dim], 2, { dtype = like.dtype, device = like.device })
  counts[{ { 1, 1 } }]:fill(1)
  if length % 2 == 0 then
    counts[{ { -1, -1 } }]:fill(1)
  end
  return core.set_shape(counts, shape)
end

define(core, "rfft", function(call, signal, options, ...)
  local re, im = call(signal, options, ...)
  local place = common.place(signal)
  if not place then
    return re, im
  end
  local dims, count = read_dims(options, place.shape)
  local length = place.shape[dims[#dims]]
  return derive_spectrum(re, im, function(g_re, g_im)
    local counts = multiplicities(g_re, dims[#dims], length)
    tape.add(place, core.irfft(g_re / counts, g_im / counts, { dims = dims, length = length }) * count)
  end)
end)

define(core, "irfft", function(call, re, im, options, ...)
  local signal = call(re, im, options, ...)
  if re.count == 0 or signal.count == 0 then
    return signal
  end
  local places, dims, count = { tape.place(re), tape.place(im) }, read_dims(options, signal.shape)
  local dim = dims[#dims]
  local given, length = re.shape[dim], signal.shape[dim]
  return tape.derive(signal, function(g)
    local parts = { core.rfft(g, { dims = dims }) }
    local factors, bins = multiplicities(parts[1], dim, length) / count, parts[1].shape[dim]
    for index, place in next, places do
      local part = parts[index] * factors
      if given ~= bins then
        local shared = range_along(dim, 1, min(given, bins))
        local resized = core.zeros(place.shape, { dtype = g.dtype, device = g.device })
        resized[shared]:assign(part[shared])
        part = resized
      end
      tape.add(place, part)
    end
  end)
end)
