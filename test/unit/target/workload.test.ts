import { expect, test } from "vitest";
import { parseQuantity } from "../../../src/target/quantity.ts";
import { countGpus, uncountedGpus, workloadSchema } from "../../../src/target/workload.ts";

const container = (limits, rest = {}) => ({ name: "main", resources: { limits }, ...rest });
const workloadOf = (pod) =>
  workloadSchema.parse({
    kind: "Deployment",
    metadata: { name: "a" },
    spec: { selector: {}, template: { spec: pod } },
  });

test("reads each form of a quantity, and nothing else", () => {
  const forms = { "1k": 1000, "2000m": 2, "1.5Gi": 1.5 * 2 ** 30, "1e3": 1000, "1E": 1e18, "+.5": 0.5, "3.": 3 };
  expect(Object.keys(forms).map(parseQuantity)).toEqual(Object.values(forms));
  for (const text of ["", "1K", "0x10", "one", "1ki", "Infinity"]) expect(parseQuantity(text)).toBeUndefined();
});

test.each([
  "nvidia.com/gpu",
  "nvidia.com/gpu.shared",
  "nvidia.com/mig-1g.5gb",
  "amd.com/gpu",
  "aws.amazon.com/neuron",
  "aws.amazon.com/neuroncore",
  "aws.amazon.com/neurondevice",
  "habana.ai/gaudi",
  "google.com/tpu",
])("counts %s", (resource) => {
  const workload = workloadOf({ containers: [container({ [resource]: "1k", cpu: 4 }), container({ [resource]: 2 })] });
  expect([countGpus(workload), uncountedGpus(workload)]).toEqual([1002, undefined]);
});

test("counts a sidecar's GPUs beside the others, and an init container's in their place", () => {
  const gpus = (count, rest) => container({ "nvidia.com/gpu": count }, rest);
  expect(countGpus(workloadOf({ containers: [gpus(2)], initContainers: [gpus(1, { restartPolicy: "Always" })] }))).toBe(
    3,
  );
  expect(countGpus(workloadOf({ containers: [gpus(2)], initContainers: [gpus(4)] }))).toBe(4);
});

test.each([
  [{ containers: [container({ "nvidia.com/gpu": "-1" })] }, 0, '"-1" of nvidia.com/gpu'],
  [{ containers: [container({})], resourceClaims: [{ name: "gpu" }] }, 1, "resourceClaims"],
  [{ containers: [container({ "example.com/npu": "1" })] }, 0, "example.com/npu"],
  [{ containers: [container({ cpu: "1" })] }, 0, "no accelerator"],
])("says what it cannot count: %#", (pod, count, words) => {
  expect([countGpus(workloadOf(pod)), uncountedGpus(workloadOf(pod))]).toEqual([count, expect.stringContaining(words)]);
});
