# kind applies this file. The entrypoint has set up the pod network already.
apiVersion: v1
kind: ConfigMap
metadata:
  name: static-pod-network
  namespace: kube-system
