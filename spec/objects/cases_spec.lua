local conformance = require("spec.cases.conformance")

describe("tables, metamethods, varargs and closures #schedules #hosts #doubles", function()
  conformance(it, require("spec.cases.tables"))
end)
