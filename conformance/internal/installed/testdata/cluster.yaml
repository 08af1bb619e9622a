# A vendor's operator, beside two other programs that may write to TFJobs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tfjobs.kubeflow.org}
spec:
  group: kubeflow.org
  names: {kind: TFJob, plural: tfjobs}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {runPolicy: {type: object, properties: {suspend: {type: boolean}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer, namespace: ml}
spec:
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer}}
    spec:
      serviceAccountName: trainer
      containers:
        - {name: kube-rbac-proxy, image: example.com/proxy}
        - name: manager
          image: example.com/vendor/trainer:3
          command: [/manager, --leader-elect]
          args: [--threads, $(THREADS), --token, $(TOKEN), --metrics-bind-address=:8080, --gang-scheduler-name, volcano,
            --pprof=:6060, --home=$(MY_POD_NAMESPACE), --master=https://example.com]
          envFrom: [{secretRef: {name: more}}]
          env:
            - {name: MY_POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: THREADS, valueFrom: {configMapKeyRef: {name: settings, key: threads}}}
            - {name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: token}}}
            - {name: HEADER, value: Bearer $(TOKEN)}
            - {name: KUBECONFIG, value: /etc/production}
          volumeMounts:
            - {name: cert, mountPath: /certs}
            - {name: settings, mountPath: /etc/trainer}
            - {name: settings, mountPath: /etc/one, subPath: threads}
      volumes:
        - {name: cert, secret: {secretName: cert}}
        - {name: settings, configMap: {name: settings}}
---
apiVersion: v1
kind: Pod
metadata: {name: trainer-abcde, namespace: ml, labels: {app: trainer}}
spec: {containers: [{name: manager, image: "example.com/vendor/trainer:3"}]}
status: {containerStatuses: [{name: manager, imageID: "example.com/vendor/trainer@sha256:1234", state: {running: {}}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: ml}
data: {threads: "4"}
---
apiVersion: v1
kind: Service
metadata: {name: trainer, namespace: ml}
spec: {selector: {app: trainer}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: trainer, annotations: {applied: from-a-secret}}
webhooks:
  - name: tfjob.example.com
    clientConfig: {caBundle: from-a-secret, service: {namespace: ml, name: trainer, path: /validate-tfjob}}
    rules: [{resources: [tfjobs]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: kueue}
webhooks:
  - name: kueue.example.com
    clientConfig: {service: {namespace: ml, name: kueue}}
    rules: [{resources: [tfjobs]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: trainer}
rules:
  - {apiGroups: [kubeflow.org], resources: [tfjobs, tfjobs/status, pytorchjobs], verbs: ["*"]}
  - {apiGroups: [""], resources: [pods, services], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: trainer}
roleRef: {kind: ClusterRole, name: trainer}
subjects: [{kind: ServiceAccount, namespace: ml, name: trainer}, {kind: User, name: a-person}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kueue, namespace: ml}
spec: {template: {spec: {serviceAccountName: kueue}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kueue}
rules: [{apiGroups: [kubeflow.org], resources: [tfjobs, tfjobs/status], verbs: [update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kueue}
roleRef: {kind: ClusterRole, name: kueue}
subjects: [{kind: ServiceAccount, namespace: ml, name: kueue}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: gitops, namespace: ml}
spec: {template: {spec: {serviceAccountName: gitops}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gitops}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gitops}
roleRef: {kind: ClusterRole, name: gitops}
subjects: [{kind: ServiceAccount, namespace: ml, name: gitops}]
