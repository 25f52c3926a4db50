---@param settings table
function love.conf(settings)
  settings.version = "11.4"
  settings.window.title = "A flock, in lua-gpu"
  settings.window.width, settings.window.height = 960, 540
  settings.modules.audio, settings.modules.sound, settings.modules.joystick = false, false, false
end
