/** What the kind of a target's object lets its owner change, and where. */
export interface KindFacts {
  name: string;
  minimumField: string;
  leastMinimum: number;
  /** Absent where there is no HPA, and so no scale-down window. */
  behaviorField?: string | undefined;
  /** It takes KEDA's triggers, and so a cron schedule. */
  hasTriggers: boolean;
  /** Only a Deployment's pods can be put in order for a scale-in. */
  ignoresDeletionCost?: boolean | undefined;
  /** How the simulator differs from it. */
  caveat?: string | undefined;
}

export const SCALED_OBJECT_FACTS: KindFacts = {
  name: "ScaledObject",
  minimumField: "spec.minReplicaCount",
  leastMinimum: 0,
  behaviorField: "spec.advanced.horizontalPodAutoscalerConfig.behavior",
  hasTriggers: true,
};

/** What is known of a target, beyond its settings. */
export interface Facts {
  /** A ScaledObject, when absent. */
  kind?: KindFacts | undefined;
  /** KEDA's settings were not read from a manifest. */
  assumed?: boolean | undefined;
  /** There was no manifest and no --queue-length, so even the kind of trigger is a guess. */
  assumedTrigger?: boolean | undefined;
  /** The cold start is the default, and not one that was given or measured. */
  assumedColdStart?: boolean | undefined;
  /** The throughput is the most that a replica was seen to do, which was never its limit. */
  isLowerBound?: boolean | undefined;
  /** The annotations whose values were measured, as the service will measure them too. */
  measured?: readonly string[] | undefined;
  /** What was measured or doubted while its input was read, as sentences. */
  notes?: readonly string[] | undefined;
  /** Takes a third of the time, for a ranking. Today's figures are the same, and those of the advice are near. */
  isQuick?: boolean | undefined;
  /** The minimum that KEDA has today, where `base-replicas` differs and is not yet in force. */
  minimum?: number | undefined;
  /** forewarm already moves its floor. */
  active?: boolean | undefined;
  /** The service cannot forecast, since nothing says where arrivals are counted. */
  lacksDemand?: boolean | undefined;
  /** Why the service would refuse to move its floor, and what to do about it. */
  refusal?: string | undefined;
}
