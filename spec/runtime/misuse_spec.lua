local misuse = require("spec.support.misuse")

describe("every public function and method #hosts", function()
  it("refuses wrong types, sizes that are not whole, freed objects and those of another device #posix", function()
    assert.is_true(misuse(false) > 3000)
  end)
end)
