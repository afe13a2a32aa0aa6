# What forewarm may do in the cluster. The EKS access entries put its functions' roles in the group "forewarm".
# To confine it to some namespaces, replace the ClusterRoleBinding with a RoleBinding in each: see docs/deploy.md.
# It reads no Secret, and only the ConfigMaps that you grant by name, as that page shows.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: forewarm
rules:
  # admission-policy.yaml narrows each patch to the floor. You may take out any kind but ScaledObjects.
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
  # Ready replicas, GPUs a pod, and the variable that queueURLFromEnv names.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list]
  # Cold starts.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # Why a floor moved, for kubectl describe.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: forewarm
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: forewarm }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: forewarm }
