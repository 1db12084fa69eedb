description: Plan, implement, review and document a change, with a gate after each.
phases:
  - name: plan
    template: plan.md.j2
    sections: [Context, Risks]
    requires: [criteria]
  - name: impl
    baseline: true
    writes: [steps]
    requires: [steps, evidence]
  - name: verify
    sections: [Findings]
    writes: [steps]
    requires: [evidence, verdicts]
  - name: docs
    writes: [docs, doc-comments]
    requires: [evidence]
