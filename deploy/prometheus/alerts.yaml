# Alerts for a Prometheus that scrapes each node, not the proxy, in a job named irmill.
groups:
  - name: irmill
    rules:
      - alert: IrmillNodeDown
        expr: up{job="irmill"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      # A compiler's crash is a 422, so these are the service's own faults, and overload.
      - alert: IrmillRefusesRequests
        expr: >-
          sum without (code) (rate(irmill_http_requests_total{code=~"5.."}[5m]))
          / sum without (code) (rate(irmill_http_requests_total[5m])) > 0.05
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers {{ $value | humanizePercentage }} of requests with 5xx"

      - alert: IrmillQueueNearlyFull
        expr: irmill_jobs_queued / irmill_jobs_queued_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.instance }} is {{ $value | humanizePercentage }} full"

      - alert: IrmillJobsWaitLong
        expr: histogram_quantile(0.9, rate(irmill_job_wait_seconds_bucket[5m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the jobs on {{ $labels.instance }} wait over 10 s for their turn"

      - alert: IrmillHitsAreSlow
        expr: histogram_quantile(0.9, rate(irmill_http_request_duration_seconds_bucket{class="hit"}[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the hits on {{ $labels.instance }} take over 250 ms"

      - alert: IrmillCacheTooSmall
        expr: >-
          rate(irmill_cache_hits_total[1h]) < 0.25 * rate(irmill_cache_misses_total[1h])
          and rate(irmill_cache_evictions_total[1h]) > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} evicts results while under a fifth of its requests hit"

      - alert: IrmillStorageFails
        expr: increase(irmill_cache_write_failures_total[15m]) + increase(irmill_cache_damaged_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write or read its database; its log says why"

      - alert: IrmillDatabaseDamaged
        expr: irmill_database_damaged > 0
        labels: {severity: warning}
        annotations:
          summary: "The database of {{ $labels.instance }} is damaged; irmilld --repair rebuilds it"

      # A signature's series begins with its first crash, which increase() would miss.
      - alert: IrmillNewCrash
        expr: >-
          sum by (signature) (irmill_crashes_total{signature!~"other|s[0-9]+:(timeout|memory):.*"})
          unless on (signature) last_over_time(irmill_crashes_total[7d] offset 1h)
        labels: {severity: info}
        annotations:
          summary: "The compiler crashed with {{ $labels.signature }}, for the first time in a week"
