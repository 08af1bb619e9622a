# Everything but the CRD, for a cluster that keeps Kubeflow's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: tfjob-operator
resources:
  - operator.yaml
  - rbac.yaml
  - user-roles.yaml
  - admission-policy.yaml
