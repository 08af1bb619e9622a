# A job is deleted and submitted again, while its old pods stay Terminating (here through a finalizer).
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train, namespace: nametaken, uid: c645594d-664c-4432-88d2-cad3fa026886, creationTimestamp: '2027-01-01T06:01:47Z'}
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
  status:
    conditions:
    - {lastTransitionTime: '2027-01-01T06:01:47Z', message: 'TFJob train is created. Blocked (NameTaken): Pod train-worker-0 exists and does not
        belong to this job.

        Ledger (Recorded): {"version":1,"shape":"worker=2"}

        Blocked (NameTaken): Pod train-worker-0 exists and does not belong to this job.', reason: TFJobCreated, status: 'True', type: Created}
    replicaStatuses:
      Worker: {}
    startTime: '2027-01-01T06:01:47Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-worker-0
    namespace: nametaken
    creationTimestamp: '2027-01-01T06:01:41Z'
    deletionTimestamp: '2027-01-01T06:01:45Z'
    finalizers: [example.com/hold]
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller,
      training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 3100f13b-6c52-44e2-8e8e-64e70490814d, controller: true}
  spec:
    containers:
    - name: tensorflow
      image: example.com/train:1
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {nvidia.com/gpu: '1'}
    nodeName: node-local
  status:
    phase: Failed
    conditions:
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:01:41Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:01:41Z'}
    containerStatuses:
    - name: tensorflow
      restartCount: 0
      state:
        terminated: {reason: Error, exitCode: 143, startedAt: '2027-01-01T06:01:41Z', finishedAt: '2027-01-01T06:01:45Z'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-worker-1
    namespace: nametaken
    creationTimestamp: '2027-01-01T06:01:41Z'
    deletionTimestamp: '2027-01-01T06:01:45Z'
    finalizers: [example.com/hold]
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '1',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 3100f13b-6c52-44e2-8e8e-64e70490814d, controller: true}
  spec:
    containers:
    - name: tensorflow
      image: example.com/train:1
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {nvidia.com/gpu: '1'}
    nodeName: node-local
  status:
    phase: Failed
    conditions:
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:01:41Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:01:41Z'}
    containerStatuses:
    - name: tensorflow
      restartCount: 0
      state:
        terminated: {reason: Error, exitCode: 143, startedAt: '2027-01-01T06:01:41Z', finishedAt: '2027-01-01T06:01:45Z'}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-worker-0
    namespace: nametaken
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: c645594d-664c-4432-88d2-cad3fa026886, controller: true}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-worker-1
    namespace: nametaken
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '1',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: c645594d-664c-4432-88d2-cad3fa026886, controller: true}
kind: List
