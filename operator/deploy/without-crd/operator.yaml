apiVersion: v1
kind: Namespace
metadata:
  name: tfjob-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tfjob-operator
  namespace: tfjob-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tfjob-operator
  namespace: tfjob-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tfjob-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tfjob-operator
    spec:
      serviceAccountName: tfjob-operator
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: tfjob-operator
          imagePullPolicy: IfNotPresent
          args: [--leader-elect]
          env:
            - name: MY_POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          # On a starved node, a restart would only make a slow operator slower.
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: tfjob-operator-metrics
  namespace: tfjob-system
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "8080"
spec:
  selector:
    app.kubernetes.io/name: tfjob-operator
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
