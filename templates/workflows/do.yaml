description: "A small job: a short plan, one approval, done."
phases:
  - name: plan
    template: do.md.j2
    sections: [Changes]
    skill: do
  - name: impl
    writes: [steps]
    requires: [evidence]
    gate: false
    skill: do
