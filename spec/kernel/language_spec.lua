local conformance = require("spec.cases.conformance")

describe("the kernel language #schedules", function()
  conformance(it, require("spec.cases.language"))
end)
