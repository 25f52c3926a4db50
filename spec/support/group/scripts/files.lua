-- Files hold the bytes that one device would write, and stay whole when a member fails.
local checks = require("spec.support.group.scripts.checks")
local gpu = require("gpu")

local same, raises, path_of, read, plain = checks.same, checks.raises, checks.path, checks.read, checks.plain

local function check_saved(name, shape, dtype, view, options)
  local numbers, path, own_path = checks.counting(shape), path_of(name)
  local cut, whole = gpu.array(numbers, dtype), gpu.array(numbers, { dtype = dtype, device = plain })
  gpu.save(path, view and view(cut) or cut, options)
  gpu.save(own_path, view and view(whole) or whole, options)
  same(read(own_path), read(path))
  local loaded, expected = gpu.load(path), gpu.load(own_path, { device = plain })
  same({ checks.group.id, expected.dtype, expected.shape }, { loaded.device.id, loaded.dtype, loaded.shape })
  same(expected:totable(), loaded:totable())
end

local function transposed(a)
  return a:transpose()
end

local function reversed(a)
  return a[{ { #a, 1, -1 } }]
end

check_saved("a.npy", { 7, 5 }, "float32")
check_saved("few.npy", { 2 }, "int64")
check_saved("transposed.npy", { 7, 5 }, "float32", transposed)
check_saved("reversed.npy", { 7, 5 }, "float32", reversed)
check_saved("a.csv", { 7, 5 }, "float32", nil, { header = { "a", "b", "c", "d", "e" } })
if checks.is_thorough then
  check_saved("permuted.npy", { 5, 2, 3 }, "int16", function(a)
    return reversed(a):permute({ 3, 1, 2 })
  end)
  check_saved("strided.npy", { 9, 6 }, "uint8", function(a)
    return a[{ { 2, 9, 3 }, { 6, 1, -2 } }]
  end)
  check_saved("column.npy", { 7, 5 }, "float16", function(a)
    return a:transpose()[2]
  end)
  check_saved("lazy.npy", { 7, 5 }, "float32", function(a)
    return (a * 2):gt(20)
  end)
  check_saved("empty.npy", { 3, 2 }, "float32", function(a)
    return a[{ { 1, 0 } }]
  end)
  check_saved("picture.png", { 7, 5 }, "uint8", transposed)
  check_saved("backwards.pgm", { 7, 5 }, "uint8", function(a)
    return reversed(a):transpose()
  end)
end

local a, path = gpu.array(checks.counting({ 7, 5 }), "float32"), path_of("a.npy")
local old = read(path)
same("int32", gpu.load(path, { dtype = "int32", device = checks.group }).dtype)
same({ "a", "b", "c", "d", "e" }, select(2, gpu.load((path_of("a.csv")))))

local archive = path_of("all.safetensors")
gpu.save(archive, { device = a, row = a[7], other = gpu.array({ 5 }, { device = plain }) }, { metadata = { k = "v" } })
local entries, metadata = gpu.load(archive)
same({ a:totable(), { 31, 32, 33, 34, 35 } }, { entries.device:totable(), entries.row:totable() })
same({ 5, "v", checks.group.id }, { entries.other[1], metadata.k, entries.other.device.id })

-- Only the first rank, or the one with the last row, can know of these.
for _, name in ipairs({ "missing/a.npy", "missing/a.csv" }) do
  raises("cannot save", function()
    gpu.save(path_of(name), a)
  end)
  raises("cannot load", function()
    gpu.load((path_of(name)))
  end)
end
raises("unknown option", function()
  gpu.save(path, a, { colour = 1 })
end)
gpu.save(path_of("half.npy"), gpu.array({ 1, 2, 3, 4, 5.5 }, "float32"))
raises("5.5", function()
  gpu.load(path_of("half.npy"), { dtype = "int32" })
end)
local function fail_at_end(i)
  return assert(i < 7, "the end") and i
end
raises("the end", function()
  gpu.save(path, gpu.generate(7, fail_at_end))
end, fail_at_end)
if checks.has_ranks and checks.size > 1 then
  gpu.save(select(2, path_of("a.npy")), gpu.array({ 1 }, { device = plain }))
  raises("drifted apart", function()
    gpu.load((select(2, path_of("a.npy"))))
  end)
  raises("drifted apart", function()
    gpu.save(select(2, path_of("b.npy")), a)
  end)
end
gpu.sync()
same(old, read(path))
local listing = io.popen(("ls -A '%s'"):format(arg[1]))
for name in listing:lines() do
  assert(name:find("^[%w-]+%.%a+$"), "a draft is left: " .. name)
end
listing:close()

local report = gpu.profile(function() end)
report:save((path_of("trace.json")))
report:save((select(2, path_of("trace.json"))))
checks.holds(read((path_of("trace.json"))):find("traceEvents") and read((select(2, path_of("trace.json")))):find("]}"))
raises("cannot save the trace", function()
  report:save((path_of("missing/trace.json")))
end)
checks.finish()
