# For `promtool test rules`, beside a copy of packaging/alerts.yml: which alerts fire after an hour.
rule_files: [alerts.yml]
tests:
  - name: a master and its standby
    interval: 1m
    input_series:
      - {series: 'weft_master{job="weft",instance="a"}', values: 1x60}
      - {series: 'weft_watching{job="weft",instance="a"}', values: 0x60}
      - {series: 'weft_master{job="weft",instance="b"}', values: 0x60}
      - {series: 'weft_watching{job="weft",instance="b"}', values: 0x60}
      - {series: 'weft_sa_dropped_total{job="weft",instance="a"}', values: 7x60}
    promql_expr_test:
      - &firing {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1h}

  - name: a monitor beside another make of manager
    interval: 1m
    input_series:
      - &not_master {series: 'weft_master{job="weft",instance="a"}', values: 0x60}
      - &watching {series: 'weft_watching{job="weft",instance="a"}', values: 1x60}
    promql_expr_test: [*firing]

  - name: a monitor that finds no master
    interval: 1m
    input_series:
      - *not_master
      - *watching
      - {series: 'weft_finding{job="weft",kind="no_master",severity="error"}', values: 1x60}
    promql_expr_test:
      - <<: *firing
        exp_samples: [{labels: '{alertname="WeftNoMaster"}', value: 1}]

  - name: a standby that does not take over from a dead master
    interval: 1m
    input_series:
      - *not_master
      - {series: 'weft_watching{job="weft",instance="a"}', values: 0x60}
      - {series: 'up{job="weft",instance="b"}', values: 0x60}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="WeftNoMaster"}', value: 1}
          - {labels: '{alertname="WeftManagerDown"}', value: 1}

  - name: a full link that two wefts report, and an SA that cannot keep up
    interval: 1m
    input_series:
      - *watching
      - {series: 'weft_port_transmit_bytes_total{instance="a",port="1"}', values: 0+5940x60}
      - {series: 'weft_port_transmit_bytes_total{instance="b",port="1"}', values: 0+5940x60}
      - {series: 'weft_port_capacity_bytes_per_second{instance="a",port="1"}', values: 100x60}
      - {series: 'weft_port_capacity_bytes_per_second{instance="b",port="1"}', values: 100x60}
      - {series: 'weft_sa_dropped_total{instance="b"}', values: 0+5x60}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="WeftLinkFull"}', value: 1}
          - {labels: '{alertname="WeftSaDropsRequests"}', value: 1}
