# Alerts on heapscope's memory gauges. Name this file under `rule_files` in prometheus.yml, and fit the sizes to your app.
groups:
  - name: heapscope
    rules:
      # Servers that share a folder each report all of its processes, and `max` counts each process once.
      - record: process_part:heapscope_rss_part_bytes:max
        expr: max by (host, pid, process, part) (heapscope_rss_part_bytes)

      - record: process:heapscope_used_bytes:sum
        expr: sum without (part) (process_part:heapscope_rss_part_bytes:max{part=~"ruby_heap|allocator_used"})

      # It compares each hour's lowest point with that of the hour before, so garbage and peaks do not count.
      # A warm-up or a single step does not last for three hours.
      - alert: HeapScopeMemoryKeepsGrowing
        expr: |
          min_over_time(process:heapscope_used_bytes:sum[1h])
            - min_over_time(process:heapscope_used_bytes:sum[1h] offset 1h) > 10e6
          and process:heapscope_used_bytes:sum
        for: 3h
        labels:
          severity: warning
        annotations:
          summary: "Process {{ $labels.pid }} on {{ $labels.host }} uses {{ $value | humanize }}B more each hour."
          description: "Run `heapscope leaks --pid {{ $labels.pid }}` there to find what holds it."

      - alert: HeapScopeAllocatorKeepsMemory
        expr: |
          sum without (part) (process_part:heapscope_rss_part_bytes:max{part="allocator_free"}) > 200e6
            > 0.4 * sum without (part) (process_part:heapscope_rss_part_bytes:max)
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "Process {{ $labels.pid }} on {{ $labels.host }} has {{ $value | humanize }}B free in its allocator."
          description: "That is no leak. Run `heapscope memory {{ $labels.pid }}` there for advice."
