# A template with most of what users put in one. ROLE is a role's name in lower case and RANK a digit of its own,
# so that no two roles share a value. It keeps to fields that Kubernetes 1.16 had, as old operators know no others.
metadata:
  labels: {team: vision, ROLE.example.com/tier: "RANK"}
  annotations: {sidecar.istio.io/inject: "false", example.com/notes: "the ROLE: a, b & c", example.com/empty: ""}
spec:
  serviceAccountName: trainer-ROLE
  automountServiceAccountToken: false
  enableServiceLinks: false
  shareProcessNamespace: true
  priorityClassName: training-ROLE
  runtimeClassName: sandbox
  terminationGracePeriodSeconds: 4RANK
  activeDeadlineSeconds: 8640RANK
  hostname: ROLE-host
  subdomain: ROLE-group
  hostIPC: true
  imagePullSecrets: [{name: registry}, {name: registry-ROLE}]
  nodeSelector: {ROLE.example.com/pool: pool-RANK}
  tolerations:
    - {key: ROLE.example.com/spot, operator: Exists, effect: NoExecute, tolerationSeconds: 6RANK}
    - {key: example.com/accelerator, value: kind-RANK, effect: NoSchedule}
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: nvidia.com/gpu.product, operator: NotIn, values: [model-RANK]}]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1RANK, preference: {matchExpressions: [{key: example.com/zone, operator: In, values: [a, ROLE]}]}}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 2RANK, podAffinityTerm: {topologyKey: example.com/rack, labelSelector: {matchLabels: {team: vision}}}}
  topologySpreadConstraints:
    - {maxSkew: RANK, topologyKey: example.com/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {team: vision}}}
  securityContext: {runAsNonRoot: true, runAsUser: 100RANK, fsGroup: 200RANK, supplementalGroups: [300RANK]}
  hostAliases: [{ip: 192.0.2.RANK, hostnames: [data.example.com]}]
  dnsPolicy: Default
  dnsConfig: {searches: [ROLE.example.com], options: [{name: ndots, value: "RANK"}]}
  volumes:
    - {name: shm, emptyDir: {medium: Memory, sizeLimit: RANKGi}}
    - {name: settings, configMap: {name: settings-ROLE, optional: true}}
    - {name: keys, secret: {secretName: keys, optional: true, defaultMode: 256}}
    - {name: data, persistentVolumeClaim: {claimName: data-ROLE, readOnly: true}}
    - {name: corpus, nfs: {server: nfs.example.com, path: /ROLE}}
    - {name: facts, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
  initContainers:
    - {name: warm-up, image: "localhost/tools:1", args: [warm, ROLE]}
    - {name: fetch, image: "localhost/tools:1", env: [{name: SHARD, value: "RANK"}]}
  containers:
    - name: tensorflow
      image: localhost/ROLE:vRANK
      imagePullPolicy: Always
      command: [python, /ROLE.py]
      args: [--epochs=RANK, "--note=two words", ""]
      workingDir: /home/ROLE
      env:
        - {name: ZONE, value: ROLE}
        - {name: AREA_RANK, value: $(ZONE)/RANK}
        - {name: TF_CONFIG_NOTE, value: kept}
        - {name: NCCL_DEBUG, value: INFO}
        - {name: CUDA_VISIBLE_DEVICES, value: ""}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: ROLE, optional: true}}}
      envFrom: [{configMapRef: {name: settings-ROLE, optional: true}}]
      ports: [{name: metrics, containerPort: 900RANK}, {name: tfjob-port, containerPort: 6553RANK}]
      resources:
        requests: {cpu: RANK50m, memory: RANKGi, ephemeral-storage: RANK0Gi, example.com/gpu: RANK}
        limits: {cpu: RANK, memory: 6Gi, example.com/gpu: RANK, nvidia.com/gpu: RANK, rdma/hca: 1, hugepages-2Mi: RANK0Mi}
      volumeMounts:
        - {name: shm, mountPath: /dev/shm}
        - {name: settings, mountPath: /etc/ROLE, readOnly: true}
        - {name: data, mountPath: /data, subPath: ROLE}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [IPC_LOCK], drop: [ALL]}}
      livenessProbe: {exec: {command: [/bin/true]}, periodSeconds: 6RANK}
      readinessProbe: {exec: {command: [/bin/true]}, periodSeconds: 1}
      lifecycle: {postStart: {exec: {command: [/announce]}}, preStop: {exec: {command: [/save, ROLE]}}}
      terminationMessagePolicy: FallbackToLogsOnError
      stdin: true
      tty: true
