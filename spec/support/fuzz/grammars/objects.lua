-- Kernels that make tables and closures, and pass them through every kind of control flow.
--
-- Each variable keeps to one sort of value, so that few programs raise. The result weighs every field, and tells
-- which tables are one. A new feature needs a rule for its statements, and a place in FAMILIES.
--
--   a, b, c    numbers                        p, q, r   vectors of the kernel's own
--   k          a key from 1 to 3              u         a vector that may be captured
--   key        "x" or "y"                     m         a vector, false or nil
--   s, t       lists of numbers               box       a table of vectors
--   f, g       functions of a number          o, w      tables whose metamethods call `note`
--   stack      a list of vectors              h         a table with a vector `at`, which may be captured
local grammar = require("spec.support.fuzz.grammar")
local value = require("spec.support.fuzz.value")

local ON_54, ON_55, ON_JIT = value.ON_54, value.ON_55, value.ON_JIT

local FAMILIES =
  { "vectors", "optionals", "boxes", "lists", "closures", "events", "varargs", "fields", "holders", "stacks" }

local PROGRAM = [=[
local n, scale, two = ({37, 16, 5})[round], 0.5 * round, 2
local unpack, pack = table.unpack or unpack, table.pack or function(...) return {n = select("#", ...), ...} end
local V = {unit = 1}
V.__index = V
local function vec(x, y) return setmetatable({x = x, y = y}, V) end
function V.__add(a, b) return vec(a.x + b.x, a.y + b.y) end
function V.__unm(a) return vec(-a.y, a.x) end
function V.__mul(a, b) if type(a) == "number" then return vec(a * b.x, b.y) end return vec(a.x, a.y * b) end
function V.__eq(a, b) return a.x == b.x end
function V.__lt(a, b) return a.y < b.y end
function V.__call(a, d) return a.x - d, a.y end
function V:sum() return self.x + self.y * self.unit end
function V:move(d) self.x = self.x + d return self end
local W = setmetatable({unit = 2}, {__index = V})
for name, member in pairs(V) do W[name] = W[name] == member and name:find("^__") and member or rawget(W, name) end
W.__index = W
function W:sum() return V.sum(self) - 1 end
local ZERO, ONE, POINTS = vec(0, 0), setmetatable({x = 1.5, y = 1}, W), {vec(1, 2), vec(3, 5), vec(8, 13)}
local HOME = {at = ONE, size = 3}
local function pick(condition, a, b) if condition then return a end return b end
local function both(a, b) return b, a end
local function some(count, ...) if count == 0 then return elseif count == 1 then return (...) end return ... end
local function total(...)
  local sum = select("#", ...)
  for index = 1, select("#", ...) do sum = sum + index * (select(index, ...) or 0.25) end
  return sum
end
local function fold(f, a, ...) if select("#", ...) == 0 then return a end return f(a) + fold(f, ...) end
local function walk(v, depth) if depth == 0 then return v end return walk(-v, depth - 1) end
local function counter(sum) return function(d) sum = sum + d return sum end end
local function half(x) return x * 0.5 end
local function next_of(x) return x + 1 end
local function weigh(v) return v and 3 * v.x + 7 * v.y + (v.z or 0.5) + v.unit or v == nil and 11 or 13 end
local function bit(a, b) return rawequal(a, b) and 1 or 0 end
local function show_vectors(p, q, r, u, m, box)
  local same = bit(p, q) + 2 * bit(q, r) + 4 * bit(p, r) + 8 * bit(u, p) + 16 * bit(m, q) + 32 * bit(box.at, r)
  p.x, box.at.y = p.x + 100, box.at.y + 300
  return same * 4096 + weigh(p) + 3 * weigh(q) + 5 * weigh(r) + 7 * weigh(u) + 11 * weigh(m) + 13 * weigh(box.at)
    + 17 * weigh(box.spare) + 19 * weigh(box[1]) + 23 * weigh(box[2])
end
local function show_list(s) return (s[1] or 9) + 3 * (s[2] or 8) + 5 * (s[3] or 7) + 7 * (s[4] or 6) + (s[5] or 4) end
local function show_stack(s) return weigh(s[1]) + 3 * weigh(s[2]) + 5 * weigh(s[3]) + 0.5 end
local function show_event(o) return rawget(o, "v") + 3 * (rawget(o, "extra") or 0.5) + (getmetatable(o) and 64 or 0) end
return gpu.generate({n}, function(i)
  local log = 0.5
  local function note(x) log = log * 0.875 + x return x end
  local E = {}
  local function event(v) return setmetatable({v = v}, E) end
  local function plain(x) return type(x) == "table" and rawget(x, "v") or x end
  local function binary(code) return function(x, y) return event(note(plain(x) - 2 * plain(y) + code)) end end
  E.__add, E.__sub, E.__mul, E.__div = binary(1), binary(2), binary(3), binary(4)
  E.__mod, E.__pow, E.__idiv, E.__band = binary(5), binary(6), binary(7), binary(8)
  E.__bor, E.__bxor, E.__shl, E.__shr = binary(9), binary(10), binary(11), binary(12)
  E.__unm, E.__bnot, E.__concat = binary(13), binary(14), binary(15)
  function E.__eq(x, y) return note(x.v - y.v) > 0 and 1 or nil end
  function E.__lt(x, y) return note(plain(x) - 3 * plain(y)) < 0 end
  @(|function E.__le(x, y) return note(plain(x) - 5 * plain(y)) < 0 and x end)
  function E.__len(x) return note(x.v + 2) end
  function E.__call(x, ...) x.v = x.v + 1 return note(total(...)), x.v end
  function E.__index(x, name) return note(name == "extra" and x.v or 3) end
  function E.__newindex(x, name, v) if note(v or 0) > 2 then rawset(x, name, v) end end
  local a, b, c, k, key = i, @(0|0.0|1|2.5), @(i * 0.25|3|scale), i % 3 + 1, @("x"|i % 2 == 0 and "x" or "y")
  local p, q = vec(i, @(1|0.5)), vec(@(2|2.0), @(i % 4|7))
  local r, u, m = @(p|q|vec(0, 0)), @(ZERO|ZERO|ONE|p|POINTS[k]), @(nil|false|q|i % 2 == 0 and vec(4, i))
  local box = {@(p|vec(5, 6)), @(q|r|vec(i, i)), at = @(r|vec(9, i))}
  local s, t = @({}|{1, 2, 3}|{i, 0.5}), @({4, 5, 6}|{i, i + 1, i + 2, 0})
  local f, g, o, w = @(half|note|counter(i)), next_of, event(i), event(2)
  local h, stack = @(HOME|box|{at = p}), @({}|{q}|{vec(i, 3), r})
  $statement
  $statement
  $statement
  @(|$statement)
  return $shown
end)]=]

