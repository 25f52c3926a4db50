-- An optimising pass changes no result, so only the IR shows that it still fires. Each spec gives a small kernel, and
-- what must hold of its listing before and after one pass. src/compiler/ir/print.c describes the listings.
local core = require("gpu.core")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local passes = require("spec.support.passes")

local CPU, GPU, array = passes.CPU, passes.GPU, passes.array
local floor, error = math.floor, error
local barrier, private, shared, thread_id = gpu.barrier, gpu.private, gpu.shared, gpu.thread_id

local FLOATS, SMALL, LARGE = { args = { "float32" } }, { 40, 40 }, { 2000, 2000 }

-- These make another body from what the early passes left, and not from the listing before their own.
local STARTS_AFTER = { unroll_small_loops = "choose_rounded_tables", speculate_small_floors = "choose_rounded_tables" }

-- Gives the listings on either side of the first run of a pass.
local function around(pass, ...)
  local before
  for _, step in ipairs(passes.list(...)) do
    if step.pass == pass then
      return before, step.listing
    elseif step.pass == (STARTS_AFTER[pass] or step.pass) then
      before = step.listing
    end
  end
  error("the pass did not run: " .. pass, 2)
end

local function count(pattern, listing)
  return select(2, listing:gsub(pattern, ""))
end

local function assert_adds(pattern, before, after)
  assert.not_matches(pattern, before)
  assert.matches(pattern, after)
end

local function assert_removes(pattern, before, after)
  assert_adds(pattern, after, before)
end

local function runs(pass, ...)
  for _, step in ipairs(passes.list(...)) do
    if step.pass == pass then
      return true
    end
  end
  return false
end

local function halve(x)
  return x / 2
end

local function stencil(shape)
  local u = array(shape, "float32")
  return function(i, j)
    if i == 1 or i == #u or j == 1 or j == #u[i] then
      return u[i][j]
    end
    return u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]
  end
end

-- A check of its size, and then a 32-bit integer whose range is taken as known.
local SMALL_FLOOR = "= abs .* check .*:i32 = truncate.* assume "

local function interpolation()
  local curve = array(256, "float32")
  return function(x)
    return curve[floor(x) + 1]
  end
end

