# Prometheus rules, for a scrape job named secondtake. docs/operations.md says what to do about each.
groups:
  - name: secondtake
    rules:
      - alert: SecondtakeDown
        expr: up{job="secondtake"} == 0
        for: 3m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} does not answer a scrape."}
      - alert: SecondtakeOutageReplies
        expr: >-
          sum by (task) (rate(secondtake_answer_seconds_count{verdict="unavailable"}[5m]))
          / sum by (task) (rate(secondtake_answer_seconds_count[5m])) > 0.02
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Users of {{ $labels.task }} get the static reply."}
      - alert: SecondtakeJudgeFailing
        expr: >-
          sum by (service) (rate(secondtake_attempt_seconds_count{outcome!~"ok|cancelled", service="judge"}[10m]))
          / sum by (service) (rate(secondtake_attempt_seconds_count{service="judge"}[10m])) > 0.25
        for: 10m
        labels: {severity: page}
        annotations: {summary: "Over a quarter of the judge's calls fail."}
      - alert: SecondtakePassRateLow
        expr: >-
          sum by (task) (rate(secondtake_answer_seconds_count{verdict="below_threshold"}[30m]))
          / sum by (task) (rate(secondtake_answer_seconds_count{verdict=~"passed|below_threshold"}[30m])) > 0.2
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Over a fifth of the judged answers of {{ $labels.task }} fall short."}
      - alert: SecondtakeSlow
        expr: histogram_quantile(0.95, sum by (task, le) (rate(secondtake_answer_seconds_bucket[10m]))) > 30
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "The p95 of {{ $labels.task }} is over 30 s."}
      - alert: SecondtakeBreakerOpen
        expr: max by (service, model) (secondtake_breaker_open) == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "The {{ $labels.service }} skips {{ $labels.model }}."}
      - alert: SecondtakeOverloaded
        expr: sum by (service) (rate(secondtake_call_seconds_count{status="overloaded"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations: {summary: "The {{ $labels.service }} refuses calls for want of room."}
      - alert: SecondtakeCrashes
        expr: sum by (service) (increase(secondtake_call_seconds_count{status="crashed"}[10m])) > 0
        for: 0m
        labels: {severity: ticket}
        annotations: {summary: "A call crashed in the {{ $labels.service }}."}
      - alert: SecondtakeSpooling
        expr: secondtake_spool_fullness > 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot store in the database."}
      - alert: SecondtakeSpoolFilling
        expr: secondtake_spool_fullness > 0.7
        for: 0m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} will soon refuse every request."}
      - alert: SecondtakeRedisDown
        expr: max(secondtake_redis_down) == 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Replicas keep their own counts of rate limits."}
      - alert: SecondtakeRolledBack
        expr: sum by (task) (increase(secondtake_rollbacks_total[30m])) > 0
        for: 0m
        labels: {severity: ticket}
        annotations: {summary: "A candidate of {{ $labels.task }} was rolled back."}
