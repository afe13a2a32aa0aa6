{{- if .Values.admissionPolicy.enabled }}
{{- /* Chart.yaml's kubeVersion would also refuse a cluster that does without the policy. With no cluster, some builds of Helm say v1.20.0. */}}
{{- $version := .Capabilities.KubeVersion.Version }}
{{- if and (semverCompare "<1.30.0-0" $version) (ne $version "v1.20.0") }}
{{- fail (printf "The admission policy needs Kubernetes 1.30 or later, and this is %s. Upgrade, or set admissionPolicy.enabled=false" $version) }}
{{- end }}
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
