# For `promtool test rules`. Fleet "well" must raise nothing.
rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'cgrdqn_store_up{instance="a"}', values: 1x30 0x5}
      - {series: 'cgrdqn_fleet_missed_slots_total{fleet="ill"}', values: 0x28 1x2}
      - {series: 'cgrdqn_fleet_missed_slots_total{fleet="well"}', values: 7x30}
      - {series: 'cgrdqn_fleet_sites{fleet="ill"}', values: 20x30}
      - {series: 'cgrdqn_fleet_sites{fleet="well"}', values: 20x30}
      - {series: 'cgrdqn_fleet_unmet_sites{fleet="ill"}', values: 3x30}
      - {series: 'cgrdqn_fleet_unmet_sites{fleet="well"}', values: 1x30}
      - {series: 'cgrdqn_fleet_planned_unmet_sites{fleet="ill"}', values: 2x30}
      - {series: 'cgrdqn_fleet_faulty_drones{fleet="ill", kind="no_uploads"}', values: 1x30}
      - {series: 'cgrdqn_fleet_faulty_drones{fleet="ill", kind="not_running"}', values: 0x30}
      - {series: 'cgrdqn_fleet_faulty_drones{fleet="well", kind="no_uploads"}', values: 0x29 1}
      - {series: 'cgrdqn_fleet_silent_drones{fleet="ill"}', values: 1x30}
      - {series: 'cgrdqn_fleet_silent_drones{fleet="well"}', values: 0x29 1}
      - {series: 'cgrdqn_fleet_fallbacks_total{fleet="ill"}', values: 0+1x30}
      - {series: 'cgrdqn_fleet_fallbacks_total{fleet="well"}', values: 0x28 1x2}
    alert_rule_test:
      - alertname: CgrdqnUnmetSites
        eval_time: 30m
        exp_alerts:
          - exp_labels: {fleet: ill, severity: warning}
            exp_annotations:
              summary: Over a tenth of fleet ill's sites are unmet, by what drones ran and delivered.
              description: The schedules expect 2 to be unmet. `cgrdqn schedule` says why, and `cgrdqn status` lists faulty drones.
    promql_expr_test:
      - expr: count by (alertname, fleet) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="CgrdqnMissedSlots", fleet="ill"}', value: 1}
          - {labels: '{alertname="CgrdqnUnmetSites", fleet="ill"}', value: 1}
          - {labels: '{alertname="CgrdqnFaultyDrones", fleet="ill"}', value: 1}
          - {labels: '{alertname="CgrdqnSilentDrones", fleet="ill"}', value: 1}
          - {labels: '{alertname="CgrdqnFallbacks", fleet="ill"}', value: 1}
      - expr: count(ALERTS{alertname="CgrdqnStoreAway", alertstate="firing"})
        eval_time: 33m
        exp_samples: [{labels: '{}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'cgrdqn_archive_up{instance="a"}', values: 1x90}
      - {series: 'cgrdqn_archive_up{instance="b"}', values: 1x5 0x3 1x10 0x70}
      - {series: 'cgrdqn_archive_backlog_seconds', values: 0x20 60+60x70}
    promql_expr_test:
      - expr: count(ALERTS{alertname=~"CgrdqnArchive.*", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertname=~"CgrdqnArchive.*", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="CgrdqnArchiveAway"}', value: 1}]
      - expr: count(ALERTS{alertname="CgrdqnArchiveBacklog", alertstate="firing"})
        eval_time: 85m
        exp_samples: [{labels: '{}', value: 1}]
