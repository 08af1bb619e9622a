apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    annotations: {}
    creationTimestamp: '2027-01-01T06:07:01Z'
    name: eval-in-grace
    namespace: ours
    uid: 0c26c8b3-0326-481a-a368-cf9e889e3631
  spec:
    runPolicy: {cleanPodPolicy: Running, suspend: false}
    tfReplicaSpecs:
      Chief:
        replicas: 1
        restartPolicy: OnFailure
        template:
          spec:
            containers:
            - image: example.com/ranker:1
              name: tensorflow
              resources:
                limits: {nvidia.com/gpu: 1}
                requests: {cpu: '4'}
      Evaluator:
        replicas: 1
        restartPolicy: OnFailure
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
        restartPolicy: OnFailure
        template:
          spec:
            containers:
            - image: example.com/ranker:1
              name: tensorflow
              resources:
                requests: {cpu: '8'}
      Worker:
        replicas: 1
        restartPolicy: OnFailure
        template:
          spec:
            containers:
            - image: example.com/ranker:1
              name: tensorflow
              resources:
                limits: {nvidia.com/gpu: 1}
                requests: {cpu: '4'}
  status:
    completionTime: '2027-01-01T06:07:01Z'
    conditions:
    - {lastTransitionTime: '2027-01-01T06:07:01Z', lastUpdateTime: '2027-01-01T06:07:01Z', message: TFJob eval-in-grace is created., reason: TFJobCreated, status: 'True',
      type: Created}
    - {lastTransitionTime: '2027-01-01T06:07:01Z', lastUpdateTime: '2027-01-01T06:07:01Z', message: TFJob ours/eval-in-grace is running., reason: TFJobRunning, status: 'False',
      type: Running}
    - {lastTransitionTime: '2027-01-01T06:07:01Z', lastUpdateTime: '2027-01-01T06:07:01Z', message: TFJob ours/eval-in-grace successfully completed., reason: TFJobSucceeded,
      status: 'True', type: Succeeded}
    replicaStatuses:
      Chief: {succeeded: 1}
      Evaluator: {succeeded: 1}
      PS: {succeeded: 1}
      Worker: {selector: 'training.kubeflow.org/job-name=eval-in-grace,training.kubeflow.org/operator-name=tfjob-controller,training.kubeflow.org/replica-type=worker',
        succeeded: 1}
    startTime: '2027-01-01T06:07:01Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2027-01-01T06:07:01Z'
    labels: {training.kubeflow.org/job-name: eval-in-grace, training.kubeflow.org/job-role: master, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0',
      training.kubeflow.org/replica-type: chief}
    name: eval-in-grace-chief-0
    namespace: ours
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: eval-in-grace, uid: 0c26c8b3-0326-481a-a368-cf9e889e3631}
    uid: 99e66027-06c1-4f2b-8c6a-f18ac8c901d0
  spec:
    containers:
    - image: example.com/ranker:1
      name: tensorflow
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {cpu: '4', nvidia.com/gpu: '1'}
    nodeName: node-local
    restartPolicy: OnFailure
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'True', type: PodScheduled}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'False', type: PodReadyToStartContainers}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, reason: PodCompleted, status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, reason: PodCompleted, status: 'False', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, reason: PodCompleted, status: 'False', type: ContainersReady}
    containerStatuses:
    - containerID: faketf://z2lstvq64yinuhbs3getha3vzd
      image: example.com/ranker:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: false
      restartCount: 0
      started: false
      state:
        terminated: {containerID: 'faketf://z2lstvq64yinuhbs3getha3vzd', exitCode: 0, finishedAt: '2027-01-01T06:07:01Z', message: 'faketf result: {"version":1,"steps":20,"value":1010.4940350055695,"resumedFrom":0}

            ', reason: Completed, startedAt: '2027-01-01T06:07:01Z'}
    observedGeneration: 1
    phase: Succeeded
    startTime: '2027-01-01T06:07:01Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2027-01-01T06:07:01Z'
    labels: {training.kubeflow.org/job-name: eval-in-grace, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: evaluator}
    name: eval-in-grace-evaluator-0
    namespace: ours
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: eval-in-grace, uid: 0c26c8b3-0326-481a-a368-cf9e889e3631}
    uid: ad631d2a-6c18-4fe6-982b-998adc73041a
  spec:
    containers:
    - image: example.com/ranker:1
      name: tensorflow
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {cpu: '4', nvidia.com/gpu: '1'}
    nodeName: node-local
    restartPolicy: OnFailure
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'True', type: PodScheduled}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'True', type: PodReadyToStartContainers}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'True', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'True', type: ContainersReady}
    containerStatuses:
    - containerID: faketf://lrfmjvmpskgje4vg7f7b5yv23n
      image: example.com/ranker:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: true
      restartCount: 0
      started: true
      state:
        running: {startedAt: '2027-01-01T06:07:01Z'}
    observedGeneration: 1
    phase: Running
    startTime: '2027-01-01T06:07:01Z'
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2027-01-01T06:07:01Z'
    labels: {training.kubeflow.org/job-name: eval-in-grace, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: worker}
    name: eval-in-grace-worker-0
    namespace: ours
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: eval-in-grace, uid: 0c26c8b3-0326-481a-a368-cf9e889e3631}
    uid: 9bceba9c-c670-4c73-93f5-590a9dad14fb
  spec:
    containers:
    - image: example.com/ranker:1
      name: tensorflow
      resources:
        limits: {nvidia.com/gpu: '1'}
        requests: {cpu: '4', nvidia.com/gpu: '1'}
    nodeName: node-local
    restartPolicy: OnFailure
  status:
    conditions:
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'True', type: PodScheduled}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, status: 'False', type: PodReadyToStartContainers}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, reason: PodCompleted, status: 'True', type: Initialized}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, reason: PodCompleted, status: 'False', type: Ready}
    - {lastProbeTime: null, lastTransitionTime: '2027-01-01T06:07:01Z', observedGeneration: 1, reason: PodCompleted, status: 'False', type: ContainersReady}
    containerStatuses:
    - containerID: faketf://juwiwcnpnmzg6texk7sgbif6hu
      image: example.com/ranker:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: false
      restartCount: 0
      started: false
      state:
        terminated: {containerID: 'faketf://juwiwcnpnmzg6texk7sgbif6hu', exitCode: 0, finishedAt: '2027-01-01T06:07:01Z', reason: Completed, startedAt: '2027-01-01T06:07:01Z'}
    observedGeneration: 1
    phase: Succeeded
    startTime: '2027-01-01T06:07:01Z'
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: '2027-01-01T06:07:01Z'
    labels: {training.kubeflow.org/job-name: eval-in-grace, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: evaluator}
    name: eval-in-grace-evaluator-0
    namespace: ours
    ownerReferences:
    - {apiVersion: kubeflow.org/v1, blockOwnerDeletion: true, controller: true, kind: TFJob, name: eval-in-grace, uid: 0c26c8b3-0326-481a-a368-cf9e889e3631}
    uid: 614dfc51-eb6d-4766-b8fb-5c2effcf9377
  spec:
    clusterIP: None
    selector: {training.kubeflow.org/job-name: eval-in-grace, training.kubeflow.org/operator-name: tfjob-controller, training.kubeflow.org/replica-index: '0', training.kubeflow.org/replica-type: evaluator}
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    creationTimestamp: '2027-01-01T06:02:18Z'
    labels: {apiserver.kubernetes.io/identity: kube-apiserver, kubernetes.io/hostname: vm}
    name: apiserver-wlv32tlttr4jl3gtroqexyxapa
    namespace: kube-system
    uid: cb1cabf3-0328-4416-b869-0cfd4bf8b7c4
  spec: {holderIdentity: apiserver-wlv32tlttr4jl3gtroqexyxapa_b0b51f95-891b-44e5-a389-799d6427fbcc, leaseDurationSeconds: 3600, renewTime: '2027-01-01T06:15:06.393661Z'}
kind: List
