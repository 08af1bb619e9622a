version: 1
id: found-huge-deadline-fails-at-once
description: kubeflow-v1.9 broke huge-deadline-fails-at-once in seed-4-case-6. This
  is that scenario, shrunk in part.
steps: []
job:
  apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    name: train
  spec:
    runPolicy:
      activeDeadlineSeconds: 1099511627776
      cleanPodPolicy: All
    tfReplicaSpecs:
      Worker:
        replicas: 1
        restartPolicy: ExitCode
        template:
          spec:
            containers:
            - image: localhost/faketf:suite
              name: tensorflow
