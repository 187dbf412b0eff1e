steps:
  - id: refunds
    kind: prompt
    sources: [{ provider: docs, id: refunds.md }]
    prompt: |
      Answer from this policy alone: {{inputs.question}}
      {{sources}}
    saveAs: answer

  - id: hours
    kind: prompt
    sources: [{ provider: docs, id: hours.md }]
    prompt: |
      Say in one sentence when we can be reached.
      {{sources}}

  - id: approve
    kind: approval
    show: "{{board.answer}}\n{{steps.hours.output}}"

  # An approval's output is the text that it showed.
  - id: publish
    kind: tool
    command: [tee, reply.txt]
    stdin: "{{steps.approve.output}}"
