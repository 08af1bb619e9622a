# A job with a Kueue queue label has been suspended for three hours, and has never run.
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    name: train
    namespace: queued
    uid: 9ef212d8-85f2-4aca-a5b7-bf20488b03af
    creationTimestamp: '2027-01-01T06:00:40Z'
    labels: {kueue.x-k8s.io/queue-name: team-a}
  spec:
    runPolicy: {suspend: true}
    tfReplicaSpecs:
      Worker:
        replicas: 2
        restartPolicy: Never
        template:
          spec:
            containers:
            - name: tensorflow
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: 1}
  status:
    conditions:
    - {lastTransitionTime: '2027-01-01T06:00:40Z', message: TFJob train is created., reason: TFJobCreated, status: 'True', type: Created}
    - {lastTransitionTime: '2027-01-01T06:00:40Z', message: '{"version":1,"shape":"worker=2"}', reason: Recorded, status: 'True', type: Ledger}
    - {lastTransitionTime: '2027-01-01T06:00:40Z', message: TFJob train is suspended., reason: TFJobSuspended, status: 'True', type: Suspended}
    replicaStatuses:
      Worker: {}
kind: List
