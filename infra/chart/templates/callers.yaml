{{- /* The command line proves who calls with a token of this account. See src/api-client/io/caller-token.ts. */}}
{{- if and .Values.admissionPolicy.enabled .Values.api.reachableBy }}
{{- $name := printf "%s-caller" .Release.Name }}
{{- $policy := printf "forewarm-callers.%s.%s" .Release.Namespace $name }}
{{- $metadata := include "forewarm.metadata" (dict "root" . "name" $policy "namespace" "") }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "forewarm.metadata" (dict "root" . "name" $name) | nindent 2 }}
automountServiceAccountToken: false
---
{{- $rule := dict "apiGroups" (list "") "resources" (list "serviceaccounts/token") "resourceNames" (list $name) "verbs" (list "create") }}
{{ include "forewarm.role" (dict "root" . "name" $name "rules" (list $rule) "subjects" .Values.api.reachableBy) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- $metadata | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [serviceaccounts/token]
        resourceNames: [{{ $name | quote }}]
  matchConditions:
    - { name: own-namespace, expression: "request.namespace == '{{ .Release.Namespace }}'" }
  variables:
    - { name: uid, expression: "has(request.userInfo.uid) ? request.userInfo.uid : ''" }
    - name: groups
      expression: "has(request.userInfo.groups) ? request.userInfo.groups.map(group, 'forewarm:group:' + group) : []"
    - name: extra
      expression: >-
        has(request.userInfo.extra)
        ? request.userInfo.extra.map(key, 'forewarm:extra:' + key + '\n' + request.userInfo.extra[key].join('\n'))
        : []
  validations:
    - message: A token of this account must name whoever asks for it, and be for forewarm alone
      expression: >-
        sets.equivalent(object.spec.audiences,
        ['forewarm', 'forewarm:user:' + request.userInfo.username, 'forewarm:uid:' + variables.uid]
        + variables.groups + variables.extra)
    - message: A token of this account may last 10 minutes
      expression: object.spec.expirationSeconds <= 600
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- $metadata | nindent 2 }}
spec:
  policyName: {{ $policy | quote }}
  validationActions: [Deny]
---
# forewarm believes such a token only if the policy was in force when it was issued.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- $metadata | nindent 2 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [{{ $policy | quote }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $policy | quote }} }
subjects: [{ kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }} }]
{{- end }}
