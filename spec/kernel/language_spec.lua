local conformance = require("spec.support.conformance")

describe("the kernel language #schedules", function()
  conformance(it, require("spec.cases.language"))
end)
