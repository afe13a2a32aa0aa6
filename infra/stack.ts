import { ROUTES, THROTTLE } from "../src/api/io/routes.ts";
import { SERVICE_GROUP } from "../src/doctor/access.ts";
import { protection } from "./protection.ts";
import { arnOf, CLUSTER_FUNCTIONS, roles } from "./roles.ts";
import { readSettings, type Settings } from "./settings.ts";

/** An entry is tied to one incarnation of its role, so the stack that makes the role makes the entry too. */
function accessEntries({ FOREWARM_CLUSTER }: Settings): Record<string, object> {
  const entry = (name: string): object => ({
    Type: "AWS::EKS::AccessEntry",
    Properties: {
      ClusterName: FOREWARM_CLUSTER,
      PrincipalArn: arnOf(`${name}Role`),
      KubernetesGroups: [SERVICE_GROUP],
    },
  });
  return Object.fromEntries(CLUSTER_FUNCTIONS.map((name) => [`${name}AccessEntry`, entry(name)]));
}

function alarmEmail(Endpoint: string): object {
  return {
    Type: "AWS::SNS::Subscription",
    Properties: { TopicArn: { Ref: "AlarmTopic" }, Protocol: "email", Endpoint },
  };
}

/** The parts of serverless.yml that follow from the operator's settings, or from the code. */
export function stack(environment: NodeJS.ProcessEnv): object {
  const settings = readSettings(environment);
  const {
    FOREWARM_SUBNETS: subnetIds,
    FOREWARM_SECURITY_GROUPS: securityGroupIds,
    FOREWARM_ALARM_EMAIL: email,
  } = settings;
  const throttle = { ThrottlingRateLimit: THROTTLE.rate, ThrottlingBurstLimit: THROTTLE.burst };
  return {
    clusterEnvironment: settings.clusterEnvironment,
    forecastingEnvironment: settings.forecastingEnvironment,
    tags: settings.FOREWARM_TAGS,
    vpc: subnetIds ? { subnetIds, securityGroupIds } : false,
    apiEvents: ROUTES.map(({ method, path }) => ({ httpApi: { method, path, authorizer: { type: "aws_iam" } } })),
    resources: {
      Resources: {
        ...roles(settings),
        ...(settings.FOREWARM_ACCESS_ENTRIES && accessEntries(settings)),
        ...(email && { AlarmEmail: alarmEmail(email) }),
      },
      extensions: { ...protection(settings), HttpApiStage: { Properties: { DefaultRouteSettings: throttle } } },
    },
  };
}
