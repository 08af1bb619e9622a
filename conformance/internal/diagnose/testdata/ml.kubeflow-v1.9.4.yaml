# kubectl get tfjobs,pods,services,events -n ml -o yaml, at 2026-12-26T09:03:25Z
apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    creationTimestamp: "2026-12-26T09:02:18Z"
    generation: 1
    name: census
    namespace: ml
    resourceVersion: "768"
    uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
  spec:
    tfReplicaSpecs:
      Chief:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - env:
              - name: API_TOKEN
                value: not-for-scenarios
              - name: FAKETF_SCRIPT
                value: '{}'
              image: example.com/train:1
              name: tensorflow
              resources:
                limits:
                  nvidia.com/gpu: "1"
                requests:
                  cpu: "4"
      PS:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - env:
              - name: API_TOKEN
                value: not-for-scenarios
              - name: FAKETF_SCRIPT
                value: '{}'
              image: example.com/train:1
              name: tensorflow
              resources:
                limits:
                  nvidia.com/gpu: "1"
                requests:
                  cpu: "4"
  status:
    completionTime: "2026-12-26T09:02:30Z"
    conditions:
    - lastTransitionTime: "2026-12-26T09:02:19Z"
      lastUpdateTime: "2026-12-26T09:02:19Z"
      message: TFJob census is created.
      reason: TFJobCreated
      status: "True"
      type: Created
    - lastTransitionTime: "2026-12-26T09:02:30Z"
      lastUpdateTime: "2026-12-26T09:02:30Z"
      message: TFJob ml/census successfully completed.
      reason: TFJobSucceeded
      status: "True"
      type: Succeeded
    replicaStatuses:
      Chief:
        succeeded: 1
      PS:
        succeeded: 1
    startTime: "2026-12-26T09:02:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    generation: 1
    labels:
      training.kubeflow.org/job-name: census
      training.kubeflow.org/job-role: master
      training.kubeflow.org/operator-name: tfjob-controller
      training.kubeflow.org/replica-index: "0"
      training.kubeflow.org/replica-type: chief
    name: census-chief-0
    namespace: ml
    ownerReferences:
    - apiVersion: kubeflow.org/v1
      blockOwnerDeletion: true
      controller: true
      kind: TFJob
      name: census
      uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
    resourceVersion: "602"
    uid: f80c3ba0-81b4-4e3f-8fa8-8aa2f6c95cc9
  spec:
    containers:
    - env:
      - name: API_TOKEN
        value: not-for-scenarios
      - name: FAKETF_SCRIPT
        value: '{}'
      - name: TF_CONFIG
        value: '{"cluster":{"chief":["census-chief-0.ml.svc:2222"],"ps":["census-ps-0.ml.svc:2222"]},"task":{"type":"chief","index":0},"environment":"cloud"}'
      image: example.com/train:1
      imagePullPolicy: IfNotPresent
      name: tensorflow
      ports:
      - containerPort: 2222
        name: tfjob-port
        protocol: TCP
      resources:
        limits:
          nvidia.com/gpu: "1"
        requests:
          cpu: "4"
          nvidia.com/gpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-sp6ld
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-local
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-sp6ld
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:25Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:26Z"
      observedGeneration: 1
      status: "False"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:25Z"
      observedGeneration: 1
      reason: PodCompleted
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:26Z"
      observedGeneration: 1
      reason: PodCompleted
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:26Z"
      observedGeneration: 1
      reason: PodCompleted
      status: "False"
      type: ContainersReady
    containerStatuses:
    - containerID: faketf://zhrnianxuiu3gikp5ae6c2meso
      image: example.com/train:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: false
      restartCount: 0
      started: false
      state:
        terminated:
          containerID: faketf://zhrnianxuiu3gikp5ae6c2meso
          exitCode: 0
          finishedAt: "2026-12-26T09:02:26Z"
          message: |
            faketf result: {"version":1,"steps":20,"value":1010.4940350055695,"resumedFrom":0}
          reason: Completed
          startedAt: "2026-12-26T09:02:25Z"
    hostIP: 127.0.0.1
    hostIPs:
    - ip: 127.0.0.1
    observedGeneration: 1
    phase: Succeeded
    podIP: 127.133.35.24
    podIPs:
    - ip: 127.133.35.24
    qosClass: Burstable
    startTime: "2026-12-26T09:02:25Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    generation: 1
    labels:
      training.kubeflow.org/job-name: census
      training.kubeflow.org/operator-name: tfjob-controller
      training.kubeflow.org/replica-index: "0"
      training.kubeflow.org/replica-type: ps
    name: census-ps-0
    namespace: ml
    ownerReferences:
    - apiVersion: kubeflow.org/v1
      blockOwnerDeletion: true
      controller: true
      kind: TFJob
      name: census
      uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
    resourceVersion: "587"
    uid: a6dcceee-0035-40df-a2bc-1d8a2217790e
  spec:
    containers:
    - env:
      - name: API_TOKEN
        value: not-for-scenarios
      - name: FAKETF_SCRIPT
        value: '{}'
      - name: TF_CONFIG
        value: '{"cluster":{"chief":["census-chief-0.ml.svc:2222"],"ps":["census-ps-0.ml.svc:2222"]},"task":{"type":"ps","index":0},"environment":"cloud"}'
      image: example.com/train:1
      imagePullPolicy: IfNotPresent
      name: tensorflow
      ports:
      - containerPort: 2222
        name: tfjob-port
        protocol: TCP
      resources:
        limits:
          nvidia.com/gpu: "1"
        requests:
          cpu: "4"
          nvidia.com/gpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-9gjt9
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-local
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-9gjt9
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:25Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:25Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:25Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:25Z"
      observedGeneration: 1
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T09:02:25Z"
      observedGeneration: 1
      status: "True"
      type: ContainersReady
    containerStatuses:
    - containerID: faketf://dt5zen3g6rzkmqbgcys6fjpcea
      image: example.com/train:1
      imageID: faketf
      lastState: {}
      name: tensorflow
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-26T09:02:25Z"
    hostIP: 127.0.0.1
    hostIPs:
    - ip: 127.0.0.1
    observedGeneration: 1
    phase: Running
    podIP: 127.133.35.25
    podIPs:
    - ip: 127.133.35.25
    qosClass: Burstable
    startTime: "2026-12-26T09:02:25Z"
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    labels:
      training.kubeflow.org/job-name: census
      training.kubeflow.org/operator-name: tfjob-controller
      training.kubeflow.org/replica-index: "0"
      training.kubeflow.org/replica-type: chief
    name: census-chief-0
    namespace: ml
    ownerReferences:
    - apiVersion: kubeflow.org/v1
      blockOwnerDeletion: true
      controller: true
      kind: TFJob
      name: census
      uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
    resourceVersion: "572"
    uid: 5222d0a8-ad62-411d-91a7-ad0f5739424b
  spec:
    clusterIP: None
    clusterIPs:
    - None
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: tfjob-port
      port: 2222
      protocol: TCP
      targetPort: 2222
    selector:
      training.kubeflow.org/job-name: census
      training.kubeflow.org/operator-name: tfjob-controller
      training.kubeflow.org/replica-index: "0"
      training.kubeflow.org/replica-type: chief
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    labels:
      training.kubeflow.org/job-name: census
      training.kubeflow.org/operator-name: tfjob-controller
      training.kubeflow.org/replica-index: "0"
      training.kubeflow.org/replica-type: ps
    name: census-ps-0
    namespace: ml
    ownerReferences:
    - apiVersion: kubeflow.org/v1
      blockOwnerDeletion: true
      controller: true
      kind: TFJob
      name: census
      uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
    resourceVersion: "580"
    uid: b55fc11b-d054-4800-a69a-5a4d2d7827f9
  spec:
    clusterIP: None
    clusterIPs:
    - None
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: tfjob-port
      port: 2222
      protocol: TCP
      targetPort: 2222
    selector:
      training.kubeflow.org/job-name: census
      training.kubeflow.org/operator-name: tfjob-controller
      training.kubeflow.org/replica-index: "0"
      training.kubeflow.org/replica-type: ps
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:02:25Z"
  involvedObject:
    apiVersion: kubeflow.org/v1
    kind: TFJob
    name: census
    namespace: ml
    resourceVersion: "408"
    uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
  kind: Event
  lastTimestamp: "2026-12-26T09:02:25Z"
  message: 'Created pod: census-chief-0'
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    name: census.18f4c2434b061fbb
    namespace: ml
    resourceVersion: "571"
    uid: 389b520d-cc3b-4d1f-a588-1fdf48d97bbe
  reason: SuccessfulCreatePod
  reportingComponent: tfjob-controller
  reportingInstance: ""
  source:
    component: tfjob-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:02:25Z"
  involvedObject:
    apiVersion: kubeflow.org/v1
    kind: TFJob
    name: census
    namespace: ml
    resourceVersion: "408"
    uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
  kind: Event
  lastTimestamp: "2026-12-26T09:02:25Z"
  message: 'Created service: census-chief-0'
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    name: census.18f4c2434e24678f
    namespace: ml
    resourceVersion: "574"
    uid: 59b56cd0-dcf6-4d5e-b78e-85c1c72acedc
  reason: SuccessfulCreateService
  reportingComponent: tfjob-controller
  reportingInstance: ""
  source:
    component: tfjob-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:02:25Z"
  involvedObject:
    apiVersion: kubeflow.org/v1
    kind: TFJob
    name: census
    namespace: ml
    resourceVersion: "408"
    uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
  kind: Event
  lastTimestamp: "2026-12-26T09:02:25Z"
  message: 'Created pod: census-ps-0'
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    name: census.18f4c24352b66f6b
    namespace: ml
    resourceVersion: "581"
    uid: 6859ca7f-7a4f-4858-aad3-24637651ca6a
  reason: SuccessfulCreatePod
  reportingComponent: tfjob-controller
  reportingInstance: ""
  source:
    component: tfjob-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:02:25Z"
  involvedObject:
    apiVersion: kubeflow.org/v1
    kind: TFJob
    name: census
    namespace: ml
    resourceVersion: "408"
    uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
  kind: Event
  lastTimestamp: "2026-12-26T09:02:25Z"
  message: 'Created service: census-ps-0'
  metadata:
    creationTimestamp: "2026-12-26T09:02:25Z"
    name: census.18f4c243594f8c0e
    namespace: ml
    resourceVersion: "586"
    uid: c5c046f5-b5b6-43fa-8410-ebb7d7e0f96e
  reason: SuccessfulCreateService
  reportingComponent: tfjob-controller
  reportingInstance: ""
  source:
    component: tfjob-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:02:30Z"
  involvedObject:
    apiVersion: kubeflow.org/v1
    kind: TFJob
    name: census
    namespace: ml
    resourceVersion: "584"
    uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
  kind: Event
  lastTimestamp: "2026-12-26T09:02:30Z"
  message: 'Pod: ml.census-chief-0 exited with code 0'
  metadata:
    creationTimestamp: "2026-12-26T09:02:31Z"
    name: census.18f4c2449168cb4f
    namespace: ml
    resourceVersion: "739"
    uid: bfc98c5c-af99-4468-903a-edd8b896d001
  reason: ExitedWithCode
  reportingComponent: tfjob-controller
  reportingInstance: ""
  source:
    component: tfjob-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:02:30Z"
  involvedObject:
    apiVersion: kubeflow.org/v1
    kind: TFJob
    name: census
    namespace: ml
    resourceVersion: "584"
    uid: c31b0bf4-9d13-4035-84b4-44ad7c6bc4e0
  kind: Event
  lastTimestamp: "2026-12-26T09:02:30Z"
  message: TFJob ml/census successfully completed.
  metadata:
    creationTimestamp: "2026-12-26T09:02:31Z"
    name: census.18f4c24491691df8
    namespace: ml
    resourceVersion: "741"
    uid: c5ece024-3ba5-46ef-a08a-c9a53475993d
  reason: TFJobSucceeded
  reportingComponent: tfjob-controller
  reportingInstance: ""
  source:
    component: tfjob-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
