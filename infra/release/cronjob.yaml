# Runs `forewarm release --expired`. It needs nothing from AWS, so a dead service cannot keep GPUs running.
# Apply it with its program: npm run --silent cronjob | kubectl apply --server-side -f -
apiVersion: v1
kind: Namespace
metadata:
  name: forewarm
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: forewarm-release
  namespace: forewarm
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: forewarm-release
rules:
  # generated: rules
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, patch]
  - apiGroups: [keda.sh]
    resources: [scaledjobs]
    verbs: [list, patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, patch]
  - apiGroups: [serving.kserve.io]
    resources: [inferenceservices]
    verbs: [list, patch]
  - apiGroups: [serving.kserve.io]
    resources: [llminferenceservices]
    verbs: [list, patch]
  # end
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: forewarm-release
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: forewarm-release }
subjects:
  - { kind: ServiceAccount, name: forewarm-release, namespace: forewarm }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: forewarm-release
  namespace: forewarm
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 240
      template:
        spec:
          serviceAccountName: forewarm-release
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: release
              image: node:24-alpine
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              resources:
                requests: { cpu: 50m, memory: 128Mi }
                limits: { memory: 384Mi }
              command: [sh, -c, "gunzip < release.mjs.gz | node --input-type=module"]
              workingDir: /program
              volumeMounts: [{ name: program, mountPath: /program }]
          volumes: [{ name: program, configMap: { name: forewarm-release } }]
