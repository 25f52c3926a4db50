-- Plays by itself for some frames, reports on them, and quits: love examples/love --frames 300 [--screenshot FILE]

---@class flock.Trial
---@field frames integer still to come
---@field screenshot? string
---@field work number[] the seconds that each frame's rules took
---@field whole number[] the seconds from each frame to the next
---@field builds? integer when loading ended
local Trial = {}
Trial.__index = Trial

---@param seconds number[]
---@return string
local function summary(seconds)
  table.sort(seconds)
  return ("median %.1f ms, worst %.1f ms"):format(1000 * seconds[math.ceil(#seconds / 2)], 1000 * seconds[#seconds])
end

---Notes a frame.
---@param engine flock.Engine
---@param work number
---@param whole number
function Trial:note(engine, work, whole)
  table.insert(self.work, work)
  table.insert(self.whole, whole)
  self.frames = self.frames - 1
  if self.frames ~= 0 then
    return
  end
  print(("Engine: %s, with %d boids"):format(engine.name, engine.boid_count))
  print(("Builds after loading: %d"):format(engine.builds() - self.builds))
  print(("Rules: %s\nFrames: %s"):format(summary(self.work), summary(self.whole)))
  love.graphics.captureScreenshot(function(picture)
    if self.screenshot then
      local file = assert(io.open(self.screenshot, "wb"))
      assert(file:write(picture:encode("png"):getString()))
      assert(file:close())
    end
    love.event.quit()
  end)
end

---@param arguments string[]
---@return flock.Trial? trial if the arguments ask for one
return function(arguments)
  local options = {}
  for index = 1, #arguments, 2 do
    options[arguments[index]] = arguments[index + 1]
  end
  local frames = tonumber(options["--frames"])
  return frames
    and setmetatable({ frames = frames, screenshot = options["--screenshot"], work = {}, whole = {} }, Trial)
end
