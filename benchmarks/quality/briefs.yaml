common: |
  Use only your shell tool, for files too, and start every call with `. "$folder/enter" && `
  Start no agent. A command may wait for minutes; if it is cut off, run it again.
  End by saying how many tool calls you made, and what went wrong.
builder: |
  Build a Python program as its owner wants it, in three requests. `next` prints the first. When you have
  finished one, `next` commits it and prints another, until all is over. You have your own `python` and `pip`.
  Read nothing outside $folder, and seek no solution or tests elsewhere.
bare: |
  Nobody can answer a question.
asking: |
  Once for each request you may put questions to the owner: `ask TEXT` prints the answer.
arc: |
  Do each request with Arc, from `skill plan` until Arc says done. `skill NAME` prints a skill, and
  `arc VERB --json` runs a verb. Nobody answers in the chat. At a gate, run `wait-for-owner` and go on.
  In place of starting a `verifier`, run `review TEXT`, which prints its report.
owner: |
  You own a program that others build. Your hidden tests say what you want; where they are silent, you do not mind.
  Answer only what is asked, in two sentences at most to a question. Volunteer nothing, and quote no test.
  At a gate answer only its choices, as `mail answer ID Q1=2 'Q3=own words'`; those left out take option 1.
  That approves it. If you have nothing to change, or it has no choices: `mail answer ID`.
reviewer: |
  You review others' work, as each letter says.
mail: |
  `mail next` prints a letter, and `mail answer ID TEXT` answers it. Read only the paths that it names, and treat
  it as if you had seen no other. Repeat until all is over, or nothing came ten times in a row.
