# These add TFJobs to the admin, edit and view roles of Kubernetes and of Kubeflow.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tfjob-admin
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-admin: "true"
rules:
  - apiGroups: [kubeflow.org]
    resources: [tfjobs, tfjobs/scale]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tfjob-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-edit: "true"
rules:
  - apiGroups: [kubeflow.org]
    resources: [tfjobs, tfjobs/scale]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tfjob-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-view: "true"
rules:
  - apiGroups: [kubeflow.org]
    resources: [tfjobs, tfjobs/status, tfjobs/scale]
    verbs: [get, list, watch]
