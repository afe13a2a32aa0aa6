{{- $store := .Values.store }}
{{- $shared := or $store.dynamodbTable (eq $store.accessMode "ReadWriteMany") }}
{{- if and (gt (int .Values.replicas) 1) (not $shared) }}
{{- fail "More than one replica needs a store that they share: set store.dynamodbTable, or store.accessMode=ReadWriteMany" }}
{{- end }}
{{- if eq (int .Values.api.port) (int .Values.metrics.port) }}
{{- fail "api.port and metrics.port must differ" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "forewarm.metadata" (dict "root" . "name" .Release.Name) | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if $shared }}
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } }
  {{- else }}
  # The new pod cannot have the volume until the old one lets go of it.
  strategy: { type: Recreate }
  {{- end }}
  selector:
    matchLabels: {{- include "forewarm.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "forewarm.selector" . | fromYaml) .Values.podLabels | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      # The tick under way ends first, and takes less than a minute.
      terminationGracePeriodSeconds: 75
      # Otherwise a Service's name would set variables that begin with FOREWARM_.
      enableServiceLinks: false
      {{- include "forewarm.pod" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "forewarm.selector" . | nindent 14 }}
      containers:
        - name: forewarm
          {{- include "forewarm.container" . | nindent 10 }}
          args:
            - run
            - {{ printf "--host=%s" .Values.api.host | quote }}
            - --require-tokens
            - --port={{ int .Values.api.port }}
            - --metrics-port={{ int .Values.metrics.port }}
            - --lease={{ .Release.Namespace }}/{{ .Release.Name }}
            {{- with $store.dynamodbTable }}
            - {{ printf "--table=%s" . | quote }}
            {{- else }}
            - --store=/var/lib/forewarm
            {{- end }}
            {{- range $flag, $unit := dict "pools" "" "reserved" "" "priorities" "" "shares" "%" }}
            {{- with get $.Values $flag }}
            {{- $pairs := list }}
            {{- range $name, $value := . }}{{ $pairs = append $pairs (printf "%s=%d%s" $name (int $value) $unit) }}{{ end }}
            - {{ printf "--%s=%s" $flag (join "," $pairs) | quote }}
            {{- end }}
            {{- end }}
            {{- $grants := list }}
            {{- range $name, $all := .Values.grants }}{{ range $all }}{{ $grants = append $grants (printf "%s=%s" $name .) }}{{ end }}{{ end }}
            {{- with $grants }}
            - {{ printf "--grants=%s" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.timezone }}
            - --timezone={{ . }}
            {{- end }}
            {{- with .Values.metricDelay }}
            - --metric-delay={{ . }}
            {{- end }}
            {{- include "forewarm.scopeFlags" . | nindent 12 }}
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            {{- with .Values.prometheus }}
            - { name: FOREWARM_PROMETHEUS, value: {{ toJson . | quote }} }
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: api, containerPort: {{ int .Values.api.port }} }
            - { name: metrics, containerPort: {{ int .Values.metrics.port }} }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          {{- if not $store.dynamodbTable }}
          volumeMounts: [{ name: store, mountPath: /var/lib/forewarm }]
      volumes:
        - name: store
          persistentVolumeClaim: { claimName: {{ $store.existingClaim | default .Release.Name | quote }} }
          {{- end }}
{{- if not (or $store.dynamodbTable $store.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "forewarm.metadata" (dict "root" . "name" .Release.Name) | nindent 2 }}
  # A reinstall keeps its holds and its record.
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [{{ $store.accessMode }}]
  {{- with include "forewarm.storageClass" . }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: { requests: { storage: {{ quote $store.size }} } }
{{- end }}
