# A node with a lost GPU rejects each new pod of a worker (ten so far). The chief holds a GPU, and
# backoffLimit is 2.
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train, namespace: rejected, uid: 02e13011-f93e-4e8a-8852-85e707e66375, creationTimestamp: '2027-01-01T06:02:24Z'}
  spec:
    runPolicy: {backoffLimit: 2, suspend: false}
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
      Worker:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - name: tensorflow
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: 1}
            schedulingGates:
            - {name: example.com/held}
  status:
    conditions:
    - {lastTransitionTime: '2027-01-01T06:02:24Z', message: TFJob train is created., reason: TFJobCreated, status: 'True', type: Created}
    - {lastTransitionTime: '2027-01-01T06:02:24Z', message: '{"version":1,"shape":"chief=1,worker=1","streak":10,"retryAt":1798783512152,"upset":{"pod":"9d270c3b4fca","how":"pod
        train-worker-0 was stopped (UnexpectedAdmissionError): Pod was rejected: Allocate failed, a GPU of this node is lost","at":1798783432152}}',
      reason: Recorded, status: 'True', type: Ledger}
    - {lastTransitionTime: '2027-01-01T06:02:26Z', message: 'TFJob rejected/train is restarting because pod train-worker-0 was stopped (UnexpectedAdmissionError):
        Pod was rejected: Allocate failed, a GPU of this node is lost. Waiting (RestartBackoff): the next pod is created at 2027-01-01T06:05:12Z.',
      reason: TFJobRestarting, status: 'True', type: Restarting}
    replicaStatuses:
      Chief: {active: 1}
      Worker: {}
    startTime: '2027-01-01T06:02:24Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-chief-0
    namespace: rejected
    creationTimestamp: '2027-01-01T06:02:24Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller,
      training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: chief}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 02e13011-f93e-4e8a-8852-85e707e66375, controller: true}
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
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:02:24Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:02:24Z'}
    containerStatuses:
    - name: tensorflow
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:02:24Z'}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-chief-0
    namespace: rejected
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: chief}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 02e13011-f93e-4e8a-8852-85e707e66375, controller: true}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-worker-0
    namespace: rejected
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: worker}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 02e13011-f93e-4e8a-8852-85e707e66375, controller: true}
- apiVersion: v1
  kind: Event
  metadata: {name: train.18f68febfc50ca6e, namespace: rejected}
  reason: SuccessfulCreatePod
  message: 'Created pod: train-chief-0, train-worker-0. Created service: train-chief-0, train-worker-0'
  count: 1
  type: Normal
  lastTimestamp: '2027-01-01T06:02:24Z'
  involvedObject: {kind: TFJob, name: train, namespace: rejected, uid: 02e13011-f93e-4e8a-8852-85e707e66375}
- apiVersion: v1
  kind: Event
  metadata: {name: train.18f68fec416da39c, namespace: rejected}
  reason: TFJobRestarting
  message: 'TFJob rejected/train is restarting because pod train-worker-0 was stopped (UnexpectedAdmissionError): Pod was rejected: Allocate failed,
    a GPU of this node is lost.'
  count: 10
  type: Warning
  lastTimestamp: '2027-01-01T06:03:52Z'
  involvedObject: {kind: TFJob, name: train, namespace: rejected, uid: 02e13011-f93e-4e8a-8852-85e707e66375}
- apiVersion: v1
  kind: Event
  metadata: {name: train.18f68fec44eeda05, namespace: rejected}
  reason: SuccessfulCreatePod
  message: 'Created pod: train-worker-0'
  count: 9
  type: Normal
  lastTimestamp: '2027-01-01T06:03:49Z'
  involvedObject: {kind: TFJob, name: train, namespace: rejected, uid: 02e13011-f93e-4e8a-8852-85e707e66375}
kind: List
