version: 1
id: classes
description: The API server refuses these pods unless their classes say the same as they do.
job:
  apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train}
  spec:
    tfReplicaSpecs:
      Worker:
        restartPolicy: Never
        template:
          spec:
            serviceAccount: trainer
            priorityClassName: urgent
            priority: 1000
            runtimeClassName: sandbox
            overhead: {cpu: 250m}
            containers: [{name: tensorflow, image: train}]
steps:
  - exit: {replica: worker-0, code: 0}
  - expect: {state: Succeeded}
---
version: 1
id: no-roles
job:
  apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train}
  spec: {tfReplicaSpecs: {}}
steps:
  - expect: {state: Failed}
  - scale: {role: worker, replicas: 2}
