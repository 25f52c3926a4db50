-- Nothing here asserts how long anything takes: only whether a figure has anything in it, and what adds up.
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local json = require("dkjson")
local portable = require("spec.support.portable")
local process = require("spec.support.process")

local FIGURES = { "translate", "compile", "upload", "kernel", "download" }

-- Runs source as the file "job", in which `gpu` is the module and `...` are the arguments.
local function job(source, ...)
  return host.evaluate("local gpu = require('gpu'); " .. source, "job", ...)
end

-- One function, so that most specs need no kernel of their own.
local double = job("return function(v) return 2 * v end")

local function summarise(rows, describe_row)
  local texts = {}
  for i, row in ipairs(rows) do
    texts[i] = describe_row(row)
  end
  table.sort(texts)
  return texts
end

local function kernels_of(report)
  return summarise(report.kernels, function(row)
    return ("%s @%s:%d x%d %dB"):format(row.name, row.file, row.line, row.calls, row.bytes)
  end)
end

local function transfers_of(report)
  local transfers = {}
  for _, row in ipairs(report.lines) do
    transfers[#transfers + 1] = (row.cost == "upload" or row.cost == "download") and row or nil
  end
  return summarise(transfers, function(row)
    return ("%s @%s:%d x%d %dB"):format(row.cost, row.file, row.line, row.calls, row.bytes)
  end)
end

local function calls_of(report)
  local calls = 0
  for _, row in ipairs(report.kernels) do
    calls = calls + row.calls
  end
  return calls
end

local function assert_adds_up(report)
  local sums = { translate = 0, compile = 0, upload = 0, kernel = 0, download = 0 }
  for _, row in ipairs(report.kernels) do
    sums.kernel = sums.kernel + row.time
  end
  for _, row in ipairs(report.lines) do
    sums[row.cost] = sums[row.cost] + row.time
  end
  for _, figure in ipairs(FIGURES) do
    assert.near(report[figure], sums[figure], 1e-9, figure)
  end
end

local function assert_contains(text, part)
  assert(text:find(part, 1, true), ("expected '%s' in:\n%s"):format(part, text))
end

-- dkjson lets through raw control characters, malformed UTF-8 and missing commas, so those are checked here.
local function parse_trace(text)
  assert.is_nil(text:find("[^\n -\255]"))
  files.with_folder(function(folder)
    files.write(folder .. "/trace", text)
    child.output(child.shell("iconv -f UTF-8 -t UTF-16 trace >/dev/null", { folder = folder }))
  end)
  local form = text:gsub('\\["\\]', ""):gsub("\\u%x%x%x%x", ""):gsub('"[^"\\\n]*"', "v"):gsub("%d+%.?%d*", "v")
  form = form:gsub("\n", "")
  repeat
    local before = form
    form = form:gsub("v:v,v:v([,}])", "v:v%1"):gsub("{v:v}", "v"):gsub("%[v[v,]*%]", function(list)
      return list:gsub(",v", "") == "[v]" and "v" or nil
    end)
  until form == before
  assert.equal("v", form)
  return assert(json.decode(text)).traceEvents
end

local function trace_of(report)
  return files.with_folder(function(folder)
    report:save(folder .. "/trace.json")
    assert.same({ folder .. "/trace.json" }, files.list(folder))
    return parse_trace(files.read(folder .. "/trace.json"))
  end)
end

describe("gpu.profile #backends", function()
  it("gives zeros for a function that does nothing", function()
    local report = gpu.profile(function() end)
    for _, figure in ipairs(FIGURES) do
      assert.equal(0, report[figure])
    end
    assert.same({ {}, {}, "number" }, { report.kernels, report.lines, type(report.wall) })
    assert.is_nil(tostring(report):find("dominate"))
  end)

  it("tells the five figures apart, and has no compiling the second time", function()
    local run = job([[return function()
      local a = gpu.array({1, 2, 3}, "float32")
      local b = a:map(function(v) return v + 71 end)
      assert(b:totable()[3] == 74)
    end]])
    local cold, warm = gpu.profile(run), gpu.profile(run)
    for _, figure in ipairs(FIGURES) do
      assert.is_true(cold[figure] > 0, figure)
      assert.equal(figure == "translate" or figure == "compile", warm[figure] == 0, figure)
    end
    for _, report in ipairs({ cold, warm }) do
      assert.same({ "job:3 @job:3 x1 24B" }, kernels_of(report))
      assert.same({ "download @job:4 x1 12B", "upload @job:2 x1 12B" }, transfers_of(report))
      assert_adds_up(report)
      local row = report.kernels[1]
      assert.equal(gpu.device().id, row.device)
      assert.near(24 / row.time / 1e9, row.bandwidth, 1e-9)
    end
  end)

  it("counts the elements of views, a stretched operand once, and a captured array for each use", function()
    local report = job([[
      local m, row, sums = gpu.ones({8, 4}, "float32"), gpu.ones(4, "float32"), gpu.ones(2, "int32")
      local add = function(x, y) return x + y end
      return (gpu.profile(function()
        gpu.map(add, m[{{1, 2}, {}}], row, {name = "add"})
        gpu.each(2, function(i) sums[i] = sums[i] + 1 end)
      end))]])
    assert.same({ "add @job:2 x1 80B", "job:5 @job:5 x1 16B" }, kernels_of(report))
  end)

  it("names the library's own work, and blames it on the user's line", function()
    local report = job([[return (gpu.profile(function()
      local a = gpu.zeros({4, 4}, "float32")
      a:clone()
      a:transpose():clone()
      a[{{}, 1}] = 5
      a:astype("int8")
      gpu.rand(2, "float32")
      a:map(math.abs)
      gpu.range(1, 3, 1, "int8")
    end))]])
    assert.same({
      "abs @job:8 x1 128B",
      "astype @job:6 x1 80B",
      "copy @job:3 x1 128B",
      "fill @job:2 x1 64B",
      "rand @job:7 x1 8B",
      "strided copy @job:4 x1 128B",
      "strided fill @job:5 x1 16B",
    }, kernels_of(report))
    assert.same({ "upload @job:9 x1 3B" }, transfers_of(report))
  end)

  it("has a row for a hand-written kernel, and counts each new block as a first launch", function()
    local program = portable("KERNEL add(GLOBAL float *a, GLOBAL const float *b) { a[X] += b[X]; }")
    local report = job(
      [==[
      local program, a, b = ..., gpu.ones(4, "float32"), gpu.ones(4, "float32")
      local add = program:kernel("add", {"float32[]", "const float32[]"})
      return (gpu.profile(function()
        for _, block in ipairs({1, 2, 2, 4, 1}) do add:launch({grid = 4 / block, block = block}, a, b) end
      end))]==],
      program
    )
    assert.same({ "add @job:4 x5 240B" }, kernels_of(report))
    local first_launches = 0
    for _, event in ipairs(trace_of(report)) do
      first_launches = first_launches + (event.name == "first launch" and event.cat == "compile" and 1 or 0)
    end
    assert.equal(gpu.device().language == "opencl" and 3 or 0, first_launches)
  end)

  it("keeps a kernel's own line when it is launched by a tail call", function()
    local a = gpu.ones(2, "float32")
    assert.same(
      { "job:1 @job:1 x1 16B" },
      kernels_of(gpu.profile(function()
        return a:map(double)
      end))
    )
  end)

  it("agrees with gpu.stats on large transfers and long queues", function()
    local a = gpu.ones(2, "float32")
    local before = gpu.stats()
    local report = gpu.profile(function()
      for _ = 1, 2048 do
        a:map(double, { out = a })
      end
      assert.equal(math.huge, a[1])
      assert.equal(3e6, #gpu.frombytes(("x"):rep(3e6), 3e6, "uint8"):tobytes())
      gpu.array(gpu.zeros(1e5, "int64"):totable())
    end)
    local after, bytes = gpu.stats(), {}
    for _, row in ipairs(report.lines) do
      bytes[row.cost] = (bytes[row.cost] or 0) + row.bytes
    end
    assert.equal(after.bytes_uploaded - before.bytes_uploaded, bytes.upload)
    assert.equal(after.bytes_downloaded - before.bytes_downloaded, bytes.download)
    assert.equal(2048 + 1, calls_of(report))
    assert_adds_up(report)
  end)

  it("leaves out work that was queued before it, and nests", function()
    local a, inner = gpu.ones(2, "float32"), nil
    a:map(double)
    local outer = gpu.profile(function()
      a:map(double)
      inner = gpu.profile(function()
        a:map(double)
        a:map(double)
      end)
      a:map(double)
    end)
    assert.same({ 4, 2 }, { calls_of(outer), calls_of(inner) })
    assert.is_true(inner.kernel <= outer.kernel)
  end)

  it("passes an error on unchanged, and a kernel's too", function()
    local a, token = gpu.ones(2, "float32"), {}
    local outer = gpu.profile(function()
      local _, thrown = pcall(gpu.profile, function()
        a:map(double)
        error(token)
      end)
      assert.equal(token, thrown)
      local message = fails("boom", gpu.profile, job("return function() gpu.each(1, function() error('boom') end) end"))
      assert.equal("job:1: boom at element [1]", message)
    end)
    assert.equal(2, calls_of(outer))
    assert.same({ 2, 2 }, a:map(double):totable())
  end)

  it("finds lines in coroutines, which may yield from it and end in any order", function()
    local first, second = job([[
      local a = gpu.ones(2, "float32")
      local function task()
        return coroutine.wrap(function()
          return (gpu.profile(function()
            local _ = a[1]
            coroutine.yield()
          end))
        end)
      end
      local first, second = task(), task()
      first()
      second()
      first = first()
      a[2] = 5
      return first, second()]])
    assert.same({ "download @job:5 x2 8B" }, transfers_of(first))
    assert.same({ "download @job:5 x1 4B", "upload @job:14 x1 4B" }, transfers_of(second))
  end)

  it("outlives a coroutine that is dropped inside it", function()
    local a = gpu.ones(2, "float32")
    coroutine.wrap(gpu.profile)(function()
      a:map(double)
      coroutine.yield()
    end)
    a:map(double)
    host.collect()
    assert.equal(
      1,
      calls_of(gpu.profile(function()
        a:map(double)
      end))
    )
  end)

  it("has a row and a track for each device, even if it is the first to use them #emulator", function()
    local source = [[
      local gpu = require("gpu")
      local report = gpu.profile(function()
        for _, device in ipairs(gpu.devices()) do
          gpu.ones(4, { device = device }):to(gpu.devices()[1])
        end
      end)
      local filled = {}
      for _, row in ipairs(report.kernels) do
        filled[row.device] = filled[row.device] or row.name == "fill" or row.name == "strided fill"
      end
      assert(#gpu.devices() >= 2)
      report:save(arg[0] .. ".json")
      local trace = assert(io.open(arg[0] .. ".json")):read("*a")
      for _, device in ipairs(gpu.devices()) do
        assert(filled[device.id] and trace:find(('{"name":"%s"}'):format(device.id), 1, true), device.id)
      end
    ]]
    child.output(child.run(source, child.SEVERAL_DEVICES))
  end)

  it("gathers the rows beyond its limit in one, with exact totals", function()
    local a = gpu.ones(2, "float32")
    local report = gpu.profile(function()
      for i = 1, 4200 do
        host.evaluate("(...):fill(0)", "chunk " .. i, a)
      end
    end)
    assert.same({ 4097, 4200 }, { #report.kernels, calls_of(report) })
    assert_contains(table.concat(kernels_of(report), "\n"), "(others) @(others):0 x104 832B")
    assert_contains(tostring(report), "and 4067 more")
    assert_adds_up(report)
  end)

  it("refuses what cannot be called", function()
    fails("gpu.profile needs a function, got a nil", gpu.profile)
    fails("job:1: gpu.profile needs a function, got a table", job, "gpu.profile({})")
  end)
end)

describe("a printed report #backends", function()
  it("has the figures and the kernels, with no control characters", function()
    local text = tostring(gpu.profile(function()
      gpu.map(double, gpu.ones(2, "float32"), { name = "two\27[2J\nlines" })
    end))
    for _, figure in ipairs(FIGURES) do
      assert.truthy(("\n" .. text):find("\n" .. figure .. " +[%d.]+ ?[um]?s? +%d+%%"), figure)
    end
    assert_contains(text, "GB/s")
    assert_contains(text, "two?[2J?lines (job:1)")
  end)

  -- In each of these, the other figures are exactly zero.
  it("names the line that reads element by element", function()
    local text = tostring(job([[local a = gpu.ones(100, "float32")
      return (gpu.profile(function()
        for i = 1, #a do assert(a[i] == 1) end
      end))]]))
    assert_contains(text, "Transfers dominate")
    assert_contains(text, "job:3 makes 100 downloads, 400 B in all.\nEach element")
  end)

  it("names a captured table that is uploaded at each call", function()
    local report = job([[local weights = {0.5, 1.5, 2.5}
      local function run()
        for _ = 1, 5 do gpu.generate(0, function(i) return weights[i] end, {float = "float32"}) end
      end
      run()
      return (gpu.profile(run))]])
    assert.equal("weights", report.lines[1].table)
    assert_contains(tostring(report), "job:3 makes 5 uploads, 60 B in all.\nThe captured table 'weights'")
  end)

  it("names the line that translates again and again", function()
    local text = tostring(job([[return (gpu.profile(function()
        for i = 1, 6 do
          local mode = "mode " .. i
          gpu.generate(0, function() return mode == "wrap" end)
        end
      end))]]))
    assert_contains(text, "Compiling dominates")
    assert_contains(text, "job:4 translates 6 kernels.\nThe note on that line says what changed.")
    assert_contains(text, "job:4: A function was translated because it had not been called in this way before. ")
    assert_contains(text, "A function was translated again because 'mode' became another string.")
  end)

  it("has every reason that a line has had, and those of the module's own kernels", function()
    local report = job([=[local state = {list = {}, scale = 1}
      local function fn(i) return (i * state.scale) % 83 + (state.list[i] or 0) + 0.5 end
      return (gpu.profile(function()
        for _, change in ipairs({{"scale", 1}, {"list", {1}}, {"list", {1000000}}, {"scale", 0.5}}) do
          state[change[1]] = change[2]
          gpu.generate(0, fn)
        end
        gpu.empty(0, "uint16"):astype("int8")
      end))]=])
    local notes = {}
    for _, row in ipairs(report.lines) do
      notes[row.line] = row.cost == "translate" and row.note or notes[row.line]
    end
    assert_contains(notes[6], "'state.list[]' gained its first element.")
    assert_contains(notes[6], "'state.list[]' now holds larger integers.")
    assert_contains(notes[6], "'state.scale' changed from an integer to a float.")
    assert_contains(notes[8], "one of lua-gpu's own operations had no kernel")
  end)

  it("says that nothing changed where a line translates several functions for the first time", function()
    local text = tostring(job([[return (gpu.profile(function()
        for _, fn in ipairs({function() return 81 end, function() return 82 end}) do gpu.generate(0, fn) end
      end))]]))
    assert_contains(text, "job:2 translates 2 kernels.\nLater calls skip that")
    assert.not_matches("again", text)
  end)
end)

-- Launches of no elements are translated, and not built.
describe("the note on a function that is translated again", function()
  local serial = 0

  -- `calls` is the source of all but the last call, which is `last`. Each job's function `f` is new to the cache.
  local function reason(body, calls, last)
    serial = serial + 1
    local source = [[local x, t, empty = 1, {}, function(dtype, ...) return gpu.empty({0, ...}, dtype or "int32") end
      local function f(v) local _ = %d; %s end; %s
      return tostring((gpu.profile(function() %s end)))]]
    return job(source:format(serial, body, calls, last)):match(
      "job:3: A function was translated again because (.-)%.\n"
    )
  end

  local RUN = " gpu.map(f, empty()) "

  it("is absent from a first translation, and from a call that needs none", function()
    assert.is_nil(reason("return v + x", "", RUN))
    assert.is_nil(reason("return v + x", RUN, "x = 2" .. RUN))
  end)

  it("names a number that has decayed out of the range of float32 #doubles", function()
    local run = ' gpu.map(f, empty("float32")) '
    assert.equal(
      "a captured number left or entered the range of float32 (it involves 'x')",
      reason("return v * (2 * x)", "x = 0.5" .. run, "x = 1e-40" .. run)
    )
  end)

  it("is absent from the first run of an operation of several kernels", function()
    local source =
      'local gpu = require("gpu"); print((gpu.profile(function() gpu.ones(70000, "int16"):cumsum():sum() end)))'
    assert.not_matches("again", child.output(child.run(source)))
  end)

  it("names a captured value or an operand, and how its type changed", function()
    assert.equal("'x' changed from an integer to a float", reason("return v + x", RUN, "x = 0.5" .. RUN))
    assert.equal(
      "'t.f' became another function",
      reason("return t.f(v)", "t.f = math.abs" .. RUN, "t.f = math.floor" .. RUN)
    )
    assert.equal(
      "operand 1 changed from an array of int32 with rank 1 to an array of int8 with rank 1",
      reason("return v", RUN, "gpu.map(f, empty('int8'))")
    )
    assert.equal(
      "'x' changed from an array of int32 with rank 1 to an array of int32 with rank 2",
      reason("return #x", "x = empty()" .. RUN, "x = empty('int32', 2)" .. RUN)
    )
    assert.equal(
      "the rank of its launch changed from 1 to 2",
      reason("return v", "gpu.generate(0, f)", "gpu.generate({0, 2}, f)")
    )
  end)

  it("gives the reason of the guard that failed, on either side", function()
    local body, setup = "return t[v + x]", "t = gpu.empty(4, 'int32')"
    assert.matches("grew past 2%^26 %('x'%)$", reason(body, setup .. RUN, "x = math.floor(2 ^ 40)" .. RUN))
    assert.equal("a size became 0 ('t')", reason("return #t", setup .. RUN, "t = empty()" .. RUN))
  end)

  it("compares with the kernel that comes closest, and not the latest", function()
    local calls = "t = gpu.empty(4, 'int32')" .. RUN .. "x = 0.5" .. RUN
    assert.equal("a size became 0 ('t')", reason("return #t + x", calls, "x, t = 1, empty()" .. RUN))
  end)

  it("prints no control character of a name", function()
    assert.not_matches("%c", reason("return v + t['a\\27b']", "t['a\\27b'] = 1" .. RUN, "t['a\\27b'] = 0.5" .. RUN))
  end)
end)

describe("report:save #backends", function()
  it("writes each piece of work once, in order on the device and nested on the host", function()
    local report = job([[return (gpu.profile(function()
      local a = gpu.array({1, 2, 3}, "float32")
      for _ = 1, 3 do a = a:map(function(v) return v + 72 end, {name = "step"}) end
      a:totable()
    end))]])
    local tracks, names, kernel_time = {}, {}, 0
    for _, event in ipairs(trace_of(report)) do
      if event.name == "thread_name" then
        tracks[event.tid] = { name = event.args.name }
      elseif event.ph ~= "M" then
        assert.same({ "X", 1, true }, { event.ph, event.pid, event.ts >= 0 and event.dur >= 0 })
        local track = tracks[event.tid]
        for _, earlier in ipairs(track) do
          local is_apart = earlier.ts + earlier.dur <= event.ts + 1e-4 or event.ts + event.dur <= earlier.ts + 1e-4
          local outer, inner = earlier, event
          if inner.dur > outer.dur then
            outer, inner = inner, outer
          end
          local is_inside = outer.ts <= inner.ts and inner.ts + inner.dur <= outer.ts + outer.dur + 1e-4
          assert(is_apart or is_inside and track.name == "host", earlier.name .. " overlaps " .. event.name)
        end
        track[#track + 1] = event
        names[track.name] = (names[track.name] or "") .. ("%s:%s;"):format(event.cat, event.name)
        if event.name == "step" then
          assert.same({ file = "job", line = 3, bytes = 24 }, event.args)
          kernel_time = kernel_time + event.dur
        end
      end
    end
    assert.equal("upload:upload;" .. ("kernel:step;"):rep(3) .. "download:download;", names[gpu.device().id])
    assert.near(report.kernel * 1e6, kernel_time, 1e-3)
    for _, name in ipairs({ "translate:translate", "compile:compile", "upload:read table", "download:make table" }) do
      assert_contains(names.host, name)
    end
    local _, first_launches = names.host:gsub("compile:first launch", "")
    assert.equal(gpu.device().backend == "opencl" and 1 or 0, first_launches)
  end)

  it("keeps any name as text", function()
    local REPLACEMENT = "\239\191\189"
    local a, names =
      gpu.ones(2, "float32"), {
        ['"},{"\\'] = '"},{"\\',
        ["a\1\n\t\127%s"] = "a\1\n\t\127%s",
        ["\195\169\226\130\172\240\159\152\128"] = "\195\169\226\130\172\240\159\152\128",
        ["b\255\195"] = "b" .. REPLACEMENT:rep(2),
        ["c\192\128\237\160\128\244\144\128\128"] = "c" .. REPLACEMENT:rep(9),
      }
    local found = {}
    for _, event in
      ipairs(trace_of(gpu.profile(function()
        for name in pairs(names) do
          host.evaluate("(...):fill(0)", name, a)
        end
        a:map(double, { name = '"\255\n' })
      end)))
    do
      found[event.name == "fill" and event.args.file or event.name] = true
    end
    names.kernel = '"' .. REPLACEMENT .. "\n"
    for _, expected in pairs(names) do
      assert.is_true(found[expected], expected)
    end
  end)

  it("writes numbers with a point in any locale #posix", function()
    local output = child.output(process.run_with_decimal_comma([[
      local gpu, path = require("gpu"), arg[0] .. ".json"
      local result = gpu.bench(function() gpu.zeros(1e4, "int8"):tobytes() end, { runs = 2 })
      result:save(path)
      io.write(tostring(result), "\n", assert(io.open(path)):read("*a"))
    ]]))
    local text, trace = output:match("^(.-)\n({.*)$")
    assert_contains(text, "10.0 kB")
    assert.is_nil(text:find("%d,%d"))
    assert.is_true(#parse_trace(trace) > 4)
  end)

  it("says why it cannot, and leaves nothing behind", function()
    local report = gpu.profile(function() end)
    files.with_folder(function(folder)
      fails("No such file or directory", report.save, report, folder .. "/missing/trace.json")
      child.output(child.shell("mkdir taken", { folder = folder }))
      fails(
        "job:1: cannot save the trace as",
        job,
        "local report, path = ...; report:save(path)",
        report,
        folder .. "/taken"
      )
      fails("needs the name of a file", report.save, report, folder .. "/a\0b")
      assert.same({}, files.list(folder))
    end)
    fails("report:save(path) needs the name of a file, got nil", report.save, report)
    fails("expected a report, got a string", report.save, "trace.json")
  end)
end)

describe("gpu.bench #backends", function()
  it("warms up, times each run, and splits one more", function()
    local a, calls = gpu.ones(2, "float32"), 0
    local kernel = job("return function(v) return v + 73 end")
    local result = gpu.bench(function()
      calls = calls + 1
      return a:map(kernel)
    end, { runs = 4 })
    assert.same({ 6, 4, 0, 0 }, { calls, result.runs, result.translate, result.compile })
    assert.is_true(result.min <= result.median and result.median <= result.max)
    assert.same({ "job:1 @job:1 x1 16B" }, kernels_of(result))
    assert.truthy(tostring(result):find("^median [%d.]+ [um]?s, min .*, of 4 runs\n.*job:1"))
    assert.equal(10, gpu.bench(function() end).runs)
  end)

  it("waits for the device, and so raises a kernel's error", function()
    fails("job:1: boom", gpu.bench, job("return function() gpu.each(1, function() error('boom') end) end"))
  end)

  it("refuses bad arguments", function()
    fails("gpu.bench needs a function, got a number", gpu.bench, 1)
    fails("the options of gpu.bench must be a table", gpu.bench, print, 5)
    fails("unknown option 'run' for gpu.bench", gpu.bench, print, { run = 5 })
    for _, runs in ipairs({ 0, 1.5, 0 / 0, math.huge, "3", false }) do
      fails("the option 'runs' must be a whole number from 1 up", gpu.bench, print, { runs = runs })
    end
  end)
end)

describe("LUA_GPU_PROFILE #backends", function()
  local SCRIPT = 'local gpu = require("gpu")\nlocal a = gpu.zeros(4, "int8")\nfor _ = 1, 7 do a:clone() end\n'
  local ENDINGS = {
    [""] = 0,
    ["os.exit(3)"] = 3,
    ["os.exit(4, true)"] = 4,
    ["error('stop')"] = 1,
    ["coroutine.wrap(gpu.profile)(function() os.exit(5) end)"] = 5,
  }
  for ending, status in pairs(ENDINGS) do
    it(("prints one report of a script that ends with '%s'"):format(ending), function()
      local result = child.run(SCRIPT .. ending, { env = { LUA_GPU_PROFILE = "1" } })
      assert.same({ status, "" }, { result.status, result.stdout })
      assert.equal(1, select(2, result.stderr:gsub("the profile of this script", "")))
      assert.truthy(result.stderr:find(" 7 [^\n]* copy %([^\n]*snippet.lua:3%)"), result.stderr)
    end)
  end

  it("is off at 0, and refuses other values", function()
    assert.equal("", child.run(SCRIPT, { env = { LUA_GPU_PROFILE = "0" } }).stderr)
    assert_contains(child.run(SCRIPT, { env = { LUA_GPU_PROFILE = "yes" } }).stderr, "must be 1 or 0, not 'yes'")
  end)
end)

describe("a vendor's profiler #backends", function()
  it("sees an entry point named after the file and line, or the option", function()
    local kernel = host.evaluate("\n\nreturn function(v) return v end", "examples/Heat map.lua")
    for _, target in ipairs({ "opencl", "cuda" }) do
      local _, entry = gpu.translate(kernel, { target = target, args = { "float32" } })
      assert.equal("heat_map_lua_line3", entry)
      _, entry = gpu.translate(kernel, { target = target, args = { "float32" }, name = "blur" })
      assert.equal("blur_1", entry)
    end
  end)

  -- For a device that is newer than NVRTC, what the cache holds is PTX.
  it("finds the Lua file and its lines in the PTX #emulator", function()
    files.with_folder(function(folder)
      files.write(folder .. "/wave.lua", 'require("gpu").generate(4, function(i)\n\n  return math.sqrt(i)\nend)')
      local env = { LUA_GPU_CACHE = folder .. "/cache", EMULATED_DEVICES = "90", EMULATED_NVRTC_ARCHITECTURES = "80" }
      child.output(child.script(folder .. "/wave.lua", { env = env }))
      local ptx = files.read(files.list(folder .. "/cache")[1])
      assert_contains(ptx, ".entry wave_lua_line1(")
      local file = assert(ptx:match('%.file%s+(%d+) "[^"]*/wave%.lua"'))
      assert.truthy(ptx:find("%.loc%s+" .. file .. " 3 "))
    end)
  end)
end)
