{{- $name := .Release.Name }}
{{- $global := include "forewarm.global" . }}
apiVersion: v1
kind: Service
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  selector: {{- include "forewarm.selector" . | nindent 4 }}
  ports: [{ name: api, port: 80, targetPort: api }]
{{- with .Values.api.reachableBy }}
---
{{- $rule := dict "apiGroups" (list "") "resources" (list "services/proxy") "resourceNames" (list (printf "%s:api" $name)) "verbs" (list "get" "create" "delete") }}
{{ include "forewarm.role" (dict "root" $ "name" (printf "%s-reach" $name) "rules" (list $rule) "subjects" .) }}
{{- end }}
{{- range $role := list "view" "edit" }}
---
{{- $labels := $.Values.api.aggregateRoles | ternary (dict (printf "rbac.authorization.k8s.io/aggregate-to-%s" $role) "true") dict }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "forewarm.metadata" (dict "root" $ "name" (printf "%s-%s" $global $role) "namespace" "" "labels" $labels) | nindent 2 }}
rules:
  - { apiGroups: [forewarm.dev], resources: [targets], verbs: [get, list] }
  {{- if eq $role "edit" }}
  - { apiGroups: [forewarm.dev], resources: [overrides], verbs: [create, delete] }
  {{- end }}
{{- end }}
---
# Where callers.yaml is not installed, the command line asks for a token of this account, which an administrator may.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "forewarm.metadata" (dict "root" . "name" (printf "%s-cli" $name)) | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "forewarm.metadata" (dict "root" . "name" (printf "%s-cli" $global) "namespace" "") | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $global }}-edit" }
subjects: [{ kind: ServiceAccount, name: "{{ $name }}-cli", namespace: {{ .Release.Namespace | quote }} }]
