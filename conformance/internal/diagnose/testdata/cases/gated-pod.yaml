# One worker runs and holds its GPU. The other keeps its scheduling gate for hours.
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    name: train
    namespace: gated
    uid: cf04bac0-493f-4721-b138-e9b3ae96815c
    creationTimestamp: '2027-01-01T06:00:40Z'
    labels: {kueue.x-k8s.io/queue-name: team-a}
  spec:
    runPolicy: {suspend: false}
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
            schedulingGates:
            - {name: kueue.x-k8s.io/topology}
  status:
    conditions:
    - {lastTransitionTime: '2027-01-01T06:00:40Z', message: 'TFJob train is created.

        Ledger (Recorded): {"version":1,"shape":"worker=2"}', reason: TFJobCreated, status: 'True', type: Created}
    replicaStatuses:
      Worker: {active: 1}
    startTime: '2027-01-01T06:00:40Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-worker-0
    namespace: gated
    creationTimestamp: '2027-01-01T06:00:40Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller,
      training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: cf04bac0-493f-4721-b138-e9b3ae96815c, controller: true}
  spec:
    containers:
    - name: tensorflow
      image: example.com/train:1
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {nvidia.com/gpu: '1'}
    nodeName: node-local
  status:
    phase: Running
    conditions:
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:00:52Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:00:52Z'}
    containerStatuses:
    - name: tensorflow
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:00:52Z'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-worker-1
    namespace: gated
    creationTimestamp: '2027-01-01T06:00:40Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '1',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: cf04bac0-493f-4721-b138-e9b3ae96815c, controller: true}
  spec:
    containers:
    - name: tensorflow
      image: example.com/train:1
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {nvidia.com/gpu: '1'}
    schedulingGates:
    - {name: kueue.x-k8s.io/topology}
  status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: 'False', reason: SchedulingGated, lastTransitionTime: '2027-01-01T06:00:40Z'}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-worker-0
    namespace: gated
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: cf04bac0-493f-4721-b138-e9b3ae96815c, controller: true}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-worker-1
    namespace: gated
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '1',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: cf04bac0-493f-4721-b138-e9b3ae96815c, controller: true}
kind: List
