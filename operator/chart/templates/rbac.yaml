apiVersion: v1
kind: ServiceAccount
metadata:
  name: tfjob-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tfjob-operator.labels" (list . nil) | nindent 4 }}

{{- range .Files.Get "files/rbac.yaml" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- range $object.subjects }}
  {{- $_ := set . "namespace" $.Release.Namespace }}
{{- end }}
{{- if $object.metadata.namespace }}
  {{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- else if $.Values.watchNamespace }}
  {{- $_ := set $object "kind" (trimPrefix "Cluster" $object.kind) }}
  {{- $_ := set $object.metadata "namespace" $.Values.watchNamespace }}
  {{- if $object.roleRef }}
    {{- $_ := set $object.roleRef "kind" "Role" }}
  {{- else }}
    {{- /* A Role cannot grant access to nodes and namespaces, and an operator that serves one namespace does not read them. */}}
    {{- $rules := list }}
    {{- range $object.rules }}
      {{- if not (or (has "nodes" .resources) (has "namespaces" .resources)) }}{{ $rules = append $rules . }}{{ end }}
    {{- end }}
    {{- $_ := set $object "rules" $rules }}
  {{- end }}
{{- end }}
{{- include "tfjob-operator.object" (list $ $object) }}
{{- end }}
