# Two jobs that lean on a cluster of their own, and objects that must not be applied.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: refuses-all}
webhooks:
  - name: closed.example.com
    clientConfig: {service: {namespace: default, name: absent}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE]}]
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example.com}
spec: {group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  generateName: train-
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  backoffLimit: 0
  runPolicy: {suspend: true, managedBy: kueue.x-k8s.io/multikueue}
  tfReplicaSpecs:
    Chief: &role
      restartPolicy: ExitCode
      template:
        metadata:
          annotations: {scheduling.k8s.io/group-name: gang}
        spec:
          serviceAccountName: trainer
          priorityClassName: urgent
          runtimeClassName: nvidia
          schedulerName: volcano
          schedulingGates: [{name: example.com/quota}]
          nodeSelector: {accelerator: a100}
          initContainers:
            - {name: fetch, image: registry.invalid/fetch:1}
          containers:
            - name: tensorflow
              image: registry.invalid/train:1
              envFrom: [{secretRef: {name: bucket}}]
              env:
                - name: RATE
                  valueFrom: {configMapKeyRef: {name: settings, key: rate}}
              resources: {limits: {nvidia.com/gpu: 8}}
              volumeMounts:
                - {name: checkpoints, mountPath: /train}
                - {name: data, mountPath: /data}
          volumes:
            - {name: checkpoints, persistentVolumeClaim: {claimName: checkpoints}}
            - {name: data, nfs: {server: files.invalid, path: /data}}
    PS: *role
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: vision}
date: {rate: "0.1"}
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: train}
spec:
  runPolicy: {ttlSecondsAfterFinished: 0}
  tfReplicaSpecs:
    Worker:
      template:
        spec:
          priorityClassName: system-node-critical
          containers:
            - {name: proxy, image: registry.invalid/proxy:1}
            - name: tensorflow
              image: registry.invalid/train:1
              env: [{name: FAKETF_SCRIPT, value: '{"steps": 7}'}]
