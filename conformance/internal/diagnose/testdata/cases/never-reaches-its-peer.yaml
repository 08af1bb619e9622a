# Pods with a mesh proxy run, but the chief never reaches its PS. Its last log line, three hours old, says
# so.
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train, namespace: meshhang, uid: 9560faba-ffbb-4dc8-a214-f11b38235e94, creationTimestamp: '2027-01-01T06:04:53Z'}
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
    - {lastTransitionTime: '2027-01-01T06:04:53Z', message: TFJob train is created., reason: TFJobCreated, status: 'True', type: Created}
    - {lastTransitionTime: '2027-01-01T06:04:53Z', message: '{"version":1,"shape":"chief=1,ps=1"}', reason: Recorded, status: 'True', type: Ledger}
    - {lastTransitionTime: '2027-01-01T06:04:53Z', message: TFJob meshhang/train is running., reason: TFJobRunning, status: 'True', type: Running}
    replicaStatuses:
      Chief: {active: 1}
      PS: {active: 1}
    startTime: '2027-01-01T06:04:53Z'
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-chief-0
    namespace: meshhang
    creationTimestamp: '2027-01-01T06:04:53Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller,
      training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: chief}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 9560faba-ffbb-4dc8-a214-f11b38235e94, controller: true}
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
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:04:53Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:04:53Z'}
    containerStatuses:
    - name: istio-proxy
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:04:53Z'}
    - name: tensorflow
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:04:53Z'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-ps-0
    namespace: meshhang
    creationTimestamp: '2027-01-01T06:04:53Z'
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: ps}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 9560faba-ffbb-4dc8-a214-f11b38235e94, controller: true}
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
    - {type: PodScheduled, status: 'True', lastTransitionTime: '2027-01-01T06:04:53Z'}
    - {type: Initialized, status: 'True', lastTransitionTime: '2027-01-01T06:04:53Z'}
    containerStatuses:
    - name: istio-proxy
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:04:53Z'}
    - name: tensorflow
      restartCount: 0
      state:
        running: {startedAt: '2027-01-01T06:04:53Z'}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-chief-0
    namespace: meshhang
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: chief}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 9560faba-ffbb-4dc8-a214-f11b38235e94, controller: true}
- apiVersion: v1
  kind: Service
  metadata:
    name: train-ps-0
    namespace: meshhang
    labels: {training.kubeflow.org/job-name: train, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: ps}
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, kind: TFJob, name: train, uid: 9560faba-ffbb-4dc8-a214-f11b38235e94, controller: true}
kind: List
[pod/train-chief-0/tensorflow] 2027-01-01T06:04:53.814226799Z serving train-chief-0.meshhang.svc:2222
[pod/train-chief-0/tensorflow] 2027-01-01T06:04:53.826501044Z waiting for train-ps-0.meshhang.svc:2222: lookup train-ps-0.meshhang.svc: no such host
[pod/train-chief-0/tensorflow] 2027-01-01T06:04:53.880301036Z waiting for train-ps-0.meshhang.svc:2222: dial tcp 127.104.82.54:2222: connect: connection refused
