# Sample Prometheus alert rules for `weft sm --http` and `weft monitor --http`. They expect every weft
# of one fabric, the standbys too, to be scraped by a job called "weft".
groups:
  - name: weft
    rules:
      # A monitor vouches for a master of any make, and has a finding if there is none.
      - alert: WeftNoMaster
        expr: >
          absent(weft_master{job="weft"} == 1 or weft_watching{job="weft"} == 1)
          or weft_finding{kind="no_master"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No subnet manager is known to be master
          description: Without one, nothing repairs routes or brings hosts up.

      - alert: WeftManagerDown
        expr: up{job="weft"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The manager or monitor on {{ $labels.instance }} does not answer

      - alert: WeftFabricError
        expr: weft_finding{severity="error", kind!="no_master"} > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.place }}"
          description: "`weft status` gives the details and the remedy."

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
        expr: weft_finding{severity="warning", kind!~"host_down|no_standby|no_master"} > 0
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

      - alert: WeftSaDropsRequests
        expr: rate(weft_sa_dropped_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The SA on {{ $labels.instance }} keeps dropping requests
          description: It is overloaded, or a host keeps asking for what it is not allowed.

      # A master and a monitor both report each port.
      - alert: WeftLinkFull
        expr: >
          max without (instance) (
            rate(weft_port_transmit_bytes_total[10m]) / (weft_port_capacity_bytes_per_second > 0)
          ) > 0.95
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} sends to {{ $labels.peer }} at its full rate"
