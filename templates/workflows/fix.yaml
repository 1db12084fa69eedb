description: "Mend a fault: first a test that is seen to fail, then the fix that passes it."
phases:
  - name: plan
    template: fix.md.j2
    sections: [Context, Changes]
    requires: [criteria, test_first]
  - name: test
    writes: [tests]
    requires: [failing_check]
    gate: false
    guidance: >-
      Write only the test. It must fail because of the fault, not from a typo or an import error.
      Also update the tests that the fix will outdate: after this phase no test may change.
  - name: impl
    writes: [code]
    requires: [same_tests, steps, evidence]
    guidance: Fix the cause. The test files stay as they are.
