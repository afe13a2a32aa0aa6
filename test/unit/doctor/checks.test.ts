import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CODES } from "../../../src/doctor/finding.ts";
import { codes, example, findings, prometheus, sqs, vllm } from "../../support/doctor.ts";

const set = Object.assign;
const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "60" } };
const withCpu = (pod) => set(pod.containers[0].resources, { requests: { cpu: "2" } });
const quota = (gpus, more) => ({
  kind: "ResourceQuota",
  metadata: { name: "gpus" },
  spec: { hard: { "requests.nvidia.com/gpu": gpus }, ...more },
});

test.each(readdirSync("infra/examples").filter((file) => file.endsWith(".yaml")))("the example %s is clean", (file) => {
  expect(findings(file.replace(".yaml", ""))).toEqual([]);
});

test("the manual lists every code, and no other", () => {
  const [, lists] = readFileSync("docs/operate.md", "utf8").split("The codes are stable:");
  const rows = lists.matchAll(/`([a-z-]+)`/g);
  expect(Array.from(rows, ([, code]) => code).sort()).toEqual(CODES.toSorted());
});

test("the settings that the manual shows for GitOps are those of the examples", () => {
  const page = readFileSync("docs/deploy.md", "utf8");
  const shown = [...page.matchAll(/```yaml\n([^`]+)```\n\nThe whole .*\(\.\.\/(.+)\)/g)];
  expect(shown).toHaveLength(readdirSync("infra/examples/gitops").length);
  for (const [, snippet, file] of shown) expect(readFileSync(file, "utf8")).toContain(snippet);
});

describe("one fault draws one finding, which says what to do", () => {
  test.each([
    ["error invalid-spec", /spec.triggers/, sqs, ({ spec }) => delete spec.triggers],
    ["error invalid-spec", /awsRegion/, sqs, ({ trigger }) => set(trigger.metadata, { awsRegion: "europe" })],
    ["error invalid-spec", /metadata.name/, sqs, ({ metadata }) => delete metadata.name],
    ["error unquoted-value", /queueLength: "5"/, sqs, ({ trigger }) => set(trigger.metadata, { queueLength: 5 })],
    ["warning not-opted-in", /mode: observe/, vllm, ({ annotations }) => delete annotations["forewarm.dev/mode"]],
    [
      "warning no-demand",
      /dev\/demand/,
      sqs,
      ({ trigger }) =>
        set(trigger, { type: "redis", metadata: { address: "redis:6379", listName: "jobs", listLength: "5" } }),
    ],
    [
      "warning utilisation-only",
      /waiting work/,
      vllm,
      ({ spec, pod }) =>
        withCpu(pod) && set(spec, { triggers: [cpu, prometheus('sum(DCGM_FI_DEV_GPU_UTIL{pod=~"chat-.*"})')] }),
    ],
    ["error cannot-wake", /minReplicaCount: 1/, vllm, ({ spec }) => delete spec.minReplicaCount],
    [
      "warning cannot-wake",
      /seems to read/,
      vllm,
      ({ spec }) => set(spec, { minReplicaCount: 0, triggers: [prometheus('sum(in_flight{app="chat"})')] }),
    ],
    [
      "warning dead-activation-threshold",
      /activationThreshold of trigger "waiting"/,
      vllm,
      ({ trigger }) => set(trigger.metadata, { activationThreshold: "15" }),
    ],
    ["warning latency-averaged", /metricType: Value/, vllm, ({ spec }) => delete spec.triggers[1].metricType],
    ["warning empty-result-hidden", /"false"/, vllm, ({ trigger }) => delete trigger.metadata.ignoreNullValues],
    [
      "warning empty-result-hidden",
      /remove "or vector/,
      vllm,
      ({ trigger: { metadata } }) => set(metadata, { query: `${metadata.query} or vector(0)` }),
    ],
    ["info no-fallback", /failureThreshold/, sqs, ({ spec }) => delete spec.fallback],
    [
      "warning no-fallback",
      /as one does now/,
      sqs,
      ({ all, spec }) => delete spec.fallback && set(all[0], { status: { health: { s0: { status: "Failing" } } } }),
    ],
    ["warning short-cooldown", /assumed.*cooldownPeriod: 300/, sqs, ({ spec }) => set(spec, { cooldownPeriod: 299 })],
    [
      "warning short-scale-down-window",
      /stabilizationWindowSeconds: 660/,
      vllm,
      ({ annotations }) => set(annotations, { "forewarm.dev/cold-start": "11m" }),
    ],
    ["warning in-flight-ignored", /"true"/, sqs, ({ trigger }) => set(trigger.metadata, { scaleOnInFlight: "False" })],
    [
      "warning short-grace-period",
      /is 300, but the service time is 6m/,
      sqs,
      ({ annotations }) => set(annotations, { "forewarm.dev/service-time": "6m" }),
    ],
    [
      "warning short-grace-period",
      /at least 8m 20s/,
      sqs,
      ({ annotations }) => set(annotations, { "forewarm.dev/throughput": "0.002" }),
    ],
    [
      "warning short-grace-period",
      /at least 8m 20s/,
      sqs,
      ({ annotations }) => set(annotations, { "forewarm.dev/throughput": "2", "forewarm.dev/request-size": "1000" }),
    ],
    ["warning no-readiness-probe", /Deployment render/, sqs, ({ pod }) => delete pod.containers[0].readinessProbe],
    ["warning not-checked", /Deployment render/, sqs, ({ pod }) => delete pod.containers],
    ["error min-above-max", /to 20 or less/, sqs, ({ spec }) => set(spec, { minReplicaCount: 21 })],
    [
      "error min-above-max",
      /base-replicas is 21/,
      sqs,
      ({ annotations }) => set(annotations, { "forewarm.dev/base-replicas": "21" }),
    ],
    ["warning max-above-quota", /needs 20 GPUs.*maxReplicaCount: 19/, sqs, ({ all }) => all.push(quota("19"))],
    [
      "warning paused",
      /paused-scale-in, so idle/,
      sqs,
      ({ annotations }) => set(annotations, { "autoscaling.keda.sh/paused-scale-in": "true" }),
    ],
    [
      "warning paused",
      /neither KEDA nor forewarm/,
      sqs,
      ({ annotations }) => set(annotations, { "autoscaling.keda.sh/paused-replicas": "0" }),
    ],
    [
      "warning idle-replicas",
      /force-activation/,
      sqs,
      ({ spec }) => set(spec, { idleReplicaCount: 0, minReplicaCount: 2 }),
    ],
    ["error idle-replicas", /not below/, sqs, ({ spec }) => set(spec, { idleReplicaCount: 0 })],
    ["warning missing-authentication", /provider: aws/, sqs, ({ trigger }) => delete trigger.authenticationRef],
    [
      "warning missing-authentication",
      /Did you mean render\?/,
      sqs,
      ({ trigger }) => set(trigger.authenticationRef, { name: "rendre" }),
    ],
    [
      "error keda-not-ready",
      /no such queue/,
      sqs,
      ({ all }) =>
        set(all[0], { status: { conditions: [{ type: "Ready", status: "False", message: "no such queue" }] } }),
    ],
  ])("%s: %s", (expected, words, base, change) => {
    const found = base(change);
    expect(codes(found)).toEqual([expected]);
    expect(`${found[0].message} ${found[0].fix}`).toMatch(words);
  });

  test.each([
    ["forewarm.dev/througput", "error", "forewarm.dev/throughput"],
    ["forewarm.dev/coldStart", "error", "forewarm.dev/cold-start"],
    ["forewarm.dev/ttft", "error", "forewarm.dev/max-wait"],
    ["forewarm.dev/tpot", "error", "forewarm.dev/max-token-time"],
    ["forewarm.dev/max-replicas", "error", "forewarm.dev/max-floor"],
    ["forewarm.io/buffer", "error", "forewarm.dev/buffer"],
    ["forwarm.dev/buffer", "error", "forewarm.dev/buffer"],
    ["autoscaling.keda.sh/pause", "warning", "autoscaling.keda.sh/paused"],
  ])("the annotation %s draws a finding of severity %s that suggests %s", (name, severity, intended) => {
    expect(sqs(({ annotations }) => set(annotations, { [name]: "1" }))).toMatchObject([
      { code: "unknown-annotation", severity, fix: `Rename it to ${intended}, or remove it.` },
    ]);
  });
});

test("every bad annotation is reported, and hides no other finding", () => {
  const found = sqs(({ annotations, spec }) => {
    for (const name of ["cold-start", "demand", "state"]) annotations[`forewarm.dev/${name}`] = "?";
    delete spec.fallback;
  });
  expect(codes(found)).toEqual([...Array(3).fill("error invalid-annotation"), "info no-fallback"]);
});

test("a workload and an authentication in another file are no error, but in a cluster their absence is", () => {
  const alone = ({ all }) => all.splice(1);
  expect(codes(sqs(alone))).toEqual(["info missing-workload", "info missing-authentication"]);
  expect(codes(sqs(alone, ["Deployment", "TriggerAuthentication"]))).toEqual([
    "error missing-workload",
    "error missing-authentication",
  ]);
});

describe("what only resembles a fault draws nothing", () => {
  const only = (query) => [vllm, ({ spec }) => set(spec, { triggers: [prometheus(query)] })];

  test.each(
    Object.entries({
      "no annotations at all": [sqs, ({ metadata }) => set(metadata, { annotations: null })],
      "other tools' annotations": [sqs, ({ annotations }) => set(annotations, { "example.com/mode": "x", team: "ml" })],
      "a pause that is off": [sqs, ({ annotations }) => set(annotations, { "autoscaling.keda.sh/paused": "false" })],
      "utilisation beside a queue": [vllm, ({ spec, pod }) => withCpu(pod) && spec.triggers.push(cpu)],
      "the request rate of a latency histogram": only("sum(rate(request_duration_seconds_count[1m]))"),
      "a latency only in a label": only('sum(queued{class="low-latency/eu"})'),
      "a gateway that can wake it": [
        vllm,
        ({ spec }) => set(spec, { minReplicaCount: 0, triggers: [prometheus("sum(vllm:x) + sum(envoy_rq_active)")] }),
      ],
      "a base that keeps it awake": [
        vllm,
        ({ spec, annotations }) => {
          delete spec.minReplicaCount;
          set(annotations, { "forewarm.dev/mode": "active", "forewarm.dev/base-replicas": "1" });
        },
      ],
      "an activation threshold under forewarm's own floor": [
        sqs,
        ({ spec, annotations, trigger }) => {
          spec.triggers.push({
            type: "cron",
            metadata: { timezone: "UTC", start: "0 3 * * *", end: "0 4 * * *", desiredReplicas: "1" },
          });
          spec.minReplicaCount = 4;
          annotations["forewarm.dev/state"] = '{"version":1,"base":null,"floor":4}';
          trigger.metadata.activationQueueLength = "3";
        },
      ],
      "a short cooldown that never applies": [vllm, ({ spec }) => set(spec, { cooldownPeriod: 10 })],
      "a quota that is just enough, or binds other pods": [
        sqs,
        ({ all }) => all.push(quota(20), quota(1, { scopes: ["Terminating"] })),
      ],
      "a queue named by the environment": [
        sqs,
        ({ trigger }) => set(trigger, { metadata: { queueURLFromEnv: "QUEUE_URL", awsRegion: "eu-west-1" } }),
      ],
    }),
  )("%s", (_, [base, change]) => {
    expect(base(change)).toEqual([]);
  });
});

describe("a tool that applies minReplicaCount", () => {
  const argo = { "argocd.argoproj.io/instance": "inference" };
  const chart = { "app.kubernetes.io/managed-by": "Helm" };

  test.each([
    ["argo-cd", { ...argo, ...chart }, "RespectIgnoreDifferences=true"],
    ["flux-kustomization", { "kustomize.toolkit.fluxcd.io/name": "inference" }, "in the Kustomization, set ignore"],
    ["flux-helm-release", { "helm.toolkit.fluxcd.io/name": "inference", ...chart }, "driftDetection.ignore"],
  ])("is told its own setting, which the example %s has", (name, labels, setting) => {
    const owned = ({ metadata }) => set(metadata, { labels });
    expect(vllm(owned)).toMatchObject([{ code: "gitops-conflict", fix: expect.stringContaining(setting) }]);
    expect(vllm((parts) => owned(parts) && parts.all.push(...example(`gitops/${name}`)))).toEqual([]);
  });

  test("is still in the way when Argo CD ignores the difference but not at a sync", () => {
    const [application] = example("gitops/argo-cd");
    application.spec.syncPolicy.syncOptions = [];
    expect(codes(vllm(({ all }) => all.push(application)))).toEqual(["warning gitops-conflict"]);
  });

  /** Whether the doctor takes a tool's example, once `change` is made to its spec, to spare media/chat. */
  function isSpared(name, marks, change) {
    const [owner] = example(`gitops/${name}`);
    change(owner.spec);
    const labels = { ...marks, team: "ml" };
    const found = vllm(({ all, metadata }) => set(metadata, { labels, namespace: "media" }) && all.push(owner));
    return !found.some(({ code }) => code === "gitops-conflict");
  }

  test.each([
    [{ group: undefined }, false],
    [{ namespace: "search" }, false],
    [{ name: "ch*" }, false],
    [{ group: "*", kind: "Scaled*", name: "chat", namespace: "media" }, true],
  ])("Argo CD's rule with %o spares it: %s", (rule, spared) => {
    expect(isSpared("argo-cd", argo, (spec) => set(spec.ignoreDifferences[0], rule))).toBe(spared);
  });

  test.each([
    [{ kind: "*" }, false],
    [{ group: "apps" }, false],
    [{ namespace: "search" }, false],
    [{ name: "cha" }, false],
    [{ name: "x(a|chat|b)" }, false],
    [{ labelSelector: "team=web" }, false],
    [{ annotationSelector: "team=ml" }, false],
    [{ kind: "(Deployment|ScaledObject)", name: "c.*a.*", group: "keda\\.sh", labelSelector: "team=ml" }, true],
  ])("Flux's target with %o spares it: %s", (target, spared) => {
    const marks = { "kustomize.toolkit.fluxcd.io/name": "inference" };
    expect(isSpared("flux-kustomization", marks, (spec) => set(spec.ignore[0].target, target))).toBe(spared);
  });

  test("is told to move the minimum to the annotation when it is Helm", () => {
    const [found] = vllm(({ metadata }) => set(metadata, { labels: chart }));
    expect(found.fix).toContain('forewarm.dev/base-replicas: "1"');
  });

  test("is no trouble when the manifest leaves the field out", () => {
    expect(sqs(({ metadata }) => set(metadata, { labels: argo }))).toEqual([]);
  });
});
