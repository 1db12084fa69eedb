description: "End a promise, or give it a new check. `arc retire` writes the plan."
phases:
  - name: plan
    template: retire.md.j2
