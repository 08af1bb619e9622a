# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
id: drained-chief
description: A chief that saves a checkpoint and exits 0 when its node is drained has not finished.
job: job.yaml
steps:
  - drain: {replica: chief-0, code: 0}
  - expect: {state: Running}
  - exit: {replica: chief-0, code: 0}
  - expect: {state: Succeeded, running: [], job: {status: {replicaStatuses: {Chief: {succeeded: 1}}}}}
