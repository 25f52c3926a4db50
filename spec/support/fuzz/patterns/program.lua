-- Writes a program around a kernel of grammars/patterns.lua: its sizes, and the arrays and views that it uses.
local data = require("spec.support.fuzz.data")
local grammar = require("spec.support.fuzz.grammar")
local patterns = require("spec.support.fuzz.grammars.patterns")

local POOLS = {
  uint8 = "{0, 1, 2, 3, 17, 100, 127, 128, 129, 200, 254, 255, 255}",
  int8 = "{-128, -128, -127, -50, -1, 0, 1, 2, 3, 64, 126, 127, 127}",
  uint16 = "{0, 1, 2, 255, 256, 1000, 32767, 32768, 40000, 65534, 65535}",
  int16 = "{-32768, -32767, -256, -129, -1, 0, 1, 3, 128, 255, 32766, 32767}",
  int32 = "{-2147483648, -16777217, -65536, -7, -1, 0, 1, 2, 255, 65536, 16777217, 2147483647}",
  -- These are so small that no sum or product in a kernel is rounded.
  float32 = "{-20, -7.5, -3, -1, 0, 0.5, 1, 2, 3, 4.5, 8, 13, 20}",
  float64 = "{-19, -6.5, -2, -1, 0, 0.5, 1, 2, 3, 5.5, 9, 12, 17}",
}

-- For each dtype of an output, the ways to bring a whole `v` into its range.
local FITS = {
  uint8 = { "v % 256", "math.max(0, math.min(!(255|256), v))", "math.min(math.abs(v), 255)" },
  int8 = { "v % 256 - 128", "math.min(math.max(v, !(-128|-129)), 127)" },
  uint16 = { "v % 65536", "math.max(0, math.min(65535, v))" },
  int16 = { "(v + 32768) % 65536 - 32768", "math.min(math.max(v, -32768), 32767)" },
  int32 = { "v", "v % 1000003" },
  float32 = { "v" },
  float64 = { "v" },
}

-- Float32 never meets an integer that it would round.
local FAMILIES = {
  { 3, { inputs = { "uint8", "uint8", "int8" }, outputs = { "uint8", "uint8", "int8", "int16", "uint16", "int32" } } },
  { 2, { inputs = { "uint8", "int8", "uint16", "int16" }, outputs = { "uint8", "int16", "uint16", "int32" } } },
  { 1, { inputs = { "int32", "int32", "int16" }, outputs = { "int32", "float64", "uint8" } } },
  { 3, { inputs = { "float32" }, outputs = { "float32" }, has_floats = true } },
  { 1, { inputs = { "float64", "float64", "float32" }, outputs = { "float64", "float32" }, has_floats = true } },
}

local BINS = "local bins = ({@(1|4|16|256|1000|5000), @(7|256|2000), 3})[round]"

local RANKS = {
  {
    at = "",
    sizes = {},
    indices = "j",
    far_load = { "a[w + 1 - j]" },
    far_neighbour = { "(b[j - d] or 1)" },
    far_store = { "out[j] = $FIT" },
  },
  {
    at = "[i]",
    sizes = { "h" },
    indices = "i, j",
    far_load = { { 4, "crossed[j][i]" }, "a[i % h + 1][$column]", "b[h + 1 - i][j]", "a[i][1]", "b[1][j]" },
    far_neighbour = { "a[(i + d - 1) % h + 1][(j - d - 1) % w + 1]", "(a[i + d] and a[i + d][j + d] or 0)" },
    far_store = { "out_crossed[j][i] = $FIT" },
  },
  {
    at = "[p][i]",
    sizes = { "depth", "h" },
    indices = "p, i, j",
    far_load = { { 2, "crossed[p][j][i]" }, "a[p % depth + 1][i][j]", "b[p][math.max(i - 1, 1)][$column]" },
    far_neighbour = { "a[(p + d) % depth + 1][(i - d) % h + 1][j]" },
    far_store = { "out_crossed[p][j][i] = $FIT" },
  },
}

-- The sizes of each round. The first is the largest, since the compiler chooses a form by it.
local function sizes_line(random, rank, by_rows, is_crossed)
  local h, w = random:integer(1, by_rows and 70 or 12), random:integer(1, 200)
  if rank == 1 then
    w = random:pick({ w, random:integer(1030, 3000) })
  elseif rank == 2 and is_crossed and not by_rows and random:chance(0.35) then
    h, w = random:integer(65, 70), random:integer(513, 540)
  elseif random:chance(by_rows and 0.1 or 0.3) then
    w = random:integer(1, 15)
    h = math.ceil(1100 / w)
  elseif random:chance(0.25) then
    h, w = random:integer(3, by_rows and 20 or 6), random:integer(256, 300)
  end
  return ("local depth, h, w = %d, ({%d, %d, %d})[round], ({%d, %d, %d})[round]"):format(
    random:integer(1, 3),
    h,
    random:integer(1, 20),
    random:integer(1, 4),
    w,
    random:pick({ 16, 32, 64, 128, random:integer(17, 140), random:integer(17, 140) }),
    random:integer(1, 20)
  )
end

