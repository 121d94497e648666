# For `promtool test rules`. Every alert has a node that sets it off, a, and one that must not, b.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="irmill", instance="a"}', values: 0x30}
      - {series: 'up{job="irmill", instance="b"}', values: 1x27 0 0 0}
      - {series: 'irmill_http_requests_total{instance="a", code="200"}', values: 0+90x30}
      - {series: 'irmill_http_requests_total{instance="a", code="503"}', values: 0+10x30}
      - {series: 'irmill_http_requests_total{instance="b", code="422"}', values: 0+99x30}
      - {series: 'irmill_http_requests_total{instance="b", code="503"}', values: 0+1x30}
      - {series: 'irmill_database_damaged{instance="a"}', values: 1x30}
      - {series: 'irmill_database_damaged{instance="b"}', values: 0x30}
      - {series: 'irmill_jobs_queued{instance="a"}', values: 90x30}
      - {series: 'irmill_jobs_queued_limit{instance="a"}', values: 100x30}
      - {series: 'irmill_jobs_queued{instance="b"}', values: 0x30}
      - {series: 'irmill_jobs_queued_limit{instance="b"}', values: 0x30}
      - {series: 'irmill_job_wait_seconds_bucket{instance="a", le="10"}', values: 0+5x30}
      - {series: 'irmill_job_wait_seconds_bucket{instance="a", le="30"}', values: 0+10x30}
      - {series: 'irmill_job_wait_seconds_bucket{instance="a", le="+Inf"}', values: 0+10x30}
      - {series: 'irmill_job_wait_seconds_bucket{instance="b", le="10"}', values: 0+10x30}
      - {series: 'irmill_job_wait_seconds_bucket{instance="b", le="+Inf"}', values: 0+10x30}
      - {series: 'irmill_http_request_duration_seconds_bucket{instance="a", class="hit", le="1"}', values: 0+9x30}
      - {series: 'irmill_http_request_duration_seconds_bucket{instance="a", class="hit", le="+Inf"}', values: 0+9x30}
      - {series: 'irmill_http_request_duration_seconds_bucket{instance="b", class="links", le="1"}', values: 0+9x30}
      - {series: 'irmill_http_request_duration_seconds_bucket{instance="b", class="links", le="+Inf"}', values: 0+9x30}
      - {series: 'irmill_cache_write_failures_total{instance="a"}', values: 0x25 1x5}
      - {series: 'irmill_cache_damaged_total{instance="a"}', values: 0x30}
      - {series: 'irmill_cache_write_failures_total{instance="b"}', values: 0 1x30}
      - {series: 'irmill_cache_damaged_total{instance="b"}', values: 0x30}
    alert_rule_test:
      - alertname: IrmillNodeDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, job: irmill, severity: critical}
            exp_annotations: {summary: "a does not answer"}
      - alertname: IrmillRefusesRequests
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a answers 10% of requests with 5xx"}
      - alertname: IrmillQueueNearlyFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "The queue of a is 90% full"}
      - alertname: IrmillJobsWaitLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "A tenth of the jobs on a wait over 10 s for their turn"}
      - alertname: IrmillHitsAreSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning, class: hit}
            exp_annotations: {summary: "A tenth of the hits on a take over 250 ms"}
      - alertname: IrmillDatabaseDamaged
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "The database of a is damaged; irmilld --repair rebuilds it"}
      - alertname: IrmillStorageFails
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a cannot write or read its database; its log says why"}

  - interval: 1m
    input_series:
      - {series: 'irmill_cache_hits_total{instance="a"}', values: 0+1x400}
      - {series: 'irmill_cache_misses_total{instance="a"}', values: 0+9x400}
      - {series: 'irmill_cache_evictions_total{instance="a"}', values: 0+9x400}
      - {series: 'irmill_cache_hits_total{instance="b"}', values: 0+1x400}
      - {series: 'irmill_cache_misses_total{instance="b"}', values: 0+9x400}
      - {series: 'irmill_cache_evictions_total{instance="b"}', values: 0x400}
      - {series: 'irmill_crashes_total{instance="a", signature="s1:signal:new"}', values: _x390 1x10}
      - {series: 'irmill_crashes_total{instance="b", signature="s1:timeout:new"}', values: _x390 1x10}
      - {series: 'irmill_crashes_total{instance="b", signature="s1:signal:old"}', values: 1x10 _x380 1x10}
    alert_rule_test:
      - alertname: IrmillCacheTooSmall
        eval_time: 400m
        exp_alerts:
          - exp_labels: {instance: a, severity: info}
            exp_annotations: {summary: "a evicts results while under a fifth of its requests hit"}
      - alertname: IrmillNewCrash
        eval_time: 400m
        exp_alerts:
          - exp_labels: {signature: "s1:signal:new", severity: info}
            exp_annotations: {summary: "The compiler crashed with s1:signal:new, for the first time in a week"}
