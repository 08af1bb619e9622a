version: 1
id: found-finished-worker-rerun-after-gc
description: kubeflow-v1.9 broke finished-worker-rerun-after-gc in seed-4-case-1.
  This is that scenario, shrunk in part.
steps:
- scale:
    replicas: 2
    role: Worker
- exit:
    code: 0
    replica: worker-1
- scale:
    replicas: 2
    role: Worker
- drain:
    code: 0
    replica: worker-1
job:
  apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    name: train
  spec:
    enableDynamicWorker: true
    runPolicy:
      backoffLimit: 1
      cleanPodPolicy: All
    successPolicy: AllWorkers
    tfReplicaSpecs:
      Worker:
        replicas: 2
        restartPolicy: ExitCode
        template:
          spec:
            containers:
            - image: localhost/faketf:suite
              name: tensorflow
