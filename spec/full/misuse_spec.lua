local misuse = require("spec.support.misuse")

describe("every public function and method #hosts", function()
  it("gives a result or an error of its own for any value in any place", function()
    assert.is_true(misuse(true) > 20000)
  end)
end)
