# Targets are found by SEARCH and by a dashboard variable, so a new one needs no edit here.
# A dashboard's name is global to the account, and so holds the region.
Resources:
  FleetDashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName:
        Fn::Sub: ${AWS::StackName}-${AWS::Region}-fleet
      DashboardBody:
        Fn::Sub: |
          {
            "start": "-P1D",
            "widgets": [
              {
                "type": "alarm",
                "width": 24,
                "height": 3,
                "properties": {
                  "title": "Alarms",
                  "alarms": [
                    "${NoTickAlarm.Arn}",
                    "${TargetsFailingAlarm.Arn}",
                    "${FitsFailingAlarm.Arn}",
                    "${StaleModelsAlarm.Arn}",
                    "${DeadLettersAlarm.Arn}",
                    "${FloorWithoutPodsAlarm.Arn}",
                    "${FloorContestedAlarm.Arn}",
                    "${IdleBudgetAlarm.Arn}",
                    "${AnnotationContradictedAlarm.Arn}",
                    "${OldMessageAlarm.Arn}"
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "Targets by state",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "stacked": true,
                  "period": 60,
                  "yAxis": {"left": {"min": 0, "label": "targets", "showUnits": false}},
                  "metrics": [
                    [{"expression": "SEARCH('{Forewarm,Stack,State} Stack=\"${AWS::StackName}\" MetricName=\"Targets\"', 'Average', 60)", "id": "states", "label": ""}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "Replica-hours held above base, running total",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"min": 0, "label": "replica-hours", "showUnits": false}},
                  "metrics": [
                    [{"expression": "RUNNING_SUM(held * PERIOD(held) / 3600)", "id": "heldHours", "label": "Held"}],
                    [{"expression": "RUNNING_SUM(observed * PERIOD(observed) / 3600)", "id": "observedHours", "label": "Would have been held, in observe mode"}],
                    ["Forewarm", "ReplicasAboveBase", "Stack", "${AWS::StackName}", {"label": "Held", "stat": "Average", "id": "held", "visible": false}],
                    ["Forewarm", "ObservedReplicasAboveBase", "Stack", "${AWS::StackName}", {"label": "Observed", "stat": "Average", "id": "observed", "visible": false}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "Forecast skill: 1 is perfect, 0 is no better than guessing no change",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"max": 1, "showUnits": false}},
                  "metrics": [
                    ["Forewarm", "ForecastSkill", "Stack", "${AWS::StackName}", {"label": "Median target", "stat": "Average"}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "Errors",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"min": 0, "label": "count", "showUnits": false}},
                  "metrics": [
                    ["Forewarm", "TargetErrors", "Stack", "${AWS::StackName}", {"label": "Targets failing or set aside", "stat": "Maximum"}],
                    ["Forewarm", "FitErrors", "Stack", "${AWS::StackName}", {"label": "Failed fits", "stat": "Sum"}],
                    ["Forewarm", "StaleModels", "Stack", "${AWS::StackName}", {"label": "Stale models", "stat": "Maximum"}],
                    ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${FitDeadLetterQueue.QueueName}", {"label": "Dead letters", "stat": "Maximum"}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "Floors in trouble",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"min": 0, "label": "targets", "showUnits": false}},
                  "metrics": [
                    ["Forewarm", "FloorsWithoutPods", "Stack", "${AWS::StackName}", {"label": "Brought no pods", "stat": "Maximum"}],
                    ["Forewarm", "ContestedFloors", "Stack", "${AWS::StackName}", {"label": "Contested", "stat": "Maximum"}],
                    ["Forewarm", "CapacityShortfalls", "Stack", "${AWS::StackName}", {"label": "Short of capacity", "stat": "Maximum"}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "Functions that failed",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"min": 0, "label": "invocations", "showUnits": false}},
                  "metrics": [
                    ["AWS/Lambda", "Errors", "FunctionName", "${ReconcileLambdaFunction}", {"label": "reconcile", "stat": "Sum"}],
                    ["AWS/Lambda", "Errors", "FunctionName", "${DispatchLambdaFunction}", {"label": "dispatch", "stat": "Sum"}],
                    ["AWS/Lambda", "Errors", "FunctionName", "${FitLambdaFunction}", {"label": "fit", "stat": "Sum"}],
                    ["AWS/Lambda", "Errors", "FunctionName", "${ApiLambdaFunction}", {"label": "api", "stat": "Sum"}],
                    ["AWS/Lambda", "Errors", "FunctionName", "${WidgetLambdaFunction}", {"label": "widget", "stat": "Sum"}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "The ten highest floors",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"min": 0, "label": "replicas", "showUnits": false}},
                  "metrics": [
                    [{"expression": "SORT(SEARCH('{Forewarm,Stack,Target} Stack=\"${AWS::StackName}\" MetricName=\"Floor\"', 'Maximum', 300), MAX, DESC, 10)", "id": "top", "label": ""}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "The ten oldest messages",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"min": 0, "label": "seconds", "showUnits": false}},
                  "metrics": [
                    [{"expression": "SORT(SEARCH('{Forewarm,Stack,Target} Stack=\"${AWS::StackName}\" MetricName=\"OldestMessageAge\"', 'Maximum', 300), MAX, DESC, 10)", "id": "top", "label": ""}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 8,
                "height": 6,
                "properties": {
                  "title": "Ticks",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 300,
                  "yAxis": {"left": {"min": 0, "showUnits": false}},
                  "metrics": [
                    ["Forewarm", "TickDuration", "Stack", "${AWS::StackName}", {"label": "Longest, in seconds", "stat": "Maximum"}],
                    ["Forewarm", "Ticks", "Stack", "${AWS::StackName}", {"label": "Ticks in five minutes", "stat": "Sum"}]
                  ]
                }
              },
              {
                "type": "custom",
                "width": 24,
                "height": 9,
                "properties": {
                  "title": "Last week's savings",
                  "endpoint": "${WidgetLambdaFunction.Arn}",
                  "params": {"show": "savings"},
                  "updateOn": {"refresh": true, "resize": true, "timeRange": false}
                }
              }
            ]
          }

  # The variable puts the chosen target in place of CHOOSE_A_TARGET, in the custom widget too.
  TargetDashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName:
        Fn::Sub: ${AWS::StackName}-${AWS::Region}-target
      DashboardBody:
        Fn::Sub: |
          {
            "start": "-P1D",
            "variables": [
              {
                "id": "target",
                "label": "Target",
                "type": "pattern",
                "pattern": "CHOOSE_A_TARGET",
                "inputType": "select",
                "search": "{Forewarm,Stack,Target} Stack=\"${AWS::StackName}\" MetricName=\"Floor\"",
                "populateFrom": "Target",
                "defaultValue": "__FIRST",
                "visible": true
              }
            ],
            "widgets": [
              {
                "type": "metric",
                "width": 12,
                "height": 6,
                "properties": {
                  "title": "Demand, and the forecast made one lead time earlier",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 60,
                  "yAxis": {"left": {"min": 0, "label": "arrivals a second", "showUnits": false}},
                  "metrics": [
                    ["Forewarm", "Demand", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Demand", "stat": "Average", "color": "#1f77b4"}],
                    ["Forewarm", "Forecast", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Forecast", "stat": "Maximum", "color": "#9467bd"}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 12,
                "height": 6,
                "properties": {
                  "title": "Floor and ready replicas",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 60,
                  "yAxis": {"left": {"min": 0, "label": "replicas", "showUnits": false}},
                  "metrics": [
                    ["Forewarm", "Floor", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Floor (in observe mode, what it would have been)", "stat": "Maximum", "color": "#ff7f0e"}],
                    ["Forewarm", "ReadyReplicas", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Ready", "stat": "Maximum", "color": "#2ca02c"}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 12,
                "height": 6,
                "properties": {
                  "title": "Backlog, and the age of the oldest message",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 60,
                  "yAxis": {
                    "left": {"min": 0, "label": "messages", "showUnits": false},
                    "right": {"min": 0, "label": "seconds", "showUnits": false}
                  },
                  "metrics": [
                    ["Forewarm", "Backlog", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Backlog", "stat": "Maximum"}],
                    ["Forewarm", "OldestMessageAge", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Oldest message", "stat": "Maximum", "yAxis": "right"}]
                  ]
                }
              },
              {
                "type": "metric",
                "width": 12,
                "height": 6,
                "properties": {
                  "title": "Cold starts",
                  "region": "${AWS::Region}",
                  "view": "timeSeries",
                  "period": 900,
                  "yAxis": {
                    "left": {"min": 0, "label": "seconds", "showUnits": false},
                    "right": {"min": 0, "label": "pods", "showUnits": false}
                  },
                  "metrics": [
                    ["Forewarm", "ColdStart", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Median", "stat": "p50"}],
                    ["Forewarm", "ColdStart", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Slowest", "stat": "Maximum"}],
                    ["Forewarm", "ColdStart", "Stack", "${AWS::StackName}", "Target", "CHOOSE_A_TARGET", {"label": "Pods started", "stat": "SampleCount", "yAxis": "right"}]
                  ]
                }
              },
              {
                "type": "custom",
                "width": 24,
                "height": 18,
                "properties": {
                  "title": "The last day and the next two",
                  "endpoint": "${WidgetLambdaFunction.Arn}",
                  "params": {"target": "CHOOSE_A_TARGET"},
                  "updateOn": {"refresh": true, "resize": true, "timeRange": false}
                }
              }
            ]
          }

Outputs:
  FleetDashboard:
    Value:
      Ref: FleetDashboard
  TargetDashboard:
    Value:
      Ref: TargetDashboard