describe("a pass for every kernel #nodevice", function()
  it("fold_pinned_inputs makes a constant of a number that sizes an array", function()
    local size = 4
    assert_removes(
      "size%$%d+:",
      around("fold_pinned_inputs", function(x)
        local scaled, cells = x * (size % 3), private(size, "float32")
        cells[1] = scaled
        return cells[1]
      end, FLOATS)
    )
  end)

  it("remove_dead_code drops the seed of random numbers that are never drawn", function()
    assert_removes("= mix", around("remove_dead_code", halve, FLOATS))
  end)

  it("assume_small_inputs guards a captured integer in an index, and no other", function()
    local values, shift, bias = array(2000, "int64"), 3, 5
    local before, after = around("assume_small_inputs", function(i)
      return values[i + shift] + bias
    end)
    assert_adds("guard shift%$%d+ <=", before, after)
    assert.not_matches("guard bias", after)
  end)

  it("divide_whole_numbers divides integers for the floor of a quotient", function()
    assert_adds(
      "= floor_divide",
      around("divide_whole_numbers", function(i)
        return floor(i / 10)
      end)
    )
  end)

  it("choose_rounded_tables uploads as float32 a table that only meets float32", function()
    local weights = { 0.1, 0.2 }
    assert_adds(
      "array weights%S* float32",
      around("choose_rounded_tables", function(x, k)
        return x * weights[k]
      end, { args = { "float32", "int32" } })
    )
  end)

  it("narrow_numbers computes in 32 bits, and drops a check that ranges decide", function()
    local before, after = around("narrow_numbers", function(byte)
      if byte > 255 then
        error("not a byte")
      end
      return byte * 3 + 1
    end, { args = { "uint8" }, dtype = "int32" })
    assert_adds(":i32 = multiply", before, after)
    assert_removes(" check ", before, after)
  end)

  it("narrow_numbers bounds a tally by the iterations of its loop", function()
    assert_adds(
      "hits%%%d+:i32",
      around("narrow_numbers", function(x)
        local hits = 0
        for k = 1, 100 do
          if x > k then
            hits = hits + 1
          end
        end
        return hits
      end, FLOATS)
    )
  end)

  it("round_early multiplies in float32 where the product is rounded at once", function()
    local values, step = array(1000, "float32"), 0.1
    assert_adds(
      ":f32 = multiply",
      around("round_early", function(i)
        return values[i] + i * step
      end)
    )
  end)

  it("hoist_invariants leaves to the host what only depends on captured numbers", function()
    local dt, dx = 0.1, 0.3
    assert_removes(
      "= divide",
      around("hoist_invariants", function(x)
        return x * (dt / dx)
      end, FLOATS)
    )
  end)

  it("lower_addresses turns two indices into one offset", function()
    local grid = array(SMALL, "float32")
    local before, after = around("lower_addresses", function(i, j)
      return grid[i][j]
    end, {}, SMALL)
    assert.matches("load grid@%d+ %S+ %S+ %S+\n", before)
    assert.matches("load grid@%d+ %S+ %S+\n", after)
  end)

  it("hoist_checks puts a check ahead of a load that it does not depend on", function()
    local first, second = array(1000, "float32"), array(1000, "float32")
    assert_removes(
      "load first.* check ",
      around("hoist_checks", function(i)
        return 2 * first[i] + second[i]
      end)
    )
  end)

  it("watch_loops adds a check to a loop that may never end, if the host can stop it", function()
    local function shrink(x)
      while x > 1 do
        x = x / 2
      end
      return x
    end
    local before, after = around("watch_loops", shrink, FLOATS, 1000, { can_be_stopped = true })
    assert.equal(count(" check ", before) + 1, count(" check ", after))
    assert.is_false(runs("watch_loops", shrink, FLOATS, 1000, { can_be_stopped = false }))
    assert.is_false(runs("watch_loops", halve, FLOATS, 1000, { can_be_stopped = true }))
  end)
end)

