-- The control flow of objects.lua, around structs and arrays of LuaJIT's FFI. The variables are those of that file,
-- but that `box` is a struct, `h` is a box that may be captured, and `u` may be of either type of vector.
local grammar = require("spec.support.fuzz.grammar")
local objects = require("spec.support.fuzz.grammars.objects")

local PROGRAM = [=[
local ffi, types = require("ffi"), require("spec.support.fuzz.grammars.ctypes")
local vec, Narrow, Box, kept = types.Vec, types.Narrow, types.Box, {}
types.kept = kept -- A reference does not keep its struct alive. Only the device has gpu.sync.
if not gpu.sync then Box = function(...) kept[#kept + 1] = types.Box(...) return kept[#kept] end end
local n, scale, two = ({37, 16, 5})[round], 0.5 * round, 2
local BOXES = ffi.new("fuzz_box[?]", 2 + round, {{1, 2}, {{3, round}}, {7, 8, 9}}, {{0.5, 4}, {{5, 6}, {7}}, {1}, true})
kept[1] = BOXES
local ZERO, ONE, POINTS, HOME = vec(), Narrow(1.1, round), {vec(1, 2), BOXES[1].at, vec(8, 13)}, BOXES[0]
local function pick(condition, a, b) if condition then return a end return b end
local function both(a, b) return b, a end
local function half(x) return x * 0.5 end
local f, g, note = half, math.abs, half
local function weigh(v) return v and 3 * v.x + 7 * v.y or v == nil and 11 or 13 end
local function bit(a, b) return a == b and 1 or 0 end
local function show_box(box)
  return weigh(box.at) + 3 * weigh(box.ends[0]) + 5 * weigh(box.ends[1]) + box.bytes[0] + 2 * box.bytes[1]
    + 3 * box.bytes[2] + (box.is_on and 0.5 or 0.25)
end
local function show_vectors(p, q, r, u, m, box, h)
  local same = bit(p, q) + 2 * bit(q, r) + 4 * bit(p, box) + 8 * bit(u, p) + 16 * bit(m, q) + 32 * bit(h.at, u)
  p.x, box.at.y = p.x + 100, box.at.y + 300
  return same * 4096 + weigh(p) + 3 * weigh(q) + 5 * weigh(r) + 7 * weigh(u) + 11 * weigh(m) + 0.5
end
return gpu.generate({n}, function(i)
  local a, b, c, k, key = i, @(0|1|2.5), @(i * 0.25|3|scale), i % 3 + 1, @("x"|i % 2 == 0 and "x" or "y")
  local p, q = vec(i, @(1|0.5)), vec(2, @(i % 4|7))
  local box = @(Box()|Box(p, {q}, {i})|Box(HOME)|Box({at = {y = i}, is_on = k == 2}))
  local r, u, m = @(p|box.at|vec()), @(ZERO|ZERO|ONE|p|POINTS[k]), @(nil|false|q|i % 2 == 0 and vec(4, i))
  local h = @(HOME|box|BOXES[k - 1])
  $statement
  $statement
  $statement
  return $shown
end)]=]

local RULES = {
  program = { PROGRAM },
  shown = { "a + 3 * b + 5 * c + 0.5, show_vectors(p, $seen, u, m, box, h), show_box(box) + 7 * show_box(h)" },
  condition = {
    { 6, "i % @(2|3|5) @(==|~=) @(0|1)" },
    { 3, "$scalar @(<|>=) $scalar" },
    "@(m|not m|m == nil|h.is_on|h == box|ffi.istype(vec, u)|ffi.istype('fuzz_vec', m))",
    "$any @(==|~=|<|>) $any",
  },
  place = { "@(0|1)", { 2, "i % 2" }, "k * 0.5" },
  any = { { 5, "$own" }, { 2, "u" }, "@(box|h).@(at|ends[$place])" },
  fresh = {
    { 3, "vec($scalar, $scalar)" },
    { 3, "$any + $any" },
    "@(-$any|$literal * $any|$any * $literal)",
    "vec(@($own|h.at|$scalar|{y = $scalar}|{$condition and $scalar or nil, x = 3}|$condition and $own or {$scalar}))",
  },
  vector = {
    { 3, "$own" },
    { 4, "$fresh" },
    { 2, "$condition and @($own|$fresh) or @($own|$fresh)" },
    "pick($condition, $own, $fresh)",
    { 2, "@(m or $own|box.at|box.ends[$place]|$own:move($scalar))" },
  },
  constant = { { 2, "ZERO" }, "ONE", "POINTS[$index]", "BOXES[$place].@(at|ends[$place])" },
  vectors = {
    { 4, "$own = $vector" },
    { 4, "$change" },
    { 2, "@(p, q = q, p|p, q, r = q, r, p|q, r = both(q, r)|p, p.x = q, $scalar)" },
    {
      4,
      "u = @($vector|u + $any|u + $any|$constant|$condition and $constant or $vector|Narrow($scalar, $scalar % 9e4))",
    },
    "$variable = $variable + u.@(x|y)",
    { 2, "m = @($vector|$condition and $vector|nil|m and m + $any)" },
    "if m then\n  @(m.x = $number|$own = m|u = m|m, p = p, m)\nend",
  },
  boxes = {
    { 4, "box.@(at|ends[$place]) = @($vector|h.at|ZERO|{$scalar}|{y = $scalar})" },
    { 2, "box.@(at|ends[$place]).@(x|y) = $number" },
    { 2, "box = @(Box(box)|Box(h)|Box($vector, h.ends)|Box({ends = {$vector, $vector}, bytes = box.bytes}))" },
    "box.@(ends = h.ends|ends = {$vector}|ends = {box.ends[1], box.ends[0]}|bytes = {k, $condition and 300 or nil})",
    { 2, "box.@(bytes[k - 1] = $scalar % 1000 - 300|is_on = $scalar|is_on = not h.is_on)" },
    "for k = 0, 2 do\n  box.bytes[k] = box.bytes[k] + h.bytes[2 - k] + 100\nend",
    { 3, "h = @(HOME|box|BOXES[k - 1]|Box(h)|$condition and HOME or h)" },
    "do\n  local old = box\n  $action\n  @(old.at = $vector|box = $condition and old or box)\nend",
  },
  action = { "$vectors", "$boxes" },
}

return function(random)
  return grammar.merge(objects(random), RULES)
end
