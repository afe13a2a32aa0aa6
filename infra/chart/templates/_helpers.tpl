{{- define "forewarm.selector" -}}
app.kubernetes.io/name: forewarm
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: service
{{- end }}

{{/* Takes the root, a name, and optionally a namespace and more labels. An empty namespace is the whole cluster. */}}
{{- define "forewarm.metadata" -}}
name: {{ .name | quote }}
{{- with (hasKey . "namespace" | ternary .namespace .root.Release.Namespace) }}
namespace: {{ . | quote }}
{{- end }}
labels:
  app.kubernetes.io/name: forewarm
  app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  {{- with .labels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{/* For what lies outside the release's namespace, so that two releases, or one and infra/rbac.yaml, share no name. */}}
{{- define "forewarm.global" -}}
{{ .Release.Namespace }}-{{ .Release.Name }}
{{- end }}

{{- define "forewarm.container" -}}
{{- $image := .Values.image }}
{{- $repository := required "image.repository is required: build the Dockerfile, and push it to a registry of your own" $image.repository -}}
image: {{ $image.digest | empty | ternary (printf "%s:%s" $repository ($image.tag | default .Chart.AppVersion)) (printf "%s@%s" $repository $image.digest) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "forewarm.pod" -}}
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $name := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $name }}
{{ $name }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "forewarm.scopeFlags" -}}
{{- with .Values.namespaces }}
- --namespace={{ join "," . }}
{{- end }}
{{- with .Values.selector }}
- {{ printf "--selector=%s" . | quote }}
{{- end }}
{{- end }}

{{/* Grants a ServiceAccount one set of files/rules.yaml, where forewarm works, less the kinds that are not wanted. */}}
{{- define "forewarm.grant" -}}
{{- $root := .root }}
{{- $name := printf "%s%s" (include "forewarm.global" $root) .suffix }}
{{- $file := $root.Files.Get "files/rules.yaml" | fromYaml }}
{{- $unwanted := $file.kinds }}
{{- range $root.Values.kinds }}
{{- if not (has . $file.kinds) }}{{ fail (printf "kinds has %q, which is not one of %s" . (join ", " $file.kinds)) }}{{ end }}
{{- $unwanted = without $unwanted . }}
{{- end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "forewarm.metadata" (dict "root" $root "name" $name "namespace" "") | nindent 2 }}
rules:
  {{- range $rule := get $file .rules }}
  {{- $resources := $rule.resources }}
  {{- range $unwanted }}{{ $resources = without $resources . }}{{ end }}
  {{- if $resources }}
  - {{ set $rule "resources" $resources | toJson }}
  {{- end }}
  {{- end }}
{{- $account := printf "%s%s" $root.Release.Name .suffix }}
{{- range $root.Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata: {{- include "forewarm.metadata" (dict "root" $root "name" $name "namespace" .) | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }} }
subjects: [{ kind: ServiceAccount, name: {{ $account | quote }}, namespace: {{ $root.Release.Namespace | quote }} }]
{{- end }}
{{- end }}

{{/* A Role and its binding. Takes the root, a name, a namespace, rules and subjects. */}}
{{- define "forewarm.role" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "forewarm.metadata" . | nindent 2 }}
rules: {{ toJson .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "forewarm.metadata" . | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name | quote }} }
subjects: {{ toJson .subjects }}
{{- end }}

{{/* The store's StorageClass, or nothing for the cluster's default. A new EKS cluster has one class, and no default. */}}
{{- define "forewarm.storageClass" -}}
{{- if .Values.store.storageClass }}
{{- .Values.store.storageClass }}
{{- else if lookup "v1" "PersistentVolumeClaim" .Release.Namespace .Release.Name }}
{{- /* A claim's class cannot change. */}}
{{- lookup "v1" "PersistentVolumeClaim" .Release.Namespace .Release.Name | dig "spec" "storageClassName" "" }}
{{- else }}
{{- $names := list }}
{{- $hasDefault := false }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- $names = append $names .metadata.name }}
{{- range $key, $value := .metadata.annotations }}
{{- if and (hasSuffix "/is-default-class" $key) (eq $value "true") }}{{ $hasDefault = true }}{{ end }}
{{- end }}
{{- end }}
{{- if and (not $hasDefault) (gt (len $names) 1) }}
{{- fail (printf "This cluster has no default StorageClass, so the pod would stay Pending. Set store.storageClass to one of: %s" (join ", " $names)) }}
{{- else if not $hasDefault }}{{ join "" $names }}{{ end }}
{{- end }}
{{- end }}
