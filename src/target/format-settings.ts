import { formatDuration } from "../series/duration.ts";
import { formatTokenTime } from "../text/format.ts";
import type { AnnotationName } from "./annotations.ts";
import { formatColdStart, type Settings } from "./settings.ts";

const formatAmount = (value: number): string => String(Number(value.toPrecision(6)));

function ifSet<T>(value: T | undefined, format: (value: T) => string = String): string | undefined {
  return value === undefined ? undefined : format(value);
}

/** Each setting as its annotation takes it. Undefined where it is not set. */
export function formatSettings(settings: Settings): Partial<Record<AnnotationName, string | undefined>> {
  return {
    throughput: ifSet(settings.throughput, formatAmount),
    "service-time": ifSet(settings.serviceTime, formatDuration),
    "max-batch": ifSet(settings.maxBatch, formatAmount),
    "token-time": ifSet(settings.tokenTime, formatTokenTime),
    "first-token-time": ifSet(settings.firstTokenTime, formatTokenTime),
    routing: settings.routing,
    "request-size": settings.requestSize === 1 ? undefined : ifSet(settings.requestSize, formatAmount),
    "cold-start": formatColdStart(settings),
    "model-load": ifSet(settings.modelLoad, formatDuration),
    "pods-per-node": ifSet(settings.podsPerNode),
    "node-linger": ifSet(settings.nodeLinger, formatDuration),
    "scale-in": settings.scaleIn,
    "warm-up": formatDuration(settings.warmUp),
    "late-cost": String(settings.lateCost),
    "max-wait": formatDuration(settings.maxWait),
    "max-token-time": ifSet(settings.maxTokenTime, formatTokenTime),
    timeout: ifSet(settings.timeout, formatDuration),
    "busy-cpu": ifSet(settings.busyCpu, (share) => formatAmount(share * 100)),
    "idle-budget": ifSet(settings.idleBudget),
    "quiet-window": formatDuration(settings.quietWindow),
    "base-replicas": String(settings.base),
    "max-floor": ifSet(settings.maxFloor),
    buffer: String(settings.buffer),
    timezone: settings.timezone,
    holidays: String(settings.holidays),
  };
}
