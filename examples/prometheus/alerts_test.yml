# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - name: a leak alerts once, though two servers report it, and stops when its process dies
    interval: 5m
    input_series:
      - series: heapscope_rss_part_bytes{instance="a", host="web1", pid="7", process="x-7", part="allocator_used"}
        values: 100000000+2000000x72 stale
      - series: heapscope_rss_part_bytes{instance="b", host="web1", pid="7", process="x-7", part="allocator_used"}
        values: 100000000+2000000x72 stale
    alert_rule_test:
      - { eval_time: 3h, alertname: HeapScopeMemoryKeepsGrowing, exp_alerts: [] }
      - eval_time: 6h
        alertname: HeapScopeMemoryKeepsGrowing
        exp_alerts:
          - exp_labels: { severity: warning, host: web1, pid: "7", process: x-7 }
            exp_annotations:
              summary: Process 7 on web1 uses 24MB more each hour.
              description: Run `heapscope leaks --pid 7` there to find what holds it.
      - { eval_time: 6h15m, alertname: HeapScopeMemoryKeepsGrowing, exp_alerts: [] }

  - name: a warm-up, a single step and growing free memory are no leak
    interval: 5m
    input_series:
      - series: heapscope_rss_part_bytes{host="web1", pid="1", process="x-1", part="ruby_heap"}
        values: 50000000+10000000x12 170000000+0x60
      - series: heapscope_rss_part_bytes{host="web1", pid="2", process="x-2", part="allocator_used"}
        values: 50000000+0x36 400000000+0x36
      - series: heapscope_rss_part_bytes{host="web1", pid="3", process="x-3", part="allocator_free"}
        values: 50000000+2000000x72
    alert_rule_test:
      - { eval_time: 4h30m, alertname: HeapScopeMemoryKeepsGrowing, exp_alerts: [] }
      - { eval_time: 6h, alertname: HeapScopeMemoryKeepsGrowing, exp_alerts: [] }

  - name: free memory alerts only where it is both large and a large share
    interval: 5m
    input_series:
      - series: heapscope_rss_part_bytes{host="web1", pid="1", process="x-1", part="allocator_free"}
        values: 300000000+0x24
      - series: heapscope_rss_part_bytes{host="web1", pid="1", process="x-1", part="ruby_heap"}
        values: 200000000+0x24
      - series: heapscope_rss_part_bytes{host="web1", pid="2", process="x-2", part="allocator_free"}
        values: 300000000+0x24
      - series: heapscope_rss_part_bytes{host="web1", pid="2", process="x-2", part="ruby_heap"}
        values: 900000000+0x24
      - series: heapscope_rss_part_bytes{host="web1", pid="3", process="x-3", part="allocator_free"}
        values: 90000000+0x24
    alert_rule_test:
      - eval_time: 2h
        alertname: HeapScopeAllocatorKeepsMemory
        exp_alerts:
          - exp_labels: { severity: info, host: web1, pid: "1", process: x-1 }
            exp_annotations:
              summary: Process 1 on web1 has 300MB free in its allocator.
              description: That is no leak. Run `heapscope memory 1` there for advice.
