# docs/deploy.md is the manual.

image:
  # Required. No image is published: build the Dockerfile, and push it to a registry of your own.
  repository: ""
  # The chart's appVersion, when empty.
  tag: ""
  # As in sha256:..., in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the others stand by. More than one needs DynamoDB or a ReadWriteMany volume.
replicas: 1

# Only these namespaces, with a RoleBinding in each. All of them, when empty.
namespaces: []
# Only objects with these labels, as in team=media.
selector: ""
# The kinds that forewarm may list and patch, besides ScaledObjects.
# generated: kinds
kinds: [scaledjobs, horizontalpodautoscalers, inferenceservices, llminferenceservices]
# end
# The ConfigMaps that a queueURLFromEnv comes from, by namespace, as in {media: [render-settings]}.
configMaps: {}

# The GPUs of each pool, as in {a100: 16}.
pools: {}
# The GPUs of each pool that are paid for in advance, as in {a100: 8}.
reserved: {}
# Each namespace's highest priority in a pool, as in {search: 10}. The default is 0.
priorities: {}
# The percent of each pool that a namespace may take, as in {search: 75, "*": 25}.
shares: {}
# What a namespace may read beside its own, as in {shop: ["prometheus:rabbitmq", "sqs:jobs-*"]}.
grants: {}
# How long after its end a minute of demand is visible, as in 30s. The default of 2m suits CloudWatch.
metricDelay: ""
# The IANA zone of targets with no timezone annotation and no cron trigger, as in Europe/Berlin. The default is UTC.
timezone: ""

# The servers that a demand annotation may name, as in {main: {url: "http://prometheus.monitoring:9090"}}.
# To keep a token out of these values, set FOREWARM_PROMETHEUS from a Secret under env instead.
prometheus: {}

store:
  size: 2Gi
  # When empty, the cluster's default, or else its only one.
  storageClass: ""
  accessMode: ReadWriteOnce
  # A PersistentVolumeClaim of your own.
  existingClaim: ""
  # A DynamoDB table, in place of a volume.
  dynamodbTable: ""

api:
  # "::" in a cluster that has only IPv6.
  host: 0.0.0.0
  # The API server must be able to reach this port of the pod. Default firewalls on EKS and GKE let 10250 through.
  port: 10250
  # Who may reach the API through the API server's proxy. RBAC then decides, by namespace, what each may do.
  reachableBy:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated" }
  # Whoever has Kubernetes' view role in a namespace may read its targets, and edit or admin may override them.
  aggregateRoles: true

metrics:
  port: 9090
  # With auto, both are installed if the cluster has the Prometheus Operator. They get the labels that its Prometheus
  # selects by, unless the chart is rendered with no cluster, as by Argo CD: then give those labels here.
  podMonitor: { enabled: auto, interval: 15s, labels: {} }
  alerts: { enabled: auto, labels: {} }
  dashboard: { enabled: false, labels: { grafana_dashboard: "1" } }

# Narrows forewarm's patches to the floor, and lets the command line prove who calls. It needs Kubernetes 1.30 or later.
admissionPolicy:
  enabled: true

# Lets forewarm patch pods, which targets with forewarm.dev/scale-in need. The admission policy narrows that to their deletion cost.
scaleIn:
  enabled: false

# Restores the base of each floor that forewarm has stopped renewing.
release:
  enabled: true
  schedule: "*/5 * * * *"

serviceAccount:
  # Such as eks.amazonaws.com/role-arn, for SQS, CloudWatch or DynamoDB.
  annotations: {}

resources:
  requests: { cpu: 250m, memory: 512Mi }
  limits: { memory: 512Mi }

# Where the platform assigns the user, as OpenShift does, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }

env: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
