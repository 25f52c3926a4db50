-- The oracle for cooperative kernels. A block's threads are coroutines, which yield at each barrier.
local threads = {}

local function padded(numbers)
  return ("(%d, %d, %d)"):format(numbers[1], numbers[2] or 1, numbers[3] or 1)
end

function threads.position(thread, block)
  return ("thread %s of block %s"):format(padded(thread), padded(block))
end

local function numbers_in(text)
  local numbers = {}
  for digits in text:gmatch("%d+") do
    numbers[#numbers + 1] = tonumber(digits)
  end
  return numbers
end

-- The position that a kernel's error names, or nil.
function threads.position_in(message)
  local thread, block = message:match("in thread ([%d, ()]+) of block ([%d, ()]+)")
  return thread and threads.position(numbers_in(thread), numbers_in(block))
end

-- Every list of ids in `sizes`, with the first varying fastest.
local function places(sizes)
  local all = {}
  for z = 1, sizes[3] or 1 do
    for y = 1, sizes[2] or 1 do
      for x = 1, sizes[1] do
        all[#all + 1] = { x, y, z }
      end
    end
  end
  return all
end

local function zeroed(shape, dtype, level)
  shape, level = type(shape) == "table" and shape or { shape }, level or 1
  local items = {}
  for index = 1, shape[level] do
    items[index] = level < #shape and zeroed(shape, dtype, level + 1)
      or dtype ~= "bool" and (dtype == "float64" and 0.0 or 0)
  end
  return items
end

local function add_atomics(gpu)
  for name, update in pairs({
    add = function(old, item)
      return old + item
    end,
    min = math.min,
    max = math.max,
    exchange = function(_, item)
      return item
    end,
    cas = function(old, expected, item)
      return old == expected and item or old
    end,
  }) do
    gpu["atomic_" .. name] = function(array, index, ...)
      local old = array[index]
      array[index] = update(old, ...)
      return old
    end
  end
end

-- Gives each thread the outcome of the call at which they all wait.
local function answer(block)
  local first, so_far = block[1].request, nil
  for index, thread in ipairs(block) do
    local request = thread.request
    assert(request and request.line == first.line, "the program's threads part at a barrier")
    if first.combine and index > 1 then
      so_far = first.combine(so_far, request.item)
    else
      so_far = request.item
    end
    thread.answer = so_far
  end
  for _, thread in ipairs(first.is_scan and {} or block) do
    thread.answer = so_far
  end
end

-- Adds gpu.kernel and what is called inside one. `describe` is the handler for a thread's error, and
-- `report(position, description)` learns of each.
function threads.extend(gpu, describe, report)
  local shape, block, current

  -- Takes each thread to its next barrier. Returns whether the block goes on from there.
  local function advance()
    local waits, has_failed = false, false
    for _, thread in ipairs(block) do
      current = thread
      local succeeded, failure
      thread.request, succeeded, failure = thread.resume(thread.answer)
      waits = waits or thread.request ~= nil
      if succeeded == false then
        has_failed = true
        report(threads.position(thread.ids, block.ids), failure)
      end
    end
    return waits and not has_failed
  end

  function gpu.kernel(body)
    local function launch(_, launch_shape, first, second)
      shape = launch_shape
      for _, ids in ipairs(places(shape.grid)) do
        block = { ids = ids, shared = {} }
        for index, thread_ids in ipairs(places(shape.block)) do
          local resume = coroutine.wrap(function()
            return nil, xpcall(body, describe, first, second)
          end)
          block[index] = { ids = thread_ids, resume = resume, shared_count = 0 }
        end
        while advance() do
          answer(block)
        end
      end
    end
    return { launch = launch }
  end

  local function wait(request)
    request.line = debug.getinfo(3, "l").currentline
    return (coroutine.yield(request))
  end

  -- None of these ends in a tail call, which would hide the caller's line.
  function gpu.barrier()
    wait({})
  end

  function gpu.block_reduce(item, combine)
    return (wait({ item = item, combine = combine }))
  end

  function gpu.block_scan(item, combine)
    return (wait({ item = item, combine = combine, is_scan = true }))
  end

  function gpu.thread_id(axis)
    return current.ids[axis or 1]
  end

  function gpu.block_id(axis)
    return block.ids[axis or 1]
  end

  function gpu.block_size(axis)
    return shape.block[axis or 1] or 1
  end

  function gpu.grid_size(axis)
    return shape.grid[axis or 1] or 1
  end

  function gpu.global_id(axis)
    return (gpu.block_id(axis) - 1) * gpu.block_size(axis) + gpu.thread_id(axis)
  end

  -- All threads make the same calls, so they can count them.
  function gpu.shared(sizes, dtype)
    current.shared_count = current.shared_count + 1
    block.shared[current.shared_count] = block.shared[current.shared_count] or zeroed(sizes, dtype)
    return block.shared[current.shared_count]
  end

  gpu.private = zeroed
  add_atomics(gpu)
end

return threads
