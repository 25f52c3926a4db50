-- Any allocation may run a script's finalizer, which may do anything to the arrays of the call in progress.
local child = require("spec.support.child")

-- Each gets {1, 2, 3} and a pending {2, 4, 6}, and gives a number.
local CALLS = {
  operator = { 9, "(b + a)[3]" },
  table = { 9, "(b + {1, 2, 3})[3]" },
  map = { 9, "gpu.map(plus, b, a)[3]" },
  lazy = { 18, "gpu.map(plus, b, a, {lazy = true}):sum()" },
  capture = { 6, "gpu.generate(3, reads(b))[3]" },
  lazy_capture = { 12, "gpu.generate(3, reads(b), {lazy = true}):sum()" },
  assign = { 6, "a:assign(b + {{0, 0, 0}})[3]" },
  astype = { 6, "b:astype('int8')[3]" },
  std = { 0, "(b - a - a):std(1)[1]" },
  dot = { 28, "b:dot(a)" },
  argmax = { 3, "b:argmax()" },
  scan = { 12, "b:scan(plus, 0)[3]" },
  filter = { 4, "b:filter(is_large)[1]" },
  gather = { 6, "b:gather(a)[3]" },
  scatter = { 9, "a:scatter(a, b, 'add')[3]" },
  histogram = { 3, "b:histogram(1, 0, 9)[1]" },
  sort = { 6, "b:sort()[3]" },
  strided_sort = { 1, "a[{{3, 1, -1}}]:argsort({descending = true})[1]" },
  fft = { 12, "gpu.fft(b, a)[1]" },
  clone = { 6, "b:clone()[3]" },
  reshape = { 6, "b:reshape({1, 3})[{1, 3}]" },
  to = { 6, "b:to(gpu.devices()[#gpu.devices()])[3]" },
  array = { 6, "gpu.array(b, {dtype = 'int32'})[3]" },
  bytes = { 3, "#b:tobytes() / #a:tobytes() * 3" },
  buffer = { 6, "b:buffer():array(3, b.dtype)[3]" },
  set = { 7, "(function() a[1] = 5 return a[1] + b[1] end)()" },
  matmul = { 18, "b:reshape({3, 1}):matmul(a:reshape({1, 3}))[{3, 3}]" },
  convolve = { 20, "b:convolve(a)[2]" },
}

-- A finalizer meddles at the first allocation, then at the second, and so on.
local SWEEP = [[
  local gpu = require "gpu"
  local function plus(x, y) return x + y end
  local function reads(array) return function(i) return array[i] end end
  local function is_large(value) return value > 2 end
  local function run(a, b) return %s end
  local expected, countdown, meddle, a, b = %d, 0
  local function attempt(delay)
    a = gpu.array({1, 2, 3})
    b, countdown = a * 2, delay
    local ok, result = pcall(run, a, b)
    local has_meddled = countdown <= 0
    countdown = 0
    assert(ok and result == expected or not ok and result:find("freed"), result)
    return has_meddled
  end
  attempt(0)
  require("spec.support.eager_collector")(function()
    countdown = countdown - 1
    if countdown == 0 then pcall(meddle) end
  end)
  collectgarbage()
  for _, action in ipairs({
    function() a:free() end, function() b:free() end, function() b:eval() end, function() b:eval():free() end,
  }) do
    meddle = action
    local delay = 1
    while attempt(delay) do delay = delay + 1 end
    assert(delay > 1, "no finalizer ran")
  end
  print("swept")
]]

describe("a finalizer that frees or computes an operand #hosts", function()
  for name, call in pairs(CALLS) do
    it("leaves the answer or an error: " .. name, function()
      assert.equal("swept\n", child.output(child.run(SWEEP:format(call[2], call[1]))))
    end)
  end
end)