-- Declares `name` as a view with `sizes`, of an array that is named `name`_base.
local function declaration(random, name, sizes, pool, dtype)
  local extents, keys, view = {}, {}, ""
  for level, size in ipairs(sizes) do
    extents[level], keys[level] = size, "{}"
  end
  local level = random:pick({ #sizes, random:integer(1, #sizes) })
  local size, form = sizes[level], random:integer(1, 14)
  if form == 1 then
    extents[level], keys[level] = size .. " + 3", ("{2, %s + 1}"):format(size)
  elseif form == 2 then
    extents[level], keys[level] = "2 * " .. size, ("{1, 2 * %s, 2}"):format(size)
  elseif form == 3 then
    keys[level] = ("{%s, 1, -1}"):format(size)
  elseif form == 4 and #sizes > 1 then
    extents[1], extents[2], view = extents[2], extents[1], ":transpose(1, 2)"
  end
  view = form <= 3 and ("[{%s}]"):format(table.concat(keys, ", ")) or view
  local base = ('gpu.array(filled(%s, 1, %s), "%s")'):format(pool, table.concat(extents, ", 1, "), dtype)
  return ("local %s_base = %s\nlocal %s = %s_base%s"):format(name, base, name, name, view)
end

local function mentions(text, name)
  return text:find("%f[%w_]" .. name .. "%f[^%w_]") ~= nil
end

local function joined(first, second)
  local list = {}
  for _, part in ipairs({ first, second }) do
    for _, item in ipairs(part) do
      list[#list + 1] = item
    end
  end
  return list
end

-- Each array that a kernel may use: its name, its sizes, and its pool and dtype if it is no ordinary input.
local function arrays_of(random, leading, stride, family, output)
  local grid, crossed = joined(leading, { "w" }), joined(leading, { "h" })
  crossed[math.max(#crossed - 1, 1)] = "w"
  local flat, pixels = joined(leading, { stride .. " * w" }), joined(grid, { stride })
  local old, wide = "{1, 5, 9, 77, 100}", family.has_floats and output or "int64"
  return {
    { "a", grid },
    { "b", grid },
    { "flat", flat },
    { "pixels", pixels },
    { "crossed", crossed },
    { "lut", { "256" } },
    { "entries", { "starts_list[h + 1]" } },
    { "keys", grid, POOLS.uint8, random:pick({ "uint8", "uint8", "int32", "uint16" }) },
    { "out", grid, old, output, is_result = true },
    { "out_flat", flat, old, output, is_result = true },
    { "out_pixels", pixels, old, output, is_result = true },
    { "out_crossed", crossed, old, output, is_result = true },
    { "extremes", { "bins" }, old, output, is_result = true },
    { "sums", { "bins" }, old, random:pick({ wide, family.has_floats and output or "int32" }), is_result = true },
    { "totals", { "h" }, old, wide, is_result = true },
  }
end

-- The other values that a kernel may capture, each after the name that calls for it.
local function captures_of(random)
  return {
    { "shift", "local shift = ({@(1|2|3), @(1|4|20), @(2|7)})[round]" },
    { "period", "local period = @(w|math.min(w, 8)|math.min(w, 5)|math.ceil(w / 2)|math.max(w - 1, 1))" },
    { "sums", BINS },
    { "extremes", BINS },
    { "offsets", "local offsets = @({-1, 0, 1}|{-2, 3}|{0, 1, round, -5}|{1}|{-17, -1, 1, 2, 16})" },
    { "weights", "local weights = {1, -2, 3, round, 2}" },
    {
      "starts",
      "local starts_list = {1}\nfor k, count in ipairs(filled({0, 1, 3, 9, @(2|16|33), @(4|70)}, 1, h)) do\n"
        .. "  starts_list[k + 1] = starts_list[k] + count\nend\n"
        .. ('local starts = gpu.array(starts_list, "%s")'):format(random:pick({ "int32", "int64" })),
    },
  }
end

-- With `plant`, the program has a mistake that may take an index or a stored value out of range.
return function(random, plant)
  local by_rows = random:chance(0.4)
  local rank = by_rows and 2 or random:pick({ 1, 2, 2, 2, 3 })
  local form, family = RANKS[rank], random:weighted(FAMILIES)
  local output, stride = random:pick(family.outputs), tostring(random:pick({ 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8 }))
  local head = ("({%s}, function(%s)\n"):format(table.concat(joined(form.sizes, { "w" }), ", "), form.indices)
  local launches = by_rows and { "gpu.each({h}, function(i)\n  $row\nend)" }
    or {
      { 3, "gpu.each" .. head .. "  $element\nend)" },
      ('local made = gpu.generate%s  $computation\n  return $FIT\nend, {dtype = "%s"})'):format(head, output),
    }
  local rules = grammar.merge(patterns, form, {
    program = launches,
    at = { form.at },
    stride = { stride },
    fit = FITS[output],
    wide = { family.has_floats and output or "int64" },
    large_constant = { family.has_floats and "@(0.5|10)" or "@(-128|32767|32768|65535)" },
  })
  local kernel = grammar.write(random, rules, plant)

  local lines, results = { data.PRELUDE, sizes_line(random, rank, by_rows, kernel:find("crossed")) }, {}
  for _, capture in ipairs(captures_of(random)) do
    lines[#lines + 1] = mentions(kernel, capture[1]) and grammar.write(random, { program = { capture[2] } }) or nil
  end
  for _, array in ipairs(arrays_of(random, form.sizes, stride, family, output)) do
    if mentions(kernel, array[1]) then
      local dtype = array[4] or random:pick(family.inputs)
      lines[#lines + 1] = declaration(random, array[1], array[2], array[3] or POOLS[dtype], dtype)
      results[#results + 1] = array.is_result and array[1] .. "_base" or nil
    end
  end
  results[#results + 1] = mentions(kernel, "made") and "made" or nil
  if mentions(kernel, "twin") then
    lines[#lines + 1] = declaration(random, "other", { "h", "w" }, "{2, 3, 50}", output)
    lines[#lines + 1] = ("local twin = round %s 2 and out or other"):format(random:pick({ "==", "~=" }))
  end
  return ("%s\n%s\nreturn %s\n"):format(table.concat(lines, "\n"), kernel, table.concat(results, ", "))
end
