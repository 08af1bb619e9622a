# The author pasted only replica counts: the master and the worker have succeeded, and the PS is active
# days later. The rest of the job is made up.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: train
  namespace: ml
  uid: 00000000-0000-0000-0000-000000000001
  resourceVersion: "7"
  creationTimestamp: "2026-05-01T10:00:00Z"
spec:
  tfReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers: [{name: tensorflow, image: example.com/train:1}]
    PS:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers: [{name: tensorflow, image: example.com/train:1}]
    Worker:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers: [{name: tensorflow, image: example.com/train:1}]
status:
  startTime: "2026-05-01T10:00:01Z"
  completionTime: "2026-05-01T11:00:00Z"
  conditions:
    - {type: Succeeded, status: "True", lastTransitionTime: "2026-05-01T11:00:00Z"}
  replicaStatuses: {Master: {succeeded: 1}, PS: {active: 1}, Worker: {succeeded: 1}}
