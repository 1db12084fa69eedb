# Copy to .arc/workflows/design.yaml, then: arc new "Billing" --workflow design
description: Agree on a design before anyone plans the steps.
phases:
  - name: design
    sections: [Problem, Interfaces, Open questions]
    writes: [docs/design/**]
    guidance: Describe the interfaces and the data, not the steps. Put any diagram in docs/design/.
  - name: plan
    sections: [Context, Requirements, Approaches, Risks]
    requires: [criteria]
  - name: impl
    writes: [steps, docs]
    requires: [steps, evidence]
