from garray_conformance import suite_on

test_conformance = suite_on("torch", "--quick")
