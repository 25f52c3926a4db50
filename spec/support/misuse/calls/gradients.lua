require("spec.support.misuse.calls.add")