local RULES = {
  deepest = 7,
  program = { PROGRAM },
  shown = {
    "a + 3 * b + 5 * c + f(1) + 3 * g(2) + (key == 'x' and 0.5 or 0.25), "
      .. "show_vectors(p, $seen, u, m, box) + 29 * weigh(h.at) + (h.size or 0.5) + show_stack(stack), "
      .. "show_list(s) + 11 * show_list(t) + bit(s, t) * 0.5 + 0.25, show_event(o) + 5 * show_event(w) "
      .. "+ bit(o, w) + log",
  },

  -- A table that no variable is left to hold may be merged with others.
  seen = { { 3, "q, r" }, "q, ZERO", "ONE, ZERO" },

  -- Control flow
  statement = {
    { 4, "$action" },
    { 3, "if $condition then\n  $block\nend" },
    { 2, "if $condition then\n  $block\nelse\n  $block\nend" },
    { 0.5, "if $condition then\n  $action\nelseif $condition then\n  $action\nelse\n  $action\nend" },
    { 3, "for _ = 1, $trips do\n  $body\nend" },
    { 1.5, "for k = @(1, 3|1, 2|1, k|3, 1, -1|1, two) do\n  $body\nend" },
    "do\n  local count1 = 0\n  while count1 < $trips do\n    count1 = count1 + 1\n    $body\n  end\nend",
    {
      0.5,
      "do\n  local count1 = 0\n  repeat\n    count1 = count1 + 1\n    local r = $vector\n    $action\n"
        .. "  until count1 > 2 or r.x > a\nend",
    },
    { 0.7, "do\n  do\n    $action\n    if $condition then goto done end\n    $block\n  end\n  ::done::\nend" },
    {
      0.7,
      "do\n  for _ = 1, $trips do\n    for _ = 1, $trips do\n      $action\n"
        .. "      if $condition then goto out end\n    end\n    $action\n  end\n  $action\n  ::out::\nend",
    },
    { 0.3, "if $condition then\n  $action\n  return $shown\nend" },
    {
      0.7,
      "do\n  local function inner(p, ...)\n    $action\n    if $condition then return $vector, ... end\n"
        .. "    $action\n    return $vector\n  end\n  $own = inner($vector, $number)\nend",
    },
    { 0.7, "do\n  local @(p|q|r) = $vector\n  $block\nend" },
  },
  statement_leaf = { "$action" },
  block = { { 2, "$statement" }, { 2, "$action\n$statement" }, "$statement\n$action" },
  body = {
    { 4, "$block" },
    "$action\nif $condition then break end\n$statement",
    "if $condition then\n  $action\n  break\nend\n$statement",
    "do\n  $action\n  if $condition then goto continue end\n  $statement\nend\n::continue::",
  },
  trips = { { 4, "i % @(2|3|4)" }, "k", "2" },
  condition = {
    { 6, "i % @(2|3|5) @(==|~=) @(0|1)" },
    { 3, "$scalar @(<|>=) $scalar" },
    "@(m|not m|m == nil|box.spare|s[k]|p.z)",
    "@(rawequal($own, $any)|$own @(==|~=|<|>) $any)",
    "@(scale > 0.75|k == 2|key == 'x'|f == g|s == t|getmetatable($any) == V)",
  },

  -- Numbers
  variable = { "a", "b", "c" },
  literal = { "@(0|1|2|3|(-1)|200)", "@(0.5|1.0|2.0|(-1.5))" },
  scalar = { { 2, "$variable" }, { 2, "$literal" }, "@(i|k|scale)", { 3, "$any.@(x|y)" } },
  number = { { 5, "$scalar" }, { 2, "$scalar @(+|-) $scalar" }, "$any[key]", "$any:sum()", "@(f|g|note)($scalar)" },
  index = { { 2, "@(1|2|3)" }, { 2, "k" }, "i % @(2|3) + 1", { 0.3, "@(2.0|two|4 - k)" } },

  -- Vectors
  own = { "p", "q", "r" },
  any = { { 5, "$own" }, { 2, "u" }, "box.at" },
  fresh = {
    { 3, "vec($scalar, $scalar)" },
    { 3, "$any + $any" },
    "@(-$any|$literal * $any|$any * $literal)",
    { 0.5, "setmetatable({x = $scalar, y = $scalar, z = $scalar}, @(V|W))" },
    { 0.3, "walk(-$any, @(1|3|two))" },
  },
  vector = {
    { 3, "$own" },
    { 4, "$fresh" },
    { 2, "$condition and @($own|$fresh) or @($own|$fresh)" },
    "pick($condition, $own, $fresh)",
    "@(m or $own|box.at|box.spare or $fresh|box[i % 2 + 1]|$own:move($scalar))",
  },
  constant = { "ZERO", "ONE", "POINTS[$index]" },
  change = { { 3, "$own.@(x|y) = $number" }, "$own[key] = $number", "$own:move($number)", "$variable = $number" },
  vectors = {
    { 4, "$own = $vector" },
    { 4, "$change" },
    { 2, "@(p, q = q, p|p, q, r = q, r, p|q, r = both(q, r)|p, p.x = q, $scalar|r.y, r = $scalar, $vector)" },
    { 3, "u = @($vector|u + $any|u + $any|$constant|$condition and $constant or $vector)" },
    "$variable = $variable + u.@(x|y)",
    { 0.7, "setmetatable($own, @(V|W|$condition and V or W|getmetatable(u)))" },
    { 0.5, "key = @('x'|'y'|key == 'x' and 'y' or 'x')" },
  },
  optionals = {
    { 4, "m = @($vector|$vector|$condition and $vector|nil|false|m and m + $any|box.spare)" },
    { 2, "if m then\n  @(m.x = $number|$own = m|u = m|m, p = p, m|$variable = m:sum())\nend" },
    "if not m or m.x < $scalar then\n  m = $vector\nend",
    "$variable = @(m and m.y or $scalar|type(m) == 'table' and m.x or 0)",
    { 0.1, "$variable = m.x" },
    { 2, "$change" },
  },
  boxes = {
    { 3, "box@(.at|[1]|[2]|[i % 2 + 1]) = $vector" },
    { 2, "box.spare = @($vector|m|nil)" },
    { 2, "box@(.at|[1]|[i % 2 + 1]).@(x|y) = $number" },
    { 2, "box = {$vector, @(box[1]|box[2]|$vector), at = @(box.at|$vector), spare = @(nil|box.at|m)}" },
    "@(box[1], box[2] = box[2], box[1]|box.at, p = p, box.at|$own = box[i % 2 + 1])",
    "for k, v in ipairs(box) do\n  @(v.x = v.x + k|$own = v|box[k] = v + $any|u = u + v)\n  $action\nend",
    "do\n  local old = box\n  $action\n  @(old.at = $vector|box = $condition and old or box|old[1].y = $number)\nend",
    { 0.5, "$own.link = $own" },
    { 0.5, "$own = $own.link or $own" },
    "$change",
  },
  holders = {
    { 4, "h = @(HOME|box|{at = @(u|$vector|h.at|h.at + $any), size = @(nil|2|$scalar)}|$condition and HOME or h)" },
    { 2, "@(u = h.at|u = u + h.at|$variable = h.at.x + (h.size or 0)|u, h = h.at, {at = u})" },
    "@(box.at = $vector|box.size = $scalar|box = {p, q, at = $vector})",
    "do\n  local own = {at = $vector, size = 1}\n  if $condition then h = own end\n  $action\n"
      .. "  own.@(size = $scalar|at = $vector|at.x = $scalar)\nend",
    "do\n  local own = $fresh\n  for _ = 1, $trips do u = $condition and own or u + own end\n  own.y = $number\nend",
    { 2, "$change" },
  },
  stacks = {
    {
      3,
      "if #stack < 3 then\n  @(stack[#stack + 1] = $vector|table.insert(stack, $vector)|"
        .. "table.insert(stack, 1, $vector))\nend",
    },
    { 2, "@($own = table.remove(stack) or $own|m = table.remove(stack)|m = stack[$index]|stack[#stack] = nil)" },
    "if #stack >= k then\n  @($own = table.remove(stack, k)|stack[k].x = $number|stack[k] = $vector|"
      .. "stack[1], stack[k] = stack[k], stack[1])\nend",
    "stack = @({}|{$vector, $vector}|{unpack(stack)}|{some(i % 3, p, $fresh)}|{stack[#stack]})",
    "for _, v in @(ipairs|pairs)(stack) do\n  v.y = v.y + 1\nend",
    "for k = #stack, 1, -1 do\n  if stack[k].x > $scalar then table.remove(stack, k) end\nend",
    "while stack[1] and stack[#stack].y < $scalar do\n  u = u + table.remove(stack)\nend",
    "$change",
  },
  fields = {
    { 3, "$own.z = @($number|nil|$condition and $scalar or nil)" },
    "$variable = $any.z or $scalar",
    "$variable = $any[@($condition and 'z' or key|'unit'|k|$condition)] or 0.5",
    "raw@(set($own, key, $number)|set($own, 'unit', $literal))",
    { 2, "for name, v in pairs({x = $scalar, y = $condition and $scalar or nil}) do\n  p[name] = p[name] + v\nend" },
    "for name, v in pairs($own) do\n  if type(v) == 'number' and v > 2 then k = name == 'z' and k or k "
      .. "% 3 + 1 end\nend",
    "do\n  local copy = {}\n  for name, v in pairs($own) do copy[name] = v end\n  $own = setmetatable(copy, V)\nend",
    "do\n  local set = {x = 1, [k] = 2, [not ($condition)] = 3}\n  for name in pairs(set) do\n"
      .. "    if name ~= key and $condition then set[name] = nil end\n  end\n"
      .. "  $variable = next(set) == nil and 9 or set[2] or set[true] or 0\nend",
    "do\n  local bins = {}\n  bins[math.floor($scalar * 0.3 % 1 * 4)] = 1\n"
      .. "  $variable = bins[0] or bins[3] and 5 or 7\nend",
    "$own = $vector",
  },

  -- Lists
  list = { "s", "t" },
  lists = {
    { 2, "$list = @({$number, $number, $number}|{}|{$scalar}|s|t|$condition and s or t|{some(i % 3, a, b, c)})" },
    "s, t = t, s",
    {
      2,
      "if #$LIST < 4 then\n  @($LIST[#$LIST + 1] = $number|table.insert($LIST, $number)|"
        .. "table.insert($LIST, 1, $number))\nend",
    },
    { 0.2, "table.insert($list, $number)" },
    {
      2,
      "if $LIST[k] then\n  @($LIST[k] = $number|$LIST[1], $LIST[k] = $LIST[k], $LIST[1]|"
        .. "$variable = table.remove($LIST, k))\nend",
    },
    { 0.3, "$list[$index] = $number" },
    "@($variable = table.remove($list) or 0.5|$LIST[#$LIST] = nil)",
    {
      2,
      "$variable = @($list[$index] or $scalar|#$list|$LIST[#$LIST] or 0|total(unpack($list))|"
        .. "total(unpack($list, 1, k)))",
    },
    "for k, v in ipairs($LIST) do\n  @($LIST[k] = v + $scalar|b = b * 0.5 + v|"
      .. "if v > $scalar then break end)\n  $change\nend",
    "for k = @(1, #$LIST|#$LIST, 1, -1) do\n  @($LIST[k] = $LIST[k] + k|note($LIST[k]))\nend",
    "do\n  local new = {}\n  for k = 1, @(3|k|two|#$list) do\n    new[@(k|#new + 1)] = $number\n  end\n"
      .. "  $list = new\nend",
    { 0.5, "$list = {}\nfor x = 0, $condition and 1.5 or 0.5, 0.5 do\n  if #t < 5 then t[#t + 1] = x end\nend" },
    { 0.5, "for key in pairs($list) do\n  k = (k + key) % 3 + 1\nend" },
  },

  -- Functions
  callable = { "f", "g" },
  closure = {
    { 2, "function(x) $VARIABLE = $VARIABLE + x return $scalar end" },
    { 2, "function(x) $own.x = x + 1 return $scalar end" },
    "function(x) $own = vec(x, $scalar) return x end",
    "function(x) p, q = q, p return x + k end",
    { 2, "counter($scalar)" },
    "@(half|next_of|note|math.abs|f|g)",
  },
  closures = {
    { 3, "$callable = @($closure|$closure|$condition and $closure or $closure|({half, note, $closure})[k])" },
    "f, g = g, f",
    "do\n  local function down(depth, v)\n    if depth == 0 then return v end\n    $action\n"
      .. "    return $condition and v or down(depth - 1, v + p)\n  end\n  $own = down(@(1|2|two), $vector)\nend",
    { 3, "$variable = @($callable($number)|$variable + $callable($scalar)|f(g($scalar)))" },
    { 2, "do\n  local @(a|b), @(p|q) = $number, $vector\n  $callable = $closure\n  $action\nend" },
    "do\n  local own = $vector\n  f, g = function(x) own = own + p return x end, function(x) return own.x + x end\nend",
    "$change",
  },
  arguments = {
    { 2, "$scalar, $scalar" },
    { 3, "some(i % @(3|4), $scalar, $scalar, $scalar)" },
    "$scalar, some(k - 1, $scalar, nil)",
    "@($any($scalar)|(both($scalar, $scalar))|unpack(t, 1, 2)|select(@(k|2|-1), a, b, c))",
  },
  varargs = {
    { 3, "$variable = @(total($arguments)|select('#', $arguments)|total(both($arguments)))" },
    "$variable = fold($callable, $scalar, $scalar, $scalar)",
    { 2, "do\n  local x, y, z = $arguments\n  a, b = x or b, z or y or a\nend" },
    "do\n  local all = pack($arguments)\n  $action\n  $variable = all.n + total(unpack(all, 1, all.n))\nend",
    { 2, "do\n  local x, y = some(i % 3, $vector, $vector)\n  $own, m = x or $own, y\nend" },
    "$own = select(@(k|-k), $vector, $own, $fresh)",
    "$change",
    {
      5 * ON_55,
      "do\n  local function named(...all)\n    $on_named\n    $action\n    if $condition then $on_named end\n"
        .. "    return @(all.n, all[k]|...|all[1], ...)\n  end\n  $variable = total(named($arguments))\nend",
    },
    { ON_55, "do\n  local all = table.create(k)\n  all[k] = $number\n  $variable = total(unpack(all, 1, 3))\nend" },
  },
  on_named = {
    { 3, "$variable = all[@(k|1|all.n)] or all.n" },
    { 2, "for index = 1, all.n do a = a + index * (all[index] or 0.5) end" },
    { 2, "all[@(k|1|2)] = @($number|nil)" },
    "all.n = @(k|0|all.n // 2|3)",
    "$variable = total(...)",
    "$variable = (function() return all[k] or all.n end)()",
  },

  -- Metamethods
  eventful = { "o", "w" },
  operator = { { 3, "@(+|-|*|/|%|^|..)" }, { 2 * ON_54, "@(//|&|\\||~|<<|>>)" } },
  comparison = {
    "$eventful @(==|~=|<|<=|>|>=) $eventful",
    { ON_54, "@($eventful @(<|<=|>|>=|==) $literal|$literal @(<|<=|>|>=|~=) $eventful)" },
    { 0.02 * ON_JIT, "$eventful < $literal" },
  },
  events = {
    { 5, "$eventful = @($eventful $operator @($eventful|$literal|$scalar)|@($literal|$scalar) $operator $eventful)" },
    { 1.5, "$eventful = @(-$eventful|event($number)|$condition and o or w|2 * o - w * 0.5)" },
    { 0.3 * ON_54, "$eventful = ~$eventful" },
    "o, w = w, o",
    { 3, "if $comparison then\n  $action\nend" },
    { 2, "$variable = @($eventful.extra|$eventful[k]|#$eventful|$eventful($arguments)|log + $eventful.other)" },
    { 2, "$eventful.@(extra = $number|extra = nil|v = $number)" },
    "do\n  local bare = {v = $number}\n  if $condition then setmetatable(bare, E) end\n"
      .. "  bare.extra = $scalar\n  $variable = bare.extra or bare.other or 0\nend",
    "do\n  local child = setmetatable({}, {__index = $any, __newindex = @(nil|$own)})\n  $action\n"
      .. "  child.x = $number\n  $variable = child.x + child:sum()\nend",
    { 0.5, "E.@(__add|__mul|__unm) = binary($scalar)" },
  },
}

-- A program draws on two or three families, so that its statements meet each other's tables.
return function(random)
  local action = { "$vectors", { 3, "$" .. random:pick(FAMILIES) }, { 2, "$" .. random:pick(FAMILIES) } }
  return grammar.merge(RULES, { action = action })
end
