# RBAC cannot limit a patch to some fields. This policy does, for forewarm's functions and its release CronJob.
# It needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: forewarm
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # generated: resources
      - apiGroups: [keda.sh, autoscaling, serving.kserve.io]
        apiVersions: ["*"]
        resources: [scaledobjects, scaledjobs, horizontalpodautoscalers, inferenceservices, llminferenceservices]
        operations: [UPDATE]
      # end
  matchConditions:
    - name: is-forewarm
      expression: >-
        'forewarm' in request.userInfo.groups ||
        request.userInfo.username == 'system:serviceaccount:forewarm:forewarm-release'
  variables:
    # Each part of the object, before and after, with the keys in it that may differ.
    # The API server itself moves generation and managedFields.
    # generated: parts
    - name: parts
      expression: >-
        [
          {
            'before': dyn(oldObject.?spec.orValue({})),
            'after': dyn(object.?spec.orValue({})),
            'free': dyn(['minReplicaCount', 'minReplicas', 'predictor', 'scaling', 'prefill'])
          },
          {
            'before': dyn(oldObject.?spec.?predictor.orValue({})),
            'after': dyn(object.?spec.?predictor.orValue({})),
            'free': dyn(['minReplicas'])
          },
          {
            'before': dyn(oldObject.?spec.?scaling.orValue({})),
            'after': dyn(object.?spec.?scaling.orValue({})),
            'free': dyn(['minReplicas'])
          },
          {
            'before': dyn(oldObject.?spec.?prefill.orValue({})),
            'after': dyn(object.?spec.?prefill.orValue({})),
            'free': dyn(['scaling'])
          },
          {
            'before': dyn(oldObject.?spec.?prefill.?scaling.orValue({})),
            'after': dyn(object.?spec.?prefill.?scaling.orValue({})),
            'free': dyn(['minReplicas'])
          },
          {
            'before': dyn(oldObject.?metadata.orValue({})),
            'after': dyn(object.?metadata.orValue({})),
            'free': dyn(['annotations', 'generation', 'managedFields'])
          },
          {
            'before': dyn(oldObject.metadata.?annotations.orValue({})),
            'after': dyn(object.metadata.?annotations.orValue({})),
            'free': dyn(['forewarm.dev/state', 'autoscaling.keda.sh/force-activation', 'serving.kserve.io/deploymentMode', 'prefill.forewarm.dev/state'])
          },
        ]
    # end
  validations:
    - expression: >-
        variables.parts.all(part,
          part.before.all(key, key in part.free || key in part.after) &&
          part.after.all(key, key in part.free || (key in part.before && part.before[key] == part.after[key])))
      reason: Forbidden
      message: forewarm may change only minReplicaCount or minReplicas, its state annotation and force-activation
    # The policy sees an object after other webhooks have changed it.
    # generated: rewrites
    - expression: >-
        oldObject.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue('') ==
        object.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue('') ||
        request.kind.kind == 'InferenceService' &&
        [oldObject.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue(''),
        object.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue('')] in
        [['', 'Standard'], ['RawDeployment', 'Standard'], ['Serverless', 'Knative']]
      reason: Forbidden
      message: forewarm may change only the floor, and not serving.kserve.io/deploymentMode
    # end
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: forewarm
spec:
  policyName: forewarm
  validationActions: [Deny]
