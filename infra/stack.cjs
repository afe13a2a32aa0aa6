// serverless.yml can load CommonJS, but not TypeScript.
const { stack } = require("tsx/cjs/api").require("./stack.ts", __filename);

// A package can be built and inspected with no settings at all. A deployment needs a real cluster.
const deploys = process.argv.includes("deploy");
const placeholder = deploys ? {} : { FOREWARM_CLUSTER: "my-cluster" };

try {
  exports.stack = stack({ ...placeholder, ...process.env });
  if (deploys && !process.env.FOREWARM_ALARM_EMAIL?.trim()) {
    throw new Error(
      "FOREWARM_ALARM_EMAIL is not set, so no one would hear the alarms. " +
        "Give an address, or none if you subscribe to the stack's AlarmTopic yourself or want no alarms",
    );
  }
  if (!process.env.FOREWARM_QUEUES?.trim()) {
    console.error(
      "FOREWARM_QUEUES is not set, so the stack may read the depth of every queue. List them, or say none.",
    );
  }
} catch (error) {
  // osls prints the trace, which would bury the name of the setting.
  throw Object.assign(error, { stack: error.message });
}