describe("a pass of the CPU schedule #nodevice", function()
  local function vector_code(fn, options, shape)
    return select(2, around("spread_over_rows", fn, options, shape, CPU))
  end

  it("choose_lanes fills two vectors, of either float type", function()
    assert_adds("lanes=16", around("choose_lanes", halve, FLOATS, 1000, CPU))
    assert_adds("lanes=8", around("choose_lanes", halve, { args = { "float64" } }, 1000, CPU))
    assert.matches(":f32v = ", vector_code(halve, FLOATS))
  end)

  it("choose_channels and fuse_channels take a row of pixels as one row of channels", function()
    local shape = { 100, 100, 3 }
    local image = array(shape, "float32")
    local function rectify(y, x, channel)
      return 2 * image[y][x][channel]
    end
    assert_adds("channels=3", around("choose_channels", rectify, {}, shape, CPU))
    assert_removes("index%[1%]", around("fuse_channels", rectify, {}, shape, CPU))
  end)

  it("choose_streaming stores past the cache only a result that is too large for it", function()
    assert_adds("array result%S* float32 streamed", around("choose_streaming", halve, FLOATS, 2 ^ 24, CPU))
    assert.not_matches("streamed", (select(2, around("choose_streaming", halve, FLOATS, 2 ^ 20, CPU))))
  end)

  it("unroll_small_loops writes out a filter's taps", function()
    local signal = array(1002, "float32")
    local before, after = around("unroll_small_loops", function(i)
      local sum = 0
      for tap = 0, 2 do
        sum = sum + signal[i + tap]
      end
      return sum
    end, {}, 1000, CPU)
    assert_removes("= loop", before, after)
    assert.equal(3, count("load signal", after))
  end)

  it("speculate_small_floors indexes by a floor in 32 bits", function()
    assert_adds(SMALL_FLOOR, around("speculate_small_floors", interpolation(), FLOATS, 1000, CPU))
  end)

  it("find_interior takes the ends of a row, and the checks of its columns, out of a stencil", function()
    local before, after = around("find_interior", stencil(SMALL), {}, SMALL, CPU)
    assert_removes("= inside index%[1%]", before, after)
    assert_removes("= equal j%%", before, after)
  end)

  it("looks up the corners of a cell once for each run of lanes that share it", function()
    local grid = array(SMALL, "float32")
    assert.matches(
      "remark lookup",
      vector_code(function(y, x)
        local row, column = floor(y), floor(x)
        return grid[row][column] + grid[row + 1][column] + grid[row][column + 1] + grid[row + 1][column + 1]
      end, { args = { "float32", "float32" } })
    )
    assert.not_matches("remark lookup", vector_code(interpolation(), FLOATS))
  end)

  it("speculate_word_sums adds in 32 bits what is stored in those", function()
    local function add(a, b)
      return a + b
    end
    local words = { "int32", "int32" }
    assert_removes("i64 = add", around("speculate_word_sums", add, { args = words, dtype = "int32" }, 1000, CPU))
    assert.is_false(runs("speculate_word_sums", add, { args = words, dtype = "int64" }, 1000, CPU))
  end)

  it("prefetches for a large stencil, and not for a small one or a map", function()
    assert.matches("remark prefetch", vector_code(stencil(LARGE), {}, LARGE))
    assert.not_matches("prefetch", vector_code(stencil(SMALL), {}, SMALL))
    assert.not_matches("prefetch", vector_code(halve, FLOATS, 2 ^ 24))
  end)

  if not require("spec.support.host").is_jit then
    it("works in 32 bits on integers that are masked to those", function()
      local hash =
        load("return function(a) for _ = 1, 9 do a = (a + (a << 7) ~ a >> 3) & 0xFFFFFFFF end return a end")()
      local before, after = around("compute_in_words", hash, { args = { "uint32" }, dtype = "uint32" }, LARGE, CPU)
      assert.matches("i64 = shift_left", before)
      assert.not_matches("i64 = shift", after)
    end)
  end
end)

describe("a pass of the GPU schedule #nodevice", function()
  it("speculate_small_floors serves a large launch only", function()
    assert_adds(SMALL_FLOOR, around("speculate_small_floors", interpolation(), FLOATS, LARGE, GPU))
    assert.is_false(runs("speculate_small_floors", interpolation(), FLOATS, SMALL, GPU))
  end)

  it("speculate_interior makes checks of a stencil's branches", function()
    local before, after = around("speculate_interior", stencil(LARGE), {}, LARGE, GPU)
    assert_removes(" if ", before, after)
  end)

  it("choose_coarsening and coarsen_threads give a thread 16 bytes of a large launch", function()
    assert_adds("coarsening=4", around("choose_coarsening", halve, FLOATS, LARGE, GPU))
    assert_adds("coarsening=2", around("choose_coarsening", halve, { args = { "float64" } }, LARGE, GPU))
    local before, after = around("coarsen_threads", halve, FLOATS, LARGE, GPU)
    assert_adds("load_pack operand", before, after)
    assert_adds("store_pack result", before, after)
    assert.is_false(runs("coarsen_threads", halve, FLOATS, SMALL, GPU))
  end)

  it("choose_coarsening keeps an element for each thread where loops end at different times", function()
    local _, after = around("choose_coarsening", function(x)
      local steps = 0
      while steps < 256 and x < 4 do
        x, steps = x * x + 0.25, steps + 1
      end
      return steps
    end, FLOATS, LARGE, GPU)
    assert.matches("coarsening=0", after)
  end)

  it("hoist_loop_checks makes a copy of a loop without its bounds checks", function()
    local values, width = array(2000, "float32"), 50
    assert_removes(
      "= loop.* check ",
      around("hoist_loop_checks", function(i)
        local sum = 0
        for k = 1, width do
          sum = sum + values[i + k]
        end
        return sum
      end)
    )
  end)

  local BLOCKS = { args = { "float32[]" }, block = 64 }

  it("reconverge_threads lets threads meet again ahead of a barrier", function()
    local before, after = around("reconverge_threads", function(values)
      local step = 1
      if #values > 1 then
        step = 2
        if thread_id() == 1 then
          values[1] = 0
        end
      end
      for _ = 1, step do
        barrier()
      end
    end, BLOCKS, 1)
    assert.equal(count("= block", before) + 1, count("= block", after))
  end)

  it("place_votes adds a barrier where a thread that has failed could not follow the others", function()
    local before, after = around("place_votes", function(values)
      local tile = shared(64, "float32")
      tile[thread_id()] = values[thread_id()]
      if #values > 100 then
        barrier()
        values[thread_id()] = tile[65 - thread_id()]
      end
    end, BLOCKS, 1)
    assert.is_true(count(" barrier", after) > count(" barrier", before))
  end)
end)

