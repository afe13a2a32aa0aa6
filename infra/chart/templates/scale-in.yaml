{{- $global := include "forewarm.global" . }}
{{- $user := printf "system:serviceaccount:%s:%s" .Release.Namespace .Release.Name }}
{{- $patch := dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "patch") }}
{{- $rules := .Values.scaleIn.enabled | ternary (list $patch) list }}
{{- /* An uninstall removes forewarm's deletion costs, so it has to find the pods. */}}
{{- $find := dict "apiGroups" (list "" "apps") "resources" (list "pods" "deployments" "statefulsets") "verbs" (list "list") }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- range $suffix, $granted := dict "" $rules "-uninstall" (append $rules $find) }}
{{- if $granted }}
{{- $name := printf "%s%s-scale-in" $global $suffix }}
{{- $annotations := $suffix | empty | ternary dict $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "forewarm.metadata" (dict "root" $ "name" $name "namespace" "") | nindent 2 }}
  annotations: {{ toJson $annotations }}
rules: {{ toJson $granted }}
{{- range $.Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  {{- include "forewarm.metadata" (dict "root" $ "name" $name "namespace" .) | nindent 2 }}
  annotations: {{ toJson $annotations }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }} }
subjects: [{ kind: ServiceAccount, name: {{ print $.Release.Name $suffix | quote }}, namespace: {{ $.Release.Namespace | quote }} }]
{{- end }}
{{- end }}
{{- end }}

{{- if and .Values.scaleIn.enabled .Values.admissionPolicy.enabled }}
{{- $name := printf "%s-scale-in" $global }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $name "namespace" "") | nindent 2 }}
spec:
  matchConditions:
    - name: is-forewarm
      expression: request.userInfo.username in ['{{ $user }}', '{{ $user }}-uninstall']
  {{- .Files.Get "files/scale-in-policy.yaml" | fromYaml | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $name "namespace" "") | nindent 2 }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
{{- end }}
