# The user has the job, which has no status, and its events. They show a live operator, and a pod whose
# claim is missing.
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
    Chief:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers: [{name: tensorflow, image: example.com/train:1}]
---
apiVersion: v1
kind: Event
metadata: {name: train.1, namespace: ml}
involvedObject: {kind: TFJob, name: train, namespace: ml, uid: 00000000-0000-0000-0000-000000000001}
source: {component: tfjob-controller}
type: Normal
reason: SuccessfulCreatePod
message: 'Created pod: train-chief-0'
count: 1
lastTimestamp: "2026-05-01T10:00:01Z"
---
apiVersion: v1
kind: Event
metadata: {name: train.2, namespace: ml}
involvedObject: {kind: TFJob, name: train, namespace: ml, uid: 00000000-0000-0000-0000-000000000001}
source: {component: tfjob-controller}
type: Warning
reason: Unschedulable
message: 'Error pod train-chief-0 condition message: no node fits, since the claim "data" is missing'
count: 12
lastTimestamp: "2026-05-01T10:06:00Z"
