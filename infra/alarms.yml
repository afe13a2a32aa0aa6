# Only no-tick treats silence as a fault, so a stopped service sets off one alarm rather than all.
Resources:
  # It carries only the states of these alarms. CloudWatch cannot publish to a topic under the AWS-managed key,
  # so it is encrypted only with FOREWARM_KMS_KEY.
  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [{ Ref: AlarmTopic }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: cloudwatch.amazonaws.com }
            Action: sns:Publish
            Resource: { Ref: AlarmTopic }
            Condition:
              StringEquals:
                aws:SourceAccount: { Ref: "AWS::AccountId" }

  # Without FILL, CloudWatch would look further back for real points, and fire minutes later.
  NoTickAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-no-tick" }
      AlarmDescription: No tick for five minutes. Floors are stuck where they were. See docs/runbook.md#no-tick
      Metrics:
        - Id: ticks
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Forewarm
              MetricName: Ticks
              Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
            Stat: Sum
            Period: 60
        - Id: filled
          Expression: FILL(ticks, 0)
      EvaluationPeriods: 5
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  TargetsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-targets-failing" }
      AlarmDescription: For five minutes, some target could not be decided or patched. See docs/runbook.md#targets-failing
      Namespace: Forewarm
      MetricName: Targets
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }, { Name: State, Value: failing }]
      Statistic: Minimum
      Period: 60
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  FitsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-fits-failing" }
      AlarmDescription: Fits have failed in two hours running. See docs/runbook.md#fits-failing
      Namespace: Forewarm
      MetricName: FitErrors
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  StaleModelsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-stale-models" }
      AlarmDescription: A model has missed its hourly fits, and is dropped when a day old. See docs/runbook.md#stale-models
      Namespace: Forewarm
      MetricName: StaleModels
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-dead-letters" }
      AlarmDescription: A request for a fit failed every retry. See docs/runbook.md#dead-letters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: { "Fn::GetAtt": [FitDeadLetterQueue, QueueName] } }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  FloorWithoutPodsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-floor-without-pods" }
      AlarmDescription: A floor was raised, but its replicas did not follow. See docs/runbook.md#floor-without-pods
      Namespace: Forewarm
      MetricName: FloorsWithoutPods
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  FloorContestedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-floor-contested" }
      AlarmDescription: Another writer keeps putting minReplicaCount back. See docs/runbook.md#floor-contested
      Namespace: Forewarm
      MetricName: ContestedFloors
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  IdleBudgetAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-idle-budget" }
      AlarmDescription: Floors kept too many replicas idle, and have come down. See docs/runbook.md#idle-budget
      Namespace: Forewarm
      MetricName: IdleBudgetsSpent
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  # Half an hour, so that a passing slowdown pages nobody.
  AnnotationContradictedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-annotation-contradicted" }
      AlarmDescription: The measurements contradict an annotation. See docs/runbook.md#annotation-contradicted
      Namespace: Forewarm
      MetricName: ContradictedAnnotations
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 6
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

  # The default is three ordinary cold starts, which KEDA alone would have outlasted.
  OldMessageAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: { "Fn::Sub": "${AWS::StackName}-old-message" }
      AlarmDescription: A message has waited too long in a target's queue. See docs/runbook.md#old-message
      Namespace: Forewarm
      MetricName: MaxOldestMessageAge
      Dimensions: [{ Name: Stack, Value: { Ref: "AWS::StackName" } }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: ${env:FOREWARM_OLDEST_MESSAGE_SECONDS, 900}
      TreatMissingData: notBreaching
      AlarmActions: [{ Ref: AlarmTopic }]
      OKActions: [{ Ref: AlarmTopic }]

Outputs:
  AlarmTopic:
    Description: Subscribe your pager to it
    Value: { Ref: AlarmTopic }
