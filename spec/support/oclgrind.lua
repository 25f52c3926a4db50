-- Oclgrind interprets each instruction and records each access, so a launch with barriers can take it a second.
local oclgrind = {}

-- What a spec works through: `least` on Oclgrind, which should still reach every barrier, and `usual` elsewhere.
function oclgrind.or_least(usual, least)
  return os.getenv("SPEC_DEVICE") == "Oclgrind" and least or usual
end

return oclgrind
