{{- if .Values.admissionPolicy.enabled }}
{{- $global := include "forewarm.global" . }}
{{- $user := printf "system:serviceaccount:%s:%s" .Release.Namespace .Release.Name }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $global "namespace" "") | nindent 2 }}
spec:
  matchConditions:
    - name: is-forewarm
      expression: request.userInfo.username in ['{{ $user }}', '{{ $user }}-release', '{{ $user }}-uninstall']
  {{- (.Files.Get "files/rules.yaml" | fromYaml).policy | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $global "namespace" "") | nindent 2 }}
spec:
  policyName: {{ $global | quote }}
  validationActions: [Deny]
{{- end }}
