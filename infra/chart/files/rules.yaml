# Made from the manifests in infra/, by: npx vitest run test/unit/controller/io/chart -u
kinds:
  - scaledjobs
  - horizontalpodautoscalers
  - inferenceservices
  - llminferenceservices
service:
  - apiGroups:
      - keda.sh
    resources:
      - scaledobjects
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - keda.sh
    resources:
      - scaledjobs
    verbs:
      - list
      - patch
  - apiGroups:
      - autoscaling
    resources:
      - horizontalpodautoscalers
    verbs:
      - list
      - patch
  - apiGroups:
      - serving.kserve.io
    resources:
      - inferenceservices
    verbs:
      - list
      - patch
  - apiGroups:
      - serving.kserve.io
    resources:
      - llminferenceservices
    verbs:
      - list
      - patch
  - apiGroups:
      - apps
    resources:
      - deployments
      - statefulsets
    verbs:
      - list
  - apiGroups:
      - leaderworkerset.x-k8s.io
    resources:
      - leaderworkersets
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
  - apiGroups:
      - events.k8s.io
    resources:
      - events
    verbs:
      - create
release:
  - apiGroups:
      - keda.sh
    resources:
      - scaledobjects
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - keda.sh
    resources:
      - scaledjobs
    verbs:
      - list
      - patch
  - apiGroups:
      - autoscaling
    resources:
      - horizontalpodautoscalers
    verbs:
      - list
      - patch
  - apiGroups:
      - serving.kserve.io
    resources:
      - inferenceservices
    verbs:
      - list
      - patch
  - apiGroups:
      - serving.kserve.io
    resources:
      - llminferenceservices
    verbs:
      - list
      - patch
policy:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - keda.sh
          - autoscaling
          - serving.kserve.io
        apiVersions:
          - "*"
        resources:
          - scaledobjects
          - scaledjobs
          - horizontalpodautoscalers
          - inferenceservices
          - llminferenceservices
        operations:
          - UPDATE
  variables:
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
  validations:
    - expression: >-
        variables.parts.all(part,
          part.before.all(key, key in part.free || key in part.after) &&
          part.after.all(key, key in part.free || (key in part.before && part.before[key] == part.after[key])))
      reason: Forbidden
      message: forewarm may change only minReplicaCount or minReplicas, its state
        annotation and force-activation
    - expression: oldObject.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue('')
        ==
        object.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue('')
        || request.kind.kind == 'InferenceService' &&
        [oldObject.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue(''),
        object.metadata.?annotations[?'serving.kserve.io/deploymentMode'].orValue('')]
        in [['', 'Standard'], ['RawDeployment', 'Standard'], ['Serverless',
        'Knative']]
      reason: Forbidden
      message: forewarm may change only the floor, and not
        serving.kserve.io/deploymentMode
