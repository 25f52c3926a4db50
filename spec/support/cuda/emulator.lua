-- What specs need to know of the emulated CUDA driver.
local emulator = {}

-- tools/with-emulator sets these.
emulator.real_nvrtc = os.getenv("EMULATED_NVRTC_LIBRARY")
emulator.is_in_use = emulator.real_nvrtc ~= nil
emulator.nvrtc_shim = emulator.is_in_use and os.getenv("LUA_GPU_NVRTC") or nil

return emulator
