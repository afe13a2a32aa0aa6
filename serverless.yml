# One stack a stage, named forewarm-STAGE. Its settings come from .env.STAGE: see docs/deploy.md.
service: forewarm
configValidationMode: error
useDotenv: true

provider:
  name: aws
  stage: main
  region: ${env:AWS_REGION, "us-east-1"}
  runtime: nodejs24.x
  architecture: arm64
  versionFunctions: false
  logRetentionInDays: 30
  stackTags: ${self:custom.stack.tags, null}
  tags: ${self:custom.stack.tags, null}
  deploymentBucket:
    blockPublicAccess: true
  environment:
    FOREWARM_STACK: { Ref: "AWS::StackName" }
    FOREWARM_TABLE: { Ref: Table }
    FOREWARM_FIT_QUEUE: { Ref: FitQueue }
  logs:
    httpApi:
      format: '{"requestId":"$context.requestId","time":"$context.requestTime","caller":"$context.identity.userArn","method":"$context.httpMethod","path":"$context.path","status":"$context.status"}'

package:
  excludeDevDependencies: false
  patterns: ["!**", "dist/functions/*.mjs"]

custom:
  stack: ${file(infra/stack.cjs):stack}

functions:
  dispatch:
    description: Asks for a fit of every target
    handler: dist/functions/dispatch.handler
    role: DispatchRole
    memorySize: 512
    timeout: 60
    vpc: ${self:custom.stack.vpc}
    environment: ${self:custom.stack.clusterEnvironment}
    # After half an hour, the next dispatch is nearer than this one.
    maximumEventAge: 1800
    events:
      - schedule: rate(1 hour)

  fit:
    description: Fits a target's model to its history
    handler: dist/functions/fit.handler
    role: FitRole
    # One whole CPU.
    memorySize: 1769
    timeout: 120
    vpc: ${self:custom.stack.vpc}
    environment: ${self:custom.stack.forecastingEnvironment}
    events:
      - sqs:
          arn: { "Fn::GetAtt": [FitQueue, Arn] }
          batchSize: 4
          # The hourly fits must leave most of CloudWatch's 50 reads a second to the ticks.
          maximumConcurrency: 5
          functionResponseType: ReportBatchItemFailures

  reconcile:
    description: Decides and sets every floor
    handler: dist/functions/reconcile.handler
    role: ReconcileRole
    # For the CPU that comes with it.
    memorySize: 1769
    # The lease lasts 55 seconds, and no tick may outlive its lease.
    timeout: 55
    vpc: ${self:custom.stack.vpc}
    environment: ${self:custom.stack.forecastingEnvironment}
    # The next tick is the retry.
    maximumRetryAttempts: 0
    maximumEventAge: 60
    events:
      - schedule: rate(1 minute)
      - eventBridge:
          pattern:
            source: [forewarm]
            detail-type: [OverrideChanged]
            detail:
              stack: [{ Ref: "AWS::StackName" }]
          retryPolicy: { maximumEventAge: 60 }

  api:
    description: Serves targets, plans and overrides
    handler: dist/functions/api.handler
    role: ApiRole
    memorySize: 1024
    # API Gateway waits for 30 seconds.
    timeout: 25
    events: ${self:custom.stack.apiEvents}

  widget:
    description: Draws a target's next 48 hours on the dashboard
    handler: dist/functions/widget.handler
    role: WidgetRole
    memorySize: 1024
    timeout: 25

resources:
  - Description: forewarm raises a KEDA ScaledObject's floor one cold start before each forecast peak
  - ${file(infra/resources.yml)}
  - ${file(infra/dashboards.yml)}
  - ${file(infra/alarms.yml)}
  - ${self:custom.stack.resources}
