import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// No test may find real credentials, a real endpoint or the user's cluster.
const env = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: "testing",
  AWS_REGION: "us-east-1",
  AWS_ENDPOINT_URL: "http://127.0.0.1:0",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  KUBECONFIG: "/dev/null",
};

// Test files share their modules, which saves much of their time. One that mocks a module would mock it for the others.
const mocking = ["test/unit/backtest/all.test.ts"];

export default defineConfig({
  test: {
    // The default leaves a core idle, which on a small CI machine is half of it.
    maxWorkers: "100%",
    projects: [
      {
        test: {
          name: "unit",
          env,
          include: ["test/unit/**/*.test.ts"],
          exclude: mocking,
          testTimeout: 60_000,
          hookTimeout: 60_000,
          isolate: false,
        },
      },
      { test: { name: "unit-isolated", env, include: mocking, testTimeout: 60_000 } },
      {
        test: {
          name: "integration",
          env,
          include: ["test/integration/**/*.test.ts"],
          globalSetup: "test/support/build-once.ts",
          setupFiles: "test/support/restore-environment.ts",
          isolate: false,
          // A file spends about a third of its time waiting for servers.
          maxWorkers: availableParallelism() + 1,
          sequence: { groupOrder: 1 },
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