describe("a schedule that is tried and taken back #nodevice", function()
  -- Gives the first listing after the trial, and the one before it.
  local function around_trial(...)
    local steps = passes.list(...)
    for index, step in ipairs(steps) do
      if step.listing:find("remark a trial") then
        return step.listing, steps[index - 1].listing
      end
    end
  end

  local function body(listing)
    return (listing:gsub("plan [^\n]*\n", ""):gsub("remark [^\n]*\n", ""))
  end

  it("leaves no guard, and no check where it moved it", function()
    local values = array(100, "float32")
    local target = { is_cpu = true, has_vectors = true, float_lanes = 8, full_launch = 100 }
    local after, before = around_trial(function(i)
      return values[i] + values[i + 1]
    end, {}, 1000, target)
    assert.matches("a trial had lanes=1 ", after)
    assert.equal(body(before), body(after))
  end)

  it("leaves no private array", function()
    local after, before = around_trial(function(values)
      local kept = values[thread_id()]
      barrier()
      values[65 - thread_id()] = kept
    end, { args = { "float32[]" }, block = 64 }, 1, CPU)
    assert.is_true(tonumber(after:match("a trial had lanes=%d+ arrays=(%d+)")) > count("\narray", "\n" .. after))
    assert.equal(body(before), body(after))
  end)
end)

describe("a target #nodevice", function()
  it("chooses the schedule by what it can do, whatever its language", function()
    local function kernel(values)
      values[thread_id()] = 1
    end
    for _, language in ipairs({ "opencl", "cuda" }) do
      local options = { target = language, args = { "float32[]" }, block = 1 }
      assert.is_true(runs("loop_over_threads", kernel, options, 1, { has_barriers = false }))
      assert.is_true(runs("spread_over_blocks", kernel, options, 1, { has_barriers = true }))
    end
    assert.is_true(runs("spread_over_rows", halve, FLOATS, 1000, CPU))
    assert.is_true(runs("spread_over_threads", halve, FLOATS, 1000, { is_cpu = true, has_vectors = false }))
  end)

  it("has no misspelt field, and its samples cannot be launched", function()
    fails("unknown field 'lanes'", core.list_passes, halve, FLOATS, 1, { lanes = 8 })
    fails("has been freed", gpu.map, halve, array(4, "float32"))
  end)
end)

describe("the kernel that docs/architecture.md follows #nodevice", function()
  it("has the IR that the page shows", function()
    local page = require("spec.support.files").read("docs/architecture.md")
    local rectify = require("spec.support.host").evaluate(page:match("\n(local gain.- end)\n") .. " return rectify")
    local listings = {}
    for index, step in ipairs(passes.list(rectify, { args = { "float32" } })) do
      listings[index] = step.listing:gsub("\n +%d+    ", "\n")
    end
    local shown = 0
    for excerpt in page:gmatch("```ir\n(.-)```") do
      shown = shown + 1
      assert.matches(excerpt, table.concat(listings), 1, true)
    end
    assert.equal(2, shown)
  end)
end)
