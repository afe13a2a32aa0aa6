# A Prometheus rule file. The chart puts its own namespace in place of "forewarm".
groups:
  - name: forewarm
    rules:
      # Only this one treats silence as a fault, so a stopped service sets off one alert rather than all.
      - alert: ForewarmNoTick
        expr: absent(increase(forewarm_ticks_total{namespace="forewarm"}[5m]) > 0)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No tick for five minutes. Floors are stuck where they were
          runbook: docs/runbook.md#no-tick
      - alert: ForewarmStoreFailing
        expr: sum(increase(forewarm_store_errors_total{namespace="forewarm"}[3m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Writes to the store are failing. It may be full
          runbook: docs/runbook.md#when-something-fails
      - alert: ForewarmScrapeNotAllowed
        expr: sum(forewarm_targets{namespace="forewarm"}) > 0 unless count(forewarm_floor{namespace="forewarm"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Prometheus sends no token that may list targets, so it gets none of their series, and no floor that is a metric
          runbook: docs/deploy.md#watching-it
      - alert: ForewarmTargetsFailing
        expr: max(forewarm_targets{namespace="forewarm", state="failing"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: For five minutes, some target could not be decided or patched
          runbook: docs/runbook.md#targets-failing
      - alert: ForewarmFitsFailing
        expr: sum(increase(forewarm_fit_errors_total{namespace="forewarm"}[65m])) > 0
        for: 70m
        labels: { severity: warning }
        annotations:
          summary: Fits have failed in two hours running
          runbook: docs/runbook.md#fits-failing
      - alert: ForewarmStaleModels
        expr: max(forewarm_stale_models{namespace="forewarm"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A model has missed its hourly fits, and is dropped when a day old
          runbook: docs/runbook.md#stale-models
      - alert: ForewarmFloorWithoutPods
        expr: max(forewarm_floors_without_pods{namespace="forewarm"}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A floor was raised, but its replicas did not follow
          runbook: docs/runbook.md#floor-without-pods
      - alert: ForewarmFloorContested
        expr: max(forewarm_contested_floors{namespace="forewarm"}) > 0
        labels: { severity: warning }
        annotations:
          summary: Another writer keeps putting the minimum back
          runbook: docs/runbook.md#floor-contested
      - alert: ForewarmIdleBudget
        expr: max(forewarm_idle_budgets_spent{namespace="forewarm"}) > 0
        labels: { severity: warning }
        annotations:
          summary: Floors kept too many replicas idle, and have come down
          runbook: docs/runbook.md#idle-budget
      - alert: ForewarmAnnotationContradicted
        expr: max(forewarm_contradicted_annotations{namespace="forewarm"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The measurements contradict an annotation
          runbook: docs/runbook.md#annotation-contradicted
      - alert: ForewarmOldMessage
        expr: max by (target) (forewarm_oldest_message_age_seconds{namespace="forewarm"}) >= 900
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: A message has waited for 15 minutes in a target's queue
          runbook: docs/runbook.md#old-message
