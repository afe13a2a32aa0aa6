# Lets the stack's functions set the deletion cost of pods, for targets with forewarm.dev/scale-in.
# RBAC cannot limit a patch to one annotation, so the policy comes first. It needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: forewarm-scale-in
spec:
  failurePolicy: Fail
  matchConditions:
    - name: is-forewarm
      expression: "'forewarm' in request.userInfo.groups"
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE] }
  variables:
    # Each part of the pod, before and after, with the key in it that may differ.
    - name: parts
      expression: >-
        [
          {
            'before': dyn(oldObject.metadata),
            'after': dyn(object.metadata),
            'free': dyn(['annotations', 'managedFields'])
          },
          {
            'before': dyn(oldObject.metadata.?annotations.orValue({})),
            'after': dyn(object.metadata.?annotations.orValue({})),
            'free': dyn(['controller.kubernetes.io/pod-deletion-cost'])
          }
        ]
  validations:
    - expression: >-
        object.spec == oldObject.spec && variables.parts.all(part,
          part.before.all(key, key in part.free || key in part.after) &&
          part.after.all(key, key in part.free || (key in part.before && part.before[key] == part.after[key])))
      reason: Forbidden
      message: forewarm may change only the deletion cost of a pod
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: forewarm-scale-in
spec:
  policyName: forewarm-scale-in
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: forewarm-scale-in
rules:
  - { apiGroups: [""], resources: [pods], verbs: [patch] }
---
# To confine it to some namespaces, use a RoleBinding in each.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: forewarm-scale-in
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: forewarm-scale-in }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: forewarm }
