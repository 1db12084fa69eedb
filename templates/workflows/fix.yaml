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
      Also update the tests under the plan's `outdates`: all are frozen afterwards.
  - name: impl
    writes: [steps]
    requires: [same_tests, steps, evidence]
    review: true
    sections: [Findings]
    guidance: Fix the cause. You may add tests, but not change those that were seen to fail.
