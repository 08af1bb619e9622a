apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    annotations: {}
    creationTimestamp: '2027-01-01T06:21:57Z'
    name: oom-default
    namespace: recs
    uid: 612c8d2b-a116-48e4-aa59-719675095abb
  spec:
    tfReplicaSpecs:
      Chief:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - image: example.com/ranker:1
              name: tensorflow
              resources:
                limits: {nvidia.com/gpu: 1}
                requests: {cpu: '4'}
      PS:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - image: example.com/ranker:1
              name: tensorflow
              resources:
                requests: {cpu: '8'}
      Worker:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - image: example.com/ranker:1
              name: tensorflow
              resources:
                limits: {nvidia.com/gpu: 1}
                requests: {cpu: '4'}
  status:
    completionTime: '2027-01-01T06:21:59Z'
    conditions:
    - {lastTransitionTime: '2027-01-01T06:21:57Z', lastUpdateTime: '2027-01-01T06:21:57Z', message: TFJob oom-default is created., reason: TFJobCreated, status: 'True',
      type: Created}
    - {lastTransitionTime: '2027-01-01T06:21:57Z', lastUpdateTime: '2027-01-01T06:21:57Z', message: TFJob recs/oom-default is running., reason: TFJobRunning, status: 'False',
      type: Running}
    - {lastTransitionTime: '2027-01-01T06:21:59Z', lastUpdateTime: '2027-01-01T06:21:59Z', message: TFJob recs/oom-default has failed because 1 Worker replica(s)
        failed., reason: TFJobFailed, status: 'True', type: Failed}
    replicaStatuses:
      Chief: {active: 1}
      PS: {active: 1}
      Worker: {failed: 1}
    startTime: '2027-01-01T06:21:57Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2027-01-01T06:21:57Z'
    labels: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: chief}
    name: oom-default-chief-0
    namespace: recs
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: oom-default, uid: 612c8d2b-a116-48e4-aa59-719675095abb}
    uid: 02e11916-391c-4ebb-aa28-dbd32a289b67
  spec:
    containers:
    - image: example.com/ranker:1
      name: tensorflow
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {cpu: '4', nvidia.com/gpu: '1'}
    nodeName: node-local
    restartPolicy: Never
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: PodScheduled}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: PodReadyToStartContainers}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: ContainersReady}
    containerStatuses:
    - containerID: faketf://5kvv7zil2qsc2jtiu6achuqxyp
      image: example.com/ranker:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2027-01-01T06:21:57Z'}
    observedGeneration: 1
    phase: Running
    startTime: '2027-01-01T06:21:57Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2027-01-01T06:21:57Z'
    labels: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: ps}
    name: oom-default-ps-0
    namespace: recs
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: oom-default, uid: 612c8d2b-a116-48e4-aa59-719675095abb}
    uid: 81c65200-423d-40d6-98d6-52580474ba8f
  spec:
    containers:
    - image: example.com/ranker:1
      name: tensorflow
      resources:
        requests: {cpu: '8'}
    nodeName: node-local
    restartPolicy: Never
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: PodScheduled}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: PodReadyToStartContainers}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: ContainersReady}
    containerStatuses:
    - containerID: faketf://imlj3xgr4s3tirwxocegsqw4ao
      image: example.com/ranker:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2027-01-01T06:21:57Z'}
    observedGeneration: 1
    phase: Running
    startTime: '2027-01-01T06:21:57Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2027-01-01T06:21:57Z'
    labels: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: worker}
    name: oom-default-worker-0
    namespace: recs
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: oom-default, uid: 612c8d2b-a116-48e4-aa59-719675095abb}
    uid: 4fb541dd-a657-4fa8-97bc-70f17c036e17
  spec:
    containers:
    - image: example.com/ranker:1
      name: tensorflow
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {cpu: '4', nvidia.com/gpu: '1'}
    nodeName: node-local
    restartPolicy: Never
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: PodScheduled}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:59Z', observedGeneration: 1, status: 'False', type: PodReadyToStartContainers}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:57Z', observedGeneration: 1, status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:59Z', observedGeneration: 1, reason: PodFailed, status: 'False', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:21:59Z', observedGeneration: 1, reason: PodFailed, status: 'False', type: ContainersReady}
    containerStatuses:
    - containerID: faketf://mhyekr2nnplqdheb7jli4dm3xy
      image: example.com/ranker:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: false
      restartCount: 0
      started: false
      state:
        terminated: {containerID: 'faketf://mhyekr2nnplqdheb7jli4dm3xy', exitCode: 137, finishedAt: '2027-01-01T06:21:59Z', reason: OOMKilled, startedAt: '2027-01-01T06:21:57Z'}
    observedGeneration: 1
    phase: Failed
    startTime: '2027-01-01T06:21:57Z'
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2027-01-01T06:21:57Z'
    labels: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: chief}
    name: oom-default-chief-0
    namespace: recs
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: oom-default, uid: 612c8d2b-a116-48e4-aa59-719675095abb}
    uid: 4634dac3-8796-4615-afd0-c7550216672e
  spec:
    clusterIP: None
    selector: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: chief}
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2027-01-01T06:21:57Z'
    labels: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: ps}
    name: oom-default-ps-0
    namespace: recs
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: oom-default, uid: 612c8d2b-a116-48e4-aa59-719675095abb}
    uid: bfa3032c-e86a-431d-819b-1986fa269b7f
  spec:
    clusterIP: None
    selector: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: ps}
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2027-01-01T06:21:57Z'
    labels: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: worker}
    name: oom-default-worker-0
    namespace: recs
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: oom-default, uid: 612c8d2b-a116-48e4-aa59-719675095abb}
    uid: d099f3a5-26a0-4131-946c-593e7b9237f4
  spec:
    clusterIP: None
    selector: {training.kubeflow.org/job-name: oom-default, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: worker}
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: '2027-01-01T06:21:59Z'
  involvedObject: {apiVersion: kubeflow.org/v1, kind: TFJob, name: oom-default, namespace: recs, resourceVersion: '4049', uid: 612c8d2b-a116-48e4-aa59-719675095abb}
  kind: Event
  lastTimestamp: '2027-01-01T06:21:59Z'
  message: 'Error pod oom-default-worker-0 container tensorflow exitCode: 137 terminated message: '
  metadata: {creationTimestamp: '2027-01-01T06:21:59Z', name: oom-default.18f690fd7c419526, namespace: recs, uid: 0c759b48-a1e5-474e-bb95-7b0fe53633d0}
  reason: OOMKilled
  reportingComponent: tfjob-controller
  reportingInstance: ''
  source: {component: tfjob-controller}
  type: Warning
kind: List
