# One pod of a synchronous job is deleted, and its peers then exit 1. The restart policy is Never.
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train, namespace: syncnever, uid: f98637bc-2964-4a56-bf57-b8fb9606a5bc, creationTimestamp: '2027-01-01T06:00:43Z'}
  spec:
    runPolicy: {suspend: false}
    tfReplicaSpecs:
      Worker:
        replicas: 3
        restartPolicy: Never
        template:
          spec:
            containers:
            - name: tensorflow
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: 1}
  status:
    completionTime: '2027-01-01T06:01:23Z'
    conditions:
    - {lastTransitionTime: '2027-01-01T06:00:43Z', message: TFJob train is created., reason: TFJobCreated, status: 'True', type: Created}
    - {lastTransitionTime: '2027-01-01T06:01:23Z', message: TFJob syncnever/train is running., reason: TFJobRunning, status: 'False', type: Running}
    - {lastTransitionTime: '2027-01-01T06:01:23Z', message: 'TFJob syncnever/train has failed because 2 Worker replica(s) failed: pod train-worker-1
        was deleted, and then pod train-worker-0 exited with code 1 in container tensorflow. If no member can go on without the others, set tfjoblab.io/restart-scope
        to Group.', reason: TFJobFailed, status: 'True', type: Failed}
    replicaStatuses:
      Worker: {failed: 2}
    startTime: '2027-01-01T06:00:43Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-worker-0
    namespace: syncnever
    creationTimestamp: '2027-01-01T06:00:43Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller,
      training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: f98637bc-2964-4a56-bf57-b8fb9606a5bc, controller: true}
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
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:00:43Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:00:43Z'}
    containerStatuses:
    - name: tensorflow
      restartCount: 0
      state:
        terminated: {reason: Error, exitCode: 1, startedAt: '2027-01-01T06:00:43Z', finishedAt: '2027-01-01T06:01:23Z'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-worker-2
    namespace: syncnever
    creationTimestamp: '2027-01-01T06:00:43Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '2',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: f98637bc-2964-4a56-bf57-b8fb9606a5bc, controller: true}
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
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:00:43Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:00:43Z'}
    containerStatuses:
    - name: tensorflow
      restartCount: 0
      state:
        terminated: {reason: Error, exitCode: 1, startedAt: '2027-01-01T06:00:43Z', finishedAt: '2027-01-01T06:01:23Z'}
kind: List
