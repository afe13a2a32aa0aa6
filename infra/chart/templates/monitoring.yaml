{{- $own := printf "namespace=%q" .Release.Namespace }}
{{- $hasOperator := .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
{{- $scraper := printf "%s-metrics" .Release.Name }}
# /metrics shows the series of each target only to a token that may list them all.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $scraper) | nindent 2 }}
automountServiceAccountToken: false
---
# A PodMonitor can send a token only from a Secret. Kubernetes fills this one.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "forewarm.metadata" (dict "root" . "name" $scraper) | nindent 2 }}
  annotations: { kubernetes.io/service-account.name: {{ $scraper | quote }} }
---
{{- $global := include "forewarm.global" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "forewarm.metadata" (dict "root" . "name" (printf "%s-metrics" $global) "namespace" "") | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $global }}-view" }
subjects: [{ kind: ServiceAccount, name: {{ $scraper | quote }}, namespace: {{ .Release.Namespace | quote }} }]
{{- /* kube-prometheus-stack takes only monitors and rules that carry its own label. */}}
{{- $wanted := dict "podMonitorSelector" dict "ruleSelector" dict }}
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus" }}
{{- range $prometheus := (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items }}
{{- range $selector, $labels := $wanted }}
{{- $_ := merge $labels (omit (dig "spec" $selector "matchLabels" dict $prometheus) "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/managed-by") }}
{{- end }}
{{- end }}
{{- end }}
{{- with .Values.metrics.podMonitor }}
{{- if eq (toString .enabled) "auto" | ternary $hasOperator .enabled }}
{{- $labels := merge dict .labels $wanted.podMonitorSelector }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "forewarm.metadata" (dict "root" $ "name" $.Release.Name "labels" $labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "forewarm.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .interval }}
      authorization: { credentials: { name: {{ $scraper | quote }}, key: token } }
{{- end }}
{{- end }}
{{- with .Values.metrics.alerts }}
{{- if eq (toString .enabled) "auto" | ternary $hasOperator .enabled }}
{{- $labels := merge dict .labels $wanted.ruleSelector }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "forewarm.metadata" (dict "root" $ "name" $.Release.Name "labels" $labels) | nindent 2 }}
spec: {{- $.Files.Get "files/alerts.yaml" | replace "namespace=\"forewarm\"" $own | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "forewarm.metadata" (dict "root" $ "name" (printf "%s-dashboard" $.Release.Name) "labels" .labels) | nindent 2 }}
data:
  forewarm.json: {{ $.Files.Get "files/dashboard.yaml" | fromYaml | toJson | quote }}
{{- end }}
{{- end }}
