# Made from infra/scale-in.yaml, by: npx vitest run test/unit/controller/io/chart -u
failurePolicy: Fail
matchConstraints:
  resourceRules:
    - apiGroups:
        - ""
      apiVersions:
        - v1
      resources:
        - pods
      operations:
        - UPDATE
variables:
  - name: parts
    expression: |-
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
