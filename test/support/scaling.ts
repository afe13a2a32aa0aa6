import { DEFAULT_SCALING, QUEUE_TRIGGER } from "../../src/target/scaling.ts";

/** KEDA's defaults, with one trigger on a queue that is described in the words of its manifest. */
export function queueScaling({ queueLength = 5, activationQueueLength = 0, scaleOnInFlight = true, ...scaling } = {}) {
  const signal = scaleOnInFlight ? "inside" : "waiting";
  const trigger = { ...QUEUE_TRIGGER, signal, threshold: queueLength, activation: activationQueueLength };
  return { ...DEFAULT_SCALING, triggers: [trigger], ...scaling };
}
