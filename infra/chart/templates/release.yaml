{{- /* Takes the root, a name and a flag. It has no selector, so that it finds a target whose labels have left that. */}}
{{- define "forewarm.releaseJob" -}}
activeDeadlineSeconds: 240
template:
  spec:
    serviceAccountName: {{ .name | quote }}
    restartPolicy: Never
    {{- include "forewarm.pod" .root | nindent 4 }}
    containers:
      - name: release
        {{- include "forewarm.container" .root | nindent 8 }}
        args:
          - release
          - {{ .flag }}
          {{- with .root.Values.namespaces }}
          - --namespace={{ join "," . }}
          {{- end }}
        resources:
          requests: { cpu: 50m, memory: 128Mi }
          limits: { memory: 384Mi }
{{- end }}

{{- /* Takes the root and a suffix. */}}
{{- define "forewarm.releaseAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "forewarm.metadata" (dict "root" .root "name" (print .root.Release.Name .suffix)) | nindent 2 }}
---
{{ include "forewarm.grant" (dict "root" .root "rules" "release" "suffix" .suffix) }}
{{- end }}

{{- if .Values.release.enabled }}
{{- $name := printf "%s-release" .Release.Name }}
{{ include "forewarm.releaseAccount" (dict "root" . "suffix" "-release") }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  schedule: {{ quote .Values.release.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      {{- include "forewarm.releaseJob" (dict "root" . "name" $name "flag" "--expired") | nindent 6 }}
{{- end }}

{{- /* An uninstall restores the bases. It does so last, when the service has lost the right to raise them again. */}}
{{- $name := printf "%s-uninstall" .Release.Name }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- range include "forewarm.releaseAccount" (dict "root" . "suffix" "-uninstall") | splitList "\n---\n" }}
---
{{ merge (fromYaml .) (dict "metadata" (dict "annotations" $hook)) | toYaml }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "forewarm.metadata" (dict "root" . "name" $name) | nindent 2 }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 2
  {{- $flag := printf "--writer=%s/%s" .Release.Namespace .Release.Name }}
  {{- include "forewarm.releaseJob" (dict "root" . "name" $name "flag" $flag) | nindent 2 }}
