-- Busted's command line, for whichever host runs this file.
require("busted.runner")({ standalone = false })
