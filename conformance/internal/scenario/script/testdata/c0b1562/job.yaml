apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: train
spec:
  runPolicy:
    cleanPodPolicy: Running
  tfReplicaSpecs:
    Chief:
      restartPolicy: Never
      template:
        spec:
          containers: [{name: tensorflow, image: example.com/train:1}]
    PS:
      restartPolicy: Always
      template:
        spec:
          containers: [{name: tensorflow, image: example.com/train:1}]
    Worker:
      replicas: 2
      restartPolicy: ExitCode
      template:
        spec:
          containers: [{name: tensorflow, image: example.com/train:1}]
