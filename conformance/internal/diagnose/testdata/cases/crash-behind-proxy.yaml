# A PS with restartPolicy Never exits 1 at once, since its proxy is not ready. The proxy keeps the pod
# running.
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train, namespace: psproxy3, uid: 6227e204-572f-495d-bb1d-24a04a846832, creationTimestamp: '2027-01-01T06:05:59Z'}
  spec:
    runPolicy: {suspend: false}
    tfReplicaSpecs:
      Chief:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - name: tensorflow
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: 1}
            - {name: istio-proxy, image: 'example.com/side:1'}
      PS:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - name: tensorflow
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: 1}
            - {name: istio-proxy, image: 'example.com/side:1'}
  status:
    conditions:
    - {lastTransitionTime: '2027-01-01T06:05:59Z', message: TFJob train is created., reason: TFJobCreated, status: 'True', type: Created}
    - {lastTransitionTime: '2027-01-01T06:05:59Z', message: '{"version":1,"shape":"chief=1,ps=1","exits":{"train-ps-0":{"pod":"0ac763831625","code":1,"at":1798783559461}}}',
      reason: Recorded, status: 'True', type: Ledger}
    - {lastTransitionTime: '2027-01-01T06:05:59Z', message: 'TFJob psproxy3/train is running. Waiting (SidecarGrace): tensorflow has exited with
        code 1 in pod train-ps-0, whose other containers have until 2027-01-01T06:10:59Z to end.', reason: TFJobRunning, status: 'True', type: Running}
    replicaStatuses:
      Chief: {active: 1}
      PS: {active: 1}
    startTime: '2027-01-01T06:05:59Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-chief-0
    namespace: psproxy3
    creationTimestamp: '2027-01-01T06:05:59Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller,
      training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: chief}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 6227e204-572f-495d-bb1d-24a04a846832, controller: true}
  spec:
    containers:
    - name: tensorflow
      image: example.com/train:1
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {nvidia.com/gpu: '1'}
    - {name: istio-proxy, image: 'example.com/side:1'}
    nodeName: node-local
  status:
    phase: Running
    conditions:
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:05:59Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:05:59Z'}
    containerStatuses:
    - name: istio-proxy
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:05:59Z'}
    - name: tensorflow
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:05:59Z'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-ps-0
    namespace: psproxy3
    creationTimestamp: '2027-01-01T06:05:59Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: ps}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 6227e204-572f-495d-bb1d-24a04a846832, controller: true}
  spec:
    containers:
    - name: tensorflow
      image: example.com/train:1
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {nvidia.com/gpu: '1'}
    - {name: istio-proxy, image: 'example.com/side:1'}
    nodeName: node-local
  status:
    phase: Running
    conditions:
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:05:59Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:05:59Z'}
    containerStatuses:
    - name: istio-proxy
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:05:59Z'}
    - name: tensorflow
      restartCount: 0
      state:
        terminated: {reason: Error, exitCode: 1, startedAt: '2027-01-01T06:05:59Z', finishedAt: '2027-01-01T06:05:59Z'}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-chief-0
    namespace: psproxy3
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: chief}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 6227e204-572f-495d-bb1d-24a04a846832, controller: true}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-ps-0
    namespace: psproxy3
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: ps}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 6227e204-572f-495d-bb1d-24a04a846832, controller: true}
kind: List
