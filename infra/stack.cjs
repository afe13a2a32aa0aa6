// serverless.yml can load CommonJS, but not TypeScript.
const { stack } = require("tsx/cjs/api").require("./stack.ts", __filename);

/** No default is safe for these, so a deployment needs each. A package can be built and inspected with no settings. */
const REQUIRED = {
  FOREWARM_ALARM_EMAIL:
    "so no one would hear the alarms. Give an address, or none if you subscribe to the stack's AlarmTopic yourself or want no alarms",
  FOREWARM_QUEUES:
    "so the stack could read the depth of every queue. Give their ARNs, as in arn:aws:sqs:*:111122223333:jobs-*, or none",
};

const deploys = process.argv.includes("deploy");

try {
  exports.stack = stack({ ...(!deploys && { FOREWARM_CLUSTER: "my-cluster" }), ...process.env });
  const missing = Object.entries(REQUIRED).filter(([name]) => deploys && !process.env[name]?.trim());
  if (missing.length > 0) throw new Error(missing.map(([name, why]) => `${name} is not set, ${why}`).join("\n"));
} catch (error) {
  // osls prints the trace, which would bury the name of the setting.
  throw Object.assign(error, { stack: error.message });
}
