# Sample Prometheus alert rules for `weft sm --http`. They expect every manager of one fabric, the
# standbys too, to be scraped by a job called "weft".
groups:
  - name: weft
    rules:
      - alert: WeftNoMaster
        expr: absent(weft_master{job="weft"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No weft manager is master
          description: Nothing repairs routes or brings hosts up. Start `weft sm`.

      - alert: WeftManagerDown
        expr: up{job="weft"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The manager on {{ $labels.instance }} does not answer

      - alert: WeftFabricError
        expr: weft_finding{severity="error"} > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.place }}"
          description: Part of the fabric is cut off. `weft status` gives the remedy.

      - alert: WeftNoStandby
        expr: weft_finding{kind="no_standby"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The master on {{ $labels.instance }} has lost its last standby
          description: If it fails too, nothing repairs routes. Start the other manager again.

      # This becomes a warning only when a boot would be over.
      - alert: WeftHostLinkDown
        expr: weft_finding{severity="warning", kind="host_down"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The host at {{ $labels.place }} is down

      - alert: WeftFabricWarning
        expr: weft_finding{severity="warning", kind!~"host_down|no_standby"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.place }}"
          description: "`weft status` gives the details and the remedy."

      - alert: WeftLeftDrained
        expr: weft_finding{kind="drained"} > 0
        for: 1d
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.place }} has been drained for a day"
          description: If the work is done, run `weft restore`.

      - alert: WeftLinkFull
        expr: >
          rate(weft_port_transmit_bytes_total[10m]) / (weft_port_capacity_bytes_per_second > 0) > 0.95
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} sends at its full rate"
