# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
id: retry-in-a-gang
description: A killed worker rejoins its gang, though the operator's next two writes to its pod fail.
gang: volcano
job: job.yaml
steps:
  - apiFault: {resource: pods, kind: serverError, times: 2}
  - exit: {replica: worker-1, code: 137}
  - expect: {state: Running, running: [chief-0, ps-0, worker-0, worker-1]}
