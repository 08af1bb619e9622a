apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tfjob-operator
rules:
  # delete is for ttlSecondsAfterFinished. The operator cannot change a job's spec.
  - apiGroups: [kubeflow.org]
    resources: [tfjobs]
    verbs: [get, list, watch, delete]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs/status]
    verbs: [patch]
  # Some clusters ask for this before a child may set blockOwnerDeletion.
  - apiGroups: [kubeflow.org]
    resources: [tfjobs/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods, services]
    verbs: [get, list, watch, create, patch, delete]
  # A job's attempts, and the membership of elastic jobs.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # Optional: tells an exit 0 on a kubelet's SIGTERM from a success, where the pod shows nothing.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # Optional: tells a lost node from a pod that was left unready after a short outage.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # Optional, both: tell a container that works from one that is idle. The logs also give attempts their last lines.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  # Optional: the annotations of a Namespace are the defaults of its jobs.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Optional: lets the jobs of a namespace with no quota create their pods side by side.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tfjob-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tfjob-operator}
subjects:
  - {kind: ServiceAccount, name: tfjob-operator, namespace: tfjob-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tfjob-operator-leader-election
  namespace: tfjob-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tfjob-operator-leader-election
  namespace: tfjob-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tfjob-operator-leader-election}
subjects:
  - {kind: ServiceAccount, name: tfjob-operator, namespace: tfjob-system}
