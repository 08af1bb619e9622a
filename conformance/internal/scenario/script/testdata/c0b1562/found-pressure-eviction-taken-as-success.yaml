version: 1
id: found-pressure-eviction-taken-as-success
description: kubeflow-v1.9 broke pressure-eviction-taken-as-success in seed-4-case-2.
  This is that scenario, shrunk in part.
steps:
- evict:
    code: 0
    replica: worker-0
job:
  apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    name: train
  spec:
    runPolicy:
      cleanPodPolicy: None
    tfReplicaSpecs:
      Worker:
        replicas: 1
        restartPolicy: Always
        template:
          spec:
            containers:
            - image: localhost/faketf:suite
              name: tensorflow
